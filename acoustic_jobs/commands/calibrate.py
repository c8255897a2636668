"""acoustic-jobs calibrate"""

from dataclasses import asdict
from functools import partial
from math import isfinite
from typing import TYPE_CHECKING, Annotated

import typer

from acoustic_jobs.commands.common.options import (
    DEFAULT_FLEET,
    FleetOption,
    Format,
    FormatOption,
    LakeOption,
)
from acoustic_jobs.commands.common.output import print_json, print_table
from acoustic_jobs.errors import RunError, SettingsError

if TYPE_CHECKING:
    from acoustic_jobs.scoring.threshold_replay import Replay, ThresholdStudy

_USUAL_BUDGET = 0.01
_CATCHES_NAMED = 3


def calibrate(
    budget: Annotated[
        float | None,
        typer.Option(metavar="RATE", help="False alarms allowed per machine-month, such as 0.01."),
    ] = None,
    apply: Annotated[
        bool, typer.Option("--set", help="Set the threshold that keeps to --budget.")
    ] = False,
    reset: Annotated[bool, typer.Option("--reset", help="Go back to the default.")] = False,
    output_format: FormatOption = Format.TABLE,
    fleet: FleetOption = DEFAULT_FLEET,
    lake: LakeOption = None,
) -> None:
    """Replay history at each threshold: its false alarms, and the faults that it would have caught.

    An alarm is real if a verdict confirmed it or a repair closed it. All others count against the
    threshold, so record verdicts first. Nothing changes without --set or --reset.

    \b
    Examples:
      acoustic-jobs calibrate
      acoustic-jobs calibrate --budget 0.01 --set
    """
    from acoustic_jobs.execution.workers import run_all
    from acoustic_jobs.fleet.load import load_fleet
    from acoustic_jobs.pipeline.operator_input.judging_workers import judging_workers
    from acoustic_jobs.scoring.fleet import DEFAULT_THRESHOLD
    from acoustic_jobs.scoring.threshold_replay import replay_lake

    if budget is not None and not (isfinite(budget) and budget > 0):
        raise SettingsError(f"--budget must be a rate above 0, such as 0.01, not {budget:g}.")
    if apply and (budget is None or reset):
        raise SettingsError("--set needs a --budget, such as --budget 0.01, and no --reset.")
    settings = load_fleet(fleet, lake=lake)
    with judging_workers(settings) as workers:
        found = replay_lake(settings, partial(run_all, workers))
        budget = budget or _USUAL_BUDGET
        is_enough = found.machine_months >= found.months_needed(budget)
        advised = found.threshold_for(budget) if is_enough else None
        advice = _advice(found, budget, is_enough, advised)
        chosen = DEFAULT_THRESHOLD if reset else advised if apply else None
        if chosen is not None:
            from acoustic_jobs.pipeline.operator_input.verdicts import store_threshold

            store_threshold(settings, chosen, None if reset else budget, workers)
            advice += f" The threshold is now {chosen:g}."

    if output_format is Format.JSON:
        verdict = {"budget": budget, "enough_history": is_enough, "advised_threshold": advised}
        print_json(asdict(found) | verdict | {"threshold": chosen or found.threshold})
    else:
        header = ("threshold", "", "false", "unverified", "per machine-month", "caught")
        print_table(header, [_row(each, found) for each in found.replays])
        print(f"\n{advice}")
    if apply and chosen is None:
        raise RunError(f"The threshold stays at {found.threshold:g}. {advice}")


def _row(replay: "Replay", found: "ThresholdStudy") -> tuple[object, ...]:
    named = [
        f"{catch.machine} {catch.fault} {catch.days_early:g} days early"
        for catch in replay.caught[:_CATCHES_NAMED]
    ]
    more = ", …" if len(replay.caught) > _CATCHES_NAMED else ""
    caught = f"{len(replay.caught)} of {found.known_faults}"
    return (
        replay.threshold,
        "in force" if replay.threshold == found.threshold else "",
        replay.false,
        replay.unverified,
        None if replay.per_machine_month is None else round(replay.per_machine_month, 3),
        f"{caught}: {', '.join(named)}{more}" if named else caught,
    )


def _advice(found: "ThresholdStudy", budget: float, is_enough: bool, advised: float | None) -> str:
    history = f"{found.machine_months:.1f} scored machine-months"
    rate = f"{budget:g} false alarms per machine-month"
    if not is_enough:
        needed = found.months_needed(budget)
        return f"Too little history: {history}, where {needed:,.0f} are needed to show {rate}."
    if advised is None:
        return (
            f"Over {history}, no threshold keeps to {rate}. "
            "If some unverified alarms were real, confirm them with `verdict`."
        )
    return f"Over {history}, {advised:g} is the lowest threshold that keeps to {rate}."
