"""How bad a fault is, how fast it grows, what to do, and which machine comes first."""

import numpy as np
import pytest
from band_histories import BPFI, BPFO, FAN, History, Scored, at, recording, stored_rows

END = 24
SIDEBANDS = ["main.bpfi_1x-1x", "main.bpfi_1x+1x"]
ORDER = [None, "slight", "moderate", "severe", "critical"]


def fan(name, sensor="mic", keys="", **options):
    return History(
        name, sensor, parts=f"{keys}\n{FAN}".strip(), **{"days": END, "per_day": 6} | options
    )


def shaking(name, by_db, sensor="mic", **options):
    return fan(name, sensor, **options).rise(["1x"], by_db, 8)


def creeping(name, db_per_day, since=8, **options):
    history = fan(name, **options)
    return history.rise(["1x"], db_per_day * (history.day - since), since).call_good(0, since)


def rising_velocity(name):
    """From 0.3 mm/s on day 8 by 1 dB a day, so 4.5 mm/s is reached on day 31.5."""
    history = creeping(name, 1, sensor="acc")
    history.facts["velocity_mm_s"][:] = 0.3 * 10 ** (np.maximum(history.day - 8, 0) / 20)
    return history


def histories():
    return [
        fan("healthy", sd_db=1),
        *(shaking(f"up_{by_db}", by_db) for by_db in (7, 9, 15, 21)),
        *(fan(f"level_{by_db}", "acc").gain(by_db, 8) for by_db in (7, 9, 13, 17)),
        fan("whistle").whistle(2000, 13, 8),
        fan("model_only").model(2, 2000, 30, 8),
        shaking("zone_a", 21, "acc").set(velocity_mm_s=0.9),
        shaking("zone_c", 7, "acc").set(8, velocity_mm_s=3.5),
        shaking("zone_d", 7, "acc").set(8, velocity_mm_s=18),
        fan("zone_c_alone", "acc").set(velocity_mm_s=3.5),
        fan("doubtful").rise(BPFO[:1], 25, 8),
        fan("heard_impacts").impacts(BPFO, 21, 8),
        fan("felt_impacts", "acc").impacts(BPFO, 30, 8).set(velocity_mm_s=0.9),
        fan("knocks_too", "acc").impacts(BPFO, 30, 8).knock(15, 8).overall(9, 8),
        fan("only_knocks_too", "acc").impacts(BPFO, 30, 8).knock(15, 8),
        fan("bearing_calms_down").impacts(BPFO, 9, 8).impacts(BPFO, 6, 8, 12),
        fan("shakes_too", "acc").impacts(BPFO, 30, 8).overall(19, 8),
        fan("not_spread").impacts(BPFI, 7.5, 8),
        fan("spread").impacts(BPFI + SIDEBANDS, 7.5, 8),
        shaking("two_faults", 15).impacts(BPFO[:2], 6, 8),
        shaking("at_a_boundary", np.resize([7] * 6 + [9] * 6, 6 * END)),
        shaking("one_loud_recording", 7).rise(["1x"], 20, 15, 15.1),
        shaking("calms_down", 7).rise(["1x"], 15, 8, 12),
        shaking("calms_down_lately", 7).rise(["1x"], 15, 8, 20),
        shaking("second_step", 7).rise(["1x"], 6, 19),
        shaking("noisy_and_steady", 10, sd_db=1.5),
        creeping("creeps", 0.8),
        creeping("creeps_slowly", 0.4, since=6),
        creeping("creeps_in_noise", 0.8, sd_db=1.5),
        creeping("has_arrived", 2),
        creeping("levels_off", 1.5).rise(["1x"], -1.5 * (np.arange(6 * END) / 6 - 15), 15),
        creeping("nearer_is_steady", 0.4, since=4, sensor="acc").overall(15, 8),
        rising_velocity("velocity_creeps"),
        shaking("vital", 9, keys='criticality = "high"\nasset_id = 4711\narea = "Line 2"'),
        shaking("spare", 13, keys='criticality = "low"'),
        fan("silent").skip(8),
    ]


@pytest.fixture(scope="module")
def scored():
    return Scored(*histories())


