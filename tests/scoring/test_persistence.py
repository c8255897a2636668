"""When a departure has lasted. Impacts score 3 at 7 dB over the floor, and so are gross at 14."""

import numpy as np
import pytest
from band_histories import BPFO, DAYS, ONSET, History, Scored, recording

WEEKLY = {"days": 70, "per_day": 1 / 7}


def short(name, sensor="mic"):
    return History(name, sensor, days=2)


def in_turn(history, pattern):
    return history.impacts(BPFO, np.resize(pattern, len(history.day)))


def seldom_heard(name, until):
    """Four recordings a day, in which two bands come to stand 2.7 of their scatter high."""
    history = History(name, per_day=4)
    steady = history.during(ONSET, until)
    history.level_db += np.where(steady, 0, np.resize([2.2, -2.2], len(steady)))[:, None]
    return history.rise(BPFO[:2], 6.6, ONSET, until)


def under_load(name, by_db, *, declared, every=3):
    """A bearing that is heard only in each day's first recording, when it is under load."""
    history = History(name, days=20, per_day=every)
    is_loaded = np.arange(len(history.day)) % every == 0
    history.facts["state"][~is_loaded] = "low" if declared else "high"
    return history.impacts(BPFO, by_db * is_loaded, ONSET)


def passing_noises():
    history = History("passing_noises", per_day=3, days=DAYS - 0.9)
    for day in range(DAYS):
        history.model(1.5, 2000, 8, day, day + 0.1)
    return history


def two_names():
    """In every other recording another part takes its fundamental, which leaves it `bearing`."""
    history = short("two_names").impacts(BPFO, 10)
    return history.put("collides", BPFO[:1], np.resize([True, False], (24, 1)), "envelope")


def histories():
    return [
        short("gross").impacts(BPFO, 15),
        short("evidence").impacts(BPFO, 8),
        short("knocks_now_and_then", "acc").impacts(["impulsiveness_with_knocks"], 7),
        short("one_gross").impacts(BPFO, 30, 1, 1.05),
        short("three_of_evidence").impacts(BPFO, 8, 1, 1.2),
        in_turn(short("two_in_three"), [8, 8, 0]),
        in_turn(short("every_other"), [8, 0]),
        short("split_by_repair").impacts(BPFO, 8, 0.7, 1.2).repair(1),
        History("ten_minutes", days=10 / 1440, per_day=1440).impacts(BPFO, 15),
        in_turn(History("one_minute_in_ten", days=1 / 24, per_day=1440), [15] + [0] * 9),
        History("three_hours", days=3 / 24, per_day=144).impacts(BPFO, 8).set(path="long.wav"),
        History("four_hours", days=4 / 24, per_day=144).impacts(BPFO, 8).set(path="long.wav"),
        short("ignored_between").impacts(BPFO, 8).unscored(0.1, 1),
        seldom_heard("chance_run", ONSET + 1.5),
        seldom_heard("long_run", DAYS),
        History("whistle").whistle(2000, 15, ONSET),
        History("repaired_later", per_day=4).impacts(BPFO, 8).repair(10),
        History("after_weekend").skip(ONSET, 10).whistle(2000, 15, 10),
        History("model").model(1.2, 2000, 8, ONSET),
        History("model_under_threshold").model(0.9, 2000, 8, ONSET),
        under_load("one_state", 6, declared=True),
        under_load("rare_state", 6, declared=True, every=12),
        under_load("gross_under_load", 20, declared=False),
        under_load("faint_under_load", 6, declared=False),
        under_load("once_a_day", 20, declared=False, every=12),
        two_names(),
        passing_noises(),
        in_turn(short("stray_after_a_burst"), [15] * 8 + [0] * 10 + [4.5, 4.5] + [0] * 4),
        History("weekly_impacts", **WEEKLY).impacts(BPFO, 15, 42),
        History("weekly_imbalance", **WEEKLY).rise(["1x"], 12, 42),
    ]


