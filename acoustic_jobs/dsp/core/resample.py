"""Anti-aliased resampling from even steps in time to even steps in shaft angle."""

from collections.abc import Sequence
from functools import cache, lru_cache
from math import ceil, floor, log2

import numpy as np
from numpy.typing import NDArray

from acoustic_jobs.dsp.core.blocks import Signal
from acoustic_jobs.dsp.core.fourier import power_of_two
from acoustic_jobs.dsp.core.kernel import aligned_stack, copy_into, kernel
from acoustic_jobs.dsp.core.turns import Turns
from acoustic_jobs.dsp.core.welch import hann

# The share of a signal's rate up to which it can be interpolated.
USABLE_SHARE_OF_RATE = 0.45
SAMPLES_PER_CYCLE = 2.5

_PHASES_PER_CYCLE = 128
# A filter fills whole vectors, so that no scalar loop is left to finish it.
_TAPS_MULTIPLE = 16
# Over an arc of this many samples, or a dozen cycles of the highest order, time is taken as a
# parabola in angle. That holds to 0.005 rad though the speed changes by a tenth in each turn.
_ARC_SAMPLES = 32
_ARCS_AT_ONCE = 32
_FADING_OUT = hann(2 * _ARC_SAMPLES)[_ARC_SAMPLES:]
_FILTERS_PER_OCTAVE = 32
# Filters for a shaft that is nearly at rest are large and seldom needed again.
_LOWEST_REMEMBERED_EDGE = 1 / 1024


def samples_per_turn(highest_order: float) -> int:
    return power_of_two(max(SAMPLES_PER_CYCLE * highest_order, _ARC_SAMPLES))


def resample_by_angle(
    signal: Signal, turns: Sequence[Turns], highest_orders: Sequence[float], *, stopband_db: float
) -> NDArray[np.float32]:
    """[observations, turns, samples a turn], flat and free of aliases up to each one's order.

    The filter follows the speed, so a run-up is as clean at its slow end as at its fast.
    """
    out = aligned_stack(len(turns), turns[0].count, samples_per_turn(highest_orders[0]))
    rows = out.reshape(len(turns), -1)
    for values, own, order, row in zip(signal.values, turns, highest_orders, rows, strict=True):
        _resample(values, signal.rate_hz, own, order, stopband_db, row)
    return out


