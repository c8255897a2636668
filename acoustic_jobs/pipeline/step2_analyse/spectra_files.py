"""A worker's job: reads a batch of recordings from the archive, and writes their spectra."""

from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, suppress
from functools import partial

import pyarrow as pa
from fsspec.implementations.local import LocalFileSystem

from acoustic_jobs.archive.listing import open_location
from acoustic_jobs.archive.stored_file import FileChangedError, version_of
from acoustic_jobs.errors import BadRecordingError
from acoustic_jobs.execution.read_ahead import cached_ahead, read_ahead
from acoustic_jobs.execution.workers import Failure, guarded
from acoustic_jobs.filesystems import fresh_info
from acoustic_jobs.fleet.plan import analysis_plan
from acoustic_jobs.lake.arrow_rows import (
    rows_without,
    with_column,
)
from acoustic_jobs.lake.storage.retry import (
    is_in_cold_storage,
    is_store_failure,
    is_transient,
    retried,
)
from acoustic_jobs.lake.storage.store import PATIENCE_S
from acoustic_jobs.lake.tables.recordings import SPECTRA
from acoustic_jobs.lake.tables.schema import TIME
from acoustic_jobs.lake.writer import Lake
from acoustic_jobs.pipeline.step1_plan.ledger import Reading, started_at
from acoustic_jobs.pipeline.step2_analyse.batches import PartJob, PartResult
from acoustic_jobs.pipeline.step2_analyse.failed_copies import why_worse
from acoustic_jobs.pipeline.step2_analyse.recording import (
    AnalysedRecording,
    Excerpt,
    analyse_excerpts,
    read_excerpts,
    spectra_table,
)
from acoustic_jobs.pipeline.step2_analyse.sensor_rows import Backlog, Row

_REQUESTS_AT_ONCE = 32
# Up to here, sharing the interpreter with a thread that reads costs more than the reading.
_SMALL_FILE_BYTES = 2**20
# After this many transient failures in a row the archive is down, and waiting for each is no use.
_MOST_FAILURES_IN_A_ROW = 8

_Analysed = tuple[Reading, AnalysedRecording]


def write_parts(lake: Lake, archive: str, batch: list[PartJob]) -> list[PartResult | Failure]:
    """Fetching, analysing and writing overlap."""
    writes: list[Future[PartResult | Failure]] = []
    with (
        closing(_Reader(archive, batch)) as reader,
        ThreadPoolExecutor(_REQUESTS_AT_ONCE if lake.store.is_remote else 1) as writers,
    ):
        for number, job in enumerate(batch):
            if reader.has_given_up and job.machine.name != batch[number - 1].machine.name:
                reader.try_once_more(batch[number:])
            result, rows = reader.analyse_part(job)
            write = partial(_write_part, lake, job, spectra_table(rows))
            writes.append(writers.submit(guarded, write, result))
    return [write.result() for write in writes]


def try_reading(archive: str, job: PartJob) -> None:
    """Analyses and writes nothing: it shows whether these files crash a worker."""
    with closing(_Reader(archive, [job])) as reader:
        reader.analyse_part(job)


