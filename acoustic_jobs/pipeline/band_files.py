"""Plans and writes one period's bands, tones and features, measuring only the days that changed."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from acoustic_jobs.fleet.machine import Machine
from acoustic_jobs.lake.band_tables import BAND_ENERGIES, TONES
from acoustic_jobs.lake.edition import Edition
from acoustic_jobs.lake.errors import LakeChangedError
from acoustic_jobs.lake.ledger_tables import FEATURES
from acoustic_jobs.lake.paths import file_path, path_period, path_table
from acoustic_jobs.lake.schema import Table
from acoustic_jobs.lake.tables import OBSERVATIONS, SPECTRA
from acoustic_jobs.lake.writer import Lake
from acoustic_jobs.pipeline.arrow_rows import rows_with, rows_without
from acoustic_jobs.pipeline.workers import Failure, side_by_side

# A month with more observation rows has a file for each day, or it would not fit in memory.
MOST_ROWS_IN_A_MONTH_FILE = 4000
_SPECTRA_AT_ONCE = 500
_TABLES = {table.name: table for table in (BAND_ENERGIES, TONES, FEATURES)}


@dataclass
class BandJob:
    """`period` is a month or a day. `stored` are its files so far, and `paths` those to be."""

    machine: Machine
    period: str
    # For each day, the rows that each file of spectra has for it.
    parts: dict[date, dict[str, int]] = field(default_factory=dict)
    # Days to be measured again. The bands of others may only need a new state or mounting.
    changed: set[date] = field(default_factory=set)
    is_relabelled: bool = False
    stored: list[str] = field(default_factory=list)
    paths: dict[str, dict[str, str]] = field(default_factory=dict)
    # Of the files that it is made from: the month's observations, the spectra, and those stored.
    versions: dict[str, str] = field(default_factory=dict)

    @property
    def rows(self) -> int:
        """How many spectra are to be measured."""
        return sum(sum(self.parts.get(day, {}).values()) for day in self.changed)


def plan_band_files(
    edition: Edition,
    machine: Machine,
    labelled: pa.Table,
    *,
    changed: set[str],
    relabelled: set[str],
    months: set[str],
) -> list[BandJob]:
    """Announces what the jobs will write, and stages the removal of periods that are no more.

    `labelled` is the machine's OBSERVATIONS with each row's `part`. Days are in ISO form.
    """
    grouped = labelled.group_by(["day", "state", "mounting", "part"], use_threads=False)
    groups: dict[str, list[tuple[date, str, str, str, int]]] = defaultdict(list)
    counted = grouped.aggregate([([], "count_all")])
    for group in zip(*(column.to_pylist() for column in counted.columns), strict=True):
        groups[group[0].isoformat()[:7]].append(group)

    jobs: dict[str, BandJob] = {}
    for month in sorted(months):
        is_split = sum(group[-1] for group in groups[month]) > MOST_ROWS_IN_A_MONTH_FILE
        for day, state, mounting, part, rows in groups[month]:
            period = day.isoformat() if is_split else month
            job = jobs.setdefault(period, BandJob(machine, period))
            parts = job.parts.setdefault(day, {})
            parts[part] = parts.get(part, 0) + rows
            place = {"machine": machine.name, "state": state, "mounting": mounting}
            for table in _TABLES.values():
                partition = {name: place[name] for name in table.partitions}
                job.paths[file_path(table, period, partition)] = partition
    for text in changed | relabelled:
        if job_of_day := jobs.get(text) or jobs.get(text[:7]):
            if text in changed:
                job_of_day.changed.add(date.fromisoformat(text))
            else:
                job_of_day.is_relabelled = True

    reshaped = set()
    for table in _TABLES.values():
        for path in edition.versions(table):
            if (period := path_period(path)) in jobs:
                jobs[period].stored.append(path)
            elif period[:7] in months:
                edition.put(table, path, table.empty())
                reshaped.add(period[:7])
    for job in jobs.values():
        if not job.stored and job.period[:7] in reshaped:
            job.changed |= set(job.parts)
    needed = [job for job in jobs.values() if job.changed or job.is_relabelled]
    tables = OBSERVATIONS, SPECTRA, *_TABLES.values()
    sources = {at: version for table in tables for at, version in edition.versions(table).items()}
    for job in needed:
        if not job.changed:
            # Tones and features have no labels.
            job.stored = [*filter(_holds_bands, job.stored)]
            job.paths = {path: job.paths[path] for path in filter(_holds_bands, job.paths)}
        used = [_observations_path(job), *(part for day in job.parts.values() for part in day)]
        job.versions = {path: sources[path] for path in (*used, *job.stored)}
    edition.announce(path for job in needed for path in (*job.stored, *job.paths))
    return needed


def write_band_files(lake: Lake, jobs: list[BandJob]) -> list[dict[str, str | None] | Failure]:
    """For each job, the new version of each file that it wrote or removed."""
    return side_by_side(lake, partial(_write_period, lake), jobs)


def _write_period(lake: Lake, job: BandJob) -> dict[str, str | None]:
    days = set(job.parts)
    sources = [_observations_path(job), *next(_handfuls(job, days & job.changed), [])]
    _, stored = lake.store.together(
        partial(lake.files.fetch_ahead, {path: job.versions[path] for path in sources}),
        lambda: _stored_rows(lake, job) if days - job.changed else {},
    )
    observations = _read(lake, job, OBSERVATIONS, _observations_path(job))
    kept = {path: rows_without(rows, "day", job.changed) for path, rows in stored.items()}
    measured = _measure(lake, job, observations, days & job.changed if stored else days)
    whole = {
        name: pa.concat_tables([*(kept[at] for at in kept if path_table(at) == name), rows])
        for name, rows in zip(_TABLES, measured, strict=True)
    }
    if job.is_relabelled:
        whole[BAND_ENERGIES.name] = _relabelled(whole[BAND_ENERGIES.name], observations)

    def write(path: str) -> str | None:
        rows = whole[path_table(path)]
        for name, value in job.paths[path].items():
            if not pc.all(is_here := pc.equal(rows[name], value)).as_py():
                rows = rows.filter(is_here)
        return lake.write_file(_table_of(path), path, rows)

    # Rows leave their old file before they enter a new one, so that no glob finds them twice.
    may_move = sum(map(_holds_bands, {*job.stored, *job.paths})) > 1
    intact = {at for at in kept if len(kept[at]) == len(stored[at]) and not job.is_relabelled}
    gone = [at for at in job.stored if at not in job.paths or (may_move and at not in intact)]
    lake.change(dict.fromkeys(gone))
    versions = lake.store.each(write, job.paths)
    return dict.fromkeys(gone) | dict(zip(job.paths, versions, strict=True))


def _read(lake: Lake, job: BandJob, table: Table, path: str) -> pa.Table:
    return lake.read_file(table, path, version=job.versions[path])


def _stored_rows(lake: Lake, job: BandJob) -> dict[str, pa.Table]:
    """By path. None at all if a worker has died in the middle of this same job."""
    try:
        stored = lake.store.each(lambda at: _read(lake, job, _table_of(at), at), job.stored)
    except LakeChangedError:
        return {}
    return dict(zip(job.stored, stored, strict=True))


def _relabelled(bands: pa.Table, observations: pa.Table) -> pa.Table:
    key, labels = list(OBSERVATIONS.key), ["state", "mounting"]
    labelled = observations.select([*key, *labels])
    return bands.drop_columns(labels).join(labelled, key, join_type="inner", use_threads=False)


def _measure(lake: Lake, job: BandJob, observations: pa.Table, days: set[date]) -> list[pa.Table]:
    from acoustic_jobs.pipeline.band_energies import measure_bands

    observations = rows_with(observations, "day", days)
    measured = [tuple(table.empty() for table in _TABLES.values())]
    for parts in _handfuls(job, days):
        spectra = pa.concat_tables(lake.store.each(partial(_read, lake, job, SPECTRA), parts))
        theirs = observations.filter(pc.is_in(observations["path"], spectra["path"].unique()))
        measured.append((*measure_bands(job.machine, spectra, theirs), _features(spectra, theirs)))
    return [pa.concat_tables(pieces) for pieces in zip(*measured, strict=True)]


def _features(spectra: pa.Table, observations: pa.Table) -> pa.Table:
    key = list(SPECTRA.key)
    places = spectra.select(key).append_column("place", pa.array(np.arange(len(spectra))))
    scored = observations.filter(observations["scored"]).select([*key, "day"])
    rows = scored.join(places, key, join_type="inner", use_threads=False)
    return FEATURES.rows(rows.append_column("features", spectra["features"].take(rows["place"])))


def _handfuls(job: BandJob, days: set[date]) -> Iterator[list[str]]:
    sizes: dict[str, int] = defaultdict(int)
    for day in days:
        for part, rows in job.parts[day].items():
            sizes[part] += rows
    handful: list[str] = []
    for part in sorted(sizes):
        handful.append(part)
        if sum(sizes[each] for each in handful) >= _SPECTRA_AT_ONCE:
            yield handful
            handful = []
    if handful:
        yield handful


def _observations_path(job: BandJob) -> str:
    return file_path(OBSERVATIONS, job.period[:7], {"machine": job.machine.name})


def _holds_bands(path: str) -> bool:
    return path_table(path) == BAND_ENERGIES.name


def _table_of(path: str) -> Table:
    return _TABLES[path_table(path)]
