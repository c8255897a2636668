import numpy as np
import pytest
from model_histories import hear

from acoustic_jobs.dsp.spectra import analyse_sensor
from acoustic_jobs.dsp.spectra.features import (
    BAND_EDGES_HZ,
    BANDS,
    IMPULSIVENESS,
    RHYTHM,
    shift_levels,
)
from acoustic_jobs.scoring.model.matched_filters import MatchedFilters
from acoustic_jobs.scoring.model.neighbours import NeighbourModel
from acoustic_jobs.simulation.design import draw_design
from acoustic_jobs.simulation.scene import Fault, Scene


def test_ten_clips_teach_a_new_domain():
    design, rng = draw_design(4, tach=False), np.random.default_rng(4)

    def clips(count, **scene):
        return np.array([hear(design, Scene(**scene), rng) for _ in range(count)])

    target = {"rpm": 1.1 * design.rpm, "hall_db": 8, "mounting": 1}
    source, normal = clips(100, rpm=design.rpm), clips(20, **target)
    whistling = clips(20, **target, faults=(Fault("whistle", 8),))
    before, after = NeighbourModel(source), NeighbourModel(np.vstack([source, clips(10, **target)]))
    assert before.score(normal).min() > before.normal_scores.max()
    assert np.median(after.score(normal)) < np.quantile(after.normal_scores, 0.9)
    assert after.score(whistling).min() > after.score(normal).max()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("rate_hz", "duration_s"), [(100, 20), (2000, 1), (96_000, 0.25), (48_000, 0.06)]
)
def test_three_clips_of_any_rate_and_length_give_a_model(rate_hz, duration_s):
    noise = np.random.default_rng(0).normal(0, 0.01, (5, round(rate_hz * duration_s)))
    noise[4] += 0.1 * np.sin(0.7 * np.arange(noise.shape[1]))
    features = np.array(
        [analyse_sensor(clip.astype(np.float32), rate_hz, rotation=None).features for clip in noise]
    )
    normal, with_tone = NeighbourModel(features[:3]).score(features[3:])
    assert with_tone > normal > 0


def in_two_halls(rng, count, *, low_db=0.0, high_db=0.0):
    """A machine of white noise. Nine clips in ten have a background 20 dB louder above 2 kHz."""
    hz = np.fft.rfftfreq(16_000, 1 / 16_000)
    bump_db = low_db * (abs(hz - 700) < 100) + high_db * (abs(hz - 5000) < 700)
    gains = [10 ** ((20 * (hz > 2000) * (n % 10 != 9) + bump_db) / 20) for n in range(count)]
    clips = np.fft.irfft(np.fft.rfft(rng.normal(0, 0.005, (count, 16_000))) * gains)
    return np.array(
        [analyse_sensor(clip.astype(np.float32), 16_000, rotation=None).features for clip in clips]
    )


def test_a_rise_counts_where_the_machine_is_heard():
    rng = np.random.default_rng(0)
    model = NeighbourModel(in_two_halls(rng, 100))
    usual, heard, drowned = (
        np.median(model.score(in_two_halls(rng, 9, **rise)))
        for rise in ({}, {"low_db": 3}, {"high_db": 3})
    )
    assert usual == pytest.approx(1, abs=0.4)
    assert heard > 2 * drowned


def white_noise(count, samples=16_000, depth=0.0):
    swell = 1 + depth * np.sin(2 * np.pi * 37 * np.arange(samples) / 16_000)
    clips = np.random.default_rng(count).normal(0, 0.01, (count, samples)) * swell
    return np.array(
        [analyse_sensor(clip.astype(np.float32), 16_000, rotation=None).features for clip in clips]
    )


def test_the_score_grows_in_step_with_a_large_change():
    model, shape = NeighbourModel(white_noise(40)), np.sin(np.arange(BANDS) / 3)
    small, large = (model.score(shift_levels(white_noise(5), db * shape)) for db in (20, 40))
    assert large / small == pytest.approx(2, rel=0.15)


def test_drivers_say_where_and_which_way():
    change_db = np.zeros(BANDS)
    change_db[[60, 40]] = 12, -8
    found = NeighbourModel(white_noise(40)).compare(shift_levels(white_noise(5), change_db))
    assert (np.digitize(found.driver_hz[:, :2], BAND_EDGES_HZ) - 1 == [60, 40]).all()
    assert np.median(found.driver_db[:, :2], axis=0) == pytest.approx([12, -8], abs=1)