@pytest.fixture(scope="module")
def plant(scored):
    return scored.judge(END)


@pytest.mark.parametrize(
    ("machine", "severity", "basis"),
    [
        ("up_7", "slight", "Its tones are up 7 dB at sensor mic."),
        ("up_9", "moderate", "up 9 dB"),
        ("up_15", "severe", "up 15 dB"),
        ("up_21", "critical", "up 21 dB"),
        ("level_7", "slight", "The overall level is up 7 dB"),
        ("level_9", "moderate", "up 9 dB"),
        ("level_13", "severe", "up 13 dB"),
        ("level_17", "critical", "up 17 dB"),
        ("whistle", "moderate", "A third octave is up 13 dB"),
        ("model_only", "slight", "No band or level"),
        ("zone_a", "slight", "0.9 mm/s, in zone A"),
        ("zone_c", "moderate", "3.5 mm/s, in zone C"),
        ("zone_d", "critical", "18.0 mm/s, in zone D"),
        ("zone_c_alone", "moderate", "zone C"),
        ("doubtful", "slight", "not yet shown"),
        ("heard_impacts", "critical", "Its impacts are up 21 dB"),
        ("felt_impacts", "moderate", "Its impacts are up 30 dB"),
        ("knocks_too", "severe", "It knocks."),
        ("shakes_too", "critical", "The overall level is up 19 dB"),
        ("not_spread", "slight", "Its impacts are up"),
        ("spread", "moderate", "have spread"),
        ("two_faults", "severe", "Its tones are up 15 dB"),
        ("one_loud_recording", "slight", "up 7 dB"),
        ("only_knocks_too", "moderate", "It knocks."),
        ("bearing_calms_down", "severe", "up 15 dB at sensor mic. That was on 2026-01-22"),
        ("calms_down", "slight", "up 7 dB"),
        ("calms_down_lately", "critical", "That was on 2026-01-30"),
        ("creeps", "severe", "It grows fast."),
        ("creeps_slowly", "slight", "Its tones are up"),
        ("velocity_creeps", "moderate", "in zone B at sensor acc. It grows fast."),
    ],
)
def test_severity_and_what_it_rests_on(plant, machine, severity, basis):
    said, words = plant.status(machine, "severity, severity_basis")
    assert said == severity
    assert basis in words


def test_where_nothing_is_wrong_there_is_no_severity(plant):
    assert plant.status("healthy", "severity, action, days_left") == (None, None, None)
    assert plant.status("silent", "status, severity") == ("no_data", None)
    assert "recorder" in plant.status("silent", "action")


def test_each_of_two_faults_has_its_own_severity(plant):
    assert set(plant.alarms("two_faults", "fault, severity")) == {
        ("imbalance", "severe"),
        ("outer_race", "slight"),
    }


def severities(plant, machine):
    return plant.of(machine, "status_history", "severity", "status = 'alarm'", order="since")


def test_severity_does_not_flicker(plant):
    assert severities(plant, "at_a_boundary") == ["slight", "moderate"]
    assert severities(plant, "level_17") == ["critical"]
    assert severities(plant, "zone_d") == ["critical"]
    steps = [ORDER.index(each) for each in severities(plant, "has_arrived")]
    assert steps == sorted(set(steps))
    assert len(steps) >= 3


@pytest.mark.parametrize(
    ("machine", "db_per_day", "critical_on"),
    [
        ("creeps", 0.8, 8 + 20 / 0.8),
        ("creeps_slowly", 0.4, 6 + 20 / 0.4),
        ("creeps_in_noise", 0.8, 8 + 20 / 0.8),
        ("velocity_creeps", 1, 8 + 20 * np.log10(4.5 / 0.3)),
    ],
)
def test_days_left_is_the_headroom_over_the_growth(plant, machine, db_per_day, critical_on):
    columns = "growth_db_per_day, days_left, days_left_low, days_left_high"
    growth, days_left, low, high = plant.status(machine, columns)
    assert growth == pytest.approx(db_per_day, rel=0.2)
    assert days_left == pytest.approx(critical_on - END, rel=0.25)
    assert low < critical_on - END < high <= 4 * low


