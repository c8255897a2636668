"""What one recording shows, against the noise floor, the limits and the baselines."""

import numpy as np
import pytest
from band_histories import BPFI, BPFO, ONSET, TONES_DB, UNDECLARED_ORDER, History, Scored, at

BSF = [f"main.bsf_{harmonic}x" for harmonic in (2, 4, 6, 8)]
SMEARS = ["main.bsf_2x_smear", "main.bsf_4x_smear"]
FTF = [f"main.ftf_{harmonic}x" for harmonic in range(1, 7)]
SIDEBANDS = ["main.bpfi_1x-1x", "main.bpfi_1x+1x"]
# With eight days behind it, a steady band is evidence 3.9 × (1 + 0.5 / 8) dB over its baseline.
EVIDENCE_DB = 3.9 * (1 + 0.5 / 8)


def first(name, sensor="mic"):
    """A machine's very first recording."""
    return History(name, sensor, days=1, per_day=1)


def later(name, sensor="mic", **options):
    """Eight days, and then the recording in question."""
    return History(name, sensor, days=ONSET + 1 / 12, **options)


def comb(name, bands, margins_db):
    history = first(name)
    for band, margin_db in zip(bands, margins_db, strict=True):
        history.impacts([band], margin_db)
    return history


def scattered(name, by_db):
    history = later(name)
    return history.rise(["1x"], np.resize([3, -3], len(history.day)), 0, ONSET).rise(
        ["1x"], by_db, ONSET
    )


def follows_speed(name, percent, by_db):
    """Its 1× has always risen 1 dB for each percent of speed."""
    history = later(name)
    faster = np.append(np.resize([3, -3], len(history.day) - 1), percent)
    history.facts["rpm"] = 1500 * np.exp(faster / 100)
    return history.rise(["1x"], faster).rise(["1x"], by_db, ONSET)


def at_new_speed(name, others_db, floor_too=False):
    """Its 1× is 8 dB up at a tenth more speed."""
    history = later(name).set(ONSET, rpm=1650).rise(["1x"], 8, ONSET, floor_too=floor_too)
    for band, by_db in zip([*TONES_DB][1:], others_db, strict=True):
        history.rise([band], by_db, ONSET)
    return history


def quietened(name):
    return later(name).gain(-10, ONSET).whistle(2000, 20, ONSET)


