"""What closes an alarm, and what opens the next."""

import pytest
from band_histories import BPFO, DAYS, GEOMETRY, ONSET, History, Scored, at, recording, stored_rows

from acoustic_jobs.scoring.threshold_replay import replay_history

REPLACED = (
    f"bearings.main = {{ {GEOMETRY}, replaced = [{{ {GEOMETRY}, at = {at(6).isoformat()} }}] }}"
)
IMBALANCE, WHOLE_MACHINE = ("imbalance", "shaft"), ("unexplained", None)
# Each is given on day 6, on an alarm of day 4.
VERDICTS = {
    "false": ("false", IMBALANCE),
    "confirmed": ("confirmed", IMBALANCE),
    "grows": ("false", IMBALANCE),
    "grows_a_little": ("false", IMBALANCE),
    "returns": ("false", IMBALANCE),
    "other_part": ("false", IMBALANCE),
    "false_whistle": ("false", WHOLE_MACHINE),
    "false_in_its_third": ("false", IMBALANCE),
    "false_in_zone_d": ("false", IMBALANCE),
    "confirmed_in_zone_d": ("confirmed", IMBALANCE),
    "confirmed_and_repaired": ("confirmed", IMBALANCE),
    "verdict_after_repair": ("confirmed", IMBALANCE),
    "zone_d_false": ("false", ("high_vibration", None)),
    "zone_d_doubles": ("false", ("high_vibration", None)),
    "whistle_after_confirmed": ("confirmed", ("outer_race", "main")),
    "false_and_its_third_grows": ("false", IMBALANCE),
    "false_beside_one_line": ("false", IMBALANCE),
    "false_then_hum": ("false", IMBALANCE),
    "returns_faintly": ("false", IMBALANCE),
    "confirmed_in_vain": ("confirmed", IMBALANCE),
}


def shaking(name, until=DAYS, by_db=10, **options):
    """Out of balance from day 4. An accelerometer's alarm opens at the fifth recording."""
    return History(name, "acc", **options).rise(["1x"], by_db, 4, until)


def histories():
    return [
        shaking("recovers", 6),
        shaking("pauses", 6).rise(["1x"], 10, 7.5),
        shaking("lingers", 6).rise(["1x"], 4.2, 6),
        shaking("twice", 6).rise(["1x"], 10, 10),
        shaking("repaired", 6).repair(6),
        shaking("not_helped").repair(6),
        shaking("helped_for_a_while", 6).repair(6).rise(["1x"], 10, 10),
        History("other_fault_after_repair").impacts(BPFO, 10, 4, 6).repair(6).rise(["1x"], 12, 6),
        History("replaced", parts=REPLACED).impacts(BPFO, 10, 4, 6),
        shaking("remounted").set(6, mounting="later"),
        shaking("other_state").set(6, state="low").rise(["1x"], -10, 6),
        shaking("speed_lost").set(6, rpm=None, speed_source="none"),
        shaking("other_speed", 6).set(6, rpm=1650),
        History("remounted_lower", "acc").overall(8, 4, 6.5).set(6, mounting="later"),
        shaking("silent").skip(6),
        shaking("seldom_since", 6).skip(6, 11.75),
        shaking("its_sensor_fails").skip(6),
        History("its_sensor_fails", "mic"),
        History("lines_lost", "acc").impacts(BPFO, 14, 4, 6).knock(15, 5),
        History("lasts", "acc", days=60, per_day=4).rise(["1x"], 7, 4),
        *map(shaking, ["false", "confirmed"]),
        shaking("grows").rise(["1x"], 7, ONSET),
        shaking("grows_a_little").rise(["1x"], 5, ONSET),
        shaking("returns", 6.5).rise(["1x"], 10, 10),
        shaking("other_part").impacts(BPFO, 8, ONSET),
        History("false_whistle").whistle(2000, 10, 4),
        shaking("false_in_its_third").whistle(25, 15, 4),
        shaking("false_in_zone_d").set(4, velocity_mm_s=9),
        shaking("confirmed_in_zone_d").set(4, velocity_mm_s=9),
        shaking("confirmed_and_repaired", 7).repair(7),
        shaking("verdict_after_repair", 5).repair(5).rise(["1x"], 10, 6.5),
        History("zone_d_false", "acc").set(4, velocity_mm_s=9),
        History("zone_d_doubles", "acc").set(4, velocity_mm_s=9).set(ONSET, velocity_mm_s=20),
        History("whistle_after_confirmed").impacts(BPFO, 10, 4).whistle(2000, 10, ONSET),
        shaking("false_and_its_third_grows").whistle(25, 15, 4).whistle(25, 10, 11),
        shaking("false_beside_one_line").rise(BPFO[:1], 10, 4),
        History("false_then_hum").rise(["1x"], 10, 4).whistle(200, 12, 9),
        shaking("returns_faintly", 6.5).rise(["1x"], 10, 11.75),
        shaking("recovered_before_repair", 5).repair(ONSET).rise(["1x"], 10, ONSET),
        shaking("recovers_beside_a_faint_line", 6).rise(["2x"], 4.1, 4),
        History("held_by_a_doubt")
        .rise(["1x"], 10, 4, 6)
        .rise(["2x"], 10, 6)
        .put("miss_bins", ["2x"], 0.5),
        History("traced_later", rpm=1200).rise(["1x"], 10, 4),
        History("listener").hear(20, 80, 7),
        shaking("confirmed_in_vain").repair(7),
    ]


@pytest.fixture(scope="module")
def scored():
    return Scored(*histories())


