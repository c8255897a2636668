"""Searches an envelope spectrum for the harmonic series of a bearing that nobody declared."""

import numpy as np

from acoustic_jobs.dsp.bands import harmonic_series as series
from acoustic_jobs.dsp.bands.noise_floor import (
    DB_PER_NEPER,
    Spectra,
    local_floor,
    local_floors,
    power_at,
    row_of,
    valid_sizes,
)
from acoustic_jobs.dsp.core.kernel import kernel

# The rows of the result: the strongest series of all, the strongest that is locked to no shaft,
# and the latter's sidebands at one order.
STRONGEST, UNNAMED, SIDEBANDS = range(3)
ROWS = 3
# Defect orders of bearings with 6 to 22 elements.
LOWEST_ORDER, HIGHEST_ORDER = 2.5, 13.0
_HARMONICS = 4
_FLOOR_STRIDE_BINS = 16
# Half orders count as the shaft's too: a loose shaft makes them.
_LOCKED_STEP = 0.5


@kernel
def _margins(envelopes: Spectra, row: int, size: int) -> series.Reals:
    """Each bin and its two neighbours over the floor, as a power ratio. 1 beyond the spectrum."""
    spectrum = row_of(envelopes, row, size)
    ratios = np.ones(envelopes.levels.shape[1])
    firsts = np.arange(1, size - 1, _FLOOR_STRIDE_BINS)
    floors = local_floors(spectrum, np.minimum(firsts + _FLOOR_STRIDE_BINS // 2, size - 3))
    for place in range(len(firsts)):
        first, gain = int(firsts[place]), 1 / (3 * floors[place])
        below, middle = power_at(spectrum, first - 1), power_at(spectrum, first)
        for at in range(first, min(first + _FLOOR_STRIDE_BINS, size - 1)):
            above = power_at(spectrum, at + 1)
            ratios[np.uint64(at)] = (below + middle + above) * gain
            below, middle = middle, above
    return ratios


@kernel
def _is_locked(order: float, shaft_orders: series.Reals, reach: float) -> bool:
    for shaft_order in shaft_orders:
        spacing = _LOCKED_STEP * shaft_order
        if abs(order - spacing * np.rint(order / spacing)) < reach < spacing / 4:
            return True
    return False


@kernel
def find_unnamed_series(envelopes: Spectra, shaft_orders: series.Reals, out: series.Reals) -> None:
    """Fills out[ROWS, FIELDS], as if each were one line.

    A series counts by the weakest three of its first four harmonics, so one loud line makes none.
    """
    sizes, step = valid_sizes(envelopes), envelopes.step
    best, orders = np.zeros(ROWS), np.full(ROWS, LOWEST_ORDER)
    for row in range(len(sizes)):
        ratios = _margins(envelopes, row, sizes[row])
        top = min(HIGHEST_ORDER / step, (sizes[row] - 2) / (_HARMONICS - 1))
        for spacing in np.arange(LOWEST_ORDER / step, top, 1 / _HARMONICS):
            product, loudest = 1.0, 0.0
            for harmonic in range(1, _HARMONICS + 1):
                at = int(harmonic * spacing + 0.5)
                # Where the last harmonic is out of reach, it is the one that is left out.
                ratio = ratios[np.uint64(at)] if at < sizes[row] - 1 else 1e9
                product, loudest = product * ratio, max(loudest, ratio)
            product /= loudest
            if product > best[STRONGEST]:
                best[STRONGEST], orders[STRONGEST] = product, spacing * step
            if product > best[UNNAMED] and not _is_locked(spacing * step, shaft_orders, step):
                best[UNNAMED], orders[UNNAMED] = product, spacing * step
                best[SIDEBANDS], orders[SIDEBANDS] = 1.0, spacing * step + 1
                for harmonic in range(1, _HARMONICS):
                    below, above = harmonic * spacing - 1 / step, harmonic * spacing + 1 / step
                    upper = ratios[min(int(above + 0.5), len(ratios) - 1)]
                    best[SIDEBANDS] *= min(ratios[int(below + 0.5)], upper)
    if not best[UNNAMED]:
        return
    widest = row_of(envelopes, len(sizes) - 1, sizes[-1])
    floor = 3 * local_floor(widest, min(int(HIGHEST_ORDER / step), sizes[-1] // 2))
    for kind in range(ROWS):
        out[kind, series.POWER] = floor * best[kind] ** (1 / (_HARMONICS - 1))
        out[kind, series.FLOOR] = floor
        out[kind, series.PEAK_ORDER] = orders[kind]
        out[kind, series.WIDTH_ORDERS] = 3 * step
        out[kind, series.SCATTER_DB] = DB_PER_NEPER / np.sqrt(5 * envelopes.averages)
        out[kind, series.COLLIDES] = 0
