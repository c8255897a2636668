"""A tachometer waveform's troughs and crests, found from the extremes of short blocks."""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from acoustic_jobs.dsp.core.kernel import kernel
from acoustic_jobs.dsp.core.samples import interleaved

BLOCK_SAMPLES = 64
_WIDEST_STRIDE = 16
_MAGNITUDE_BITS, _INFINITY_BITS = 0x7FFF_FFFF, 0x7F80_0000


def block_extremes(samples: NDArray[Any]) -> NDArray[np.float64]:
    """Lowest and highest sample [2, blocks].

    Vector instructions need adjacent values, so a channel of an interleaved buffer is read
    together with the others, which are masked out.
    """
    buffer, step = interleaved(samples, widest_step=_WIDEST_STRIDE)
    extremes = np.empty((2, -(-len(samples) // BLOCK_SAMPLES)))
    if buffer.dtype == np.float32:
        _masked_float_extremes(buffer.view(np.int32), _channel_mask(step), extremes)
    else:
        _masked_extremes(buffer, _channel_mask(step), extremes)
    return extremes


@cache
def _channel_mask(step: int) -> NDArray[np.bool_]:
    return np.asarray(np.arange(BLOCK_SAMPLES * step) % step == 0)


@kernel
def _masked_extremes(
    buffer: NDArray[Any], wanted: NDArray[np.bool_], extremes: NDArray[np.float64]
) -> None:
    for block in range(extremes.shape[1]):
        start = block * len(wanted)
        first = low = high = buffer[start]
        for i in range(min(len(wanted), len(buffer) - start)):
            value = buffer[np.uint64(start + i)]
            value = value if wanted[i] else first
            low = min(low, value)
            high = max(high, value)
        extremes[0, block], extremes[1, block] = low, high


@kernel
def _ordered(bits: np.int32) -> np.int32:
    """A float's bits as an integer that sorts as the float does, and back again."""
    return np.int32(bits ^ (bits >> 31) & _MAGNITUDE_BITS)


@kernel
def _masked_float_extremes(
    bits: NDArray[np.int32], wanted: NDArray[np.bool_], extremes: NDArray[np.float64]
) -> None:
    """Without NaN, unless a block begins with one. Only comparing integers vectorises."""
    for block in range(extremes.shape[1]):
        start = block * len(wanted)
        first = low = high = _ordered(bits[start])
        for i in range(min(len(wanted), len(bits) - start)):
            value = bits[np.uint64(start + i)]
            is_number = np.int32(value & _MAGNITUDE_BITS) <= _INFINITY_BITS
            value = _ordered(value) if wanted[i] & is_number else first
            low = min(low, value)
            high = max(high, value)
        extremes[0, block] = np.int32(_ordered(low)).view(np.float32)
        extremes[1, block] = np.int32(_ordered(high)).view(np.float32)


@kernel
def window_swings(
    lows: NDArray[np.float64], highs: NDArray[np.float64], window: int, smallest: float
) -> NDArray[np.float64]:
    """Peak to peak in each window of blocks, if above `smallest`. The last takes the rest."""
    swings, count = np.empty(max(1, len(lows) // window)), 0
    for place in range(len(swings)):
        low, high = np.inf, -np.inf
        stop = (place + 1) * window if place < len(swings) - 1 else len(lows)
        for block in range(place * window, stop):
            low = lows[block] if lows[block] < low else low
            high = highs[block] if highs[block] > high else high
        swings[count] = high - low
        count += smallest < high - low < np.inf
    return swings[:count]


@kernel
def turning_points(
    samples: NDArray[Any],
    lows: NDArray[np.float64],
    highs: NDArray[np.float64],
    hysteresis: float,
    turns: NDArray[np.float64],
) -> int:
    """Fill rows of (position, level) for alternate troughs and crests at least `hysteresis` apart.

    Measuring from the last extreme, and not from a fixed threshold, makes drift harmless.
    A position is the first sample that lies `hysteresis` from its trough or crest.
    """
    count, sign, extreme = 0, 1.0, -np.inf
    for block in range(len(lows)):
        top, bottom = (highs[block], lows[block]) if sign > 0 else (-lows[block], -highs[block])
        if max(extreme, top) - bottom < hysteresis:
            extreme = max(extreme, top)
            continue
        for i in range(block * BLOCK_SAMPLES, min((block + 1) * BLOCK_SAMPLES, len(samples))):
            value = sign * samples[i]
            extreme = value if value > extreme else extreme
            if extreme - value >= hysteresis and count < len(turns) - 1:
                turns[count, 0], turns[count, 1] = i, sign * extreme
                count += 1
                sign, extreme = -sign, -value
    turns[count, 0], turns[count, 1] = len(samples) - 1, sign * extreme
    return count + 1
