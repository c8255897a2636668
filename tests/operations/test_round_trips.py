"""What a bucket's latency costs: the requests of a run or a reader, and how many wait in turn."""

import threading
from collections import Counter
from contextlib import contextmanager
from datetime import date

import pytest
from command_line import run_command

from acoustic_jobs.flows.without_prefect import run_without_prefect
from acoustic_jobs.lake.storage import lease
from acoustic_jobs.lake.storage.bucket_store import BucketStore
from acoustic_jobs.pipeline.request import Request


class Depth(threading.local):
    """The longest chain of the lake's requests that this thread has waited for."""

    requests = 0


@pytest.fixture
def counted(proxy, monkeypatch):
    """Things done side by side count as their longest, so that no clock is needed."""
    depth, request, each = Depth(), BucketStore._request, BucketStore.each

    def counted_request(*arguments):
        depth.requests += 1
        return request(*arguments)

    def counted_each(store, action, items):
        before, ends = depth.requests, []

        def branch(item):
            depth.requests = before
            try:
                return action(item)
            finally:
                ends.append(depth.requests)

        results = each(store, branch, items)
        depth.requests = max(ends, default=before)
        return results

    @contextmanager
    def counting():
        proxy.requests.clear()
        depth.requests = 0
        yield depth

    monkeypatch.setattr(BucketStore, "_request", counted_request)
    monkeypatch.setattr(BucketStore, "each", counted_each)
    monkeypatch.setattr(lease, "TRUST_S", 3600)
    monkeypatch.setattr(lease, "RENEW_S", 3600)
    return counting


def test_runs_and_readers_wait_for_few_round_trips(s3_site, lake_bucket, proxy, counted):
    fleet = s3_site.fleet(lake_bucket)
    # The first night also creates the lake, in 2 more, and records its owner, in 2 more.
    for day, most in ((date(2024, 1, 31), 30), (date(2024, 2, 1), 30)):
        with counted() as depth:
            assert run_without_prefect(fleet, Request.nightly(day)).troubles == []
        assert depth.requests <= most
        asked = Counter(proxy.requests)
        # The report looks again at two recordings of the machine in alarm.
        drawn = {path for method, path in asked if method == "HEAD" and ".wav" in path}
        assert len(drawn) <= 2
        assert {n for (_, path), n in asked.items() if ".wav" in path and path not in drawn} == {1}
        assert asked["GET", f"/{lake_bucket.removeprefix('s3://')}/lease.json"] <= 4

    readers = {("status",): 2, ("sql", "FROM band_scores LIMIT 1"): 3, ("report",): 2}
    for command, most in readers.items():
        with counted() as depth:
            assert run_command(*command, "--fleet", s3_site.fleet_file).exit_code == 0
        assert depth.requests <= most, command
        # DuckDB's own threads are not counted above, but would fetch a file again.
        assert max(Counter(proxy.requests).values()) == 1, command
        assert {method for method, _ in proxy.requests} == {"GET"}


def test_a_write_is_sent_without_asking_leave_first(lake_bucket):
    store, sent = BucketStore(lake_bucket, 0), []

    def watch(filesystem, _):
        events = filesystem.s3.meta.events
        events.register("before-send", note := lambda request, **_: sent.append(request.headers))
        store.write("file", b"data")
        events.unregister("before-send", note)

    store._request("", watch)
    assert ["Expect" in headers for headers in sent] == [False]
