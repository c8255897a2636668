"""The nightly flow, and the pipeline that every flow runs."""

from datetime import date

from prefect import flow

from acoustic_jobs.execution.dask_workers import DaskWorkers
from acoustic_jobs.flows.checked_fleet import fleet_named
from acoustic_jobs.flows.tasks import StepRunner, as_task, conclude
from acoustic_jobs.pipeline.request import Request
from acoustic_jobs.pipeline.run import Run, open_run
from acoustic_jobs.pipeline.step1_plan.step import plan_work
from acoustic_jobs.pipeline.step2_analyse.step import analyse_recordings
from acoustic_jobs.pipeline.step3_label.copies import settle_copies
from acoustic_jobs.pipeline.step3_label.step import label_histories, turns
from acoustic_jobs.pipeline.step4_measure.step import measure_changed_days
from acoustic_jobs.pipeline.step5_score.step import score_changed_machines
from acoustic_jobs.pipeline.step6_judge.step import post_alarms, update_worklist
from acoustic_jobs.pipeline.step7_report.step import record_run, update_report
from acoustic_jobs.pipeline.summary import Summary
from acoustic_jobs.pipeline.warm_up import start_workers


@flow(name="nightly", persist_result=False)
def nightly(
    fleet: str = "fleet.toml", lake: str | None = None, through: date | None = None
) -> Summary:
    """Analyse whatever is new or changed, rescore, and judge the fleet.

    Args:
        fleet: The fleet file.
        lake: A folder or URL, in place of the fleet file's.
        through: The last day to take in. By default, everything until now.
    """
    settings = fleet_named(fleet, lake)
    with open_run(settings, Request.nightly(through), DaskWorkers(settings)) as run:
        run_pipeline(run)
    return conclude(run.summary)


def run_pipeline(run: Run, task: StepRunner = as_task) -> None:
    """A task to a step. Steps that use the lake retry each request, so their tasks need not."""
    plan = task(plan_work)(run)
    plan = task(start_workers)(run, plan)
    plan = task(analyse_recordings)(run, plan)
    plan = task(settle_copies)(run, plan)
    for machines in turns(run, plan):
        labelled = task(label_histories)(run, plan, machines)
        measured = task(measure_changed_days)(run, plan, labelled)
        plan = task(score_changed_machines)(run, plan, measured)
    is_judged = task(update_worklist)(run, plan)
    task(post_alarms, retries=2)(run, plan, is_judged)
    inputs = task(update_report, retries=1)(run, plan, is_judged)
    task(record_run)(run, plan, inputs)
