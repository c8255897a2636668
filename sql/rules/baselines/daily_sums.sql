-- One row per regime and day.
CREATE TABLE regime_days AS
SELECT
    COLUMNS('^(regime_|machine|sensor$|state|mounting|repaired_at|reference_from|day|is_felt)'),
    bool_or(known_good) AS known_good,
    round(median(known_rpm)) AS rpm,
    count(DISTINCT path) FILTER (WHERE is_learnt) AS recordings
FROM scored_observations
GROUP BY ALL;

-- One row per day, regime and band: the sums that every baseline is made of. They are of whole
-- hundredths, so that they are exact in whatever order they are added. A day with no recordings to
-- learn from sums the others, since a moved sensor or a louder hall must show on that day too.
CREATE TABLE bare_sums AS
WITH rounded AS (
    SELECT
        band_day_id,
        (is_learnt OR regime_days.recordings = 0)::DOUBLE AS one,
        one * round(100 * level_db) AS level,
        one * round(100 * speed) AS pace,
        level - one * round(100 * floor_db) AS margin
    FROM readings
    INNER JOIN regime_days USING (regime_day_id)
)

SELECT
    band_day_id,
    sum(one) AS n,
    sum(level) AS level_sum,
    sum(level * level) AS level_squares,
    max(level) FILTER (WHERE one = 1) AS level_highest,
    sum(margin) AS margin_sum,
    sum(margin * margin) AS margin_squares,
    sum(pace) AS speed_sum,
    sum(pace * pace) AS speed_squares,
    sum(pace * level) AS speed_level_sum,
    band_day_id // getvariable('band_count') AS regime_day_id,
    band_day_id % getvariable('band_count') AS band_number
FROM rounded
GROUP BY band_day_id;

-- The same with their names. Few rules need those, and to copy them costs more than to join them.
CREATE VIEW daily_sums AS
SELECT
    * REPLACE (least(regime_days.recordings, bare_sums.n) AS recordings),
    hash(regime_days.regime_id, bands.band_id) AS rolling_id,
    hash(rolling_id, regime_days.reference_from) AS reference_id
FROM bare_sums
INNER JOIN regime_days USING (regime_day_id)
INNER JOIN bands USING (band_number);

-- The earlier months' rows that a baseline can still hold.
CREATE TABLE earlier_sums AS
SELECT
    *,
    hash(hash(machine, sensor, state, mounting, repaired_at), hash(domain, band)) AS rolling_id,
    hash(rolling_id, reference_from) AS reference_id
FROM earlier_daily_levels
QUALIFY
    in_reference OR getvariable('rolling_days')
    >= row_number() OVER (PARTITION BY rolling_id, in_rolling ORDER BY day DESC);

CREATE MACRO co_moment(products, one_sum, other_sum, n) AS
(products - one_sum * other_sum / n) / 1e4;

-- One row per row of daily sums: the baseline of that day and the `days_before` that came before.
CREATE MACRO running_baseline(sums, stretch, days_before) AS TABLE
    WITH totals AS (
        SELECT
            stretch AS stretch_id,
            day,
            known_good,
            least(row_number() OVER so_far, days_before + 1) AS days,
            sum(COLUMNS('^n$|^recordings$|_sum$|_squares$')) OVER so_far,
            sum(round(daily.level_squares - squared(daily.level_sum) / daily.n)) OVER so_far / 1e4
                AS within_days
        FROM query_table(sums) AS daily
        WINDOW so_far AS (PARTITION BY stretch ORDER BY day ROWS days_before PRECEDING)
    ),

    moments AS (
        SELECT
            *,
            greatest(n - 1, 1) AS freedom,
            greatest(co_moment(level_squares, level_sum, level_sum, n), 0) AS level_moment,
            greatest(co_moment(margin_squares, margin_sum, margin_sum, n), 0) AS margin_moment,
            greatest(co_moment(speed_squares, speed_sum, speed_sum, n), 0) AS speed_moment,
            co_moment(speed_level_sum, speed_sum, level_sum, n) AS cross_moment
        FROM totals
    )

    SELECT
        COLUMNS('^(stretch_id|days?|known_good|n|recordings)$'),
        level_sum / n / 100 AS mean_db,
        margin_sum / n / 100 AS margin_db,
        speed_sum / n / 100 AS speed,
        2 * sqrt(speed_moment / n) + like_speed_percent() AS speed_reach,
        -- dB for each percent of speed, shrunk towards none unless the speeds spread over about 1%.
        cross_moment / (speed_moment + n) AS slope,
        sqrt(level_moment / freedom) AS sd_db,
        sqrt(margin_moment / freedom) AS margin_sd_db,
        sqrt(
            greatest(level_moment - slope * (2 * cross_moment - slope * speed_moment), 0) / freedom
        )
            AS fit_sd_db,
        -- The share of the variance that lies between days, which no averaging takes away.
        greatest(1 - within_days / greatest(n - days, 1) / nullif(squared(sd_db), 0), 0)
            AS between_days
    FROM moments;
