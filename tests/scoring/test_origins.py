"""Why a lasting departure opens no alarm, and the like case in which it must."""

import numpy as np
import pytest
from band_histories import BPFO, DAYS, GEOMETRY, ONSET, THIRDS, History, Scored, recording

VARIED = {"rpm_sd": 0.003}
NEAR_MIC = f'bearings.main = {{ {GEOMETRY}, sensor = "mic" }}'


def fan(name, sensor="mic", **options):
    return History(name, sensor, days=11, **options)


def tone(name, rpm=1500, sensor="mic", **options):
    """Its 1× rises from 71 dB to 81 dB. Each speed has a pitch of its own."""
    return fan(name, sensor, rpm=rpm, **options).rise(["1x"], 10, ONSET)


def moved(history, ripple_db=4):
    """Neighbouring third octaves part by this much."""
    return history.hiss(THIRDS[::2], ripple_db / 2, ONSET).hiss(THIRDS[1::2], -ripple_db / 2, ONSET)


def louder_overall(name, by_db, since):
    return fan(name).overall(by_db, since).put("centre_hz", ["broadband"], None, "frequency")


def half_the_day(history, on_at_midnight=True):
    is_on = (history.day % 0.5 > 0.24) == on_at_midnight
    return history.rise(["1x"], 15 * is_on, ONSET - 1)


def with_a_break(history):
    """There in 11 of the last day's 12 recordings."""
    return history.rise(["1x"], 15, 10).rise(["1x"], -15, 10.3, 10.4)


def hammered(name, since, sensor="mic"):
    return fan(name, sensor).impacts(["impulsiveness_with_knocks"], 20, since)


def standing_at_night(history):
    for day in range(11):
        history.unscored(day, day + 0.2, running="stopped")
    return history


def wandering(history):
    history.centre_hz[:, history.columns(["1x"])] *= np.resize([0.98, 1, 1.02], (132, 1))
    return history


def scattered_cage(name):
    """Its lowest lines are placed to a tenth of a bin, which is 1% of their order."""
    cage = [f"main.ftf_{k}x" for k in (1, 2, 3)]
    history = fan(name, rpm_sd=0.03).rise(cage, 10, ONSET)
    history.centre_hz[:, history.columns(cage)] *= np.resize([0.99, 1, 1.01], (132, 1))
    return history


def speed_lost(name, grows_db=0):
    """From day 5 its speed is read from the neighbour's tone, which then seems to be its own."""
    history = fan(name, **VARIED).rise(["1x"], 10, 3).put("centre_hz", ["1x"], 25)
    return history.set(5, rpm=1500, speed_source="sound").rise(["1x"], grows_db, 9)


def move_fades(name):
    """Its ripple shows for three days only, and its 1× follows the shaft."""
    history = fan(name, **VARIED).rise(["1x"], 10, 4)
    return history.hiss(THIRDS[::2], 0.5, 4, 7).hiss(THIRDS[1::2], -0.5, 4, 7)


def move_is_learnt(name, later_over_threshold=2):
    """A young reference takes the ripple in, but the model goes on hearing the move."""
    history = fan(name).model(2, 2000, 6, 4, 9).model(later_over_threshold, 2000, 6, 9)
    return history.hiss(THIRDS[::2], 0.5, 4, 7).hiss(THIRDS[1::2], -0.5, 4, 7)


def swinging(name):
    """Far above the model's threshold, by a tenth more or less."""
    history = fan(name)
    for number, day in enumerate(history.day[history.during(ONSET)]):
        history.model(40 + 4 * (number % 2), 2000, 8, day, day + 0.01)
    return history


def faint_impacts(name):
    """Evidence only against how days scatter, so there is time to see how they behave."""
    history = fan(name, **VARIED).impacts(BPFO[:2], 6.6, ONSET)
    return history.impacts(BPFO[:2], np.resize([2.2, -2.2], 132), 0, ONSET)


