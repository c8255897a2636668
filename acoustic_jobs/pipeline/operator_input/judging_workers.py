"""Workers for the commands that judge a fleet, but run no flow."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from acoustic_jobs.execution.dask_workers import DaskWorkers
from acoustic_jobs.execution.workers import Workers
from acoustic_jobs.fleet.settings import Fleet
from acoustic_jobs.pipeline.step1_plan import stock


@contextmanager
def judging_workers(fleet: Fleet) -> Iterator[Workers]:
    """Those of a run, if the fleet is large. A small one is judged in this process."""
    if len(fleet.machines) <= stock.MOST_MACHINES_WITHOUT_WORKERS:
        yield Workers()
        return
    with closing(DaskWorkers(fleet)) as workers:
        workers.start([])
        yield workers
