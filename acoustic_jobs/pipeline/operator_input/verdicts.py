"""Verdicts and thresholds. Either one has the fleet judged again."""

from datetime import UTC, datetime
from functools import partial
from typing import Any

import pyarrow as pa

from acoustic_jobs.errors import RunError
from acoustic_jobs.execution.workers import Failure, Workers, guarded
from acoustic_jobs.fleet.settings import Fleet
from acoustic_jobs.lake.arrow_rows import rows_without
from acoustic_jobs.lake.tables.recordings import THRESHOLDS, VERDICTS
from acoustic_jobs.lake.transaction import Transaction
from acoustic_jobs.lake.writer import Lake, writing
from acoustic_jobs.pipeline.judged_times import last_through
from acoustic_jobs.pipeline.operator_input.publishing import publish_record
from acoustic_jobs.pipeline.step6_judge.worklist import judge
from acoustic_jobs.pipeline.step7_report.pages import refresh_report
from acoustic_jobs.query.ownership import claim_lake
from acoustic_jobs.scoring.stored_machines import survey


def store_verdict(fleet: Fleet, verdict: dict[str, Any], workers: Workers | None = None) -> None:
    """Keeps a row of VERDICTS, in place of any on the same alarm, and judges the fleet again."""
    with writing(fleet.required("lake"), "verdict") as lake:
        claim_lake(fleet, lake)
        transaction = Transaction(lake, verdict["machine"])
        others = rows_without(transaction.read(VERDICTS), "alarm_id", [verdict["alarm_id"]])
        row = pa.Table.from_pylist([verdict], VERDICTS.schema)
        transaction.replace(VERDICTS, pa.concat_tables([others, row]))
        publish_record(transaction)
        _rejudge(fleet, lake, workers)


def store_threshold(
    fleet: Fleet, threshold: float, budget: float | None, workers: Workers | None = None
) -> None:
    """Keeps a row of THRESHOLDS, and judges the fleet again."""
    with writing(fleet.required("lake"), "calibrate") as lake:
        claim_lake(fleet, lake)
        transaction = Transaction(lake, None)
        row = {"set_at": datetime.now(UTC), "threshold": threshold, "budget": budget}
        transaction.append(THRESHOLDS, pa.Table.from_pylist([row], THRESHOLDS.schema))
        publish_record(transaction)
        _rejudge(fleet, lake, workers)


def _rejudge(fleet: Fleet, lake: Lake, workers: Workers | None) -> None:
    transaction = Transaction(lake, None)
    through = last_through(transaction) or datetime.now(UTC)
    stored = survey(lake.store, lake.machines())
    transaction.publish(judge(fleet, transaction, stored, through, force=True, workers=workers))
    if isinstance(written := guarded(partial(refresh_report, workers=workers), fleet), Failure):
        raise RunError(f"The lake is up to date, but the report is not: {written.message}")
