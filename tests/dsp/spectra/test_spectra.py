from dataclasses import astuple

import numpy as np
import pytest
import soundfile
from dsp.known_signals import Shaft, decibels, tone_error_db

from acoustic_jobs.dsp.core.rotation import Rotation
from acoustic_jobs.dsp.spectra import Settings, Sound, analyse_sensor, analyse_sounds

RATES_HZ = [8000, 12_000, 20_480, 44_100, 48_000, 97_656, 192_000]


def analyse(shaft, sound, **options):
    return analyse_sensor(sound, shaft.rate_hz, rotation=shaft.rotation, **options)


def assert_orders_read_true(shaft, orders):
    spectra = analyse(shaft, sum(shaft.tone(order, 0.1) for order in orders))
    for order in orders:
        assert abs(tone_error_db(spectra.order_power, spectra.order_step, order, 0.1)) < 0.05
    return spectra


@pytest.mark.parametrize("rate_hz", RATES_HZ)
@pytest.mark.parametrize(("rpm", "end_rpm"), [(1493, 1493), (1200, 1800)])
def test_orders_read_their_amplitude_at_any_rate_and_through_a_sweep(rate_hz, rpm, end_rpm):
    spectra = assert_orders_read_true(Shaft(rate_hz, 4, rpm, end_rpm), [0.39, 1, 7.33, 61.7, 99.95])
    assert (spectra.order_step, len(spectra.order_power)) == (1 / 64, 6401)


@pytest.mark.parametrize("rate_hz", RATES_HZ)
def test_frequencies_read_their_amplitude_at_any_rate(rate_hz):
    shaft = Shaft(rate_hz, 2, 60)
    tones_hz = [25, 1001.3, min(0.49 * rate_hz, 23_900)]
    sound = sum(shaft.tone(hz, 0.2) for hz in tones_hz)
    spectra = analyse_sensor(sound, rate_hz, rotation=None)
    for hz in tones_hz:
        assert (
            abs(tone_error_db(spectra.frequency_power, spectra.frequency_step_hz, hz, 0.2)) < 0.05
        )
    assert 2.4 < spectra.frequency_step_hz <= 3
    assert len(spectra.frequency_power) <= 8400
    assert spectra.level_db == pytest.approx(decibels(3 * 0.2**2 / 2), abs=0.01)
    assert spectra.order_step is None
    assert spectra.order_power.size == spectra.envelope_power.size == 0


@pytest.mark.parametrize(
    ("rate_hz", "duration_s", "rpm", "end_rpm", "orders"),
    [
        (8000, 70, 30, 30, [1, 3.57, 99.5]),
        (48_000, 1, 20_000, 20_000, [1, 3.57, 64.5]),
        (48_000, 5, 900, 4500, [1, 3.57, 99.5]),
        (16_000, 5, 3000, 20, [1, 3.57, 99.5]),
    ],
    ids=["slow", "fast", "run-up", "coast-down"],
)
def test_extreme_speeds(rate_hz, duration_s, rpm, end_rpm, orders):
    assert_orders_read_true(Shaft(rate_hz, duration_s, rpm, end_rpm), orders)


def test_order_spectrum_stops_below_half_the_sample_rate():
    shaft = Shaft(8000, 2, 6000)
    spectra = analyse(shaft, shaft.noise(0.1))
    assert 35 < len(spectra.order_power) * spectra.order_step < 40


@pytest.mark.parametrize("order", [2.8, 3.207, 80.2])
def test_a_tone_reads_true_beside_one_30_db_louder(order):
    shaft = Shaft(48_000, 5, 1200, 1800)
    quiet = 0.5 / 10**1.5
    spectra = analyse(shaft, shaft.tone(order, quiet) + shaft.tone(order + 0.2, 0.5))
    assert abs(tone_error_db(spectra.order_power, spectra.order_step, order, quiet)) < 0.1


@pytest.mark.parametrize(("rpm", "end_rpm"), [(1500, 1500), (1200, 1800), (500, 2500)])
@pytest.mark.parametrize("order", [101, 127.3, 150.1, 156.6, 163.4, 230.2, 300.7, 470.9])
def test_nothing_above_the_highest_order_aliases(rpm, end_rpm, order):
    shaft = Shaft(48_000, 3, rpm, end_rpm)
    spectra = analyse(shaft, shaft.tone(order, 1))
    assert decibels(spectra.order_power.sum() / 0.5) < -60


