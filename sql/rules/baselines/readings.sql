-- One row per observation and sensor to be scored. A regime is a stretch whose levels compare: one
-- sensor, state and mounting since the last repair.
CREATE TABLE scored_observations AS
WITH history AS (
    SELECT
        * EXCLUDE (file_unit, running, problem_code, sensor_problem, why_not_scored),
        in_baseline OR (state = 'unknown' AND running = 'running') AS may_be_learnt,
        hash(machine, sensor, state, mounting, repaired_at) AS regime_id,
        min(day) OVER (PARTITION BY regime_id) AS regime_began,
        min(day) OVER (PARTITION BY machine) AS machine_began,
        -- Where the speed is not known, the latest that was stands in. Levels are corrected for it.
        last_value(rpm IGNORE NULLS)
            OVER (PARTITION BY machine, sensor, state ORDER BY observed_at, path)
            AS known_rpm,
        first_value(rpm IGNORE NULLS)
            OVER (PARTITION BY machine, sensor ORDER BY observed_at, path)
            AS first_rpm
    FROM observations
    WHERE scored
    QUALIFY day >= getvariable('since')
)

SELECT
    history.* REPLACE (max(history.reference_from) OVER regime_day AS reference_from),
    numbered_observations.observation_id,
    dense_rank() OVER (ORDER BY regime_id, history.day)::INTEGER AS regime_day_id,
    -- Baselines go by whole days, so a day at the edge of a known_good period gives its part
    -- inside.
    may_be_learnt AND history.reference_from = max(history.reference_from) OVER regime_day
    AND history.known_good = bool_or(history.known_good) OVER regime_day AS is_learnt,
    -- Speeds count from the first that is known, so recordings from before it still compare.
    coalesce(log_percent(history.known_rpm / history.first_rpm), 0) AS speed,
    history.duration_s * history.rpm / 60 >= fewest_turns() AS shows_lines,
    sensors.is_felt
FROM history
LEFT JOIN numbered_observations USING (machine, sensor, observed_at, path)
INNER JOIN sensors USING (machine, sensor)
WINDOW regime_day AS (PARTITION BY regime_id, history.day);

-- One row per band: what its number stands for, and the fault and measure that it speaks for.
CREATE TABLE bands AS
SELECT
    numbered_bands.*,
    band_faults.* EXCLUDE (band_number),
    hash(numbered_bands.domain, numbered_bands.band) AS band_id,
    hash(band_faults.fault, numbered_bands.component) AS cause_id
FROM numbered_bands
INNER JOIN band_faults USING (band_number);

SET VARIABLE band_count = (SELECT count(*)::INTEGER FROM bands);

-- The rows to be scored. There are many, so they hold numbers only.
CREATE VIEW readings AS
SELECT
    numbered_readings.*,
    scored.regime_day_id * getvariable('band_count') + numbered_readings.band_number AS band_day_id,
    scored.regime_day_id,
    scored.speed,
    scored.is_learnt,
    scored.known_rpm IS NOT NULL AS has_speed
FROM numbered_readings
INNER JOIN scored_observations AS scored USING (observation_id);
