"""Whatever else happens to a machine, a gross fault is never `ok`, and health never alarms."""

import numpy as np
import pytest
from band_histories import History, Scored

DAYS, SEEDS = 30, range(20)
FAULTS = {
    "shakes": lambda history, day: history.gain(20, day),
    "knocks": lambda history, day: history.knock(25, day),
}


def new_speed(history, day, chance):
    factor = chance.choice([0.9, 0.97, 1.05, 1.15])
    history.facts["rpm"][history.during(day)] *= factor
    # A fan's noise grows with the fifth power of its speed.
    history.gain(50 * np.log10(factor), day)


def new_state(history, day, chance):
    state = str(chance.choice(["peak", "unknown"]))
    history.set(day, state=state, in_baseline=state != "unknown")


# Those that take the speed away come after the one that changes it.
EVENTS = (
    new_speed,
    lambda history, day, _: history.set(day, rpm=None, speed_source="none"),
    lambda history, day, _: history.set(0, day, rpm=None, speed_source="none"),
    new_state,
    lambda history, day, _: history.set(day, mounting="later").gain(-2, day),
    lambda history, day, _: history.repair(day),
    lambda history, day, _: history.skip(day, day + 1.5),
    lambda history, day, _: history.unscored(day, day + 2, running="stopped"),
)


def eventful(seed, fault):
    """Three events, some of which come together with the fault."""
    chance = np.random.default_rng(seed)
    sensor, per_day = chance.choice(["acc", "mic"]), chance.choice([4, 6])
    history = History(f"{fault}_{seed}", str(sensor), days=DAYS, per_day=per_day, sd_db=1)
    history.parts += f'\narea = "{history.name}"'
    onset = chance.uniform(10, 20)
    for number in sorted(chance.choice(len(EVENTS), 3, replace=False)):
        EVENTS[number](history, chance.choice([onset, chance.uniform(6, 24)]), chance)
    return FAULTS[fault](history, onset) if fault in FAULTS else history


@pytest.mark.parametrize("fault", FAULTS)
def test_a_gross_fault_ends_on_the_worklist(fault):
    plant = Scored(*(eventful(seed, fault) for seed in SEEDS)).judge(DAYS)
    statuses = dict(plant.rows("SELECT machine, status FROM fleet_status"))
    # A microphone that hears everything louder may have been given more gain.
    assert len(statuses) == len(SEEDS)
    assert set(statuses.values()) <= {"alarm", "check_sensor"}, statuses


def test_the_same_events_raise_no_alarm_in_health():
    plant = Scored(*(eventful(seed, "healthy") for seed in SEEDS)).judge(DAYS)
    assert plant.rows("SELECT machine, summary FROM alarms") == []
