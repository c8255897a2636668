"""Faults of motors, belts and gear teeth, and what looks like them."""

import numpy as np
import pytest
from band_histories import BPFO, FAN, GEARBOX, ONSET, THIRDS, History, Scored

MOTOR = "motor = { poles = 4, line_hz = 50, rotor_bars = 28 }"
BELT = "belts.drive = { driver_diameter = 140, driven_diameter = 200, length = 1500 }"
TWICE_LINE, SIDEBANDS = ["motor.2lf"], ["motor.1x-1pp", "motor.1x+1pp"]
SLAPS = [f"drive.belt_{k}x" for k in (1, 2, 3, 4)]


def history(name, sensor="mic", parts=MOTOR, **options):
    return History(name, sensor, parts=parts, days=10, per_day=8, **options)


def stator(name, sensor="mic", hz=100, **options):
    """Its tone of twice the line frequency rises from 60 dB to 68 dB, and keeps its pitch."""
    rising = history(name, sensor, **options).rise(TWICE_LINE, 10).rise(TWICE_LINE, 8, ONSET)
    return rising.put("centre_hz", TWICE_LINE, hz).hear(hz, 68, ONSET)


def standing_at_night(history):
    for day in range(10):
        history.unscored(day, day + 0.2, running="stopped")
    return history


def tooth(name, kurtosis, since, band="box.driven_tooth"):
    gear = history(name, parts=GEARBOX)
    gear.put("level_db", [band], 0, "envelope").put("floor_db", [band], 0, "envelope")
    gear.put("centre_hz", [band], 25 if "driver" in band else 9.4, "envelope")
    return gear.impacts([band], 10 * np.log10(kurtosis / 3), since)


def sidebands_of(gear):
    lines = gear.labels.to_pylist()
    return [each["band"] for each in lines if each["domain"] == "order" and each["sideband"]]


def worn_under_a_varying_speed():
    """Another of its risen sidebands is the clearest in each recording."""
    gear = history("worn_sidebands", parts=GEARBOX, rpm_sd=0.02)
    bands = sidebands_of(gear)
    for turn, band in enumerate(bands):
        gear.rise([band], 8 + (np.arange(len(gear.day)) % len(bands) == turn), ONSET - 1)
    return gear


def hum_partly_hidden():
    """Every other half day, the motor's lines cover the loudest of the hum's."""
    humming = history("hum_partly_hidden", "acc").overall(8, ONSET)
    humming.rise(["mains_1x"], 20, ONSET).rise(["mains_3x", "mains_5x"], 9, ONSET)
    is_covered = (humming.day % 1 >= 0.25)[:, None]
    return humming.rise(["broadband"], 14, domain="frequency").put(
        "collides", ["mains_1x"], is_covered
    )


def belt_on_a_shaft(name, orders_off=0.0):
    """The belt's second harmonic lies on 1×, which shows only under the heavier load."""
    worn = history(name, "acc", BELT)
    is_heavy = np.resize([True, False], len(worn.day))
    worn.facts["rpm"] = np.where(is_heavy, 1500, 1200).astype(object)
    worn.facts["state"] = np.where(is_heavy, "high", "low").astype(object)
    orders = [0.5, 1.0, 1.5, 1.0 + orders_off]
    worn.put("centre_hz", [*SLAPS[:3], "1x"], np.outer(worn.facts["rpm"] / 60, orders))
    worn.put("miss_bins", ["1x"], 0.8 * bool(orders_off))
    return worn.rise(SLAPS[:3], 14 - 2 * is_heavy, 6).rise(["1x"], 10 * is_heavy, 6)