class _Reader:
    """Analyses the parts of a batch, which must be asked for in order."""

    def __init__(self, archive: str, batch: list[PartJob]) -> None:
        self._fs, self._root = open_location(archive)
        machines = {job.machine.name: job.machine for job in batch}
        self._plans = {name: analysis_plan(machine) for name, machine in machines.items()}
        self._failures: list[str] = []
        self._fetch_ahead(batch)

    @property
    def has_given_up(self) -> bool:
        return len(self._failures) >= _MOST_FAILURES_IN_A_ROW

    def try_once_more(self, rest: list[PartJob]) -> None:
        """It may be that only one machine's folder is down."""
        self._failures.pop(0)
        self.close()
        self._fetch_ahead(rest)

    def close(self) -> None:
        self._fetched.close()

    def _fetch_ahead(self, batch: list[PartJob]) -> None:
        due = [
            (job, reading)
            for job in batch
            for reading in job.change.readings
            if reading.file.path not in job.crashers
        ]
        recordings = ((reading.file.size, self._excerpts(job, reading)) for job, reading in due)
        if not isinstance(self._fs, LocalFileSystem):
            self._fetched = read_ahead(recordings, depth=_REQUESTS_AT_ONCE)
        elif any(reading.file.size > _SMALL_FILE_BYTES for _, reading in due):
            self._fetched = read_ahead(recordings, depth=1)
        else:
            paths = [self._located(reading.file.path) for _, reading in due]
            self._fetched = cached_ahead(paths, (excerpts for _, excerpts in recordings))

    def analyse_part(self, job: PartJob) -> tuple[PartResult, list[Row]]:
        result, rows = PartResult(rejected=dict(job.crashers)), []
        for reading, recording in self._recordings(job, result):
            result.analysed.append(reading.file.path)
            result.audio_s += recording.duration_s
            for row in recording.rows:
                hint = job.hints(row["observed_at"]) if job.hints else None
                origin = {"signature": reading.signature, "file_note": recording.note}
                rows.append(row | origin | {"logged_rpm": hint})
        return result, rows

    def _recordings(self, job: PartJob, result: PartResult) -> Iterator[_Analysed]:
        """Those that could be analysed. `result` takes the others."""
        backlog, begun = Backlog(self._plans[job.machine.name]), []
        for reading in job.change.readings:
            if (path := reading.file.path) in job.crashers:
                continue
            if self.has_given_up:
                result.unread[path] = self._failures[-1]
            elif recording := self._analyse_or_record_failure(job, reading, result, backlog):
                begun.append((reading, recording))
            if backlog.is_full:
                yield from self._finished(job, begun, backlog, result)
                begun = []
        yield from self._finished(job, begun, backlog, result)

    def _finished(
        self, job: PartJob, begun: list[_Analysed], backlog: Backlog, result: PartResult
    ) -> list[_Analysed]:
        with suppress(Exception):
            backlog.fill()
            return begun
        # Alone, each shows whether the error was its own.
        return [
            (reading, recording)
            for reading, _ in begun
            if (recording := self._analyse_or_record_failure(job, reading, result, None))
        ]

    def _analyse_or_record_failure(
        self, job: PartJob, reading: Reading, result: PartResult, backlog: Backlog | None
    ) -> AnalysedRecording | None:
        path = reading.file.path
        try:
            recording = self._analyse_with_retries(job, reading, backlog)
        except BadRecordingError as error:
            result.rejected[path] = str(error)
        except Exception as error:
            if is_in_cold_storage(error):
                result.cold.append(path)
            elif is_store_failure(error):
                result.unread[path] = str(error) or type(error).__name__
                self._failures += [result.unread[path]] if is_transient(error) else []
            elif isinstance(error, ArithmeticError | ValueError | IndexError):
                result.rejected[path] = (
                    f"it could not be analysed ({type(error).__name__}: {error})"
                )
            else:
                result.unread[path] = f"{type(error).__name__}: {error}"
        else:
            self._failures.clear()
            result.postponed += [] if recording else [path]
            return recording
        return None

    def _analyse_with_retries(
        self, job: PartJob, reading: Reading, backlog: Backlog | None
    ) -> AnalysedRecording | None:
        """None for a file that has been changed or removed since it was listed.

        With no backlog, this is the file's second reading, which was not fetched ahead.
        """
        fetched = [next(self._fetched)] if backlog else []

        def attempt() -> AnalysedRecording | None:
            try:
                return analyse_excerpts(
                    fetched.pop() if fetched else self._excerpts(job, reading),
                    job.machine,
                    self._plans[job.machine.name],
                    path=reading.file.path,
                    started_at=started_at(reading),
                    sensor=reading.file.sensor,
                    rpm_hint=job.hints,
                    backlog=backlog,
                )
            except (FileChangedError, FileNotFoundError):
                if self._is_as_listed(reading):
                    raise
                return None

        patience_s = 0 if self._failures else PATIENCE_S
        try:
            return attempt()
        except Exception as error:
            if not (patience_s and is_transient(error)):
                raise
        # Only now, since setting up retries takes a twentieth of a short clip's time.
        return retried(attempt, patience_s)

    def _is_as_listed(self, reading: Reading) -> bool:
        """A worker that does not see the archive at all must not take its files for expired."""
        with suppress(FileNotFoundError):
            info = fresh_info(self._fs, self._located(reading.file.path))
            return reading.file.version.partition("+")[0] == version_of(info)
        return not self._fs.exists(self._root)

    def _excerpts(self, job: PartJob, reading: Reading) -> Iterator[Excerpt]:
        file = reading.file
        return read_excerpts(
            self._fs,
            self._located(file.path),
            file.size,
            job.machine,
            self._plans[job.machine.name],
            sidecar=file.sidecar and self._located(file.sidecar),
        )

    def _located(self, path: str) -> str:
        return f"{self._root.rstrip('/')}/{path}"


def _write_part(lake: Lake, job: PartJob, fresh: pa.Table, result: PartResult) -> PartResult:
    change = job.change
    if change.exists:
        stored = lake.read_file(SPECTRA, change.path)
        gone, read = set(change.drops), set(result.analysed)
        for reading in (each for each in change.readings if each.file.path in read):
            if reason := why_worse(reading, stored, fresh):
                result.analysed.remove(reading.file.path)
                result.rejected[reading.file.path] = reason
            else:
                gone |= {reading.file.path, reading.replaces or reading.file.path}
        result.kept = sorted(result.rejected.keys() & {*stored["path"].to_pylist()})
        fresh = rows_without(fresh, "path", result.rejected)
        staying = rows_without(stored, "path", gone)
        fresh = pa.concat_tables([_moved(staying, change.moves), fresh])
    result.version = lake.write_file(SPECTRA, change.path, fresh)
    return result


def _moved(rows: pa.Table, starts_us: dict[str, int]) -> pa.Table:
    """Gives recordings a new start. Doing so twice is no different, so a job can be repeated."""
    if not starts_us:
        return rows
    paths, times_us = rows["path"].to_pylist(), rows["observed_at"].cast(pa.int64()).to_pylist()
    firsts_us = dict(sorted(zip(paths, times_us, strict=True), reverse=True))
    moved_us = [
        time - firsts_us[path] + starts_us.get(path, firsts_us[path])
        for path, time in zip(paths, times_us, strict=True)
    ]
    return with_column(rows, "observed_at", pa.array(moved_us, TIME))
