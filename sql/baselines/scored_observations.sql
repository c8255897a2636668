-- One row per observation and sensor to be scored. A regime is a stretch whose levels compare.
CREATE TABLE scored_observations AS
WITH flagged AS (
    SELECT
        * REPLACE (max(reference_from) OVER regime_day AS reference_from),
        -- Baselines go by whole days, so a day on which a known_good period begins or ends is
        -- learnt from its part inside.
        in_baseline
        AND reference_from = max(reference_from) OVER regime_day
        AND known_good = bool_or(known_good) OVER regime_day AS is_learnt
    FROM observations
    WHERE scored AND day >= getvariable('since')
    WINDOW regime_day AS (PARTITION BY machine, sensor, state, mounting, repaired_at, day)
)

SELECT
    numbered_observations.observation_id,
    hash(machine, sensor, state, mounting, repaired_at) AS regime_id,
    dense_rank() OVER (ORDER BY regime_id, day)::INTEGER AS regime_day_id,
    machine,
    sensor,
    state,
    mounting,
    repaired_at,
    reference_from,
    known_good,
    is_learnt,
    path,
    observed_at,
    day,
    rpm,
    coalesce(speed_percent(rpm), 0) AS speed,
    round_even(100 * speed, 0) AS pace
FROM flagged
LEFT JOIN numbered_observations USING (machine, sensor, observed_at, path);
