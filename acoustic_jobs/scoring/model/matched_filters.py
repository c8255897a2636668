"""Tests whether a residual spectrum has the shape of a fault, at any width and place."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from acoustic_jobs.dsp.spectra.features import BAND_CENTRES_HZ

Floats = NDArray[np.float64]

_WINDOW_WIDTHS_BANDS = (0.25, 1, 3, 8)  # standard deviations: from one tone to two octaves
_FUNDAMENTALS_HZ = np.geomspace(25, 500, 80)
_HARMONICS = 6
_HARMONIC_WIDTH_BANDS = 0.6
_FAULT_SCATTER = 0.8  # of a fault's size, as a share of it
_FALL_ODDS = 0.25  # faults add sound more often than they take it away
_COVARIANCE_WEIGHT = 4.0  # against the identity, once the examples far outnumber the bands
# Normal residuals whose sizes scatter less than this come from one steady background.
_STEADY_SCATTER_DB = 1.75
_ROUGHNESS_POWER = 0.7  # under 1, since a fault's own tones make a residual rough too
_TINY = 1e-6


class MatchedFilters:
    """Learns which bands move together from `normal` residuals [examples, bands].

    Residuals are in standard deviations of each band.
    """

    def __init__(self, normal: Floats) -> None:
        count, bands = normal.shape
        self._shapes, self._prior = _fault_shapes(bands)
        # Every example counts alike, or the oddest would decide.
        unit = normal / np.sqrt(np.mean(normal**2, axis=1, keepdims=True) + _TINY)
        weight = _COVARIANCE_WEIGHT / (count + bands)
        self._precision = np.linalg.inv(np.eye(bands) + weight * unit.T @ unit)
        self._leverage = weight * np.vecdot(unit @ self._precision, unit)[:, None]
        # Whitening weakens the shapes that normal sound makes too.
        kept = np.vecdot(self._shapes.T @ self._precision, self._shapes.T)
        self._energies = self._shapes**2 * np.sqrt(kept / np.sum(self._shapes**2, axis=0))
        _, sizes = self._whiten(normal, held_out=True)
        self._noise_per_roughness = np.exp(np.log(sizes / _roughness(normal)).mean())
        self._steadiness = 1 / (1 + (np.std(10 * np.log10(sizes)) / _STEADY_SCATTER_DB) ** 4)

    def log_odds(self, residuals: Floats, fault_sizes: Floats, *, held_out: bool = False) -> Floats:
        """The log likelihood ratio of some fault against none. Under 0 for most normal sound.

        `fault_sizes` say how far a fault would move each band. With `held_out`, the residuals are
        the normal ones, each judged as if it had not been learnt.
        """
        whitened, size = self._whiten(residuals, held_out)
        # Where the background changes, a residual that is large everywhere is most likely a new
        # one, and all of it is noise. Where it never did, only the residual's roughness is.
        steady_noise = self._noise_per_roughness * _roughness(residuals)
        noise = steady_noise**self._steadiness * size ** (1 - self._steadiness)
        match = (whitened * fault_sizes) @ self._shapes / noise
        energy = fault_sizes**2 @ self._energies / noise
        # A fault's amplitude is normal about +1 or -1, and is integrated out.
        spread = 1 + _FAULT_SCATTER**2 * energy
        either = ((_FAULT_SCATTER * match) ** 2 - energy) / (2 * spread)
        rises, falls = either + match / spread, either - match / spread
        highest = np.maximum(rises, falls).max(axis=1, keepdims=True)
        odds = np.exp(rises - highest) + _FALL_ODDS * np.exp(falls - highest)
        return np.asarray(highest[:, 0] + np.log(odds / np.sqrt(spread) @ self._prior))

    def _whiten(self, residuals: Floats, held_out: bool) -> tuple[Floats, Floats]:
        """And each residual's size: its squared Mahalanobis distance, per band."""
        whitened = residuals @ self._precision
        if held_out:
            whitened /= 1 - self._leverage
        return whitened, np.mean(whitened * residuals, axis=1, keepdims=True) + _TINY


def _roughness(residuals: Floats) -> Floats:
    """Of the steps from band to band. They grow when lines move, as they do with the speed."""
    steps = np.diff(residuals, axis=1)
    return np.asarray((np.mean(steps**2, axis=1, keepdims=True) + _TINY) ** _ROUGHNESS_POWER)


def gaussian_windows(bands: int, centres: NDArray[np.number], width_bands: float) -> Floats:
    """[bands, *centres.shape], each 1 at its centre."""
    offsets = np.subtract.outer(np.arange(bands), centres) / width_bands
    return np.asarray(np.where(np.abs(offsets) < 6, np.exp(-0.5 * offsets**2), 0))


@lru_cache(maxsize=16)
def _fault_shapes(bands: int) -> tuple[Floats, Floats]:
    """[bands, shapes] and each shape's prior. Each width, and a harmonic series, is as likely."""
    families = [
        gaussian_windows(bands, np.arange(0, bands, max(1, int(width))), width)
        for width in _WINDOW_WIDTHS_BANDS
    ]
    lines_hz = np.outer(_FUNDAMENTALS_HZ, np.arange(1, _HARMONICS + 1))
    places = np.interp(lines_hz, BAND_CENTRES_HZ, np.arange(len(BAND_CENTRES_HZ)))
    combs = np.minimum(gaussian_windows(bands, places, _HARMONIC_WIDTH_BANDS).sum(axis=2), 1)
    if (in_range := combs.any(axis=0)).any():
        families.append(combs[:, in_range])
    counts = np.array([family.shape[1] for family in families])
    return np.hstack(families), np.repeat(1 / counts, counts) / len(families)
