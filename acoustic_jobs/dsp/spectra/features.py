"""What the model of normal sound keeps of an observation: levels, tones and impulsiveness."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from acoustic_jobs.dsp.core.fourier import transform_in_place
from acoustic_jobs.dsp.core.kernel import aligned_empty, copy_into, kernel, sum_of, sum_of_squares

# Like the mel scale: 13 Hz wide at the bottom, which the shortest FFT block resolves, and 4% wide
# at the top. Three coarse ultrasonic bands follow, where leaks sound.
_KNEE_HZ = 300.0
BAND_EDGES_HZ: NDArray[np.float64] = np.concatenate(
    [np.geomspace(10 + _KNEE_HZ, 24_000 + _KNEE_HZ, 106) - _KNEE_HZ, [32_000, 48_000, 96_000]]
).round(1)
BAND_CENTRES_HZ = (BAND_EDGES_HZ[1:] + BAND_EDGES_HZ[:-1]) / 2
BANDS = len(BAND_CENTRES_HZ)
CARRIERS = 5

# Where each statistic lies in a feature vector. All are in dB, and NaN where not measured.
MEAN_LEVELS = slice(0, BANDS)
QUIET_LEVELS = slice(BANDS, 2 * BANDS)
LOUD_LEVELS = slice(2 * BANDS, 3 * BANDS)
PEAK_LEVELS = slice(3 * BANDS, 4 * BANDS)
PEAK_PLACES = slice(4 * BANDS, 5 * BANDS)  # not dB: per cent of the way across the band
IMPULSIVENESS = slice(5 * BANDS, 5 * BANDS + CARRIERS)
RHYTHM = slice(IMPULSIVENESS.stop, IMPULSIVENESS.stop + CARRIERS)
FEATURES = RHYTHM.stop

Features = NDArray[np.float32]  # [..., FEATURES]

# Values are kept to these steps, which are exact in binary, so that they pack into a byte or so.
_STEPS = np.full(FEATURES, 1 / 16, np.float32)
_STEPS[PEAK_PLACES] = 1
_STEPS[IMPULSIVENESS] = 1 / 256

_LEAST_POWER = 1e-20
_IMPULSE_WINDOW_S = 0.25
_RHYTHM_WINDOW = 256
_MOST_RHYTHM_WINDOWS = 48
_SLOWEST_RHYTHM_BIN = 3


def pool_features(
    block_power: NDArray[np.float32],
    envelopes: NDArray[np.float32],
    envelope_rate_hz: float,
    frequency_power: NDArray[np.float32],
    frequency_step_hz: float,
) -> Features:
    """Pool each observation over time into `FEATURES` values in dB.

    `block_power` is [observations, blocks, BANDS], NaN above Nyquist. `envelopes` are the carriers'
    squared envelopes. Quiet levels (the lower quartile) ignore passing noise. Loud levels (the
    upper decile) keep short events. Peak levels, from the fine spectra `frequency_power`, keep
    tones that are too weak to lift a whole band.
    """
    count, blocks, _ = block_power.shape
    features = np.full((count, FEATURES), np.nan, np.float32)
    ranked = np.sort(block_power, axis=1)
    features[:, MEAN_LEVELS] = np.add.reduce(block_power, axis=1) / blocks
    features[:, QUIET_LEVELS] = ranked[:, round(0.25 * (blocks - 1))]
    features[:, LOUD_LEVELS] = ranked[:, round(0.9 * (blocks - 1))]
    if carriers := min(envelopes.shape[1], CARRIERS):
        rows = envelopes[:, :carriers].reshape(count * carriers, -1)
        kurtosis = _window_kurtosis(rows, max(2, round(_IMPULSE_WINDOW_S * envelope_rate_hz)))
        kurtosis.sort()
        # The median keeps a machine's steady knocking and drops a passer-by's hammer.
        medians = kurtosis[:, kurtosis.shape[1] // 2]
        features[:, IMPULSIVENESS][:, :carriers] = medians.reshape(count, carriers)
        if rows.shape[1] >= _RHYTHM_WINDOW:
            features[:, RHYTHM][:, :carriers] = _rhythm(rows).reshape(count, carriers)
    first_bins = _first_bins(frequency_power.shape[1], frequency_step_hz)
    peaks, places = _band_peaks(frequency_power, frequency_step_hz, first_bins)
    features[:, PEAK_LEVELS][:, : peaks.shape[1]] = peaks
    features = 10 * np.log10(np.maximum(features, _LEAST_POWER))
    features[:, PEAK_PLACES][:, : places.shape[1]] = places
    return np.asarray(np.rint(features / _STEPS) * _STEPS)


def count_bands(features: Features) -> NDArray[np.int64]:
    """How many bands, from the lowest, the sample rate allowed: [..., FEATURES] to [...]."""
    measured = np.isfinite(features[..., MEAN_LEVELS] + features[..., PEAK_LEVELS])
    return np.asarray(measured.sum(axis=-1))


def shift_levels(features: Features, by_db: NDArray[np.floating]) -> Features:
    """The features of the same sound through a filter with gains `by_db`, from the lowest band."""
    shift = np.zeros(FEATURES, np.float32)
    for levels in (MEAN_LEVELS, QUIET_LEVELS, LOUD_LEVELS, PEAK_LEVELS):
        shift[levels][: len(by_db)] = by_db
    return features + shift


def peak_frequencies_hz(features: Features) -> NDArray[np.float64]:
    """Where each band's strongest line lies: [..., FEATURES] to [..., BANDS]."""
    return BAND_EDGES_HZ[:-1] + features[..., PEAK_PLACES] / 100 * np.diff(BAND_EDGES_HZ)


