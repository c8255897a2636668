"""Puts each batch's results in the fleet's transaction, as they come.

A table that grows with history has files for each batch, so that only their bytes are held.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from datetime import datetime
from functools import partial

import pyarrow as pa
from duckdb import DuckDBPyConnection

from acoustic_jobs.execution.workers import Workers, run_all
from acoustic_jobs.fleet.settings import Fleet
from acoustic_jobs.lake.parquet_files import split_into_files
from acoustic_jobs.lake.paths import SUFFIX
from acoustic_jobs.lake.tables.scores import ALARM_IDS, ALARMS, JUDGED, MACHINE_STATUS
from acoustic_jobs.lake.transaction import Transaction
from acoustic_jobs.scoring.batches import Batch, BatchedFleet, Runner, in_batches, in_turn
from acoustic_jobs.scoring.comparisons import Tables
from acoustic_jobs.scoring.fleet import judge_departures, ranked
from acoustic_jobs.scoring.stored_machines import StoredMachine

_WHOLE = (ALARM_IDS, ALARMS, MACHINE_STATUS)
_BY_BATCH = [table for table in JUDGED if table not in _WHOLE]


def judge_batches(
    fleet: Fleet,
    transaction: Transaction,
    stored: Collection[StoredMachine],
    through: datetime,
    workers: Workers | None,
) -> Tables:
    """Gives the tables that the whole fleet shares, which are still to be put."""
    known = [
        transaction.read(each, columns=("alarm_id", "machine")) for each in (ALARMS, ALARM_IDS)
    ]
    owners = _owners(pa.concat_tables(known))
    store, own_files = transaction.lake.store, transaction.as_stored()
    run: Runner = partial(run_all, workers) if workers else in_turn
    with in_batches(
        fleet, store, own_files, stored, through, others=owners.values(), run=run
    ) as batched:
        return _put(transaction, _with_own_ids(batched, owners))


def _with_own_ids(batched: BatchedFleet, owners: dict[str, str]) -> Iterator[tuple[Batch, Tables]]:
    """An id is a short hash, so once in a long while another batch's machine has it."""
    for batch, judged in batched.each(partial(_judge, ())):
        ids = _owners(judged[ALARM_IDS.name])
        if any(owners.get(alarm_id, name) != name for alarm_id, name in ids.items()):
            [(_, judged)] = batched.each(partial(_judge, {*owners}), [batch])
        owners |= _owners(judged[ALARM_IDS.name])
        yield batch, judged


def _put(transaction: Transaction, results: Iterable[tuple[Batch, Tables]]) -> Tables:
    left = {path: table for table in _BY_BATCH for path in transaction.versions(table)}
    whole: dict[str, list[pa.Table]] = defaultdict(list)
    for batch, judged in results:
        for table in _WHOLE:
            whole[table.name].append(judged[table.name])
        for table in _BY_BATCH:
            for path, rows in split_into_files(table, judged[table.name]).items():
                own = f"{path.removesuffix(SUFFIX)}_{batch.label}{SUFFIX}" if batch.label else path
                transaction.put(table, own, rows)
                left.pop(own, None)
    for path, table in left.items():
        transaction.put(table, path, table.empty())
    statuses = ranked(whole.pop(MACHINE_STATUS.name))
    alarms = {name: pa.concat_tables(parts) for name, parts in whole.items()}
    return alarms | {MACHINE_STATUS.name: statuses}


def _judge(taken: Collection[str], connection: DuckDBPyConnection, batch: Batch) -> Tables:
    return judge_departures(connection, batch.names, taken)


def _owners(alarms: pa.Table) -> dict[str, str]:
    return dict(zip(alarms["alarm_id"].to_pylist(), alarms["machine"].to_pylist(), strict=True))
