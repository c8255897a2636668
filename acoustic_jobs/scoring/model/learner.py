"""One model's life: it scores each day by what earlier days taught it, then learns from it.

It keeps examples of its first days, and later only of speeds that are new. While the sound departs
from them it learns nothing, so a lasting change never becomes normal.
"""

from dataclasses import dataclass, fields
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from acoustic_jobs.dsp.spectra.features import FEATURES, Features, shift_levels
from acoustic_jobs.scoring.model.matched_filters import Floats
from acoustic_jobs.scoring.model.neighbours import DRIVERS, NeighbourModel
from acoustic_jobs.scoring.model.season import Season

# A speed is scored once this much has been learnt near it.
_FEWEST_RECORDINGS = 5
_FEWEST_DAYS = 3
_SPEED_TOLERANCE = 0.02
_EXAMPLES_A_DAY = 24

_THRESHOLD_QUANTILE = 0.9  # of the held-out scores
_THRESHOLD_MARGIN = 2.0
# The first days never show all that a healthy machine does, and the fewer they are the less.
_LOWEST_THRESHOLD = 5.0
_DOUBLED_AT_DAYS = 3
_OUTLIER_SCORE = 8.0
# Speed changes the sound too. The threshold is added once more for a speed that is not learnt, and
# once for each such step to the nearest that is.
_NEW_SPEED_STEP = 0.01

_BATCH = 512  # observations compared at once, to bound memory

Flags = NDArray[np.bool_]


@dataclass(frozen=True)
class Observations:
    """In order of time."""

    features: Features
    rpm: Floats  # NaN where not known
    days: NDArray[np.int64]
    recordings: NDArray[np.int64]

    def __len__(self) -> int:
        return len(self.days)

    def __getitem__(self, rows: Any) -> Self:
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))

    def __add__(self, later: Self) -> Self:
        names = (field.name for field in fields(self))
        return type(self)(*(np.concatenate([getattr(self, n), getattr(later, n)]) for n in names))


_NOTHING = Observations(
    np.empty((0, FEATURES), np.float32), np.empty(0), np.empty(0, np.int64), np.empty(0, np.int64)
)


class ModelUpdate(NamedTuple):
    """What a model took from one day. Its updates are all that there is to a model."""

    day: int = 0
    examples: Observations = _NOTHING
    season: Season = Season()
    departed: bool = False
    from_known_good: bool = False


@dataclass(frozen=True)
class Scores:
    """Per observation; the rest means nothing where the score is NaN."""

    score: Floats
    normal_rank: Floats
    threshold: Floats
    learnt_through: Floats  # the day of the model's last update
    driver_hz: Floats
    driver_db: Floats

    @classmethod
    def blank(cls, count: int) -> Self:
        return cls(*np.full((4, count), np.nan), *np.full((2, count, DRIVERS), np.nan))

    def put(self, rows: NDArray[np.intp], part: Self) -> None:
        for field in fields(self):
            getattr(self, field.name)[rows] = getattr(part, field.name)


class _Reference(NamedTuple):
    model: NeighbourModel
    threshold: float
    learnt_rpm: Floats


