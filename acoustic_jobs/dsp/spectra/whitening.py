"""Flatten block spectra and press their tones down, so that only impacts shape the envelope."""

import numpy as np
from numpy.typing import NDArray

from acoustic_jobs.dsp.core.kernel import aligned_stack, kernel
from acoustic_jobs.dsp.core.welch import windowed_bin

# About 100 Hz: wider than a tone, narrower than a resonance.
_FLOOR_BINS = 32
_FLOOR_RANK = 10
# A low rank finds the noise between a comb's teeth. Gaussian noise's mean is this much higher.
_FLOOR_BIAS = 1.6
# A bin holds a tone if it is this far over the floor in most blocks, or in one block (a swept
# tone). Slip smears a bearing's own comb into humps that mostly stay lower.
_STEADY_TONE_RATIO = 3.5
_PASSING_TONE_RATIO = 6.0
# Tones are pressed to this share of the floor. Left level with it, they would still beat in step.
_TONE_RESIDUE = 0.15
# Impacts make humps several orders apart, which a gain that followed them would flatten.
_BROAD_FLOOR_ORDERS = 10
_TINY_POWER = 1e-24


@kernel
def noise_floors(
    power: NDArray[np.float32],
    stretch_firsts: NDArray[np.int64],
    bins: int,
    shaft_bins: NDArray[np.float64],
) -> NDArray[np.float32]:
    """From Hann-windowed powers [observations, blocks, bins], two rows of `bins` for each stretch:
    the floor that noise is divided by, and the power above which a bin holds a tone.

    Noise gets a gain that is smooth in frequency and the same in each block, which keeps an impact
    whole. Dividing every bin by its own magnitude would cost a weak impact's lines 2 dB.
    `shaft_bins` is each shaft's frequency in bins, or 0 if it is not known.
    """
    rows = aligned_stack(len(power), 2 * (len(stretch_firsts) - 1), bins)
    for row, stretch in np.ndindex(len(power), len(stretch_firsts) - 1):
        blocks = power[row, stretch_firsts[stretch] : stretch_firsts[stretch + 1]]
        typical = _typical_power(blocks, bins)
        floors = _group_floors(typical)
        broad_floor, tone_from = rows[row, 2 * stretch], rows[row, 2 * stretch + 1]
        _by_bin(floors, int(_BROAD_FLOOR_ORDERS / 2 * shaft_bins[row] / _FLOOR_BINS), broad_floor)
        _by_bin(floors, 0, tone_from)
        for k in range(bins):
            is_steady = typical[k] > np.float32(_STEADY_TONE_RATIO) * tone_from[k]
            tone_from[k] *= np.float32(0) if is_steady else np.float32(_PASSING_TONE_RATIO)
    return rows


@kernel
def whitened_band(
    spectra: NDArray[np.float32],
    power: NDArray[np.float32],
    floors: NDArray[np.float32],
    stretch_firsts: NDArray[np.int64],
    first: int,
    stop: int,
    length: int,
) -> NDArray[np.float32]:
    """Bins `first` to `stop` of packed spectra: windowed, whitened, moved down to 0 Hz and padded.

    Each block gives two rows, of real and of imaginary parts, because two real transforms are
    quicker than a complex one.
    """
    parts = aligned_stack(len(power), 2 * power.shape[1], length)
    for row, stretch in np.ndindex(len(power), len(stretch_firsts) - 1):
        for block in range(stretch_firsts[stretch], stretch_firsts[stretch + 1]):
            _whiten(
                spectra[row, block, 2 * first - 3 :],
                power[row, block, first - 1 :],
                floors[row, 2 * stretch, first:stop],
                floors[row, 2 * stretch + 1, first:stop],
                parts[row, 2 * block],
                parts[row, 2 * block + 1],
            )
    return parts


