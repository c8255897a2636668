-- What each machine last recorded, and one row per machine with a sensor to check.
CREATE OR REPLACE TEMP MACRO hours_before(later, earlier) AS (epoch(later) - epoch(earlier)) / 3600;

CREATE OR REPLACE TEMP MACRO check_words(sensor, problem) AS if(
    starts_with(problem, 'the tachometer'),
    'Check the tachometer: '
    || replace(replace(problem, 'the tachometer''s', 'its'), 'the tachometer', 'it'),
    'Check sensor ' || sensor || ': ' || problem
);

CREATE OR REPLACE TEMP TABLE days AS
SELECT
    sensor_days.*,
    if(moved_sensors.is_worth_checking, moved_sensors.change, NULL) AS change
FROM sensor_days
SEMI JOIN sensor_kinds USING (machine, sensor)
LEFT JOIN moved_sensors USING (machine, sensor, mounting, day);

CREATE OR REPLACE TEMP TABLE latest AS
SELECT
    machine,
    max(last_observed_at) AS last_observed_at,
    max(last_running_at) AS last_running_at,
    max(last_scored_at) AS last_scored_at,
    max(last_compared_at) AS last_compared_at,
    arg_max(state, (last_scored_at, sensor)) FILTER (WHERE last_scored_at IS NOT NULL) AS state
FROM days
GROUP BY machine;

CREATE OR REPLACE TEMP TABLE sensor_checks AS
-- Each sensor over its last day of running, and the one before it.
WITH sensors AS (
    SELECT
        machine,
        sensor,
        max(days.last_observed_at) AS last_observed_at,
        max(days.last_running_at) AS last_running_at,
        min(days.last_observed_at) FILTER (WHERE days.problems > 0 OR days.change IS NOT NULL)
            AS since,
        sum(days.problems) >= greatest(sum(days.running) / 3, 2)
        OR max(days.third_last_problem_at) > coalesce(max(days.last_sound_at), '-infinity')
        OR sum(days.problems) = sum(days.running) AS is_faulty,
        arg_max(days.sensor_problem, days.last_running_at) AS problem,
        sum(days.running) FILTER (WHERE days.change IS NOT NULL)
        >= sum(days.running) / 2 AS has_moved,
        arg_max(days.change, days.last_running_at) AS change
    FROM (
        SELECT * FROM days
        WHERE running > 0
        QUALIFY dense_rank() OVER (PARTITION BY machine, sensor ORDER BY day DESC) <= 2
    ) AS days
    GROUP BY machine, sensor
),

first_trouble AS (
    SELECT
        machine,
        sensor,
        min(last_running_at) AS since
    FROM (
        SELECT * FROM days
        WHERE running > 0
        QUALIFY
            day > coalesce(
                max(day) FILTER (WHERE problems = 0 AND change IS NULL)
                    OVER (PARTITION BY machine, sensor),
                '-infinity'
            )
    ) AS troubled
    GROUP BY ALL
)

SELECT
    machine,
    min(coalesce(first_trouble.since, sensors.since, sensors.last_running_at)) AS since,
    array_to_string(list_sort(list(DISTINCT check_words(sensor, CASE
        WHEN hours_before(latest.last_running_at, sensors.last_running_at) > 48
            THEN 'its recordings have stopped, while the others go on.'
        WHEN sensors.is_faulty THEN sensors.problem || '.'
        ELSE sensors.change || '. If it was moved, record a remount.'
    END))), ' ') AS summary
FROM sensors
INNER JOIN latest USING (machine)
LEFT JOIN first_trouble USING (machine, sensor)
WHERE
    sensors.is_faulty
    OR sensors.has_moved
    OR hours_before(latest.last_running_at, sensors.last_running_at) > 48
GROUP BY machine;
