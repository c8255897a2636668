import numpy as np
import pytest

from acoustic_jobs.dsp.speed.measure import SpeedInputs, measure_speed

RATE_HZ = 16_000
DURATION_S = 10
TIMES_S = np.arange(RATE_HZ * DURATION_S) / RATE_HZ
SWEEP = 20 * TIMES_S + TIMES_S**2 / 2  # revolutions, from 1200 to 1800 rpm
STEADY = 24.3 * TIMES_S
RANGE = (1200, 1800)


def noise(rms, seed=0):
    return np.random.default_rng(seed).normal(0, rms, len(TIMES_S))


def square(cycles, duty=0.1):
    """Edges two or three samples long, as a recorder's filter leaves them."""
    from_centre = np.abs((cycles + 0.37) % 1 - 0.5)
    return np.clip((duty / 2 - from_centre) / (2.5 * np.gradient(cycles) + 1e-12) + 0.5, 0, 1)


def ac_coupled(signal, cutoff_hz):
    hz = np.fft.rfftfreq(len(signal), 1 / RATE_HZ)
    return np.fft.irfft(np.fft.rfft(signal) * 1j * hz / (1j * hz + cutoff_hz))


def sound_of(revolutions):
    return noise(0.02, 9) + sum(0.05 * np.sin(2 * np.pi * k * revolutions) for k in (1, 2, 3, 7))


def from_channel(channel, revolutions=SWEEP, rpm_range=RANGE, **inputs):
    interleaved = (np.stack([sound_of(revolutions), channel], 1) * 2**15).astype(np.int16)
    inputs = SpeedInputs(pulses=interleaved[:, 1], rpm_range=rpm_range, **inputs)
    return measure_speed([interleaved[:, 0]], RATE_HZ, inputs)


def from_times(times_s, **inputs):
    sensor = np.zeros(len(TIMES_S), np.float32)
    return measure_speed([sensor], RATE_HZ, SpeedInputs(pulse_times_s=times_s, **inputs))


def from_trace(level):
    inputs = SpeedInputs(trace=level.astype(np.float32), rpm_full_scale=3000, rpm_range=RANGE)
    return measure_speed([sound_of(SWEEP).astype(np.float32)], RATE_HZ, inputs)


def pulse_times(revolutions, marks=(0.0,)):
    angles = (np.arange(revolutions[-1])[:, None] + 0.3 + np.array(marks)).ravel()
    return np.interp(angles[angles < revolutions[-1]], revolutions, TIMES_S)


def loss_db(speed, revolutions, order=100):
    """What a tone at that order loses when it is summed coherently against the measured angle."""
    rotation = speed.rotation
    assert rotation.times_s[0] <= 0 and rotation.times_s[-1] >= DURATION_S
    assert np.all(np.diff(rotation.times_s) > 0) and np.all(np.diff(rotation.revolutions) > 0)
    error = np.interp(TIMES_S[::7], rotation.times_s, rotation.revolutions) - revolutions[::7]
    return -20 * np.log10(abs(np.exp(2j * np.pi * order * error).mean()))


WAVEFORMS = {
    "positive": lambda: 0.5 * square(SWEEP),
    "negative": lambda: 0.4 - 0.5 * square(SWEEP),
    "narrow": lambda: 0.5 * square(SWEEP, 0.006),
    "wide": lambda: 0.5 * square(SWEEP, 0.9),
    "faint": lambda: 0.003 * square(SWEEP) + noise(5e-5),
    "drooping": lambda: ac_coupled(0.5 * square(SWEEP, 0.5), 10) + noise(0.002),
    "differentiated": lambda: ac_coupled(0.5 * square(SWEEP, 0.3), 300) + noise(0.002),
    "sinusoidal": lambda: 0.5 * np.sin(2 * np.pi * SWEEP) + noise(0.002),
    "growing": lambda: (0.2 + TIMES_S / 100) * np.sin(2 * np.pi * SWEEP),
    "noisy": lambda: 0.3 * square(SWEEP) + noise(0.03),
    "drifting": lambda: 0.2 * square(SWEEP) + 0.4 * np.sin(TIMES_S) + noise(0.002),
    "spiked": lambda: 0.1 * square(SWEEP) + 0.8 * (TIMES_S == 5.0),
}


