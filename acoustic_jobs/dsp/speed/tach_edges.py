"""Pulse times from a tachometer's waveform, whatever its shape, level and polarity."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from acoustic_jobs.dsp.core.kernel import kernel
from acoustic_jobs.dsp.core.ranks import median, running_quantile
from acoustic_jobs.dsp.speed.tach_extremes import (
    BLOCK_SAMPLES,
    block_extremes,
    turning_points,
    window_swings,
)
from acoustic_jobs.dsp.speed.tach_reading import full_scale

_SMALLEST_SWING = 4 / 2**15
# Shares of a pulse's swing between which its edge is timed. The outer bands serve a
# differentiated pulse, which rests in the middle of its swing.
_EDGE_BANDS = ((0.3, 0.7), (0.58, 0.8))
_SMOOTHINGS = (1, 4, 16, 64)  # each is four times the last
_CLEAN_SCATTER = 1e-3
_REGULAR_SCATTER = 0.05
_ROUNDING_SAMPLES = 1.5
_EXCERPT = 4096
# Sampling at golden-ratio steps has no period, so it cannot alias with the shaft.
_EXCERPT_SHARES = np.sort(np.arange(_EXCERPT) * (np.sqrt(5) - 1) / 2 % 1)


@dataclass(frozen=True)
class Edges:
    times_s: NDArray[np.float64]
    swing: float  # peak to peak, as a share of full scale
    scatter: float  # typical timing error, as a share of the pulse interval
    two_level: bool  # it rests at its extremes, as hum and sound do not
    spiky: bool  # it is not of two levels, but its peaks stand far outside its noise

    @property
    def regular(self) -> bool:
        return self.scatter < _REGULAR_SCATTER


class _EdgeSearch(NamedTuple):
    """Where to look for each edge, and between which levels to time it."""

    triggers: NDArray[np.int64]  # the sample at which the edge was detected
    limits: NDArray[np.int64]  # the last sample that may belong to it
    start_levels: NDArray[np.float64]
    end_levels: NDArray[np.float64]


def find_edges(
    samples: NDArray[Any], sample_rate_hz: float, *, pulses_per_rev: float, window_s: float
) -> Edges | None:
    """The steadiest train of like edges, or None for a flat channel.

    `window_s` should hold a pulse, yet be short beside any drift of the channel's level.
    """
    scale = full_scale(samples)
    best: Edges | None = None
    least_error, smoothed = np.inf, samples
    for smoothing in _SMOOTHINGS:
        if smoothing > 1:
            smoothed = _block_means(smoothed, 4)
        rate_hz = sample_rate_hz / smoothing
        window = max(1, round(window_s * rate_hz / BLOCK_SAMPLES))
        trains = _edge_trains(smoothed, window, _SMALLEST_SWING * scale, pulses_per_rev)
        for positions, swing, rise in trains:
            scatter = _scatter(positions, pulses_per_rev)
            interval = (positions[-1] - positions[0]) / len(positions) if scatter < np.inf else 1
            # A slow edge, such as the droop of an AC-coupled pulse, lags differently at each speed.
            timing_error = scatter + 0.01 * rise / interval
            if best is None or timing_error < 0.7 * least_error:
                times_s = (positions + 0.5) / rate_hz - 0.5 / sample_rate_hz
                best = Edges(times_s, swing / scale, scatter, *_shape(smoothed, swing))
                least_error = timing_error
                # An edge within one sample cannot be timed more closely than that.
                if best.regular and timing_error < max(
                    _CLEAN_SCATTER, 0.5 / (interval * smoothing)
                ):
                    return best
        if best is None or best.regular:
            break
    return best


def is_crosstalk(samples: NDArray[Any], sensors: Sequence[NDArray[Any]]) -> bool:
    """Whether the channel is a faint copy of one of the sensors."""
    leak = _excerpt(samples) / full_scale(samples)
    for sensor in sensors:
        sound = _excerpt(sensor) / full_scale(sensor)
        leak_power, sound_power = leak @ leak, sound @ sound
        if leak_power < sound_power / 4 and (leak @ sound) ** 2 > leak_power * sound_power / 2:
            return True
    return False


@lru_cache(maxsize=8)
def _excerpt_places(count: int) -> NDArray[np.intp]:
    return np.asarray(_EXCERPT_SHARES * count, np.intp)


def _excerpt(samples: NDArray[Any]) -> NDArray[np.float64]:
    """Samples from all over the channel, without their mean."""
    excerpt = _zero_unless_finite(samples[_excerpt_places(len(samples))])
    return np.asarray(excerpt - excerpt.sum() / _EXCERPT)


def _zero_unless_finite(values: NDArray[Any]) -> NDArray[np.float64]:
    return np.where(np.isfinite(values), values, np.float64(0))


def _shape(samples: NDArray[Any], swing: float) -> tuple[bool, bool]:
    excerpt, between = _between_extremes(samples, _excerpt_places(len(samples)), 0.25 * swing)
    if between < 0.15 * _EXCERPT:
        return True, False
    excerpt.sort()
    # Gaussian noise swings about six times its interquartile range.
    return False, swing > 11 * (excerpt.item(3 * _EXCERPT // 4) - excerpt.item(_EXCERPT // 4))


@kernel
def _between_extremes(
    samples: NDArray[Any], places: NDArray[np.intp], margin: float
) -> tuple[NDArray[np.float64], int]:
    """The samples at these places, and how many lie further than `margin` from their extremes."""
    excerpt, low, high, between = np.empty(len(places)), np.inf, -np.inf, 0
    for index in range(len(places)):
        value = float(samples[np.uint64(places[index])])
        excerpt[index] = value = value if np.isfinite(value) else 0.0
        low, high = min(low, value), max(high, value)
    for index in range(len(excerpt)):
        between += (excerpt[index] >= low + margin) & (excerpt[index] < high - margin)
    return excerpt, between


def _block_means(samples: NDArray[Any], length: int) -> NDArray[np.float32]:
    blocks = samples[: len(samples) // length * length].reshape(-1, length)
    means: NDArray[np.float32] = blocks.astype(np.float32) @ np.full(length, 1 / length, np.float32)
    return means


def _edge_trains(
    samples: NDArray[Any], window: int, smallest_swing: float, pulses_per_rev: float
) -> Iterator[tuple[NDArray[np.float64], float, float]]:
    """For each threshold and polarity: edge positions, the swing, and the rise time in samples."""
    if len(samples) < BLOCK_SAMPLES:
        return
    lows, highs = block_extremes(samples)
    swings = window_swings(lows, highs, window, smallest_swing)
    swings.sort()
    if len(swings) == 0:
        return
    # The largest swing is a spike's, or else that of pulses which fill under half the time.
    usual, largest = swings.item(len(swings) // 2), swings.item(-1)
    for swing in (usual, largest) if largest > 2 * usual else (usual,):
        turns = np.empty((len(samples) // 2, 2))
        turns = turns[: turning_points(samples, lows, highs, 0.55 * swing, turns)]
        triggers_only = turns[::2, 0][:5000]
        if len(turns) > 2000 and _is_hiss(triggers_only, pulses_per_rev):
            yield triggers_only, swing, 0.0  # not worth timing
            continue
        for band in _EDGE_BANDS:
            for first in (0, 1):
                if len(turns) < first + 2:
                    yield np.empty(0), swing, 0.0
                    continue
                positions, rises = _time_edges(samples, turns[first:], *band)
                yield positions, swing, median(rises) / (band[1] - band[0])


def _is_hiss(triggers: NDArray[np.float64], pulses_per_rev: float) -> bool:
    """Triggers are whole samples, which alone scatters pulses that are only a few samples apart."""
    rounding = _ROUNDING_SAMPLES * len(triggers) / (triggers[-1] - triggers[0])
    return bool(_scatter(triggers, pulses_per_rev) > 2 * _REGULAR_SCATTER + rounding)


def _scatter(positions: NDArray[np.float64], pulses_per_rev: float) -> float:
    """Timing jitter, from intervals a revolution apart, so that uneven marks do not count."""
    if (intervals := len(positions) - 1) < 3:
        return np.inf
    lag = round(pulses_per_rev) if 1 <= pulses_per_rev < intervals / 4 else 1
    shares = _second_differences(positions, lag)
    shares.sort()
    # The lower part of the spread ignores lost and doubled pulses.
    lower = shares[: len(shares) // 2 + 1]
    return float(np.add.reduce(lower)) / len(lower) / 1.4


@kernel
def _second_differences(positions: NDArray[np.float64], lag: int) -> NDArray[np.float64]:
    """Of intervals `lag` apart, as shares of the middle one."""
    shares = np.empty(len(positions) - 1 - 2 * lag)
    for first in range(len(shares)):
        before = positions[first + 1] - positions[first]
        middle = positions[first + lag + 1] - positions[first + lag]
        after = positions[first + 2 * lag + 1] - positions[first + 2 * lag]
        shares[first] = abs(after - 2 * middle + before) / middle
    return shares


@kernel
def _edge_search(turns: NDArray[np.float64], near_share: float, far_share: float) -> _EdgeSearch:
    """For the edges from the first turning point to the second, the third to the fourth, and on."""
    count = len(turns) // 2
    places, levels = np.empty((2, count), np.int64), np.empty((2, count))
    for turn in range(2 * count):
        places[turn % 2, turn // 2] = turns[turn, 0]
        levels[turn % 2, turn // 2] = turns[turn, 1] if np.isfinite(turns[turn, 1]) else 0
    origins, targets = running_quantile(levels[0], 5, 0.5), running_quantile(levels[1], 5, 0.5)
    for edge in range(count):
        levels[0, edge] = origins[edge] + near_share * (targets[edge] - origins[edge])
        levels[1, edge] = origins[edge] + far_share * (targets[edge] - origins[edge])
    return _EdgeSearch(places[0], places[1], levels[0], levels[1])


@kernel
def _time_edges(
    samples: NDArray[Any], turns: NDArray[np.float64], near_share: float, far_share: float
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The positions of the edges that cross their band of levels, and every edge's rise time.

    Both are in samples. A position is the mean time at which the edge crosses the band.
    That mean is an area under the waveform, so every sample on a slow edge averages out noise.
    """
    triggers, limits, near, far = _edge_search(turns, near_share, far_share)
    positions, rises, previous_end, count = np.empty(len(near)), np.empty(len(near)), 0, 0
    for edge in range(len(triggers)):
        origin, gain = near[edge], 1 / (far[edge] - near[edge] + 1e-30)
        end = triggers[edge]
        while end < limits[edge] and (samples[end] - origin) * gain < 1.2:
            end += 1
        if (samples[end] - origin) * gain < 1:
            end = triggers[edge]
            while end < limits[edge] and (samples[end] - origin) * gain < 1:
                end += 1
        start, area = end, 0.0
        later = (samples[end] - origin) * gain
        crossed = later >= 1
        while start > previous_end and later > -0.2:
            start -= 1
            earlier = (samples[start] - origin) * gain
            area += _mean_in_band(earlier, later)
            later = earlier
        rises[edge] = end - start
        if crossed and later <= 0:
            positions[count], previous_end = end - area, end
            count += np.isfinite(area)
        else:
            previous_end = triggers[edge]
    return positions[:count], rises


@kernel
def _mean_in_band(first: float, second: float) -> float:
    """Mean of a straight line from `first` to `second`, clipped to between 0 and 1."""
    first_clipped, second_clipped = min(max(first, 0.0), 1.0), min(max(second, 0.0), 1.0)
    if first_clipped == second_clipped:
        return first_clipped
    inside = (second_clipped**2 - first_clipped**2) / 2
    return (inside + max(second, 1.0) - max(first, 1.0)) / (second - first)
