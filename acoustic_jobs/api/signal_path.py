"""The nightly job's signal path, on plain arrays."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from math import log10

import numpy as np
from numpy.typing import ArrayLike, NDArray

from acoustic_jobs.api.arrays import Channel, check_positive, one_channel
from acoustic_jobs.api.results import OrderLevels, OrderSpectrum, ShaftSpeed
from acoustic_jobs.dsp.core.rotation import Rotation
from acoustic_jobs.dsp.spectra import SensorSpectra, Settings, Sound, analyse_sounds
from acoustic_jobs.dsp.speed.measure import SpeedInputs, measure_speed
from acoustic_jobs.errors import BadRecordingError, SettingsError

# One speed, a lowest and a highest, a speed for each sample, or a speed found before.
Rpm = float | ArrayLike | ShaftSpeed | None

_LEAST_POWER = 1e-30
# An envelope's carrier is chosen by this many of its highest bins.
_TALLEST_BINS = 8
_FEWEST_REVS = 8
_SEGMENTS_AT_ONCE = 64


def shaft_speed(
    samples: ArrayLike,
    sample_rate_hz: float,
    *,
    rpm: Rpm = None,
    tach: ArrayLike | None = None,
    pulses_per_rev: float = 1,
) -> ShaftSpeed:
    """The shaft's speed, from a tachometer's pulses or else from the sound.

    `samples` is one channel, and `tach` another of the same length. `rpm` is a speed that is good
    to 3%, a pair of the lowest and highest, or a speed for each sample.
    """
    return _speed(one_channel(samples, "samples"), sample_rate_hz, rpm, tach, pulses_per_rev)


def order_spectrum(
    samples: ArrayLike,
    sample_rate_hz: float,
    *,
    rpm: Rpm = None,
    tach: ArrayLike | None = None,
    pulses_per_rev: float = 1,
    segment_revs: int = 64,
    highest_order: float = 100,
) -> OrderSpectrum:
    """Welch's spectrum of the samples against shaft angle. The speed is as for `shaft_speed`.

    Bins are 1 / `segment_revs` orders apart, or wider if the shaft turned less often than that.
    """
    channel = one_channel(samples, "samples")
    speed = _speed(channel, sample_rate_hz, rpm, tach, pulses_per_rev)
    sound = Sound(channel.samples, sample_rate_hz, speed.rotation)
    (found,) = _analysed([sound], segment_revs, highest_order)
    return _spectrum(found, found.order_power, speed, channel.scale)


def envelope_spectrum(
    samples: ArrayLike,
    sample_rate_hz: float,
    *,
    rpm: Rpm = None,
    tach: ArrayLike | None = None,
    pulses_per_rev: float = 1,
    segment_revs: int = 64,
    highest_order: float = 40,
    carrier_hz: float | None = None,
) -> OrderSpectrum:
    """The order spectrum of a whitened band's squared envelope, where a bearing's impacts show.

    The band is about an octave wide: the one that holds `carrier_hz`, or by default the one whose
    lines stand highest over its floor.
    """
    channel = one_channel(samples, "samples")
    speed = _speed(channel, sample_rate_hz, rpm, tach, pulses_per_rev)
    sound = Sound(channel.samples, sample_rate_hz, speed.rotation)
    (found,) = _analysed([sound], segment_revs, 1, highest_order)
    edges_hz = found.carrier_edges_hz
    if not len(edges_hz):
        raise BadRecordingError(f"At {sample_rate_hz:g} Hz it holds no band to demodulate.")
    powers = [power[np.isfinite(power)] for power in found.envelope_power]
    if carrier_hz is None:
        carrier = int(np.argmax([_prominence(power) for power in powers]))
    elif edges_hz.min() <= carrier_hz <= edges_hz.max():
        carrier = int(np.argmin(np.abs(np.log(edges_hz / carrier_hz).sum(axis=1))))
    else:
        raise SettingsError(
            f"carrier_hz must lie between {edges_hz.min():.0f} and {edges_hz.max():.0f}."
        )
    low_hz, high_hz = edges_hz[carrier].tolist()
    return _spectrum(found, powers[carrier], speed, 1, (low_hz, high_hz))


def order_levels(
    samples: ArrayLike,
    sample_rate_hz: float,
    *,
    orders: Sequence[float],
    rpm: Rpm = None,
    tach: ArrayLike | None = None,
    pulses_per_rev: float = 1,
    segment_revs: int = 32,
) -> OrderLevels:
    """Each order's level against speed, through a run-up or a coast-down.

    Each level is of `segment_revs` turns, and the next begins a quarter of that later. It is NaN
    where the order lies too near half the sample rate.
    """
    wanted = np.atleast_1d(np.asarray(orders, float)).tolist()
    check_positive(orders=min(wanted, default=0))
    channel = one_channel(samples, "samples")
    speed = _speed(channel, sample_rate_hz, rpm, tach, pulses_per_rev)
    rows, segments = [], _segments(speed.rotation, sample_rate_hz, segment_revs)
    while some := [*islice(segments, _SEGMENTS_AT_ONCE)]:
        sounds = [Sound(channel.samples[a:b], sample_rate_hz, rotation) for a, b, rotation in some]
        analysed = _analysed(sounds, segment_revs, max(wanted) + 1)
        for (first, stop, rotation), found in zip(some, analysed, strict=True):
            spectrum = _spectrum(found, found.order_power, speed, channel.scale)
            levels = [spectrum.line_db(o) if o <= spectrum.orders[-1] else np.nan for o in wanted]
            rate_rpm = 60 * rotation.revolutions[-1] / rotation.times_s[-1]
            rows.append([(first + stop) / 2 / sample_rate_hz, rate_rpm, *levels])
    if not rows:
        raise BadRecordingError(f"The shaft turns under {segment_revs} times. Lower segment_revs.")
    times_s, rpms, *levels_db = np.array(rows).T
    return OrderLevels(times_s, rpms, dict(zip(wanted, levels_db, strict=True)), speed)


def _speed(
    channel: Channel, sample_rate_hz: float, rpm: Rpm, tach: ArrayLike | None, pulses_per_rev: float
) -> ShaftSpeed:
    check_positive(sample_rate_hz=sample_rate_hz, pulses_per_rev=pulses_per_rev)
    count = len(channel.samples)
    if isinstance(rpm, ShaftSpeed):
        if abs(rpm.times_s[-1] * sample_rate_hz - count) > 1:
            raise SettingsError("rpm is the speed of a recording of another length.")
        return rpm
    if rpm is None and tach is None:
        raise SettingsError("Give the speed: rpm=1480, rpm=(600, 1800), or tach=pulses.")
    pulses = None if tach is None else one_channel(tach, "tach", keep_mean=True).samples
    if pulses is not None and len(pulses) != count:
        raise SettingsError(f"tach has {len(pulses)} values, and samples has {count}.")
    rpms = np.asarray([] if rpm is None else rpm, float).ravel()
    if len(rpms) == count:
        trace = one_channel(rpms, "rpm", keep_mean=True)
        inputs = SpeedInputs(pulses, trace=trace.samples, rpm_full_scale=trace.scale)
    elif len(rpms) > 2:
        raise SettingsError(f"rpm has {len(rpms)} values. Give one, two, or one for each sample.")
    else:
        check_positive(rpm=rpms.min(initial=1))
        span = (float(rpms.min()), float(rpms.max())) if len(rpms) else None
        inputs = SpeedInputs(pulses, rpm_range=span)
    inputs = replace(inputs, pulses_per_rev=pulses_per_rev)
    found = measure_speed([channel.samples], sample_rate_hz, inputs)
    if found.rotation is None or found.rpm is None:
        tach_words = f"the tachometer is {found.tach_state}; " * (found.tach_state == "silent")
        raise BadRecordingError(f"The speed is not known: {tach_words}{found.note}.")
    return ShaftSpeed(found.rpm, found.source, found.note, found.rotation)


def _analysed(
    sounds: list[Sound],
    segment_revs: int,
    highest_order: float,
    highest_envelope_order: float | None = None,
) -> list[SensorSpectra]:
    check_positive(highest_order=highest_order)
    if highest_envelope_order is not None:
        check_positive(highest_order=highest_envelope_order)
    _check_revs(segment_revs)
    settings = Settings(int(segment_revs), highest_order, highest_envelope_order or 0)
    found = analyse_sounds(sounds, settings)
    if any(each.silent for each in found):
        raise BadRecordingError("The samples are silent.")
    if any(each.order_step is None for each in found):
        raise BadRecordingError("The shaft turns less than once, or too fast for the sample rate.")
    return found


def _check_revs(segment_revs: int) -> None:
    if segment_revs < _FEWEST_REVS or segment_revs % 1:
        raise SettingsError(f"segment_revs must be a whole number from {_FEWEST_REVS} up.")


def _spectrum(
    found: SensorSpectra,
    power: NDArray[np.float32],
    speed: ShaftSpeed,
    scale: float,
    band_hz: tuple[float, float] | None = None,
) -> OrderSpectrum:
    orders = np.asarray(np.arange(len(power)) * (found.order_step or 0), np.float64)
    level_db = 10 * np.log10(np.maximum(power, _LEAST_POWER), dtype=float) + 20 * log10(scale)
    return OrderSpectrum(
        orders, level_db, speed, found.averages, found.dropout_s, found.knocks, band_hz
    )


def _prominence(power: NDArray[np.float32]) -> float:
    return float(np.sort(power)[-_TALLEST_BINS:].mean() / max(np.median(power), _LEAST_POWER))


def _segments(
    rotation: Rotation, sample_rate_hz: float, segment_revs: int
) -> Iterator[tuple[int, int, Rotation]]:
    """Each has one turn to spare, so that it holds `segment_revs` whole ones."""
    _check_revs(segment_revs)
    times_s, turns = rotation.times_s, rotation.revolutions
    for start in np.arange(turns[0], turns[-1] - segment_revs - 1, segment_revs / 4):
        ends_s = np.interp([start, start + segment_revs + 1], turns, times_s)
        first, stop = (int(end_s * sample_rate_hz) for end_s in ends_s)
        first_s, stop_s = first / sample_rate_hz, stop / sample_rate_hz
        inside = slice(np.searchsorted(times_s, first_s, "right"), np.searchsorted(times_s, stop_s))
        knots_s = np.concatenate(([first_s], times_s[inside], [stop_s]))
        own = np.interp(knots_s, times_s, turns)
        yield first, stop, Rotation(knots_s - first_s, own - own[0])
