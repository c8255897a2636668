"""A worker's job: takes in a machine's logs, labels its history, and finds which days changed."""

from dataclasses import dataclass, field, replace
from datetime import date
from functools import partial
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from acoustic_jobs.fleet.calibration import calibrations
from acoustic_jobs.fleet.machine import Machine
from acoustic_jobs.lake.edition import Edition
from acoustic_jobs.lake.errors import LakeChangedError
from acoustic_jobs.lake.ledger_tables import EVENTS, LEDGER, RECORDED_EVENTS, SENSORS, SPECTRA_INDEX
from acoustic_jobs.lake.paths import UNDATED, WHOLE, path_period, path_table
from acoustic_jobs.lake.schema import Table
from acoustic_jobs.lake.tables import (
    MAINTENANCE_LOG,
    OBSERVATIONS,
    OPERATING_LOG,
    RECORDINGS,
    SPECTRA,
    VERDICTS,
)
from acoustic_jobs.lake.writer import Lake
from acoustic_jobs.pipeline.arrow_rows import is_among
from acoustic_jobs.pipeline.band_files import BandJob, plan_band_files
from acoustic_jobs.pipeline.events import events_in_force
from acoustic_jobs.pipeline.log_changes import LogChange, merge_log
from acoustic_jobs.pipeline.observations import label_observations
from acoustic_jobs.pipeline.queries import digests_by
from acoustic_jobs.pipeline.recording_status import recording_status
from acoustic_jobs.pipeline.rescoring import WEIGHED_BY, weigh_days
from acoustic_jobs.pipeline.spectra_index import current_index
from acoustic_jobs.pipeline.summary import FileCounts, count_files
from acoustic_jobs.pipeline.workers import Failure, side_by_side

# Bands and scores are not made from these, or follow their changes by the days' digests.
_SOURCES = (SPECTRA, SPECTRA_INDEX, LEDGER, RECORDINGS, OPERATING_LOG, MAINTENANCE_LOG)
_SOURCE_NAMES = {table.name for table in (*_SOURCES, RECORDED_EVENTS, EVENTS, SENSORS, VERDICTS)}
# What a remount, a repair or a late log changes. With the rest as it was, no spectrum is read.
_NO_BEARING_ON_BANDS = [
    "state",
    "mounting",
    "in_baseline",
    "known_good",
    "repaired_at",
    "reference_from",
]


@dataclass(frozen=True)
class LabelJob:
    """`inputs` are the fingerprints that the machine will be published with."""

    machine: Machine
    timezone: str
    edition: Edition
    inputs: dict[str, Any]
    logs: dict[str, LogChange] = field(default_factory=dict)
    # None keeps the stored one.
    ledger: pa.Table | None = None
    # The files that this run dealt with, for its summary.
    handled: list[str] = field(default_factory=list)
    # The first and last day to rebuild, changed or not.
    forced: tuple[date, date] | None = None


@dataclass(frozen=True)
class Labelled:
    """`since` is the first day to score again: date.min for all, None for none."""

    edition: Edition
    inputs: dict[str, Any]
    band_jobs: list[BandJob]
    since: date | None
    # How much there is to score on each day.
    day_rows: dict[date, int]
    counts: FileCounts


def label_machines(lake: Lake, jobs: list[LabelJob]) -> list[Labelled | Failure]:
    return side_by_side(lake, partial(_label_resuming, lake), jobs)


def _label_resuming(lake: Lake, job: LabelJob) -> Labelled:
    try:
        return _label(job)
    except LakeChangedError:
        # A worker died in the middle of this same job.
        return _label(replace(job, edition=Edition(lake, job.machine.name)))


