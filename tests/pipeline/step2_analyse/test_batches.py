from datetime import UTC, datetime, timedelta

import pytest

from acoustic_jobs.archive.machine_files import ArchivedFile
from acoustic_jobs.execution.read_ahead import BUDGET_BYTES, cached_ahead, read_ahead
from acoustic_jobs.execution.workers import Failure, Workers, pack, run_jobs
from acoustic_jobs.fleet.machine import Machine
from acoustic_jobs.lake.tables.bookkeeping import LEDGER
from acoustic_jobs.pipeline.step1_plan.ledger import LedgerPlan, Reading
from acoustic_jobs.pipeline.step2_analyse import sensor_rows
from acoustic_jobs.pipeline.step2_analyse.batches import (
    MOST_COST,
    MachineReadings,
    cost_of,
    share_out,
)
from acoustic_jobs.pipeline.warm_up import warm_up_analysis, warm_up_bands

START = datetime(2026, 3, 1, tzinfo=UTC)


def minutes(count, size):
    times = (START + timedelta(minutes=minute) for minute in range(count))
    readings = [Reading(ArchivedFile(str(at), "fan", None, at, size, ""), "") for at in times]
    plan = LedgerPlan(LEDGER.empty(), [], readings, [], [])
    return MachineReadings(Machine(name="fan"), plan, None, set())


@pytest.mark.parametrize(("count", "size"), [(8, 10**7), (1440, 10**7), (5000, 10**4)])
def test_every_file_is_in_one_bounded_batch_and_every_worker_has_some(count, size):
    machine = minutes(count, size)
    batches = share_out([machine], UTC, workers=4)
    parts = [job.change for batch in batches for job in batch]
    assert [reading for part in parts for reading in part.readings] == machine.plan.new
    assert len({part.path for part in parts}) == len(parts)
    assert all(len({each.file.started_at.day for each in part.readings}) == 1 for part in parts)
    costs = [sum(cost_of(each) for job in jobs for each in job.change.readings) for jobs in batches]
    assert max(costs) < MOST_COST + cost_of(machine.plan.new[0])
    loads = [0] * 4
    for cost in costs:
        loads[loads.index(min(loads))] += cost
    assert max(loads) < 1.1 * sum(costs) / 4


@pytest.mark.parametrize("count", [20, 480, 1440])
def test_from_a_bucket_workers_get_few_batches_and_equal_loads(count):
    batches = share_out([minutes(count, 10**7)], UTC, workers=2, remote=True)
    loads = [0, 0]
    for batch in batches:
        loads[loads.index(min(loads))] += sum(len(job.change.readings) for job in batch)
    assert sum(loads) == count
    assert abs(loads[0] - loads[1]) <= 2
    assert len(batches) <= 8


def test_jobs_are_drawn_only_as_workers_come_free():
    drawn, most_ahead = [], 0
    jobs = (drawn.append(number) or number for number in range(100))
    for done, _ in enumerate(run_jobs(Workers(), abs, jobs)):
        most_ahead = max(most_ahead, len(drawn) - done)
    assert (len(drawn), most_ahead) == (100, 2)


def test_a_failing_job_stops_no_other():
    results = dict(run_jobs(Workers(), lambda number: 6 // number, [2, 0, 3]))
    assert (results[2], results[3], type(results[0])) == (3, 2, Failure)


def test_packs_are_bounded_and_enough_for_all_workers():
    assert pack([1] * 6, float, most=100, workers=2) == [[1] * 3] * 2
    assert pack([1, 1, 9, 1], float, most=2, workers=1) == [[1, 1], [9], [1]]


@pytest.mark.parametrize(("size", "most"), [(1, 4), (BUDGET_BYTES // 2, 2), (2 * BUDGET_BYTES, 1)])
def test_reading_ahead_is_bounded_by_count_and_bytes(size, most):
    offered = []
    recordings = ((offered.append(number) or size, iter([])) for number in range(20))
    # One more than is held has been looked at, to learn its size.
    held = [len(offered) - done - 1 for done, _ in enumerate(read_ahead(recordings, depth=3))]
    assert (len(held), max(held)) == (20, most)


@pytest.mark.parametrize(
    "tach", [None, {"channel": 2}, {"channel": 2, "rpm_full_scale": 5000}, {"sidecar": ".csv"}]
)
def test_warm_ups_reach_the_order_spectrum_for_every_speed_source(tach, monkeypatch, tmp_path):
    """A cluster hides their errors, and would then merely start slowly."""
    sounds, analyse = [], sensor_rows.analyse_sounds
    monkeypatch.setattr(
        sensor_rows, "analyse_sounds", lambda *given: sounds.extend(given[0]) or analyse(*given)
    )
    machine = Machine(name="fan", rpm=1500, tach=tach)
    warm_up_analysis([machine], str(tmp_path))
    warm_up_bands(machine)
    assert sounds[0].rotation.revolutions[-1] == pytest.approx(3 * 25, rel=0.02)


def test_caching_ahead_gives_every_file_in_turn_though_some_are_gone(tmp_path):
    paths = [tmp_path / str(number) for number in range(12)]
    for path in paths[::2]:
        path.write_bytes(b"sound")
    given = cached_ahead([*map(str, paths)], (iter([path]) for path in paths))
    assert [next(pieces) for pieces in given] == paths