@pytest.mark.parametrize("waveform", WAVEFORMS)
def test_order_100_holds_through_a_sweep(waveform):
    speed = from_channel(WAVEFORMS[waveform]())
    assert (speed.source, speed.tach_state, speed.shaft_lines) == ("tach", "ok", None)
    assert speed.repaired_pulses <= (waveform == "spiked")
    assert (speed.rpm_min, speed.rpm, speed.rpm_max) == pytest.approx((1200, 1500, 1800), rel=0.005)
    assert loss_db(speed, SWEEP) < 0.2


@pytest.mark.parametrize("offset", [-3.0, -0.2, 2.0])
def test_float_pulses_at_any_level_are_timed_despite_nan(offset):
    channels = np.stack([sound_of(SWEEP), 0.5 * square(SWEEP) + offset], 1).astype(np.float32)
    channels[1000::20_001, 1] = np.nan
    inputs = SpeedInputs(pulses=channels[:, 1], rpm_range=RANGE)
    speed = measure_speed([channels[:, 0]], RATE_HZ, inputs)
    # One NaN lies on an edge.
    assert (speed.source, speed.repaired_pulses) == ("tach", 1)
    assert loss_db(speed, SWEEP) < 0.1


def test_pulses_barely_above_the_noise_are_found():
    speed = from_channel(0.2 * square(SWEEP, 0.3) + noise(0.08))
    assert speed.source == "tach"
    assert loss_db(speed, SWEEP, order=20) < 0.2


@pytest.mark.parametrize("pulses_per_rev", [0.5, 4, 60])
def test_any_number_of_pulses_a_revolution(pulses_per_rev):
    speed = from_channel(0.5 * square(SWEEP * pulses_per_rev, 0.5), pulses_per_rev=pulses_per_rev)
    assert (speed.source, speed.repaired_pulses) == ("tach", 0)
    assert loss_db(speed, SWEEP) < 0.2


@pytest.mark.parametrize("marks", [(0, 0.47), (0, 0.35), (0, 0.22, 0.53, 0.74)])
def test_uneven_marks_with_jitter_and_losses(marks):
    times_s = pulse_times(SWEEP, marks)
    times_s += np.random.default_rng(1).normal(0, 3e-5, len(times_s))
    speed = from_times(np.delete(times_s, [50, 131, 132]), pulses_per_rev=len(marks))
    assert speed.repaired_pulses == 3
    assert loss_db(speed, SWEEP) < 0.05


@pytest.mark.parametrize(
    ("lost", "doubled"),
    [
        ([0, 1, 249], []),
        ([1, 248], []),
        (range(100, 125), []),
        (range(3, 250, 7), []),
        ([], [0, 40, 41, 248]),
        ([], range(2, 248, 5)),
        ([20, 90, 91], [19, 60, 200]),
    ],
)
@pytest.mark.parametrize("delay_s", [0.0005, 0.017])
def test_lost_and_doubled_pulses_are_repaired_and_counted(lost, doubled, delay_s):
    times_s = pulse_times(SWEEP)
    speed = from_times(np.append(np.delete(times_s, lost), times_s[list(doubled)] + delay_s))
    assert (speed.source, speed.repaired_pulses) == ("sidecar", len(lost) + len(doubled))
    assert loss_db(speed, SWEEP) < 0.01


def test_real_speed_wander_is_followed():
    revolutions = STEADY + 0.1 * np.sin(2 * np.pi * 1.5 * TIMES_S)
    assert loss_db(from_channel(0.5 * square(revolutions)), revolutions) < 0.2


def test_real_pulse_times_leave_no_false_sidebands(shared_data):
    for path in sorted((shared_data / "tach_pulses").iterdir()):
        times_s = np.loadtxt(path, skiprows=1) - 1
        cycles = np.interp(TIMES_S, times_s, np.arange(len(times_s)))
        speed = from_channel(0.5 * square(cycles), cycles / 2, (1700, 1950), pulses_per_rev=2)
        assert (speed.source, speed.repaired_pulses) == ("tach", 0)
        # One of the two marks alone has no spacing error.
        revolutions = np.interp(TIMES_S, times_s[::2], np.arange(len(times_s[::2])))
        assert loss_db(speed, revolutions) < 0.05