@lru_cache(maxsize=16)
def _first_bins(bins: int, step_hz: float) -> NDArray[np.intp]:
    """The first bin of each band that the spectrum covers whole, and the bin after the last."""
    first = np.ceil(BAND_EDGES_HZ / step_hz).astype(np.intp)
    return first[first < bins]


@kernel
def _band_peaks(
    spectra: NDArray[np.float32], step_hz: float, first: NDArray[np.intp]
) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """The power and the place of each band's strongest line: twice [observations, bands]."""
    peaks = np.empty((len(spectra), max(len(first) - 1, 0)), np.float32)
    places = np.empty_like(peaks)
    for row, band in np.ndindex(peaks.shape):
        # A band that is narrower than a bin takes the next one.
        start = min(first[band], first[-1] - 1)
        power, highest = spectra[row, start:], np.int64(0)
        for k in range(max(first[band + 1] - start, 1)):
            # Two bins hold nearly the same share of a tone wherever it falls between them.
            bits = np.float32(power[k] + power[k + 1]).view(np.int32)
            # As one integer, the power and its place are compared in vectors.
            highest = max(highest, (np.int64(bits) << 32) - k)
        k = int(-highest & 0xFFFF_FFFF)
        low_hz, high_hz = BAND_EDGES_HZ[band], BAND_EDGES_HZ[band + 1]
        share = ((start + k + 0.5) * step_hz - low_hz) / (high_hz - low_hz)
        peaks[row, band] = power[k] + power[k + 1]
        places[row, band] = 100 * (min(share, 1) if first[band] < first[band + 1] else 1)
    return peaks, places


@kernel
def _window_kurtosis(envelopes: NDArray[np.float32], length: int) -> NDArray[np.float32]:
    """Each squared envelope's mean square over its squared mean: [carriers, windows]."""
    length = min(length, envelopes.shape[1])
    kurtosis = np.empty((len(envelopes), envelopes.shape[1] // length), np.float32)
    for carrier, window in np.ndindex(kurtosis.shape):
        values = envelopes[carrier, window * length : (window + 1) * length]
        total, squares = float(sum_of(values)), float(sum_of_squares(values))
        kurtosis[carrier, window] = length * squares / max(total * total, _LEAST_POWER)
    return kurtosis


def _rhythm(envelopes: NDArray[np.float32]) -> NDArray[np.float32]:
    """How far the strongest line of each envelope's spectrum stands above the median bin.

    Impacts that repeat show here long before they change a level, and no speed is needed.
    """
    windows = _rhythm_windows(envelopes)
    transform_in_place(windows)
    lines = _rhythm_lines(windows, len(envelopes))
    lines.sort()
    return np.asarray(lines[:, -1] / np.maximum(lines[:, lines.shape[1] // 2], _LEAST_POWER))


@kernel
def _rhythm_windows(envelopes: NDArray[np.float32]) -> NDArray[np.float32]:
    """[carriers × windows, _RHYTHM_WINDOW], spread over the whole observation."""
    whole = envelopes.shape[1] // _RHYTHM_WINDOW
    stride = -(-whole // _MOST_RHYTHM_WINDOWS)
    count = -(-whole // stride)
    windows = aligned_empty(len(envelopes) * count, _RHYTHM_WINDOW)
    for row in range(len(windows)):
        copy_into(windows[row], envelopes[row // count, row % count * stride * _RHYTHM_WINDOW :])
    return windows


@kernel
def _rhythm_lines(packed: NDArray[np.float32], carriers: int) -> NDArray[np.float32]:
    """The power of each two neighbouring bins, summed over a carrier's windows."""
    power = np.empty(_RHYTHM_WINDOW // 2 - _SLOWEST_RHYTHM_BIN, np.float32)
    lines = np.zeros((carriers, len(power) - 1), np.float32)
    for row in range(len(packed)):
        pairs = packed[row, 2 * _SLOWEST_RHYTHM_BIN - 1 :]
        for k in range(len(power)):
            power[k] = pairs[2 * k] ** 2 + pairs[2 * k + 1] ** 2
        # Each window counts alike, or one blow would fill the spectrum.
        weight = np.float32(1 / max(float(sum_of(power)), _LEAST_POWER))
        sums = lines[row // (len(packed) // carriers)]
        for k in range(len(sums)):
            sums[k] += weight * (power[k] + power[k + 1])
    return lines
