"""The noise under a line, and how surely a band stands above it.

Spectra come as stored levels, with a table that turns a level into power.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from acoustic_jobs.dsp.core.kernel import kernel

Levels = NDArray[np.int16]
PowerTable = NDArray[np.float32]

FLOOR_REACH_BINS = 32
# The first bins hold what the window leaks from DC.
FIRST_BIN = 2
DB_PER_NEPER = 10 / np.log(10)
_WINDOWS_AT_ONCE = 32
_BINS_AT_ONCE = 8


class Spectrum(NamedTuple):
    levels: Levels
    # Between bins, in orders or hertz.
    step: float
    # Independent Welch segments.
    averages: float
    power_of: PowerTable


# The same with levels[rows, bins], such as the envelope spectra of several carriers.
Spectra = Spectrum


@kernel
def row_of(spectra: Spectra, row: int, size: int) -> Spectrum:
    return Spectrum(spectra.levels[row, :size], spectra.step, spectra.averages, spectra.power_of)


@kernel
def power_at(spectrum: Spectrum, index: int) -> float:
    return float(spectrum.power_of[np.uint16(spectrum.levels[index])])


@kernel
def valid_sizes(spectra: Spectra) -> NDArray[np.int64]:
    """How many bins of each row hold a value."""
    levels = spectra.levels
    sizes = np.full(levels.shape[0], levels.shape[1])
    for row in range(len(sizes)):
        while sizes[row] and np.isnan(spectra.power_of[np.uint16(levels[row, sizes[row] - 1])]):
            sizes[row] -= 1
    return sizes


@kernel
def independent_bins(bins: float) -> float:
    """A Hann window's neighbouring bins correlate by 4/9 in power, and the next by 1/36."""
    return bins * bins / (bins + 8 / 9 * (bins - 1) + max(bins - 2, 0) / 18)


@kernel
def floor_reach(centre: int, size: int) -> int:
    """Even on both sides, so that a sloping floor reads true."""
    return max(2, min(FLOOR_REACH_BINS, centre - FIRST_BIN, size - 1 - centre))


@kernel
def median_power(spectrum: Spectrum, start: int, stop: int) -> float:
    """The mean of noise bins, from their median, which lines do not lift."""
    window = spectrum.levels[start:stop]
    least = most = window[0]
    for index in range(len(window)):
        least, most = min(least, window[index]), max(most, window[index])
    low, high, half = int(least), int(most), len(window) // 2
    # Quartering the range of values needs no sort, and the counting vectorises.
    while low < high:
        span = high - low
        first, second, third = low + (span >> 2), low + (span >> 1), low + (3 * span >> 2)
        to_first = to_second = to_third = np.int16(0)
        for index in range(len(window)):
            to_first = np.int16(to_first + np.int16(window[index] <= np.int16(first)))
            to_second = np.int16(to_second + np.int16(window[index] <= np.int16(second)))
            to_third = np.int16(to_third + np.int16(window[index] <= np.int16(third)))
        for level, count in ((first, to_first), (second, to_second), (third, to_third)):
            high = min(high, level) if count > half else high
            low = low if count > half else level + 1
    return float(spectrum.power_of[np.uint16(low)] / _median_over_mean(spectrum.averages))


@kernel
def median_powers(
    spectrum: Spectrum, starts: NDArray[np.int64], stops: NDArray[np.int64]
) -> NDArray[np.float64]:
    """As `median_power` for many windows. Side by side in vectors, they take a third as long."""
    levels, count = spectrum.levels, -(-len(starts) // _WINDOWS_AT_ONCE) * _WINDOWS_AT_ONCE
    halves, widest = np.zeros(count, np.int16), 0
    for window in range(len(starts)):
        width = min(stops[window], len(levels)) - starts[window]
        halves[window], widest = width // 2, max(widest, width)
    table = np.full((-(-widest // _BINS_AT_ONCE) * _BINS_AT_ONCE, count), 2**15 - 1, np.int16)
    for window in range(len(starts)):
        for place in range(min(stops[window], len(levels)) - starts[window]):
            table[place, window] = levels[np.uint64(starts[window] + place)]
    # A median is the highest level with at most half below it. It is found a bit at a time.
    medians, below = np.full(count, -(2**15), np.int16), np.zeros(count, np.int16)
    for bit in range(15, -1, -1):
        for first in range(0, len(table), _BINS_AT_ONCE):
            for window in range(count):
                trial, counted = np.int16(medians[window] + (1 << bit)), below[window]
                for place in range(_BINS_AT_ONCE):
                    is_below = table[np.uint64(first + place), window] < trial
                    counted = np.int16(counted + np.int16(is_below))
                below[window] = counted
        for window in range(count):
            medians[window] += (1 << bit) if below[window] <= halves[window] else 0
            below[window] = 0
    powers, share = np.empty(len(starts)), _median_over_mean(spectrum.averages)
    for window in range(len(powers)):
        powers[window] = spectrum.power_of[np.uint16(medians[window])] / share
    return powers


@kernel
def _median_over_mean(averages: float) -> float:
    """Of a gamma distribution, after Wilson and Hilferty."""
    return (1 - 1 / (9 * averages)) ** 3


@kernel
def local_floor(spectrum: Spectrum, centre: int) -> float:
    reach = floor_reach(centre, len(spectrum.levels))
    return median_power(spectrum, max(centre - reach, 0), centre + reach + 1)


@kernel
def local_floors(spectrum: Spectrum, centres: NDArray[np.int64]) -> NDArray[np.float64]:
    starts, stops = np.empty_like(centres), np.empty_like(centres)
    for place, centre in enumerate(centres):
        reach = floor_reach(centre, len(spectrum.levels))
        starts[place], stops[place] = max(centre - reach, 0), centre + reach + 1
    return median_powers(spectrum, starts, stops)


@kernel
def margin_freedom(bins: int, reach: int, averages: float) -> float:
    """Half the degrees of freedom of a band over its floor; a median has half a mean's."""
    return averages / (1 / independent_bins(bins) + 2 / independent_bins(2 * reach + 1))


@kernel
def excess_centre(spectrum: Spectrum, start: int, stop: int, floor: float) -> float:
    """The centroid, in bins, of what stands above the floor."""
    total, moment = 1e-3 * floor, 1e-3 * floor * (start + stop - 1) / 2
    for index in range(start, stop):
        excess = max(power_at(spectrum, index) - floor, 0.0)
        total += excess
        moment += excess * index
    return moment / total
