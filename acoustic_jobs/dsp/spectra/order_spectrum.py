"""The band that holds the shaft's orders, decimated, and resampled by the shaft's angle."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from acoustic_jobs.dsp.core.blocks import TICKS_PER_BLOCK, Batch, Blocks
from acoustic_jobs.dsp.core.fourier import quickest_length, transform_back
from acoustic_jobs.dsp.core.kernel import aligned_stack, copy_into, kernel
from acoustic_jobs.dsp.core.resample import (
    SAMPLES_PER_CYCLE,
    USABLE_SHARE_OF_RATE,
    resample_by_angle,
)
from acoustic_jobs.dsp.core.turns import Turns
from acoustic_jobs.dsp.core.welch import hann

# A steeper filter edge would ring from a block's ends into the part that is kept.
_FEWEST_EDGE_BINS = 96
_STOPBAND_DB = 68


class Passband(NamedTuple):
    """Its top, in orders and in bins, and the length that its blocks are transformed back at."""

    highest_order: float
    bins: int
    length: int


def passband(blocks: Blocks, shaft_hz: float, highest_order: float) -> Passband:
    usable_hz = USABLE_SHARE_OF_RATE * blocks.length * blocks.step_hz
    order = min(highest_order, usable_hz / shaft_hz)
    bins = int(order * shaft_hz / blocks.step_hz) + 1
    needed = max(SAMPLES_PER_CYCLE * bins, 2 * (bins + _FEWEST_EDGE_BINS))
    return Passband(order, bins, min(quickest_length(needed, TICKS_PER_BLOCK), blocks.length))


class LowBand:
    """Collects the band from batches of unwindowed block spectra (overlap-save filtering)."""

    def __init__(self, blocks: Blocks, passbands: Sequence[Passband]) -> None:
        self.highest_orders = [each.highest_order for each in passbands]
        self._gains = np.array(
            [_packed_gains(each.bins, each.length, blocks.length) for each in passbands]
        )
        self._series = blocks.empty_signal(*self._gains.shape)

    def add(self, batch: Batch, packed: NDArray[np.float32]) -> None:
        frames = _filtered(packed, self._gains)
        transform_back(frames)
        _stitch(frames, batch.start_ticks, batch.seam_ticks, self._series.values)

    def by_angle(self, turns: Sequence[Turns]) -> NDArray[np.float32]:
        """[observations, turns, samples a turn], once every batch is in."""
        return resample_by_angle(self._series, turns, self.highest_orders, stopband_db=_STOPBAND_DB)


@lru_cache(maxsize=64)
def _packed_gains(kept: int, length: int, block_length: int) -> NDArray[np.float32]:
    edge = length // 2 + 1 - kept
    gains = np.concatenate((np.ones(kept, np.float32), hann(2 * edge)[edge:]))
    return np.repeat(gains / np.float32(block_length), 2)[1:-1]


@kernel
def _filtered(packed: NDArray[np.float32], gains: NDArray[np.float32]) -> NDArray[np.float32]:
    band = aligned_stack(len(packed), packed.shape[1], gains.shape[1])
    for row, block in np.ndindex(packed.shape[:2]):
        source, gain, out = packed[row, block], gains[row], band[row, block]
        for index in range(len(gain)):
            out[index] = source[index] * gain[index]
    return band


@kernel
def _stitch(
    frames: NDArray[np.float32],
    start_ticks: NDArray[np.int64],
    seam_ticks: NDArray[np.int64],
    signals: NDArray[np.float32],
) -> None:
    tick = frames.shape[2] // TICKS_PER_BLOCK
    for row, block in np.ndindex(frames.shape[:2]):
        kept = frames[row, block, (seam_ticks[block] - start_ticks[block]) * tick :]
        copy_into(signals[row, seam_ticks[block] * tick : seam_ticks[block + 1] * tick], kept)
