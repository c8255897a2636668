"""Fourier transforms of float32 rows, and the lengths at which they are quick.

They are OpenCV's, which uses the processor's widest registers. SciPy's take three times as long.
"""

from bisect import bisect_left, bisect_right
from itertools import product
from math import ceil

import cv2
import numpy as np
from numpy.typing import NDArray

_SMOOTH_LENGTHS: list[int] = sorted(
    2**twos * 3**threes * 5**fives
    for twos, threes, fives in product(range(33), range(21), range(15))
)
_LONGEST_MIXED_LENGTH = 4096

# Workers run one to a core, and OpenCV's own threads would spin between transforms.
cv2.setNumThreads(0)


def transform(rows: NDArray[np.float32]) -> NDArray[np.complex64]:
    """The spectra [rows, length // 2 + 1] of [rows, length], as `numpy.fft.rfft` gives them."""
    count, length = rows.shape
    pairs = np.empty((count, length // 2 * 2 + 2), np.float32)
    pairs[:, -1] = 0
    # OpenCV packs a spectrum without its first imaginary part, which is zero.
    cv2.dft(rows, pairs[:, 1 : length + 1], cv2.DFT_ROWS)
    pairs[:, 0] = pairs[:, 1]
    pairs[:, 1] = 0
    return pairs.view(np.complex64)


def transform_in_place(rows: NDArray[np.float32]) -> None:
    """Leaves packed spectra: the first bin's real part, then each later bin's real and imaginary
    part, as far as the row reaches.
    """
    rows = rows.reshape(-1, rows.shape[-1])
    cv2.dft(rows, rows, cv2.DFT_ROWS)


def transform_back(packed: NDArray[np.float32]) -> None:
    """Turns packed spectra into signals in place, without dividing by their length."""
    packed = packed.reshape(-1, packed.shape[-1])
    cv2.dft(packed, packed, cv2.DFT_ROWS | cv2.DFT_INVERSE)


def smooth_length(at_least: float) -> int:
    """The next number with no prime factor above 5."""
    return _SMOOTH_LENGTHS[bisect_left(_SMOOTH_LENGTHS, at_least)]


def smooth_length_within(at_most: int) -> int:
    return _SMOOTH_LENGTHS[bisect_right(_SMOOTH_LENGTHS, at_most) - 1]


def power_of_two(at_least: float) -> int:
    return 1 << (ceil(at_least) - 1).bit_length()


def quickest_length(at_least: float, multiple_of: int) -> int:
    """For where a longer signal does no harm. `multiple_of` is a power of two.

    A factor of three halves the speed, and so does any odd factor in a long transform.
    """
    if at_least > _LONGEST_MIXED_LENGTH:
        return power_of_two(at_least)
    multiple = ceil(at_least / multiple_of)
    return multiple_of * (multiple + (multiple in (6, 12)))