@pytest.mark.parametrize("rate_hz", [8000, 48_000, 97_656])
def test_noise_reads_its_density(rate_hz):
    shaft = Shaft(rate_hz, 10, 1500)
    spectra = analyse(shaft, shaft.noise(0.1))
    density = 0.1**2 / (rate_hz / 2)
    for power, step_hz in [
        (spectra.frequency_power, spectra.frequency_step_hz),
        (spectra.order_power, spectra.order_step * 25),
    ]:
        for part in np.array_split(power, 3):
            assert abs(decibels(part.mean() / step_hz / density)) < 0.2


@pytest.mark.parametrize("duration_s", [2, 3, 5, 20])
def test_averages_predict_the_scatter_of_noise(duration_s):
    shaft = Shaft(8000, duration_s, 1500)
    spectra = analyse(shaft, shaft.noise(0.1))
    power = spectra.order_power
    assert power.mean() ** 2 / power.var() == pytest.approx(spectra.averages, rel=0.1)


@pytest.mark.parametrize("rate_hz", [16_000, 20_480, 48_000])
def test_a_one_second_clip_keeps_every_revolution_undistorted(rate_hz):
    shaft = Shaft(rate_hz, 1, 1500)
    spectra = assert_orders_read_true(shaft, [2, 99])
    assert (spectra.order_step, spectra.averages) == (1 / 25, 1)
    # A tone centred on a bin fills three bins of a Hann spectrum, and no others.
    assert decibels(np.sort(spectra.order_power)[:-6].sum() / 0.01) < -65


def test_segments_cover_both_ends_alike():
    shaft = Shaft(8000, 6.2, 1500)
    sound = shaft.tone(10, 0.1) * (shaft.times_s < 1) + shaft.tone(30, 0.1) * (shaft.times_s > 5.2)
    power = analyse(shaft, sound + shaft.noise(1e-5)).order_power
    assert abs(decibels(power[600:680].sum() / power[1880:1960].sum())) < 0.1


@pytest.mark.parametrize(("first_s", "last_s", "revolutions"), [(0.3, 1.7, 35), (-1, 3, 50)])
def test_only_revolutions_both_known_and_recorded_count(first_s, last_s, revolutions):
    rotation = Rotation(np.array([first_s, last_s]), np.array([first_s, last_s]) * 25 + 1000.3)
    spectra = analyse_sensor(Shaft(8000, 2, 1500).tone(7, 0.1), 8000, rotation=rotation)
    assert spectra.order_step == 1 / revolutions
    assert abs(tone_error_db(spectra.order_power, spectra.order_step, 7, 0.1)) < 0.05


def test_a_dc_offset_is_in_no_level_or_spectrum():
    shaft = Shaft(48_000, 3, 1500)
    spectra = analyse(shaft, shaft.tone(1, 1e-3) + 0.7)
    for total_db in (
        spectra.level_db,
        *decibels([spectra.order_power.sum(), spectra.frequency_power.sum()]),
    ):
        assert total_db == pytest.approx(decibels(1e-6 / 2), abs=0.02)


@pytest.mark.parametrize(("dtype", "scale"), [("int16", 1), ("int32", 2**16), ("float32", 2**-15)])
def test_sample_formats_and_strides_give_identical_results(dtype, scale):
    shaft = Shaft(16_000, 3, 1500)
    counts = shaft.noise(3000).astype(np.int16)
    interleaved = (np.column_stack([counts, -counts]).astype(float) * scale).astype(dtype)
    interleaved.flags.writeable = False
    spectra = analyse(shaft, interleaved[:, 0])
    np.testing.assert_equal(astuple(spectra), astuple(analyse(shaft, counts)))
    assert spectra.level_db == pytest.approx(decibels((3000 / 2**15) ** 2), abs=0.1)


@pytest.mark.parametrize("step", [1, 2, 3, 8, -1])
def test_every_sample_of_a_strided_view_counts_once(step):
    counts = np.random.default_rng(0).integers(-20_000, 30_000, 200_003, np.int16)[1:][::step]
    counts[[0, 9000, -1]] = 2**15 - 1
    spectra = analyse_sensor(counts, 8000, rotation=None)
    assert spectra.clipped_share == 3 / len(counts)
    assert spectra.level_db == pytest.approx(decibels(counts.var() / 2**30), abs=1e-4)


