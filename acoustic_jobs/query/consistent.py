"""Queries a lake that a run may be writing to, and retries briefly if a file has changed."""

import time
from collections.abc import Callable, Collection, Iterator
from typing import TypeVar

import duckdb
from duckdb import DuckDBPyConnection

from acoustic_jobs.lake.storage.errors import LakeChangedError
from acoustic_jobs.query.connection import connect_snapshot, keep_to_one_thread, take_snapshot
from acoustic_jobs.query.definitions.catalog import with_their_sources
from acoustic_jobs.query.snapshot import Snapshot

Answer = TypeVar("Answer")

WAITS_S = (0.1, 0.3, 0.6, 1.0, 2.0)


def ask_lake(
    location: str, views: Collection[str], ask: Callable[[DuckDBPyConnection], Answer]
) -> Answer:
    """`ask` gets a new connection each time, and must have all of its answer when it returns."""
    names = with_their_sources(views)
    return patiently(lambda: ask_snapshot(take_snapshot(location, names), names, ask))


def patiently(read: Callable[[], Answer]) -> Answer:
    for is_last in tries():
        try:
            return read()
        except LakeChangedError:
            if is_last:
                raise
    raise AssertionError("the last try returns or raises")


def tries() -> Iterator[bool]:
    """Waits ever longer between them, and gives whether each is the last."""
    for wait_s in WAITS_S:
        yield False
        time.sleep(wait_s)
    yield True


def ask_snapshot(
    snapshot: Snapshot,
    names: Collection[str],
    ask: Callable[[DuckDBPyConnection], Answer],
    *,
    many_files: bool = False,
) -> Answer:
    with connect_snapshot(snapshot, names) as connection:
        if many_files and not snapshot.store.is_remote:
            # Over many small files, threads only fight for the GIL.
            keep_to_one_thread(connection)
        try:
            return ask(connection)
        except duckdb.Error:
            if snapshot.failure:
                raise snapshot.failure from None
            raise
