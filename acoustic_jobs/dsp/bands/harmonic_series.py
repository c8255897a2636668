"""Finds each harmonic series in a spectrum, with one offset for all its lines, and reads them.

The series that explains most goes first and claims its whole pattern. The others are then looked
for in what is left, so a strong fault is not read a second time under another name.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from acoustic_jobs.dsp.bands.noise_floor import (
    DB_PER_NEPER,
    FIRST_BIN,
    Spectra,
    excess_centre,
    floor_reach,
    independent_bins,
    local_floor,
    margin_freedom,
    power_at,
    row_of,
    valid_sizes,
)
from acoustic_jobs.dsp.core.kernel import kernel

Reals = NDArray[np.float64]
Integers = NDArray[np.int64]

# The four bins nearest to a Hann-windowed tone hold all but 0.01 dB of it.
BAND_BINS = 4
# Slip wanders, so the higher lines of a slipping series are wider.
SLIPPING_WIDTH = 0.003
PROBE_BINS = 3
# Within this many bins of a line, a band takes in its main lobe. Envelope lines are weaker.
TONE_REACH_BINS = 3.5
ENVELOPE_REACH_BINS = 2.5
# Support is the sum, over lines, of standard deviations above the first. Noise seldom gives this.
LEAST_SUPPORT = 3.5
CLEAR_LINE_SD = 3.0
# A fainter series spills nothing, and may be chance.
LEAST_CLAIM_DB = 2.5
# Sidebands settle a near tie between two series, and no more.
MOST_SIDEBAND_DB = 3.0
# A defect that rides through the load zone must have them. It gains this much if most show at all,
# and else loses it.
MODULATION_DB = 0.75
DB_PER_LINE = 0.05
DB_PER_OFFSET = 20.0
# Slip slows a cage more readily than a changed contact angle speeds it up.
SLOWER_REACH = 1.5
# A series that settles further than this outside its reach is some other part's.
OVERREACH = 0.002

# The columns of a reading.
POWER, FLOOR, PEAK_ORDER, WIDTH_ORDERS, OFFSET, MISS_BINS, SCATTER_DB, COLLIDES = range(8)
FIELDS = 8


class Comb(NamedTuple):
    """A machine's series as arrays. Series k owns lines first_line[k] to first_line[k + 1]."""

    first_line: Integers
    slip: Reals
    # Locked to the shaft: in the order spectrum these are there in health too, and claim first.
    locked: NDArray[np.bool_]
    # A ball's or a turning race's.
    modulated: NDArray[np.bool_]
    # Series of one group, such as like bearings, may share lines.
    group: Integers
    # What a series claims: first_claim indexes claim_order and claim_locked_order likewise.
    first_claim: Integers
    claim_order: Reals
    claim_locked_order: Reals
    # A wider claim holds only if two of the series' diagnostic lines are clear.
    claim_wider: NDArray[np.bool_]
    order: Reals
    locked_order: Reals
    diagnostic: NDArray[np.bool_]
    # Sidebands and half orders: they add to a series' strength, but it need not have them.
    minor: NDArray[np.bool_]
    # How much each line says for its series. The fundamental says most.
    weight: Reals


class _Search(NamedTuple):
    spectra: Spectra
    sizes: Integers
    comb: Comb
    speed_error: float
    # For each bin, a bit for each group of series that has claimed it.
    claimed: Integers


@kernel
def _shifted(order: float, locked_order: float, offset: float) -> float:
    return order + (order - locked_order) * offset


@kernel
def _reach(comb: Comb, series: int, speed_error: float) -> tuple[float, float]:
    return -SLOWER_REACH * comb.slip[series] - speed_error, comb.slip[series] + speed_error