def test_clipped_share_is_the_time_spent_at_full_scale():
    shaft = Shaft(48_000, 3, 1500)
    loud = shaft.tone(3.137, 2)
    # A sine of amplitude 2 is beyond 1 for two thirds of the time.
    for clipped in loud.clip(-1, 1), (loud * 2**15).clip(-(2**15), 2**15 - 1).astype(np.int16):
        assert analyse(shaft, clipped).clipped_share == pytest.approx(2 / 3, abs=0.002)
    assert analyse(shaft, loud).clipped_share == 0


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf, 1e30])
@pytest.mark.parametrize("index", [0, 30_000, -1])
def test_one_sample_that_is_not_finite_is_found(value, index):
    shaft = Shaft(8000, 5.001, 1500)
    sound = shaft.noise(0.1)
    sound[index] = value
    spectra = analyse(shaft, sound)
    assert not spectra.finite
    assert not spectra.silent
    assert spectra.frequency_power.size == spectra.order_power.size == spectra.features.size == 0


@pytest.mark.parametrize("value", [0, -1, 1234])
def test_constant_samples_are_silent(value):
    spectra = analyse(Shaft(8000, 1, 1500), np.full(8000, value, np.int16))
    assert spectra.silent
    assert spectra.finite
    assert spectra.frequency_power.size == 0


@pytest.mark.parametrize("count", [2, 255, 256, 257, 700, 2000, 5000, 16_384, 16_500])
@pytest.mark.parametrize("rpm", [30, 1500, 20_000, 3_000_000])
def test_tiny_inputs_give_their_level_and_what_spectra_they_can(count, rpm):
    shaft = Shaft(48_000, count / 48_000, rpm)
    sound = shaft.noise(0.1)
    spectra = analyse(shaft, sound)
    assert spectra.level_db == pytest.approx(decibels(sound.var()), abs=0.01)
    assert (spectra.frequency_power.size > 0) == (count >= 256)
    assert (spectra.order_step is not None) == (count >= max(256, 48_000 * 60 / rpm) and rpm < 1e6)
    assert np.isfinite(spectra.order_power).all()
    assert len(spectra.envelope_power) == len(spectra.carrier_edges_hz)


def test_no_samples_are_silent():
    assert analyse_sensor(np.empty(0, np.int16), 48_000, rotation=None).silent


@pytest.mark.parametrize(
    ("rpm", "levels_db"), [(2031, {2: 86.8, 4: 82.7}), (4210, {2: 89.5, 4: 88})]
)
def test_engine_run_up_agrees_with_ansys(shared_data, rpm, levels_db):
    audio, rate_hz = soundfile.read(shared_data / "runup" / "accel_with_rpm.wav", dtype="float32")
    speeds_rpm = audio[:, 1].astype(float) * 4821.4287
    revolutions = np.cumsum(speeds_rpm) / 60 / rate_hz
    middle = revolutions[np.argmax(speeds_rpm >= rpm)]
    near = np.abs(revolutions - middle) <= 25.1
    rotation = Rotation(np.arange(near.sum()) / rate_hz, revolutions[near])
    spectra = analyse_sensor(audio[near, 0], rate_hz, rotation=rotation)
    for order, level_db in levels_db.items():
        amplitude_pa = 1e-6 * np.sqrt(2 * 10 ** (level_db / 10))
        assert (
            abs(tone_error_db(spectra.order_power, spectra.order_step, order, amplitude_pa)) < 1.5
        )


def test_clips_that_are_analysed_together_give_what_each_gives_alone():
    sounds = []
    for seed, rpm in enumerate([1500, 1510, 1535, 1502, 900, 1520, 1501, 905, 1503, 1504, 1505]):
        shaft = Shaft(16_000, 1, rpm, rpm * (1.1 if seed == 4 else 1))
        samples = shaft.tone(3, 0.1) + shaft.noise(0.01, seed) + shaft.impacts(3.6, 4000, 0.01)
        sounds.append(Sound(samples, 16_000, shaft.rotation, 1 + seed))
    sounds[1].samples[5000:5400] = 0
    sounds[7].samples[77] = np.nan
    sounds += [sound._replace(rotation=None) for sound in sounds[:3]]
    sounds[-1] = sounds[-1]._replace(samples=np.zeros(16_000, np.int16))
    sounds += [sounds[0]._replace(samples=sounds[0].samples[:count]) for count in (100, 15_990)]
    settings = Settings(64, 100, 40, wheels=[(1.0, 23, 2, 1)])
    together = analyse_sounds(sounds, settings)
    assert together[1].dropout_s and not together[7].finite and together[13].silent
    for sound, spectra in zip(sounds, together, strict=True):
        np.testing.assert_equal(astuple(spectra), astuple(analyse_sounds([sound], settings)[0]))
