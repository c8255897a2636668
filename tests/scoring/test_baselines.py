from datetime import date

import numpy as np
import pyarrow.compute as pc
import pytest
from band_histories import BPFO, THIRDS, TONES_DB, History, Scored, at

from acoustic_jobs.lake.tables.scores import CARRIED, SCORED
from acoustic_jobs.scoring.machines import score_machines

# Domain and band: mean, sd, today's level and z.
WORKED_EXAMPLE = {
    ("order", "1x"): (71.0, 1.2, 71.4, 0.33),
    ("order", "main.bpfo_1x"): (62.0, 1.5, 68.0, 4.00),
    ("order", "main.bpfo_2x"): (57.0, 1.8, 62.4, 3.00),
    ("order", "blade_1x"): (68.0, 1.1, 68.2, 0.18),
    ("frequency", "broadband"): (74.6, 1.2, 74.9, 0.25),
}


def worked_example(name, bands):
    history = History(name, days=11, per_day=20).skip(10.01)
    # 200 values of ±1 have a sample standard deviation of √(200/199).
    unit = np.resize([1, -1], 200) * np.sqrt(199 / 200)
    for (domain, band), (mean_db, sd_db, today_db, _) in WORKED_EXAMPLE.items():
        [column] = history.columns([band], domain)
        history.level_db[:200, column] = mean_db + sd_db * unit
        history.level_db[200, column] = today_db if band in bands else mean_db
    return history


def three_states(name):
    return History(name, "acc").set(4, state="full").overall(5, 4, 11)


def histories():
    ramp = History("ramp", days=60, per_day=4)
    return [
        worked_example("worked", [band for _, band in WORKED_EXAMPLE]),
        worked_example("lone", ["main.bpfo_1x"]),
        ramp.rise(["1x"], 0.2 * (ramp.day - 15), 15),
        History("steady", days=21).rise(["1x"], 1, 20),
        History("step", days=40, per_day=4).rise(["1x"], 10, 16),
        History("remounted").set(6, mounting="later"),
        History("returns", days=112, per_day=4, sd_db=1).set(15, 110, state="low"),
        History("one_file").set(8, state="low", path="long.wav"),
        History("ignored").rise(["1x"], 30, 3, 5).unscored(3, 5),
        History("uncertain").rise(["1x"], 3, 3, 5).set(3, 5, in_baseline=False),
        History("good").rise(["1x"], 3, 6).rise(["1x"], 1, 9).call_good(6, 9),
        History("good_from_noon").rise(["1x"], 3, 6.5, 8.5).call_good(6.5, 8.5),
        History("good_and_varied").rise(["1x"], 15, 6, 8).call_good(3, 8),
        History("good_for_good").rise(["1x"], 3, 6.5).set(6.5, reference_from=at(6.5)),
        History("much_faster").rise(["1x"], 15, 4, 5).set(4, 5, rpm=2250),
        History("third_visit_differs", per_day=1).rise(["1x"], 7, 2, 3),
        History("long_good", days=22, per_day=4).call_good(0, 20),
        History("fault_on_second_day").rise(["1x"], 15, 1),
        History("fault_at_seventh_visit", per_day=1).rise(["1x"], 7, 6),
        History("fault_on_fifth_day").rise(["1x"], 7, 4),
        History("second_day_differs").rise(["1x"], 7, 1, 2),
        History("faster_on_fifth_day").rise([*TONES_DB], 7, 4, 5).set(4, 5, rpm=1650),
        History("alone_at_new_speed").rise(["1x"], 7, 4, 5).set(4, 5, rpm=1650),
        History("quieter").rise(["1x"], -7, 8),
        History("weekly", days=49, per_day=1 / 7),
        History("repaired").rise(["1x"], -3, 6).repair(6),
        # Each is 14 dB up on its last day, against one of several earlier references.
        History("repaired_twice", "acc").overall(4, 4).overall(10, 11).repair(4).repair(11),
        History("good_between", "acc").overall(-5, 4).overall(14, 11).call_good(4, 7).repair(11),
        History("good_since", "acc").overall(14, 8).repair(8).call_good(9, 10),
        three_states("third_state").set(11, state="peak").overall(14 + 5, 11),
        three_states("same_state").set(11, state="high").overall(14, 11).repair(11),
        History("brief_state", "acc", per_day=4)
        .set(0, 1, state="full")
        .overall(14, 0, 1)
        .set(11, state="peak")
        .overall(14, 11),
    ]