@kernel
def _locate(search: _Search, series: int) -> tuple[float, int, float, int, int]:
    """The best fit's strength in dB, row and offset, clear lines and clear diagnostic lines."""
    spectra, sizes, comb, speed_error, claimed = search
    levels, step, averages, _ = spectra
    first, last = comb.first_line[series], comb.first_line[series + 1]
    others = ~(1 << comb.group[series])
    highest_bin = min(comb.order[first:last].max() / step, levels.shape[1])
    lowest, highest = _reach(comb, series, speed_error)
    trials = int(np.ceil((highest - lowest) * highest_bin / 0.75)) + 1
    spacing = (highest - lowest) / max(trials - 1, 1)
    gain = 2 * np.sqrt(averages * independent_bins(PROBE_BINS) * 0.9)
    support = np.zeros((len(sizes), trials))
    # Of the main lines, and of the minor ones.
    strength_db = np.zeros((2, len(sizes), trials))
    # Of the main lines, the minor ones, and the diagnostic ones among both.
    clear = np.zeros((3, len(sizes), trials), np.int64)
    showing = np.zeros((len(sizes), trials), np.int64)
    for row in range(len(sizes)):
        for line in range(first, last):
            nominal = int(comb.order[line] / step + 0.5)
            if not FIRST_BIN + 2 <= nominal < sizes[row] - 3:
                continue
            spectrum = row_of(search.spectra, row, sizes[row])
            floor = PROBE_BINS * local_floor(spectrum, nominal)
            least = floor * (1 + 1 / gain) ** 2
            for trial in range(trials):
                offset = lowest + trial * spacing
                at = int(_shifted(comb.order[line], comb.locked_order[line], offset) / step + 0.5)
                if at >= sizes[row] - 1 or claimed[at] & others:
                    continue
                power = (
                    power_at(spectrum, at - 1) + power_at(spectrum, at) + power_at(spectrum, at + 1)
                )
                if power > least:
                    sd = gain * (np.sqrt(power / floor) - 1)
                    # One line, however loud, must not outweigh two clear ones.
                    capped = sd if sd < 4 else 8 - 16 / sd
                    support[row, trial] += np.sqrt(comb.weight[line]) * (capped - 1)
                    kind = int(comb.minor[line])
                    showing[row, trial] += kind
                    margin_db = 10 * np.log10(power / floor)
                    strength_db[kind, row, trial] += comb.weight[line] * margin_db
                    if sd > CLEAR_LINE_SD:
                        clear[kind, row, trial] += 1
                        clear[2, row, trial] += comb.diagnostic[line]
    fit = support + 0.2 * (strength_db[0] + strength_db[1])
    row, trial = divmod(int(np.argmax(fit)), trials)
    if support[row, trial] < LEAST_SUPPORT:
        return 0.0, len(sizes) - 1, 0.0, 0, 0
    main_lines, minor_lines, diagnostic_lines = clear[:, row, trial]
    weight = 0.0
    for line in range(first, last):
        weight += 0.0 if comb.minor[line] else comb.weight[line]
    # One sideband may be anybody's tone, and a dense comb has a line for every sideband.
    sidebands_db = min(strength_db[1, row, trial] / weight, MOST_SIDEBAND_DB) * (minor_lines >= 2)
    if comb.modulated[series]:
        is_shown = 2 * showing[row, trial] > comb.minor[first:last].sum()
        sidebands_db += MODULATION_DB if is_shown else -MODULATION_DB
    strength = strength_db[0, row, trial] / weight + sidebands_db
    # Of two series on the same lines, the likelier needs less slip and lacks fewer lines.
    offset = lowest + trial * spacing
    penalty_db = DB_PER_OFFSET * abs(offset) + DB_PER_LINE * (last - first)
    return max(strength - penalty_db, 0.01), row, offset, main_lines + minor_lines, diagnostic_lines