def test_a_new_rhythm_is_heard_though_the_spectrum_is_the_same():
    model = NeighbourModel(white_noise(40))
    pulsing = white_noise(5)
    pulsing[:, RHYTHM] = white_noise(5, depth=0.5)[:, RHYTHM]
    assert model.score(pulsing).min() > 3 * model.score(white_noise(5)).max()


def test_knocks_with_no_rhythm_are_heard_though_the_spectrum_is_the_same():
    rng = np.random.default_rng(1)
    # Twenty knocks of 2 ms at random times, three times as strong as the noise.
    gains = 1 + 2 * np.repeat(rng.random((5, 500)) < 0.04, 32, axis=1)
    clips = (rng.normal(0, 0.01, gains.shape) * gains).astype(np.float32)
    heard = np.array([analyse_sensor(clip, 16_000, rotation=None).features for clip in clips])
    model, knocking = NeighbourModel(white_noise(40)), white_noise(5)
    knocking[:, IMPULSIVENESS] = heard[:, IMPULSIVENESS]
    assert model.score(knocking).min() > 3 * model.score(white_noise(5)).max()


def test_snapshots_of_a_tenth_of_a_second_show_a_hiss():
    model, later = NeighbourModel(white_noise(60, 1600)), white_noise(20, 1600)
    hissing = shift_levels(later, 10.0 * (BAND_EDGES_HZ[:-1] > 2000))
    assert model.score(hissing).min() > 2 * model.score(later).max()


@pytest.mark.parametrize("shape", ["hump", "harmonics"])
def test_a_faults_shape_has_better_odds_than_the_same_values_shuffled(shape):
    rng, bands = np.random.default_rng(0), np.arange(76)
    if shape == "hump":
        fault = 4 * np.exp(-0.5 * ((bands - 40) / 3) ** 2)
    else:
        fault = 5 * np.isin(bands, np.digitize(120 * np.arange(1, 7), BAND_EDGES_HZ) - 1)
    filters, noise = MatchedFilters(rng.normal(size=(300, 76))), rng.normal(size=(50, 76))
    changes = (0, fault, rng.permuted(np.tile(fault, (50, 1)), axis=1), -fault)
    none, rise, shuffled, fall = (
        np.median(filters.log_odds(noise + change, np.full((50, 76), 2.0))) for change in changes
    )
    assert rise > fall > 0 > none
    assert rise > shuffled + 2


def test_what_normal_sound_often_does_is_no_sign_of_a_fault():
    rng = np.random.default_rng(0)
    hump = 5 * np.exp(-0.5 * ((np.arange(76) - 40) / 3) ** 2)
    noise, sizes = rng.normal(size=(300, 76)), np.full((20, 76), 2.0)
    steady, swaying = (
        np.median(MatchedFilters(normal).log_odds(noise[:20] + hump, sizes))
        for normal in (noise[20:], noise[20:] + rng.normal(size=(280, 1)) * hump)
    )
    assert steady > 5 > swaying


def test_a_change_in_every_band_is_a_fault_only_where_the_background_is_steady():
    rng = np.random.default_rng(0)
    normal, sizes = rng.normal(size=(300, 76)), np.full((50, 76), 2.0)
    everywhere = rng.normal(size=(50, 76)) + 4 * np.sin(np.arange(76) / 2)
    steady, changing = (
        np.median(MatchedFilters(normal * scale).log_odds(everywhere, sizes))
        for scale in (1, rng.lognormal(0, 0.5, (300, 1)))
    )
    assert steady > 5
    assert changing < 1


def test_lines_that_move_to_the_next_band_are_no_fault():
    rng = np.random.default_rng(0)
    filters, sizes = MatchedFilters(rng.normal(size=(300, 76))), np.full((50, 76), 2.0)
    new_lines = 7 * (np.arange(76) == 40)
    moved_lines = np.resize([7, -7, 0, 0], 76)
    new, moved = (
        np.median(filters.log_odds(rng.normal(size=(50, 76)) + change, sizes))
        for change in (new_lines, moved_lines)
    )
    assert new > 0 > moved
