"""The default model: how far a sound lies from its nearest normal examples, and in what shape."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from acoustic_jobs.dsp.spectra import features as layout
from acoustic_jobs.dsp.spectra.features import Features
from acoustic_jobs.scoring.model.matched_filters import Floats, MatchedFilters, gaussian_windows

DRIVERS = 3
_DRIVER_GAP_BANDS = 4

_NEIGHBOURS = 6
_TONE_WEIGHT = 0.2  # of a band's strongest line, which may be too weak to lift the band
_GAIN_WEIGHT = 0.25  # of the overall level: a louder machine, or only a louder day
_SMOOTHING_BANDS = 2.0
_FLOOR_QUANTILE = 0.01
_FAULT_DB = 4.0  # a faint fault, in a band where only the machine is heard
_SHAPE_WEIGHT = 0.8  # a fault's shape, or its absence, scales a distance by 3.5 at most
_KNOCKING_DEVIATIONS = 4.0  # count as much as a distance of 1
_USUAL = 0.55  # what normal sound comes to, which has no fault's shape
# Long recordings repeat more closely than this, but so small a change is never worth a visit.
_LEAST_SCATTER_DB = 0.3
_LEAST_KNOCKING_SCATTER_DB = 0.15


@dataclass(frozen=True)
class Comparison:
    """Of observations with the normal sound that is nearest to each."""

    score: Floats
    change_db: Floats  # [observations, bands]
    driver_hz: Floats  # [observations, DRIVERS], strongest first
    driver_db: Floats


class _Spectra:
    def __init__(self, levels_db: Floats) -> None:
        self._levels, self._squares = levels_db.T.copy(), levels_db.T**2

    def squared_distances(self, others: Floats, band_weights: Floats) -> Floats:
        """Weighted mean squared differences [others, these], plus the least scatter's square."""
        shares = band_weights / band_weights.sum(axis=1, keepdims=True)
        squared = (-2 * shares * others) @ self._levels
        squared += shares @ self._squares
        squared += np.vecdot(shares * others, others)[:, None] + _LEAST_SCATTER_DB**2
        return np.asarray(squared)


