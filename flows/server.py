"""The Prefect server for a command's flow: the one in PREFECT_API_URL, or one in this process.

On a thread it starts in half the time of Prefect's own temporary server, and cannot outlive a
run that is killed.
"""

import fcntl
import os
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from contextvars import copy_context
from functools import cache
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import httpx
import prefect
import uvicorn
from prefect import settings
from prefect.client.orchestration import get_client
from prefect.events.worker import EventsWorker
from prefect.logging.handlers import APILogWorker

from acoustic_jobs.errors import RunError, SettingsError

_LOOPBACK = "127.0.0.1"


@contextmanager
def prefect_server() -> Iterator[None]:
    _check_proxy_settings()
    is_named = bool(settings.PREFECT_API_URL.value())
    if is_named:
        _check_reachable()
    try:
        with nullcontext() if is_named else _embedded_server():
            yield
    except httpx.HTTPError as error:
        cause = repr(error)
        if isinstance(error, httpx.HTTPStatusError):
            cause = f"it answered {error.response.status_code} {error.response.reason_phrase}"
        advice = "Check the server and your PREFECT_API settings" if is_named else _home_advice()
        raise RunError(f"Prefect failed: {cause}. {advice}, then run again.") from error


def _check_proxy_settings() -> None:
    """httpx refuses a bad proxy setting even where it would not use it."""
    try:
        httpx.Client().close()
    except (ValueError, httpx.InvalidURL):
        raise SettingsError(
            "ALL_PROXY, HTTPS_PROXY or HTTP_PROXY names a proxy that cannot be used. Write it "
            "as http://HOST:PORT or socks5://HOST:PORT, or unset it."
        ) from None


def _home_advice() -> str:
    return f"If the disk is full, free some space. If not, delete {_own_home()[0]}"


@contextmanager
def _embedded_server() -> Iterator[None]:
    home, _ = _own_home()
    # Written after the migration, so that a half-migrated database is deleted at the next start.
    marker = home / "prefect-version"
    made_by = marker.read_text() if marker.exists() else None
    if made_by != prefect.__version__:
        for file in (marker, *home.glob("prefect.db*")):
            file.unlink(missing_ok=True)
    with socket.create_server((_LOOPBACK, 0)) as listener:
        embedded: dict[Any, object] = {
            settings.PREFECT_API_URL: f"http://{_LOOPBACK}:{listener.getsockname()[1]}/api",
            settings.PREFECT_API_DATABASE_CONNECTION_URL: f"sqlite+aiosqlite:///{home}/prefect.db",
            settings.PREFECT_API_DATABASE_MIGRATE_ON_START: made_by != prefect.__version__,
            settings.PREFECT_API_BLOCKS_REGISTER_ON_START: False,
            settings.PREFECT_SERVER_ANALYTICS_ENABLED: False,
            settings.PREFECT_UI_ENABLED: False,
            # Server and client are one installation.
            settings.PREFECT_CLIENT_SERVER_VERSION_CHECK_ENABLED: False,
            # This server has no automations, and nothing reads its events again.
            settings.PREFECT_API_SERVICES_TRIGGERS_ENABLED: False,
            settings.PREFECT_API_SERVICES_EVENT_PERSISTER_ENABLED: False,
        }
        with settings.temporary_settings(embedded), _no_proxy_for_loopback(), _serving(listener):
            marker.write_text(prefect.__version__)
            yield


@contextmanager
def _no_proxy_for_loopback() -> Iterator[None]:
    """Prefect's clients take their proxies from the environment alone."""
    before = {name: os.environ.get(name) for name in ("no_proxy", "NO_PROXY")}
    others = before["no_proxy"] or before["NO_PROXY"]
    hosts = others if others == "*" else ",".join(filter(None, (others, _LOOPBACK)))
    os.environ.update(dict.fromkeys(before, hosts))
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                del os.environ[name]
            else:
                os.environ[name] = value


def _check_reachable() -> None:
    with get_client(sync_client=True) as client:
        if error := client.api_healthcheck():
            raise RunError(
                f"The Prefect server at {client.api_url.host} does not answer: {error}. "
                "Start it, or unset PREFECT_API_URL to run without one."
            )


@contextmanager
def _serving(listener: socket.socket) -> Iterator[None]:
    from prefect.server.api.server import create_app

    server = uvicorn.Server(
        uvicorn.Config(create_app(ephemeral=True), log_config=None, lifespan="on")
    )
    thread = threading.Thread(target=copy_context().run, args=(server.run, [listener]), daemon=True)
    thread.start()
    try:
        while not server.started:
            if not thread.is_alive():
                raise RunError(f"Prefect did not start. {_home_advice()}, then run again.")
            time.sleep(0.02)
        yield
    finally:
        APILogWorker.drain_all()
        EventsWorker.drain_all()
        server.should_exit = True
        thread.join()


@cache
def _own_home() -> tuple[Path, object]:
    """A folder that no other process uses, and the lock or handle that must be kept alive."""
    with suppress(OSError):
        for number in count(1):
            home = Path(settings.PREFECT_HOME.value(), "acoustic-jobs", str(number))
            home.mkdir(parents=True, exist_ok=True)
            lock = (home / "lock").open("ab")
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                lock.close()
            else:
                return home, lock
    temporary = TemporaryDirectory(prefix="acoustic-jobs-prefect-")
    return Path(temporary.name), temporary
