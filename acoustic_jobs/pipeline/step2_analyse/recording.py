"""One recording as rows of spectra. Reading and analysing are apart, so that they can overlap."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from typing import Any, Literal, NamedTuple

import numpy as np
import pyarrow as pa
from fsspec import AbstractFileSystem
from numpy.typing import NDArray

from acoustic_jobs.archive.formats.audio import open_recording
from acoustic_jobs.archive.formats.channels import describe_channels, file_calibration, find_channel
from acoustic_jobs.archive.formats.decoder import Channel
from acoustic_jobs.archive.formats.limits import FEWEST_FRAMES, SHORTEST_RECORDING_S
from acoustic_jobs.archive.formats.tach_sidecar import read_pulse_times
from acoustic_jobs.dsp.spectra import SensorSpectra, Sound
from acoustic_jobs.dsp.speed.measure import Speed, SpeedInputs, measure_speed
from acoustic_jobs.errors import BadRecordingError
from acoustic_jobs.fleet.machine import Machine
from acoustic_jobs.fleet.plan import Plan, analysis_plan
from acoustic_jobs.lake.tables.recordings import SPECTRA
from acoustic_jobs.pipeline.step2_analyse.sensor_rows import Backlog, Row, Unfilled, sensor_cells

RpmHint = float | Callable[[datetime], float | None] | None


class TachProblem(NamedTuple):
    state: Literal["missing", "unreadable"]
    words: str


@dataclass(frozen=True)
class Excerpt:
    """One observation's samples [frames, channels], with what is known of their file."""

    offset_s: float
    samples: NDArray[Any]
    sample_rate_hz: float
    note: str | None
    pulse_times_s: NDArray[np.float64] | None
    tach_problem: TachProblem | None
    channels: tuple[Channel, ...]
    codec: str | None = None
    # A table's numbers have no rails to be clipped at.
    has_full_scale: bool = True

    @property
    def size_bytes(self) -> int:
        return self.samples.nbytes

    @property
    def is_first(self) -> bool:
        return not self.offset_s


@dataclass(frozen=True)
class AnalysedRecording:
    """`note` says what was odd about a file that could be read all the same."""

    rows: list[Row]
    duration_s: float
    note: str | None

    @property
    def has_sound(self) -> bool:
        return any(row["quality"] == "ok" for row in self.rows)

    @property
    def spectra(self) -> pa.Table:
        return spectra_table(self.rows)


def spectra_table(rows: list[Row]) -> pa.Table:
    return pa.Table.from_pylist(rows, SPECTRA.schema)


def analyse_recording(
    fs: AbstractFileSystem,
    path: str,
    size: int,
    machine: Machine,
    *,
    started_at: datetime,
    sensor: str | None = None,
    sidecar: str | None = None,
    rpm_hint: RpmHint = None,
) -> AnalysedRecording:
    """A row for each observation and sensor, usable or not: its `quality` says which.

    `sensor` names the only one in the file, for layouts with a file to each. `rpm_hint` is the
    speed at the start, or gives it for any time. Raises BadRecordingError for the file's content;
    the store's errors pass through.
    """
    plan = analysis_plan(machine)
    excerpts = read_excerpts(fs, path, size, machine, plan, sidecar=sidecar)
    return analyse_excerpts(
        excerpts, machine, plan, path=path, started_at=started_at, sensor=sensor, rpm_hint=rpm_hint
    )


def read_excerpts(
    fs: AbstractFileSystem,
    path: str,
    size: int,
    machine: Machine,
    plan: Plan,
    *,
    sidecar: str | None,
) -> Iterator[Excerpt]:
    with open_recording(fs, path, size, sample_rate_hz=machine.sample_rate_hz) as recording:
        if recording.duration_s < SHORTEST_RECORDING_S or recording.frames < FEWEST_FRAMES:
            raise BadRecordingError(
                f"it is too short: {recording.duration_s:.3g} s in {recording.frames:,} samples, "
                f"where {SHORTEST_RECORDING_S} s and {FEWEST_FRAMES} samples are the least"
            )
        channels = recording.metadata.channels
        pulse_times_s, tach_problem = _find_tach(fs, machine, channels, sidecar)
        notes = (
            recording.note,
            tach_problem and tach_problem.words,
            _missing_names(machine, channels),
        )
        note = "; ".join(filter(None, notes)) or None
        for offset_s, samples in recording.observations(plan.observation_s):
            yield Excerpt(
                offset_s,
                samples,
                recording.sample_rate_hz,
                note,
                pulse_times_s,
                tach_problem,
                channels,
                recording.codec,
                recording.has_full_scale,
            )
            del samples  # Otherwise it stays in memory while the next is read.


def analyse_excerpts(
    excerpts: Iterable[Excerpt],
    machine: Machine,
    plan: Plan,
    *,
    path: str,
    started_at: datetime,
    sensor: str | None,
    rpm_hint: RpmHint,
    backlog: Backlog | None = None,
) -> AnalysedRecording:
    """With a `backlog`, some rows may lack their spectra until it is filled."""
    rows: list[Row] = []
    duration_s, note, own = 0.0, None, Backlog(plan)
    for excerpt in excerpts:
        observed_at = started_at.astimezone(UTC) + timedelta(seconds=excerpt.offset_s)
        hint = rpm_hint(observed_at) if callable(rpm_hint) else rpm_hint
        place = {"machine": machine.name, "path": path, "observed_at": observed_at}
        rows += _begin_rows(excerpt, machine, sensor, hint, place, own)
        duration_s, note = excerpt.offset_s + rows[-1]["duration_s"], excerpt.note
        del excerpt
        if own.is_full:
            own.fill()
    if backlog:
        own.hand_over(backlog)
    else:
        own.fill()
    return AnalysedRecording(rows, duration_s, note)


