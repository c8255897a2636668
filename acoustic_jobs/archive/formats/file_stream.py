"""A stored file as the file object that a decoding library reads."""

import io
from typing import Any

from acoustic_jobs.archive import stored_file
from acoustic_jobs.archive.stored_file import StoredFile

_FETCH_BYTES = 4 * 2**20
_BUFFER_BYTES = 2**15


class FileStream(io.BufferedReader):
    """The libraries swallow a file object's errors: the first is kept, to be raised afterwards.

    The stream begins at `start` of the file, and `head` stands in for its first bytes. A decoder
    reads a few hundred bytes at a time, which the buffer serves without running any Python.
    """

    def __init__(self, file: StoredFile, start: int = 0, head: bytes = b"") -> None:
        self._bytes = _StoredBytes(file, start, head)
        super().__init__(self._bytes, _BUFFER_BYTES)

    @property
    def exhausted(self) -> bool:
        return self.tell() >= self._bytes.size

    def raise_storage_error(self) -> None:
        if self._bytes.error:
            raise self._bytes.error


class _StoredBytes(io.RawIOBase):
    def __init__(self, file: StoredFile, start: int, head: bytes) -> None:
        self._file, self._start, self._head = file, start, head
        self.size = file.size - start
        self._position = self._held_from = 0
        self._held = memoryview(b"")
        self._fetch_bytes = _FETCH_BYTES if file.whole else stored_file.READ_AHEAD_BYTES
        self.error: BaseException | None = None

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def seek(self, offset: int, whence: int = io.SEEK_SET, /) -> int:
        self._position = max(0, (0, self._position, self.size)[whence] + offset)
        return self._position

    def readinto(self, buffer: Any, /) -> int:
        start, stop = self._position, min(self._position + len(buffer), self.size)
        if self.error or start >= stop:
            return 0
        if start < self._held_from or stop > self._held_from + len(self._held):
            until = max(stop, start + self._fetch_bytes)
            try:
                self._held = self._file.read(self._start + start, self._start + until)
            except BaseException as error:
                self.error = error
                return 0
            self._held_from = start
            # A look at the header may turn into a count of the whole file's frames.
            self._fetch_bytes = min(2 * self._fetch_bytes, _FETCH_BYTES)
        buffer[: stop - start] = self._held[start - self._held_from : stop - self._held_from]
        if head := self._head[start:stop]:
            buffer[: len(head)] = head
        self._position = stop
        return stop - start
