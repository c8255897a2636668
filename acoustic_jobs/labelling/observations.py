"""Gives each observation its state, its mounting, and whether it may be scored or learnt from."""

from datetime import UTC, datetime, time, timedelta, tzinfo
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from acoustic_jobs.fleet.machine import UNKNOWN_STATE, Machine
from acoustic_jobs.labelling.first_start import first_start_us
from acoustic_jobs.labelling.logged_values import LoggedValues, Times, microseconds
from acoustic_jobs.labelling.maintenance import label_events
from acoustic_jobs.labelling.past import Past
from acoustic_jobs.labelling.recording_chain import mountings, unit_first_used_us
from acoustic_jobs.labelling.running_evidence import DEAD_UNDER_DB, Flags, RunningEvidence
from acoustic_jobs.labelling.running_or_stopped import Running, judge_running, logged_running
from acoustic_jobs.labelling.states import (
    declared_states,
    speed_classes,
    straddles_change,
)
from acoustic_jobs.labelling.usual_level import Groups
from acoustic_jobs.lake.tables.recordings import OBSERVATIONS
from acoustic_jobs.lake.tables.schema import DATE, TEXT, TIME

STOPPED_STATE = "stopped"
_SPEED_MARGIN = 0.10
# Around one nominal speed, the speed classes on either side count too.
_NOMINAL_SPEED_MARGIN = 0.155
# With no range stated, only a change of speed this large indicates a start or a stop.
_START_OR_STOP_RATIO = 2.0
# A speed that dips under the range, and changes by this much, is on its way up or down.
_RAMP_RATIO = 1.25
_FAILED_TACH_STATES = ("silent", "erratic", "missing", "unreadable")
_LIGHT_CLIPPING_SHARE = 0.001
# Dropouts are filled in, so nothing else would show that a recorder loses this much.
_MANY_DROPOUTS_SHARE = 0.25
_COPIED = ("machine", "sensor", "path", "observed_at", "duration_s", "rpm", "speed_source")


def logged_rpm(operating_log: pa.Table, times: Any) -> NDArray[np.float64]:
    """One machine's logged speed at each time, NaN where none holds. It is 0 in a logged stop.

    `times` is an Arrow or NumPy array of times, or a list of aware datetimes.
    """
    return np.abs(LoggedValues(operating_log).numbers("rpm", microseconds(times)))


