"""What an alarm is called, and which changes share one."""

import pytest
from band_histories import (
    BPFI,
    BPFO,
    FAN,
    GEARBOX,
    GEOMETRY,
    ONSET,
    THIRDS,
    History,
    Scored,
    at,
    recording,
)

LOOSENESS = ["1x", "2x", "3x", "4x", "5x", "6x", "8x", "blade_1x"]
MESH = ["box.mesh_1x", "box.mesh_1x-1in", "box.mesh_1x+1in"]
# The bands that each fault lifts by 6 dB, their domain, and the part to blame.
FAULTS = {
    "outer_race": (BPFO[:2], "order", "main"),
    "inner_race": ([BPFI[0], "main.bpfi_1x-1x", "main.bpfi_1x+1x"], "envelope", "main"),
    "rolling_element": (["main.bsf_2x", "main.bsf_4x", "main.bsf_2x+1ftf"], "envelope", "main"),
    "cage": ([f"main.ftf_{harmonic}x" for harmonic in range(1, 7)], "envelope", "main"),
    "imbalance": (["1x"], "order", "shaft"),
    "misalignment": (["1x", "2x", "4x"], "order", "shaft"),
    "looseness": (LOOSENESS, "order", "shaft"),
    "blade": (["blade_1x", "blade_2x"], "order", "blades"),
    "gear": (MESH, "order", "box"),
    "unexplained": (["third_2000hz"], "frequency", None),
}
TWINS = "\n".join(f'bearings.{end} = {{ {GEOMETRY}, sensor = "acc_{end}" }}' for end in "ab")
UNLIKE = f"{FAN}\nbearings.other = {{ bpfo = 4.43 }}"
OTHER = [f"other.bpfo_{harmonic}x" for harmonic in (1, 2, 3, 4)]


def stepped(fault):
    bands, domain, _ = FAULTS[fault]
    history = History(fault, parts=GEARBOX if fault == "gear" else FAN, sd_db=1)
    return history.rise(bands, 6, ONSET, domain=domain)


def twin(sensor, by_db):
    """Like bearings share their lines, so each sensor shows both."""
    lines = [f"{end}.bpfo_{harmonic}x" for end in "ab" for harmonic in (1, 2, 3, 4)]
    return History("twins", sensor, parts=TWINS, days=2).impacts(lines, by_db)


def five_times(name, since=ONSET):
    return History(name, "acc").gain(14, since)


def spilt():
    """In a short recording the cage's bands touch the lines that the shaft's modulation raises."""
    cage = ["main.ftf_2x", "main.ftf_3x"]
    history = History("spilt").impacts(cage, 12, ONSET).put("miss_bins", cage, 1.6, "envelope")
    is_hidden = (history.day % 0.5 > 0.3)[:, None]
    return history.impacts(BPFI[:2], 8, ONSET).put("collides", BPFI, is_hidden, "envelope")


def half_sure():
    """Another part claims its fundamental for a little under half the time."""
    history = History("half_sure").impacts(BPFO, 10)
    return history.put("collides", BPFO[:1], history.during(0, 5.8)[:, None], "envelope")


def off_nominal(name, percent, speed_source):
    history = History(name).set(speed_source=speed_source).rise(BPFI[:2], 8, ONSET)
    return history.put("offset_percent", BPFI, percent)


