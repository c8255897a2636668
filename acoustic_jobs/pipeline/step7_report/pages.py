"""Keeps the HTML report in step with the worklist. Its modules load only when they are needed."""

from collections.abc import Iterator
from functools import partial
from itertools import chain, islice
from typing import TYPE_CHECKING

from acoustic_jobs.execution.workers import Workers, run_all
from acoustic_jobs.fleet.settings import Fleet

if TYPE_CHECKING:
    from acoustic_jobs.report.rendering import PageJob
    from acoustic_jobs.report.site import Draw, Drawn


def write_report(fleet: Fleet, workers: Workers | None = None) -> str:
    """Gives the index page's path or URL. `workers` share the drawing, as their last job."""
    from acoustic_jobs.report import site

    return site.write_report(fleet, spread=partial(_spread, workers))


def refresh_report(fleet: Fleet, workers: Workers | None = None) -> str | None:
    """The same, but only where a report of ours is already there."""
    from acoustic_jobs.report.destination import INDEX, Destination, default_location

    location = default_location(fleet)
    return write_report(fleet, workers) if Destination.has_report_file(location, INDEX) else None


def _spread(
    workers: Workers | None, draw: "Draw", packs: Iterator[list["PageJob"]]
) -> Iterator[tuple[list["PageJob"], "Drawn"]]:
    """Pages come back to be written here: workers need not see the report's folder."""
    # One pack is drawn in less time than a worker takes to compile the templates.
    first = list(islice(packs, 2))
    if workers and not first[1:]:
        workers.dismiss()
    drawers = workers if workers and workers.is_started else Workers()
    return run_all(drawers, draw, chain(first, packs))