@pytest.fixture(scope="module")
def lake():
    return Scored(*histories())


def baseline(lake, machine, day, kind, band="1x"):
    query = """SELECT n, mean_db, sd_db FROM baselines
        WHERE machine = ? AND day = ? AND kind = ? AND band = ? AND domain = 'order'"""
    [row] = lake.rows(query, machine, at(day).date(), kind, band)
    return row


def first_scored_day(lake, machine, since=0):
    query = """SELECT min(observed_at) FROM band_scores
        WHERE machine = ? AND z IS NOT NULL AND observed_at >= ?"""
    return lake.rows(query, machine, at(since))[0][0]


def test_the_worked_example(lake):
    query = "SELECT domain, band, z FROM band_scores WHERE machine = 'worked' AND observed_at = ?"
    z = {(domain, band): z for domain, band, z in lake.rows(query, at(10))}
    for band, (*_, expected) in WORKED_EXAMPLE.items():
        assert z[band] == pytest.approx(expected, abs=0.015)
    query = "SELECT fault, component, grade FROM findings WHERE machine = ?"
    assert lake.rows(query, "worked") == [("outer_race", "main", "evidence")]
    assert lake.rows(query, "lone") == [("outer_race", "main", "candidate")]


def test_a_baseline_is_the_mean_and_sample_sd_of_the_days_before(lake):
    query = """SELECT level_db FROM band_energies WHERE machine = 'returns' AND band = '2x'
        AND domain = 'order' AND observed_at >= ? AND observed_at < ?"""
    for kind, first, last in (("rolling", 36, 50), ("reference", 15, 29)):
        levels = np.ravel(lake.rows(query, at(first), at(last)))
        expected = (56, levels.mean(), levels.std(ddof=1))
        assert baseline(lake, "returns", 50, kind, "2x") == pytest.approx(expected, abs=1e-3)


def test_neither_baseline_learns_a_fault(lake):
    assert baseline(lake, "ramp", 59, "reference")[1] == pytest.approx(71, abs=0.3)
    # The rolling one follows only until the days stand out, at 4 dB.
    assert baseline(lake, "ramp", 59, "rolling")[1] < 75
    assert baseline(lake, "step", 39, "rolling")[1] == pytest.approx(71, abs=0.3)


def test_sd_has_a_floor(lake):
    assert baseline(lake, "steady", 20, "rolling") == (168, 71, 0.5)


def test_learning_takes_two_days_at_first_and_ten_recordings_later(lake):
    assert first_scored_day(lake, "steady") == at(2)
    assert first_scored_day(lake, "remounted", since=6) == at(7)
    assert first_scored_day(lake, "one_file", since=8) is None
    assert first_scored_day(lake, "weekly") == at(5 * 7)


def test_a_state_that_returns_after_months_is_scored_at_once(lake):
    assert first_scored_day(lake, "returns", since=110) == at(110)
    assert baseline(lake, "returns", 110, "rolling")[0] == 56