# Each history, and the faults for which its last recording is evidence.
WITHOUT_HISTORY = [
    (first("healthy"), []),
    (first("outer").impacts(BPFO, 8), ["outer_race"]),
    (first("outer_under_7_db").impacts(BPFO, 6), []),
    (comb("outer_fading", BPFO, [14, 10, 8, 2]), ["outer_race"]),
    (first("inner_without_sidebands").impacts(BPFI, 8), ["inner_race"]),
    (first("ball").impacts(BSF, 8), ["rolling_element"]),
    (
        first("smeared").impacts(SMEARS, 3).put("scatter_db", SMEARS, 0.3, "envelope"),
        ["rolling_element"],
    ),
    (comb("ball_in_load_zone", FTF, [14, 10, 8, 2, 0, 0]), ["rolling_element"]),
    (comb("swell_off_the_cage_rate", FTF, [10, 14, 8, 2, 0, 0]), []),
    (comb("cage", FTF, [17, 16, 16, 16, 9, 9]), ["cage"]),
    (first("cage_rattle").impacts(FTF, 10), []),
    (first("plain_tones").rise(BPFO, 20), []),
    (first("two_harmonics").impacts(BPFO[:2], 20), []),
    (first("anothers_lines").impacts(BPFO, 20).put("collides", BPFO[1:], True, "envelope"), []),
    (first("one_average").impacts(BPFO, 8).put("scatter_db", BPFO, 5.6, "envelope"), []),
    (first("dense_comb").impacts(BPFO, 8).impacts(["strongest_series"], 14), []),
    (first("clear_in_comb").impacts(BPFO, 16).impacts(["strongest_series"], 20), ["outer_race"]),
    (first("undeclared").impacts(["unnamed_series"], 18), ["bearing"]),
    (first("undeclared_faint").impacts(["unnamed_series"], 16), []),
    (
        first("undeclared_inner").impacts(["unnamed_series", "unnamed_series_sidebands"], 18),
        ["bearing"],
    ),
    (first("knocks", "acc").knock(15), ["bearing"]),
    (first("knocks_a_little", "acc").knock(8), []),
    (first("once_a_turn", "acc").knock(15).impacts(["1x"], 20), ["unexplained"]),
    (
        first("race_in_load_zone", "acc").knock(15).impacts(["1x", "strongest_series"], 20),
        ["bearing"],
    ),
    (first("clatter").knock(15), []),
    (first("passing_knock", "acc").impacts(["impulsiveness_with_knocks"], 10), []),
    (
        first("no_fundamental").impacts(BPFO, 10).put("collides", BPFO[:1], True, "envelope"),
        ["bearing"],
    ),
    (first("close_races").impacts(BPFO, 10).impacts(BPFI, 9), ["bearing"]),
    (first("leading_race").impacts(BPFO, 16).impacts(BPFI, 8), ["outer_race"]),
    (first("echo_of_knocks", "acc").impacts(BPFO, 8).knock(15), ["bearing"]),
    (first("race_that_knocks", "acc").impacts(BPFO, 14).knock(15), ["outer_race"]),
    (first("ball_that_knocks", "acc").impacts(BSF, 8).knock(15), ["rolling_element"]),
    # A tenth of a second holds two and a half turns.
    (first("snapshot").impacts([*BPFO, "unnamed_series"], 20).set(duration_s=0.1), []),
    (first("snapshot_knocks", "acc").impacts(BPFO, 20).knock(15).set(duration_s=0.1), ["bearing"]),
    (first("knocks_at_no_speed", "acc").knock(15).set(rpm=None), ["bearing"]),
    (first("zone_b", "acc").set(velocity_mm_s=2.7), []),
    (first("zone_c", "acc").set(velocity_mm_s=3.5), []),
    (first("ignored").impacts(BPFO, 10).unscored(0), []),
    (first("zone_d", "acc").set(velocity_mm_s=18), ["high_vibration"]),
    (first("called_good").impacts(BPFO, 10).call_good(0, 1), []),
    (first("good_in_zone_d", "acc").set(velocity_mm_s=18).call_good(0, 1), ["high_vibration"]),
]
WITH_HISTORY = [
    (later("step").rise(["1x"], 4.5, ONSET), ["imbalance"]),
    (later("small_step").rise(["1x"], 3.8, ONSET), []),
    (scattered("within_its_scatter", 6), []),
    (scattered("beyond_its_scatter", 10), ["imbalance"]),
    (later("claimed").rise(["1x"], 10, ONSET).put("collides", ["1x"], True), []),
    (later("not_ready").skip(0, ONSET - 1).rise(["1x"], 20, ONSET), []),
    (later("snapshot_tones").rise(["1x"], 10, ONSET).set(duration_s=0.1), []),
    (later("one_line").rise(BPFO[:1], 10, ONSET), []),
    (later("two_lines").rise(BPFO[:2], 6, ONSET), ["outer_race"]),
    (later("weak_second_line").rise(BPFO[:1], 10, ONSET).rise(BPFO[1:2], 2, ONSET), []),
    (later("sidebands").rise(BPFI[:1], 7, ONSET).rise(SIDEBANDS, 12, ONSET), ["inner_race"]),
    (later("blade_pass").rise(["blade_1x"], 6, ONSET), ["blade"]),
    (later("twice_blade_pass").rise(["blade_2x"], 6, ONSET), []),
    (later("two_of_looseness").rise(["5x", "6x"], 10, ONSET), []),
    (later("many_small_impacts").impacts(BPFO, 3.5, ONSET), ["outer_race"]),
    (later("many_small_tones").rise(BPFO, 3.5, ONSET), []),
    (later("old_lines_a_little_up").impacts(BPFO, 5).impacts(BPFO, 3.5, ONSET).call_good(0, 8), []),
    (later("one_impact_line").impacts(BPFO[:1], 15, ONSET), []),
    (
        later("chance_smear").impacts(SMEARS, 6, ONSET).put("scatter_db", SMEARS, 5.6, "envelope"),
        [],
    ),
    (later("passing_knock_later").impacts(["impulsiveness_with_knocks"], 10, ONSET), []),
    (later("as_when_good").impacts(BPFO, 10).call_good(0, 4), []),
    (
        later("worse_than_good").impacts(BPFO, 10).impacts(BPFO, 6, ONSET).call_good(0, 4),
        ["outer_race"],
    ),
    (
        later("impacts_over_tones").impacts(BPFO[:2], 6, ONSET).rise(BPFI[:2], 10, ONSET),
        ["outer_race"],
    ),
    (
        later("whistle_by_one_line").impacts(BPFO[:1], 15, ONSET).whistle(2000, 8, ONSET),
        ["unexplained"],
    ),
    # Gain, and the hall.
    (later("gain").gain(7, ONSET), []),
    (later("gain_and_fault").gain(7, ONSET).rise(["1x"], 6, ONSET), ["imbalance"]),
    (later("less_gain_and_fault").gain(-7, ONSET).rise(["1x"], 6, ONSET), ["imbalance"]),
    (
        later("gain_and_impacts")
        .gain(7, ONSET)
        .impacts(BPFO, 5)
        .impacts(BPFO, 6, ONSET)
        .call_good(0, 8),
        ["outer_race"],
    ),
    (later("hall").noise(10, ONSET), []),
    (later("hall_and_fault").rise(["1x"], 6, ONSET).noise(10, ONSET), ["imbalance"]),
    (later("all_tones").rise([*TONES_DB][:4], 8, ONSET).rise(["5x"], 8, ONSET), ["looseness"]),
    (quietened("surely_running"), ["unexplained"]),
    (quietened("perhaps_standing").set(ONSET, running="uncertain", in_baseline=False), []),
    (
        later("perhaps_running").whistle(2000, 8, ONSET).set(ONSET, in_baseline=False),
        ["unexplained"],
    ),
    (
        quietened("impacts_perhaps_standing")
        .impacts(BPFO[:2], 6, ONSET)
        .set(ONSET, in_baseline=False),
        ["outer_race"],
    ),
    # Speed. Flow noise grows 2.1 dB with a tenth more.
    (at_new_speed("in_an_echoing_room", others_db=[4, -4, 4, -4, 0]), []),
    (at_new_speed("in_an_even_room", others_db=[1, -1, 1, -1, 0]), ["imbalance"]),
    (at_new_speed("floor_too", [0] * 5, floor_too=True), []),
    (at_new_speed("too_few_others", [0] * 5).put("collides", ["4x"], True), []),
    (
        later("impacts_at_new_speed").impacts(BPFO[:2], 6, ONSET).set(ONSET, rpm=1650),
        ["outer_race"],
    ),
    (later("faster", "acc").overall(7, ONSET).set(ONSET, rpm=1650), []),
    (later("faster_and_rough", "acc").overall(9, ONSET).set(ONSET, rpm=1650), ["high_vibration"]),
    (follows_speed("as_its_speed_says", 6, 0), []),
    (follows_speed("more_than_its_speed_says", 0, 6), ["imbalance"]),
    # Broad measures. Twice the vibration is 6 dB, and five times is 14 dB.
    (later("whistle").whistle(2000, 5, ONSET), ["unexplained"]),
    (later("hiss").hiss(["third_2000hz"], 6, ONSET), ["unexplained"]),
    (later("whistle_after_remount").whistle(2000, 8, ONSET).set(ONSET, mounting="b"), []),
    (later("low_whistle").whistle(500, 6, ONSET), []),
    (later("felt_whistle", "acc").whistle(2000, 5, ONSET), []),
    (later("twice", "acc").overall(6.5, ONSET), ["high_vibration"]),
    (later("under_twice", "acc").overall(5.5, ONSET), []),
    (later("twice_as_loud").overall(6.5, ONSET), []),
    (later("five_times_as_loud").overall(14, ONSET), ["unexplained"]),
    (later("learning", "acc").skip(0, ONSET - 1).overall(7, ONSET), ["high_vibration"]),
    (later("twice_in_new_state", "acc").overall(7, ONSET).set(ONSET, state="peak"), []),
    (later("twice_after_repair", "acc").overall(7, ONSET).repair(ONSET), ["high_vibration"]),
    (later("tone_after_repair").rise(["1x"], 8, ONSET).repair(ONSET), ["imbalance"]),
    (later("tone_after_remount").rise(["1x"], 8, ONSET).set(ONSET, mounting="b"), []),
    (
        later("impacts_after_remount").impacts(BPFO[:2], 5, ONSET).set(ONSET, mounting="b"),
        ["outer_race"],
    ),
    (later("begins_to_knock", "acc").knock(6.5, ONSET), ["bearing"]),
    (later("hardly_knocks", "acc").knock(5.5, ONSET), []),
    (later("flutter").knock(7, ONSET), ["unexplained"]),
    (later("heard_knocking").knock(15, ONSET), ["bearing"]),
]
CASES = {history.name: (history, faults) for history, faults in WITHOUT_HISTORY + WITH_HISTORY}


