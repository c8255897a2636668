-- What each machine's days say by themselves. A sensor's `day_count` stands still while it is idle.
CREATE TEMP TABLE sensor_days AS
SELECT
    days.*,
    sensors.is_felt,
    coalesce(fleet_machines.area, '') AS area,
    count(days.last_scored_at) OVER (PARTITION BY machine, sensor ORDER BY days.day) AS day_count
FROM stored.sensor_days AS days
INNER JOIN sensors USING (machine, sensor)
INNER JOIN fleet_machines USING (machine)
WHERE days.day <= getvariable('last_day');

-- Adds the day on which each sound began. It begins anew after a week without its pitch.
CREATE TEMP MACRO with_onsets(sounds) AS TABLE
    WITH stepped AS (
        SELECT
            *,
            -- Each counts for the whole steps on both sides, so that it may drift across one.
            floor(log_percent(centre_hz)) + unnest([0, 1]) AS pitch
        FROM query_table(sounds)
    ),

    gapped AS (
        SELECT
            *,
            day_count - lag(day_count) OVER (PARTITION BY machine, sensor, pitch ORDER BY day)
            <= settled_days() AS goes_on
        FROM stepped
    )

    SELECT
        * EXCLUDE (pitch, goes_on, run_began_on),
        min(run_began_on) AS began_on
    FROM (
        SELECT
            *,
            max(day) FILTER (WHERE goes_on IS NOT TRUE)
                OVER (PARTITION BY machine, sensor, pitch ORDER BY day)
                AS run_began_on
        FROM gapped
    )
    GROUP BY ALL;

-- Steady tones that were not there, or were weaker, in the mounting's first days.
CREATE TEMP TABLE new_tones AS
WITH heard AS (
    SELECT
        steady_tones.*,
        days.* EXCLUDE (machine, sensor, day),
        day <= mountings.first_day + 1 AS is_first
    FROM stored.steady_tones
    INNER JOIN (
        SELECT
            machine,
            sensor,
            mounting,
            min(day) AS first_day
        FROM sensor_days
        GROUP BY ALL
    ) AS mountings USING (machine, sensor, mounting)
    INNER JOIN (
        SELECT COLUMNS('^(machine|sensor|day|is_felt|area|day_count)$') FROM sensor_days
    ) AS days USING (machine, sensor, day)
),

unheard AS (  -- noqa: ST03
    FROM heard
    ANTI JOIN (
        FROM heard
        WHERE is_first
    ) AS old
        ON
            heard.machine = old.machine AND heard.sensor = old.sensor
            AND heard.mounting = old.mounting
            AND percent_apart(heard.centre_hz, old.centre_hz) < new_tone_percent()
            AND old.level_db > heard.level_db - learnt_within_db()
)

FROM with_onsets('unheard');

-- Sisters are machines of one type. They are compared at sensors of one name and unit, in one state
-- and at much the same speed, by their main lines and overall levels.
CREATE TEMP VIEW sister_days AS
SELECT
    COLUMNS('^(machine|type|sensor|unit|state|mounting|repaired_at|domain|band|day|fault)$'),
    COLUMNS('^(component|in_reference|known_good)$'),
    level_sum / n / 100 AS level_db,
    coalesce(log_percent(rpm), 0) AS speed
FROM stored.daily_levels
INNER JOIN sister_bands USING (machine, sensor, domain, band)
WHERE day <= getvariable('last_day') AND state != 'unknown';
