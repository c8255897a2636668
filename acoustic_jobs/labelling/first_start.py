"""Sensors are often fitted at a standstill, whose sound must not become the machine's normal."""

import numpy as np

from acoustic_jobs.labelling.logged_values import Times
from acoustic_jobs.labelling.past import Past
from acoustic_jobs.labelling.running_evidence import DEAD_UNDER_DB, Flags
from acoustic_jobs.labelling.running_or_stopped import OVERHAUL_US
from acoustic_jobs.labelling.usual_level import Groups, Levels


def first_start_us(
    level_db: Levels, start_us: Times, is_known: Flags, sensors: Groups, past: Past
) -> Times:
    """When each row's sensor first heard its machine start, or 0 if it has not.

    `is_known` marks rows whose speed or log says whether it ran. Without any, a start is a leap
    from a level that would pass for a dead sensor's. No fault is so large at once.
    """
    started_us = np.zeros(len(start_us), np.int64)
    is_new = start_us - past.first("began", int(start_us[0])) < OVERHAUL_US
    for sensor, rows in sensors.rows():
        kept = past.of("first start").setdefault(sensor, {})
        was_unknown = past.count_before(f"running known {sensor}", is_known[rows]) == 0
        heard = rows[was_unknown & is_new[rows] & ~np.isnan(level_db[rows])]
        if len(heard) and "at_us" not in kept:
            # The recording just before may hold part of the start, so it is passed over.
            earlier_db = kept.get("loudest_db", [level_db[heard[0]]] * 2)
            loudest_db = np.maximum.accumulate(np.append(earlier_db, level_db[heard]))
            kept["loudest_db"] = loudest_db[-2:].tolist()
            if len(leaps := heard[level_db[heard] - loudest_db[:-2] >= DEAD_UNDER_DB]):
                kept["at_us"] = int(start_us[leaps[0]])
        if at_us := kept.get("at_us"):
            started_us[rows[start_us[rows] >= at_us]] = at_us
    return started_us
