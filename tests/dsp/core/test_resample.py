import numpy as np
import pytest
from dsp.known_signals import Shaft

from acoustic_jobs.dsp.core.blocks import TICKS_PER_BLOCK, Signal, plan_blocks
from acoustic_jobs.dsp.core.resample import resample_by_angle
from acoustic_jobs.dsp.core.rotation import Rotation
from acoustic_jobs.dsp.core.turns import Turns, read_evenly


def resampled(values, rotation, highest_order):
    signal, turns = Signal(values[None], 8000), Turns(rotation, len(values) / 8000)
    return resample_by_angle(signal, [turns], [highest_order], stopband_db=68)[0]


def test_reading_evenly_is_interpolating_that_holds_the_ends():
    places, values = np.cumsum(np.random.default_rng(0).random((2, 50)), axis=1)
    expected = np.interp(-1 + 0.13 * np.arange(300), places, values)
    np.testing.assert_allclose(read_evenly(places, values, -1.0, 0.13, 300), expected)


@pytest.mark.parametrize("order", [0.7, 19.9])
def test_a_swept_tone_becomes_the_same_tone_in_angle(order):
    shaft = Shaft(8000, 4, 600, 3000)
    by_angle = resampled(shaft.tone(order, 1), shaft.rotation, 20)
    assert len(by_angle) == 120
    angles = np.arange(by_angle.size).reshape(by_angle.shape) / by_angle.shape[1]
    expected = np.cos(2 * np.pi * order * angles + 0.7)
    np.testing.assert_allclose(by_angle[1:-1], expected[1:-1], atol=0.01)


def test_a_shaft_that_rests_and_then_turns_keeps_its_tone():
    rotation = Rotation(np.array([0, 20, 24.0]), np.array([0, 0.02, 100.02]))
    revolutions = np.interp(np.arange(24 * 8000) / 8000, rotation.times_s, rotation.revolutions)
    by_angle = resampled(np.sin(2 * np.pi * 7 * revolutions).astype(np.float32), rotation, 100)
    assert np.abs(by_angle).max() < 1.5
    assert by_angle[2:-1].var() == pytest.approx(0.5, rel=0.005)


@pytest.mark.parametrize("count", [256, 1000, 16_384, 16_500, 48_000, 2_880_001])
def test_blocks_stay_inside_the_samples_and_their_middles_cover_them(count):
    blocks = plan_blocks(count, 48_000)
    tick = blocks.length // TICKS_PER_BLOCK
    assert blocks.start_ticks[0] == blocks.seam_ticks[0] == 0
    assert count - tick < blocks.start_ticks[-1] * tick + blocks.length <= count
    margins = [
        *(blocks.seam_ticks[1:-1] - blocks.start_ticks[1:]),
        *(blocks.start_ticks[:-1] + TICKS_PER_BLOCK - blocks.seam_ticks[1:-1]),
    ]
    assert all(margin >= TICKS_PER_BLOCK // 6 for margin in margins)
    batched = [index for batch in blocks.batches for index in range(blocks.count)[batch.blocks]]
    assert batched == list(range(blocks.count))