def _label(job: LabelJob) -> Labelled:
    edition, machine = job.edition, job.machine
    if _labels_stand(job):
        day_rows = weigh_days(machine, edition.read(OBSERVATIONS, columns=WEIGHED_BY))
        inputs = {"models": {}, **edition.inputs, **job.inputs}
        return Labelled(edition, inputs, [], _since(job, set()), day_rows, FileCounts())
    read_whole = OPERATING_LOG, MAINTENANCE_LOG, RECORDED_EVENTS, SPECTRA_INDEX, LEDGER
    edition.fetch_ahead(dict.fromkeys(read_whole))
    operating_log = _updated_log(edition, OPERATING_LOG, job.logs)
    logged_events = _updated_log(edition, MAINTENANCE_LOG, job.logs)
    events = events_in_force(logged_events, edition.read(RECORDED_EVENTS))
    index = current_index(edition).sort_by([(name, "ascending") for name in SPECTRA.key[1:]])
    ledger = edition.read(LEDGER) if job.ledger is None else job.ledger
    observations = label_observations(machine, job.timezone, index, operating_log, events)
    labelled = observations
    for name in ("quality", "file_note", "signature", "logged_rpm", "part", "part_version"):
        labelled = labelled.append_column(name, index[name])
    recordings = recording_status(labelled, ledger)

    for table, rows in ((SPECTRA_INDEX, index), (LEDGER, ledger), (EVENTS, events)):
        edition.replace(table, rows)
    edition.replace(SENSORS, _sensors(machine))
    months = _store_recordings(edition, RECORDINGS.rows(recordings))
    days = digests_by(labelled, "day")
    measured_from = digests_by(labelled.drop_columns(_NO_BEARING_ON_BANDS), "day")
    to_measure = _days_to_measure(job, measured_from)
    changed = to_measure | _differing(days, edition.inputs.get("days", {}))
    periods = {day[:7] for day in changed} | _damaged_months(edition)
    month = pc.utf8_slice_codeunits(observations["day"].cast(pa.string()), 0, 7)
    edition.replace(OBSERVATIONS, observations.filter(is_among(month, periods)), periods=periods)
    band_jobs = plan_band_files(
        edition, machine, labelled, changed=to_measure, relabelled=changed, months=periods
    )
    edition.flush()

    # Without its digest a month's models are learnt again, as a backfill asks.
    models = {
        at: each for at, each in edition.inputs.get("models", {}).items() if at not in periods
    }
    inputs = job.inputs | {
        "days": days,
        "measured": measured_from,
        "recordings": months,
        "models": models,
    }
    day_rows = weigh_days(machine, observations)
    is_read = is_among(recordings["path"], job.handled)
    is_labelled = pc.or_(is_read, is_among(recordings["last_day"], changed))
    counts = count_files(recordings.filter(is_read), recordings.filter(is_labelled))
    return Labelled(edition, inputs, band_jobs, _since(job, changed), day_rows, counts)


def _labels_stand(job: LabelJob) -> bool:
    """Nothing has changed but how the machine is scored."""
    edition = job.edition
    return (
        all(edition.inputs.get(key) == each for key, each in job.inputs.items() if key != "scoring")
        and job.ledger is None
        and not (job.logs or job.forced or edition.interrupted or edition.disagreeing)
    )


def _updated_log(edition: Edition, table: Table, changes: dict[str, LogChange]) -> pa.Table:
    stored = edition.read(table)
    if (change := changes.get(table.name)) is None:
        return stored
    rows = merge_log(table, stored, change)
    if table.is_dated:
        first = min(start for start, _ in change.spans.values()).date().replace(day=1)
        touched = pc.greater_equal(rows["time"].cast(pa.date32()), first)
        edition.replace(table, rows.filter(touched), first)
    else:
        edition.replace(table, rows)
    return rows


def _store_recordings(edition: Edition, recordings: pa.Table) -> dict[str, str]:
    """Rewrites the months that changed, and gives each month's digest."""
    days = recordings["started_at"].cast(pa.date32()).cast(pa.string())
    month = pc.utf8_slice_codeunits(days, 0, 7).fill_null(UNDATED)
    digests = digests_by(recordings.append_column("month", month), "month")
    periods = _differing(digests, edition.inputs.get("recordings", {}))
    periods |= {path_period(at) for at in edition.disagreeing if path_table(at) == RECORDINGS.name}
    edition.replace(RECORDINGS, recordings.filter(is_among(month, periods)), periods=periods)
    return digests


def _days_to_measure(job: LabelJob, days: dict[str, str]) -> set[str]:
    published = job.edition.inputs.get("measured", {})
    known = {*days, *published}
    if job.edition.inputs.get("bands") != job.inputs["bands"]:
        return known
    damaged = _damaged_months(job.edition)
    first, last = (day.isoformat() for day in job.forced or (date.max, date.min))
    return _differing(days, published) | {
        day for day in known if day[:7] in damaged or first <= day <= last
    }


def _since(job: LabelJob, changed_days: set[str]) -> date | None:
    edition = job.edition
    settings_differ = any(
        edition.inputs.get(key) != job.inputs[key] for key in ("bands", "scoring")
    )
    if settings_differ or WHOLE in _damaged_periods(edition):
        return date.min
    days = {*changed_days, *(f"{month}-01" for month in _damaged_months(edition))}
    return date.fromisoformat(min(days)) if days else None


def _damaged_periods(edition: Edition) -> set[str]:
    """Those in which a killed run, or somebody's hand, has changed a result."""
    return {path_period(at) for at in edition.disagreeing if path_table(at) not in _SOURCE_NAMES}


def _damaged_months(edition: Edition) -> set[str]:
    return {period[:7] for period in _damaged_periods(edition) if _is_month(period[:7])}


def _is_month(text: str) -> bool:
    return len(text) == 7 and text[4] == "-" and text.replace("-", "").isdigit()


def _differing(one: dict[str, str], other: dict[str, str]) -> set[str]:
    return {key for key, _ in one.items() ^ other.items()}


def _sensors(machine: Machine) -> pa.Table:
    rows = [
        {"machine": machine.name, "sensor": name, **calibration._asdict()}
        for name, sensor in machine.sensors.items()
        for calibration in calibrations(sensor)
    ]
    return pa.Table.from_pylist(rows, SENSORS.schema)