def histories():
    return [
        fan("zone_c", "acc").set(velocity_mm_s=3.5),
        tone("shared", 1200),
        tone("louder_here", 1260),
        tone("old_next_door", 1320),
        tone("grown_next_door", 1380),
        tone("other_pitch", 1440),
        tone("once_next_door", 1560),
        tone("felt_next_door", 1620),
        tone("felt_here", 1200, "acc"),
        tone("only_itself", 1680).hear(28, 81, ONSET),
        tone("gone_next_door", 1800),
        fan("listener")
        .hear(20, 78, ONSET)
        .hear(21, 66, ONSET)
        .hear(22, 78)
        .hear(23, 60, 0, ONSET)
        .hear(23, 78, ONSET)
        .hear(24.2, 78, ONSET)
        .hear(26, 78, ONSET, ONSET + 0.1)
        .hear(26, 78, ONSET + 1, ONSET + 1.1)
        .hear(26, 78, ONSET + 2, ONSET + 2.1)
        .hear(30, 78, 3, 5)
        .hear(98, 68, ONSET)
        .hear(147, 68, ONSET)
        .hear(2030, 60, ONSET),
        fan("feeler", "acc").hear(27, 78, ONSET),
        fan("shared_whistle").whistle(2000, 12, ONSET).hear(2030, 62, ONSET),
        fan("own_whistle").whistle(5000, 12, ONSET).hear(2030, 62, ONSET),
        standing_at_night(tone("at_standstill", 1740)).hear(29, 81, ONSET - 1, ONSET - 0.8),
        standing_at_night(tone("over_standstill", 1860)).hear(31, 72, ONSET - 1, ONSET - 0.8),
        moved(tone("moved")),
        moved(tone("moved_a_little"), ripple_db=0.5),
        moved(tone("perhaps_moved"), ripple_db=1),
        moved(tone("perhaps_moved_and_gross").rise(["1x"], 6, ONSET), ripple_db=1),
        moved(tone("uneven_and_felt", sensor="acc"), ripple_db=1),
        moved(tone("uneven_hall").noise(5, ONSET), ripple_db=1),
        speed_lost("speed_lost"),
        move_fades("move_fades"),
        move_is_learnt("move_is_learnt"),
        move_is_learnt("move_and_then_more", 3.5),
        fan("slight_no_longer").model(2, 2000, 3.5, 4, 9).model(2.2, 2000, 4.5, 9),
        speed_lost("speed_lost_and_grown", 6),
        speed_lost("back_after_a_lull").rise(["1x"], -10, 6, 9),
        swinging("loud_and_unsteady"),
        fan("faint_for_days").rise(["1x"], 3.7, 9.5),
        fan("blip_twice").model(1.5, 2000, 2, 3.0, 3.3).model(1.5, 2000, 2, 10.2, 10.5),
        tone("shadowed").hiss(THIRDS[-2:], -12, ONSET),
        moved(fan("moved_and_impacts").impacts(BPFO[:2], 6, ONSET)),
        moved(fan("moved_and_knocks").knock(15, ONSET)),
        moved(fan("five_times", "acc").gain(14, ONSET)),
        fan("in_background").noise(4, ONSET).whistle(2000, 8, ONSET),
        tone("not_felt"),
        fan("not_felt", "acc"),
        tone("felt"),
        tone("felt", sensor="acc"),
        fan("far_from_it", parts=NEAR_MIC).rise(BPFO[:2], 10, ONSET),
        fan("far_from_it", "acc", parts=NEAR_MIC),
        fan("airborne").rise(["blade_1x"], 10, ONSET),
        fan("airborne", "acc"),
        fan("high_and_not_felt").whistle(8000, 12, ONSET),
        fan("high_and_not_felt", "acc"),
        fan("low_and_not_felt").whistle(200, 12, ONSET),
        fan("low_and_not_felt", "acc"),
        tone("follows_and_not_felt", **VARIED),
        fan("follows_and_not_felt", "acc", **VARIED),
        fan("met_now_and_then", **VARIED).rise(["1x"], np.resize([0] * 17 + [10] * 7, 132), 3),
        fan("met_now_and_then", "acc", **VARIED),
        tone("fixed_pitch", **VARIED).put("centre_hz", ["1x"], 25),
        tone("fixed_and_felt", sensor="acc", **VARIED).put("centre_hz", ["1x"], 25),
        tone("stated_speed", **VARIED).put("centre_hz", ["1x"], 25).set(speed_source="stated"),
        tone("steady_speed", rpm_sd=0.0001).put("centre_hz", ["1x"], 25),
        wandering(tone("wanders", **VARIED)),
        scattered_cage("scattered_cage"),
        tone("beside", **VARIED).put("miss_bins", ["1x"], 0.5),
        fan("slips").rise(BPFO[:2], 10, ONSET).put("miss_bins", BPFO, 0.5),
        fan("hum").whistle(200, 12, ONSET),
        fan("felt_hum", "acc").whistle(200, 14, ONSET),
        fan("no_speed").set(rpm=None).whistle(200, 7.5, ONSET),
        fan("no_speed_and_felt", "acc").set(rpm=None).whistle(200, 7.5, ONSET),
        fan("up_and_down", "acc").model(3, 2000, 7, ONSET, fall_db=6),
        fan("more_up_than_down", "acc").model(3, 2000, 9, ONSET, fall_db=6),
        fan("new_gain").gain(5, ONSET).model(1.5, 2000, 6, ONSET),
        moved(fan("louder_and_moved").gain(6, ONSET), ripple_db=1).model(2, 2000, 11, ONSET),
        fan("slight").model(1.5, 2000, 2, ONSET),
        with_a_break(fan("off_once")),
        with_a_break(fan("off_once_and_felt", "acc")),
        fan("never_off").rise(["1x"], 15, 10),
        half_the_day(fan("switched")),
        half_the_day(fan("under_one_load", "acc")),
        half_the_day(fan("follows_under_one_load", **VARIED)),
        half_the_day(fan("switched_off_now"), on_at_midnight=False),
        fan("faint_and_broken").rise(["1x"], np.resize([5] * 7 + [0], 132), ONSET - 1),
        fan("in_slow_background").call_good(0, 3).noise(3, 3).whistle(2000, 8, ONSET),
        fan("felt_in_background", "acc").noise(4, ONSET).whistle(2000, 8, ONSET),
        fan("impacts_not_felt").impacts(BPFO[:2], 6, ONSET),
        fan("impacts_not_felt", "acc"),
        faint_impacts("impacts_next_door").put("centre_hz", BPFO[:2], [70, 140], "envelope"),
        tone("follows_and_shared", 1200, rpm_sd=0.0015),
        tone("shared_at_a_steady_speed", 1200, rpm_sd=0.0008),
        fan("loose_under_a_neighbour", rpm=1470)
        .rise(["4x", "6x"], 12, ONSET)
        .rise(["3x", "5x"], 6, ONSET),
        fan("neighbour_and_a_little", rpm=1470)
        .rise(["4x", "6x"], 12, ONSET)
        .rise(["3x"], 3.6, ONSET),
        fan("switched_over_a_tone").rise(["1x"], np.resize([3, 18], 132), ONSET),
        moved(tone("moved_and_unlearnt")).set(ONSET + 1, in_baseline=False),
        moved(tone("moved_while_unlearnt")).set(ONSET - 1, in_baseline=False),
        fan("hall_while_unlearnt")
        .noise(5, ONSET)
        .model(2, 2000, 6, ONSET)
        .set(ONSET, in_baseline=False),
        moved(tone("moved_then_standing")).set(ONSET + 2, in_baseline=False).gain(-10, ONSET + 2),
        fan("standing").set(ONSET, in_baseline=False).gain(-10, ONSET),
        fan("standing_in_a_new_hall")
        .set(ONSET, in_baseline=False)
        .gain(-10, ONSET)
        .model(3, 6000, 7, ONSET),
        fan("weekend").set(DAYS - 2.5, in_baseline=False).model(3, 300, -15, DAYS - 2.5),
        fan("silent_for_longer").set(ONSET - 2, in_baseline=False).model(3, 300, -15, ONSET - 2),
        hammered("hammered_at_the_weekend", 8.5).set(8.5, in_baseline=False),
        hammered("hammered_for_longer", 5).set(5, in_baseline=False),
        hammered("hammered_and_turning", 8.5),
        hammered("hammered_and_felt", 8.5, "acc").set(8.5, in_baseline=False),
        fan("silent_but_turning").model(3, 300, -15, DAYS - 2.5),
        fan("hiss_hides_lines").set(DAYS - 2.5, in_baseline=False).model(3, 5000, 15, DAYS - 2.5),
        fan("falls_and_rises")
        .set(DAYS - 2.5, in_baseline=False)
        .model(3, 300, -15, DAYS - 2.5, fall_db=-14),
        fan("squeals_as_it_seizes")
        .set(ONSET, in_baseline=False)
        .gain(-10, ONSET)
        .model(10, 4000, 30, ONSET),
        louder_overall("level_not_felt", 14, ONSET),
        fan("level_not_felt", "acc"),
        louder_overall("leak_in_a_new_state", 20, 4).set(4, state="peak"),
        fan("leak_in_a_new_state", "acc").set(4, state="peak"),
        fan("hiss_buries_lines").set(ONSET, in_baseline=False).noise(25, ONSET),
        moved(fan("moved_to_a_loud_tone")).overall(13, ONSET),
        moved(fan("moved_and_roaring")).gain(13, ONSET),
        fan("whistle_over_a_hall").noise(6, ONSET).whistle(4000, 15, ONSET),
        fan("whistle_over_a_hall", "acc"),
        fan("since_noon").whistle(2000, 12, 10.5),
        fan("odd_recording").model(1.5, 2000, 2, ONSET, 10.9).model(1.5, 2000, 8, 10.9),
    ]


