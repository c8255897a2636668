"""Real rigs with healthy and changed takes, and plain Mahalanobis distance as a yardstick."""

import csv
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Self

import numpy as np
import soundfile
from numpy.typing import NDArray
from scipy import signal
from sklearn.covariance import ledoit_wolf

from acoustic_jobs.dsp.spectra import analyse_sensor

RIGS = ("esca", "drone")
TRAINING_TAKES = (5, 10, 15, 20)  # of 30 healthy ones
# In the longer clips, the drone's fault is so clear that every method finds it.
CLIPS_S = (3, 0.3)
_BANDS, _LOWEST_HZ, _HIGHEST_SHARE_OF_RATE = 44, 40, 0.45
_SEGMENT = 4096
_ADDED_SCATTER_DB = 0.5


@dataclass(frozen=True)
class Clips:
    """Each clip's take, its features, and the band levels that the yardstick uses."""

    takes: NDArray[np.int64]
    features: NDArray[np.float32]
    levels_db: NDArray[np.float64]

    def __getitem__(self, rows: NDArray[np.bool_]) -> Self:
        return type(self)(self.takes[rows], self.features[rows], self.levels_db[rows])


def read_takes(folder: Path, rig: str, condition: str) -> Iterator[tuple[NDArray[np.float32], int]]:
    """Samples and sample rate, in the takes' order and at their true levels."""
    with (folder / "takes.csv").open() as file:
        rows = [r for r in csv.DictReader(file) if (r["rig"], r["condition"]) == (rig, condition)]
    for row in rows:
        samples, rate_hz = soundfile.read(folder / row["file"], dtype="float32")
        yield samples * (float(row["rms"]) / samples.std()), rate_hz


def cut_clips(folder: Path, rig: str, condition: str, clip_s: float) -> Clips:
    clips = []
    for take, (samples, rate_hz) in enumerate(read_takes(folder, rig, condition)):
        length = round(clip_s * rate_hz)
        for clip in samples[: len(samples) // length * length].reshape(-1, length):
            features = analyse_sensor(clip, rate_hz, rotation=None).features
            clips.append((take, features, _band_levels_db(clip, rate_hz)))
    return Clips(*map(np.array, zip(*clips, strict=True)))


def mahalanobis_distance(training: Clips, test: Clips) -> NDArray[np.float64]:
    covariance = ledoit_wolf(training.levels_db)[0] + _ADDED_SCATTER_DB**2 * np.eye(_BANDS)
    change_db = test.levels_db - training.levels_db.mean(axis=0)
    return np.sqrt(np.vecdot(change_db @ np.linalg.inv(covariance), change_db))


def _band_levels_db(clip: NDArray[np.float32], rate_hz: int) -> NDArray[np.float64]:
    hz, power = signal.welch(clip, rate_hz, nperseg=_SEGMENT)
    edges_hz = np.geomspace(_LOWEST_HZ, _HIGHEST_SHARE_OF_RATE * rate_hz, _BANDS + 1)
    bins = pairwise(np.searchsorted(hz, edges_hz))
    return 10 * np.log10([power[low : max(high, low + 1)].mean(dtype=float) for low, high in bins])
