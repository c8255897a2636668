"""What a person is told of each machine, today and on any earlier day."""

import pytest
from band_histories import (
    BPFO,
    DAYS,
    ONSET,
    THIRDS,
    TONES_DB,
    History,
    Scored,
    at,
    recording,
    stored_rows,
)

CLIPS = {"problem_code": "signal", "sensor_problem": "it clips"}
DEAD = {"problem_code": "dead", "sensor_problem": "it is silent"}
TACH = {"problem_code": "tachometer", "sensor_problem": "it is erratic"}


def recoloured(name, since=ONSET, until=DAYS):
    return History(name).hiss(THIRDS[::2], 2, since, until).hiss(THIRDS[1::2], -2, since, until)


def seldom_running(name):
    history = History(name)
    for day in range(DAYS):
        history.unscored(day + 0.05, day + 1, running="stopped")
    return history


def restless():
    """One recording a day, in which the noise of each third octave scatters by 2 dB."""
    history = History("restless", per_day=1, sd_db=2)
    thirds = history.columns(THIRDS, "frequency")
    history.floor_db[:, thirds] = history.level_db[:, thirds]
    return history


def histories():
    return [
        History("healthy", sd_db=2),
        History("weak_tones", per_day=1, sd_db=2).rise(["5x", "6x", "8x", "9x"], 5),
        restless(),
        History("tones_from_start").rise(BPFO, 20),
        History("remount").rise([*TONES_DB], 8, ONSET).set(ONSET, mounting="later"),
        History("slight_hiss").hiss(["third_2000hz"], 3.3, ONSET),
        History("one_band").rise(BPFO[:1], 10, ONSET),
        History("one_band_briefly").rise(BPFO[:1], 10, 11.5),
        History("faint_impacts").impacts(BPFO[:2], 3.7, 10.5),
        History("zone_c", "acc").set(velocity_mm_s=3.5),
        History("zone_c_repaired", "acc").set(0, 11.8, velocity_mm_s=3.5).repair(11.8),
        History("zone_d", "acc").set(velocity_mm_s=18),
        History("noisier").noise(5, ONSET),
        History("louder").gain(7, ONSET),
        History("muffled").gain(-7, ONSET),
        recoloured("recoloured"),
        recoloured("recoloured_today", 11),
        recoloured("recoloured_until_yesterday", ONSET, 11),
        recoloured("recoloured_once", 4, 7),
        recoloured("recoloured_and_remounted", ONSET, DAYS).set(11, mounting="later"),
        History("clipping").unscored(10, **CLIPS),
        History("clips_seldom").unscored(11, 11.2, **CLIPS),
        History("clipped_once").unscored(5, 6, **CLIPS),
        History("clips_at_its_one_visit", per_day=1).unscored(11, **CLIPS),
        History("clips_one_of_three", per_day=3).unscored(11, 11.2, **CLIPS),
        History("odd_one_at_a_stop").unscored(11, running="stopped").set(11.5, 11.55, **DEAD),
        seldom_running("clips_whenever_it_runs").unscored(10, **CLIPS),
        History("dead").unscored(10, running="stopped", **DEAD),
        History("tachometer").set(10, **TACH),
        History("one_silent"),
        History("one_silent", "acc").skip(ONSET),
        History("silent").skip(ONSET),
        History("back_again").skip(4, ONSET),
        History("never").skip(0),
        History("stopped").unscored(10, running="stopped"),
        History("new").skip(0, 10.5),
        History("new_state").set(11.5, state="peak"),
        History("state_unknown_briefly").set(11.5, state="unknown", in_baseline=False),
        History("state_unknown").set(ONSET, state="unknown", in_baseline=False),
        History("unsteady").unscored(ONSET, steady=False, why_not_scored="its speed is not steady"),
        History("snapshots").set(duration_s=0.1),
        History("weekly", days=70, per_day=1 / 7),
        History("story").impacts(BPFO, 8, 4, 6).repair(6).unscored(10, running="stopped"),
        History("impacts").impacts(BPFO, 8, ONSET),
        History("whistle").whistle(2000, 10, ONSET),
        History("two_alarms").whistle(2000, 10, ONSET).rise(["1x"], 7, 11),
        History("lately").impacts(BPFO, 8, 11.5),
        History("new_whistle").rise(["1x"], 8, 4).whistle(2000, 10, 11),
        History("alarm_and_clipping").impacts(BPFO, 8, ONSET).unscored(10, **CLIPS),
    ]


@pytest.fixture(scope="module")
def scored():
    return Scored(*histories())


@pytest.fixture(scope="module")
def plant(scored):
    return scored.judge()