@pytest.mark.parametrize(
    ("machine", "day", "n", "mean_db"),
    [
        ("ignored", 10, 8 * 12, 71),
        ("uncertain", 10, 8 * 12, 71),
        ("good", 11, 3 * 12, 74),
        ("good_from_noon", 11, 2 * 12, 74),
        ("good_and_varied", 11, 5 * 12, 71 + 15 * 2 / 5),
        ("good_for_good", 11, 4.5 * 12, 74),
        ("much_faster", 10, 10 * 12, 72.5),
        ("third_visit_differs", 10, 10, 71.7),
        ("long_good", 21, 20 * 4, 71),
        ("fault_on_second_day", 11, 12, 71),
        ("fault_at_seventh_visit", 11, 6, 71),
        ("fault_on_fifth_day", 11, 4 * 12, 71),
        ("second_day_differs", 10, 10 * 12, 71.7),
        ("faster_on_fifth_day", 10, 10 * 12, 71.7),
        ("repaired", 11, 5 * 12, 68),
    ],
)
def test_what_the_reference_is_made_of(lake, machine, day, n, mean_db):
    assert baseline(lake, machine, day, "reference")[:2] == pytest.approx((n, mean_db))


@pytest.mark.parametrize(
    ("machine", "n"),
    [
        ("quieter", 8 * 12),
        ("faster_on_fifth_day", 11 * 12),
        ("alone_at_new_speed", 10 * 12),
        ("good_and_varied", 11 * 12),
    ],
)
def test_what_the_rolling_baseline_takes(lake, machine, n):
    assert baseline(lake, machine, 11, "rolling")[0] == n


@pytest.mark.parametrize(
    ("machine", "found"),
    [
        # The first, since the repair between may not have helped.
        ("repaired_twice", [("before_repair", 14)]),
        ("good_between", [("before_repair", 14)]),
        ("good_since", []),
        # The loudest state, unless its own is among them.
        ("third_state", [("earlier", 14)]),
        ("same_state", [("before_repair", 14)]),
        # Four recordings are no reference.
        ("brief_state", [("earlier", 14)]),
    ],
)
def test_which_earlier_reference_a_new_regime_is_held_to(lake, machine, found):
    rows = lake.of(machine, "findings", "DISTINCT basis, rise_db", f"observed_at >= '{at(11)}'")
    assert rows == found


@pytest.mark.parametrize("since", [date(2026, 2, 1), date(2026, 4, 1)])
def test_scoring_from_a_later_month_gives_the_same_rows(lake, since):
    later = pc.field("day") >= since
    found = score_machines(
        lake.fleet,
        [*lake.fleet.machines],
        since,
        lake.tables["observations"],
        lake.tables["band_energies"].filter(later),
        lake.tables["tones"].filter(later),
        lake.tables["indicators"].filter(later),
        {table.name: lake.tables[table.name].filter(~later) for table in CARRIED},
    )
    for table in SCORED:
        order = [(name, "ascending") for name in dict.fromkeys((*table.key, *table.partitions))]
        expected = lake.tables[table.name].filter(later)
        assert found[table.name].sort_by(order).equals(expected.sort_by(order)), table.name


def test_a_recording_with_no_speed_is_compared_at_the_last_speed_known():
    def louder_when_faster(name):
        history = History(name, "acc", rpm_sd=0.02)
        speeds = history.facts["rpm"].astype(float)
        return history.gain(50 * np.log10(speeds / 1500)).set(10, rpm=None, speed_source="none")

    plant = Scored(louder_when_faster("same"), louder_when_faster("shakes").gain(14, 10)).judge()
    assert plant.alarms("same") == []
    assert plant.alarms("shakes", "fault, severity") == [("high_vibration", "severe")]


def test_recordings_from_before_a_speed_was_known_still_compare():
    def speed_logged_late(name, since):
        return History(name, "acc", days=20).set(0, since, rpm=None, speed_source="none")

    remounted = History("remounted", days=20, rpm_sd=0.02)
    remounted.gain(50 * np.log10(remounted.facts["rpm"].astype(float) / 1500))
    plant = Scored(
        speed_logged_late("after_a_day", 1).gain(14, 18),
        speed_logged_late("after_its_reference", 16).gain(14, 18),
        speed_logged_late("healthy", 16),
        remounted.set(16, mounting="later", rpm=None, speed_source="none"),
    ).judge(20)
    for machine in ("after_a_day", "after_its_reference"):
        assert plant.alarms(machine) == ["high_vibration"]
        assert "14 dB above" in plant.status(machine, "summary")
    for machine in ("healthy", "remounted"):
        assert plant.alarms(machine) == []
        assert plant.status(machine) == "ok"


