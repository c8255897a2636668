"""Runs a flow from a command, with a Prefect server for as long as it takes."""

import logging
import os
import time
import warnings
from importlib import import_module

from acoustic_jobs.fleet.settings import Fleet
from acoustic_jobs.flows.checked_fleet import handed_over
from acoustic_jobs.pipeline.summary import Summary, TroubledRunError


def launch(name: str, fleet: Fleet, **parameters: object) -> Summary:
    """Calls the flow `name` of the module `name`. The summary also tells of what went wrong."""
    began = time.perf_counter()
    # The command prints its own progress, summary and errors. Prefect reads this on import.
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")
    logging.raiseExceptions = False
    # With a read-only home, the embedded server uses a temporary folder instead.
    warnings.filterwarnings("ignore", "Failed to create the Prefect home directory")
    from acoustic_jobs.flows.server import prefect_server

    flow = getattr(import_module(f"{__package__}.{name}"), name)
    with prefect_server(), handed_over(fleet) as named:
        prefect_start_s = time.perf_counter() - began
        try:
            summary: Summary = flow(**named, **parameters)
        except TroubledRunError as error:
            summary = error.summary
    summary.seconds["start-up"] += prefect_start_s
    return summary