def in_noise(name):
    """Five times the noise."""
    return fan(name).noise(14, ONSET)


def halls():
    """Judged apart, since what several machines hear at once is the hall's."""
    return [
        *(fan(f"hisses_{n}").hiss(["third_2000hz"], 8, ONSET) for n in range(3)),
        *(in_noise(f"noisier_{n}") for n in range(3)),
        in_noise("noisier_not_felt"),
        fan("noisier_not_felt", "acc"),
        fan("noisier_and_felt").noise(5, ONSET).whistle(2000, 8, ONSET),
        fan("noisier_and_felt", "acc").noise(5, ONSET),
        fan("over_background").noise(4, ONSET).whistle(8000, 20, ONSET),
        in_noise("snapshots").set(duration_s=0.1),
    ]


@pytest.fixture(scope="module")
def plant():
    return Scored(*histories()).judge(11)


@pytest.fixture(scope="module")
def hall():
    return Scored(*halls())


@pytest.mark.parametrize(
    ("machine", "reason", "status"),
    [
        ("zone_c", "zone_c", "watch"),
        ("shared", "heard_elsewhere", "ok"),
        ("shared_at_a_steady_speed", "heard_elsewhere", "ok"),
        ("neighbour_and_a_little", "heard_elsewhere", "ok"),
        ("moved_and_unlearnt", "sensor_moved", "check_sensor"),
        ("moved_while_unlearnt", "sensor_moved", "check_sensor"),
        ("hall_while_unlearnt", "background", "watch"),
        ("level_not_felt", "not_felt", "ok"),
        ("standing_in_a_new_hall", "background", "watch"),
        ("switched_over_a_tone", "comes_and_goes", "watch"),
        ("grown_next_door", "heard_elsewhere", "ok"),
        ("shared_whistle", "heard_elsewhere", "ok"),
        ("at_standstill", "heard_at_standstill", "ok"),
        ("not_felt", "not_felt", "ok"),
        ("low_and_not_felt", "not_felt", "ok"),
        ("moved", "sensor_moved", "check_sensor"),
        ("perhaps_moved", "sensor_moved", "watch"),
        ("speed_lost", "explained_before", "watch"),
        ("move_fades", "explained_before", "watch"),
        ("move_is_learnt", "explained_before", "watch"),
        ("faint_for_days", "below_threshold", "watch"),
        ("shadowed", "sensor_moved", "watch"),
        ("in_background", "background", "watch"),
        ("fixed_pitch", "ignores_shaft", "watch"),
        ("wanders", "ignores_shaft", "watch"),
        ("beside", "ignores_shaft", "watch"),
        ("hum", "hum", "watch"),
        ("no_speed", "hum", "watch"),
        ("up_and_down", "sensor_moved", "watch"),
        ("new_gain", "sensor_moved", "check_sensor"),
        ("slight", "slight", "watch"),
        ("odd_recording", "slight", "watch"),
        ("switched", "comes_and_goes", "watch"),
        ("switched_off_now", "comes_and_goes", "watch"),
        ("in_slow_background", "background", "watch"),
        ("impacts_next_door", "ignores_shaft", "watch"),
        ("since_noon", "not_yet_steady", "watch"),
        ("off_once", "not_yet_steady", "watch"),
    ],
)
def test_only_a_sound_that_is_traced_outside_leaves_a_machine_ok(plant, machine, reason, status):
    assert plant.alarms(machine) == []
    assert plant.reasons(machine, since=10.5) == {reason}
    assert plant.status(machine) == status


