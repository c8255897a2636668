"""What a machine's sound says of whether it ran: its shaft lines, and its level."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from acoustic_jobs.labelling.logged_values import Times
from acoustic_jobs.labelling.past import Past
from acoustic_jobs.labelling.usual_level import Groups, Levels, latest_levels, usual_levels

# How far under its usual running level a sensor may be.
SLIGHTLY_UNDER_DB = 3.0
WELL_UNDER_DB = 6.0
FAR_UNDER_DB = 10.0
DEAD_UNDER_DB = 25.0
# A fan's noise grows with the fifth power of its speed, and few machines' grows faster.
_DB_A_DECADE = 50
_SELDOM_SHARE = 0.25
_RELIABLE_SHARE = 0.75
_LINES_TO_BE_SURE = 10
# Until a history is longer than a weekend, a lack of shaft lines may be just a stop.
_WEEKEND_US = 60 * 3600 * 10**6
# Sensors with a file each start within moments of one another.
_SAME_MOMENT_US = 5 * 10**6

Flags = NDArray[np.bool_]


@dataclass(frozen=True)
class RunningEvidence:
    """One value for each observation and sensor, in order of time. NaN is not known."""

    start_us: Times
    end_us: Times
    rpm: NDArray[np.float64]
    steady: Flags
    tach_works: Flags
    tach_fails: Flags
    lines_found: Flags
    lines_checked: Flags
    # NaN where the samples cannot be trusted.
    level_db: Levels
    # Every sample is the same.
    silent: Flags
    accelerometer: Flags
    # Levels are comparable for one sensor between remounts and repairs, and best within one state.
    period: Groups
    period_from_us: Times
    # A person has called some of the period normal.
    is_accepted: Flags
    sensor: Groups
    state: Groups
    speed_class: Groups


class SimultaneousRows:
    """Pools the rows of all sensors that recorded at the same moment."""

    def __init__(self, start_us: Times, end_us: Times) -> None:
        apart_us = np.minimum((end_us - start_us) // 2, _SAME_MOMENT_US)
        begins = np.append(True, np.diff(start_us) > apart_us[:-1])
        self._firsts = np.flatnonzero(begins)
        self._moment = np.cumsum(begins) - 1

    def any(self, flags: Flags) -> Flags:
        return np.asarray(np.logical_or.reduceat(flags, self._firsts)[self._moment])

    def least(self, values: Levels) -> Levels:
        return np.asarray(np.fmin.reduceat(values, self._firsts)[self._moment])

    def count_before(self, past: Past, name: str, flags: Flags) -> NDArray[np.int64]:
        return np.asarray(past.count_before(name, flags[self._firsts])[self._moment])


@dataclass(frozen=True)
class SoundEvidence:
    """Evidence from the sound at each row's moment. A drop is dB under the usual running level."""

    lines: Flags
    # No shaft lines, though they were looked for and this machine usually has them.
    lines_gone: Flags
    lines_reliable: Flags
    # Missing lines prove nothing: they were not looked for, or have always been rare.
    lines_uninformative: Flags
    # At a speed or load that is new, and far too quiet for it. The lines may be a neighbour's.
    lines_doubtful: Flags
    own_drop_db: Levels
    drop_db: Levels
    # Against the typical level, and against the latest, rather than that of the quietest speed.
    typical_drop_db: Levels
    latest_drop_db: Levels


def sound_evidence(
    evidence: RunningEvidence,
    past: Past,
    moments: SimultaneousRows,
    tach_turns: Flags,
    log_runs: Flags,
    may_be_stopped: Flags,
) -> SoundEvidence:
    level_db, period = evidence.level_db, evidence.period
    lines, checked = moments.any(evidence.lines_found), moments.any(evidence.lines_checked)
    is_eligible = ~np.isnan(level_db) & evidence.steady
    too_quiet = ~tach_turns & moments.any(_is_too_quiet_for_its_speed(evidence, past, lines))
    allowed_db = np.select(
        [~is_eligible | too_quiet, tach_turns | (lines & log_runs), lines & ~may_be_stopped],
        [np.nan, DEAD_UNDER_DB, FAR_UNDER_DB],
        np.nan,
    )
    conditions = evidence.state.split_by(evidence.speed_class)
    own_db, quietest_db = usual_levels(
        level_db, allowed_db, period, conditions, past.of("usual"), quantile=0.5
    )
    # At a new speed or load, shaft lines mean running at any level, unless other evidence differs.
    expected_db = np.where(np.isnan(own_db) & (tach_turns | may_be_stopped), quietest_db, own_db)
    usual_db = np.where(lines | tach_turns, expected_db, quietest_db)

    typical_db, other_db = usual_levels(
        level_db, allowed_db, period, evidence.state, past.of("typical"), quantile=0.5
    )
    typical_db = np.where(np.isnan(typical_db) & ~log_runs, other_db, typical_db)
    is_reference = ~np.isnan(allowed_db) & ~(usual_db - level_db >= allowed_db)
    latest_db = latest_levels(
        level_db, is_reference, period.split_by(evidence.state), past.of("latest")
    )
    typical_drop_db = moments.least(typical_db - level_db)

    counts = checked & ~may_be_stopped & (lines | ~(typical_drop_db >= SLIGHTLY_UNDER_DB))
    found = moments.count_before(past, "lines found", lines & counts)
    tried = moments.count_before(past, "lines tried", counts)
    often = found > _SELDOM_SHARE * tried
    often |= past.ever("lines often", often & (found >= _LINES_TO_BE_SURE))

    # With no tachometer or shaft lines, the upper quartile of past levels counts as running.
    unconfirmed = ~tach_turns & ~lines & (log_runs | ~may_be_stopped) & ~(often & checked)
    allowed_db = np.where(log_runs, DEAD_UNDER_DB, WELL_UNDER_DB)
    allowed_db[~(unconfirmed & is_eligible)] = np.nan
    loud_db, _ = usual_levels(
        level_db, allowed_db, period, conditions, past.of("loud"), quantile=0.75
    )
    usual_db = np.where(~tach_turns & ~lines & ~often, np.fmax(usual_db, loud_db), usual_db)
    age_us = evidence.start_us - past.first("began", int(evidence.start_us[0]))
    return SoundEvidence(
        lines=lines,
        lines_gone=often & checked & ~lines,
        lines_reliable=found > _RELIABLE_SHARE * tried,
        lines_uninformative=~checked | (~often & (age_us >= _WEEKEND_US)),
        lines_doubtful=too_quiet & np.isnan(own_db),
        own_drop_db=usual_db - level_db,
        drop_db=moments.least(usual_db - level_db),
        typical_drop_db=typical_drop_db,
        latest_drop_db=moments.least(latest_db - level_db),
    )


def _is_too_quiet_for_its_speed(evidence: RunningEvidence, past: Past, lines: Flags) -> Flags:
    speed_db = _DB_A_DECADE * np.log10(np.where(lines & (evidence.rpm > 0), evidence.rpm, np.nan))
    level_db, periods = evidence.level_db - speed_db, evidence.period
    allowed_db = np.where(np.isnan(level_db), np.nan, DEAD_UNDER_DB)
    kept = past.of("at any speed")
    usual_db, _ = usual_levels(level_db, allowed_db, periods, periods, kept, quantile=0.5)
    return np.asarray(usual_db - level_db >= DEAD_UNDER_DB)