def histories():
    creep, rough = History("creep", days=70, per_day=4, sd_db=1), History("rough", "acc")
    return [
        *map(stepped, FAULTS),
        History("healthy", sd_db=2),
        creep.rise(BPFO[:2], 0.2 * (creep.day - 16), 16),
        History("undeclared", parts="").impacts(["unnamed_series"], 18),
        History("knocks", "acc", parts="").knock(15),
        five_times("five_times"),
        five_times("while_learning", since=1),
        five_times("after_remount").set(ONSET, mounting="later"),
        five_times("in_new_state").set(ONSET, state="peak"),
        History("zone_d", "acc").set(velocity_mm_s=18),
        five_times("shakes_and_knocks").knock(15, ONSET),
        History("two").impacts(BPFO[:2], 6, ONSET).rise(["1x"], 6, ONSET),
        History("two_bearings", parts=UNLIKE).impacts(BPFO, 12).impacts(OTHER, 12),
        History("whistle_too").rise(["1x"], 15, ONSET).whistle(2000, 8, ONSET),
        History("in_its_third", "acc").rise(["1x"], 15, ONSET).whistle(25, 15, ONSET),
        History("rings").impacts(BPFO, 12, ONSET).whistle(8000, 8, ONSET),
        History("imbalance_and_knocks", "acc").rise(["1x"], 10, ONSET).knock(15, ONSET),
        History("in_zone_d_by_imbalance", "acc")
        .rise(["1x"], 15, ONSET)
        .set(ONSET, velocity_mm_s=9),
        rough.impacts(BPFO, 12, ONSET).rise(["1x"], 32, ONSET).hiss(THIRDS[::2], 4, ONSET),
        History("loose_and_impacts", parts="bearings.main = { bpfo = 3.005 }")
        .rise(["0.5x", "5x", "6x"], 30, ONSET)
        .impacts(BPFO, 8),
        History("blade_and_imbalance").rise(["1x"], 12, ONSET).rise(["blade_1x"], 6, ONSET),
        History("blade_and_bearing").rise(["blade_1x"], 12, ONSET).rise(BPFI[:2], 6, ONSET),
        History("loose_and_undeclared")
        .rise(["0.5x", "5x", "6x"], 10, ONSET)
        .impacts(["unnamed_series"], 18),
        History("faint_rival").rise(BPFO[:2], 4.5, ONSET).rise(BPFI[:2], 4.05, ONSET),
        half_sure(),
        off_nominal("tones_fit_the_stated_speed", -2.5, "stated"),
        off_nominal("tones_fit_another_speed", 4.3, "stated"),
        off_nominal("tones_behind_a_belt", -4.3, "tach"),
        off_nominal("impacts_fit_too", 4.3, "stated")
        .impacts(BPFI[:2], 8, ONSET)
        .put("offset_percent", BPFI, 4.3, "envelope"),
        spilt(),
        History("beside_a_neighbour").rise(["1x", "2x"], 10, ONSET).put("miss_bins", ["2x"], 0.5),
        History("undeclared_and_blade")
        .impacts(["unnamed_series"], 18)
        .put("centre_hz", ["unnamed_series"], 175 / 2, "envelope")
        .rise(["blade_1x"], 6, ONSET),
        twin("acc_a", 16),
        twin("acc_b", 12),
        History("close_races").impacts(BPFO[:2], 7, ONSET).impacts(BPFI[:2], 6, ONSET),
        History("tones_break_the_tie")
        .impacts(BPFO[:2], 7, ONSET)
        .impacts(BPFI[:2], 6, ONSET)
        .rise(BPFI[:2], 6, ONSET),
        History("clear_race").impacts(BPFO[:2], 9, ONSET).impacts(BPFI[:2], 6, ONSET),
        History("close_shaft").rise(["1x"], 9, ONSET).rise(["2x"], 6, ONSET),
        History("no_fundamental").impacts(BPFO, 10).put("collides", BPFO[:1], True, "envelope"),
        History("last_hours_differ").impacts(BPFO, 10, 0, 11.5).impacts(BPFI, 16, 11.5),
        History("sharpens")
        .whistle(4000, 8, 6)
        .impacts(["unnamed_series"], 18, 8)
        .impacts(BPFO, 18, 10),
        History("one_after_another").whistle(4000, 8, 4, 6).impacts(BPFO, 12, 10),
        History("outlasts").impacts(BPFO, 12, 4, 6).whistle(4000, 8, 5),
    ]


@pytest.fixture(scope="module")
def plant():
    return Scored(*histories()).judge(70)


def test_power_that_spills_into_a_band_names_nothing(plant):
    assert plant.alarms("spilt") == ["inner_race"]


@pytest.mark.parametrize("fault", FAULTS)
def test_a_6_db_step_gets_its_one_name_within_two_days(plant, fault):
    [(*named, opened)] = plant.alarms(fault, "fault, component, closed_by, opened_at")
    assert named == [fault, FAULTS[fault][2], None]
    assert ONSET < opened <= ONSET + 2


def test_a_creep_is_named_before_10_db(plant):
    [(named, opened)] = plant.alarms("creep", "fault, opened_at")
    assert named == "outer_race"
    assert 3 < 0.2 * (opened - 16) < 10


@pytest.mark.parametrize(
    ("machine", "fault", "opened"),
    [
        ("undeclared", "bearing", recording(4, 0)),
        ("knocks", "bearing", recording(10, 0) + 1 / 12),
        ("zone_d", "high_vibration", recording(2, 0)),
        ("five_times", "high_vibration", recording(2)),
        ("while_learning", "high_vibration", recording(2, day=1)),
        # Where only a gross change counts, 14 dB is evidence, and takes four recordings.
        ("after_remount", "high_vibration", recording(4)),
        ("in_new_state", "high_vibration", recording(4)),
    ],
)
def test_what_blames_no_part(plant, machine, fault, opened):
    alarms = plant.alarms(machine, "fault, component, opened_at, closed_by")
    assert alarms == [(fault, None, pytest.approx(opened), None)]