@kernel
def _whiten(
    pairs: NDArray[np.float32],
    power: NDArray[np.float32],
    broad_floor: NDArray[np.float32],
    tone_from: NDArray[np.float32],
    real: NDArray[np.float32],
    imaginary: NDArray[np.float32],
) -> None:
    """The first two begin a bin early. Written within the loop over blocks, this would not run in
    vectors: the compiler would take the two rows of one table to overlap.
    """
    for k in range(len(broad_floor)):
        local, floor = _local_power(power, k), broad_floor[k]
        pressed = local * np.float32(1 / _TONE_RESIDUE)
        is_pressed = (local > tone_from[k]) & (pressed > floor)
        gain = np.float32(1) / np.sqrt(pressed if is_pressed else floor)
        real_part, imaginary_part = windowed_bin(pairs, k)
        real[k], imaginary[k] = real_part * gain, imaginary_part * gain
    for k in range(len(broad_floor), len(real)):
        real[np.uint64(k)] = imaginary[np.uint64(k)] = 0


@kernel
def _local_power(below: NDArray[np.float32], k: int) -> np.float32:
    """The mean of bin k + 1 and its neighbours."""
    mean: np.float32 = (below[k] + below[k + 1] + below[k + 2]) * np.float32(1 / 3)
    return mean + np.float32(_TINY_POWER)


@kernel
def _typical_power(power: NDArray[np.float32], bins: int) -> NDArray[np.float32]:
    """The local power's geometric mean over the blocks."""
    logarithms = np.zeros(bins, np.int32)
    share, inner = np.float32(1 / len(power)), logarithms[1:-1]
    for block in range(len(power)):
        row = power[block]
        for k in range(len(inner)):
            # A float's bits, read as an integer, are its logarithm to within 0.3 dB.
            bits = np.float32(_local_power(row, k)).view(np.int32)
            inner[k] += np.int32(np.float32(bits) * share)
    logarithms[0], logarithms[-1] = logarithms[1], logarithms[-2]
    return logarithms.view(np.float32)


@kernel
def _group_floors(typical: NDArray[np.float32]) -> NDArray[np.float32]:
    """From the bin of _FLOOR_RANK in each group: the highest with no more than so many below it.

    Counting needs no branch, and is several times as quick as sorting.
    """
    floors = np.empty(len(typical) // _FLOOR_BINS, np.float32)
    bits = typical.view(np.int32)
    for group in range(len(floors)):
        first, highest = group * _FLOOR_BINS, np.int32(0)
        for place in range(_FLOOR_BINS):
            value, below = bits[first + place], np.int32(0)
            for other in range(_FLOOR_BINS):
                below = np.int32(below + np.int32(bits[first + other] < value))
            highest = max(highest, value if below <= _FLOOR_RANK else np.int32(0))
        floors[group] = np.int32(highest).view(np.float32) * np.float32(_FLOOR_BIAS)
    return floors


@kernel
def _by_bin(floors: NDArray[np.float32], reach: int, floor: NDArray[np.float32]) -> None:
    """Each group's geometric mean with those within `reach`, interpolated between group centres."""
    bits, mean_bits = floors.view(np.int32), np.empty(len(floors), np.int32)
    totals = np.zeros(len(floors) + 1)
    for group in range(len(floors)):
        totals[group + 1] = totals[group] + bits[group]
    for group in range(len(floors)):
        first, stop = max(group - reach, 0), min(group + reach + 1, len(floors))
        mean_bits[group] = (totals[stop] - totals[first]) / (stop - first)
    means = mean_bits.view(np.float32)
    floor[:] = means[-1]
    floor[:_FLOOR_BINS] = means[0]
    for group in range(len(means) - 1):
        start = np.uint64(group * _FLOOR_BINS + _FLOOR_BINS // 2)
        level, slope = means[group], (means[group + 1] - means[group]) / np.float32(_FLOOR_BINS)
        for k in range(_FLOOR_BINS):
            floor[start + np.uint64(k)] = level + slope * np.float32(k)
