"""Saves time in a process that runs nothing but this package: a command, or one of its workers."""

import gc
import sys

_OBJECTS_BETWEEN_COLLECTIONS = 1_000_000


class _WithoutPandas:
    """Nothing here needs pandas, but Arrow and DuckDB import it wherever it is installed."""

    def find_spec(self, name: str, path: object, target: object = None) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)


def prepare_for_imports() -> None:
    # Imports make many objects and no garbage: walking them takes a quarter of a short command.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    sys.meta_path.insert(0, _WithoutPandas())


def finish_imports() -> None:
    """What has been made so far is never scanned again, and later garbage is collected soon."""
    gc.freeze()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS // 50)
