"""One writer to a lake. The holder rewrites the lease every few seconds, to show that it lives.

Each write follows a check of the lease. In a bucket a check is cached for TRUST_S. So a run that
takes over after an unclean end waits that long, until the old run's workers have checked again.
"""

import json
import os
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

import psutil

from acoustic_jobs.errors import SettingsError
from acoustic_jobs.lake.storage.errors import LeaseError, StoreError
from acoustic_jobs.lake.storage.open_store import open_store
from acoustic_jobs.lake.storage.store import Store

LEASE = "lease.json"
RENEW_S = 4.0
EXPIRE_S = 40.0
TRUST_S = 2.0
_ABANDONED = b"{}"
_RENEWAL_RETRY_S = 1.0
# A lease this old has expired, however far two hosts' clocks are apart.
_LONG_EXPIRED_S = 900.0
# A process's start time is reckoned from the boot time, which moves when the clock is set.
_START_TOLERANCE_S = 2.0

_held_here: set[str] = set()
# By location: the token that this process last found there, and the time at which it asked.
_last_seen: dict[str, tuple[str, float]] = {}


@dataclass(frozen=True)
class Holder:
    token: str
    command: str
    host: str
    # Containers may share a host name, and cannot see each other's processes.
    process_space: str
    process_id: int
    process_started_s: float
    since: str
    renewed_s: float

    def encode(self) -> bytes:
        return json.dumps(asdict(self)).encode()

    def __str__(self) -> str:
        return f"{self.command} (process {self.process_id} on {self.host}, since {self.since})"


@contextmanager
def hold_lease(store: Store, command: str) -> Iterator[str]:
    """Yields the token that each write is checked against."""
    holder = _this_process(command)
    _held_here.add(holder.token)
    try:
        _acquire(store, holder)
        # The end of a run waits for these requests, so they retry only briefly.
        short_retry_store = open_store(store.location, patience_s=_RENEWAL_RETRY_S)
        ending = threading.Event()
        renewer = threading.Thread(
            target=_renew, args=(short_retry_store, holder, ending), daemon=True
        )
        renewer.start()
        workers_may_still_write = store.is_remote
        try:
            yield holder.token
            workers_may_still_write = False
        finally:
            ending.set()
            renewer.join()
            # A lease that is left behind delays the next run at worst.
            with suppress(StoreError, LeaseError):
                check_lease_unless_recent(short_retry_store, holder.token)
                if workers_may_still_write:
                    short_retry_store.write(LEASE, _ABANDONED)
                else:
                    short_retry_store.remove(LEASE)
    finally:
        _held_here.discard(holder.token)
        _last_seen.pop(store.location, None)


def check_lease_unless_recent(store: Store, token: str) -> None:
    seen, asked_s = _last_seen.get(store.location, ("", 0.0))
    # The wall clock, because the monotonic one stands still while a host is suspended.
    if not (store.is_remote and seen == token and 0 <= time.time() - asked_s < TRUST_S):
        check_lease(store, token)


def check_lease(store: Store, token: str) -> bytes | None:
    """Gives the lease as it is stored."""
    asked_s = time.time()
    holder = _decode(found := store.read(LEASE))
    if holder is None or holder.token != token:
        _last_seen.pop(store.location, None)
        successor = f" to {holder}" if holder else ""
        raise LeaseError(
            f"{store.location}: this run lost its lease{successor}, and has stopped writing. "
            "The next run finishes its work."
        )
    _last_seen[store.location] = token, asked_s
    return found


def _this_process(command: str) -> Holder:
    namespace = Path("/proc/self/ns/pid")
    return Holder(
        token=os.urandom(16).hex(),
        command=command,
        host=socket.gethostname(),
        process_space=str(namespace.readlink()) if namespace.exists() else "",
        process_id=os.getpid(),
        process_started_s=psutil.Process().create_time(),
        since=f"{datetime.now(UTC):%Y-%m-%d %H:%M:%S} UTC",
        renewed_s=time.time(),
    )


def _decode(data: bytes | None) -> Holder | None:
    try:
        return Holder(**json.loads(data or b""))
    except (ValueError, TypeError):
        return None


def _acquire(store: Store, us: Holder) -> None:
    # Mostly there is none, so the first try does not wait to look.
    found = None
    while True:
        if found and (holder := _decode(found)) and _is_alive(store, found, holder, us):
            raise LeaseError(
                f"{store.location} is being written by {holder}. Try again when that has ended."
            )
        asked_s = time.time()
        if store.swap(LEASE, found, ours := replace(us, renewed_s=asked_s).encode()):
            try:
                store.check_swap(LEASE, ours)
            except SettingsError:
                store.remove(LEASE)
                raise
            time.sleep(TRUST_S if found is not None and store.is_remote else 0)
            _last_seen[store.location] = us.token, asked_s
            return
        found = store.read(LEASE)


def _is_alive(store: Store, found: bytes, holder: Holder, us: Holder) -> bool:
    if (holder.host, holder.process_space) == (us.host, us.process_space):
        return holder.token in _held_here if holder.process_id == us.process_id else _runs(holder)
    if time.time() - holder.renewed_s > _LONG_EXPIRED_S:
        return False
    # Watching for a renewal needs no agreement between clocks.
    deadline = time.monotonic() + EXPIRE_S
    while time.monotonic() < deadline:
        time.sleep(RENEW_S / 8)
        if (latest := store.read(LEASE)) != found:
            renewed = _decode(latest)
            return renewed is not None and renewed.token == holder.token
    return False


def _runs(holder: Holder) -> bool:
    try:
        process = psutil.Process(holder.process_id)
        is_same = abs(process.create_time() - holder.process_started_s) < _START_TOLERANCE_S
        return bool(is_same and process.status() != psutil.STATUS_ZOMBIE)
    except psutil.NoSuchProcess:
        return False


def _renew(store: Store, us: Holder, ending: threading.Event) -> None:
    with suppress(LeaseError):
        while not ending.wait(RENEW_S):
            with suppress(StoreError):
                found = check_lease(store, us.token)
                store.swap(LEASE, found, replace(us, renewed_s=time.time()).encode())
