-- One row per regime and day.
CREATE TABLE regime_days AS
SELECT
    regime_day_id,
    regime_id,
    day,
    machine,
    sensor,
    state,
    mounting,
    repaired_at,
    reference_from,
    hash(machine) AS machine_id,
    hash(machine, sensor) AS sensor_id,
    bool_or(known_good) AS known_good,
    count(DISTINCT path) FILTER (WHERE is_learnt) AS recordings
FROM scored_observations
GROUP BY ALL;

-- One row per day and series: the sums that every baseline is made of. A series with evidence that
-- needs no history is left out, unless a person called the period good.
-- Levels are whole hundredths of a dB and speeds whole hundredths of a percent, so the sums are
-- exact, whatever order they are added in.
CREATE TABLE daily_sums AS
WITH damaged AS (
    SELECT DISTINCT
        observation_id,
        hash(standing.family::VARCHAR, standing.component) AS family_id,
        TRUE AS is_damaged
    FROM standing
    INNER JOIN scored_observations USING (observation_id)
    WHERE standing.score >= evidence_score() AND NOT scored_observations.known_good
),

rounded AS (
    SELECT
        readings.series_day_id,
        (readings.is_learnt AND damaged.is_damaged IS NULL)::DOUBLE AS one,
        round(100 * readings.level_db) AS level,
        round(100 * readings.floor_db) AS floor,
        readings.pace,
        readings.collides AND bands.domain != 'frequency' AS collides
    FROM readings
    INNER JOIN bands USING (band_number)
    LEFT JOIN damaged USING (observation_id, family_id)
),

values_learnt AS (
    SELECT
        * REPLACE (one * level AS level, one * pace AS pace),
        -- Under another part's line, nothing is known to stand above the floor.
        if(collides, 0, one * (level - floor)) AS margin
    FROM rounded
),

sums AS (
    SELECT
        series_day_id,
        series_day_id // getvariable('band_count') AS regime_day_id,
        series_day_id % getvariable('band_count') AS band_number,
        sum(one) AS n,
        sum(level) AS level_sum,
        sum(level * level) AS level_squares,
        sum(margin) AS margin_sum,
        sum(margin * margin) AS margin_squares,
        sum(pace) AS speed_sum,
        sum(pace * pace) AS speed_squares,
        sum(pace * level) AS speed_level_sum,
        bool_or(collides) AS collides
    FROM values_learnt
    GROUP BY series_day_id
)

SELECT
    sums.*,
    regime_days.day,
    regime_days.known_good,
    least(regime_days.recordings, sums.n) AS recordings,
    bands.domain,
    regime_days.machine_id,
    hash(regime_days.sensor_id, bands.band_id) AS sensor_band_id,
    hash(regime_days.regime_id, bands.band_id) AS series_id,
    hash(series_id, regime_days.reference_from) AS reference_id
FROM sums
INNER JOIN regime_days USING (regime_day_id)
INNER JOIN bands USING (band_number);

-- The earlier months' rows that a baseline can still hold.
CREATE TABLE earlier_sums AS
SELECT
    day,
    known_good,
    in_reference,
    in_rolling,
    n,
    recordings,
    level_sum,
    level_squares,
    margin_sum,
    margin_squares,
    speed_sum,
    speed_squares,
    speed_level_sum,
    hash(hash(machine, sensor), hash(domain, band)) AS sensor_band_id,
    hash(hash(machine, sensor, state, mounting, repaired_at), hash(domain, band)) AS series_id,
    hash(series_id, reference_from) AS reference_id
FROM earlier_daily_levels
WHERE in_reference OR in_rolling
QUALIFY
    in_reference
    OR row_number() OVER (PARTITION BY series_id, in_rolling ORDER BY day DESC)
    <= getvariable('rolling_days');
