"""How inner loops are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit
from numpy.typing import NDArray

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile with Numba, keeping the signature for type checks.

    Arithmetic may be reordered for vector instructions, but a NaN or an infinity survives it.
    """
    fastmath = {"reassoc", "contract", "arcp", "nsz", "afn"}
    compiler = njit(cache=True, nogil=True, fastmath=fastmath, error_model="numpy")
    return cast(Function, compiler(function))


@kernel
def copy_into(target: NDArray[Any], source: NDArray[Any]) -> None:
    """Fills `target` from the start of `source`. Numba's own slice assignment is far slower."""
    for index in range(len(target)):
        target[index] = source[index]
