from datetime import UTC, date, datetime, timedelta

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from acoustic_jobs.fleet.load import parse_fleet
from acoustic_jobs.labelling.observations import label_observations, logged_rpm
from acoustic_jobs.labelling.past import Past
from acoustic_jobs.lake.tables.recordings import (
    MAINTENANCE_LOG,
    OPERATING_LOG,
    SPECTRA,
    SPECTRA_ARRAYS,
)

START = datetime(2026, 3, 1, tzinfo=UTC)
NOMINAL = "rpm = 1500"
TACH = "rpm = [1200, 1800]\ntach = { channel = 3 }"
TWO_SENSORS = '\nsensors.mic.channel = 1\nsensors.acc = { channel = 2, kind = "accelerometer" }'
LOADS = NOMINAL + "\nstates.low = { load = [0, 55] }\nstates.high = { load = [55, 110] }"


def at(hours):
    return START + timedelta(hours=hours)


def turning(level=-20, rpm=1500, **more):
    return {"overall_db": level, "rpm": rpm, "tach_state": "ok", **more}


def lines(level=-20, **more):
    return {"overall_db": level, "rpm": 1500, "shaft_lines": True, **more}


def noise(level=-20, **more):
    return {"overall_db": level, "rpm": 1500, "shaft_lines": False, **more}


def speedless(level=-20, **more):
    return {"overall_db": level, **more}


def log_table(log):
    rows = [
        {"time": at(hours), "name": name, "text" if isinstance(cell, str) else "value": cell}
        for hours, name, cell in log
    ]
    return pa.Table.from_pylist(rows, OPERATING_LOG.schema)