class Learner:
    """The model of one sensor in one state, after these `updates`. New ones join that list."""

    def __init__(self, updates: list[ModelUpdate], bands: int, reference_days: int) -> None:
        self.updates = updates
        self._bands = bands
        self._reference_days = reference_days
        self._examples = sum((update.examples for update in updates), _NOTHING)
        self._days_learnt = len(np.unique(self._examples.days))
        self._reference: _Reference | None = None

    def score_and_learn(self, today: Observations, learnable: Flags, known_good: Flags) -> Scores:
        """`known_good` marks the rows of a period that a person chose as the reference."""
        last, day = self.updates[-1] if self.updates else ModelUpdate(), int(today.days[0])
        features = shift_levels(today.features, -last.season.levels_db)
        today = Observations(features, today.rpm, today.days, today.recordings)
        scores, change_db = self._score(today, last.day)

        is_scored, is_high = np.isfinite(scores.score), scores.score > scores.threshold
        departed = bool(2 * is_high.sum() > is_scored.sum()) if is_scored.any() else last.departed
        # A fault may begin in the first days too, so only a person's word makes it normal.
        is_normal = learnable & (known_good | ~(is_high | departed))
        is_open = self._days_learnt < self._reference_days
        in_reference = is_open & (known_good | (not last.from_known_good))
        learnt = _spread_evenly(np.flatnonzero(is_normal & (in_reference | ~is_scored)))
        season = last.season
        if len(learnt):
            self._examples, self._reference = self._examples + today[learnt], None
            self._days_learnt += 1
        if (followed := is_normal & is_scored & ~in_reference).any():
            season = season.follow(np.median(change_db[followed], axis=0), day - last.day)
        if len(learnt) or season != last.season or departed != last.departed:
            marked = last.from_known_good or bool(known_good[learnt].any())
            self.updates.append(ModelUpdate(day, today[learnt], season, departed, marked))
        return scores

    def _score(self, today: Observations, learnt_through: int) -> tuple[Scores, Floats]:
        """And each band's change. At a new speed, only a score above the threshold is given."""
        scores, change_db = Scores.blank(len(today)), np.zeros((len(today), self._bands))
        self._reference = self._reference or _fit(self._examples)
        if self._reference is None:
            return scores, change_db
        model, usual_threshold, learnt_rpm = self._reference
        normal = np.sort(model.normal_scores)
        for start in range(0, len(today), _BATCH):
            rows = np.arange(start, min(start + _BATCH, len(today)))
            found, rpm = model.compare(today.features[rows]), today.rpm[rows]
            is_learnt = _is_learnt(rpm, self._examples)
            gaps = _speed_gaps(rpm, learnt_rpm).min(axis=1)
            # A speed that could not be measured is most likely a usual one.
            gaps[np.isnan(rpm) | np.isnan(learnt_rpm).all()] = 0
            threshold = usual_threshold * (1 + ~is_learnt + gaps / _NEW_SPEED_STEP)
            # Rounding hides the last digits, which depend on how many rows are multiplied at once.
            score, change_db[rows] = found.score.round(4), found.change_db
            part = Scores(
                score=score,
                normal_rank=np.searchsorted(normal, score) / len(normal),
                threshold=threshold.round(4),
                learnt_through=np.full(len(rows), float(learnt_through)),
                driver_hz=found.driver_hz.round(1),
                driver_db=found.driver_db.round(2),
            )
            scores.put(rows, part)
            scores.score[rows[~is_learnt & (score <= part.threshold)]] = np.nan
        return scores, change_db


def _fit(examples: Observations) -> _Reference | None:
    """None until some speed is learnt.

    An example that is far from every other day's would excuse any change as large as its own. So
    the model leaves out outliers, and speeds that only one day has had.
    """
    if not len(examples) or not len(learnt_rpm := examples.rpm[_is_learnt(examples.rpm, examples)]):
        return None
    alike = _speed_gaps(examples.rpm, examples.rpm) <= _SPEED_TOLERANCE
    examples = examples[_count_runs(alike, examples.days) > 1]
    model = NeighbourModel(examples.features, examples.days)
    usual = examples[model.normal_scores < _OUTLIER_SCORE]
    if len(usual) < len(examples) and usual.days[0] != usual.days[-1]:
        model = NeighbourModel(usual.features, usual.days)
    observed = _THRESHOLD_MARGIN * float(np.quantile(model.normal_scores, _THRESHOLD_QUANTILE))
    lowest = _LOWEST_THRESHOLD * (1 + _DOUBLED_AT_DAYS / len(np.unique(examples.days)))
    return _Reference(model, max(observed, lowest), learnt_rpm)


def _is_learnt(rpm: Floats, examples: Observations) -> Flags:
    alike = _speed_gaps(rpm, examples.rpm) <= _SPEED_TOLERANCE
    has_recordings = _count_runs(alike, examples.recordings) >= _FEWEST_RECORDINGS
    return has_recordings & (_count_runs(alike, examples.days) >= _FEWEST_DAYS)


def _speed_gaps(rpm: Floats, known_rpm: Floats) -> Floats:
    """[rpm, known_rpm], as shares. Unknown speeds are like each other, and far from any other."""
    own, known = (np.log(np.fmax(speeds, 1e-9)) for speeds in (rpm, known_rpm))
    return np.asarray(np.abs(own[:, None] - known))


def _spread_evenly(rows: NDArray[np.intp]) -> NDArray[np.intp]:
    count = min(len(rows), _EXAMPLES_A_DAY)
    return rows[np.arange(count) * len(rows) // max(count, 1)]


def _count_runs(marked: Flags, labels: NDArray[np.int64]) -> NDArray[np.int64]:
    """For each row of `marked`, how many runs of equal `labels` hold a mark."""
    starts = np.flatnonzero(np.append(True, labels[1:] != labels[:-1]))
    return np.asarray(np.logical_or.reduceat(marked, starts, axis=1).sum(axis=1))
