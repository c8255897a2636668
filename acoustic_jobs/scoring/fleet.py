"""Judges machines: findings in, alarms and each machine's status out.

Every `connection` has the `stored` views. The machines may be the whole fleet, or one batch of it
with the `comparisons` that tell of the rest.
"""

from collections.abc import Collection, Iterable
from datetime import datetime, timedelta

import pyarrow as pa
from duckdb import DuckDBPyConnection

from acoustic_jobs.fleet.settings import Fleet
from acoustic_jobs.lake.tables.scores import ALARM_IDS, JUDGED, MACHINE_STATUS
from acoustic_jobs.query.connection import keep_to_one_thread, offline_duckdb
from acoustic_jobs.scoring import rule_files
from acoustic_jobs.scoring.alarm_ids import Row, carried_alarms, give_ids
from acoustic_jobs.scoring.comparisons import SUMMARIES, Tables
from acoustic_jobs.scoring.machines import fetch, run_rules, set_variables
from acoustic_jobs.scoring.phrases import PHRASES
from acoustic_jobs.scoring.rule_inputs import fleet_tables
from acoustic_jobs.scoring.sisters import sister_bands

DEFAULT_THRESHOLD = 3.0
# Lower, and noise alone would keep alarms from closing.
LOWEST_THRESHOLD = 2.5

# A lake that has alarms and remembers no ids was written in format 1.
_GIVEN_IDS = """
    FROM (
        FROM stored.alarm_ids UNION ALL BY NAME
        SELECT *, TRUE AS is_carried FROM stored.alarms WHERE NOT EXISTS (FROM stored.alarm_ids)
    ) WHERE $names::VARCHAR[] IS NULL OR machine IN (SELECT unnest($names::VARCHAR[]))"""
_ENDINGS = """
    SELECT machine, time, NULL::VARCHAR AS alarm_id, 'repair' AS closed_by FROM repairs
    UNION ALL SELECT machine, time, alarm_id, verdict FROM stored.verdicts ORDER BY time"""
_UNRANKED = [
    *(name for name in MACHINE_STATUS.schema.names if name != "rank"),
    "step",
    "headroom_db",
]


def judge_fleet(connection: DuckDBPyConnection, fleet: Fleet, through: datetime) -> Tables:
    """The JUDGED tables as of `through`, by name, of a fleet that is judged at once."""
    find_departures(connection, fleet, through)
    judged = judge_departures(connection)
    return judged | {MACHINE_STATUS.name: ranked([judged[MACHINE_STATUS.name]])}


def summarise(connection: DuckDBPyConnection, fleet: Fleet, through: datetime) -> Tables:
    """What other batches need to know of these machines."""
    _gather_days(connection, fleet, through)
    run_rules(connection, rule_files.SUMMARY_RULES)
    return {name: connection.table(name).to_arrow_table() for name in SUMMARIES}


def find_departures(
    connection: DuckDBPyConnection,
    fleet: Fleet,
    through: datetime,
    comparisons: Tables | None = None,
) -> None:
    """Everything that does not depend on the threshold, left in temporary tables."""
    _gather_days(connection, fleet, through)
    if comparisons is None:
        run_rules(connection, (*rule_files.SUMMARY_RULES, *rule_files.COMPARISON_RULES))
    for name, rows in (comparisons or {}).items():
        connection.register(name, rows)
    run_rules(connection, rule_files.DEPARTURE_RULES)


def find_episodes(connection: DuckDBPyConnection, threshold: float) -> None:
    """Leaves the temporary table `episodes`. It may be called again with another threshold."""
    set_variables(connection, threshold=threshold)
    run_rules(connection, rule_files.EPISODE_RULES)


def judge_departures(
    connection: DuckDBPyConnection, names: list[str] | None = None, taken: Collection[str] = ()
) -> Tables:
    """The JUDGED tables, with statuses that are still to be `ranked`.

    Only the alarm ids of the machines in `names` are kept, and no new one is among those `taken`.
    """
    find_episodes(connection, threshold_in_force(connection))
    run_rules(connection, rule_files.ALARM_RULES)
    found = _rows(connection, "SELECT * EXCLUDE (shown) FROM found_alarms")
    endings = _rows(connection, _ENDINGS)
    answered = {ending["alarm_id"] for ending in endings}
    alarms, given = give_ids(found, _rows(connection, _GIVEN_IDS, names=names), answered, taken)
    [(through,)] = connection.execute("SELECT getvariable('through')").fetchall()
    alarms += carried_alarms(given, endings, through)
    for name, rows in (("named_alarms", alarms), ("judged_alarm_ids", given)):
        connection.register(name, pa.Table.from_pylist(rows, ALARM_IDS.schema))
    run_rules(connection, rule_files.STATUS_RULES)
    statuses = connection.table("statuses").select(*_UNRANKED).to_arrow_table()
    return {
        table.name: statuses if table is MACHINE_STATUS else fetch(connection, table, "judged_")
        for table in JUDGED
    }


def ranked(statuses: Iterable[pa.Table]) -> pa.Table:
    """MACHINE_STATUS, from every batch's statuses."""
    with offline_duckdb() as connection:
        keep_to_one_thread(connection)
        connection.register("statuses", pa.concat_tables(statuses))
        run_rules(connection, rule_files.RANK_RULES)
        return fetch(connection, MACHINE_STATUS, "judged_")


def threshold_in_force(connection: DuckDBPyConnection) -> float:
    chosen = connection.execute("SELECT threshold FROM stored.thresholds ORDER BY set_at DESC")
    return float((chosen.fetchone() or (DEFAULT_THRESHOLD,))[0])


def _gather_days(connection: DuckDBPyConnection, fleet: Fleet, through: datetime) -> None:
    machines = fleet.machines.values()
    for name, rows in (fleet_tables(machines) | {"sister_bands": sister_bands(machines)}).items():
        connection.register(name, rows)
    set_variables(
        connection,
        through=through,
        last_day=(through - timedelta(microseconds=1)).astimezone(fleet.zone).date(),
        with_model=fleet.model,
        zone=fleet.timezone,
        phrases=[[*pair] for pair in PHRASES.items()],
    )
    run_rules(connection, rule_files.DAY_RULES)


def _rows(connection: DuckDBPyConnection, query: str, **parameters: object) -> list[Row]:
    return list(connection.sql(query, params=parameters).to_arrow_table().to_pylist())
