"""Squared envelopes of whitened carrier bands, in which a bearing's impacts repeat."""

from collections.abc import Sequence
from math import pi, sqrt
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from acoustic_jobs.dsp.core.blocks import TICKS_PER_BLOCK, Batch, Blocks, Signal
from acoustic_jobs.dsp.core.fourier import transform_in_place
from acoustic_jobs.dsp.core.kernel import copy_into, kernel, sum_of
from acoustic_jobs.dsp.core.ranks import median_in_kernel
from acoustic_jobs.dsp.core.welch import hann
from acoustic_jobs.dsp.spectra.carriers import Carrier
from acoustic_jobs.dsp.spectra.whitening import noise_floors, whitened_band

# Means of sin⁴ over the middle half of a block, and over the eighths beside that.
_SQUARED_HANN_MIDDLE = 3 / 8 + 1 / pi
_SQUARED_HANN_FLANK = 3 / 8 - (2 - sqrt(2) + 1 / 4) / pi
_LEAST_LEVEL = 0.01
# Only the outer ends of an observation are windowed down this far. They fade to the mean.
_LEAST_WINDOW_POWER = 0.03


class Envelopes(NamedTuple):
    # For each carrier, the squared envelope over its local mean, less 1.
    fluctuations: list[Signal]
    # [observations, carriers], of each band's waveform.
    kurtosis: NDArray[np.float64]
    # [observations, carriers, ticks]: the squared envelopes over their means, a value to a tick.
    coarse: NDArray[np.float32]


class Demodulator:
    """Collects each carrier's squared envelope from batches of block spectra."""

    def __init__(
        self, blocks: Blocks, carriers: Sequence[Carrier], shafts_hz: Sequence[float]
    ) -> None:
        self._blocks, self._carriers, count = blocks, carriers, len(shafts_hz)
        self._shaft_bins = np.array(shafts_hz) / blocks.step_hz
        self._signals = [blocks.empty_signal(count, carrier.length) for carrier in carriers]
        self._middle_and_flank = np.empty((len(carriers), count, blocks.count, 2), np.float32)

    def add(self, batch: Batch, spectra: NDArray[np.float32], power: NDArray[np.float32]) -> None:
        """`spectra` are packed and unwindowed, and `power` is theirs under a Hann window."""
        if not self._carriers:
            return
        stretches = batch.stretch_firsts
        floors = noise_floors(power, stretches, self._carriers[-1].stop, self._shaft_bins)
        for place, (_, _, first, stop, length) in enumerate(self._carriers):
            parts = whitened_band(spectra, power, floors, stretches, first, stop, length)
            transform_in_place(parts)
            _square_and_stitch(
                parts,
                batch.start_ticks,
                batch.seam_ticks,
                self._signals[place].values,
                self._middle_and_flank[place],
                batch.blocks.start,
            )

    def finish(self) -> Envelopes:
        """Divides out each block's window and each stretch's level."""
        blocks, shape = self._blocks, (len(self._shaft_bins), len(self._carriers))
        envelopes = Envelopes(
            self._signals, np.empty(shape), np.empty((*shape, blocks.ticks), np.float32)
        )
        for place, carrier in enumerate(self._carriers):
            # Whitened noise has a power of 1 in each bin. Far less is a gap in the recording.
            least = _LEAST_LEVEL * (carrier.stop - carrier.first)
            envelopes.kurtosis[:, place] = _level_rows(
                self._signals[place].values,
                self._middle_and_flank[place],
                least,
                (blocks.start_ticks, blocks.seam_ticks, blocks.stretch_firsts),
                hann(carrier.length),
                envelopes.coarse,
                place,
            )
        return envelopes


@kernel
def _level_rows(
    signals: NDArray[np.float32],
    middle_and_flank: NDArray[np.float32],
    least: float,
    grid: tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.int64]],
    window: NDArray[np.float32],
    coarse: NDArray[np.float32],
    place: int,
) -> NDArray[np.float64]:
    """One carrier of every observation. Gives each one's kurtosis."""
    starts, seams, stretch_firsts = grid
    kurtosis = np.empty(len(signals))
    for row in range(len(signals)):
        levels, shape = _levels_and_shape(middle_and_flank[row], least, stretch_firsts, window)
        kurtosis[row] = _level_out(signals[row], starts, seams, levels, shape, coarse[row, place])
    return kurtosis


@kernel
def _levels_and_shape(
    middle_and_flank: NDArray[np.float32],
    least: float,
    stretch_firsts: NDArray[np.int64],
    window: NDArray[np.float32],
) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """For each block the median level of its stretch, and the shape of the median block."""
    count = len(middle_and_flank)
    levels, flank_ratios = np.empty(count, np.float32), np.empty(count, np.float32)
    for block in range(count):
        levels[block] = max(middle_and_flank[block, 0], np.float32(least))
        flank_ratios[block] = middle_and_flank[block, 1] / levels[block]
    for stretch in range(len(stretch_firsts) - 1):
        own = levels[stretch_firsts[stretch] : stretch_firsts[stretch + 1]]
        own.fill(median_in_kernel(own))
    return levels, _block_shape(window, median_in_kernel(flank_ratios))


