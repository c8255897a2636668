"""Sensors are often fitted at a standstill, whose sound must not become the machine's normal."""

from dataclasses import asdict, dataclass

import numpy as np

from acoustic_jobs.labelling.logged_values import Times
from acoustic_jobs.labelling.past import Past
from acoustic_jobs.labelling.running_evidence import DEAD_UNDER_DB, Flags
from acoustic_jobs.labelling.running_or_stopped import LONG_STOP_US, OVERHAUL_US
from acoustic_jobs.labelling.usual_level import Groups, Levels

# A recording this shortly before a leap may hold part of the run-up.
_RUN_UP_US = 3600 * 10**6


@dataclass
class _Watch:
    """One sensor's wait for the start. `quiet_db` is the most it heard before its last level."""

    quiet_db: float
    last_db: float
    last_us: int
    started_us: int = 0
    loud_us: int = 0

    @property
    def is_sure(self) -> bool:
        return self.loud_us - self.started_us >= LONG_STOP_US

    def hear(self, level_db: float, at_us: int) -> None:
        if self.started_us:
            if level_db - self.quiet_db >= DEAD_UNDER_DB / 2:
                self.loud_us = at_us
            elif at_us - self.loud_us >= LONG_STOP_US:
                # It was a passing noise, or a trial run. What came before counts again.
                self.started_us = self.loud_us = 0
                self.last_db, self.last_us = level_db, at_us
            return
        before_db = max(self.quiet_db, self.last_db)
        if at_us - self.last_us > _RUN_UP_US:
            self.quiet_db = before_db
        if level_db - self.quiet_db >= DEAD_UNDER_DB:
            self.started_us = self.loud_us = at_us
        else:
            self.quiet_db, self.last_db, self.last_us = before_db, level_db, at_us


def first_start_us(
    level_db: Levels, start_us: Times, is_known: Flags, sensors: Groups, past: Past
) -> Times:
    """When each row's sensor first heard its machine start, or 0 if it has not.

    `is_known` marks rows whose speed or log says whether it ran. Without any, a start is a leap
    from a level that would pass for a dead sensor's. Few faults are so large at once.
    """
    started_us = np.zeros(len(start_us), np.int64)
    is_new = start_us - past.first("began", int(start_us[0])) < OVERHAUL_US
    kept = past.of("first starts")
    for sensor, rows in sensors.rows():
        was_unknown = past.count_before(f"running known {sensor}", is_known[rows]) == 0
        watch = _Watch(**kept[sensor]) if sensor in kept else None
        for place, may_start in enumerate((was_unknown & is_new[rows]).tolist()):
            row, is_on_trial = rows[place], watch and watch.started_us
            if (watch and watch.is_sure) or not (may_start or is_on_trial):
                started_us[rows[place:]] = watch.started_us if watch else 0
                break
            if not np.isnan(heard_db := float(level_db[row])):
                watch = watch or _Watch(heard_db, heard_db, int(start_us[row]))
                watch.hear(heard_db, int(start_us[row]))
            started_us[row] = watch.started_us if watch else 0
        if watch:
            kept[sensor] = asdict(watch)
    return started_us
