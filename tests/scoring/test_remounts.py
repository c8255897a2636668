"""A fault that only raises tones, and arrives together with a remount or a new state."""

import numpy as np
import pytest
from band_histories import History, Scored

DAYS, REMOUNT = 40, 8


def remounted(name, sensor="mic"):
    history = History(name, sensor, days=DAYS, per_day=6).set(REMOUNT, mounting="later")
    history.parts += f'\narea = "{name}"'
    return history


def misaligned(name, sensor="mic", by_db=24):
    return remounted(name, sensor).rise(["2x"], by_db, REMOUNT)


def in_new_state(name, sensor="mic", faster=1):
    """A fan's sound grows with the fifth power of its speed."""
    history = remounted(name, sensor).set(mounting="initial").set(REMOUNT, state="peak")
    history.centre_hz[history.during(REMOUNT)] *= faster
    return history.set(REMOUNT, rpm=1500 * faster).gain(50 * np.log10(faster), REMOUNT)


def histories():
    return [
        in_new_state("new_load").rise(["2x"], 24, REMOUNT),
        in_new_state("new_load_felt", "acc").rise(["2x"], 24, REMOUNT),
        in_new_state("new_load_whistles").whistle(2000, 24, REMOUNT),
        in_new_state("within_a_loads_reach").rise(["2x"], 17, REMOUNT),
        in_new_state("three_times_as_fast", faster=3),
        in_new_state("new_speed", faster=1.5).rise(["2x"], 24, REMOUNT),
        in_new_state("new_load_called_good").rise(["2x"], 24, REMOUNT).call_good(12, 16),
        misaligned("heard"),
        misaligned("felt", "acc"),
        remounted("whistle").whistle(2000, 24, REMOUNT),
        misaligned("repair_did_not_help").repair(20),
        misaligned("grows").rise(["2x"], 5, 30),
        misaligned("within_a_rooms_reach", by_db=17),
        misaligned("grows_a_little", by_db=17).rise(["2x"], 7, 30),
        misaligned("called_good").call_good(12, 16),
        misaligned("called_good_and_repaired").call_good(12, 16).repair(20),
        misaligned("repaired").rise(["2x"], -24, 20).repair(20),
        misaligned("other_state").set(REMOUNT, state="peak"),
        remounted("one_of_looseness_lines").rise(["5x"], 24, REMOUNT),
        remounted("magnet_rings", "acc").whistle(2000, 24, REMOUNT),
        remounted("good_long_ago").call_good(2, 6).repair(REMOUNT).rise(["2x"], 9, 25).repair(30),
    ]


@pytest.fixture(scope="module")
def plant():
    return Scored(*histories()).judge(DAYS)


@pytest.mark.parametrize(
    ("machine", "fault"),
    [
        ("heard", "misalignment"),
        ("felt", "misalignment"),
        ("whistle", "unexplained"),
        ("repair_did_not_help", "misalignment"),
        ("other_state", "misalignment"),
        ("new_load", "misalignment"),
        ("new_speed", "misalignment"),
        ("new_load_felt", "misalignment"),
        ("new_load_whistles", "unexplained"),
    ],
)
def test_ten_times_the_amplitude_stays_on_watch(plant, machine, fault):
    query = "SELECT status, fault, summary FROM fleet_status WHERE machine = ?"
    [(status, named, summary)] = plant.rows(query, machine)
    assert (status, named) == ("watch", fault)
    assert "24 dB above the reference of an earlier state or mounting" in summary
    assert "record a known_good period" in summary
    assert plant.reasons(machine, since=DAYS - 2) == {"new_state_or_mounting"}


@pytest.mark.parametrize(
    "machine",
    [
        *("within_a_rooms_reach", "called_good", "called_good_and_repaired", "repaired"),
        *("one_of_looseness_lines", "magnet_rings", "within_a_loads_reach"),
        *("three_times_as_fast", "new_load_called_good"),
    ],
)
def test_what_the_change_or_a_person_accounts_for_is_ok(plant, machine):
    assert plant.status(machine) == "ok"


def test_growth_after_the_remount_still_alarms(plant):
    assert plant.alarms("grows", "fault") == ["misalignment"]


def test_a_failed_repair_is_judged_in_its_own_mounting(plant):
    assert plant.status("good_long_ago") == "alarm"


def test_what_the_remount_added_does_not_count_towards_severity(plant):
    assert plant.alarms("grows_a_little", "severity") == ["slight"]
