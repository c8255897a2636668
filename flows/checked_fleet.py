"""Hands a command's fleet to its flow, whose parameters can only name the file.

A large fleet file takes seconds to read, and a second copy would take as much memory again.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from acoustic_jobs.fleet.load import load_fleet
from acoustic_jobs.fleet.settings import Fleet

_checked: ContextVar[Fleet | None] = ContextVar("checked_fleet", default=None)


@contextmanager
def handed_over(fleet: Fleet) -> Iterator[dict[str, str | None]]:
    """Gives the flow's parameters that name it."""
    token = _checked.set(fleet)
    try:
        yield {"fleet": fleet.source, "lake": fleet.lake}
    finally:
        _checked.reset(token)


def fleet_named(path: str, lake: str | None) -> Fleet:
    return _checked.get() or load_fleet(path, lake=lake)