def label(settings, hourly, log=(), events=(), timezone="UTC"):
    """`hourly` has a row for each hour, or a pair of them: microphone and accelerometer."""
    common = {"machine": "m", "duration_s": 60, "quality": "ok", "tach_state": "none"}
    rows = [
        {**common, "sensor": sensor, "path": f"{hour}.wav", "observed_at": at(hour), **row}
        for hour, heard in enumerate(hourly)
        for sensor, row in zip(
            ("mic", "acc"), heard if type(heard) is tuple else [heard], strict=False
        )
    ]
    machine = parse_fleet(f"[machines.m]\n{settings}").machine("m")

    def labelled(rows, past=None):
        return label_observations(
            machine,
            timezone,
            pa.Table.from_pylist(rows[::-1], SPECTRA.schema).drop_columns(list(SPECTRA_ARRAYS)),
            log_table(log),
            pa.Table.from_pylist(list(events), MAINTENANCE_LOG.schema),
            past,
        )

    # Every case also shows that the Past stands for all that came before, wherever it is cut.
    whole, kept, parts = labelled(rows), "{}", [labelled([])]
    hours = max(1, len(hourly) // 7)
    for first in range(0, len(hourly), hours):
        stretch = [row for row in rows if at(first) <= row["observed_at"] < at(first + hours)]
        parts.append(labelled(stretch, past := Past(kept)))
        kept = past.encode()
    assert pa.concat_tables(parts).equals(whole)
    return whole.to_pydict()


def test_no_recordings_give_no_rows():
    assert label(NOMINAL, [])["state"] == []


def test_days_are_local():
    days = label(NOMINAL, [lines()] * 24, timezone="Europe/Berlin")["day"]
    assert days == [date(2026, 3, 1)] * 23 + [date(2026, 3, 2)]


def test_speed_classes_are_a_tenth_wide_around_the_middle_of_the_range():
    rows = label(TACH, [turning(rpm=rpm) for rpm in (1435, 1570, 1580, 1420, 0)])
    assert rows["state"] == ["1500rpm", "1500rpm", "1650rpm", "1364rpm", "stopped"]


def test_a_machine_with_no_speed_has_one_state():
    rows = label("", [speedless()])
    assert (rows["state"], rows["in_baseline"]) == (["all"], [True])


def test_a_logged_value_holds_until_the_next_and_for_a_day_at_most():
    rows = label(LOADS, [lines()] * 29, log=[(3, "load_(%)", 55), (1, "load_(%)", 54.9)])
    assert rows["state"] == ["unknown"] + ["low"] * 2 + ["high"] * 24 + ["unknown"] * 2
    assert all(rows["scored"])
    assert rows["in_baseline"] == [state != "unknown" for state in rows["state"]]


def test_states_by_text_and_by_measured_speed():
    settings = TACH + '\nstates.a = { mode = "Auto", rpm = [1000, 1400] }'
    log = [(0, "mode", "AUTO"), (0, "rpm", 1500), (2, "mode", "hand")]
    rows = label(settings, [turning(rpm=1300), turning(rpm=1400), turning(rpm=1300)], log)
    assert rows["state"] == ["a", "unknown", "unknown"]


def test_only_a_change_of_state_within_an_observation_stops_it_being_scored():
    log = [(0, 10), (0.01, 20), (1.005, 90), (1.01, 20), (2 + 1 / 60, 90)]
    rows = label(LOADS, [lines()] * 3, [(hours, "load", load) for hours, load in log])
    assert rows["scored"] == [True, False, True]
    assert "state changed" in rows["why_not_scored"][1]


def test_logged_rpm():
    log = log_table([(1, "rpm", 1480), (2, "rpm", None), (3, "rpm", 900), (3, "load", 5)])
    times = [at(hours) for hours in (0, 1.5, 2.5, 26.9, 27)]
    np.testing.assert_array_equal(logged_rpm(log, times), [np.nan, 1480, np.nan, 900, np.nan])
    assert np.isnan(logged_rpm(OPERATING_LOG.empty(), times)).all()


def test_a_remount_may_name_one_sensor_and_spoils_the_observation_it_falls_in():
    events = [{"event": "remount", "time": at(1.01), "sensor": "mic"}]
    rows = label(NOMINAL + TWO_SENSORS, [(lines(), lines())] * 3, events=events)
    assert rows["sensor"] == ["acc", "mic"] * 3
    assert rows["mounting"] == ["initial"] * 5 + ["20260301T010036Z"]
    assert rows["scored"] == [True, True, True, False, True, True]


def test_replaced_parts_are_a_remount_and_a_repair():
    settings = f"""{NOMINAL}
        sensors.mic.replaced = {{ at = 2026-03-01T01:00:00Z }}
        bearings.b = {{ bpfo = 3.1, replaced = {{ at = 2026-03-01T02:00:00Z, bpfo = 3.5 }} }}"""
    rows = label(settings, [lines()] * 3)
    assert rows["mounting"] == ["initial", "20260301T010000Z", "20260301T010000Z"]
    assert [time.year for time in rows["repaired_at"]] == [1970, 1970, 2026]
    assert rows["reference_from"][2] == at(2)


def test_periods():
    events = [
        {"event": "ignore", "time": at(1)},
        {"event": "ignore", "time": at(26), "until": at(27)},
        {"event": "known_good", "time": at(27), "until": at(29)},
        {"event": "known_good", "time": at(30)},
    ]
    rows = label(NOMINAL, [lines()] * 32, events=events)
    assert np.flatnonzero(rows["ignored"]).tolist() == [*range(1, 25), 26]
    assert np.flatnonzero(rows["known_good"]).tolist() == [27, 28]
    assert rows["reference_from"][27:] == [at(27)] * 3 + [at(30)] * 2


SILENT = {"tach_state": "silent"}


@pytest.mark.parametrize(
    ("row", "logged", "running", "problem"),
    [
        (turning(rpm=50), ("running", 1), "stopped", None),
        (turning(-35), None, "running", None),
        (turning(-50), None, "running", "dead"),
        (turning(-200, quality="silent"), None, "running", "dead"),
        (noise(-26, **SILENT), None, "stopped", None),
        (noise(-10, **SILENT), None, "stopped", None),
        (noise(-200, quality="silent", **SILENT), None, "stopped", None),
        (noise(-200, quality="silent", **SILENT), ("load", 40), "uncertain", "dead"),
        (noise(-200, quality="silent", **SILENT), ("running", 1), "uncertain", "dead"),
        (noise(-200, quality="silent", **SILENT), ("load", 0), "stopped", None),
        (lines(tach_state="missing"), None, "uncertain", "channel 3 is missing"),
        (lines(tach_state="unreadable"), None, "uncertain", "cannot be read"),
        (lines(-32, **SILENT), None, "stopped", None),
        (noise(-40, **SILENT), ("rpm", 1500), "stopped", None),
        (noise(**SILENT), ("rpm", 0), "stopped", None),
        (noise(**SILENT), None, "uncertain", "tachometer"),
        (lines(**SILENT), None, "uncertain", "tachometer"),
        (lines(tach_state="erratic"), None, "uncertain", "erratic"),
        (noise(**SILENT), ("on", "TRUE"), "uncertain", "tachometer"),
        (noise(-24, **SILENT), ("on", "TRUE"), "stopped", None),
        (turning(quality="clipped"), None, "running", "clipping"),
    ],
)
def test_with_a_tachometer(row, logged, running, problem):
    rows = label(TACH, [turning()] * 10 + [row], log=[(10, *logged)] if logged else [])
    assert rows["running"][-1] == running
    assert problem in rows["sensor_problem"][-1] if problem else not rows["sensor_problem"][-1]
    assert rows["scored"][-1] == (running != "stopped" and problem not in ("dead", "clipping"))
    assert rows["in_baseline"][-1] == (running == "running" and not problem)


@pytest.mark.parametrize(
    ("row", "logged", "running"),
    [
        (lines(-28), None, "running"),
        (lines(-31), None, "stopped"),
        (noise(-27), None, "stopped"),
        (noise(), None, "uncertain"),
        (noise(), ("rpm", 1500), "running"),
        (noise(), ("load", 50), "running"),
        (noise(-24), None, "stopped"),
        (noise(-24), ("rpm", 1500), "stopped"),
        (noise(-50), ("rpm", 1500), "uncertain"),
        (lines(-32), ("rpm", 1500), "uncertain"),
        (noise(), ("running", "false"), "stopped"),
        (lines(), ("rpm", 0), "uncertain"),
        (lines(-22), ("load", 0), "running"),
        (noise(-24), ("load", 0), "stopped"),
        (lines(-35, rpm=900), None, "running"),
    ],
)
def test_without_a_tachometer(row, logged, running):
    rows = label("rpm = [800, 2200]", [lines()] * 10 + [row], log=[(10, *logged)] if logged else [])
    assert rows["running"] == ["running"] * 10 + [running]


def test_a_machine_that_never_shows_lines_is_believed_after_a_weekend():
    rows = label(NOMINAL, [noise()] * 70 + [noise(-30)])
    assert rows["running"] == ["uncertain"] * 60 + ["running"] * 10 + ["stopped"]


@pytest.mark.parametrize(
    ("settings", "run", "stop"),
    [
        (NOMINAL, lines(), noise(-28)),
        (NOMINAL, lines(), lines(-32)),
        ("", speedless(), speedless(-30)),
    ],
)
def test_the_usual_level_recovers_from_a_first_stop_and_outlasts_a_long_one(settings, run, stop):
    rows = label(settings, [stop] * 20 + [run] * 40 + [stop] * 1000 + [run])
    assert rows["running"][20:] == ["running"] * 40 + ["stopped"] * 1000 + ["running"]


def test_a_loud_spell_does_not_make_ordinary_running_a_stop():
    assert set(label(NOMINAL, [lines()] * 100 + [lines(-5)] * 50 + [lines()])["running"]) == {
        "running"
    }


@pytest.mark.parametrize("event", ["remount", "repair"])
def test_the_usual_level_starts_afresh(event):
    rows = label(NOMINAL, [lines()] * 10 + [lines(-50)], events=[{"event": event, "time": at(10)}])
    assert rows["in_baseline"][-1]


@pytest.mark.parametrize("event", ["remount", "repair"])
def test_the_standstill_after_maintenance_is_not_learnt(event):
    def learnt(settings, before, after):
        rows = label(settings, before + after, events=[{"event": event, "time": at(len(before))}])
        return rows["in_baseline"][len(before) :]

    running, standing = [speedless()] * 10, [speedless(-35)] * 48
    assert learnt("", running, standing + running) == [False] * 48 + [True] * 10
    assert learnt("", running, [speedless(-28)]) == [True]
    # After two weeks, it is simply that much quieter.
    assert learnt("", running, [speedless(-35)] * (14 * 24 + 1))[-2:] == [False, True]
    assert learnt(NOMINAL, [lines()] * 10, [noise(-35), lines(-35), lines(-35)]) == [
        False,
        False,
        True,
    ]


def test_one_sensor_tells_of_another():
    hourly = [(lines(), lines())] * 10 + [(lines(-50), lines()), (lines(-24), lines(-50))]
    rows = label(NOMINAL + TWO_SENSORS, hourly)
    assert rows["running"][-4:] == ["running", "running", "stopped", "stopped"]
    assert rows["usable"][-4:] == [True, False, True, True]


def test_a_tachometer_that_came_back_is_not_blamed_for_the_next_stop_in_a_loud_hall():
    problems = label(TACH, [turning(), noise(**SILENT)] * 2)["sensor_problem"]
    assert [problem is not None for problem in problems] == [False, True, False, False]


@pytest.mark.parametrize("row", [noise(-26), noise(-26, **SILENT)])
def test_a_log_that_says_running_for_longer_than_a_weekend_is_heard(row):
    log = [(hour, "running", 1) for hour in range(100)]
    rows = label(NOMINAL, [lines()] * 10 + [row] * 90, log)
    assert rows["running"][10:] == ["stopped"] * 72 + ["uncertain"] * 18


def test_a_tachometer_dead_from_the_first_day_is_found_by_the_log():
    rows = label(TACH, [noise(**SILENT)] * 3, [(0, "rpm", 1500)])
    assert all("tachometer" in problem for problem in rows["sensor_problem"])


def test_a_microphone_far_quieter_than_in_earlier_stops_is_dead():
    problems = label(NOMINAL, [lines()] * 5 + [noise(-28)] * 5 + [noise(-70)])["sensor_problem"]
    assert problems[:-1] == [None] * 10
    assert "dead" in problems[-1]


def test_running_that_a_lesser_witness_disputes_stays_out_of_baselines():
    against_log = label(TACH, [turning()] * 2, [(1, "running", 0)])
    against_sound = label(NOMINAL, [lines(), noise()], [(0, "running", 1)])
    for rows in (against_log, against_sound):
        assert (rows["running"], rows["in_baseline"]) == (["running"] * 2, [True, False])


def test_starts_and_speeds_out_of_range_are_not_steady():
    hourly = [turning(rpm=1100), turning(rpm=1000), turning(rpm=2000), turning(rpm_min=100)]
    rows = label(TACH, hourly)
    assert rows["steady"] == [True, False, False, False]
    outside = "its speed is outside the fleet file's 1200 to 1800 rpm"
    assert rows["why_not_scored"] == [None, outside, outside, "it holds a start or a stop"]


def test_a_day_of_digital_silence_is_a_dead_sensor_if_stops_used_to_have_noise():
    zeros = [speedless(None, quality="silent", **SILENT)] * 26
    with_floor = label(TACH, [turning(), noise(-40, **SILENT), *zeros])["sensor_problem"]
    assert with_floor == [None] * 26 + ["dead: it is silent"] * 2
    assert not any(label(TACH, [turning(), *zeros])["sensor_problem"])


HEARD = st.builds(
    lambda kind, level, tach: kind(level) | tach,
    st.sampled_from([turning, lines, noise, speedless]),
    st.sampled_from([-50, -32, -27, -22, -20, -8]),
    st.sampled_from([{}, {}, {}, SILENT]),
)


@given(st.lists(st.tuples(HEARD, HEARD), min_size=20, max_size=80), st.integers(1, 20))
def test_no_label_depends_on_later_recordings(hourly, dropped):
    whole = label(NOMINAL + TWO_SENSORS, hourly)
    for column, values in label(NOMINAL + TWO_SENSORS, hourly[:-dropped]).items():
        assert values == whole[column][: len(values)], column


@pytest.mark.parametrize("on_its_way_up", [[], [speedless(-35)]])
def test_a_history_that_begins_at_a_standstill_begins_again_at_the_first_start(on_its_way_up):
    before = [speedless(-50)] * 48 + on_its_way_up
    labels = label("", before + [speedless(-20)] * 10 + [speedless(-50)] * 5 + [speedless(-20)])
    started = at(len(before))
    assert labels["mounting"] == ["initial"] * len(before) + [f"{started:%Y%m%dT%H%M%SZ}"] * 16
    assert set(labels["reference_from"][-16:]) == {started}
    assert labels["in_baseline"][-16:] == [True] * 10 + [False] * 5 + [True]


def test_a_passing_noise_is_no_first_start_but_a_later_leap_is():
    bump, start = 48, 48 + 1 + 100
    hourly = [speedless(-50)] * bump + [speedless(-20)] + [speedless(-50)] * 100
    labels = label("", hourly + [speedless(-20)] * 80 + [speedless(-50)] * 100)
    # It is forgotten after three days, which is longer than a weekend's stop.
    assert set(labels["mounting"][bump + 72 : start]) == {"initial"}
    assert all(labels["in_baseline"][bump + 72 : start])
    assert set(labels["mounting"][start:]) == {f"{at(start):%Y%m%dT%H%M%SZ}"}


@pytest.mark.parametrize(
    ("settings", "hourly", "log"),
    [
        ("", [speedless(-50)] * 48 + [speedless(-36), (), speedless(-23)], ()),
        ("", [speedless(-40)] * 48 + [speedless(-20)] * 5, ()),
        ("", [speedless(-50 + hour) for hour in range(40)], ()),
        ("", [speedless(-50)] * 15 * 24 + [speedless(-20)] * 5, ()),
        ("", [speedless(-50)] * 9 + [speedless(-20)] * 5, [(0, "running", 1)]),
        (TACH, [turning(-50)] * 48 + [turning(-20)] * 5, ()),
        (NOMINAL, [lines(-50)] * 48 + [lines(-20)] * 5, ()),
    ],
    ids=[
        "in two steps",
        "ten times",
        "creeps",
        "after two weeks",
        "logged",
        "tachometer",
        "shaft lines",
    ],
)
def test_a_fault_is_not_taken_for_the_first_start(settings, hourly, log):
    assert set(label(settings, hourly, log)["mounting"]) == {"initial"}


@pytest.mark.parametrize(
    ("settings", "before", "after"),
    [
        (TACH, turning(), turning(-50)),
        (NOMINAL + TWO_SENSORS, (lines(), lines()), (lines(-50), lines())),
    ],
)
def test_a_sensor_that_is_left_unplugged_at_its_remount_stays_dead(settings, before, after):
    hourly = [before] * 24 + [after] * 20 * 24
    remount = {"event": "remount", "time": at(24)}

    def problems(*events):
        rows = label(settings, hourly, events=[remount, *events])
        return [
            code
            for code, sensor in zip(rows["problem_code"], rows["sensor"], strict=True)
            if sensor == "mic"
        ]

    assert problems() == [None] * 24 + ["dead"] * 20 * 24
    assert set(problems({"event": "known_good", "time": at(30), "until": at(40)})[30:]) == {None}


def test_a_new_sensor_that_hears_the_shaft_may_have_any_gain():
    hourly, remount = [lines()] * 24 + [lines(-50)] * 24, {"event": "remount", "time": at(24)}
    assert set(label(NOMINAL, hourly, events=[remount])["problem_code"]) == {None}


def test_a_neighbours_lines_at_a_new_speed_do_not_teach_a_standstill_as_normal():
    settings = "rpm = [400, 1800]" + TWO_SENSORS
    ran = [(lines(), lines())] * 20
    stands = [(lines(-26, rpm=1750), lines(-60, rpm=1750))] * 3
    # A third of the speed takes 24 dB off a fan's noise.
    slow = [(lines(-46, rpm=500), lines(-46, rpm=500))] * 3
    assert label(settings, ran + stands)["in_baseline"][-6:] == [False] * 6
    assert label(settings, ran + slow)["in_baseline"][-6:] == [True] * 6


def test_a_start_or_a_stop_with_no_tachometer_is_not_learnt():
    def unsure(level):
        return speedless(level, rpm=1500)

    log = [(hours, "load", 80) for hours in range(0, 120, 12)]
    rows = label(NOMINAL, [*[lines()] * 20, unsure(-25), unsure(-21), lines(-25)], log)
    assert rows["in_baseline"][-3:] == [False, True, True]
    light_load = label(NOMINAL, [lines()] * 20 + [unsure(-25)] * 4, log)
    assert light_load["in_baseline"][-4:] == [False, True, True, True]
