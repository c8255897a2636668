"""A manifest names the file versions that belong together: a machine's, or the fleet's own."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import unquote

from acoustic_jobs.lake.errors import LakeChangedError, StoreError
from acoustic_jobs.lake.paths import SUFFIX, encode_name
from acoustic_jobs.lake.store import Store

FOLDER = "manifests"
_MACHINE_PREFIX = "machine="


@dataclass(frozen=True)
class Manifest:
    machine: str | None
    # Folder, then period, to version: a path would repeat its folder for every day.
    folders: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    # What the files were made from, in the pipeline's own terms.
    inputs: Mapping[str, Any] = field(default_factory=dict)
    # Paths that a run set out to change. They are here until it has finished.
    pending: tuple[str, ...] = ()

    def versions(self, table_name: str | None = None) -> dict[str, str]:
        """By path, for one table or for all."""
        return {
            f"{folder}/{period}{SUFFIX}": version
            for folder, periods in self.folders.items()
            if table_name in (None, folder.partition("/")[0])
            for period, version in periods.items()
        }

    def encode(self) -> bytes:
        document = {
            "machine": self.machine,
            "pending": self.pending,
            "files": self.folders,
            "inputs": self.inputs,
        }
        return json.dumps(document, sort_keys=True, separators=(",", ":")).encode()


def by_folder(versions: Mapping[str, str]) -> dict[str, dict[str, str]]:
    folders: dict[str, dict[str, str]] = {}
    for path, version in versions.items():
        folder, _, name = path.rpartition("/")
        folders.setdefault(folder, {})[name.removesuffix(SUFFIX)] = version
    return folders


def manifest_path(machine: str | None) -> str:
    name = "fleet" if machine is None else _MACHINE_PREFIX + encode_name(machine)
    return f"{FOLDER}/{name}.json"


def stored_machines(store: Store) -> list[str]:
    return machines_among(f"{FOLDER}/{name}" for name in store.names(FOLDER))


def machines_among(paths: Iterable[str]) -> list[str]:
    """Those whose manifest is one of these files."""
    prefix = f"{FOLDER}/{_MACHINE_PREFIX}"
    return sorted(
        unquote(path.removeprefix(prefix).removesuffix(".json"))
        for path in paths
        if path.startswith(prefix) and path.endswith(".json")
    )


def read_manifest(store: Store, machine: str | None) -> Manifest:
    path = manifest_path(machine)
    if (data := store.read(path)) is None:
        return Manifest(machine)
    try:
        document = json.loads(data)
        return Manifest(machine, document["files"], document["inputs"], (*document["pending"],))
    except (ValueError, KeyError, TypeError):
        raise StoreError(
            f"{store.location}/{path} is damaged. Restore it, or delete it and run "
            "`acoustic-jobs backfill`, which takes up the files that are there."
        ) from None


def changed_error(store: Store, path: str) -> LakeChangedError:
    return LakeChangedError(
        f"{store.location}/{path} is not the version that belongs with the others: a run is "
        "writing, has written since this connection was opened, or was cut short. Connect "
        "again. If that does not help and no run is going, run `acoustic-jobs nightly`."
    )