@pytest.mark.parametrize(
    ("machine", "fault"),
    [
        ("louder_here", "imbalance"),
        ("over_standstill", "imbalance"),
        ("off_once_and_felt", "imbalance"),
        ("never_off", "imbalance"),
        ("hammered_for_longer", "bearing"),
        ("hammered_and_turning", "bearing"),
        ("hammered_and_felt", "bearing"),
        ("old_next_door", "imbalance"),
        ("other_pitch", "imbalance"),
        ("once_next_door", "imbalance"),
        ("gone_next_door", "imbalance"),
        ("felt_next_door", "imbalance"),
        ("felt_here", "imbalance"),
        ("only_itself", "imbalance"),
        ("loose_under_a_neighbour", "looseness"),
        ("own_whistle", "unexplained"),
        ("moved_a_little", "imbalance"),
        ("perhaps_moved_and_gross", "imbalance"),
        ("uneven_and_felt", "imbalance"),
        ("uneven_hall", "imbalance"),
        ("speed_lost_and_grown", "imbalance"),
        ("back_after_a_lull", "imbalance"),
        ("loud_and_unsteady", "unexplained"),
        ("move_and_then_more", "unexplained"),
        ("slight_no_longer", "unexplained"),
        ("moved_and_impacts", "outer_race"),
        ("moved_and_knocks", "bearing"),
        ("five_times", "high_vibration"),
        ("felt", "imbalance"),
        ("airborne", "blade"),
        ("far_from_it", "outer_race"),
        ("high_and_not_felt", "unexplained"),
        ("follows_and_not_felt", "imbalance"),
        ("fixed_and_felt", "imbalance"),
        ("stated_speed", "imbalance"),
        ("steady_speed", "imbalance"),
        ("slips", "outer_race"),
        ("scattered_cage", "cage"),
        ("faint_and_broken", "imbalance"),
        ("felt_in_background", "unexplained"),
        ("impacts_not_felt", "outer_race"),
        ("follows_and_shared", "imbalance"),
        ("felt_hum", "unexplained"),
        ("no_speed_and_felt", "unexplained"),
        ("more_up_than_down", "unexplained"),
        ("under_one_load", "imbalance"),
        ("follows_under_one_load", "imbalance"),
    ],
)
def test_no_reason_reaches_further_than_it_should(plant, machine, fault):
    assert plant.alarms(machine, "fault, closed_by") == [(fault, None)]
    assert None in plant.reasons(machine, since=10)


