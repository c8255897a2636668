import numpy as np
import pytest
import soundfile
from dsp.known_signals import Shaft, decibels, prominence_db

from acoustic_jobs.dsp.spectra import analyse_sensor
from acoustic_jobs.dsp.spectra.carriers import carrier_edges_hz

DEFECT_ORDER = 3.57


def analyse(shaft, sound):
    return analyse_sensor(sound, shaft.rate_hz, rotation=shaft.rotation)


def series_db(spectra, order, within=0.005):
    """For each row, how far the first three harmonics stand over their floor on average."""
    return np.array(
        [
            np.mean([prominence_db(row, spectra.order_step, k * order, within) for k in (1, 2, 3)])
            for row in spectra.envelope_power
        ]
    )


def comb(shaft, order, harmonics, amplitude):
    phases = np.random.default_rng(2).uniform(0, 2 * np.pi, harmonics)
    return sum(shaft.tone(order * (k + 1), amplitude, phase) for k, phase in enumerate(phases))


@pytest.mark.parametrize("rate_hz", [8000, 12_000, 16_000, 20_480, 32_000, 44_100, 192_000])
def test_a_few_carriers_leave_no_gap(rate_hz):
    edges_hz = np.array(carrier_edges_hz(rate_hz))
    assert 3 <= len(edges_hz) <= 5
    assert (edges_hz[1:, 0] < edges_hz[:-1, 1]).all()
    assert edges_hz.min() == 500
    assert min(0.45 * rate_hz, 20_000) <= edges_hz.max() < rate_hz / 2


@pytest.mark.parametrize(
    ("rate_hz", "resonance_hz"),
    [
        (12_000, 1100),
        (12_000, 4800),
        (16_000, 6500),
        (48_000, 2800),
        (48_000, 8000),
        (96_000, 18_000),
    ],
)
def test_impacts_15_db_under_the_noise_show_in_the_carrier_that_they_ring(rate_hz, resonance_hz):
    shaft = Shaft(rate_hz, 10, 1200, 1800)
    # The noise's density is the same at every rate.
    noise = shaft.noise(0.1 * (rate_hz / 48_000) ** 0.5)
    spectra = analyse(shaft, noise + shaft.impacts(DEFECT_ORDER, resonance_hz, 0.018))
    heights_db = series_db(spectra, DEFECT_ORDER)
    low_hz, high_hz = spectra.carrier_edges_hz[heights_db.argmax()]
    assert low_hz < resonance_hz < high_hz
    assert heights_db.max() > 9
    assert series_db(spectra, 5.43).max() < 4


@pytest.mark.parametrize(
    ("duration_s", "rpm", "slip"), [(90, 30, 0.01), (1, 20_000, 0.02), (1, 2000, 0.01)]
)
def test_impacts_show_on_slow_and_fast_shafts_and_in_short_clips(duration_s, rpm, slip):
    shaft = Shaft(24_000, duration_s, rpm)
    sound = shaft.noise(0.1) + shaft.impacts(DEFECT_ORDER, 8000, 0.05, slip)
    spectra = analyse(shaft, sound)
    # Even in a single segment, only one bin of noise in 2**10 is ten times the median.
    assert prominence_db(spectra.envelope_power[3], spectra.order_step, DEFECT_ORDER) > 10


def test_modulated_noise_reads_its_depth():
    shaft = Shaft(48_000, 20, 1500)
    sound = shaft.noise(0.1) * np.sqrt(1 + shaft.tone(2.5, 0.4))
    for row in analyse(shaft, sound).envelope_power:
        line = row[158:163].sum() - 5 * np.median(row[130:190])
        assert abs(decibels(line / (0.4**2 / 2))) < 1.5


@pytest.mark.parametrize("rate_hz", [12_000, 48_000])
def test_gaussian_noise_has_the_smooth_floor_that_theory_gives(rate_hz):
    shaft = Shaft(rate_hz, 90, 1500)
    spectra = analyse(shaft, shaft.noise(0.1))
    hz = np.arange(spectra.envelope_power.shape[1]) * spectra.order_step * 25
    for row, (low_hz, high_hz) in zip(
        spectra.envelope_power, spectra.carrier_edges_hz, strict=True
    ):
        # The squared envelope of a flat band has a triangular spectrum, and a variance of 1.
        width_hz = high_hz - low_hz
        known = (hz > 1) & np.isfinite(row)
        ratios = row[known] / (2 * hz[1] / width_hz * (1 - hz[known] / width_hz))
        assert abs(decibels(ratios.mean())) < 0.5
        assert np.abs(decibels(ratios / ratios.mean())).max() < 2.8