@pytest.fixture(scope="module")
def scored():
    return Scored(*histories())


@pytest.fixture(scope="module")
def plant(scored):
    return scored.judge(70)


@pytest.mark.parametrize(
    ("machine", "needed"), [("gross", 2), ("evidence", 4), ("knocks_now_and_then", 8)]
)
def test_two_thirds_of_three_six_or_twelve_recordings(plant, machine, needed):
    lasted = plant.of(machine, "alarm_evidence", "observed_at", "score >= threshold")
    assert lasted[0] == recording(needed, 0)


@pytest.mark.parametrize(
    ("machine", "opened"),
    [
        ("gross", recording(2, 0)),
        ("evidence", recording(4, 0)),
        ("two_in_three", recording(5, 0)),
        ("ignored_between", recording(2, 1)),
        ("four_hours", recording(24, 0, per_day=144)),
        ("long_run", recording(8, per_day=4)),
        # A tone or a noise must also fill four fifths of a day, which is ten recordings of twelve.
        ("whistle", recording(10)),
        ("model", recording(10)),
        # A gap counts as eight hours, so a day's window holds nine recordings across it,
        ("after_weekend", recording(8, 10)),
        # and three weekly visits.
        ("weekly_imbalance", 42 + 14),
        ("weekly_impacts", 42 + 7),
        # The fourth showing in a state of its own, or the eighth gross one among all.
        ("one_state", ONSET + 3),
        ("rare_state", ONSET + 3),
        ("gross_under_load", ONSET + 7),
    ],
)
def test_when_an_alarm_opens(plant, machine, opened):
    assert plant.alarms(machine, "opened_at") == [opened]


@pytest.mark.parametrize(
    "machine",
    [
        "one_gross",
        "three_of_evidence",
        "every_other",
        "split_by_repair",
        "ten_minutes",
        "one_minute_in_ten",
        "three_hours",
        "chance_run",
        "faint_under_load",
        "once_a_day",
        "model_under_threshold",
    ],
)
def test_what_has_not_lasted(plant, machine):
    assert plant.alarms(machine) == []


@pytest.mark.parametrize(
    ("machine", "day"), [("faint_under_load", 20), ("every_other", 2), ("two_names", 2)]
)
def test_what_keeps_returning_is_not_ok(scored, machine, day):
    assert scored.judge(day, only=[machine]).status(machine) == "watch"


def test_what_only_the_model_hears_now_and_then_is_the_halls(scored):
    assert scored.judge(DAYS, only=["passing_noises"]).status("passing_noises") == "ok"


def test_a_faint_recording_does_not_renew_a_gross_burst(plant):
    assert plant.alarms("stray_after_a_burst", "last_evidence_at") == [recording(8, 0)]


def test_the_evidence_says_why_an_alarm_did_not_open_sooner(plant):
    rows = plant.of("evidence", "alarm_evidence", "observed_at, score, threshold, reason")
    # Two recordings count half, as they would if they were gross.
    assert rows[:3] == [
        (recording(2, 0), round(3 * 8 / 7 / 2, 2), 3, "below_threshold"),
        (recording(3, 0), round(3 * 8 / 7 / 2, 2), 3, "below_threshold"),
        (recording(4, 0), round(3 * 8 / 7, 2), 3, None),
    ]


def test_the_model_counts_only_where_the_fleet_file_has_it_on(plant, scored):
    assert plant.alarms("model", "fault, component, score") == [("unexplained", None, 3.6)]
    assert scored.judge(only=["model"], settings={"model": False}).alarms("model") == []


def test_a_rewind_sees_nothing_later(scored):
    rewound = scored.judge(ONSET, only=["whistle", "repaired_later"])
    assert rewound.alarms("whistle") == []
    assert rewound.alarms("repaired_later", "closed_by") == [None]
    assert rewound.status("whistle", "status, data_age_h") == ("ok", 2)