def test_a_day_on_which_the_machine_may_have_stood_says_nothing_of_its_sensor(plant):
    assert plant.status("standing") == "ok"
    assert plant.status("moved_then_standing") == "check_sensor"


def test_passing_knocks_are_the_halls_for_a_weekend_if_the_machine_may_have_stood(plant):
    assert plant.status("hammered_at_the_weekend") == "ok"


def test_missing_sound_is_no_news_for_a_weekend_if_the_machine_may_have_stood(plant):
    assert plant.status("weekend") == "ok"
    assert plant.status("silent_for_longer") == plant.status("silent_but_turning") == "watch"
    assert plant.status("falls_and_rises") == "watch"


@pytest.mark.parametrize(
    "machine", ["hiss_hides_lines", "hiss_buries_lines", "squeals_as_it_seizes"]
)
def test_a_gross_rise_alarms_though_the_machine_may_be_standing(plant, machine):
    assert plant.status(machine) == "alarm"


def test_an_accelerometer_need_not_feel_a_leak(plant):
    assert plant.status("leak_in_a_new_state") == "alarm"
    assert plant.status("whistle_over_a_hall") == "watch"


def test_a_move_may_lift_the_overall_level_by_a_tone_but_not_by_noise(plant):
    assert plant.status("moved_to_a_loud_tone") == "check_sensor"
    assert plant.status("moved_and_roaring") == "alarm"


def test_what_is_surely_the_machines_own_opens_sooner(plant):
    assert plant.alarms("five_times", "opened_at") == [recording(2)]
    # Two fifths of a day.
    assert plant.alarms("felt_here", "opened_at") == [recording(5)]


def test_a_microphone_is_believed_where_the_accelerometer_agrees(plant):
    assert plant.reasons("felt", since=10.5) == {None}


def test_it_takes_five_recordings_to_see_how_a_line_behaves(plant):
    times = plant.of("fixed_pitch", "alarm_evidence", "observed_at", "reason = 'ignores_shaft'")
    assert times[0] == recording(5)


def test_a_halls_passing_noises_in_ever_other_bands_do_not_add_up():
    chance = np.random.default_rng(2)
    noisy, whistling = (History(name, days=30) for name in ("noisy", "whistling"))
    for history in (noisy, whistling.whistle(2000, 9, 26)):
        for band in THIRDS[-12:]:
            history.hiss([band], 10 * (chance.random(len(history.day)) < 0.15))
    plant = Scored(noisy, whistling).judge(30)
    assert plant.alarms("noisy") == []
    assert plant.alarms("whistling") == ["unexplained"]