@pytest.mark.parametrize("machine", ["up_9", "second_step", "noisy_and_steady", "zone_c"])
def test_a_step_is_no_growth_on_any_day(plant, machine):
    assert set(plant.of(machine, "alarm_grades", "growth_db_per_day, days_left")) == {(None, None)}


def test_no_days_are_counted_once_growth_has_stopped_or_the_limit_is_reached(plant):
    for machine in ("levels_off", "has_arrived"):
        forecasts = plant.of(machine, "alarm_grades", "days_left", order="day")
        assert any(forecasts)
        assert forecasts[-1] is None


def test_a_far_measure_does_not_forecast_for_a_near_one(plant):
    growth, days_left = plant.status("nearer_is_steady", "growth_db_per_day, days_left")
    assert (growth, days_left) == (pytest.approx(0.4, rel=0.2), None)


def test_a_days_grade_rests_on_no_later_recording(scored, plant):
    earlier = scored.judge(20, only=["creeps_in_noise"])
    said = earlier.of("creeps_in_noise", "alarm_grades", "*", order="day")
    assert said == plant.of("creeps_in_noise", "alarm_grades", "*", order="day")[: len(said)]
    assert earlier.status("creeps_in_noise", "days_left")


def test_ranking_is_by_severity_then_growth_then_criticality(plant):
    listed = """zone_d up_21 creeps up_15 velocity_creeps vital up_9 spare zone_c_alone
        creeps_slowly up_7 doubtful silent healthy""".split()  # noqa: SIM905
    assert sorted(listed, key=lambda machine: plant.status(machine, "rank")) == listed


@pytest.mark.parametrize(
    ("machine", "words"),
    [
        ("up_7", "On the next round, look for build-up"),
        ("up_9", "use the next planned stop to clean and balance the rotor."),
        ("knocks_too", "Today, listen at the housing"),
        ("zone_d", "Stop it as soon as that is safe. To confirm, look for build-up"),
        ("doubtful", "Keep it running."),
    ],
)
def test_the_action_fits_the_fault_and_its_severity(plant, machine, words):
    assert words in plant.status(machine, "action")


def test_the_plants_own_words_are_handed_on(plant):
    columns = "asset_id, area, criticality"
    assert plant.status("vital", columns) == ("4711", "Line 2", "high")
    assert plant.alarms("vital", columns) == [("4711", "Line 2", "high")]
    assert plant.status("up_9", columns) == (None, None, "normal")


def test_a_rise_in_severity_is_news(scored):
    def is_new(day):
        return scored.judge(day, only=["second_step"]).status("second_step", "is_new, severity")

    assert [is_new(19), is_new(20)] == [(False, "slight"), (True, "moderate")]


def answered():
    return [
        creeping("confirmed", 2),
        shaking("confirmed_then_silent", 9).skip(14),
        shaking("confirmed_then_quiet", 9).rise(["1x"], -9, 14),
        shaking("confirmed_and_another", 15).impacts(BPFO[:2], 6, 16),
        fan("confirmed_then_named").whistle(2000, 13, 8).impacts(["unnamed_series"], 18, 16),
        shaking("confirmed_mended", 9).rise(["1x"], -9, 16).repair(16),
        shaking("confirmed_unmeasured", 9).skip(16).repair(16),
        creeping("confirmed_growing_repaired", 2).skip(14).repair(14),
        shaking("mended_unmeasured", 9).skip(23).repair(23),
        shaking("mended_long_ago", 9).rise(["1x"], -9, 9.5).repair(9.5),
        fan("mended_whistle").whistle(2000, 13, 8, 16).repair(16),
        fan("mended_in_vain").whistle(2000, 13, 8).repair(16),
        shaking("mended_and_remounted", 9).repair(16).set(16, mounting="later"),
        fan("mended_bearing").impacts(BPFO, 9, 8, 16).repair(16).set(16, mounting="later"),
        fan("mended_by_the_model").model(2, 2000, 30, 8, 16).repair(16),
        shaking("false", 9),
        shaking("false_and_gone", 9).rise(["1x"], -9, 14),
    ]


