import numpy as np
import pytest

from acoustic_jobs.dsp.core.samples import SampleMeter


@pytest.mark.parametrize(("dtype", "full_scale"), [("i2", 2**15), ("i4", 2**31), ("f4", 1)])
@pytest.mark.parametrize(("channels", "channel"), [(1, 0), (2, 0), (2, 1), (3, 1)])
def test_blocks_hold_their_own_channel_in_any_layout(dtype, full_scale, channels, channel):
    frames = (np.random.default_rng(0).uniform(-0.9, 0.9, (701, channels)) * full_scale).astype(
        dtype
    )
    frames.flags.writeable = False
    meter, blocks = SampleMeter(frames[:, channel]), np.empty((2, 400), np.float32)
    meter.read(np.array([0, 301]), blocks)
    sound = frames[:, channel] / full_scale
    expected = np.array([sound[:400], sound[301:]])
    np.testing.assert_allclose(blocks - blocks[0, 0], expected - sound[0], atol=1e-6)
    assert meter.mean_square == pytest.approx(sound.var(), rel=1e-5)
