"""Keeps a process from loading libraries that others import wherever they are installed."""

import sys


def do_without(*libraries: str) -> None:
    """From now on, this process finds them not installed."""
    sys.meta_path.insert(0, _Absent(libraries))


class _Absent:
    def __init__(self, libraries: tuple[str, ...]) -> None:
        self._libraries = libraries

    def find_spec(self, name: str, *_: object) -> None:
        if name in self._libraries:
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)
