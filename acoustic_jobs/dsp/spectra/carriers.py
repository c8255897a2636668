"""The frequency bands from which envelopes are taken."""

from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from acoustic_jobs.dsp.core.blocks import TICKS_PER_BLOCK, Blocks
from acoustic_jobs.dsp.core.fourier import quickest_length
from acoustic_jobs.dsp.core.resample import SAMPLES_PER_CYCLE

_CARRIER_EDGES_HZ = (500.0, 1400.0, 2800.0, 5600.0, 11_200.0, 20_000.0)
# Neighbours overlap by a resonance's width, so that one on an edge is whole in both.
_OVERLAP_RATIO = 1.06
# Recorders filter away what lies above this share of their rate.
_HIGHEST_SHARE_OF_RATE = 0.475
_NARROWEST_RATIO = 1.3
_FEWEST_BINS = 64
# Two frequencies in a band beat at their difference, and few pairs lie further apart than this.
_VALID_SHARE_OF_WIDTH = 0.75


class Carrier(NamedTuple):
    """A carrier's bins, and the length that its blocks are transformed back at."""

    low_hz: float
    high_hz: float
    first: int
    stop: int
    length: int

    def highest_order(self, shaft_hz: float, wanted: float) -> float:
        return min(_VALID_SHARE_OF_WIDTH * (self.high_hz - self.low_hz) / shaft_hz, wanted)


def carrier_edges_hz(sample_rate_hz: float) -> list[tuple[float, float]]:
    """Bands that depend on the sample rate alone, so that levels compare over time.

    They are about an octave wide. Where the rate leaves room for fewer than all of them, a last
    band spans them all, for impacts that ring many resonances.
    """
    bottom_hz = _CARRIER_EDGES_HZ[0]
    top_hz = min(_HIGHEST_SHARE_OF_RATE * sample_rate_hz, _CARRIER_EDGES_HZ[-1])
    lows_hz = [edge for edge in _CARRIER_EDGES_HZ if edge * _NARROWEST_RATIO <= top_hz]
    bands = [
        (
            max(round(low_hz / _OVERLAP_RATIO), bottom_hz),
            min(round(high_hz * _OVERLAP_RATIO), top_hz),
        )
        for low_hz, high_hz in pairwise([*lows_hz, top_hz])
    ]
    if 1 < len(bands) < len(_CARRIER_EDGES_HZ) - 1:
        bands.append((bottom_hz, top_hz))
    return bands


@lru_cache(maxsize=16)
def _carrier_bins(blocks: Blocks) -> list[tuple[float, float, int, int]]:
    edges_hz = carrier_edges_hz(blocks.step_hz * blocks.length)
    bins = [(round(low / blocks.step_hz), round(high / blocks.step_hz)) for low, high in edges_hz]
    return [
        (*edges, first, stop)
        for edges, (first, stop) in zip(edges_hz, bins, strict=True)
        if stop - first >= _FEWEST_BINS
    ]


def plan_carriers(blocks: Blocks, shaft_hz: float, highest_order: float) -> tuple[Carrier, ...]:
    """None, if `highest_order` is 0. `shaft_hz` is 0 where the speed is not known."""
    carriers, wanted = [], highest_order * (shaft_hz / blocks.step_hz)
    for low_hz, high_hz, first, stop in _carrier_bins(blocks) if highest_order else ():
        kept = min(wanted, _VALID_SHARE_OF_WIDTH * (stop - first))
        # Squaring doubles the bandwidth. What folds back must miss the part that is kept.
        needed = max(stop - first + kept, SAMPLES_PER_CYCLE * kept)
        length = quickest_length(needed, TICKS_PER_BLOCK)
        carriers.append(Carrier(low_hz, high_hz, first, stop, length))
    return tuple(carriers)
