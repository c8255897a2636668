"""acoustic-jobs verdict"""

from datetime import UTC, datetime, timedelta
from enum import StrEnum
from typing import Annotated, Any

import typer

from acoustic_jobs.commands.common.options import DEFAULT_FLEET, FleetOption, LakeOption
from acoustic_jobs.commands.common.output import plain
from acoustic_jobs.errors import SettingsError


class Verdict(StrEnum):
    CONFIRMED = "confirmed"
    FALSE = "false"


def verdict(
    alarm_id: Annotated[str, typer.Argument(metavar="ALARM_ID", help="From status or alarms.")],
    found: Annotated[Verdict, typer.Argument(metavar="confirmed|false")],
    at: Annotated[
        str | None,
        typer.Option(metavar="TIME", help="When it was looked into. Default: as of the last run."),
    ] = None,
    note: Annotated[str | None, typer.Option(metavar="TEXT", help="For the record.")] = None,
    fleet: FleetOption = DEFAULT_FLEET,
    lake: LakeOption = None,
) -> None:
    """Record what the technician found, and close the alarm.

    A confirmed fault stays on the worklist as awaiting_repair: once the machine is mended, record
    a repair with `event`. A sound that was called false opens no new alarm until it has gone away
    or grown by 6 dB. A second verdict on an alarm replaces the first.

    \b
    Example:
      acoustic-jobs verdict 1a9c5d9b2b confirmed --note "spalled outer race"
    """
    from acoustic_jobs.archive.times import parse_time
    from acoustic_jobs.fleet.load import load_fleet
    from acoustic_jobs.pipeline.operator_input.judging_workers import judging_workers
    from acoustic_jobs.pipeline.operator_input.verdicts import store_verdict

    settings = load_fleet(fleet, lake=lake)
    alarm = _find_alarm(settings.required("lake"), alarm_id.strip().lower())
    time = parse_time(at, settings.timezone) if at else min(alarm["as_of"], datetime.now(UTC))
    if at and time < alarm["opened_at"]:
        opened = alarm["opened_at"].astimezone(settings.zone)
        raise SettingsError(f"--at {at} is before the alarm opened, at {opened:%Y-%m-%d %H:%M}.")
    if alarm["closed_by"] in tuple(Verdict):
        time = time if at else alarm["closed_at"]
    elif alarm["closed_at"]:
        # Dated inside the alarm's episode, so that it cannot apply to a later one.
        time = min(time, alarm["closed_at"] - timedelta(microseconds=1))
    time = max(time, alarm["opened_at"])
    with judging_workers(settings) as workers:
        row = alarm | {"verdict": found.value, "time": time, "note": note}
        store_verdict(settings, row, workers)
    print(
        plain(f"Recorded {found} for {alarm['machine']}, and closed its alarm. {alarm['summary']}")
    )


def _find_alarm(location: str, alarm_id: str) -> dict[str, Any]:
    from acoustic_jobs.fleet.fields import suggestion
    from acoustic_jobs.query.consistent import ask_lake

    query = "SELECT *, (SELECT max(as_of) FROM fleet_status) AS as_of FROM alarms"
    rows = ask_lake(location, ["alarms", "fleet_status"], lambda c: c.sql(query).to_arrow_table())
    alarms = {alarm["alarm_id"]: alarm for alarm in rows.to_pylist()}
    if alarm_id not in alarms:
        raise SettingsError(f"There is no alarm {alarm_id}. {suggestion(alarm_id, [*alarms])}")
    return dict(alarms[alarm_id])