def verdicts():
    rows = [
        {"machine": machine, "fault": fault, "component": component, "verdict": verdict}
        | {"opened_at": at(4.5), "time": at(6)}
        for machine, (verdict, (fault, component)) in VERDICTS.items()
    ]
    return stored_rows("verdicts", *rows)


@pytest.fixture(scope="module")
def plant(scored):
    return scored.judge(verdicts=verdicts())


@pytest.mark.parametrize(
    ("machine", "closed_by", "status"),
    [
        ("recovers", ["recovery"], "ok"),
        ("recovers_beside_a_faint_line", ["recovery"], "watch"),
        ("traced_later", ["recovery"], "ok"),
        ("twice", ["recovery", None], "alarm"),
        ("repaired", ["repair"], "ok"),
        ("replaced", ["repair"], "ok"),
        ("not_helped", ["repair", None], "alarm"),
        ("pauses", [None], "alarm"),
        ("lingers", [None], "alarm"),
        ("held_by_a_doubt", [None], "alarm"),
        ("lines_lost", [None], "alarm"),
        # Silence proves a recovery only where the fault was heard, and only if it is measured.
        ("speed_lost", [None], "alarm"),
        ("other_speed", [None], "alarm"),
        ("remounted_lower", [None], "alarm"),
        ("remounted", [None], "alarm"),
        ("other_state", [None], "alarm"),
        ("its_sensor_fails", [None], "alarm"),
        ("silent", [None], "alarm"),
        ("seldom_since", [None], "alarm"),
        # After a verdict, the same sound must go away or double.
        ("false", ["false"], "ok"),
        ("false_whistle", ["false"], "ok"),
        ("false_in_its_third", ["false"], "ok"),
        ("grows_a_little", ["false"], "ok"),
        ("confirmed", ["confirmed"], "awaiting_repair"),
        ("confirmed_in_zone_d", ["confirmed"], "awaiting_repair"),
        ("confirmed_and_repaired", ["confirmed"], "ok"),
        ("confirmed_in_vain", ["confirmed", None], "alarm"),
        ("grows", ["false", None], "alarm"),
        ("returns", ["false", None], "alarm"),
        ("verdict_after_repair", ["repair", None], "alarm"),
        ("zone_d_false", ["false"], "ok"),
        ("zone_d_doubles", ["false", None], "alarm"),
        ("whistle_after_confirmed", ["confirmed"], "awaiting_repair"),
        ("false_and_its_third_grows", ["false", None], "alarm"),
        ("false_beside_one_line", ["false"], "watch"),
        ("false_then_hum", ["false"], "watch"),
        ("returns_faintly", ["false"], "watch"),
        ("other_part", ["false", None], "alarm"),
    ],
)
def test_only_a_repair_a_verdict_or_a_recovery_closes(plant, machine, closed_by, status):
    assert plant.alarms(machine, "closed_by") == closed_by
    assert plant.status(machine) == status


def test_when_each_closes(plant):
    assert plant.alarms("repaired", "closed_at") == plant.alarms("false", "closed_at") == [6]
    # Two days after its last recording.
    assert plant.alarms("recovers", "closed_at") == [recording(12, 5 + 2)]
    assert plant.alarms("grows", "opened_at")[1] == ONSET


def test_a_verdict_does_not_rewrite_the_days_before(plant):
    history = plant.of("false", "status_history", "since, status", f"since > '{at(4)}'")
    assert history == [(recording(2, 4), "watch"), (recording(5, 4), "alarm"), (6, "ok")]


def test_a_departure_is_never_aged_into_ok(scored):
    later = scored.judge(60, only=["lasts"])
    assert later.alarms("lasts", "closed_by, last_evidence_at") == [(None, 59.75)]


def test_a_false_verdict_does_not_answer_a_limit(plant):
    alarms = plant.alarms("false_in_zone_d", "fault, closed_by")
    assert alarms == [("high_vibration", None), ("imbalance", "false")]


def test_the_evidence_says_that_a_verdict_answered_it(plant):
    assert plant.reasons("false") == {"answered"}


@pytest.mark.parametrize(
    ("machine", "said"),
    [
        ("not_helped", ["2026-01-16"]),
        ("confirmed_in_vain", ["2026-01-17"]),
        ("helped_for_a_while", [""]),
        ("other_fault_after_repair", [""]),
        ("recovered_before_repair", [""]),
        ("grows", [""]),
    ],
)
def test_an_alarm_says_if_a_repair_did_not_help(plant, machine, said):
    day = "regexp_extract(summary, 'The repair of (.*) did not help', 1)"
    assert plant.of(machine, "alarms", day, "closed_at IS NULL") == said


def test_calibration_counts_each_outcome_at_each_threshold(scored):
    machines = ["false", "confirmed", "repaired", "recovers"]
    lake = scored.changed(only=machines, verdicts=verdicts())
    study = replay_history(lake.connection, lake.fleet, at(DAYS))
    # Each is learning for two days, and a repair takes one more.
    months = (4 * 10 - 1) / (365.25 / 12)
    assert (study.threshold, study.machine_months) == (3, pytest.approx(months, rel=0.03))
    replays = {replay.threshold: replay for replay in study.replays}
    assert (replays[3].false, replays[3].unverified) == (1, 1)
    assert replays[3].per_machine_month == pytest.approx(2 / study.machine_months)
    caught = [(catch.machine, catch.days_early) for catch in replays[3].caught]
    assert caught == [("confirmed", 1.7), ("repaired", 1.7)]
    # After four days, 10 dB scores 3 × 10 / (3.9 × 1.125) = 6.8.
    assert (replays[6].false, replays[8].false, replays[8].caught) == (1, 0, [])
    assert study.threshold_for(0.1) in (7, 8)
    assert study.threshold_for(2) == 2.5
