-- From a series' daily sums to its baseline.

CREATE TYPE baseline_kind AS ENUM('reference', 'rolling');

CREATE MACRO ready_recordings() AS 10;
-- With fewer observations than this, a baseline borrows spread from the machine's others.
CREATE MACRO settled_n() AS 30;

CREATE MACRO co_moment(products, one_sum, other_sum, n) AS
(products - one_sum * other_sum / n) / 1e4;

-- One row per row of a table of daily sums: the statistics of that day and the `days_before`
-- before it that have rows in the same stretch.
CREATE MACRO running_statistics(sums, stretch, days_before) AS TABLE
    WITH totals AS (
        SELECT
            stretch AS stretch_id,
            sensor_band_id,
            day,
            known_good,
            least(row_number() OVER so_far, days_before + 1) AS days,
            sum(n) OVER so_far AS n,
            sum(recordings) OVER so_far AS recordings,
            sum(level_sum) OVER so_far AS level_sum,
            sum(level_squares) OVER so_far AS level_squares,
            sum(margin_sum) OVER so_far AS margin_sum,
            sum(round(daily.level_squares - squared(daily.level_sum) / daily.n))
                OVER so_far
                AS level_within,
            sum(round(daily.margin_squares - squared(daily.margin_sum) / daily.n))
                OVER so_far
                AS margin_within,
            sum(margin_squares) OVER so_far AS margin_squares,
            sum(speed_sum) OVER so_far AS speed_sum,
            sum(speed_squares) OVER so_far AS speed_squares,
            sum(speed_level_sum) OVER so_far AS speed_level_sum
        FROM query_table(sums) AS daily
        WINDOW so_far AS (PARTITION BY stretch ORDER BY day ROWS days_before PRECEDING)
    ),

    moments AS (
        SELECT
            *,
            co_moment(level_squares, level_sum, level_sum, n) AS level_moment,
            co_moment(margin_squares, margin_sum, margin_sum, n) AS margin_moment,
            greatest(co_moment(speed_squares, speed_sum, speed_sum, n), 0) AS speed_moment,
            co_moment(speed_level_sum, speed_sum, level_sum, n) AS cross_moment,
            -- Shrunk towards none unless the speeds spread over more than about 1%.
            cross_moment / (speed_moment + n) AS slope
        FROM totals
    )

    SELECT
        stretch_id,
        sensor_band_id,
        day,
        known_good,
        days,
        n,
        recordings,
        level_sum / n / 100 AS mean_db,
        margin_sum / n / 100 AS margin_db,
        speed_sum / n / 100 AS speed,
        sqrt(speed_moment / n) AS speed_sd,
        slope,
        greatest(level_moment, 0) / greatest(n - 1, 1) AS level_variance,
        greatest(margin_moment, 0) / greatest(n - 1, 1) AS margin_variance,
        greatest(level_moment - slope * (2 * cross_moment - slope * speed_moment), 0)
        / greatest(n - 1, 1) AS fit_variance,
        -- What is left when the scatter within days is taken away.
        greatest(level_variance - level_within / greatest(n - days, 1) / 1e4, 0) AS level_between,
        greatest(margin_variance - margin_within / greatest(n - days, 1) / 1e4, 0) AS margin_between
    FROM moments;

CREATE MACRO blended_sd(own, borrowed, n) AS
sqrt(if(n < settled_n() AND borrowed IS NOT NULL, ((n - 1) * own + 10 * borrowed) / (n + 9), own));

-- One row per day and series: the baseline that the latest earlier day of `statistics` gives.
CREATE MACRO baselines_from(statistics, stretch, kind) AS TABLE
    WITH earlier AS (
        SELECT
            today.series_day_id,
            today.regime_day_id,
            today.band_number,
            today.machine_id,
            today.domain,
            today.day AS scored_day,
            known.*
        FROM daily_sums AS today
        ASOF INNER JOIN query_table(statistics) AS known
            ON stretch = known.stretch_id AND today.day > known.day
    ),

    borrowed AS (
        SELECT
            earlier.series_day_id,
            lender.level_variance,
            lender.margin_variance,
            lender.fit_variance
        FROM (
            SELECT * FROM earlier
            WHERE n < settled_n()
        ) AS earlier
        ASOF INNER JOIN settled_spreads AS lender
            ON earlier.sensor_band_id = lender.sensor_band_id AND earlier.scored_day > lender.day
    ),

    spread AS (
        SELECT
            own.*,
            own.recordings >= ready_recordings()
            AND own.scored_day > second_days.second_day AS is_ready,
            -- The envelope's floor rises with any roughness, so there only the margin counts.
            if(own.domain = 'envelope', 0, greatest(1 - power_of(-own.margin_db), 0)) AS tone_share,
            blended_sd(own.level_variance, borrowed.level_variance, own.n) AS level_sd_db,
            blended_sd(own.margin_variance, borrowed.margin_variance, own.n) AS margin_sd_db,
            blended_sd(own.fit_variance, borrowed.fit_variance, own.n) AS fit_sd_db
        FROM earlier AS own
        LEFT JOIN borrowed USING (series_day_id)
        INNER JOIN second_days USING (machine_id)
    )

    SELECT
        series_day_id,
        regime_day_id,
        band_number,
        kind::baseline_kind AS kind,
        n,
        known_good,
        is_ready,
        mean_db,
        -- The floor keeps a very steady band from scoring high on a change that nobody could hear.
        greatest(level_sd_db, 0.5) AS sd_db,
        mean_db - margin_db AS floor_db,
        tone_share,
        speed,
        2 * speed_sd + 0.5 AS speed_reach,
        slope,
        fit_sd_db,
        -- Few observations and few days both understate the scatter to come.
        (tone_share * fit_sd_db + (1 - tone_share) * margin_sd_db) * (1 + 3 / n) AS scatter_db,
        -- The scatter of a day's worth of observations. It takes a week to know how days differ.
        if(
            days < 7,
            scatter_db,
            least(scatter_db, sqrt(
                2 * (tone_share * level_between + (1 - tone_share) * margin_between)
                + squared(scatter_db) / 3
            ))
        ) AS day_scatter_db,
        1 + 0.5 / days AS youth
    FROM spread;
