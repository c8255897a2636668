"""Shaft angle from pulse times: bad pulses repaired, spacing learnt, jitter smoothed."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from acoustic_jobs.dsp.core.kernel import kernel
from acoustic_jobs.dsp.core.mains import is_mains_multiple
from acoustic_jobs.dsp.core.ranks import median, quantile
from acoustic_jobs.dsp.speed.angle_spline import (
    AngleSpline,
    fit_angle,
    knot_times_s,
    rising_rotation,
)
from acoustic_jobs.dsp.speed.tach_edges import Edges, find_edges, is_crosstalk
from acoustic_jobs.dsp.speed.tach_joint import find_joints
from acoustic_jobs.dsp.speed.tach_numbering import (
    FEWEST_PULSES,
    find_ramps,
    has_jump,
    number_pulses,
    with_missing_marks,
)
from acoustic_jobs.dsp.speed.tach_reading import TachReading, longest_dropout_s

_MOST_REPAIRED_SHARE = 0.35
_MOST_JITTER = 0.08  # of a pulse interval
_EVEN_RATIO = 1.15
_STOPPING_SHARE = 0.45  # of the top speed; under a half, which lost pulses could mimic
_LOUDEST_HUM = 0.2  # peak to peak, as a share of full scale


def read_pulse_channel(
    samples: NDArray[Any],
    sample_rate_hz: float,
    *,
    pulses_per_rev: float,
    rpm_range: tuple[float, float] | None,
    sensors: Sequence[NDArray[Any]],
) -> TachReading:
    slowest_interval_s = 60 / (rpm_range[0] * pulses_per_rev) if rpm_range and rpm_range[0] else 0
    edges = find_edges(
        samples,
        sample_rate_hz,
        pulses_per_rev=pulses_per_rev,
        window_s=max(0.1, 1.5 * slowest_interval_s),
    )
    if edges is None or not (edges.regular or edges.two_level or edges.spiky):
        return TachReading("silent")
    if not edges.two_level and is_crosstalk(samples, sensors):
        return TachReading("silent", problem="the tachometer channel holds only crosstalk")
    if edges.regular and not edges.two_level and _is_hum(edges, pulses_per_rev, rpm_range):
        return TachReading("silent", problem="the tachometer channel holds only mains hum")
    return read_pulse_times(edges.times_s, len(samples) / sample_rate_hz, pulses_per_rev)


def read_pulse_times(
    times_s: NDArray[np.float64], duration_s: float, pulses_per_rev: float
) -> TachReading:
    """Times count from the observation's start. Those just outside improve the fit at its ends."""
    times_s = _around_observation(times_s, duration_s)
    if len(times_s) >= FEWEST_PULSES and _is_unbroken(times_s, duration_s):
        span_s = min(times_s[0], 0.0), max(times_s[-1], duration_s)
        return _reading(times_s, np.arange(len(times_s)), pulses_per_rev, span_s, duration_s, 0)
    if len(times_s) < FEWEST_PULSES or not np.any((times_s >= 0) & (times_s <= duration_s)):
        return TachReading("silent")
    joints = find_joints(np.diff(times_s), pulses_per_rev)
    kept, counts, periods_s = number_pulses(times_s, pulses_per_rev, joints)
    # From here on, a missing tooth counts as a mark whose pulse never comes.
    pulses_per_rev, after_joint = with_missing_marks(kept, counts, pulses_per_rev, joints)
    extra_s, times_s = times_s[~kept], times_s[kept]
    if len(times_s) < FEWEST_PULSES:
        return _erratic("are irregular")

    slow = periods_s > quantile(periods_s, 0.1) / _STOPPING_SHARE
    from_rest, to_rest = slow[0], slow[-1]
    # Time in which pulses were due and none came.
    gaps_s = np.concatenate(
        (
            [times_s[0] * (not from_rest)],
            np.diff(times_s) * (np.diff(counts) > 1),
            [(duration_s - times_s[-1]) * (not to_rest)],
        )
    )
    gap_periods_s = np.concatenate((periods_s[:1], periods_s))
    inside = (times_s >= 0) & (times_s <= duration_s)
    lost = np.diff(counts)[(inside[1:] | inside[:-1]) & ~after_joint[1:]] - 1
    lost_at_ends = np.floor(np.maximum(gaps_s[[0, -1]] / periods_s[[0, -1]] - 0.25, 0))
    extra = np.count_nonzero((extra_s >= 0) & (extra_s <= duration_s))
    repaired = int(lost.sum() + lost_at_ends.sum() + extra)
    if np.any(gaps_s > np.maximum(longest_dropout_s(duration_s), 4.5 * gap_periods_s)):
        return _erratic(f"are missing for {gaps_s.max():.1f} s")
    if repaired > _MOST_REPAIRED_SHARE * (counts[-1] + 1):
        return _erratic("are irregular")
    if has_jump(periods_s) and not find_ramps(np.diff(times_s)).any():
        return _erratic("change rate faster than a shaft can")

    span_s = (
        times_s[0] if from_rest else min(times_s[0], 0.0),
        times_s[-1] if to_rest else max(times_s[-1], duration_s),
    )
    return _reading(times_s, counts, pulses_per_rev, span_s, duration_s, repaired)