def label_observations(
    machine: Machine,
    timezone: str | tzinfo,
    spectra_meta: pa.Table,
    operating_log: pa.Table,
    events: pa.Table,
    past: Past | None = None,
) -> pa.Table:
    """OBSERVATIONS for a stretch of one machine's history. No row depends on later recordings.

    `past` stands for all that came before, and is brought up to the stretch's end.
    """
    past = past or Past()
    if not len(spectra_meta):
        return OBSERVATIONS.empty()
    meta = spectra_meta.sort_by([(name, "ascending") for name in OBSERVATIONS.key[1:]])
    log = LoggedValues(operating_log)
    start_us = microseconds(meta["observed_at"])
    end_us = start_us + np.rint(_numbers(meta, "duration_s") * 1e6).astype(np.int64)
    rpm = _numbers(meta, "rpm")
    sensors = {name: _is(meta, "sensor", name) for name in pc.unique(meta["sensor"]).to_pylist()}
    history = label_events(machine, events, sensors, start_us, end_us)

    class_names, classes = speed_classes(machine, rpm)
    state_names, declared = declared_states(machine, log, start_us, rpm)
    straddles = straddles_change(machine, log, start_us, end_us, rpm, declared)
    ignored = history.ignored | straddles
    state_names, states = (state_names, declared) if machine.states else (class_names, classes)
    known_state = np.array([name != UNKNOWN_STATE for name in state_names])[states]

    good_samples = _is(meta, "quality", "ok")
    starts_or_stops, out_of_range = _odd_speeds(machine, meta, rpm)
    steady = ~starts_or_stops & ~out_of_range
    level_db = np.where(good_samples, _numbers(meta, "overall_db"), np.nan)
    tach_works, lines_found = _is(meta, "tach_state", "ok"), _is(meta, "shaft_lines", True)
    # Levels in two units do not compare.
    unit_from_us = unit_first_used_us(meta, sensors, start_us, past)
    sensor = Groups([*sensors], np.argmax([*sensors.values()], axis=0))
    sensor = sensor.split_by(Groups.of(unit_from_us))
    is_known = tach_works | lines_found | np.logical_or(*logged_running(machine, log, start_us))
    started_us = first_start_us(level_db, start_us, is_known, sensor, past)
    mounted_us = np.maximum(history.mounted_us, started_us)
    # A repair may leave the machine much quieter, so its usual level starts afresh too.
    period_from_us = np.maximum(mounted_us, history.repaired_us)
    reference_from_us = np.max([history.reference_from_us, unit_from_us, started_us], axis=0)
    evidence = RunningEvidence(
        start_us=start_us,
        end_us=end_us,
        rpm=rpm,
        steady=steady,
        tach_works=tach_works,
        tach_fails=np.any([_is(meta, "tach_state", each) for each in _FAILED_TACH_STATES], axis=0),
        lines_found=lines_found,
        lines_checked=np.asarray(meta["shaft_lines"].is_valid()),
        level_db=level_db,
        silent=_is(meta, "quality", "silent"),
        accelerometer=_felt(machine, sensors),
        period=Groups.of(period_from_us).split_by(sensor),
        period_from_us=period_from_us,
        is_accepted=history.reference_from_us > period_from_us,
        sensor=sensor,
        state=Groups.of(declared),
        speed_class=Groups(class_names, classes),
    )
    judged = judge_running(machine, log, evidence, past)
    usable = good_samples & ~judged.dead_sensor
    steady = steady & ~judged.stopped
    scored = usable & steady & ~ignored
    stated_rpm = " to ".join(f"{each:g}" for each in dict.fromkeys(machine.rpm or ()))
    causes = {
        "it is in an ignore period, or astride a remount or repair": history.ignored,
        "it holds a start or a stop": starts_or_stops,
        f"its speed is outside the fleet file's {stated_rpm} rpm": out_of_range,
        "its state changed while it was recorded": straddles,
    }
    could_be_scored = usable & ~judged.stopped
    states = np.where(
        judged.stopped & ~(known_state & bool(machine.states)), len(state_names), states
    )
    zone = ZoneInfo(timezone) if isinstance(timezone, str) else timezone
    return OBSERVATIONS.rows(
        {name: meta[name] for name in (*_COPIED, "overall_db", "file_unit")}
        | {
            "day": _local_days(start_us, zone),
            "state": _named([*state_names, STOPPED_STATE], states),
            "mounting": mountings(mounted_us, meta, sensors, past),
            "running": _named(
                ["uncertain", "running", "stopped"], judged.running + 2 * judged.stopped
            ),
            "line_hz": pa.array(log.numbers("line_hz", start_us), from_pandas=True),
            "usable": usable,
            "steady": steady,
            "ignored": ignored,
            "scored": scored,
            "in_baseline": scored & judged.running & ~judged.disputed & known_state,
            "known_good": history.known_good,
            "repaired_at": pa.array(history.repaired_us, TIME),
            "reference_from": pa.array(reference_from_us, TIME),
            **_sensor_problems(machine, meta, judged),
            "why_not_scored": _first({why: on & could_be_scored for why, on in causes.items()}),
        }
    )


def _numbers(meta: pa.Table, column: str) -> NDArray[np.float64]:
    return np.asarray(meta[column], np.float64)


def _is(meta: pa.Table, column: str, value: str | bool) -> Flags:
    return np.asarray(pc.equal(meta[column], pa.scalar(value, meta[column].type)).fill_null(False))


def _named(names: list[str] | list[str | None], codes: NDArray[Any]) -> pa.Array:
    return pa.array(names, TEXT).take(codes)


