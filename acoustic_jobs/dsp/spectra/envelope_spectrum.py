"""The order spectra of the carriers' squared envelopes."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from acoustic_jobs.dsp.core.blocks import Signal
from acoustic_jobs.dsp.core.kernel import kernel, sum_of_squares
from acoustic_jobs.dsp.core.ranks import median_in_kernel
from acoustic_jobs.dsp.core.resample import resample_by_angle
from acoustic_jobs.dsp.core.turns import Turns
from acoustic_jobs.dsp.core.welch import order_welch

# Lines this far up a whitened envelope's spectrum never stand so high over its floor.
_STOPBAND_DB = 50
_BURST_TURNS = 4
_BURST_ENERGY_RATIO = 4.0


def envelope_spectra(
    fluctuations: Sequence[Signal],
    turns: Sequence[Turns],
    segment_revs: int,
    highest_orders: NDArray[np.float64],
) -> list[NDArray[np.float32]]:
    """Each observation's order spectra [carriers, bins], NaN past `highest_orders`, which are
    [observations, carriers].
    """
    sizes = (highest_orders * segment_revs).astype(int) + 1
    power = np.empty((*sizes.shape, sizes.max(initial=0)), np.float32)
    for place, orders in enumerate(highest_orders.T.tolist()):
        by_angle = resample_by_angle(fluctuations[place], turns, orders, stopband_db=_STOPBAND_DB)
        for own in by_angle:
            _mute_bursts(own)
        spectra = order_welch(by_angle, segment_revs, max(orders))
        power[:, place, : spectra.shape[1]] = spectra
    np.putmask(power, np.arange(power.shape[2]) >= sizes[..., None], np.nan)
    return [own[:, :size] for own, size in zip(power, sizes.max(axis=1, initial=0), strict=True)]


@kernel
def _mute_bursts(by_angle: NDArray[np.float32]) -> None:
    """Turn down stretches far rougher than most: a bearing strikes in all, a hammer in few."""
    energies = np.empty(-(-len(by_angle) // _BURST_TURNS), np.float32)
    values, length = by_angle.reshape(by_angle.size), _BURST_TURNS * by_angle.shape[1]
    for stretch in range(len(energies)):
        energies[stretch] = sum_of_squares(values[stretch * length : (stretch + 1) * length])
    limit = _BURST_ENERGY_RATIO * median_in_kernel(energies)
    for stretch in range(len(energies)):
        if energies[stretch] > limit:
            for index in range(stretch * length, min((stretch + 1) * length, len(values))):
                values[index] *= limit / energies[stretch]