@pytest.mark.parametrize(("rpm", "end_rpm"), [(1500, 1500), (1350, 1650)])
@pytest.mark.parametrize(("order", "harmonics"), [(7, 12), (3.57, 40)], ids=["blades", "neighbour"])
def test_loud_harmonics_leave_no_lines_of_their_own_or_of_the_blocks(
    rpm, end_rpm, order, harmonics
):
    shaft = Shaft(12_000, 40, rpm, end_rpm)
    spectra = analyse(shaft, shaft.noise(0.001) + comb(shaft, order, harmonics, 0.01))
    assert series_db(spectra, order).max() < 3.5
    lowest = spectra.envelope_power[:, 4:64]
    assert decibels(lowest.max(axis=1) / np.median(lowest, axis=1)).max() < 4


def test_impacts_show_under_a_gear_mesh_40_db_louder():
    shaft = Shaft(16_000, 10, 1450, 1550)
    mesh = shaft.tone(83, 0.5) * (1 + shaft.tone(1, 0.5))
    spectra = analyse(shaft, mesh + shaft.noise(0.01) + shaft.impacts(DEFECT_ORDER, 2200, 0.004))
    assert series_db(spectra, DEFECT_ORDER).max() > 12
    assert series_db(spectra, 1).max() < 4


def test_hammer_blows_do_not_hide_weak_impacts():
    shaft = Shaft(16_000, 10, 1500)
    sound = shaft.noise(0.003) + shaft.impacts(DEFECT_ORDER, 4000, 0.001)
    quiet_db = series_db(analyse(shaft, sound), DEFECT_ORDER).max()
    blow = shaft.noise(0.3, seed=3)[:1600] * np.exp(-np.arange(1600) / 160, dtype=np.float32)
    for start in np.random.default_rng(4).integers(0, len(sound) - 1600, 8):
        sound[start : start + 1600] += blow
    assert series_db(analyse(shaft, sound), DEFECT_ORDER).max() > quiet_db - 2 > 8


def test_gain_does_not_change_the_envelope():
    shaft = Shaft(16_000, 4, 1500)
    sound = shaft.noise(0.1) + shaft.impacts(DEFECT_ORDER, 4000, 0.03)
    loud, faint = (analyse(shaft, sound * gain).envelope_power for gain in (2**10, 2**-16))
    np.testing.assert_allclose(loud, faint, rtol=1e-3, atol=1e-12)


def test_a_row_ends_where_its_carrier_is_too_narrow():
    shaft = Shaft(48_000, 2, 6000)
    spectra = analyse(shaft, shaft.noise(0.1))
    reach_hz = np.isfinite(spectra.envelope_power).sum(axis=1) * spectra.order_step * 100
    widths_hz = np.diff(spectra.carrier_edges_hz).ravel()
    np.testing.assert_allclose(reach_hz, np.minimum(0.75 * widths_hz, 4000), atol=3)


def test_a_long_gap_of_zeros_overflows_nothing():
    shaft = Shaft(16_000, 10, 1500)
    spectra = analyse(shaft, shaft.noise(0.1) * (shaft.times_s < 3.3))
    assert np.isfinite(spectra.envelope_power[:, :640]).all()
    assert np.nansum(spectra.envelope_power, axis=1).max() < 10


def test_a_real_outer_race_shows_in_one_second_soon_after_the_level_first_rises(shared_data):
    paths = sorted((shared_data / "ims" / "archive" / "rig").iterdir())

    def median_height_db(files):
        heights_db = []
        for path in files:
            audio, rate_hz = soundfile.read(path, dtype="float32")
            spectra = analyse(Shaft(rate_hz, len(audio) / rate_hz, 2000), audio[:, 0])
            heights_db.append(series_db(spectra, 0.975 * 7.092, within=0.002).max())
        return np.median(heights_db)

    assert median_height_db(paths[532:537]) > median_height_db(paths[500:520]) + 3
