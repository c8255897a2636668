"""One observation's shaft speed: from its tachometer, else its sound, else what was stated."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from acoustic_jobs.dsp.core.rotation import Rotation
from acoustic_jobs.dsp.core.turns import extreme_steps, read_evenly
from acoustic_jobs.dsp.speed.angle_spline import steady_rotation
from acoustic_jobs.dsp.speed.from_sound import SpeedEstimate, estimate_speed
from acoustic_jobs.dsp.speed.tach_pulses import read_pulse_channel, read_pulse_times
from acoustic_jobs.dsp.speed.tach_reading import TachReading
from acoustic_jobs.dsp.speed.tach_trace import read_speed_trace

Source = Literal["tach", "trace", "sidecar", "sound", "stated", "none"]

# A stated speed is known to 3%; the search goes a little further, to hold a line at that limit.
_STATED_MARGIN = 1.035
_RANGE_MARGIN = 1.01
_FAR_OUTSIDE = 1.2
_WIDEST_RANGE = 20.0
_EXTREMES_OVER_S = 0.1


@dataclass(frozen=True)
class SpeedInputs:
    """All that is known of the speed besides the sound. At most one tachometer is given."""

    pulses: NDArray[Any] | None = None  # tachometer channel
    pulse_times_s: NDArray[np.float64] | None = None  # may reach outside the observation
    pulses_per_rev: float = 1
    trace: NDArray[Any] | None = None
    rpm_full_scale: float | None = None
    trace_span: tuple[float, float] = (0.0, 1.0)  # at a standstill, and at rpm_full_scale
    rpm_range: tuple[float, float] | None = None  # low == high for one nominal speed
    rpm_hint: float | None = None  # the speed at the start, known to 3%
    highest_rpm: float = np.inf  # a motor cannot outrun its field
    blades: int | None = None  # tells blade pass from its neighbouring shaft harmonics


@dataclass(frozen=True)
class Speed:
    """`source` is "stated" for a hint or nominal speed that the sound did not confirm."""

    source: Source
    tach_state: Literal["none", "ok", "silent", "erratic", "missing", "unreadable"]
    rotation: Rotation | None
    rpm: float | None
    rpm_min: float | None
    rpm_max: float | None
    repaired_pulses: int
    shaft_lines: bool | None  # None when the sound was not examined, or cannot tell
    note: str | None


def measure_speed(
    sensors: Sequence[NDArray[Any]], sample_rate_hz: float, inputs: SpeedInputs
) -> Speed:
    """Shaft angle over the whole observation. Whether the machine ran is not decided here."""
    channels = [part for part in (*sensors, inputs.pulses, inputs.trace) if part is not None]
    duration_s = len(channels[0]) / sample_rate_hz if channels else 0.0
    if duration_s == 0:
        return _speed("none", TachReading("none"), None, None, "there are no samples")
    source, tach = _read_tachometer(sensors, sample_rate_hz, duration_s, inputs)
    as_counted = _speed(source, tach, tach.rotation, None)
    if tach.rotation is not None and not _far_outside(as_counted, inputs):
        return as_counted

    estimate = _estimate_from_sound(sensors, sample_rate_hz, inputs)
    if (rpm := as_counted.rpm) is not None:
        problem = f"the tachometer reads {rpm:.0f} rpm, far from the stated speed"
        # A shaft really at half speed also sounds at every harmonic of the stated one.
        as_read = SpeedInputs(rpm_hint=rpm, blades=inputs.blades)
        if (
            not estimate.shaft_lines
            or _estimate_from_sound(sensors, sample_rate_hz, as_read).score > estimate.score
        ):
            return _speed(source, tach, tach.rotation, None, problem)
        tach = TachReading("erratic", problem=problem)

    if estimate.rotation is not None:
        return _speed("sound", tach, estimate.rotation, estimate.shaft_lines)
    if (stated_rpm := _stated_rpm(inputs)) is not None:
        rotation = steady_rotation(stated_rpm / 60, duration_s)
        note = "the sound does not confirm the stated speed"
        return _speed("stated", tach, rotation, estimate.shaft_lines, note)
    why = "it holds no clear shaft harmonics in range" if inputs.rpm_range else "no rpm is given"
    note = f"speed could not be tracked from the sound: {why}"
    return _speed("none", tach, None, estimate.shaft_lines, note)


def _read_tachometer(
    sensors: Sequence[NDArray[Any]], sample_rate_hz: float, duration_s: float, inputs: SpeedInputs
) -> tuple[Source, TachReading]:
    if inputs.pulses is not None:
        return "tach", read_pulse_channel(
            inputs.pulses,
            sample_rate_hz,
            pulses_per_rev=inputs.pulses_per_rev,
            rpm_range=_expected_rpm(inputs),
            sensors=sensors,
        )
    if inputs.trace is not None:
        if inputs.rpm_full_scale is None:
            raise ValueError("a speed trace needs rpm_full_scale")
        return "trace", read_speed_trace(
            inputs.trace, sample_rate_hz, inputs.rpm_full_scale, inputs.trace_span
        )
    if inputs.pulse_times_s is not None:
        return "sidecar", read_pulse_times(inputs.pulse_times_s, duration_s, inputs.pulses_per_rev)
    return "none", TachReading("none")


def _hint_rpm(inputs: SpeedInputs) -> float | None:
    """A log gives zero or nothing for a stopped machine, and neither is a speed to look for."""
    return inputs.rpm_hint if inputs.rpm_hint and 0 < inputs.rpm_hint < np.inf else None


def _expected_rpm(inputs: SpeedInputs) -> tuple[float, float] | None:
    known = [rpm for rpm in (*(inputs.rpm_range or ()), _hint_rpm(inputs)) if rpm is not None]
    return (min(known), max(known)) if any(known) else None


def _stated_rpm(inputs: SpeedInputs) -> float | None:
    expected = _expected_rpm(inputs)
    if _hint_rpm(inputs) is None and expected and expected[1] <= expected[0] * _STATED_MARGIN**2:
        return (expected[0] + expected[1]) / 2
    return _hint_rpm(inputs)


def _far_outside(speed: Speed, inputs: SpeedInputs) -> bool:
    """Too fast or too slow for this machine, and not on the way to or from a standstill."""
    expected = _expected_rpm(inputs)
    rpm, rpm_min, rpm_max = speed.rpm, speed.rpm_min, speed.rpm_max
    if expected is None or rpm is None or rpm_min is None or rpm_max is None:
        return False
    too_slow = rpm_max < expected[0] / _FAR_OUTSIDE and rpm_min > rpm_max / 2
    return too_slow or rpm > expected[1] * _FAR_OUTSIDE


def _estimate_from_sound(
    sensors: Sequence[NDArray[Any]], sample_rate_hz: float, inputs: SpeedInputs
) -> SpeedEstimate:
    expected = _expected_rpm(inputs)
    if expected is None or not sensors:
        return SpeedEstimate(None, 0.0, None)
    high_hz = expected[1] / 60 * _RANGE_MARGIN
    low_hz = max(expected[0] / 60 / _RANGE_MARGIN, high_hz / _WIDEST_RANGE)
    start_hz = (low_hz, high_hz)
    if (stated_rpm := _stated_rpm(inputs)) is not None:
        start_hz = (stated_rpm / 60 / _STATED_MARGIN, stated_rpm / 60 * _STATED_MARGIN)
        if inputs.rpm_range is None or inputs.rpm_range[0] == inputs.rpm_range[1]:
            low_hz, high_hz = start_hz
    range_hz = (min(low_hz, start_hz[0]), max(high_hz, start_hz[1]))
    if (top_hz := inputs.highest_rpm / 60) > start_hz[0]:
        range_hz, start_hz = ((low, min(high, top_hz)) for low, high in (range_hz, start_hz))
    return estimate_speed(
        sensors, sample_rate_hz, range_hz=range_hz, start_hz=start_hz, blades=inputs.blades
    )


def _rpm_figures(rotation: Rotation) -> tuple[float, float, float]:
    """Mean, lowest and highest speed."""
    duration_s = rotation.times_s.item(-1)
    steps = int(duration_s / _EXTREMES_OVER_S) + 1
    step_s = duration_s / steps
    revolutions = read_evenly(rotation.times_s, rotation.revolutions, 0.0, step_s, steps + 1)
    least, greatest = extreme_steps(revolutions)
    mean = (revolutions.item(-1) - revolutions.item(0)) / steps
    return mean * (60 / step_s), least * (60 / step_s), greatest * (60 / step_s)


def _speed(
    source: Source,
    tach: TachReading,
    rotation: Rotation | None,
    shaft_lines: bool | None,
    note: str | None = None,
) -> Speed:
    rpm, low, high = (None, None, None) if rotation is None else _rpm_figures(rotation)
    note = "; ".join(filter(None, (tach.problem, note))) or None
    return Speed(
        source, tach.state, rotation, rpm, low, high, tach.repaired_pulses, shaft_lines, note
    )
