"""The file that marks a folder as a lake, and says which layout it has."""

import json

from acoustic_jobs.errors import RunError, SettingsError
from acoustic_jobs.lake.storage.store import Store

FORMAT_VERSION = 2
_MARKER = "lake.json"


def is_lake(store: Store) -> bool:
    """False for an empty or missing folder. Any other that is not a lake of ours is refused."""
    return _is_marked(store, store.read(_MARKER))


def _is_marked(store: Store, marker: bytes | None) -> bool:
    if marker is None:
        names = [name for name in store.names() if name[0] != "." and name != "lost+found"]
        if not names:
            return False
        # Another run may have begun the lake just now.
        if (marker := store.read(_MARKER)) is None:
            raise SettingsError(
                f"{store.location} holds other things, such as {names[0]}, and no {_MARKER}: "
                "it is not a lake. Name an empty or new folder as the lake."
            )
    try:
        version = int(json.loads(marker)["format_version"])
    except (ValueError, KeyError, TypeError):
        raise SettingsError(
            f"{store.location}/{_MARKER} states no format version. Restore it from a backup."
        ) from None
    if version > FORMAT_VERSION:
        raise SettingsError(
            f"{store.location} has format version {version}, which is newer than this "
            f"program's {FORMAT_VERSION}. Upgrade acoustic-jobs."
        )
    return True


def require_lake(store: Store) -> None:
    """For readers: a mistyped or unmounted lake must not look like a fleet with no alarms."""
    if not is_lake(store):
        raise RunError(
            f"There is no lake at {store.location}. Check the name, and that it is mounted. "
            "A new one is created by `acoustic-jobs nightly`."
        )


def begin_lake(store: Store) -> bool:
    """True if the lake had to be created. An older lake is marked as of today's format.

    Its files stay as they are: a column that they lack reads as null.
    """
    marker = json.dumps({"format_version": FORMAT_VERSION}).encode()
    if (found := store.read(_MARKER)) == marker:
        return False
    is_new = not _is_marked(store, found)
    return store.swap(_MARKER, found, marker) and is_new
