"""Medians and quantiles of short arrays without NaN. NumPy's own cost ten times as much to call."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from acoustic_jobs.dsp.kernel import kernel


def quantile(values: NDArray[np.floating[Any]], share: float) -> float:
    ranked = values.copy()
    ranked.sort()
    below, beyond = divmod(share * (len(ranked) - 1), 1)
    low = ranked.item(int(below))
    return float(low + beyond * (ranked.item(int(below) + 1) - low) if beyond else low)


def median(values: NDArray[np.floating[Any]]) -> float:
    return quantile(values, 0.5)


@kernel
def running_quantile(values: NDArray[np.float64], width: int, share: float) -> NDArray[np.float64]:
    """Centred on each value, except at the ends, where the window stays whole."""
    width = min(width, len(values))
    windows, rank = len(values) - width + 1, round(share * (width - 1))
    inner, lower = np.full(windows, -np.inf), np.empty(windows, np.int64)
    # It is the greatest value with at most `rank` below it. Counting needs no branches.
    for place in range(width):
        candidates = values[place:]
        lower[:] = 0
        for other in range(width):
            others = values[other:]
            for window in range(windows):
                lower[window] += others[window] < candidates[window]
        for window in range(windows):
            if lower[window] <= rank:
                inner[window] = max(inner[window], candidates[window])
    centred = np.empty(len(values))
    for index in range(len(values)):
        centred[index] = inner[min(max(index - width // 2, 0), windows - 1)]
    return centred
