"""Workers on Dask: a cluster of this run's own on loopback, or the scheduler the fleet names."""

import logging
import multiprocessing
import os
import signal
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from itertools import cycle, product
from tempfile import gettempdir
from typing import Any

from acoustic_jobs.errors import RunError
from acoustic_jobs.execution.outside_cluster import (
    check_scheduler,
    check_workers,
    pause_profilers,
    run_on_same_release,
)
from acoustic_jobs.execution.own_process import finish_imports, prepare_for_imports
from acoustic_jobs.execution.release import installed_release
from acoustic_jobs.execution.workers import Result, Workers
from acoustic_jobs.fleet.settings import Fleet

CONNECT_TIMEOUT_S = 30.0
WORKER_TIMEOUT_S = 120.0

_MIB = 2**20
_ONE_THREAD = ("OMP", "MKL", "OPENBLAS", "NUMBA")
_WORKER_ENVIRONMENT = {
    **{f"{library}_NUM_THREADS": 1 for library in _ONE_THREAD},
    # By default each recording's buffers go back to the system, and are faulted in again.
    "MALLOC_TRIM_THRESHOLD_": 256 * _MIB,
    "MALLOC_MMAP_THRESHOLD_": 32 * _MIB,
    "MALLOC_ARENA_MAX": 1,
    # A recording spans thousands of ordinary pages, whose addresses the processor cannot cache.
    "GLIBC_TUNABLES": "glibc.malloc.hugetlb=1",
    # One heap for all, so that each phase reuses what the last one freed.
    "ARROW_DEFAULT_MEMORY_POOL": "system",
}
# By default the client and the scheduler keep their last 1,000 messages, with the jobs in them.
_NO_MESSAGE_LOG = {"distributed.admin.low-level-log-length": 0}
_EMBEDDED_SETTINGS = {
    **_NO_MESSAGE_LOG,
    "distributed.nanny.pre-spawn-environ": _WORKER_ENVIRONMENT,
    # The pipeline does its own retries, to find which file crashes a worker.
    "distributed.scheduler.allowed-failures": 0,
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.interval": "1s",
    "distributed.admin.system-monitor.interval": "10s",
    "distributed.admin.system-monitor.gil.enabled": False,
    "distributed.admin.large-graph-warning-threshold": "1GB",
}


class DaskWorkers(Workers):
    """Nothing is imported or started until there is work."""

    def __init__(self, fleet: Fleet) -> None:
        self._fleet = fleet
        self._resources = ExitStack()
        self._shutdown: Future[None] | None = None
        self._client: Any = None
        self._executor: Any = None
        self._workers_seen_at = 0.0

    def submit(self, job: Callable[[], Result]) -> Future[Result]:
        future: Future[Result] = self._executor.submit(self._checked(job))
        return future

    def result_of(self, future: Future[Result]) -> Result:
        error = future.exception()
        if error and not isinstance(error, RunError) and self._fleet.dask_scheduler:
            # A worker that joined later may lack the package, and so fail to unpickle the job.
            check_workers(self._client, self._fleet.source)
        return future.result()

    def is_worker_crash(self, error: BaseException) -> bool:
        from distributed import KilledWorker

        return isinstance(error, KilledWorker)

    def check_alive(self) -> None:
        with suppress(OSError):
            if self._client.status == "running" and self._client.nthreads():
                self._workers_seen_at = time.monotonic()
        if time.monotonic() - self._workers_seen_at > WORKER_TIMEOUT_S:
            raise RunError("Dask has had no worker for minutes. The next run finishes this work.")

    def dismiss(self) -> None:
        self.is_started = False
        if not self._shutdown:
            self._shutdown = _in_background(self._resources.close)

    def close(self) -> None:
        self.dismiss()
        if self._shutdown:
            self._shutdown.result()

    def start(self, warm_ups: Sequence[Callable[[], None]]) -> None:
        address = self._fleet.dask_scheduler
        if not self.is_started:
            self._client = self._connect(address) if address else self._embed()
            self._executor = self._client.get_executor(pure=False)
            self.is_started = True
        threads = self._client.nthreads()
        self.count = sum(threads.values())
        # One worker compiles what Numba has not cached; the others then load it.
        first = list(zip(warm_ups, cycle(threads)))
        for turn in (first, [pair for pair in product(warm_ups, threads) if pair not in first]):
            warming = [
                self._client.submit(warm_up, workers=[name], allow_other_workers=True, pure=False)
                for warm_up, name in turn
            ]
            self._client.gather(warming, errors="skip")
        if not address:
            self._client.run(_tune_embedded_worker)
        self._workers_seen_at = time.monotonic()

    def _checked(self, job: Callable[[], Result]) -> Callable[[], Result]:
        if not self._fleet.dask_scheduler:
            return job
        return partial(run_on_same_release, installed_release(), job)

    def _connect(self, address: str) -> Any:
        import dask
        from distributed import Client

        self._resources.enter_context(dask.config.set(_NO_MESSAGE_LOG))
        try:
            client = Client(address, timeout=CONNECT_TIMEOUT_S, set_as_default=False)
            self._resources.enter_context(client)
            check_scheduler(client, self._fleet.source)
            client.wait_for_workers(1, timeout=WORKER_TIMEOUT_S)
        except (OSError, ValueError) as error:
            raise RunError(
                f"{self._fleet.source}: dask_scheduler: {error}. Start the scheduler at {address} "
                "and a worker, or remove the setting."
            ) from None
        check_workers(client, self._fleet.source)
        self._resources.enter_context(pause_profilers(client))
        return client

    def _embed(self) -> Any:
        import dask
        from dask.system import cpu_count
        from distributed import Client, LocalCluster

        self._resources.enter_context(dask.config.set(_EMBEDDED_SETTINGS))
        self._resources.callback(_restore_environment, dict(os.environ))
        with _children_ignore_ctrl_c():
            cluster = LocalCluster(
                n_workers=self._fleet.workers or cpu_count(),
                threads_per_worker=1,
                host="127.0.0.1",
                protocol="tcp://",
                scheduler_port=0,
                dashboard_address=None,
                scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
                memory_limit=0,
                local_directory=gettempdir(),
                silence_logs=logging.CRITICAL,
            )
        self._resources.enter_context(cluster)
        client = self._resources.enter_context(Client(cluster, set_as_default=False))
        client.run(prepare_for_imports)
        return client


@contextmanager
def _children_ignore_ctrl_c() -> Iterator[None]:
    """A terminal sends Ctrl-C to the workers too, but it is the run that must close them.

    Threads and processes that start in this block inherit its signal mask.
    """
    # The first lock starts multiprocessing's resource tracker, which unblocks SIGINT as it does.
    multiprocessing.get_context("spawn").Lock()
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _in_background(action: Callable[[], None]) -> Future[None]:
    thread = ThreadPoolExecutor(1)
    done = thread.submit(action)
    thread.shutdown(wait=False)
    return done


def _restore_environment(before: dict[str, str]) -> None:
    """Dask sets the workers' variables in this process too."""
    for name in _WORKER_ENVIRONMENT:
        if name in before:
            os.environ[name] = before[name]
        else:
            os.environ.pop(name, None)


def _tune_embedded_worker() -> None:
    import pyarrow as pa

    pa.set_cpu_count(1)
    finish_imports()