def _resample(
    values: NDArray[np.float32],
    rate_hz: float,
    turns: Turns,
    highest_order: float,
    stopband_db: float,
    out: NDArray[np.float32],
) -> None:
    per_turn = len(out) // turns.count
    half_arcs_s = turns.times_s(2 * per_turn // _ARC_SAMPLES)
    for first, stop, shortest_s, longest_s in turns.steady_runs:
        keep = highest_order / (shortest_s * rate_hz)
        reject = min((per_turn - highest_order) / (longest_s * rate_hz), 1 - keep)
        design = _remembered_filter_table if reject > _LOWEST_REMEMBERED_EDGE else _filter_table
        taps = design(
            ceil(log2(keep) * _FILTERS_PER_OCTAVE),
            floor(log2(reject) * _FILTERS_PER_OCTAVE),
            stopband_db,
        )
        _interpolate_run(values, rate_hz, half_arcs_s, taps, first * per_turn, stop * per_turn, out)


@cache
def _kaiser_window(stopband_db: float) -> tuple[NDArray[np.float64], NDArray[np.floating]]:
    """Places from -1 to 1, and the window there. Its Bessel function is too slow to repeat."""
    places = np.linspace(-1, 1, 2049)
    return places, np.kaiser(len(places), 0.1102 * (stopband_db - 8.7))


def _filter_table(keep_step: int, reject_step: int, stopband_db: float) -> NDArray[np.float32]:
    """A Kaiser-windowed sinc at even fractions of a sample's delay, and its step to the next
    fraction: [phases, (taps, steps), length].
    """
    keep, reject = (2 ** (step / _FILTERS_PER_OCTAVE) for step in (keep_step, reject_step))
    # Kaiser's formula for the length; frequencies are in cycles per sample.
    length = _TAPS_MULTIPLE * ceil((stopband_db - 8) / (14.36 * (reject - keep)) / _TAPS_MULTIPLE)
    phases = ceil(_PHASES_PER_CYCLE * reject)
    lags = np.arange(length) - (length // 2 - 1) - np.arange(phases + 1)[:, None] / phases
    window = np.interp(2 * lags / length, *_kaiser_window(stopband_db))
    taps = window * np.sinc((keep + reject) * lags)
    taps /= taps.sum(axis=1, keepdims=True)
    table = aligned_stack(phases, 2, length)
    table[:, 0], table[:, 1] = taps[:-1], taps[1:] - taps[:-1]
    return table


_remembered_filter_table = lru_cache(maxsize=1024)(_filter_table)


@kernel
def _interpolate_run(
    values: NDArray[np.float32],
    rate_hz: float,
    half_arcs_s: NDArray[np.float64],
    taps: NDArray[np.float32],
    start: int,
    stop: int,
    out: NDArray[np.float32],
) -> None:
    """Fills `out` from `start` to an arc past `stop`, over which the next run fades in.

    Filters differ in their transition bands: a sudden change would splatter a tone there.
    """
    run, handed_over = out[start : stop + _ARC_SAMPLES], out[start : start + _ARC_SAMPLES].copy()
    _interpolate(values, rate_hz, half_arcs_s[2 * start // _ARC_SAMPLES :], taps, run)
    for place in range(_ARC_SAMPLES if start else 0):
        run[place] += _FADING_OUT[place] * (handed_over[place] - run[place])


@kernel
def _interpolate(
    values: NDArray[np.float32],
    rate_hz: float,
    half_arcs_s: NDArray[np.float64],
    taps: NDArray[np.float32],
    out: NDArray[np.float32],
) -> None:
    """Fills `out` along successive arcs. Values beyond the ends of the signal count as zero."""
    phases, _, length = taps.shape
    # [place in an arc, arc], because only a loop over arcs is long enough to vectorise.
    starts = np.empty((_ARC_SAMPLES, _ARCS_AT_ONCE), np.int32)
    rows = np.empty((_ARC_SAMPLES, _ARCS_AT_ONCE), np.int32)
    blends = np.empty((_ARC_SAMPLES, _ARCS_AT_ONCE), np.float32)
    # Within an arc, positions count from a whole sample, so that float32 holds them.
    origins = np.empty(_ARCS_AT_ONCE, np.int32)
    shapes = np.empty((3, _ARCS_AT_ONCE), np.float32)
    begins, spans, bows = shapes[0], shapes[1], shapes[2]
    for first in range(0, len(out), _ARC_SAMPLES * _ARCS_AT_ONCE):
        chunk, times_s = out[first:], half_arcs_s[2 * first // _ARC_SAMPLES :]
        arcs = min(len(chunk) // _ARC_SAMPLES, _ARCS_AT_ONCE)
        for arc in range(arcs):
            begin, middle, end = times_s[2 * arc], times_s[2 * arc + 1], times_s[2 * arc + 2]
            whole = np.floor(begin * rate_hz)
            origins[arc], begins[arc] = whole - (length // 2 - 1), begin * rate_hz - whole
            spans[arc] = span = (end - begin) * rate_hz
            # Beside a standstill, a parabola would turn back.
            bows[arc] = min(max(4 * (middle - begin) * rate_hz - 2 * span, -span), span)
        for place in range(_ARC_SAMPLES):
            along, left = np.float32(place / _ARC_SAMPLES), np.float32(1 - place / _ARC_SAMPLES)
            for arc in range(arcs):
                position = begins[arc] + along * (spans[arc] + left * bows[arc])
                delay = (position - np.floor(position)) * np.float32(phases)
                row = min(np.floor(delay), np.float32(phases - 1))
                starts[place, arc] = origins[arc] + np.int32(position)
                rows[place, arc] = np.int32(row) * np.int32(2 * length)
                blends[place, arc] = delay - row
        source = values
        lowest, highest = starts[0, 0], starts[-1, arcs - 1] + length + 1
        if lowest < 0 or highest > len(values):
            source = np.zeros(highest - lowest, np.float32)
            inside = values[max(lowest, 0) : highest]
            copy_into(source[max(-lowest, 0) :][: len(inside)], inside)
            starts -= lowest
        _filter_arcs(source, starts, rows, blends, taps, chunk[: arcs * _ARC_SAMPLES])


@kernel
def _filter_arcs(
    source: NDArray[np.float32],
    starts: NDArray[np.int32],
    rows: NDArray[np.int32],
    blends: NDArray[np.float32],
    table: NDArray[np.float32],
    out: NDArray[np.float32],
) -> None:
    """Four samples at a time, and the usual lengths as constants: each halves the loops' cost."""
    taps = table.reshape(table.size)

    def product(place: int, arc: int, tap: int, length: int) -> np.float32:
        at = np.uint64(np.uint32(rows[place, arc])) + np.uint64(tap)
        weight = taps[at] + blends[place, arc] * taps[at + np.uint64(length)]
        return np.float32(
            weight * source[np.uint64(np.uint32(starts[place, arc])) + np.uint64(tap)]
        )

    def filter_with(length: int) -> None:
        for arc in range(len(out) // _ARC_SAMPLES):
            for quarter in range(_ARC_SAMPLES // 4):
                place = 4 * quarter
                first = second = third = fourth = np.float32(0)
                for tap in range(np.uint64(length)):
                    first += product(place, arc, tap, length)
                    second += product(place + 1, arc, tap, length)
                    third += product(place + 2, arc, tap, length)
                    fourth += product(place + 3, arc, tap, length)
                at = arc * _ARC_SAMPLES + place
                out[at], out[at + 1], out[at + 2], out[at + 3] = first, second, third, fourth

    if table.shape[2] == _TAPS_MULTIPLE:
        filter_with(_TAPS_MULTIPLE)
    elif table.shape[2] == 2 * _TAPS_MULTIPLE:
        filter_with(2 * _TAPS_MULTIPLE)
    else:
        filter_with(table.shape[2])
