-- One row per day, sensor and tone that kept its pitch and is no harmonic of the shaft. Alarms use
-- these to tell a neighbour's sound from the machine's own.
CREATE TABLE steady_tones AS
WITH listening AS (
    SELECT
        machine,
        sensor,
        mounting,
        observed_at,
        day,
        running = 'stopped' AS while_stopped,
        if(speed_source = 'stated', NULL, rpm) AS rpm,
        count(*) OVER (PARTITION BY machine, sensor, mounting, day, while_stopped) AS chances
    FROM observations
    WHERE usable AND day >= getvariable('since')
),

by_pitch AS (
    SELECT
        *,
        same_pitch(centre_hz, lag(centre_hz) OVER upwards) IS NOT TRUE AS is_next_tone
    FROM tones
    INNER JOIN listening USING (machine, sensor, observed_at, day)
    WINDOW upwards AS (
        PARTITION BY machine, sensor, mounting, day, while_stopped ORDER BY centre_hz, observed_at
    )
),

numbered AS (
    SELECT
        *,
        sum(is_next_tone::INTEGER) OVER (
            PARTITION BY machine, sensor, mounting, day, while_stopped
            ORDER BY centre_hz, observed_at
        ) AS tone_number
    FROM by_pitch
),

steady AS (
    SELECT
        machine,
        sensor,
        mounting,
        day,
        while_stopped,
        round(median(centre_hz), 3) AS centre_hz,
        round(median(level_db), 3) AS level_db,
        coalesce(
            count(rpm) >= 4
            AND mad(speed_percent(rpm)) > 0.05
            AND regr_slope(speed_percent(centre_hz), speed_percent(rpm)) < 0.4,
            FALSE
        ) AS ignores_shaft
    FROM numbered
    GROUP BY machine, sensor, mounting, day, while_stopped, tone_number
    HAVING count(*) >= max(chances) / 3
),

first_days AS (
    SELECT
        machine,
        sensor,
        mounting,
        min(day) + 1 AS last_first_day
    FROM observations
    GROUP BY ALL
),

at_first AS (
    SELECT * FROM (
        SELECT * FROM steady
        UNION ALL BY NAME
        SELECT * FROM earlier_steady_tones
    ) AS every_day
    INNER JOIN first_days USING (machine, sensor, mounting)
    WHERE day <= last_first_day
)

SELECT
    steady.*,
    NOT EXISTS (
        SELECT 1
        FROM at_first
        WHERE
            at_first.machine = steady.machine
            AND at_first.sensor = steady.sensor
            AND at_first.mounting = steady.mounting
            AND at_first.day <= steady.day
            AND abs(at_first.centre_hz / steady.centre_hz - 1) < 0.02
            AND at_first.level_db > steady.level_db - 4
    ) AS is_new
FROM steady;
