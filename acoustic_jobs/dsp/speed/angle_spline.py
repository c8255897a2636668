"""A smooth shaft angle through scattered, jittery readings of it."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from acoustic_jobs.dsp.core.kernel import kernel
from acoustic_jobs.dsp.core.rotation import Rotation

_THIRD_DIFFERENCE = np.array([-1.0, 3.0, -3.0, 1.0])
_STIFFNESSES = 10.0 ** np.arange(-3, 9)
# A chord of h seconds misses the angle by acceleration * h**2 / 8. At 4 ms and 100 rev/s**2
# that is 0.13 rad at order 100.
KNOT_STEP_S = 0.004
# A shaft at rest still has to advance, because a Rotation rises strictly.
_CREEP_REV_PER_S = 1e-3


@dataclass(frozen=True)
class AngleSpline:
    """Cubic B-spline with evenly spaced knots, added to a steady speed."""

    start_s: float
    step_s: float
    steady_hz: float
    coefficients: NDArray[np.float64]

    def revolutions_at(self, times_s: NDArray[np.float64]) -> NDArray[np.float64]:
        return _evaluate(self.coefficients, times_s, self.start_s, self.step_s, self.steady_hz)


def fit_angle(
    times_s: NDArray[np.float64],
    revolutions: NDArray[np.float64],
    *,
    span_s: tuple[float, float],
    step_s: float,
) -> AngleSpline:
    """Penalised spline (Eilers and Marx) through at least three readings inside `span_s`.

    The penalty is on change of acceleration, so steady sweeps, gaps and ends are unbiased.
    Its weight maximises the restricted likelihood: jitter is smoothed, real wander is followed.
    """
    start_s, end_s = span_s
    pieces = max(1, round((end_s - start_s) / step_s))
    step_s = (end_s - start_s) / pieces
    fitted = _fit_wander(times_s, revolutions, float(start_s), step_s, pieces)
    return AngleSpline(start_s, step_s, *fitted)


@kernel
def _fit_wander(
    times_s: NDArray[np.float64],
    revolutions: NDArray[np.float64],
    start_s: float,
    step_s: float,
    pieces: int,
) -> tuple[float, NDArray[np.float64]]:
    """The steady speed, and the spline of what is left."""
    steady_hz = (revolutions[-1] - revolutions[0]) / (times_s[-1] - times_s[0])
    wander = revolutions - steady_hz * times_s
    offset = wander.mean()
    positions = (times_s - start_s) / step_s
    return steady_hz, _likeliest_fit(positions, wander - offset, pieces + 3) + offset


@kernel
def knot_times_s(duration_s: float) -> NDArray[np.float64]:
    """From 0 to `duration_s`. NumPy's `linspace` costs far more to call."""
    times_s = np.empty(int(duration_s / KNOT_STEP_S) + 2)
    for index in range(len(times_s)):
        times_s[index] = index * (duration_s / (len(times_s) - 1))
    times_s[-1] = duration_s
    return times_s


def rising_rotation(times_s: NDArray[np.float64], revolutions: NDArray[np.float64]) -> Rotation:
    """A Rotation from zero that never stands still or turns back."""
    return Rotation(times_s, _rising(times_s, revolutions))


@kernel
def _rising(times_s: NDArray[np.float64], revolutions: NDArray[np.float64]) -> NDArray[np.float64]:
    rising = np.zeros(len(times_s))
    for knot in range(1, len(rising)):
        creep = _CREEP_REV_PER_S * (times_s[knot] - times_s[knot - 1])
        rising[knot] = max(revolutions[knot] - revolutions[knot - 1], creep)
    return np.cumsum(rising)


def speeds_hz_of(rotation: Rotation) -> NDArray[np.float64]:
    """Between each knot and the next."""
    return np.diff(rotation.revolutions) / np.diff(rotation.times_s)


def steady_rotation(shaft_hz: float, duration_s: float) -> Rotation:
    times_s = np.array([0.0, duration_s])
    return Rotation(times_s, shaft_hz * times_s)


