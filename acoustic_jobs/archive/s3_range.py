"""A range of an S3 object, received straight into one buffer.

s3fs keeps the pieces and then joins them, which takes twice the memory, and it drops the ETag, so
that each range of a long file would need a second request.
"""

from typing import Any

import numpy as np
from fsspec.asyn import sync

_PIECE_BYTES = 2**21


def read_s3_range(fs: Any, path: str, start: int, stop: int) -> tuple[memoryview, str]:
    """As much of [start, stop) as there is, and the ETag of the object that it came from."""
    fetched: tuple[memoryview, str] = sync(fs.loop, _read, fs, path, start, stop)
    return fetched


async def _read(fs: Any, path: str, start: int, stop: int) -> tuple[memoryview, str]:
    bucket, key, _ = fs.split_path(path)
    span = f"bytes={start}-{stop - 1}"
    answer = await fs._call_s3("get_object", Bucket=bucket, Key=key, Range=span)
    async with answer["Body"] as body:
        # Each piece wakes this thread, which must then take the GIL from the analysis.
        if (connection := body.raw_stream.connection) and connection.transport:
            connection.transport.max_size = _PIECE_BYTES
        data, filled = np.empty(answer["ContentLength"], np.uint8).data, 0
        while piece := await body.read(_PIECE_BYTES):
            data[filled : filled + len(piece)] = piece
            filled += len(piece)
    return data[:filled].toreadonly(), answer["ETag"]