@kernel
def _is_unbroken(times_s: NDArray[np.float64], duration_s: float) -> bool:
    """Most trains are so even, from end to end, that there is nothing to repair."""
    shortest_s, longest_s = np.inf, max(times_s[0], duration_s - times_s[-1])
    for pulse in range(1, len(times_s)):
        interval_s = times_s[pulse] - times_s[pulse - 1]
        shortest_s, longest_s = min(shortest_s, interval_s), max(longest_s, interval_s)
    return bool(longest_s < min(_EVEN_RATIO * shortest_s, duration_s))


def _reading(
    times_s: NDArray[np.float64],
    counts: NDArray[np.int64],
    pulses_per_rev: float,
    span_s: tuple[float, float],
    duration_s: float,
    repaired: int,
) -> TachReading:
    spline, jitter = _fit_pulses(times_s, counts, pulses_per_rev, span_s)
    if jitter > _MOST_JITTER:
        return _erratic("are irregular")
    knots_s = knot_times_s(duration_s)
    is_spanned = span_s[0] <= 0 and span_s[1] >= duration_s
    revolutions = spline.revolutions_at(knots_s if is_spanned else np.clip(knots_s, *span_s))
    return TachReading("ok", rising_rotation(knots_s, revolutions), repaired)


def _erratic(how: str) -> TachReading:
    return TachReading("erratic", problem=f"the tachometer's pulses {how}")


def _is_hum(edges: Edges, pulses_per_rev: float, rpm_range: tuple[float, float] | None) -> bool:
    """A shaft can turn at the mains rate too; then its signal is in range, and strong."""
    intervals_s = np.diff(edges.times_s)
    thirds = np.array_split(intervals_s, 3)
    typical_s = median(intervals_s)
    usual = [part[np.abs(part / typical_s - 1) < 0.2] for part in thirds]
    if any(len(part) == 0 for part in usual):
        return False
    rates_hz = np.array([1 / part.mean() for part in usual])
    if rates_hz.max() > 190 or not is_mains_multiple(rates_hz, slack_hz=0.1).all():
        return False
    rpm = 60 * rates_hz[1] / pulses_per_rev
    if rpm_range and not 0.9 * rpm_range[0] < rpm < 1.1 * rpm_range[1]:
        return True
    return edges.swing < _LOUDEST_HUM


def _around_observation(times_s: NDArray[np.float64], duration_s: float) -> NDArray[np.float64]:
    margin_s = longest_dropout_s(duration_s)
    near_s = times_s[(times_s > -margin_s) & (times_s < duration_s + margin_s)]
    return np.unique(near_s) if np.count_nonzero(near_s[1:] <= near_s[:-1]) else near_s


def _fit_pulses(
    times_s: NDArray[np.float64],
    counts: NDArray[np.int64],
    pulses_per_rev: float,
    span_s: tuple[float, float],
) -> tuple[AngleSpline, float]:
    """The angle, and the pulses' scatter about it as a share of their interval."""
    revolutions = counts / pulses_per_rev
    # Knots a revolution apart cannot follow the marks' uneven spacing, so it stays in the misfit.
    step_s = median((times_s[1:] - times_s[:-1]) / (counts[1:] - counts[:-1]))
    step_s *= max(pulses_per_rev, 1)
    marks = int(pulses_per_rev) if pulses_per_rev % 1 == 0 and revolutions[-1] >= 3 else 1
    trusted = np.ones(len(times_s), bool)
    for attempt in range(3):
        spline = fit_angle(times_s[trusted], revolutions[trusted], span_s=span_s, step_s=step_s)
        misfit = spline.revolutions_at(times_s) - revolutions
        if marks > 1:
            mark = counts % marks
            seen = np.maximum(np.bincount(mark[trusted], minlength=marks), 1)
            offsets = (np.bincount(mark[trusted], misfit[trusted], marks) / seen)[mark]
            revolutions, misfit = revolutions + offsets, misfit - offsets
        jitter = 1.48 * median(np.abs(misfit))
        plausible = np.abs(misfit) <= max(6 * jitter, 1e-3)
        settled = not np.count_nonzero(plausible != trusted) and (marks == 1 or attempt > 0)
        if settled or plausible.sum() < FEWEST_PULSES:
            break
        trusted = plausible
    return spline, jitter * pulses_per_rev