def histories():
    return [history for history, _ in CASES.values()]


@pytest.fixture(scope="module")
def scored():
    return Scored(*histories())


def found(scored, machine, columns, where="true"):
    last = at(CASES[machine][0].day[-1])
    return scored.of(machine, "findings", columns, f"observed_at = '{last}' AND {where}")


@pytest.mark.parametrize("machine", CASES)
def test_what_a_recording_is_evidence_of(scored, machine):
    assert found(scored, machine, "fault", "grade = 'evidence'") == CASES[machine][1]


@pytest.mark.parametrize(
    ("machine", "basis", "rise_db", "score"),
    [
        ("outer", "floor", 8, 3 * 8 / 7),
        ("undeclared", "floor", 18, 3 * 18 / 17),
        ("knocks", "floor", 10 * np.log10(15 / 3), 3 * 15 / 9),
        ("zone_d", "limit", 20 * np.log10(18 / 4.5), 15),
        ("step", "rolling", 4.5, 3 * 4.5 / EVIDENCE_DB),
        ("beyond_its_scatter", "reference", 10, 10 / (3 * np.sqrt(96 / 95) * (1 + 3 / 96))),
        ("gain_and_fault", "rolling", 6, 3 * 6 / EVIDENCE_DB),
        ("tone_after_repair", "before_repair", 8, 3 * 8 / (6.3 * (1 + 0.5 / 7))),
        ("impacts_after_remount", "earlier", 5, 3 * 5 / (3.9 * (1 + 0.5 / 7))),
    ],
)
def test_a_score_is_three_at_the_least_rise_that_counts(scored, machine, basis, rise_db, score):
    [row] = found(scored, machine, "basis, rise_db, score")
    assert row == (basis, pytest.approx(rise_db, abs=0.01), pytest.approx(score, abs=0.01))


@pytest.mark.parametrize(
    ("machine", "grades"),
    [
        ("one_line", ["candidate"]),
        ("weak_second_line", ["candidate"]),
        ("zone_c", ["candidate"]),
        ("small_step", []),
    ],
)
def test_what_is_only_a_candidate(scored, machine, grades):
    assert found(scored, machine, "grade") == grades


@pytest.mark.parametrize(
    ("machine", "component", "runner_up"),
    [
        ("close_races", "main", "outer_race"),
        ("no_fundamental", "main", "outer_race"),
        ("leading_race", "main", None),
        ("undeclared_inner", None, "inner_race"),
        ("undeclared", None, None),
    ],
)
def test_a_part_that_is_not_sure_is_the_runner_up(scored, machine, component, runner_up):
    assert found(scored, machine, "component, runner_up") == [(component, runner_up)]


def test_a_series_is_told_by_its_own_order(scored):
    assert found(scored, "undeclared", "series_order") == [UNDECLARED_ORDER]
    assert found(scored, "sidebands", "band, series_order") == [("main.bpfi_1x", 5.2)]