NO_TACHOMETER = {
    "flat": lambda: np.full(len(TIMES_S), 0.01),
    "hiss": lambda: noise(0.0002),
    "loud noise": lambda: noise(0.1),
    "rumble": lambda: noise(0.1) - ac_coupled(noise(0.1), 30),
    "hum": lambda: 0.01 * np.sin(2 * np.pi * 50.02 * TIMES_S) + noise(0.0005),
    "loud hum": lambda: 0.4 * np.sin(2 * np.pi * 60 * TIMES_S),
    "crosstalk": lambda: 0.03 * sound_of(STEADY) + noise(0.0001),
}


@pytest.mark.parametrize("channel", NO_TACHOMETER)
def test_a_channel_without_pulses_is_silent_and_the_sound_serves(channel):
    speed = from_channel(NO_TACHOMETER[channel](), STEADY)
    assert (speed.source, speed.tach_state) == ("sound", "silent")
    assert speed.rpm == pytest.approx(24.3 * 60, rel=1e-4)


def test_faint_hum_is_no_shaft_but_strong_pulses_at_its_rate_are():
    hum = np.sin(2 * np.pi * 50 * TIMES_S)
    assert from_channel(0.01 * hum, STEADY, pulses_per_rev=2).tach_state == "silent"
    assert from_channel(0.5 * hum, STEADY, pulses_per_rev=2).rpm == pytest.approx(1500)
    assert from_channel(0.01 * square(50 * TIMES_S), pulses_per_rev=2).source == "tach"


ERRATIC = {
    "dies": lambda: square(STEADY) * (TIMES_S < 6),
    "dies early": lambda: square(STEADY) * (TIMES_S < 1),
    "wakes": lambda: square(STEADY) * (TIMES_S > 4),
    "long dropout": lambda: square(STEADY) * (np.abs(TIMES_S - 5) > 2),
    "every second pulse": lambda: square(STEADY / 2),
    "every second pulse from half-way": lambda: square(np.minimum(STEADY, STEADY / 2 + 60)),
    "every pulse doubled": lambda: square(STEADY * 2),
    "random": lambda: np.repeat(np.random.default_rng(2).random(16_000) < 0.015, 10),
}


@pytest.mark.parametrize("channel", ERRATIC)
def test_pulses_that_are_not_the_shafts_are_erratic(channel):
    speed = from_channel(0.5 * ERRATIC[channel]() + noise(0.002), STEADY)
    assert (speed.source, speed.tach_state) == ("sound", "erratic")
    assert speed.rpm == pytest.approx(24.3 * 60, rel=1e-4)
    assert "tachometer" in speed.note


def test_a_shaft_that_really_runs_at_half_speed_is_believed():
    speed = from_channel(0.5 * square(STEADY / 2), STEADY / 2)
    assert (speed.source, speed.rpm) == ("tach", pytest.approx(24.3 * 30, rel=1e-4))


@pytest.mark.parametrize(
    "speeds_hz",
    [
        np.interp(TIMES_S, [0, 10], [0, 25]),
        np.interp(TIMES_S, [3, 4], [0, 25]),
        np.interp(TIMES_S, [2, 6], [25, 0]),
        np.interp(TIMES_S, [1, 3, 6, 8], [25, 0, 0, 25]),
        np.clip(27 * np.exp(-TIMES_S / 3) - 2, 0, None),
    ],
)
@pytest.mark.parametrize("pulses_per_rev", [1, 4])
def test_starts_and_stops_are_valid(speeds_hz, pulses_per_rev):
    revolutions = np.cumsum(speeds_hz) / RATE_HZ
    channel = 0.5 * square(revolutions * pulses_per_rev) + noise(0.002)
    speed = from_channel(channel, revolutions, pulses_per_rev=pulses_per_rev)
    assert (speed.source, speed.repaired_pulses) == ("tach", 0)
    assert speed.rpm_min < 100
    assert speed.rpm_max == pytest.approx(1500, rel=0.03)
    assert speed.rpm == pytest.approx(60 * speeds_hz.mean(), rel=0.03)


@pytest.mark.parametrize("times_s", [[], [1.0], [-3.0, -2.0, -1.0, 12.0], [np.nan] * 5])
def test_a_sidecar_without_pulses_is_silent(times_s):
    speed = from_times(np.array(times_s), rpm_range=(1500, 1500))
    assert (speed.source, speed.tach_state, speed.rpm) == ("stated", "silent", pytest.approx(1500))


def test_a_sidecar_may_reach_outside_the_observation():
    speed = from_times(np.arange(-100, 100, 0.04))
    assert (speed.rpm, speed.repaired_pulses) == (pytest.approx(1500), 0)


