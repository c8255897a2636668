"""What the analysis of one sensor's observation gives."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray


def _empty(*shape: int) -> Callable[[], NDArray[np.float32]]:
    return lambda: np.empty(shape, np.float32)


@dataclass(frozen=True)
class SensorSpectra:
    """Bin k lies at k steps. Powers are Hann-windowed, and their bins sum to the mean square.

    The arrays are empty if the samples are not finite, silent, or fewer than 256.
    """

    # Mean square without DC, re full scale squared: -200 when silent, NaN when not finite.
    level_db: float
    clipped_share: float
    finite: bool
    silent: bool
    frequency_step_hz: float = 0.0
    frequency_power: NDArray[np.float32] = field(default_factory=_empty(0))
    # None, with no order or envelope spectra, unless the shaft turned at least once.
    order_step: float | None = None
    order_power: NDArray[np.float32] = field(default_factory=_empty(0))
    # [rows, bins] on the same order step, NaN where a carrier is too narrow for the order.
    envelope_power: NDArray[np.float32] = field(default_factory=_empty(0, 0))
    carrier_edges_hz: NDArray[np.float32] = field(default_factory=_empty(0, 2))
    # Equivalent independent segments in the order and envelope spectra.
    averages: float = 0.0
    # [wheels, synchronous_average.FIELDS]
    wheel_averages: NDArray[np.float32] = field(default_factory=_empty(0, 0))
    features: NDArray[np.float32] = field(default_factory=_empty(0))
    # The furthest sample from the mean, re full scale, and the kurtosis of all samples.
    peak: float | None = None
    kurtosis: float | None = None
    # The largest kurtosis of a whitened carrier: about 3 unless something knocks.
    impulsiveness: float | None = None
    # What was filled in. Levels and spectra, but for the envelope's, are of the samples after that.
    dropout_s: float = 0.0
    knocks: int = 0
    impulsiveness_with_knocks: float | None = None
