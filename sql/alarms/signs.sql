-- One row per sign of a fault, from the bands or from the model of normal sound, on those machines
-- where signs come thickly enough to matter.
CREATE OR REPLACE TEMP TABLE sensor_days AS
SELECT * FROM stored.sensor_days
WHERE day <= getvariable('last_day');

CREATE OR REPLACE TEMP TABLE signs AS
WITH band_signs AS MATERIALIZED (
    SELECT * EXCLUDE (month) FROM stored.findings
    WHERE observed_at < getvariable('through')
),

every_sign AS MATERIALIZED (
    SELECT * FROM band_signs
    UNION ALL BY NAME
    SELECT
        machine,
        sensor,
        path,
        observed_at,
        day,
        'unexplained' AS fault,
        'frequency' AS domain,
        'model' AS basis,
        if(model.score >= threshold, 'evidence', 'faint') AS grade,
        -- The model's threshold counts as evidence. Up to 85% of it is only a noisier hall.
        round(least(
            evidence_score() * model.score / threshold,
            evidence_score() + 10 * (model.score / threshold - 1)
        ), 3) AS score,
        0 AS peak_z,
        0 AS nearness,
        round(driver_hz[1]::DOUBLE, 1) AS centre_hz,
        centre_hz AS series_hz,
        round(driver_db[1]::DOUBLE, 2) AS rise_db,
        rise_db AS first_rise_db,
        rise_db AS strength_db
    FROM stored.model_scores AS model
    WHERE
        observed_at < getvariable('through')
        AND getvariable('with_model')
        AND model.score >= 0.85 * threshold
        AND driver_db[1] > 0
        -- A score cannot be shared out. Where a named tone drives it, the bands go on alone.
        AND NOT EXISTS (
            SELECT 1
            FROM band_signs AS named
            WHERE
                named.machine = model.machine
                AND named.sensor = model.sensor
                AND named.observed_at = model.observed_at
                AND named.domain = 'order'
                AND named.grade = 'evidence'
                AND sounds_at(named.fault, FALSE, named.centre_hz, model.driver_hz[1])
        )
),

days AS (
    SELECT
        machine,
        day,
        fault,
        count(DISTINCT observed_at) AS observations,
        bool_or(domain = 'envelope' AND score >= 2.5) AS has_impacts
    FROM every_sign
    WHERE grade != 'fallen' AND (score >= 2.5 OR peak_z >= candidate_z())
    GROUP BY machine, day, fault
),

busiest AS (
    SELECT
        machine,
        day,
        max(running) AS running
    FROM sensor_days
    GROUP BY ALL
),

thick AS (
    SELECT
        machine,
        day
    FROM days
    INNER JOIN busiest USING (machine, day)
    WHERE days.has_impacts OR days.observations >= busiest.running / 5
    QUALIFY
        sum(days.observations) OVER (
            PARTITION BY machine, days.fault ORDER BY day
            RANGE BETWEEN CURRENT ROW AND INTERVAL 60 DAYS FOLLOWING
        ) >= 3
),

suspects AS (
    SELECT
        machine,
        min(day) - 7 AS first_day
    FROM thick
    GROUP BY machine
)

SELECT
    every_sign.* REPLACE (coalesce(every_sign.component, '') AS component),
    suspects.first_day
FROM every_sign
INNER JOIN suspects USING (machine)
WHERE every_sign.day >= suspects.first_day;

-- One row per day and sensor that has moved: its sound has just changed, or it once changed
-- overnight and has stayed so. The seasons change it too, but slowly.
CREATE OR REPLACE TEMP TABLE moved_sensors AS
WITH changed AS (
    SELECT
        machine,
        sensor,
        mounting,
        day,
        max(sudden_change) AS sudden_change,
        max(lasting_change) AS lasting_change,
        max(spread_db) AS spread_db
    FROM sensor_days
    WHERE
        last_compared_at IS NOT NULL
        AND machine IN (
            SELECT sudden.machine FROM sensor_days AS sudden
            WHERE sudden.sudden_change IS NOT NULL
        )
    GROUP BY ALL
),

lately AS (
    SELECT
        *,
        sudden_change IS NOT NULL AND (
            lag(sudden_change) OVER days IS NOT NULL OR lag(lasting_change, 2) OVER days IS NULL
        ) AS has_jumped,
        max(lasting_change) OVER (days ROWS 3 PRECEDING) AS recent_change,
        max(spread_db) OVER (days ROWS 3 PRECEDING) AS recent_spread_db,
        -- A move lasts. One odd day is no longer worth a visit once a usual one has followed.
        coalesce(sudden_change, lasting_change) IS NOT NULL
        OR count(lasting_change) OVER (days ROWS 3 PRECEDING) >= 2 AS is_worth_checking
    FROM changed
    WINDOW days AS (PARTITION BY machine, sensor, mounting ORDER BY day)
)

SELECT
    machine,
    sensor,
    mounting,
    day,
    coalesce(sudden_change, lasting_change, recent_change) AS change,
    is_worth_checking,
    -- A move recolours tones, so they count for less by as much. Impacts do not depend on it.
    least(4, greatest(1.1, 1.2 * recent_spread_db)) AS discount
FROM lately
QUALIFY
    sudden_change IS NOT NULL
    OR (
        change IS NOT NULL
        AND bool_or(has_jumped) OVER (PARTITION BY machine, sensor, mounting ORDER BY day)
    );

CREATE OR REPLACE TEMP TABLE repairs AS
SELECT * FROM (
    SELECT
        machine,
        time
    FROM stored.events
    WHERE event = 'repair'
    UNION
    SELECT * FROM bearing_replacements
) AS every_repair
WHERE time <= getvariable('through');

CREATE OR REPLACE TEMP TABLE verdicts AS
SELECT * FROM stored.verdicts;
