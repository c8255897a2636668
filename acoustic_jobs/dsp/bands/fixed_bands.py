"""Reads fixed-frequency bands, and picks out the tones that stand clear of the noise."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from acoustic_jobs.dsp.bands.noise_floor import (
    FIRST_BIN,
    Spectrum,
    excess_centre,
    median_powers,
    power_at,
)
from acoustic_jobs.dsp.core.kernel import copy_into, kernel

Reals = NDArray[np.float64]

BLOCK_BINS = 32
# At the low end one block spans octaves, over which a hall's noise is far from even.
STEEP_BINS = 96
STEEP_REACH_BINS = 6
LEAST_TONE_RATIO = 4.0
LEAST_TONE_SD = 6.0


class ToneSearch(NamedTuple):
    """A shaft's harmonics are left out, for as long as they cover under half of the spectrum."""

    from_hz: float
    shaft_hz: float
    # The share by which the shaft's speed varied.
    shaft_spread: float


@kernel
def block_floors(
    spectrum: Spectrum,
) -> Reals:
    """The noise in a bin, for each run of BLOCK_BINS bins."""
    starts = np.arange(0, len(spectrum.levels), BLOCK_BINS)
    return median_powers(spectrum, starts, starts + BLOCK_BINS)


@kernel
def read_fixed_bands(
    spectrum: Spectrum,
    floors: Reals,
    edges_hz: Reals,
    out: Reals,
) -> None:
    """Power, floor and width in Hz of each band of edges_hz[bands, 2], into out[bands, 3].

    A band that the spectrum does not span or resolve reads NaN. An infinite edge takes it all.
    """
    levels, step_hz = spectrum.levels, spectrum.step
    power, floor = np.empty(len(levels)), np.empty(len(levels))
    for index in range(len(levels)):
        power[index] = power_at(spectrum, index)
        floor[index] = floors[np.uint64(index) // np.uint64(BLOCK_BINS)]
    steep = np.arange(min(STEEP_BINS, len(levels)))
    starts, stops = np.maximum(steep - STEEP_REACH_BINS, FIRST_BIN), steep + STEEP_REACH_BINS + 1
    copy_into(floor[: len(steep)], median_powers(spectrum, starts, stops))
    top = len(levels) - 0.5
    for band in range(len(edges_hz)):
        low = max(edges_hz[band, 0] / step_hz, 0.5)
        high = edges_hz[band, 1] / step_hz if np.isfinite(edges_hz[band, 1]) else top
        if high > top or high - low < 1.5:
            out[band, :] = np.nan
            continue
        out[band, 0], out[band, 1] = _between(power, low, high), _between(floor, low, high)
        out[band, 2] = (high - low) * step_hz


@kernel
def _between(by_bin: Reals, low: float, high: float) -> float:
    """The sum from `low` to `high`, in which bin k reaches from k - 0.5 to k + 0.5."""
    first, last = int(low + 0.5), min(int(high + 0.5), len(by_bin) - 1)
    total = (first + 0.5 - low) * by_bin[first] + (high - last + 0.5) * by_bin[last]
    whole = by_bin[first + 1 : last]
    for index in range(len(whole)):
        total += whole[index]
    return float(total)


@kernel
def find_tones(
    spectrum: Spectrum,
    floors: Reals,
    search: ToneSearch,
    out: Reals,
) -> None:
    """Adds tones to out[tones, 3] (Hz, power, floor), each in place of a less prominent one."""
    levels, step_hz, averages, _ = spectrum
    from_hz, shaft_hz, shaft_spread = search
    least = max(LEAST_TONE_RATIO, (1 + LEAST_TONE_SD / (2 * np.sqrt(2.4 * averages))) ** 2)
    for index in range(max(FIRST_BIN + 2, int(from_hz / step_hz)), len(levels) - 3):
        floor = floors[index // BLOCK_BINS]
        if power_at(spectrum, index) < least * floor:
            continue
        if levels[index] <= levels[index - 2 : index].max():
            continue
        if levels[index] < levels[index + 1 : index + 3].max():
            continue
        start = index - 2 + (levels[index + 1] > levels[index - 1])
        power = 0.0
        for each in range(start, start + 4):
            power += power_at(spectrum, each)
        hz = excess_centre(spectrum, start, start + 4, floor) * step_hz
        if shaft_hz:
            reach_hz = 0.3 * step_hz + shaft_spread * hz
            if abs(hz - shaft_hz * np.rint(hz / shaft_hz)) < reach_hz < shaft_hz / 4:
                continue
        weakest = np.argmin(out[:, 1] / out[:, 2])
        if power / (4 * floor) > max(least, out[weakest, 1] / out[weakest, 2]):
            out[weakest, 0], out[weakest, 1], out[weakest, 2] = hz, power, 4 * floor