@pytest.fixture(scope="module")
def scored():
    return Scored(
        stator("stator"),
        stator("stator_under_changing_load", rpm_sd=0.015),
        stator("drive_at_one_setting", hz=80, rpm_sd=0.003),
        history("bars").rise(SIDEBANDS, 8, ONSET).whistle(630, 8, ONSET),
        history("one_sideband").rise(SIDEBANDS[:1], 8, ONSET),
        stator("neighbour_of_a_drive", hz=103, rpm_sd=0.06),
        stator("hum", "acc")
        .rise(["mains_1x", "mains_3x"], 9, ONSET)
        .whistle(160, 9, ONSET)
        .overall(8, ONSET),
        stator("stator_and_old_hum").rise(["mains_1x", "mains_3x"], 25),
        stator("stator_and_a_stray_tone").rise(["mains_5x"], 9, ONSET),
        standing_at_night(stator("ripple", "acc")),
        history("belt", parts=BELT).rise(["drive.belt_2x"], 8, ONSET),
        history("one_belt_line", parts=BELT).rise(["drive.belt_3x"], 8, ONSET),
        history("slapping", "acc", BELT).impacts(SLAPS, 10, ONSET).knock(12, ONSET),
        history("jointed", parts=BELT).impacts(SLAPS, 10),
        tooth("cracked", 8, ONSET),
        tooth("striking", 8, ONSET, "box.driver_strikes"),
        tooth("loose", 8, ONSET, "box.driver_strikes").rise(["3x", "4x", "5x"], 8, ONSET),
        history("cavitating", parts="").hiss(THIRDS[-9:-5], 8, ONSET),
        history("whistling", parts="").whistle(4000, 8, ONSET).hear(4100, 70, ONSET),
        history("rumbling", parts="").hiss(["third_1000hz"], 8, ONSET),
        history("hum_on_a_race", "acc", f"{MOTOR}\n{FAN}")
        .rise(["mains_1x", "mains_3x", *BPFO[:2]], 9, ONSET)
        .put("centre_hz", ["mains_1x", "mains_3x", *BPFO[:2]], [50, 150, 100.8, 201.6]),
        hum_partly_hidden(),
        worn_under_a_varying_speed(),
        belt_on_a_shaft("belt_on_a_shaft"),
        belt_on_a_shaft("belt_beside_a_shaft", 0.012),
        tooth("leaking_tach", 20, 0),
        tooth("broken_from_the_start", 20, 0).knock(7),
    ).judge(10)


@pytest.mark.parametrize(
    ("machine", "alarm"),
    [
        ("stator", ("electrical", "motor")),
        ("stator_under_changing_load", ("electrical", "motor")),
        ("drive_at_one_setting", ("electrical", "motor")),
        ("bars", ("electrical", "motor")),
        ("stator_and_old_hum", ("electrical", "motor")),
        ("stator_and_a_stray_tone", ("electrical", "motor")),
        ("belt", ("belt", "drive")),
        ("belt_on_a_shaft", ("belt", "drive")),
        ("belt_beside_a_shaft", ("belt", "drive")),
        ("slapping", ("belt", "drive")),
        ("cracked", ("gear", "box")),
        ("worn_sidebands", ("gear", "box")),
        ("striking", ("gear", "box")),
        ("loose", ("looseness", "shaft")),
        ("broken_from_the_start", ("gear", "box")),
    ],
)
def test_each_fault_gives_one_alarm_of_its_own_name(scored, machine, alarm):
    assert scored.alarms(machine, "fault, component") == [alarm]


@pytest.mark.parametrize("machine", ["one_sideband", "one_belt_line", "jointed", "leaking_tach"])
def test_a_stray_line_and_what_beats_in_health_open_no_alarm(scored, machine):
    assert scored.alarms(machine) == []


@pytest.mark.parametrize(
    ("machine", "reason"),
    [
        ("hum", "mains_hum"),
        ("hum_partly_hidden", "mains_hum"),
        ("hum_on_a_race", "mains_hum"),
        ("ripple", "heard_at_standstill"),
        ("neighbour_of_a_drive", "ignores_shaft"),
    ],
)
def test_what_only_sounds_like_a_motor_is_held_back(scored, machine, reason):
    assert scored.alarms(machine) == []
    assert scored.reasons(machine, 9.5) == {reason}


def test_the_chance_best_of_many_sidebands_is_no_departure():
    """An echoing room scatters each tone by 3 dB as the speed varies."""
    stage = "gears.stage = { sun_teeth = 21, planet_teeth = 39, ring_teeth = 99, planets = 3 }"
    gear = History("echoing", parts=stage, days=20)
    chance = np.random.default_rng(1)
    for band in sidebands_of(gear):
        gear.rise([band], chance.normal(15, 3, len(gear.day)))
    statuses = Scored(gear).judge(20).of("echoing", "status_history", "status", order="since")
    assert statuses == ["learning", "ok"]


def test_a_new_hum_at_most_of_the_fleet_is_the_halls(scored):
    names = ["stator", "stator_under_changing_load", "stator_and_old_hum"]
    assert scored.judge(10, only=names).reasons("stator", 9.5) == {"heard_elsewhere"}


def test_an_alarm_says_which_wheel_has_the_broken_tooth(scored):
    assert "tooth of the driven wheel" in scored.status("cracked", "summary")
    assert "tooth of the driver wheel" in scored.status("striking", "summary")


def test_only_a_raised_high_floor_gets_the_action_for_a_hiss(scored):
    actions = {
        name: scored.status(name, "action") for name in ("cavitating", "whistling", "rumbling")
    }
    assert all(actions.values())
    hissing = [name for name in actions if "cavitation, a leak or a dry bearing" in actions[name]]
    assert hissing == ["cavitating"]
