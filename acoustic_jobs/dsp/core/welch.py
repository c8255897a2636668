"""Hann-windowed power spectra, scaled so that their bins sum to the mean square."""

from functools import lru_cache
from math import ceil

import numpy as np
from numpy.typing import NDArray

from acoustic_jobs.dsp.core.fourier import transform_in_place
from acoustic_jobs.dsp.core.kernel import aligned_stack, copy_into, kernel

_HANN_MEAN_SQUARE = 3 / 8
_BATCH_VALUES = 2**19


def power_scale(length: int) -> float:
    """From a Hann-windowed transform's squared magnitude to one-sided power (Parseval)."""
    return 2 / (_HANN_MEAN_SQUARE * length**2)


@lru_cache(maxsize=32)
def hann(length: int) -> NDArray[np.float32]:
    return (np.sin(np.pi * np.arange(length) / length) ** 2).astype(np.float32)


@lru_cache(maxsize=64)
def _segment_starts(count: int, length: int) -> NDArray[np.int64]:
    """Segments from end to end of `count` values, overlapping by at least a half."""
    segments = ceil((count - length) / (length / 2)) + 1
    return np.arange(segments) * (count - length) // max(segments - 1, 1)


@lru_cache(maxsize=64)
def equivalent_averages(span: int, length: int) -> float:
    """Independent segments that would leave the same variance (Welch 1967)."""
    count = len(_segment_starts(span, length))
    if count == 1:
        return 1.0
    apart = np.arange(1, min(count, 4))
    shift = np.minimum(apart * (span - length) / (count - 1) / length, 1)
    turn = 2 * np.pi * shift
    correlation = (1 - shift) * (2 + np.cos(turn)) / 3 + np.sin(turn) / (2 * np.pi)
    return count / float(1 + 2 * np.sum((1 - apart / count) * correlation**2))


def order_welch(
    by_angle: NDArray[np.float32], segment_revs: int, highest_order: float
) -> NDArray[np.float32]:
    """Mean spectra of [observations, turns, samples a turn] up to `highest_order`, without DC."""
    signals, length = by_angle.reshape(len(by_angle), -1), segment_revs * by_angle.shape[2]
    starts = _segment_starts(signals.shape[1], length)
    batch = max(_BATCH_VALUES // length, 1)
    power = np.zeros((len(signals), int(highest_order * segment_revs) + 1), np.float32)
    for first in range(0, len(starts), batch):
        segments = _windowed_segments(signals, starts[first : first + batch], hann(length))
        transform_in_place(segments)
        _add_power(segments, power)
    power *= power_scale(length) / len(starts)
    return power


@kernel
def windowed_bin(below: NDArray[np.float32], k: int) -> tuple[np.float32, np.float32]:
    """Bin k + 1 of (real, imaginary) pairs, as it would be under a Hann window."""
    half, quarter = np.float32(0.5), np.float32(0.25)
    return (
        half * below[2 * k + 2] - quarter * (below[2 * k] + below[2 * k + 4]),
        half * below[2 * k + 3] - quarter * (below[2 * k + 1] + below[2 * k + 5]),
    )


@kernel
def windowed_power(packed: NDArray[np.float32], squared: NDArray[np.float32]) -> None:
    """Fills in the squared magnitudes of a packed spectrum under a Hann window, without DC."""
    pairs, inner = packed[1:], squared[2:-1]
    for k in range(len(inner)):
        real, imaginary = windowed_bin(pairs, k)
        inner[k] = real * real + imaginary * imaginary
    ends = np.zeros(12, np.float32)
    # Bin 1's real part in place of bin 0 takes away the window-weighted mean.
    ends[0] = packed[1]
    copy_into(ends[2:6], pairs)
    copy_into(ends[6:11], packed[-5:])
    for k, at in ((0, 1), (3, len(squared) - 1)):
        real, imaginary = windowed_bin(ends, k)
        squared[at] = real * real + imaginary * imaginary
    squared[0] = 0


@kernel
def _windowed_segments(
    signals: NDArray[np.float32], starts: NDArray[np.int64], window: NDArray[np.float32]
) -> NDArray[np.float32]:
    segments = aligned_stack(len(signals), len(starts), len(window))
    for row, segment in np.ndindex(segments.shape[:2]):
        values, out = signals[row, starts[segment] :], segments[row, segment]
        for index in range(len(window)):
            out[index] = values[index] * window[index]
    return segments


@kernel
def _add_power(packed: NDArray[np.float32], power: NDArray[np.float32]) -> None:
    for row, segment in np.ndindex(packed.shape[:2]):
        pairs, above_dc = packed[row, segment, 1:], power[row, 1:]
        # Taking away the window-weighted mean empties bin 0 and changes only bin 1.
        pairs[0] += packed[row, segment, 0] / 2
        for k in range(len(above_dc)):
            above_dc[k] += pairs[2 * k] * pairs[2 * k] + pairs[2 * k + 1] * pairs[2 * k + 1]
