"""Replays history at several thresholds, to set one from the false alarms that it really gave."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from operator import itemgetter
from typing import NamedTuple

from duckdb import DuckDBPyConnection

from acoustic_jobs.fleet.settings import Fleet
from acoustic_jobs.lake.format_version import require_lake
from acoustic_jobs.lake.manifest import read_manifest
from acoustic_jobs.query.connection import open_for_reading
from acoustic_jobs.query.consistent import patiently
from acoustic_jobs.scoring.alarm_ids import Row
from acoustic_jobs.scoring.batches import Batch, Runner, in_batches, in_turn
from acoustic_jobs.scoring.fleet import (
    LOWEST_THRESHOLD,
    find_departures,
    find_episodes,
    threshold_in_force,
)
from acoustic_jobs.scoring.stored_machines import survey

THRESHOLDS = (LOWEST_THRESHOLD, 3.0, 3.5, 4.0, 4.5, 5.0, 6.0, 7.0, 8.0, 10.0, 13.0)
DAYS_A_MONTH = 365.25 / 12
# Seeing no event bounds its rate at 3 over the exposure, with 95% confidence.
_RULE_OF_THREE = 3
# An alarm that nobody confirmed and no repair closed counts against the threshold.
_OUTCOMES = """
    SELECT machine, fault, nullif(component, '') AS component, opened_at, closed_at,
        CASE WHEN closed_by IN ('confirmed', 'repair') THEN 'real'
            WHEN closed_by = 'false' THEN 'false' ELSE 'unverified' END AS outcome
    FROM episodes ORDER BY ALL"""


@dataclass(frozen=True)
class Catch:
    machine: str
    fault: str
    component: str | None
    confirmed_at: datetime
    days_early: float


@dataclass(frozen=True)
class Replay:
    threshold: float
    false: int
    unverified: int
    # False and unverified together. None with no scored history.
    per_machine_month: float | None
    caught: list[Catch]


@dataclass(frozen=True)
class ThresholdStudy:
    machine_months: float
    threshold: float
    replays: list[Replay]

    @property
    def known_faults(self) -> int:
        return len(
            {
                (c.machine, c.fault, c.component, c.confirmed_at)
                for r in self.replays
                for c in r.caught
            }
        )

    def months_needed(self, budget: float) -> float:
        return _RULE_OF_THREE / budget

    def threshold_for(self, budget: float) -> float | None:
        """The lowest that keeps to the budget, as every higher one does."""
        lowest = None
        for replay in reversed(self.replays):
            if replay.per_machine_month is None or replay.per_machine_month > budget:
                break
            lowest = replay.threshold
        return lowest


class _Outcomes(NamedTuple):
    """Of some machines. Episodes are by threshold."""

    machine_days: int
    in_force: float
    episodes: dict[float, list[Row]]


def replay_lake(fleet: Fleet, run: Runner = in_turn) -> ThresholdStudy:
    """As of the lake's last run. Nothing is written."""
    store = open_for_reading(fleet.required("lake"))
    require_lake(store)

    def replay() -> ThresholdStudy:
        own = read_manifest(store, None)
        judged = own.inputs.get("through")
        through = datetime.fromisoformat(judged) if judged else datetime.now(UTC)
        stored = survey(store, fleet.machines)
        with in_batches(fleet, store, own, stored, through, run=run) as batched:
            return _study([each for _, each in batched.each(_outcomes)])

    return patiently(replay)


def replay_history(
    connection: DuckDBPyConnection, fleet: Fleet, through: datetime
) -> ThresholdStudy:
    """The same for a fleet that is judged at once. `connection` has the `stored` views."""
    find_departures(connection, fleet, through)
    return _study([_outcomes(connection)])


def _outcomes(connection: DuckDBPyConnection, _: Batch | None = None) -> _Outcomes:
    [(machine_days,)] = connection.execute(
        "SELECT count(DISTINCT (machine, day)) FROM sensor_days WHERE last_compared_at IS NOT NULL"
    ).fetchall()
    in_force, episodes = threshold_in_force(connection), {}
    for threshold in sorted({*THRESHOLDS, in_force}):
        find_episodes(connection, threshold)
        episodes[threshold] = connection.sql(_OUTCOMES).to_arrow_table().to_pylist()
    return _Outcomes(machine_days, in_force, episodes)


def _study(batches: list[_Outcomes]) -> ThresholdStudy:
    months = sum(batch.machine_days for batch in batches) / DAYS_A_MONTH
    replays = []
    for threshold in batches[0].episodes:
        episodes = [episode for batch in batches for episode in batch.episodes[threshold]]
        replays.append(_replay(threshold, sorted(episodes, key=itemgetter("machine")), months))
    return ThresholdStudy(months, batches[0].in_force, replays)


def _replay(threshold: float, episodes: list[Row], machine_months: float) -> Replay:
    outcomes = [episode["outcome"] for episode in episodes]
    false, unverified = outcomes.count("false"), outcomes.count("unverified")
    caught = [
        Catch(
            each["machine"],
            each["fault"],
            each["component"],
            each["closed_at"],
            round((each["closed_at"] - each["opened_at"]) / timedelta(days=1), 1),
        )
        for each in episodes
        if each["outcome"] == "real"
    ]
    rate = (false + unverified) / machine_months if machine_months else None
    return Replay(threshold, false, unverified, rate, caught)