def test_a_fault_in_the_references_days_neither_widens_nor_joins_it():
    plant = Scored(
        History("late_in_a_day", days=10, per_day=6).knock(25, 3.6),
        History("after_a_new_speed", days=18).set(3, rpm=1725).impacts(BPFO[:2], 6, 8),
        History("shakes_after_one", "acc", days=18).set(3, rpm=1725).overall(10, 8),
        History("shakes_though_slower", "acc", days=18).set(8, rpm=1200).overall(8, 8),
    ).judge(18)
    for machine, fault in [
        ("late_in_a_day", "bearing"),
        ("after_a_new_speed", "outer_race"),
        ("shakes_after_one", "high_vibration"),
        ("shakes_though_slower", "high_vibration"),
    ]:
        assert plant.alarms(machine, "fault, closed_by") == [(fault, None)]


def test_a_hiss_that_comes_with_a_new_speed_is_not_put_down_to_the_room():
    def faster(name):
        return History(name, "acc", days=20).set(16, rpm=1725)

    plant = Scored(
        faster("hisses").hiss(THIRDS[-9:-3], 15, 16), faster("tone_moved").whistle(4000, 15, 16)
    ).judge(20)
    assert plant.alarms("hisses", "fault, closed_by") == [("unexplained", None)]
    assert plant.alarms("tone_moved") == []


def test_a_louder_sensor_is_not_learnt_because_the_speed_has_changed():
    history = History("louder", days=40, per_day=4).gain(8, 15).set(18, rpm=1575)
    assert Scored(history).judge(40).status("louder") in ("watch", "check_sensor")


def test_a_state_that_is_never_known_hides_no_gross_change_and_blames_no_load():
    def unlogged(name, sensor="acc"):
        return History(name, sensor).set(state="unknown", in_baseline=False)

    plant = Scored(
        unlogged("shakes").gain(14, 8),
        unlogged("repaired_in_vain").gain(14, 5).repair(7),
        unlogged("knocks", "mic").knock(15, 8),
        unlogged("heavier_load").gain(9, 8).rise(["1x"], 10, 8),
    ).judge()
    assert plant.alarms("shakes") == ["high_vibration"]
    assert plant.alarms("repaired_in_vain", "closed_by") == ["repair", None]
    assert plant.alarms("knocks") == ["bearing"]
    assert plant.status("heavier_load") == "learning"
    assert plant.rows("FROM baselines") == []


def test_a_failed_repair_shows_though_a_remount_or_a_new_state_had_learnt_the_fault():
    def shakes(name):
        return History(name, "acc", days=22, per_day=6).overall(14, 9)

    two_shifts = History("two_shifts", "acc", days=22, per_day=6)
    is_low = two_shifts.day % 1 >= 0.5
    two_shifts.facts["state"][is_low] = "low"
    plant = Scored(
        shakes("remounted").set(10, mounting="later").repair(18),
        shakes("twice").set(10, mounting="later").set(14, mounting="latest").repair(18),
        shakes("new_state").set(9, state="peak").repair(18),
        two_shifts.overall(-14 * is_low).repair(18),
    ).judge(22)
    for machine in ("remounted", "twice", "new_state"):
        assert plant.alarms(machine, "closed_by") == ["repair", None]
    assert plant.alarms("two_shifts") == []


def test_after_a_remount_each_state_is_held_to_its_own_earlier_level():
    history = History("two_shifts", "acc", days=20, per_day=6)
    is_low = history.day % 1 >= 0.5
    history.facts["state"][is_low] = "low"
    history.overall(-6 * is_low).overall(14, 16).set(16, mounting="later")
    assert Scored(history).judge(20).alarms("two_shifts") == ["high_vibration"]


