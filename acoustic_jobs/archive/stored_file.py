"""The bytes of one listed file. An error here is the store's, and never rejects the recording."""

from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fsspec import AbstractFileSystem

from acoustic_jobs.filesystems import fresh_info, read_range
from acoustic_jobs.lake.storage.retry import http_status

ONE_REQUEST_BYTES = 32 * 2**20
READ_AHEAD_BYTES = 2**16


class FileChangedError(OSError):
    """The file is no longer what was listed. Reading it again later may well succeed."""


def version_of(info: Mapping[str, Any]) -> str:
    """From an fsspec listing entry: the file's ETag, or else its size and time."""
    if etag := info.get("ETag") or info.get("etag"):
        return str(etag).strip('"')
    modified = info.get("mtime") or info.get("LastModified") or info.get("created")
    return f"{info['size']}@{modified}"


class StoredFile:
    """Exact byte ranges of one version of a file. A small file is fetched once, whole."""

    def __init__(self, fs: AbstractFileSystem, path: str, size: int, *, whole: bool) -> None:
        self.size = size
        self.whole = whole
        self._fs = fs
        self._path = path
        self._buffer_from = 0
        self._buffer = memoryview(b"")
        self._version: str | None = None
        if size > ONE_REQUEST_BYTES or (size > READ_AHEAD_BYTES and not whole):
            self._version = self._current_version()
        elif size:
            self._buffer = self._fetch(0, size)

    def read(self, start: int, stop: int) -> memoryview:
        """Bytes [start, stop), fewer only where that reaches past the end of the file."""
        stop = min(stop, self.size)
        if start >= stop:
            return memoryview(b"")
        if start < self._buffer_from or stop > self._buffer_from + len(self._buffer):
            if stop - start > READ_AHEAD_BYTES:
                return self._fetch(start, stop)
            self._buffer = self._fetch(start, min(start + READ_AHEAD_BYTES, self.size))
            self._buffer_from = start
        return self._buffer[start - self._buffer_from : stop - self._buffer_from]

    def _fetch(self, start: int, stop: int) -> memoryview:
        try:
            # Asking for one byte past the listed end shows a file that has grown.
            data = read_range(self._fs, self._path, start, stop + (stop == self.size))
        except Exception as error:
            if http_status(error) != HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
                raise
            data = b""
        if len(data) != stop - start:
            raise FileChangedError(f"{self._path} no longer has the {self.size} bytes listed")
        if self._version is not None and self._current_version() != self._version:
            raise FileChangedError(f"{self._path} was replaced while it was being read")
        return memoryview(data)

    def _current_version(self) -> str:
        info = fresh_info(self._fs, self._path)
        if info["size"] != self.size:
            raise FileChangedError(f"{self._path} no longer has the {self.size} bytes listed")
        return version_of(info)
