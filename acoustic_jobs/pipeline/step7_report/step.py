"""Refreshes the HTML report, and stores the run's summary."""

from functools import partial

from acoustic_jobs.errors import without_passwords
from acoustic_jobs.execution.workers import Failure, guarded
from acoustic_jobs.lake.manifest import Inputs
from acoustic_jobs.lake.tables.bookkeeping import RUNS
from acoustic_jobs.pipeline.run import Run
from acoustic_jobs.pipeline.step1_plan.work_plan import WorkPlan
from acoustic_jobs.pipeline.step7_report import pages


def update_report(run: Run, plan: WorkPlan, is_judged: bool) -> Inputs:
    """Only if what it shows has changed. Gives what the fleet's manifest should now record."""
    inputs = plan.fleet_transaction.inputs.copy()
    location = run.fleet.report and without_passwords(run.fleet.report)
    shown = [
        inputs.get("judged"),
        inputs.get("through"),
        location,
        "audio" if run.fleet.report_audio else None,
    ]
    if not is_judged:
        inputs["judged"] = None
    elif inputs.get("reported") != shown:
        write = pages.write_report if run.request.with_report else pages.refresh_report
        with run.summary.timing("report"):
            written = guarded(partial(write, workers=run.workers), run.fleet)
        if isinstance(written, Failure):
            run.summary.troubles.append(f"The report was not written: {written.message}")
        elif written:
            run.summary.report, inputs["reported"] = written, shown
    return inputs


def record_run(run: Run, plan: WorkPlan, inputs: Inputs) -> None:
    run.workers.dismiss()
    # Until every machine has a log file's rows, that file counts as unread.
    if not (plan.failed or run.request.machines):
        inputs = {**inputs, "log_files": plan.logs.state}
    plan.fleet_transaction.append(RUNS, run.summary.as_row())
    plan.fleet_transaction.publish(inputs)
