"""The fleet's alarms and worklist, and what people record that bears on them."""

from collections.abc import Collection, Mapping
from datetime import UTC, datetime, timedelta
from typing import Any

import pyarrow as pa

from acoustic_jobs.errors import RunError
from acoustic_jobs.fleet.settings import Fleet
from acoustic_jobs.lake.edition import Edition
from acoustic_jobs.lake.manifest import Manifest
from acoustic_jobs.lake.paths import path_table
from acoustic_jobs.lake.tables import SPECTRA, THRESHOLDS, VERDICTS
from acoustic_jobs.lake.writer import Lake, writing
from acoustic_jobs.pipeline.arrow_rows import rows_with, rows_without
from acoustic_jobs.pipeline.fingerprints import fingerprint, scoring_key
from acoustic_jobs.pipeline.reporting import refresh_report
from acoustic_jobs.pipeline.workers import Failure, guarded
from acoustic_jobs.scoring.tables import ALARMS, JUDGED, MACHINE_STATUS

_UNFINISHED = "The last run could not finish it. Its summary says why."


def judge(
    fleet: Fleet,
    edition: Edition,
    manifests: Mapping[str, Manifest],
    through: datetime,
    *,
    leeway: timedelta = timedelta(0),
    force: bool = False,
) -> Mapping[str, Any]:
    """Puts the JUDGED tables in the fleet's edition, and gives the inputs to publish it with.

    They stand if their inputs do, and `through` is no more than `leeway` later than it was.
    """
    unfinished = [
        name
        for name, manifest in manifests.items()
        if any(path_table(path) != SPECTRA.name for path in manifest.pending)
    ]
    key = fingerprint(
        scoring_key(fleet),
        fleet.timezone,
        sorted(fleet.machines),
        unfinished,
        edition.versions(THRESHOLDS),
        [fingerprint(each.folders, each.inputs.get("bands")) for each in manifests.values()],
    )
    former = last_through(edition)
    is_current = former is not None and former <= through <= former + leeway
    if is_current and edition.inputs.get("judged") == key and not (force or edition.disagreeing):
        return edition.inputs

    finished = [manifest for name, manifest in manifests.items() if name not in unfinished]
    judged = _apply_rules(fleet, edition.lake, [edition.as_stored(), *finished], through)
    if unfinished:
        judged = _with_former_alarms(edition, judged, unfinished)
    for table in JUDGED:
        edition.replace(table, judged[table.name])
    reached = min(through, datetime.now(UTC))
    furthest = max(reached, furthest_through(edition) or reached)
    times = {"through": through.isoformat(), "furthest": furthest.isoformat()}
    return {**edition.inputs, **times, "judged": key}


def last_through(edition: Edition) -> datetime | None:
    """The time as of which the fleet was last judged."""
    text = edition.inputs.get("through")
    return datetime.fromisoformat(text) if text else None


def furthest_through(edition: Edition) -> datetime | None:
    """The latest time as of which the fleet was ever judged."""
    text = edition.inputs.get("furthest")
    return datetime.fromisoformat(text) if text else None


def store_verdict(fleet: Fleet, verdict: dict[str, Any]) -> None:
    """Keeps a row of VERDICTS, in place of any on the same alarm, and judges the fleet again."""
    with writing(fleet.required("lake"), "verdict") as lake:
        edition = Edition(lake, verdict["machine"])
        others = rows_without(edition.read(VERDICTS), "alarm_id", [verdict["alarm_id"]])
        row = pa.Table.from_pylist([verdict], VERDICTS.schema)
        edition.replace(VERDICTS, pa.concat_tables([others, row]))
        publish_record(edition)
        _rejudge(fleet, lake)


def store_threshold(fleet: Fleet, threshold: float, budget: float | None) -> None:
    """Keeps a row of THRESHOLDS, and judges the fleet again."""
    with writing(fleet.required("lake"), "calibrate") as lake:
        edition = Edition(lake, None)
        row = {"set_at": datetime.now(UTC), "threshold": threshold, "budget": budget}
        edition.append(THRESHOLDS, pa.Table.from_pylist([row], THRESHOLDS.schema))
        publish_record(edition)
        _rejudge(fleet, lake)


def publish_record(edition: Edition) -> None:
    """Publishes what a person recorded. After a killed run it is only written, and the next run
    takes it up: publishing would pass that run's half-made results off as whole.
    """
    if edition.machine is None:
        edition.publish({**edition.inputs, "judged": None})
    elif edition.interrupted:
        edition.flush()
    else:
        edition.publish()


def _apply_rules(
    fleet: Fleet, lake: Lake, manifests: Collection[Manifest], through: datetime
) -> dict[str, pa.Table]:
    from acoustic_jobs.query.catalog import read_by_rules
    from acoustic_jobs.query.connection import connect_for_run
    from acoustic_jobs.scoring import views
    from acoustic_jobs.scoring.fleet import judge_fleet

    rules = (*views.SIGN_RULES, *views.TREND_RULES, *views.EPISODE_RULES, *views.STATUS_RULES)
    names = {*read_by_rules(rules), f"stored.{THRESHOLDS.name}"}
    with connect_for_run(lake.store, manifests, names) as connection:
        return judge_fleet(connection, fleet, through)


def _rejudge(fleet: Fleet, lake: Lake) -> None:
    edition = Edition(lake, None)
    through = last_through(edition) or datetime.now(UTC)
    edition.publish(judge(fleet, edition, lake.manifests(lake.machines()), through, force=True))
    if isinstance(written := guarded(refresh_report, fleet), Failure):
        raise RunError(f"The lake is up to date, but the report is not: {written.message}")


def _with_former_alarms(
    edition: Edition, judged: dict[str, pa.Table], machines: Collection[str]
) -> dict[str, pa.Table]:
    """A machine that a run left half done keeps its alarms, and is otherwise without data."""
    former_alarms = rows_with(edition.read(ALARMS), "machine", machines)
    former = rows_with(edition.read(MACHINE_STATUS), "machine", machines)
    alarmed = {row["machine"]: row for row in rows_with(former, "status", ["alarm"]).to_pylist()}
    rows = [
        alarmed.get(row["machine"], row | {"summary": _UNFINISHED})
        if row["machine"] in machines
        else row
        for row in judged[MACHINE_STATUS.name].sort_by("rank").to_pylist()
    ]
    rows.sort(key=lambda row: row["status"] != "alarm")
    ranked = [row | {"rank": rank} for rank, row in enumerate(rows, 1)]
    return judged | {
        ALARMS.name: pa.concat_tables([judged[ALARMS.name], former_alarms]),
        MACHINE_STATUS.name: pa.Table.from_pylist(ranked, MACHINE_STATUS.schema),
    }