def _missing_names(machine: Machine, channels: tuple[Channel, ...]) -> str | None:
    """A name that finds no channel is mended most easily beside those that the file has."""
    wanted = [each.channel for each in machine.sensors.values() if isinstance(each.channel, str)]
    if wanted and all(find_channel(channels, name) is None for name in wanted):
        return f"it has no channel {wanted[0]!r}, but {describe_channels(channels)}"
    return None


def _find_tach(
    fs: AbstractFileSystem, machine: Machine, channels: tuple[Channel, ...], sidecar: str | None
) -> tuple[NDArray[np.float64] | None, TachProblem | None]:
    """A sidecar's pulse times, and why the tachometer cannot be read, if it cannot."""
    tach = machine.tach
    if tach is None:
        return None, None
    if tach.channel is not None:
        missing = TachProblem("missing", f"the tachometer's channel {tach.channel} is missing")
        return None, missing if find_channel(channels, tach.channel) is None else None
    if sidecar is None:
        return None, TachProblem("missing", f"its sidecar ({tach.sidecar}) is missing")
    try:
        return read_pulse_times(fs, sidecar), None
    except BadRecordingError as error:
        return None, TachProblem("unreadable", str(error))


def _begin_rows(
    excerpt: Excerpt,
    machine: Machine,
    only: str | None,
    rpm_hint: float | None,
    origin: Row,
    backlog: Backlog,
) -> list[Row]:
    """Measures the speed, and leaves each sensor's sound to the backlog."""
    names = list(machine.sensors) if only is None else [only]
    places = {name: find_channel(excerpt.channels, machine.sensors[name].channel) for name in names}
    signals = {name: excerpt.samples[:, at] for name, at in places.items() if at is not None}
    speed = _measure_speed(excerpt, list(signals.values()), machine, rpm_hint)
    shared = {
        **origin,
        "duration_s": len(excerpt.samples) / excerpt.sample_rate_hz,
        "sample_rate_hz": excerpt.sample_rate_hz,
        "codec": excerpt.codec,
        "rotation": speed.rotation,  # Not stored, but inspect draws it.
        "rpm": speed.rpm,
        "rpm_min": speed.rpm_min,
        "rpm_max": speed.rpm_max,
        "speed_source": speed.source,
        "speed_note": speed.note,
        "tach_state": speed.tach_state,
        "repaired_pulses": speed.repaired_pulses,
        "shaft_lines": speed.shaft_lines,
    }
    rows, unfilled = [], []
    for name, place in places.items():
        rows.append(row := shared | {"sensor": name})
        if place is None:
            absent = SensorSpectra(float("nan"), 0.0, finite=True, silent=False)
            row |= sensor_cells(absent) | {"quality": "missing"}
            continue
        row["file_unit"], scale = file_calibration(
            excerpt.channels[place], machine.sensors[name], excerpt.has_full_scale
        )
        sound = Sound(signals[name], excerpt.sample_rate_hz, speed.rotation, scale)
        unfilled.append(Unfilled(row, sound, speed, excerpt.has_full_scale))
    backlog.add(unfilled, excerpt.size_bytes)
    return rows


def _measure_speed(
    excerpt: Excerpt, signals: list[NDArray[Any]], machine: Machine, rpm_hint: float | None
) -> Speed:
    on_measured_shaft = machine.shaft_order(machine.blade_shaft) == 1
    inputs = SpeedInputs(
        rpm_range=machine.rpm,
        rpm_hint=rpm_hint,
        highest_rpm=machine.highest_rpm,
        blades=machine.blades if on_measured_shaft else None,
        **_tach_inputs(excerpt, machine),
    )
    speed = measure_speed(signals, excerpt.sample_rate_hz, inputs)
    if excerpt.tach_problem is None:
        return speed
    # Not "silent": a tachometer that was not recorded is no sign of a stopped shaft.
    note = "; ".join(filter(None, (excerpt.tach_problem.words, speed.note)))
    return replace(speed, tach_state=excerpt.tach_problem.state, note=note)


def _tach_inputs(excerpt: Excerpt, machine: Machine) -> dict[str, Any]:
    tach = machine.tach
    if tach and excerpt.pulse_times_s is not None:
        pulse_times_s = excerpt.pulse_times_s - excerpt.offset_s
        return {"pulse_times_s": pulse_times_s, "pulses_per_rev": tach.pulses_per_rev}
    if not (tach and tach.channel) or excerpt.tach_problem:
        return {}
    channel = excerpt.samples[:, find_channel(excerpt.channels, tach.channel)]
    if tach.rpm_full_scale:
        return {"trace": channel, "rpm_full_scale": tach.rpm_full_scale, "trace_span": tach.span}
    return {"pulses": channel, "pulses_per_rev": tach.pulses_per_rev}