@pytest.fixture(scope="module")
def later():
    histories = answered()
    verdicts = [
        {"machine": each.name, "time": at(12), "verdict": each.name.split("_")[0]}
        | {"alarm_id": each.name, "opened_at": at(9), "fault": "imbalance", "component": "shaft"}
        | ({"fault": "unexplained", "component": None} if each.name.endswith("named") else {})
        for each in histories
        if not each.name.startswith("mended")
    ]
    return Scored(*histories).judge(END, verdicts=stored_rows("verdicts", *verdicts))


@pytest.mark.parametrize(
    ("machine", "status", "severity", "words"),
    [
        ("confirmed", "awaiting_repair", "critical", "Confirmed on 2026-01-22, and not yet"),
        ("confirmed_then_silent", "awaiting_repair", "moderate", "not yet repaired. Imbalance"),
        ("confirmed_then_quiet", "awaiting_repair", "moderate", "not yet repaired. Imbalance"),
        ("confirmed_and_another", "awaiting_repair", "severe", "sensor mic. Outer race"),
        ("confirmed_then_named", "alarm", "severe", "Bearing damage"),
        ("confirmed_unmeasured", "awaiting_repair", "moderate", "but not yet measured again"),
        ("confirmed_mended", "ok", None, "Imbalance: repaired on 2026-01-26. The sound has gone."),
        ("mended_unmeasured", "learning", None, "It has not been measured again yet."),
        ("mended_whistle", "ok", None, "The sound has gone."),
        ("mended_in_vain", "alarm", "moderate", "The repair of 2026-01-26 did not help."),
        ("mended_and_remounted", "ok", None, "does not compare with that from before"),
        ("mended_bearing", "ok", None, "The sound has gone."),
        ("mended_by_the_model", "ok", None, "does not compare with that from before"),
        ("false", "ok", None, "Imbalance: called false on 2026-01-22. The sound is still there."),
        ("false_and_gone", "ok", None, "called false on 2026-01-22. The sound has gone."),
    ],
)
def test_what_is_said_after_a_verdict_or_a_repair(later, machine, status, severity, words):
    *said, summary = later.status(machine, "status, severity, summary")
    assert said == [status, severity]
    assert words in summary
    assert later.of(machine, "status_history", "status, severity", order="since")[-1] == (*said,)


def test_a_confirmed_fault_keeps_its_one_alarm_and_its_place(later):
    [(closed_by, is_pending, opened)] = later.alarms(
        "confirmed", "closed_by, is_pending, opened_at"
    )
    assert (closed_by, is_pending) == ("confirmed", True)
    assert later.status("confirmed", "rank, since") == (1, opened)
    assert later.status("confirmed", "action").startswith("Stop it as soon as that is safe, and")


def test_it_waits_until_four_recordings_follow_the_repair(later):
    history = later.of("confirmed_mended", "status_history", "status, since", order="since")
    after = [status for status, _ in history].index("awaiting_repair") + 1
    assert history[after][1] == recording(4, 16, per_day=6)
    assert "whether the repair helped" in later.status("confirmed_unmeasured", "action")


def test_a_repaired_part_has_no_forecast(later):
    name = "confirmed_growing_repaired"
    assert later.of(name, "alarm_grades", "days_left", order="day")[-1] > 0
    said = later.status(name, "status, growth_db_per_day, days_left")
    assert said == ("awaiting_repair", None, None)


def test_a_sound_that_is_still_there_is_not_called_no_sign(later):
    assert "No sign" not in later.status("false", "summary")
    assert later.status("mended_long_ago", "summary") == "No sign of a fault."


def test_a_false_verdict_leaves_no_watch_behind_on_its_own_day(scored):
    verdict = {"machine": "up_9", "time": at(END), "verdict": "false", "alarm_id": "a"}
    verdict |= {"opened_at": at(9), "fault": "imbalance", "component": "shaft"}
    judged = scored.judge(END, only=["up_9"], verdicts=stored_rows("verdicts", verdict))
    assert judged.status("up_9") == "ok"