STATUSES = {
    "ok": """healthy weak_tones tones_from_start remount slight_hiss one_band_briefly
        recoloured_today recoloured_once clips_seldom clipped_once back_again snapshots
        state_unknown_briefly clips_one_of_three restless""",
    "watch": "one_band faint_impacts zone_c noisier",
    "check_sensor": """louder muffled recoloured clipping clips_at_its_one_visit dead tachometer
        one_silent clips_whenever_it_runs""",
    "no_data": "silent never",
    "stopped": "stopped odd_one_at_a_stop",
    "learning": "new new_state state_unknown unsteady zone_c_repaired recoloured_and_remounted",
    "alarm": "zone_d impacts alarm_and_clipping",
}


@pytest.mark.parametrize(
    ("machine", "status"),
    [(machine, status) for status, names in STATUSES.items() for machine in names.split()],
)
def test_each_status(plant, machine, status):
    assert plant.status(machine) == status


@pytest.mark.parametrize(
    ("machine", "words"),
    [
        ("one_band", "Possible outer race of bearing main"),
        ("zone_c", "3.5 mm/s, in zone C"),
        ("louder", "rose by about 7 dB"),
        ("recoloured", "changed colour"),
        ("recoloured_until_yesterday", "changed colour"),
        ("tachometer", "Check the tachometer: it is erratic."),
        ("one_silent", "Check sensor acc"),
        ("silent", "4 days"),
        ("never", "No recording of it"),
        ("new_state", "Learning state peak"),
        ("state_unknown", "Its state is unknown"),
        ("unsteady", "its speed is not steady. It ran at 1500 rpm"),
        ("snapshots", "too few turns"),
        ("alarm_and_clipping", "at sensor mic. Check sensor mic: it clips."),
    ],
)
def test_the_summary_says_why(plant, machine, words):
    assert words in plant.status(machine, "summary")


def test_a_watch_names_the_finding_that_it_tells_of(plant):
    [(summary, rise_db)] = plant.rows("""
        SELECT summary, rise_db FROM stored.machine_status
        JOIN stored.findings USING (machine, sensor, path, fault)
        WHERE machine = 'one_band' AND measure = cited_measure AND rise_db = cited_rise_db""")
    assert f" {rise_db:.0f} dB above" in summary


def test_the_history_has_a_row_for_each_change(plant):
    # A day's status is known at its last recording.
    assert plant.of("story", "status_history", "since, status") == [
        (recording(12, 0), "learning"),
        (recording(12, 2), "ok"),
        (recording(2, 4), "alarm"),
        (6, "learning"),
        (recording(12, 7), "ok"),
        (recording(12, 10), "stopped"),
    ]
    statuses = plant.of("back_again", "status_history", "status", order="since")
    assert statuses == ["learning", "ok", "no_data", "ok"]


def test_a_walk_round_has_data_until_it_misses_two_visits(scored):
    later = scored.judge(90, only=["weekly"])
    history = later.of("weekly", "status_history", "since, status", f"since > '{at(7)}'")
    assert history == [(5 * 7, "ok"), (63 + 2.5 * 7, "no_data")]
    assert "two to four visits" in scored.judge(69, only=["weekly"]).status("weekly", "summary")


def test_the_worst_comes_first_and_a_name_before_a_mystery(plant):
    rows = plant.rows("SELECT status, fault FROM fleet_status WHERE machine != 'zone_c'")
    order = ["alarm", "watch", "check_sensor", "no_data", "learning", "ok", "stopped"]
    assert [status for status, _ in rows] == sorted((status for status, _ in rows), key=order.index)
    ranks = [plant.status(machine, "rank") for machine in ("zone_d", "impacts", "whistle")]
    assert ranks == sorted(ranks)
    assert plant.status("two_alarms", "fault") == "imbalance"


def test_since_when_and_what_is_new(plant):
    assert plant.status("impacts", "since, is_new") == (recording(2), False)
    assert plant.status("two_alarms", "since, is_new") == (recording(10, 11), True)
    assert plant.status("new_whistle", "since, is_new") == (recording(10, 4), True)
    assert plant.status("silent", "since, data_age_h") == (recording(12, 7 + 2), 4 * 24 + 2)
    assert plant.status("healthy", "since, is_new") == (None, False)


def test_a_high_threshold_hides_neither_limits_nor_evidence(scored):
    thresholds = stored_rows("thresholds", {"set_at": at(0), "threshold": 13.0})
    strict = scored.judge(only=["zone_c", "zone_d", "lately"], thresholds=thresholds)
    assert strict.status("zone_d", "status, fault") == ("alarm", "high_vibration")
    assert strict.status("zone_c", "status, fault") == ("watch", "high_vibration")
    assert strict.status("lately", "status, fault") == ("watch", "outer_race")
