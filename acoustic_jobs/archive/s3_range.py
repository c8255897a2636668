"""A range of an S3 object, received straight into one buffer.

s3fs keeps the pieces and then joins them, which takes twice the memory, and it drops the ETag, so
that each range of a long file would need a second request.
"""

from typing import Any

import numpy as np
from fsspec.asyn import sync
from s3fs.core import S3_RETRYABLE_ERRORS

from acoustic_jobs.lake.retry import http_status

_PIECE_BYTES = 2**21
_PAST_THE_END = 416


def read_s3_range(fs: Any, path: str, start: int, stop: int) -> tuple[memoryview, str | None]:
    """As much of [start, stop) as there is, and the ETag of the object that it came from."""
    try:
        fetched: tuple[memoryview, str | None] = sync(fs.loop, _read, fs, path, start, stop)
    except OSError as error:
        if http_status(error) != _PAST_THE_END:
            raise
        return memoryview(b""), None
    return fetched


async def _read(fs: Any, path: str, start: int, stop: int) -> tuple[memoryview, str | None]:
    bucket, key, _ = fs.split_path(path)
    request = {"Bucket": bucket, "Key": key, "Range": f"bytes={start}-{stop - 1}", **fs.req_kw}
    attempts = 0
    while True:
        # s3fs repeats a request that fails, but does not see its answer break off.
        answer = await fs._call_s3("get_object", **request)
        try:
            data = await _receive(answer["Body"], answer.get("ContentLength", stop - start))
            return data, answer.get("ETag")
        except S3_RETRYABLE_ERRORS:
            if (attempts := attempts + 1) >= fs.retries:
                raise
        finally:
            answer["Body"].close()


async def _receive(body: Any, most_bytes: int) -> memoryview:
    # Each piece wakes this thread, which must then take the GIL from the analysis. Only asyncio's
    # plain sockets let us choose their size: TLS and uvloop do not.
    connection = body.raw_stream.connection
    if connection and hasattr(connection.transport, "max_size"):
        connection.transport.max_size = _PIECE_BYTES
    data, filled = np.empty(most_bytes, np.uint8).data, 0
    while piece := await body.read(_PIECE_BYTES):
        data[filled : filled + len(piece)] = piece
        filled += len(piece)
    return data[:filled].toreadonly()
