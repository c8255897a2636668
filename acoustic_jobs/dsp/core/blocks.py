"""The one pass over the samples: overlapping blocks and their transforms, a batch at a time.

Short observations of one shape are analysed together, as a stack. So arrays here and in `spectra`
have an observation to each row. No row's result depends on the others.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from math import ceil
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from acoustic_jobs.dsp.core.fourier import smooth_length, smooth_length_within, transform_in_place
from acoustic_jobs.dsp.core.kernel import aligned_empty, aligned_stack
from acoustic_jobs.dsp.core.samples import SampleMeter

# Every block length is a multiple of this, and blocks start on such a part of their length.
# So a block that is transformed back at a lower rate still starts on a whole sample.
TICKS_PER_BLOCK = 256
# Two thirds of a block. Over such a middle, a Hann window stays above a quarter of its peak.
_HOP_TICKS = 171
_COARSEST_STEP_HZ = 3.0
# A stretch of blocks, a few seconds long, shares one noise floor and one level.
_STRETCH_BLOCKS = 12
# Few enough to stay in cache, and enough to be worth planning a transform for.
_BATCH_VALUES = 48 * 2**14


@dataclass(frozen=True)
class Signal:
    """Evenly spaced values [observations, values], each row from its first sample's time."""

    values: NDArray[np.float32]
    rate_hz: float


class Batch(NamedTuple):
    """A run of blocks: their starts, and the seams before, between and after them.

    `stretch_firsts` count from the batch's own first block.
    """

    blocks: slice
    start_ticks: NDArray[np.int64]
    seam_ticks: NDArray[np.int64]
    stretch_firsts: NDArray[np.int64]


@dataclass(frozen=True, eq=False)
class Blocks:
    """Blocks spread evenly from one end of an observation to the other, never past it."""

    length: int
    step_hz: float
    start_ticks: NDArray[np.int64]
    # Block i supplies a stitched signal from seam i to seam i + 1: its middle, free of wrap-around.
    seam_ticks: NDArray[np.int64]

    @property
    def count(self) -> int:
        return len(self.start_ticks)

    @property
    def most_stacked(self) -> int:
        """How many such observations fill a batch."""
        return max(_BATCH_VALUES // (self.count * self.length), 1)

    @cached_property
    def stretch_firsts(self) -> NDArray[np.int64]:
        """Each stretch's first block, and the end. A short rest joins the last stretch."""
        firsts = range(0, max(self.count - _STRETCH_BLOCKS // 2, 1), _STRETCH_BLOCKS)
        return np.array([*firsts, self.count])

    @cached_property
    def batches(self) -> list[Batch]:
        stretches, batches = max(_BATCH_VALUES // (_STRETCH_BLOCKS * self.length), 1), []
        for stretch in range(0, len(self.stretch_firsts) - 1, stretches):
            firsts = self.stretch_firsts[stretch : stretch + stretches + 1]
            first, stop = firsts.item(0), firsts.item(-1)
            ticks = self.start_ticks[first:stop], self.seam_ticks[first : stop + 1]
            batches.append(Batch(slice(first, stop), *ticks, firsts - first))
        return batches

    @cached_property
    def ticks(self) -> int:
        return int(self.seam_ticks[-1])

    def empty_signal(self, observations: int, block_length: int) -> Signal:
        """Room for a signal that has `block_length` values in the span of one block."""
        size = self.ticks * (block_length // TICKS_PER_BLOCK)
        return Signal(aligned_empty(observations, size), block_length * self.step_hz)


@lru_cache(maxsize=16)
def plan_blocks(sample_count: int, sample_rate_hz: float) -> Blocks:
    """Blocks of about a third of a second, for at least TICKS_PER_BLOCK samples."""
    tick = min(
        smooth_length(sample_rate_hz / _COARSEST_STEP_HZ / TICKS_PER_BLOCK),
        smooth_length_within(sample_count // TICKS_PER_BLOCK),
    )
    last_start = sample_count // tick - TICKS_PER_BLOCK
    count = ceil(last_start / _HOP_TICKS) + 1
    starts = np.arange(count) * last_start // max(count - 1, 1)
    middles = (starts[:-1] + starts[1:] + TICKS_PER_BLOCK) // 2
    seams = np.concatenate(([0], middles, [last_start + TICKS_PER_BLOCK]))
    length = tick * TICKS_PER_BLOCK
    return Blocks(length, sample_rate_hz / length, starts, seams)


def transform_blocks(
    meters: Sequence[SampleMeter], blocks: Blocks
) -> Iterator[tuple[Batch, NDArray[np.float32]]]:
    """Each batch and its packed, unwindowed spectra [observations, blocks, length].

    Stops early if any sample is not finite.
    """
    tick = blocks.length // TICKS_PER_BLOCK
    for batch in blocks.batches:
        starts = batch.start_ticks * tick
        frames = aligned_stack(len(meters), len(starts), blocks.length)
        for meter, own in zip(meters, frames, strict=True):
            meter.read(starts, own)
        if not all(meter.finite for meter in meters):
            return
        transform_in_place(frames)
        yield batch, frames
    for meter in meters:
        meter.read_rest()