class NeighbourModel:
    """Normal sound, learnt from `examples` [n, FEATURES] that share one sample rate.

    `normal_scores` are the examples' own, each with its whole group (such as its day) held out.
    By default each is its own group; there must be two or more.
    """

    def __init__(self, examples: Features, groups: NDArray[np.int64] | None = None) -> None:
        self._bands = bands = int(layout.count_bands(examples).min())
        windows = gaussian_windows(bands, np.arange(bands), _SMOOTHING_BANDS)
        self._smoothing = windows / windows.sum(axis=0)
        self._levels = levels = self._levels_db(examples)
        self._knocking = knocking = _knocking(examples)
        # Backgrounds come and go but only add sound, so the lowest levels are the machine's own.
        self._floor = np.sort(levels, axis=0)[int(_FLOOR_QUANTILE * len(levels))]
        self._plain = _Spectra(_discount_gain(levels))
        # Smoothing lets a line move into the next band, as it does with the speed.
        self._smoothed = _Spectra(_discount_gain(levels) @ self._smoothing)

        groups = np.arange(len(examples)) if groups is None else groups
        barred = np.where(groups[:, None] == groups, np.inf, 0)
        weights = self._neighbour_weights(levels, barred)
        residuals = levels - weights @ levels
        # A band's variance draws on the example, its other bands, and all examples.
        squares = residuals**2
        self._variances = squares + squares.mean(axis=1, keepdims=True) / 2 + squares.mean(axis=0)
        self._variances += _LEAST_SCATTER_DB**2
        knocking_variance = np.mean((knocking - weights @ knocking) ** 2, axis=0)
        self._knocking_scatter = np.sqrt(knocking_variance + _LEAST_KNOCKING_SCATTER_DB**2)

        z, fault_sizes, machine_share = self._standardise(levels, weights)
        self._filters = MatchedFilters(z)
        squared = self._smoothed_distances(levels, machine_share) + barred
        two_nearest = np.partition(squared, 1, axis=1)[:, :2]
        self._spacing = two_nearest.mean(axis=1, where=np.isfinite(two_nearest))
        log_odds = self._filters.log_odds(z, fault_sizes, held_out=True)
        self.normal_scores = self._combine(squared, log_odds, self._new_knocking(knocking, weights))

    def score(self, features: Features) -> Floats:
        """About 1 for normal sound, and without limit the more it differs."""
        return self.compare(features).score

    def compare(self, features: Features) -> Comparison:
        levels = self._levels_db(features)
        weights = self._neighbour_weights(levels)
        z, fault_sizes, machine_share = self._standardise(levels, weights)
        scores = self._combine(
            self._smoothed_distances(levels, machine_share),
            self._filters.log_odds(z, fault_sizes),
            self._new_knocking(_knocking(features), weights),
        )
        change_db, bands = levels - weights @ self._levels, _separate_peaks(np.abs(z))
        return Comparison(
            score=scores,
            change_db=change_db,
            driver_hz=np.take_along_axis(layout.peak_frequencies_hz(features), bands, axis=1),
            driver_db=np.take_along_axis(change_db, bands, axis=1),
        )

    def _levels_db(self, features: Features) -> Floats:
        """What is there all the time: quiet levels ignore passing noise."""
        tones = features[:, layout.PEAK_LEVELS] - features[:, layout.MEAN_LEVELS]
        levels = features[:, layout.QUIET_LEVELS] + _TONE_WEIGHT * tones
        return levels[:, : self._bands].astype(np.float64)

    def _neighbour_weights(self, levels: Floats, barred: Floats | float = 0.0) -> Floats:
        """[observations, examples]: the mix of the nearest examples that rebuilds each."""
        evenly = np.ones((1, self._bands))
        squared = self._plain.squared_distances(_discount_gain(levels), evenly) + barred
        last = min(_NEIGHBOURS, len(self._levels)) - 1
        weights = (squared <= np.partition(squared, last, axis=1)[:, last, None]) / squared**2
        return np.asarray(weights / weights.sum(axis=1, keepdims=True))

    def _standardise(self, levels: Floats, weights: Floats) -> tuple[Floats, Floats, Floats]:
        """Each band's residual and a fault's size, in its scatter, and the machine's share."""
        expected, scatter = weights @ self._levels, np.sqrt(weights @ self._variances)
        machine_share = np.exp(np.minimum(self._floor - expected, 0) * (np.log(10) / 10))
        return (levels - expected) / scatter, _FAULT_DB * machine_share / scatter, machine_share

    def _smoothed_distances(self, levels: Floats, machine_share: Floats) -> Floats:
        smoothed = _discount_gain(levels) @ self._smoothing
        return self._smoothed.squared_distances(smoothed, machine_share**2)

    def _new_knocking(self, knocking: Floats, weights: Floats) -> Floats:
        """How far any measure of knocking exceeds that of every neighbour, in its scatter."""
        rows, neighbours = np.nonzero(weights)
        firsts = np.searchsorted(rows, np.arange(len(weights)))
        excess_db = knocking - np.maximum.reduceat(self._knocking[neighbours], firsts)
        return np.asarray(np.max(excess_db / self._knocking_scatter, axis=1, initial=0))

    def _combine(self, squared: Floats, log_odds: Floats, knocking: Floats) -> Floats:
        # Each example's own spacing is its unit, so a rare but normal condition scores 1 too.
        distance = np.sqrt(np.min(squared / self._spacing, axis=1))
        # Real residuals have heavy tails, so very strong odds count no more than strong ones.
        spectrum = distance * np.exp(_SHAPE_WEIGHT * np.arctan(log_odds))
        return np.asarray(np.hypot(spectrum, (knocking / _KNOCKING_DEVIATIONS) ** 2) / _USUAL)


def _knocking(features: Features) -> Floats:
    """Each carrier's kurtosis and strongest rhythm. One that is not measured never changes."""
    measures = np.hstack([features[:, layout.IMPULSIVENESS], features[:, layout.RHYTHM]])
    return np.nan_to_num(measures.astype(np.float64))


def _discount_gain(levels: Floats) -> Floats:
    return np.asarray(levels - (1 - _GAIN_WEIGHT) * levels.mean(axis=1, keepdims=True))


def _separate_peaks(heights: Floats) -> NDArray[np.intp]:
    """The bands [observations, DRIVERS] of the highest values that lie apart from each other."""
    peaks, bands = [], np.arange(heights.shape[1])
    for _ in range(DRIVERS):
        peaks.append(heights.argmax(axis=1, keepdims=True))
        heights = np.where(np.abs(bands - peaks[-1]) < _DRIVER_GAP_BANDS, -1, heights)
    return np.hstack(peaks)