@pytest.mark.parametrize(
    ("machine", "faults"),
    [
        ("healthy", []),
        ("two", ["imbalance", "outer_race"]),
        ("two_bearings", ["outer_race", "outer_race"]),
        ("whistle_too", ["imbalance", "unexplained"]),
        ("imbalance_and_knocks", ["bearing", "imbalance"]),
        ("loose_and_impacts", ["looseness", "outer_race"]),
        ("blade_and_imbalance", ["blade", "imbalance"]),
        ("blade_and_bearing", ["blade", "inner_race"]),
        ("one_after_another", ["outer_race", "unexplained"]),
        ("undeclared_and_blade", ["bearing", "blade"]),
        ("loose_and_undeclared", ["bearing", "looseness"]),
        ("outlasts", ["outer_race", "unexplained"]),
        ("in_its_third", ["imbalance"]),
        ("in_zone_d_by_imbalance", ["imbalance"]),
        ("rings", ["outer_race"]),
        ("rough", ["outer_race"]),
        ("shakes_and_knocks", ["bearing"]),
    ],
)
def test_each_cause_has_one_alarm(plant, machine, faults):
    assert sorted(plant.alarms(machine)) == faults


def test_of_like_bearings_the_one_at_the_louder_sensor_is_blamed(plant):
    assert plant.alarms("twins", "fault, component, sensor") == [("outer_race", "a", "acc_a")]


@pytest.mark.parametrize(
    ("machine", "fault", "runner_up"),
    [
        ("clear_race", "outer_race", None),
        ("close_races", "bearing", "outer_race"),
        ("no_fundamental", "bearing", "outer_race"),
        ("close_shaft", "imbalance", "misalignment"),
        ("faint_rival", "bearing", "outer_race"),
        ("half_sure", "outer_race", None),
        ("tones_fit_the_stated_speed", "inner_race", None),
        ("tones_fit_another_speed", "bearing", "inner_race"),
        ("tones_behind_a_belt", "inner_race", None),
        ("impacts_fit_too", "inner_race", None),
        ("beside_a_neighbour", "imbalance", None),
        ("last_hours_differ", "outer_race", None),
    ],
)
def test_a_part_is_named_only_if_it_leads_over_the_whole_episode(plant, machine, fault, runner_up):
    assert plant.alarms(machine, "fault, runner_up") == [(fault, runner_up)]


def test_a_sharper_name_keeps_the_first_date(plant):
    assert plant.alarms("sharpens", "fault, opened_at") == [("outer_race", recording(10, 6))]


def test_the_evidence_says_what_became_of_each_suspect(plant):
    latest = "DISTINCT fault, reason", f"observed_at >= '{at(11)}'"
    assert plant.of("rings", "alarm_evidence", *latest) == [
        ("outer_race", None),
        ("unexplained", "accounted_for"),
    ]
    assert plant.of("clear_race", "alarm_evidence", *latest) == [
        ("inner_race", "renamed"),
        ("outer_race", None),
    ]


@pytest.mark.parametrize(
    ("machine", "words"),
    [
        ("zone_d", "High vibration: its velocity is 18.0 mm/s, in zone D, at sensor acc."),
        ("knocks", "Bearing damage: it knocks, with a kurtosis of 15 where noise has 3,"),
        ("undeclared", "impacts at 89.2 Hz (order 3.57) are 18 dB above the noise floor"),
        ("five_times", "the overall level is 14 dB above"),
        ("close_shaft", "Imbalance: the tone at 25.0 Hz (order 1.00) is 9 dB above the re"),
        ("close_races", "Runner-up: outer race."),
        ("twins", "Outer race of bearing a: "),
        ("whistle_too", "Unexplained change: sound at 1,995 Hz is 8 dB above"),
    ],
)
def test_the_evidence_in_words(plant, machine, words):
    assert words in plant.status(machine, "summary")


def test_tones_break_a_tie_between_two_series_of_impacts(plant):
    assert plant.alarms("tones_break_the_tie", "fault, runner_up") == [("inner_race", None)]


def test_a_fault_of_one_line_is_told_by_that_line(plant):
    [summary] = plant.alarms("misalignment", "summary")
    assert "the tone at 50.0 Hz (order 2.00) is" in summary