@pytest.mark.parametrize("gain", [1, -1, np.abs(TIMES_S - 4) > 0.2])
def test_a_trace_is_integrated(gain):
    speed = from_trace(gain * (20 + TIMES_S) / 50 + noise(1e-4))
    assert speed.source == "trace"
    assert loss_db(speed, SWEEP) < 0.2


@pytest.mark.parametrize(
    ("level", "state"),
    [
        (0 * TIMES_S, "silent"),
        (noise(0.05), "silent"),
        (0.05 * np.sin(2 * np.pi * 50 * TIMES_S), "silent"),
        (0.5 * (TIMES_S < 5), "erratic"),
        (np.interp(TIMES_S, [2, 6], [0.5, 0]), "ok"),
    ],
)
def test_the_state_of_a_trace(level, state):
    assert from_trace(level).tach_state == state


@pytest.mark.parametrize("marks", [(0,), (0, 0.48), (0, 0.24, 0.51, 0.75)])
@pytest.mark.parametrize(("lost_share", "doubled_share"), [(0.12, 0), (0, 0.25), (0.05, 0.05)])
def test_pulses_that_fail_at_random_throughout(marks, lost_share, doubled_share):
    rng = np.random.default_rng(3)
    times_s = pulse_times(SWEEP, marks)
    echoes_s = times_s + rng.uniform(0.001, 0.017, len(times_s)) / len(marks)
    draws = rng.random(len(times_s))
    times_s = np.append(times_s[draws >= lost_share], echoes_s[draws > 1 - doubled_share])
    assert loss_db(from_times(times_s, pulses_per_rev=len(marks)), SWEEP) < 0.05


@pytest.mark.parametrize(
    ("slots", "missing", "lost_share"),
    [
        (32.9, (32,), 0),
        (32.5, (32,), 0.01),
        (32.3, (32,), 0),
        (31.4, (), 0),
        (36, (35,), 0.02),
        (60, (58, 59), 0),
        (36, (0, 1, 14, 15, 17, 18), 0),
        (8, (7,), 0),
        (4, (3,), 0),
    ],
)
def test_a_wide_joint_or_a_missing_tooth_is_followed(slots, missing, lost_share):
    marks = np.array([mark for mark in range(int(np.ceil(slots))) if mark not in missing]) / slots
    times_s = pulse_times(SWEEP, marks)
    is_lost = np.random.default_rng(0).random(len(times_s)) < lost_share
    speed = from_times(times_s[~is_lost], pulses_per_rev=len(marks))
    assert loss_db(speed, SWEEP) < 0.2
    # The marks begin 0.3 turns in, and those due before count as lost.
    assert speed.repaired_pulses <= is_lost.sum() + (0.3 + marks[0]) * slots + 1
    if len(marks) == 32:
        turn = SWEEP % 1 * slots
        stripes = 0.5 * ((turn % 1 < 0.3) & (turn < 32))
        assert loss_db(from_channel(stripes, pulses_per_rev=32), SWEEP, order=20) < 0.2


def test_a_wheel_may_be_given_by_its_teeth_with_the_missing_one():
    speed = from_times(pulse_times(SWEEP, np.arange(35) / 36), pulses_per_rev=36)
    assert loss_db(speed, SWEEP) < 0.2


def test_a_current_loop_has_its_zero_at_4_ma():
    def read(milliamps):
        trace = np.broadcast_to(milliamps, SWEEP.shape).astype(np.float32)
        inputs = SpeedInputs(trace=trace, rpm_full_scale=3000, trace_span=(4, 20))
        return measure_speed([sound_of(SWEEP).astype(np.float32)], RATE_HZ, inputs)

    assert read(12).rpm == pytest.approx(1500)
    assert [read(milliamps).tach_state for milliamps in (4, 0)] == ["silent", "erratic"]


def test_pulses_a_few_samples_apart_are_no_hiss_however_they_fall_between_samples():
    # Intervals are 8 and 9 samples in turn, and each is the other one a revolution later.
    revolutions = RATE_HZ / (8.5 * 75) * TIMES_S
    speed = from_channel(0.5 * square(75 * revolutions, 0.5), revolutions, pulses_per_rev=75)
    assert (speed.source, speed.repaired_pulses) == ("tach", 0)
    assert speed.rpm == pytest.approx(60 * RATE_HZ / (8.5 * 75), rel=1e-5)
