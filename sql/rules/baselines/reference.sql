-- The reference: a regime's first days, or a known_good period, frozen so that it cannot learn a
-- slow fault. Until it is complete, it is the days so far.
CREATE VIEW learnt_sums AS
FROM daily_sums
WHERE recordings > 0
UNION ALL BY NAME
FROM earlier_sums
WHERE in_reference;

-- A fault that begins in these days must not become normal. A day leaps if its mean or its highest
-- level stands grossly above the very first day's, at much the same speed. An accelerometer hears
-- no hall, so less is enough there once a few recordings agree.
CREATE TABLE offered_days AS
SELECT
    COLUMNS('^(reference_id|domain|band|day|known_good|n|recordings|level_.*|speed_sum)$'),
    band_day_id,
    level_sum / n / 100 AS level_db,
    speed_sum / n / 100 AS speed,
    NOT known_good AND greatest(
        level_db - first_value(level_db) OVER so_far,
        (level_highest - first_value(level_highest) OVER so_far) / 100
    ) >= if(
        sensors.is_felt AND first_value(recordings) OVER so_far >= gross_bins(),
        slow_rise_db(),
        gross_rise_db()
    ) + speed_law_db_per_percent() * abs(speed - first_value(speed) OVER so_far) AS is_leap
FROM learnt_sums
INNER JOIN sensors USING (machine, sensor)
WINDOW so_far AS (PARTITION BY reference_id ORDER BY day ROWS UNBOUNDED PRECEDING);

-- Leaps are left out, and so is a day that stands clearly above the first few.
CREATE TABLE chosen_days AS
WITH marked AS (
    SELECT
        *,
        row_number() OVER so_far
        <= if(sum(recordings) OVER so_far - recordings < ready_recordings(), ready_days(), 2)
            AS is_early
    FROM offered_days
    WHERE NOT is_leap
    WINDOW so_far AS (PARTITION BY reference_id ORDER BY day ROWS UNBOUNDED PRECEDING)
),

early AS (
    SELECT
        reference_id,
        sum(level_sum) / sum(n) / 100 AS early_db,
        sum(speed_sum) / sum(n) / 100 AS early_speed,
        sqrt(greatest(sum(level_squares) / sum(n) / 1e4 - squared(early_db), 0)) AS early_sd_db
    FROM marked
    WHERE is_early
    GROUP BY reference_id
),

normal AS (
    FROM marked
    INNER JOIN early USING (reference_id)
    WHERE
        is_early
        OR known_good
        OR day_departure_db(
            greatest(level_db - early_db, 0), level_squares, level_sum, n, early_sd_db
        ) < learnt_db(early_sd_db, n) + CASE
            WHEN is_coloured(domain, band) THEN abs(speed - early_speed)
            WHEN domain = 'envelope' THEN 0
            ELSE speed_law_db_per_percent() * greatest(speed - early_speed, 0)
        END
)

SELECT
    reference_id,
    day
FROM normal
WINDOW so_far AS (PARTITION BY reference_id ORDER BY day ROWS UNBOUNDED PRECEDING)
QUALIFY known_good OR is_early OR (
    row_number() OVER so_far <= getvariable('reference_days')
    AND NOT first_value(known_good) OVER so_far
);

CREATE TABLE reference_sums AS FROM learnt_sums SEMI JOIN chosen_days USING (reference_id, day);

CREATE TABLE running_references AS FROM running_baseline('reference_sums', reference_id, 100000);

-- One row per day, regime and band: the baseline as it stood at the end of the latest earlier day.
CREATE MACRO baseline_in_force(running, stretch, kind_name) AS TABLE
    SELECT
        today.band_day_id,
        kind_name AS kind,
        known.* EXCLUDE (stretch_id, day),
        (
            known.recordings >= ready_recordings() OR known.days >= ready_days()
            -- More days would never come, so the few must serve.
            OR kind = 'reference' AND today.band_day_id IN (
                SELECT leap.band_day_id FROM offered_days AS leap
                WHERE leap.is_leap
            ) IS TRUE
        )
        AND (known.days > 1 OR today.day > today.machine_began + 1) AS is_ready
    FROM daily_sums AS today
    ASOF INNER JOIN query_table(running) AS known
        ON stretch = known.stretch_id AND today.day > known.day;

-- One row per day, regime, band and kind.
CREATE TABLE all_baselines AS
FROM baseline_in_force('running_references', reference_id, 'reference');