def test_a_gross_rise_on_the_first_day_alarms_and_is_not_learnt():
    def bench(name, sensor="acc", **facts):
        return History(name, sensor, days=4, per_day=48).set(**facts)

    def creeping(name, sensor):
        history = bench(name, sensor, speed_source="stated")
        return history.overall(np.minimum(40 * history.day, 20))

    plant = Scored(
        bench("turning").overall(14, 0.5),
        bench("under_gross").overall(10, 0.5),
        bench("faster").overall(14, 0.5).set(0.5, rpm=2250),
        bench("called_good").overall(14, 0.5).call_good(0, 1),
        bench("started", "mic", speed_source="stated").overall(25, 0.5),
        bench("speed_stated", speed_source="stated").overall(14, 0.5),
        bench("after_running_in").overall(-4, 0.1).overall(13, 0.7),
        creeping("creeps", "acc"),
        creeping("hall_wakes", "mic"),
    )
    first_day, later = plant.judge(1), plant.judge(4)
    assert first_day.status("turning", "status, severity") == ("alarm", "severe")
    assert "14 dB above its first recordings" in first_day.status("turning", "summary")
    for machine in ("turning", "creeps", "speed_stated"):
        assert first_day.alarms(machine) == ["high_vibration"]
        assert later.alarms(machine, "fault, closed_by") == [("high_vibration", None)]
    for machine in ("under_gross", "faster", "called_good", "started", "hall_wakes"):
        assert first_day.alarms(machine) == []
    assert first_day.alarms("after_running_in") == ["high_vibration"]


@pytest.mark.parametrize("since", [0.5, 1.5])
def test_twice_the_vibration_is_watched_before_a_baseline_is_ready(since):
    def bench(name, by_db):
        return History(name, "acc", days=since + 0.5, per_day=48).overall(by_db, since)

    plant = Scored(bench("doubled", 7), bench("under_twice", 5)).judge(since + 0.5)
    assert plant.status("doubled", "status, fault") == ("watch", "high_vibration")
    assert plant.reasons("doubled", since + 0.4) == {"still_learning"}
    assert plant.status("under_twice") == "learning"


@pytest.mark.parametrize(("per_day", "since"), [(1, 1), (1, 3), (4, 1), (4, 1.7), (12, 1.5)])
def test_a_fault_that_begins_while_learning_is_not_learnt(per_day, since):
    def young(name, sensor):
        return History(name, sensor, days=20, per_day=per_day, sd_db=0.7)

    # One recording cannot tell a band's scatter, and a microphone's first day may be a Sunday.
    felt_db = 10 if per_day > 1 else 15
    plant = Scored(
        young("shakes", "acc").gain(felt_db, since),
        young("felt", "acc").rise(["1x"], felt_db, since),
        young("heard", "mic").rise(["1x"], 15, since),
        young("quiet_first_day", "mic").noise(8, 1),
        young("warms_up", "acc").gain(-8, 0, 0.1),
    ).judge(20)
    assert plant.alarms("shakes", "fault, closed_by") == [("high_vibration", None)]
    assert plant.alarms("shakes", "opened_at")[0] <= since + 1 + 4 / per_day
    for machine in ("felt", "heard"):
        assert plant.alarms(machine, "fault, closed_by") == [("imbalance", None)]
    for machine in ("quiet_first_day", "warms_up"):
        assert (plant.alarms(machine), plant.status(machine)) == ([], "ok")


def test_a_machine_that_fails_within_one_time_bin_is_watched():
    def bench(name, last_minutes):
        return History(name, "acc", days=0.25, per_day=1440).overall(
            14, (360 - last_minutes) / 1440
        )

    plant = Scored(bench("fails", 3.5), bench("bumped", 2.5)).judge(0.25)
    assert plant.status("fails", "status, fault") == ("watch", "high_vibration")
    assert plant.status("bumped") == "learning"
