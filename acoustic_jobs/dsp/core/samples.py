"""Reads samples into float blocks, and measures their level, peaks and clipping on the way."""

from math import log10, nan
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

from acoustic_jobs.dsp.core.kernel import kernel

FRAME_SAMPLES = 64
_FULL_SCALE = {np.int16: 2.0**15, np.int32: 2.0**31, np.float32: 1.0}
_CLIPPED_FROM = 0.999
# Only blocks that reach this are searched for clipping.
_NEAR_FULL_SCALE = 0.99
_SILENT_MEAN_SQUARE = 1e-20
# Above this, powers would overflow float32.
_LARGEST_MEAN_SQUARE = 1e20


class _Source(NamedTuple):
    """One channel of an interleaved buffer. A sample is `gain` times its value, less `offset`.

    Full scale is then `scale`.
    """

    buffer: NDArray[Any]
    step: int
    gain: np.float32
    offset: np.float32
    scale: np.float32


class _Tally(NamedTuple):
    # Sums of the samples' first to fourth powers.
    sums: NDArray[np.float64]
    # How many lie at full scale, and how many beyond it.
    clipped: NDArray[np.float64]
    # The highest and the lowest sample.
    extremes: NDArray[np.float32]
    frame_energy: NDArray[np.float32]


def interleaved(samples: NDArray[Any], *, widest_step: int = 2**31) -> tuple[NDArray[Any], int]:
    """The buffer that a channel lies in, and the step from one of its samples to the next.

    Vector instructions read those faster than a strided view.
    """
    step, remainder = divmod(samples.strides[0], samples.itemsize)
    if remainder or not 1 <= step <= widest_step:
        samples, step = samples.copy(), 1
    span = max((len(samples) - 1) * step + 1, 0)
    return as_strided(samples, (span,), (samples.itemsize,), writeable=False), step


