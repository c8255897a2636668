"""The whole revolutions that lie inside an observation, and when the shaft passes each angle."""

from math import floor

import numpy as np
from numpy.typing import NDArray

from acoustic_jobs.dsp.core.kernel import kernel
from acoustic_jobs.dsp.core.rotation import Rotation

_STEADY_SPEED_RATIO = 1.05
# Rounding can make two knots one.
_LEAST_WIDTH = 1e-300


class Turns:
    """`fastest_hz` is the speed of the quickest turn, or 0 if there is none."""

    def __init__(self, rotation: Rotation, duration_s: float) -> None:
        self._knots = (
            np.array(rotation.revolutions, np.float64),
            np.array(rotation.times_s, np.float64),
        )
        first, last = read_evenly(*self._knots[::-1], 0.0, float(duration_s), 2).tolist()
        # The last sample's own duration, or rounding, must not cost a revolution.
        self.count = floor(last - first + 0.01)
        self._first_revolution = first + max(last - first - self.count, 0) / 2
        self._times_s: dict[int, NDArray[np.float64]] = {}
        # Runs that one filter can serve: first turn, stop, shortest and longest duration.
        self.steady_runs = _steady_runs(self.times_s(1))
        self.fastest_hz = max([1 / run[2] for run in self.steady_runs], default=0.0)

    def times_s(self, per_turn: int) -> NDArray[np.float64]:
        """When the shaft passes evenly spaced angles, from the first turn's start to the end."""
        if per_turn not in self._times_s:
            self._times_s[per_turn] = read_evenly(
                *self._knots, self._first_revolution, 1 / per_turn, self.count * per_turn + 1
            )
        return self._times_s[per_turn]


@kernel
def read_evenly(
    places: NDArray[np.float64], values: NDArray[np.float64], first: float, step: float, count: int
) -> NDArray[np.float64]:
    """As `numpy.interp` over two knots or more, at evenly rising places that need no search."""
    found, knot = np.empty(count), 0
    for index in range(count):
        place = first + index * step
        while knot < len(places) - 2 and places[knot + 1] <= place:
            knot += 1
        share = (place - places[knot]) / max(places[knot + 1] - places[knot], _LEAST_WIDTH)
        found[index] = values[knot] + min(max(share, 0), 1) * (values[knot + 1] - values[knot])
    return found


def _steady_runs(boundaries_s: NDArray[np.float64]) -> list[tuple[int, int, float, float]]:
    runs, pending = [], [(0, len(boundaries_s) - 1)] * (len(boundaries_s) > 1)
    while pending:
        first, stop = pending.pop()
        shortest_s, longest_s = extreme_steps(boundaries_s[first : stop + 1])
        if longest_s > shortest_s * _STEADY_SPEED_RATIO:
            middle = (first + stop) // 2
            pending += [(middle, stop), (first, middle)]
        else:
            runs.append((first, stop, shortest_s, longest_s))
    return runs


@kernel
def extreme_steps(values: NDArray[np.float64]) -> tuple[float, float]:
    """The least and the greatest step from one value to the next."""
    least, greatest = np.inf, -np.inf
    for index in range(1, len(values)):
        step = values[index] - values[index - 1]
        least, greatest = min(least, step), max(greatest, step)
    return least, greatest
