import numpy as np
import pytest

from acoustic_jobs.dsp.bands.noise_floor import Spectrum, median_power, median_powers


def test_medians_are_those_of_sorted_windows_of_any_width_and_level():
    chance = np.random.default_rng(0)
    levels = chance.integers(-(2**15), 2**15, 300).astype(np.int16)
    levels[:40], levels[100:140], levels[200:] = -(2**15), 2**15 - 1, levels[200:] % 3
    # With endless averages a median is the mean, and this table gives each level as it is.
    as_levels = np.arange(2**16, dtype=np.uint16).view(np.int16).astype(np.float32)
    spectrum = Spectrum(levels, 1.0, 1e12, as_levels)
    starts = np.arange(0, 300, 3)
    stops = starts + chance.integers(1, 70, len(starts))
    windows = [np.sort(levels[start:stop]) for start, stop in zip(starts, stops, strict=True)]
    expected = [int(window[len(window) // 2]) for window in windows]
    assert median_powers(spectrum, starts, stops) == pytest.approx(expected)
    assert [*map(median_power, [spectrum] * 100, starts, stops)] == pytest.approx(expected)
