-- The reference: a regime's first days, or a known_good period, frozen so that it cannot learn a
-- slow fault. Until it is complete, it is the days so far.

-- A machine's first baseline spans two days at least.
CREATE TABLE second_days AS
SELECT
    hash(machine) AS machine_id,
    coalesce(min(day, 2)[2], 'infinity'::DATE) AS second_day
FROM (SELECT DISTINCT
    machine,
    day
FROM observations
WHERE in_baseline) AS learnt_days
GROUP BY machine;

CREATE TABLE reference_sums AS
WITH learnt AS NOT MATERIALIZED (
    SELECT * FROM daily_sums
    WHERE n > 0
    UNION ALL BY NAME
    SELECT * FROM earlier_sums
    WHERE in_reference
),

seeded AS (
    SELECT
        reference_id,
        day,
        n,
        level_sum,
        level_squares,
        margin_sum,
        speed_sum,
        sum(n) OVER so_far - n < 20 OR row_number() OVER so_far <= 2 AS is_seed
    FROM learnt
    WINDOW so_far AS (PARTITION BY reference_id ORDER BY day ROWS UNBOUNDED PRECEDING)
),

seeds AS (
    SELECT
        reference_id,
        max(day) AS last_day,
        sum(level_sum) / sum(n) AS level,
        sum(margin_sum) / sum(n) AS margin,
        sum(speed_sum) / sum(n) AS speed,
        sqrt(greatest(sum(level_squares) / sum(n) - level * level, 0)) AS level_sd
    FROM seeded
    WHERE is_seed
    GROUP BY reference_id
),

-- A fault that begins in the first fortnight must not become normal: a day is left out if, at much
-- the same speed, it stands 4 dB above the very first days both in level and over its floor.
normal AS (
    SELECT
        reference_id,
        learnt.day,
        learnt.recordings,
        learnt.known_good
    FROM learnt
    INNER JOIN seeds USING (reference_id)
    WHERE
        learnt.day <= seeds.last_day
        OR learnt.known_good
        OR abs(learnt.speed_sum / learnt.n - seeds.speed) > 300
        OR least(
            learnt.level_sum / learnt.n - seeds.level, learnt.margin_sum / learnt.n - seeds.margin
        )
        < greatest(400, seeds.level_sd * (1 + 3 / sqrt(learnt.n)))
),

chosen AS (
    SELECT
        reference_id,
        day
    FROM normal
    WINDOW so_far AS (PARTITION BY reference_id ORDER BY day ROWS UNBOUNDED PRECEDING)
    QUALIFY
        known_good
        OR sum(recordings) OVER so_far - recordings < ready_recordings()
        OR (
            row_number() OVER so_far <= getvariable('reference_days')
            AND NOT first_value(known_good) OVER so_far
        )
)

SELECT * FROM learnt
SEMI JOIN chosen USING (reference_id, day);

CREATE TABLE reference_statistics AS
SELECT * FROM running_statistics('reference_sums', reference_id, 100000);

-- What a young state or mounting borrows its spread from.
CREATE TABLE settled_spreads AS
SELECT
    sensor_band_id,
    day,
    max(level_variance) AS level_variance,
    max(margin_variance) AS margin_variance,
    max(fit_variance) AS fit_variance
FROM reference_statistics
WHERE n >= settled_n()
GROUP BY ALL;

-- One row per day, series and kind. The rolling ones are added next.
CREATE TABLE both_baselines AS
SELECT * FROM baselines_from('reference_statistics', reference_id, 'reference');
