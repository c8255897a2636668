-- The machines' repairs, and the time bins that persistence counts.
CREATE TEMP TABLE repairs AS
FROM (
    SELECT
        machine,
        time
    FROM stored.events
    WHERE event = 'repair'
    UNION
    FROM bearing_replacements
)
WHERE time <= getvariable('through');

-- A time bin is a recording, or an hour of a long one.
CREATE TEMP TABLE binned_observations AS
SELECT
    COLUMNS('^(machine|sensor|path|observed_at|day|state|mounting|repaired_at|rpm|speed_source)$'),
    NOT in_baseline AND hours_between(
        max(observed_at) FILTER (WHERE in_baseline)
            OVER (PARTITION BY machine, sensor ORDER BY observed_at),
        observed_at
    ) < long_stop_hours() AS may_stand,
    min(observed_at) OVER (PARTITION BY machine, path) AS recorded_at,
    time_bucket(
        to_minutes(bin_minutes()),
        recorded_at + to_hours(floor(hours_between(recorded_at, observed_at))::INTEGER)
    ) AS bin_at
FROM stored.observations
WHERE scored AND observed_at < getvariable('through');

-- One row per time bin and sensor. Its clock counts hours of running, and a repair starts it
-- afresh.
CREATE TEMP TABLE bins AS
WITH gathered AS (
    SELECT
        machine,
        sensor,
        repaired_at,
        bin_at,
        max(observed_at) AS observed_at,
        arg_max(day, observed_at) AS day,
        arg_max((state, mounting), observed_at) AS setting,
        median(if(speed_source = 'stated', NULL, log_percent(rpm))) AS speed,
        count(rpm) > 0 AS has_speed,
        count(*) AS observations,
        row_number() OVER in_turn AS bin,
        least(hours_between(lag(bin_at, 1, bin_at) OVER in_turn, bin_at), longest_gap_hours())
            AS gap_h
    FROM binned_observations
    GROUP BY machine, sensor, repaired_at, bin_at
    WINDOW in_turn AS (PARTITION BY machine, sensor, repaired_at ORDER BY bin_at)
),

clocked AS (
    SELECT
        *,
        sum(round(60 * gap_h))
            OVER (PARTITION BY machine, sensor, repaired_at ORDER BY bin)
            AS clock_min
    FROM gathered
)

SELECT
    *,
    count(*) OVER (
        PARTITION BY machine, sensor, repaired_at
        ORDER BY clock_min RANGE 60 * steady_hours() - 1 PRECEDING  -- noqa: PRS
    ) AS bins_in_day,
    row_number() OVER (PARTITION BY machine, sensor, repaired_at, setting ORDER BY bin)
        AS setting_bin,
    lead(observed_at, gross_bins())
        OVER (PARTITION BY machine, sensor, repaired_at ORDER BY bin)
        AS fades_at
FROM clocked;