class SampleMeter:
    """Scales samples so that full scale is `scale`, and counts each one once."""

    def __init__(self, samples: NDArray[Any], scale: float = 1.0) -> None:
        self._count = len(samples)
        buffer, step = interleaved(samples)
        gain = np.float32(scale / _FULL_SCALE[samples.dtype.type])
        # A rough DC offset, removed early so that a large one costs no precision.
        spread = samples[:: len(samples) // 63 + 1].copy()
        spread.sort()
        offset = np.float32(spread[len(spread) // 2] if len(spread) else 0) * gain
        self._source = _Source(buffer, step, gain, offset, np.float32(scale))
        self.rewind()

    def rewind(self) -> None:
        self._counted = 0
        frames = np.zeros(self._count // FRAME_SAMPLES, np.float32)
        self._tally = _Tally(np.zeros(4), np.zeros(2), np.zeros(2, np.float32), frames)
        self._frames = 0
        self._moments = [0.0] * 4
        self.mean_square, self.finite, self.silent = 0.0, True, True

    def read(self, starts: NDArray[np.int64], blocks: NDArray[np.float32]) -> None:
        """Fills [blocks, length]. Successive blocks may overlap, but must leave no gap."""
        self._counted, self._frames = _read_blocks(
            self._source, starts, blocks, self._counted, self._frames, self._tally
        )
        self._moments = [total / self._counted for total in self._tally.sums.tolist()]
        self.mean_square = self._moments[1] - self._moments[0] * self._moments[0]
        self.finite = abs(self.mean_square) < _LARGEST_MEAN_SQUARE
        self.silent = self.finite and self.mean_square <= _SILENT_MEAN_SQUARE

    def read_rest(self) -> None:
        if rest := self._count - self._counted:
            self.read(np.array([self._counted]), np.empty((1, rest), np.float32))

    @property
    def frame_energy(self) -> NDArray[np.float32]:
        """Of the steps from sample to sample, in which a knock shows over any low rumble."""
        return self._tally.frame_energy[: self._frames]

    @property
    def level_db(self) -> float:
        return 10 * log10(max(self.mean_square, _SILENT_MEAN_SQUARE)) if self.finite else nan

    @property
    def peak(self) -> float:
        """The furthest that a sample lies from the mean."""
        return max(abs(float(each) - self._moments[0]) for each in self._tally.extremes.tolist())

    @property
    def kurtosis(self) -> float:
        """3 for Gaussian noise, and 1.5 for a sine."""
        mean, second, third, fourth = self._moments
        central = fourth - 4 * mean * third + 6 * mean**2 * second - 3 * mean**4
        return central / self.mean_square**2

    @property
    def clipped_share(self) -> float:
        at_full_scale, beyond_full_scale = self._tally.clipped.tolist()
        # Floats that pass 1.0 are in physical units or have headroom: 1.0 was no limit to them.
        return 0.0 if beyond_full_scale else float(at_full_scale) / max(self._counted, 1)


@kernel
def _read_blocks(
    source: _Source,
    starts: NDArray[np.int64],
    blocks: NDArray[np.float32],
    counted: int,
    frames: int,
    tally: _Tally,
) -> tuple[int, int]:
    """Gives how many samples, and how many frames, have now been tallied."""
    buffer, step, gain, offset, scale = source
    length = blocks.shape[1]
    for block in range(len(blocks)):
        values, out = buffer[starts[block] * step :], blocks[block]
        # Sound beside a tach is read in vectors as the low half of each word, which is several
        # times as quick as every second value.
        if step == 2:
            last = length - 1
            if buffer.itemsize == 2:
                words = values[: 2 * last].view(np.int32)
                for index in range(last):
                    out[index] = np.float32(np.int16(words[index])) * gain - offset
            else:
                long_words, bits = values[: 2 * last].view(np.int64), out.view(np.int32)
                for index in range(last):
                    bits[index] = np.int32(long_words[index])
                as_stored = out.view(buffer.dtype)
                for index in range(last):
                    out[index] = np.float32(as_stored[index]) * gain - offset
            out[last] = np.float32(values[2 * last]) * gain - offset
        else:
            for index in range(length):
                out[index] = np.float32(values[np.uint64(step * index)]) * gain - offset
        first_new = counted - starts[block]
        is_quiet = _tally(out[first_new:], tally) + abs(offset) < _NEAR_FULL_SCALE * scale
        # Once one sample has passed full scale, none counts as clipped.
        if not (is_quiet or tally.clipped[1]):
            _count_clipped(source, counted, starts[block] + length, tally.clipped)
        counted += length - first_new
        frames = _frame_energy(out, starts[block], frames, tally.frame_energy)
    return counted, frames


@kernel
def _tally(new: NDArray[np.float32], tally: _Tally) -> float:
    """Adds new samples to the tally. Gives the size of the largest."""
    total = squares = cubes = fourths = np.float32(0)
    # Comparing integers vectorises. As bits, the highest float is the largest signed integer, and
    # the lowest is the largest unsigned one.
    signed = new.view(np.int32)
    highest, lowest = np.int32(0), np.uint32(0)
    for index in range(len(new)):
        value = new[index]
        square = value * value
        total += value
        squares += square
        cubes += square * value
        fourths += square * square
        highest, lowest = max(highest, signed[index]), max(lowest, np.uint32(signed[index]))
    for power, value in enumerate((total, squares, cubes, fourths)):
        tally.sums[power] += value
    as_signed, as_unsigned = tally.extremes.view(np.int32), tally.extremes.view(np.uint32)
    as_signed[0], as_unsigned[1] = max(as_signed[0], highest), max(as_unsigned[1], lowest)
    sizes = abs(np.int32(highest).view(np.float32)), abs(np.uint32(lowest).view(np.float32))
    return max(float(sizes[0]), float(sizes[1]))


@kernel
def _count_clipped(source: _Source, first: int, stop: int, clipped: NDArray[np.float64]) -> None:
    buffer, step, gain, _, scale = source
    at_full_scale = beyond_full_scale = 0
    for index in range(first, stop):
        size = abs(np.float32(buffer[np.uint64(step * index)]) * gain)
        at_full_scale += int(size >= np.float32(_CLIPPED_FROM) * scale)
        beyond_full_scale += int(size > scale)
    clipped[0] += at_full_scale
    clipped[1] += beyond_full_scale


@kernel
def _frame_energy(
    block: NDArray[np.float32], start: int, done: int, out: NDArray[np.float32]
) -> int:
    """Fills `out` for the next frames that lie in the block. Gives how many are now done."""
    first = done * FRAME_SAMPLES - start
    while first >= 0 and first + FRAME_SAMPLES < len(block):
        energy = np.float32(0)
        for index in range(FRAME_SAMPLES):
            energy += (block[np.uint64(first + index + 1)] - block[np.uint64(first + index)]) ** 2
        out[done] = energy
        done, first = done + 1, first + FRAME_SAMPLES
    return done
