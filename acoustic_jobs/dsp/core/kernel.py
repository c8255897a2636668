"""How inner loops are compiled."""

from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from acoustic_jobs.compiling import Function, compiled

_CACHE_LINE_BYTES = 64
_SOURCES = sorted(Path(__file__).parents[1].rglob("*.py"))
_SOURCES_DIGEST = sha256(b"".join(map(Path.read_bytes, _SOURCES))).hexdigest()[:8]


def kernel(function: Function) -> Function:
    """Compile with Numba.

    Arithmetic may be reordered for vector instructions, but a NaN or an infinity survives it.
    """
    # Numba's cache goes by name, and sees no change to a kernel or a constant in another file. So
    # after an upgrade it would run old code, unless the name changes too.
    function.__qualname__ += f"_{_SOURCES_DIGEST}"
    fastmath = {"reassoc", "contract", "arcp", "nsz", "afn"}
    # Without inlining, a freshly compiled kernel and a cached one link to different copies of the
    # kernels that they call, and so round differently.
    return compiled(function, nogil=True, forceinline=True, fastmath=fastmath, error_model="numpy")


@kernel
def copy_into(target: NDArray[Any], source: NDArray[Any]) -> None:
    """Fills `target` from the start of `source`. Numba's own slice assignment is far slower."""
    for index in range(len(target)):
        target[index] = source[index]


@kernel
def sum_of(values: NDArray[np.float32]) -> np.float32:
    """Numba's own sums do not run in vectors."""
    total = np.float32(0)
    for index in range(len(values)):
        total += values[index]
    return total


@kernel
def sum_of_squares(values: NDArray[np.float32]) -> np.float32:
    total = np.float32(0)
    for index in range(len(values)):
        total += values[index] * values[index]
    return total


@kernel
def aligned_empty(rows: int, length: int) -> NDArray[np.float32]:
    """A table that begins on a cache line, so that its vectors straddle none."""
    room = np.empty(rows * length + _CACHE_LINE_BYTES, np.float32)
    first = -np.int64(room.ctypes.data) % _CACHE_LINE_BYTES // room.itemsize
    return room[first : first + rows * length].reshape(rows, length)


@kernel
def aligned_stack(tables: int, rows: int, length: int) -> NDArray[np.float32]:
    return aligned_empty(tables * rows, length).reshape(tables, rows, length)