@kernel
def _read(search: _Search, series: int, row: int, offset: float, refine: bool, out: Reals) -> float:
    """Fills the series' lines in `out`, and returns the offset as the lines' centres refine it."""
    spectra, sizes, comb, _, claimed = search
    step, averages = spectra.step, spectra.averages
    spectrum, widest = row_of(spectra, row, sizes[row]), row_of(spectra, len(sizes) - 1, sizes[-1])
    others = ~(1 << comb.group[series])
    for again in range(1 + refine):
        pull, weight = 0.0, 1e-9
        for line in range(comb.first_line[series], comb.first_line[series + 1]):
            centre = _shifted(comb.order[line], comb.locked_order[line], offset) / step
            width = SLIPPING_WIDTH * comb.order[line] / step if comb.slip[series] else 0.0
            bins = max(BAND_BINS, int(width + 0.5))
            start = int(centre - bins / 2 + 1)
            if start < FIRST_BIN or start + bins + 2 > len(spectrum.levels):
                out[line, :] = np.nan
                continue
            at = int(centre + 0.5)
            power = 0.0
            for index in range(start, start + bins):
                power += power_at(spectrum, index)
            floor = local_floor(spectrum, at)
            miss = excess_centre(spectrum, start, start + bins, floor) - centre
            collides = claimed[at] & others != 0
            if not collides:
                lever = (comb.order[line] - comb.locked_order[line]) / step
                trust = min(max(power / (bins * floor) - 1.5, 0.0), 10.0)
                pull += trust * lever * miss
                weight += trust * lever * lever
            # Every carrier is scaled to the widest one's floor, so levels compare over time.
            common = floor
            if spectrum.levels.ctypes.data != widest.levels.ctypes.data and at + 2 < len(
                widest.levels
            ):
                common = local_floor(widest, at)
            freedom = margin_freedom(bins, floor_reach(at, len(spectrum.levels)), averages)
            out[line, POWER] = power * common / floor
            out[line, FLOOR] = common * bins
            out[line, PEAK_ORDER] = (centre + miss) * step
            out[line, WIDTH_ORDERS] = bins * step
            out[line, OFFSET] = offset
            out[line, MISS_BINS] = miss
            out[line, SCATTER_DB] = DB_PER_NEPER / np.sqrt(freedom)
            out[line, COLLIDES] = collides
        if refine and not again:
            offset += pull / weight
    return offset


@kernel
def _claim(search: _Search, series: int, offset: float, wider: bool, reach_bins: float) -> None:
    comb, step, claimed = search.comb, search.spectra.step, search.claimed
    for claim in range(comb.first_claim[series], comb.first_claim[series + 1]):
        if comb.claim_wider[claim] and not wider:
            continue
        centre = _shifted(comb.claim_order[claim], comb.claim_locked_order[claim], offset) / step
        reach = max(reach_bins, SLIPPING_WIDTH * centre if comb.slip[series] else 0.0)
        for index in range(max(int(centre - reach) + 1, 0), int(centre + reach) + 1):
            if index < len(claimed):
                claimed[index] |= 1 << comb.group[series]


@kernel
def read_series(
    spectra: Spectra, comb: Comb, speed_error: float, is_envelope: bool, out: Reals
) -> None:
    """Read every line of `comb` from `spectra` into out[lines, FIELDS].

    The rows are alternatives, of which each series takes its clearest; the last is the default.
    Lines beyond the spectrum read NaN. `speed_error` is the share by which the speed may be off.
    """
    sizes = valid_sizes(spectra)
    count = len(comb.slip)
    search = _Search(spectra, sizes, comb, speed_error, np.zeros(spectra.levels.shape[1], np.int64))
    waiting = np.ones(count, np.bool_)
    stale = np.ones(count, np.bool_)
    fits = [(0.0, 0, 0.0, 0, 0)] * count
    for _ in range(count):
        best, best_rank = -1, -np.inf
        for series in range(count):
            if not waiting[series]:
                continue
            if stale[series]:
                fits[series] = _locate(search, series)
                stale[series] = False
            if comb.locked[series] and not is_envelope:
                best = series
                break
            # A near tie goes to the shaft.
            rank = fits[series][0] * (1.2 if comb.locked[series] else 1.0)
            if rank > best_rank:
                best, best_rank = series, rank
        strength_db, row, offset, clear, diagnostic_lines = fits[best]
        lowest, highest = _reach(comb, best, speed_error)
        refine = strength_db > 0 and highest > 0
        offset = _read(search, best, row, offset, refine, out)
        if not lowest - OVERREACH <= offset <= highest + OVERREACH:
            offset, clear, diagnostic_lines = 0.0, 0, 0
            _read(search, best, len(sizes) - 1, 0.0, False, out)
        waiting[best] = False
        if (clear >= 2 and strength_db > LEAST_CLAIM_DB) or (comb.locked[best] and not is_envelope):
            reach_bins = ENVELOPE_REACH_BINS if is_envelope else TONE_REACH_BINS
            _claim(search, best, offset, diagnostic_lines >= 2, reach_bins)
            for series in range(count):
                # A series that found nothing will find no more in less.
                stale[series] |= fits[series][0] > 0