@kernel
def _block_shape(window: NDArray[np.float32], flank_ratio: float) -> NDArray[np.float32]:
    """A block's expected squared envelope, with a mean of 1 over its middle half.

    It is the squared window on a pedestal, because a gain that cuts out tones spreads in time.
    Left in, either would put lines at the block rate.
    """
    bare_ratio = _SQUARED_HANN_FLANK / _SQUARED_HANN_MIDDLE
    pedestal = min(max((flank_ratio - bare_ratio) / (1 - bare_ratio), 0), 1)
    height = (1 - pedestal) / _SQUARED_HANN_MIDDLE
    shape = np.empty(len(window), np.float32)
    for index in range(len(window)):
        shape[index] = window[index] ** 2 * np.float32(height) + np.float32(pedestal)
    return shape


@kernel
def _square_and_stitch(
    parts: NDArray[np.float32],
    start_ticks: NDArray[np.int64],
    seam_ticks: NDArray[np.int64],
    signals: NDArray[np.float32],
    middle_and_flank: NDArray[np.float32],
    first_block: int,
) -> None:
    """Also keeps each block's mean over its middle half, and over the eighths beside that."""
    length = parts.shape[2]
    tick, half, quarter, eighth = length // TICKS_PER_BLOCK, length // 2, length // 4, length // 8
    early, late = np.empty(half, np.float32), np.empty(half, np.float32)
    for row, block in np.ndindex(len(parts), len(start_ticks)):
        _squared_envelope(parts[row, 2 * block], parts[row, 2 * block + 1], early, late)
        middle = sum_of(early[quarter:]) + sum_of(late[quarter:])
        flank = sum_of(early[eighth:quarter]) + sum_of(late[eighth:quarter])
        middle_and_flank[row, first_block + block, 0] = middle / half
        middle_and_flank[row, first_block + block, 1] = flank / quarter
        out = signals[row, seam_ticks[block] * tick : seam_ticks[block + 1] * tick]
        first = (seam_ticks[block] - start_ticks[block]) * tick
        copy_into(out[: half - first], early[first:])
        rest = out[half - first :]
        for index in range(len(rest)):
            rest[index] = late[np.uint64(half - 1 - index)]


@kernel
def _squared_envelope(
    of_real: NDArray[np.float32],
    of_imaginary: NDArray[np.float32],
    early: NDArray[np.float32],
    late: NDArray[np.float32],
) -> None:
    """A block's first half, and its second backwards, from the packed transforms of a band's parts.

    If they are A and B, the analytic signal is conj(A) + i·conj(B) at t, and A + i·B at -t.
    """
    a, b, after_first = of_real[1:], of_imaginary[1:], early[1:]
    for t in range(len(after_first)):
        a_real, a_imaginary, b_real, b_imaginary = a[2 * t], a[2 * t + 1], b[2 * t], b[2 * t + 1]
        after_first[t] = (a_real + b_imaginary) ** 2 + (b_real - a_imaginary) ** 2
        late[t] = (a_real - b_imaginary) ** 2 + (b_real + a_imaginary) ** 2
    early[0] = of_real[0] ** 2 + of_imaginary[0] ** 2
    late[-1] = of_real[-1] ** 2 + of_imaginary[-1] ** 2


@kernel
def _level_out(
    signal: NDArray[np.float32],
    start_ticks: NDArray[np.int64],
    seam_ticks: NDArray[np.int64],
    levels: NDArray[np.float32],
    shape: NDArray[np.float32],
    coarse: NDArray[np.float32],
) -> float:
    """Gives the waveform's kurtosis, which is 3/2 of its squared envelope's mean square."""
    tick, total, squares = len(shape) // TICKS_PER_BLOCK, 0.0, 0.0
    weights = np.empty(len(shape), np.float32)
    for index in range(len(shape)):
        weights[index] = np.float32(1) / max(shape[index], np.float32(_LEAST_WINDOW_POWER))
    for block in range(len(levels)):
        values = signal[seam_ticks[block] * tick : seam_ticks[block + 1] * tick]
        offset = (seam_ticks[block] - start_ticks[block]) * tick
        expected, weight = shape[offset:], weights[offset:]
        gain, own_total, own_squares = np.float32(1) / levels[block], np.float32(0), np.float32(0)
        for index in range(len(values)):
            values[index] = value = (values[index] * gain - expected[index]) * weight[index]
            own_total += value
            own_squares += value * value
        total, squares = total + float(own_total), squares + float(own_squares)
        _tick_means(values, tick, coarse[seam_ticks[block] : seam_ticks[block + 1]])
    mean = total / len(signal) + 1
    return float(1.5 * (squares / len(signal) + 2 * mean - 1) / max(mean, _LEAST_LEVEL) ** 2)


@kernel
def _tick_means(fluctuation: NDArray[np.float32], tick: int, means: NDArray[np.float32]) -> None:
    """Four ticks at a time, since one is too short a loop. The last four may overlap others."""
    for next_tick in range(0, len(means), 4):
        at = min(next_tick, len(means) - 4)
        first = second = third = fourth = np.float32(0)
        for index in range(at * tick, (at + 1) * tick):
            first += fluctuation[np.uint64(index)]
            second += fluctuation[np.uint64(index + tick)]
            third += fluctuation[np.uint64(index + 2 * tick)]
            fourth += fluctuation[np.uint64(index + 3 * tick)]
        means[at], means[at + 1], means[at + 2], means[at + 3] = first, second, third, fourth
    for at in range(len(means)):
        level = means[at] * np.float32(1 / tick) + np.float32(1)
        means[at] = level if level > 0 else np.float32(0)
