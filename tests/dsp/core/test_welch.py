import numpy as np
import pytest

from acoustic_jobs.dsp.core.fourier import transform_in_place
from acoustic_jobs.dsp.core.welch import hann, windowed_power


@pytest.mark.parametrize("length", [256, 1280])
def test_windowing_a_spectrum_is_windowing_its_signal_less_the_weighted_mean(length):
    rows = np.random.default_rng(0).normal(2, 1, (3, length)).astype(np.float32)
    window = hann(length)
    centred = rows - np.average(rows, axis=1, weights=window)[:, None]
    expected = abs(np.fft.rfft(centred * window)[:, : length // 2]) ** 2
    transform_in_place(rows)
    power = np.empty(expected.shape, np.float32)
    for packed, squared in zip(rows, power, strict=True):
        windowed_power(packed, squared)
    np.testing.assert_allclose(power, expected, rtol=1e-3, atol=1e-3)
