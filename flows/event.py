"""The flow that records a maintenance event, and backfills what it changes."""

from prefect import flow

from acoustic_jobs.execution.dask_workers import DaskWorkers
from acoustic_jobs.flows.checked_fleet import fleet_named
from acoustic_jobs.flows.nightly import run_pipeline
from acoustic_jobs.flows.tasks import as_task, conclude
from acoustic_jobs.pipeline.operator_input.events import record_event, withdraw_event
from acoustic_jobs.pipeline.request import Request
from acoustic_jobs.pipeline.run import open_run
from acoustic_jobs.pipeline.step3_label.events import Event
from acoustic_jobs.pipeline.summary import Summary


@flow(name="event", persist_result=False)
def event(fleet: str, lake: str | None, row: Event, withdraw: bool = False) -> Summary:
    """Record or withdraw a row of the maintenance log, as `parse_event` gives it."""
    settings = fleet_named(fleet, lake)
    request = Request("event", machines=[row["machine"]])
    with open_run(settings, request, DaskWorkers(settings)) as run:
        as_task(withdraw_event if withdraw else record_event)(run, row)
        run_pipeline(run)
    return conclude(run.summary)
