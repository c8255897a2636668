"""Hands jobs to workers, a few at a time. A job that fails or kills its worker stops no other."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any, TypeVar

from acoustic_jobs.errors import RunError, SettingsError
from acoustic_jobs.lake.storage.errors import LakeChangedError, LeaseError
from acoustic_jobs.lake.storage.retry import is_store_failure
from acoustic_jobs.lake.writer import Lake

Job = TypeVar("Job")
Result = TypeVar("Result")

IN_FLIGHT_PER_WORKER = 2
ATTEMPTS_ALONE = 2
_CHECK_EVERY_S = 10.0
_REQUEST_THREADS = 16

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Failure:
    """A job's error as text, because not every exception can be pickled."""

    message: str
    killed_worker: bool = False
    lake_changed: bool = False


class Workers:
    """Runs each job at once, in this process. Subclasses run them elsewhere."""

    count = 1
    # Whether there are others than this process that can take jobs now.
    is_started = False

    def start(self, warm_ups: Sequence[Callable[[], None]]) -> None:
        """Returns once every worker has run every warm-up job. It may be called again."""

    def submit(self, job: Callable[[], Result]) -> Future[Result]:
        future: Future[Result] = Future()
        future.set_result(job())
        return future

    def result_of(self, future: Future[Result]) -> Result:
        return future.result()

    def is_worker_crash(self, error: BaseException) -> bool:
        """Whether a future's error means that its worker died."""
        return False

    def check_alive(self) -> None:
        """Raises RunError if no job can be expected to finish."""

    def dismiss(self) -> None:
        """No more jobs will come, so the workers may shut down in the background."""

    def close(self) -> None:
        pass


def guarded(action: Callable[[Job], Result], job: Job) -> Result | Failure:
    """Gives a job's error as a Failure. Only a lost lease is raised, since it ends the run."""
    try:
        return action(job)
    except LeaseError:
        raise
    except Exception as error:
        if isinstance(error, RunError | SettingsError) or is_store_failure(error):
            return Failure(str(error), lake_changed=isinstance(error, LakeChangedError))
        logger.exception("An unexpected error; please report it.")
        return Failure(f"{type(error).__name__}: {error}")


def run_jobs(
    workers: Workers,
    action: Callable[[Job], Result],
    jobs: Iterable[Job],
) -> Iterator[tuple[Job, Result | Failure]]:
    """Yields in order of completion. `jobs` is consumed only as workers come free."""
    waiting = iter(jobs)
    running: dict[Future[Any], Job] = {}
    interrupted: list[Job] = []
    while True:
        for job in islice(waiting, IN_FLIGHT_PER_WORKER * workers.count - len(running)):
            running[workers.submit(partial(guarded, action, job))] = job
        if not running:
            break
        for future in _finished(workers, running):
            job = running.pop(future)
            if (error := future.exception()) and workers.is_worker_crash(error):
                interrupted.append(job)
            else:
                yield job, workers.result_of(future)
    # A crash fails every job on that worker, so each is run again alone to find the cause.
    for job in interrupted:
        yield job, run_alone(workers, action, job)


def run_all(
    workers: Workers, action: Callable[[Job], Result], jobs: Iterable[Job]
) -> Iterator[tuple[Job, Result]]:
    """The same, for jobs of which none may fail."""
    for job, result in run_jobs(workers, action, jobs):
        if isinstance(result, Failure):
            raise (LakeChangedError if result.lake_changed else RunError)(result.message)
        yield job, result


def run_alone(workers: Workers, action: Callable[[Job], Result], job: Job) -> Result | Failure:
    for _ in range(ATTEMPTS_ALONE):
        future = workers.submit(partial(guarded, action, job))
        _finished(workers, [future])
        if not ((error := future.exception()) and workers.is_worker_crash(error)):
            return workers.result_of(future)
    return Failure("its worker died each time. Is there memory enough?", killed_worker=True)


def pack(
    items: Sequence[Job], weight: Callable[[Job], float], *, most: float, workers: int
) -> list[list[Job]]:
    """Batches of at most that weight, or of one item, and enough of them for every worker."""
    most = min(most, sum(map(weight, items)) / workers)
    packs: list[list[Job]] = []
    held = 0.0
    for item in items:
        if not packs or held + weight(item) / 2 > most:
            packs.append([])
            held = 0.0
        packs[-1].append(item)
        held += weight(item)
    return packs


def run_packs(
    workers: Workers,
    action: Callable[[list[Job]], list[Result | Failure]],
    packs: Iterable[list[Job]],
) -> Iterator[tuple[Job, Result | Failure]]:
    """`action` gives a result per item. A batch that fails as a whole is retried item by item."""
    singles: list[list[Job]] = []
    for items, results in run_jobs(workers, action, packs):
        if not isinstance(results, Failure):
            yield from zip(items, results, strict=True)
        elif len(items) == 1:
            yield items[0], results
        else:
            singles += [[item] for item in items]
    if singles:
        yield from run_packs(workers, action, singles)


def side_by_side(
    lake: Lake, action: Callable[[Job], Result], items: Sequence[Job]
) -> list[Result | Failure]:
    """Applies `action` to each item, on threads if the lake is remote, to hide its latency."""
    if not lake.store.is_remote or len(items) < 2:
        return [guarded(action, item) for item in items]
    with ThreadPoolExecutor(_REQUEST_THREADS) as threads:
        return list(threads.map(partial(guarded, action), items))


def _finished(workers: Workers, futures: Iterable[Future[Any]]) -> set[Future[Any]]:
    while not (done := wait(futures, _CHECK_EVERY_S, FIRST_COMPLETED).done):
        workers.check_alive()
    return done
