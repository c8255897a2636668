-- One row per band and baseline that readings are compared with. Until its own is ready, a regime's
-- overall level is still compared with the days so far.
CREATE TABLE yardsticks AS
SELECT
    baseline.*,
    row_number() OVER ()::INTEGER AS yardstick_id,
    list_position(['reference', 'rolling', 'before_repair', 'earlier'], baseline.kind)
        AS kind_number,
    today.cause_id,
    baseline.kind = 'rolling' AS is_rolling,
    today.measure = 'spectrum' AS is_spectrum,
    today.measure = 'level' AS is_level,
    baseline.kind = 'earlier' AND today.measure IN ('tones', 'spectrum') AS is_unlike,
    -- Whitening leaves the envelope free of gain and colouring. Only its margin counts.
    today.domain = 'envelope' AS is_whitened,
    CASE
        WHEN is_whitened THEN 0
        WHEN today.domain = 'frequency' THEN 1
        ELSE greatest(1 - power_of(-baseline.margin_db), 0)
    END AS tone_share,
    (tone_share * baseline.fit_sd_db + (1 - tone_share) * baseline.margin_sd_db)
    * (1 + young_observations() / baseline.n) AS scatter_db,
    -- Sidebands and third octaves are so many that in every recording some stand high by chance.
    (today.sideband != 0 OR is_spectrum) AND (
        today.level_sum / today.n / 100 - baseline.mean_db
        > evidence_score() * scatter_db / sqrt(today.n) AND today.n > 0
    ) IS NOT TRUE AS may_be_chance,
    -- The scatter of a dozen recordings together. Those bands earn it by being up all day.
    scatter_db * if(
        baseline.days < settled_days() OR may_be_chance,
        1,
        least(1, sqrt(2 * baseline.between_days + 1 / 3))
    ) AS day_scatter_db,
    CASE
        WHEN is_unlike THEN unlike_rise_db() * evidence_score() / candidate_score()
        WHEN is_level AND today.is_felt AND baseline.kind != 'earlier' THEN vibration_rise_db()
        WHEN is_level THEN gross_rise_db()
        WHEN today.measure IN ('knocking', 'tooth') THEN impulsiveness_rise_db()
        WHEN is_spectrum AND today.is_felt THEN vibration_rise_db()
        WHEN baseline.kind IN ('rolling', 'earlier') THEN sudden_rise_db()
        ELSE slow_rise_db()
    END * if(is_level, 1, 1 + young_days() / baseline.days) / evidence_score() AS least_sd_db
FROM all_baselines AS baseline
INNER JOIN daily_sums AS today USING (band_day_id)
WHERE
    (today.sideband IS NOT NULL OR today.measure != 'impacts')
    AND today.fault IS NOT NULL
    AND (baseline.is_ready OR (is_level AND baseline.kind = 'reference'));

CREATE VIEW compared AS
SELECT
    readings.* EXCLUDE (scatter_db),
    baseline.* EXCLUDE (band_day_id, kind, speed),
    readings.speed - baseline.speed AS faster,
    greatest(
        baseline.slope * faster,
        if(is_level AND faster > 0, speed_law_db_per_percent() * faster, NULL)
    )
        AS speed_db,
    readings.level_db - baseline.mean_db - speed_db AS level_rise_db,
    readings.floor_db - baseline.mean_db + baseline.margin_db - speed_db AS floor_rise_db,
    level_rise_db - floor_rise_db AS margin_rise_db
FROM readings
INNER JOIN yardsticks AS baseline USING (band_day_id)
WHERE NOT readings.collides AND (is_whitened AND abs(miss_bins) > edge_bins()) IS NOT TRUE;

-- One row per observation and kind of baseline: the change that all its bands share. A sensor's
-- gain moves tones and noise alike. A hall moves only the noise, and a loose shaft only the tones.
CREATE TABLE shared_changes AS
SELECT
    observation_id,
    kind_number,
    median(tone_rise_db(level_rise_db, floor_rise_db, tone_share))
    FILTER (WHERE NOT is_spectrum) AS tones_db,
    median(floor_rise_db) FILTER (WHERE NOT is_spectrum) AS noise_db,
    greatest(least(tones_db, noise_db), 0) + least(greatest(tones_db, noise_db), 0) AS gain_db,
    greatest(median(level_rise_db) FILTER (WHERE is_spectrum), 0) AS spectrum_db,
    list({ 'cause_id': cause_id, 'db': margin_rise_db })
    FILTER (WHERE NOT is_spectrum AND abs(faster) > speed_reach) AS margins
FROM compared
WHERE tone_share > clear_tone_share() AND NOT is_level
GROUP BY ALL;

-- One row per reading and baseline that has risen. A line should hold its tone, at the shared gain,
-- plus today's floor. So a louder hall neither passes for a fault nor hides one.
CREATE TABLE rises AS
WITH risen AS (
    SELECT
        compared.*,
        level_rise_db - CASE
            WHEN is_level THEN 0
            WHEN is_spectrum THEN spectrum_db
            ELSE
                10
                * log10(
                    tone_share * power_of(coalesce(gain_db, 0))
                    + (1 - tone_share) * power_of(floor_rise_db)
                )
        END AS rise_db
    FROM compared
    LEFT JOIN shared_changes USING (observation_id, kind_number)
    WHERE rise_db > greatest(least_sd_db, day_scatter_db)
    -- A hall's passing noises fall in ever other third octaves, and must not add up.
    AND NOT (is_spectrum AND may_be_chance AND is_learnt)
    -- A machine that may be standing, and whose own sound has gone, hears only its neighbours.
    AND (is_learnt OR is_whitened OR least(tones_db, noise_db, 0) > -learnt_within_db())
)

SELECT
    COLUMNS('^(observation_id|band_number|yardstick_id|level_db|centre_hz|miss_bins|rise_db)$'),
    offset_percent,
    -- At a new speed a room colours each tone anew. Other causes' margins over the floor show by
    -- how much, and so does any part of this rise that its own margin lacks.
    [other.db FOR other IN margins IF other.cause_id != cause_id] AS others_db,
    greatest(list_var_samp(others_db) - squared(scatter_db), 0)
    + squared(greatest(rise_db - margin_rise_db + list_avg(others_db), 0)) AS colouring,
    least(
        if(is_whitened OR is_level, 0, new_speed_sd_db(faster, speed_reach)),
        CASE
            WHEN is_spectrum THEN third_speed_sd_db(faster, margin_rise_db)
            WHEN len(others_db) >= fewest_other_tones() THEN sqrt(colouring)
        END
    ) AS speed_sd_db,
    rise_db / if(is_spectrum AND centre_hz < hum_hz(), hum_scatter_ratio(), 1) AS weighted_db,
    weighted_db / sqrt(squared(greatest(scatter_db, least_sd_db)) + squared(speed_sd_db)) AS z,
    -- With no speed, only third octaves show a machine's tones. So a slow rise counts in full.
    if(has_speed OR is_rolling, weighted_db, rise_db)
    / sqrt(squared(greatest(day_scatter_db, least_sd_db)) + squared(speed_sd_db)) AS day_z
FROM risen
-- Again, since only these few rows need the margins.
LEFT JOIN shared_changes USING (observation_id, kind_number);
