"""The fixed-frequency spectrum, and each block's power in the bands that features pool."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from acoustic_jobs.dsp.core.blocks import Batch, Blocks
from acoustic_jobs.dsp.core.kernel import aligned_stack, kernel
from acoustic_jobs.dsp.core.welch import power_scale, windowed_power
from acoustic_jobs.dsp.spectra.features import BAND_EDGES_HZ, BANDS

_HIGHEST_HZ = 24_000


class FrequencyAverager:
    """Collects both from batches of packed spectra."""

    def __init__(self, blocks: Blocks, observations: int) -> None:
        bins = min(blocks.length // 2, int(_HIGHEST_HZ / blocks.step_hz))
        self._scale = np.float32(power_scale(blocks.length))
        self._total = np.zeros((observations, bins), np.float32)
        self._edges = _edge_bins(blocks)
        self._band_power = np.full((observations, blocks.count, BANDS), np.nan, np.float32)

    def add(self, batch: Batch, spectra: NDArray[np.float32]) -> NDArray[np.float32]:
        """Gives their Hann-windowed squared magnitudes [observations, blocks, bins]."""
        return _accumulate(spectra, self._edges, self._total, self._band_power, batch.blocks.start)

    def spectra(self) -> NDArray[np.float32]:
        return self._total * (self._scale / np.float32(self._band_power.shape[1]))

    def block_power(self) -> NDArray[np.float32]:
        """[observations, blocks, bands], NaN for a band that reaches past half the sample rate."""
        return self._band_power * self._scale


@lru_cache(maxsize=16)
def _edge_bins(blocks: Blocks) -> NDArray[np.int64]:
    edges = np.ceil(BAND_EDGES_HZ / blocks.step_hz).astype(np.int64)
    return edges[edges <= blocks.length // 2]


@kernel
def _accumulate(
    spectra: NDArray[np.float32],
    edges: NDArray[np.int64],
    totals: NDArray[np.float32],
    band_power: NDArray[np.float32],
    first_block: int,
) -> NDArray[np.float32]:
    powers = aligned_stack(len(spectra), spectra.shape[1], spectra.shape[2] // 2)
    for row, block in np.ndindex(spectra.shape[:2]):
        power, total = powers[row, block], totals[row]
        windowed_power(spectra[row, block], power)
        for k in range(len(total)):
            total[k] += power[k]
        for band in range(len(edges) - 1):
            in_band = np.float32(0)
            for k in range(edges[band], edges[band + 1]):
                in_band += power[np.uint64(k)]
            band_power[row, first_block + block, band] = in_band
    return powers