def _felt(machine: Machine, sensors: dict[str, Flags]) -> Flags:
    felt = {name for name, sensor in machine.sensors.items() if sensor.is_felt}
    rows = [own & (name in felt) for name, own in sensors.items()]
    return np.asarray(np.any(rows, axis=0))


def _first(cases: dict[str, Flags]) -> pa.Array:
    """For each row, the words of the first case that holds, if any does."""
    return _named([*cases, None], np.select([*cases.values()], range(len(cases)), len(cases)))


def _odd_speeds(machine: Machine, meta: pa.Table, rpm: NDArray[np.float64]) -> tuple[Flags, Flags]:
    """Starts and stops, and speeds outside the stated range."""
    lowest, highest = (
        np.fmin(_numbers(meta, "rpm_min"), rpm),
        np.fmax(_numbers(meta, "rpm_max"), rpm),
    )
    if machine.rpm is None:
        return highest > _START_OR_STOP_RATIO * lowest, np.zeros(len(rpm), bool)
    low, high = machine.rpm
    margin = _SPEED_MARGIN if low < high else _NOMINAL_SPEED_MARGIN
    too_slow, too_fast = lowest < low * (1 - margin), highest > high * (1 + margin)
    return too_slow & (highest > _RAMP_RATIO * lowest), too_slow | too_fast


def _local_days(start_us: Times, zone: tzinfo) -> pa.Array:
    first, last = (
        datetime.fromtimestamp(us / 1e6, UTC).astimezone(zone) for us in start_us[[0, -1]]
    )
    days = [first.date() + timedelta(n) for n in range((last.date() - first.date()).days + 1)]
    midnights_us = [int(datetime.combine(day, time(), zone).timestamp()) * 10**6 for day in days]
    return pa.array(days, DATE).take(np.searchsorted(midnights_us, start_us, side="right") - 1)


def _sensor_problems(machine: Machine, meta: pa.Table, judged: Running) -> dict[str, pa.Array]:
    """The gravest of each row's problems, in words and as a code."""
    tach = machine.tach
    source = tach and (f"channel {tach.channel}" if tach.channel else f"sidecar ({tach.sidecar})")
    tach_is = {
        each: judged.dead_tach & _is(meta, "tach_state", each) for each in _FAILED_TACH_STATES
    }
    by_code = [
        (
            "signal",
            {
                "its channel is missing from the recording": _is(meta, "quality", "missing"),
                "its samples are not finite": _is(meta, "quality", "not_finite"),
                "clipping: over 1% of samples are at full scale": _is(meta, "quality", "clipped"),
            },
        ),
        (
            "dead",
            {
                "dead: it is silent": _is(meta, "quality", "silent")
                & (~judged.stopped | judged.dead_sensor),
                f"dead: {DEAD_UNDER_DB:.0f} dB or more under its usual level": judged.dead_sensor,
            },
        ),
        (
            "tachometer",
            {
                f"the tachometer's {source} is missing": tach_is["missing"],
                "the tachometer's sidecar cannot be read as pulse times": tach_is["unreadable"],
                "the tachometer is erratic": tach_is["erratic"],
                "the tachometer is silent while the machine runs": tach_is["silent"],
            },
        ),
        (
            "signal",
            {
                "dropouts: a quarter or more of its samples are lost": _numbers(meta, "dropout_s")
                >= _MANY_DROPOUTS_SHARE * _numbers(meta, "duration_s"),
                "light clipping": _numbers(meta, "clipped_share") >= _LIGHT_CLIPPING_SHARE,
            },
        ),
    ]
    problems = {words: flags for _, cases in by_code for words, flags in cases.items()}
    codes = pa.array([code for code, cases in by_code for _ in cases], TEXT)
    gravest = _first(problems)
    return {
        "sensor_problem": gravest,
        "problem_code": codes.take(pc.index_in(gravest, pa.array([*problems], TEXT))),
    }