@kernel
def _basis(position: float, size: int) -> tuple[int, tuple[float, float, float, float]]:
    first = min(max(int(position), 0), size - 4)
    after = position - first
    before = 1.0 - after
    return first, (
        before * before * before / 6,
        2 / 3 - after * after * (1 - after / 2),
        2 / 3 - before * before * (1 - before / 2),
        after * after * after / 6,
    )


@kernel
def _evaluate(
    coefficients: NDArray[np.float64],
    times_s: NDArray[np.float64],
    start_s: float,
    step_s: float,
    steady_hz: float,
) -> NDArray[np.float64]:
    values = np.empty(len(times_s))
    for i in range(len(times_s)):
        first, basis = _basis((times_s[i] - start_s) / step_s, len(coefficients))
        values[i] = steady_hz * times_s[i] + (
            basis[0] * coefficients[first]
            + basis[1] * coefficients[first + 1]
            + basis[2] * coefficients[first + 2]
            + basis[3] * coefficients[first + 3]
        )
    return values


@kernel
def _normal_equations(
    positions: NDArray[np.float64],
    values: NDArray[np.float64],
    gram: NDArray[np.float64],
    penalty: NDArray[np.float64],
    projected: NDArray[np.float64],
) -> None:
    """Fill both matrices as bands: [column, places below the diagonal]."""
    for i in range(len(positions)):
        first, basis = _basis(positions[i], len(projected))
        for column in range(4):
            projected[first + column] += basis[column] * values[i]
            for row in range(column, 4):
                gram[first + column, row - column] += basis[row] * basis[column]
    for first in range(len(projected) - 3):
        for column in range(4):
            for row in range(column, 4):
                weight = _THIRD_DIFFERENCE[row] * _THIRD_DIFFERENCE[column]
                penalty[first + column, row - column] += weight


@kernel
def _likeliest_fit(
    positions: NDArray[np.float64], values: NDArray[np.float64], size: int
) -> NDArray[np.float64]:
    gram, penalty, projected = np.zeros((size, 4)), np.zeros((size, 4)), np.zeros(size)
    _normal_equations(positions, values, gram, penalty, projected)
    least_deviance, best = np.inf, np.zeros(size)
    for stiffness in _STIFFNESSES:
        coefficients = projected.copy()
        log_determinant = _solve_banded(gram + stiffness * penalty, coefficients)
        fitted, spread = _evaluate(coefficients, positions, 0.0, 1.0, 0.0), 1e-20
        for i in range(len(values)):
            spread += (values[i] - fitted[i]) ** 2
        for first in range(size - 3):
            roughness = 0.0
            for place in range(4):
                roughness += _THIRD_DIFFERENCE[place] * coefficients[first + place]
            spread += stiffness * roughness**2
        deviance = (
            (len(values) - 3) * np.log(spread) + log_determinant - (size - 3) * np.log(stiffness)
        )
        if deviance < least_deviance:
            least_deviance, best = deviance, coefficients
        elif deviance > least_deviance + 20:
            break
    return best


@kernel
def _solve_banded(band: NDArray[np.float64], sides: NDArray[np.float64]) -> float:
    """Solves in place, by LDLᵀ. Gives the log determinant, or NaN for a pivot not above 0."""
    size, log_determinant, product = len(sides), 0.0, 1.0
    for column in range(size):
        pivot = band[column, 0]
        if not pivot > 0:
            return np.nan
        # A logarithm costs as much as the rest, so several pivots share one.
        product *= pivot
        if column % 8 == 7 or column == size - 1:
            log_determinant, product = log_determinant + np.log(product), 1.0
        for below in range(1, min(4, size - column)):
            factor = band[column, below] / pivot
            sides[column + below] -= factor * sides[column]
            for further in range(below, 4):
                band[column + below, further - below] -= factor * band[column, further]
    for column in range(size - 1, -1, -1):
        for below in range(1, min(4, size - column)):
            sides[column] -= band[column, below] * sides[column + below]
        sides[column] /= band[column, 0]
    return log_determinant
