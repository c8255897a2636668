"""The backfill flow."""

from datetime import date

from prefect import flow

from acoustic_jobs.execution.dask_workers import DaskWorkers
from acoustic_jobs.flows.checked_fleet import fleet_named
from acoustic_jobs.flows.nightly import run_pipeline
from acoustic_jobs.flows.tasks import conclude
from acoustic_jobs.pipeline.request import Request
from acoustic_jobs.pipeline.run import open_run
from acoustic_jobs.pipeline.summary import Summary


@flow(name="backfill", persist_result=False)
def backfill(
    fleet: str = "fleet.toml",
    lake: str | None = None,
    machines: list[str] | None = None,
    first_day: date | None = None,
    last_day: date | None = None,
    from_audio: bool = False,
) -> Summary:
    """Rebuild band energies, baselines and scores from stored spectra.

    Args:
        fleet: The fleet file.
        lake: A folder or URL, in place of the fleet file's.
        machines: Their names. By default, all.
        first_day: The first day to rebuild. Scores are redone from then to the end.
        last_day: The last day to rebuild.
        from_audio: Read the audio that the archive still holds again.
    """
    request = Request.backfill(machines, first_day, last_day, from_audio)
    settings = fleet_named(fleet, lake)
    with open_run(settings, request, DaskWorkers(settings)) as run:
        run_pipeline(run)
    return conclude(run.summary)