def test_with_few_recordings_a_day_an_unexplained_sound_must_last_longer():
    def daily(name):
        return History(name, days=30, per_day=1)

    plant = Scored(
        daily("passing").model(1.5, 2000, 8, 15, 21).whistle(5000, 6, 15, 21),
        daily("lasting").model(1.5, 2000, 8, 15),
        daily("loud").whistle(8000, 10, 15),
    ).judge(30)
    assert plant.alarms("passing") == []
    assert plant.alarms("loud", "opened_at") == [18]
    assert plant.alarms("lasting", "opened_at") == [21]


def test_a_move_may_lift_a_band_on_top_of_a_new_gain(plant):
    assert plant.alarms("louder_and_moved") == []
    assert "sensor_moved" in plant.reasons("louder_and_moved", since=10.5)


def test_a_line_that_seldom_shows_is_not_proved_to_follow_the_shaft(plant):
    assert plant.alarms("met_now_and_then") == []
    assert plant.reasons("met_now_and_then", since=9) == {"not_felt"}


def test_it_takes_eight_recordings_to_prove_that_a_line_follows_the_shaft(plant):
    # The seven before stand against it while they are a third of the latest dozen.
    assert plant.alarms("follows_and_not_felt", "opened_at") == [recording(16)]


def test_a_blip_is_not_kept_in_view_for_one_of_a_week_before(plant):
    assert plant.of("blip_twice", "status_history", "status", "true", "since")[-2:] == [
        "watch",
        "ok",
    ]


def test_an_ok_machine_says_what_it_hears(plant):
    assert plant.status("shared", "fault, component, summary") == (
        None,
        None,
        "No sign of a fault. A sound at 20.0 Hz is not its own. Other machines hear it too.",
    )
    assert "The rise of its overall level is not its own." in plant.status(
        "level_not_felt", "summary"
    )


HISSING = [f"hisses_{n}" for n in range(3)]
NOISIER = [f"noisier_{n}" for n in range(3)]


def test_what_three_machines_hear_at_once_is_the_halls(hall):
    for machines in (HISSING, NOISIER):
        judged = hall.judge(11, only=machines)
        assert judged.reasons(machines[0], since=10.5) == {"heard_elsewhere"}
        assert judged.status(machines[0]) == "ok"


def test_two_machines_are_no_hall(hall):
    assert hall.judge(11, only=HISSING[:2]).alarms("hisses_0") == ["unexplained"]


def test_three_machines_among_many_may_each_have_a_leak(hall):
    judged = hall.judge(11, only=[*HISSING, "noisier_0", "snapshots"])
    assert judged.alarms("hisses_0") == ["unexplained"]
    assert (judged.reasons("noisier_0", 10.5), judged.status("noisier_0")) == (
        {"background"},
        "watch",
    )
    # With too few turns to tell its tones from the noise, the noise may be the machine's.
    assert judged.alarms("snapshots") == ["unexplained"]


def test_a_hall_does_not_shake_an_accelerometer(hall):
    judged = hall.judge(11, only=["noisier_not_felt", "noisier_and_felt"])
    assert judged.reasons("noisier_not_felt", since=10.5) == {"heard_elsewhere"}
    assert judged.status("noisier_not_felt") == "ok"
    heard = judged.of("noisier_and_felt", "alarm_evidence", "DISTINCT reason", "sensor = 'mic'")
    assert heard == ["background"]
    assert judged.status("noisier_and_felt") == "watch"


def test_a_louder_hall_hides_no_whistle_far_above_it(hall):
    judged = hall.judge(11, only=[*NOISIER, "over_background"])
    assert judged.alarms("over_background") == ["unexplained"]


def test_tones_that_cross_third_octaves_with_the_speed_are_no_move():
    history = fan("faster", rpm_sd=0.02).set(ONSET, rpm=1650)
    faster_percent = 100 * np.log(history.facts["rpm"].astype(float) / 1500)
    history.rise(THIRDS[::2], 0.5 * faster_percent, domain="frequency")
    # Each tone stands as far over its floor on average, so the floors have not changed.
    history.rise(THIRDS, 10, domain="frequency")
    assert Scored(history).judge(11).status("faster") == "ok"
