-- One row per band that has moved: how far it stands above each baseline, once the speed, the hall
-- and the sensor's gain are allowed for.

-- The baselines that readings are compared with. Twice a series' day, and one more for the rolling
-- kind, finds each by a single number.
CREATE TABLE yardsticks AS
SELECT
    baseline.* EXCLUDE (series_day_id, regime_day_id, kind, n, known_good, is_ready, sd_db),
    2 * baseline.series_day_id + (baseline.kind = 'rolling')::INTEGER AS yardstick_id,
    bands.domain,
    bands.source_number,
    bands.family != 'shaft' AS is_part,
    least_sd_db(baseline.kind) AS least_db,
    -- No line is judged by less scatter than this.
    greatest(baseline.scatter_db, least_db * baseline.youth) AS least_line_sd_db,
    greatest(least_line_sd_db, baseline.fit_sd_db) AS noise_sd_db
FROM both_baselines AS baseline
INNER JOIN bands USING (band_number)
WHERE baseline.is_ready AND bands.band != 'broadband';

-- One row per reading and kind of baseline. A comparison is an observation's with one kind.
CREATE VIEW compared AS
SELECT
    readings.* EXCLUDE (series_day_id, floor_db, pace, is_learnt),
    kinds.is_rolling,
    2 * readings.observation_id + kinds.is_rolling AS comparison_id,
    baseline.yardstick_id,
    baseline.domain,
    baseline.source_number,
    baseline.is_part,
    baseline.tone_share,
    baseline.noise_sd_db,
    baseline.least_line_sd_db,
    readings.level_db - baseline.mean_db
    - speed_effect_db(baseline, readings.speed) AS level_rise_db,
    readings.floor_db - baseline.floor_db
    - speed_effect_db(baseline, readings.speed) AS floor_rise_db
FROM readings
CROSS JOIN (VALUES (0), (1)) AS kinds (is_rolling)
INNER JOIN yardsticks AS baseline
    ON 2 * readings.series_day_id + kinds.is_rolling = baseline.yardstick_id;

-- One row per comparison: what the sensor's gain and the hall did.
CREATE TABLE surroundings AS
WITH tones AS (
    SELECT
        *,
        share_of_power(tone_share, 1, floor_rise_db) AS share
    FROM compared
    WHERE domain = 'order' AND tone_share > 0.6 AND NOT collides
),

-- What each unrelated source of tones did.
sources AS (
    SELECT
        comparison_id,
        is_part,
        quantile_disc(
            tone_change_db(level_rise_db - 10 * log10(share), tone_share / share), 0.5
        ) AS change_db,
        median(floor_rise_db) AS floor_rise_db
    FROM tones
    GROUP BY comparison_id, source_number, is_part
),

gains AS (
    SELECT
        comparison_id,
        shared_change(
            quantile_disc(change_db, [0, 0.5, 0.501, 1]), bool_or(is_part), median(floor_rise_db)
        ) AS gain_db
    FROM sources
    GROUP BY comparison_id
),

-- Noise that rises over two octaves or less is a source of its own. Wider, or at the low end where
-- halls rumble, it may be the hall.
halls AS (
    SELECT
        comparison_id,
        greatest(median(floor_rise_db), 0) AS hall_db,
        count(*) FILTER (WHERE floor_rise_db > 3) <= 6
        AND coalesce(min(centre_hz) FILTER (WHERE floor_rise_db > 3), 0) > 150 AS is_narrow
    FROM compared
    WHERE domain = 'frequency'
    GROUP BY comparison_id
),

comparisons AS (
    SELECT unnest([2 * observation_id, 2 * observation_id + 1]) AS comparison_id
    FROM scored_observations
)

SELECT
    comparison_id,
    power_of(coalesce(gains.gain_db, 0)) AS gain,
    halls.hall_db,
    halls.is_narrow
FROM comparisons
LEFT JOIN gains USING (comparison_id)
LEFT JOIN halls USING (comparison_id);

CREATE TABLE rises AS
WITH corrected AS (
    SELECT
        compared.*,
        level_rise_db - 10 * log10(share_of_power(tone_share, gain, floor_rise_db)) AS line_rise_db,
        if(domain = 'frequency' AND is_narrow, floor_rise_db - hall_db, NULL) AS noise_rise_db
    FROM compared
    INNER JOIN surroundings USING (comparison_id)
    WHERE NOT collides
),

-- Most bands have not moved by the least that could count, and go no further.
moved AS (
    SELECT
        *,
        coalesce(noise_rise_db > line_rise_db, FALSE) AS is_noise,
        greatest(line_rise_db, noise_rise_db) AS rise_db
    FROM corrected
    WHERE abs(rise_db) > if(is_noise, noise_sd_db, least_line_sd_db)
),

scattered AS (
    SELECT
        moved.*,
        greatest(baseline.scatter_db, (1 - moved.tone_share) * moved.scatter_db) AS own_scatter_db,
        judging_sd_db(baseline, moved.speed, own_scatter_db, baseline.least_db) AS sd_db,
        judging_sd_db(
            baseline,
            moved.speed,
            own_scatter_db * coalesce(baseline.day_scatter_db / nullif(baseline.scatter_db, 0), 1),
            baseline.least_db
        ) AS day_sd_db
    FROM moved
    INNER JOIN yardsticks AS baseline USING (yardstick_id)
),

judged AS (
    SELECT
        *,
        rise_db / (
            -- A low third octave is too narrow to tell a tone from a hump in the hall's noise.
            if(domain = 'frequency' AND centre_hz < 220, 1.5, 1) * if(is_noise, noise_sd_db, sd_db)
        ) AS z
    FROM scattered
    -- A band of noise alone matters only if it has moved, whatever the gain.
    WHERE
        domain = 'frequency'
        OR tone_share > 0.1
        OR abs(level_rise_db - 10 * log10(share_of_power(tone_share, 1, floor_rise_db)))
        > 0.9 * sd_db
),

every_rise AS MATERIALIZED (
    SELECT
        bands.*,
        judged.observation_id,
        judged.speed,
        judged.level_db,
        judged.centre_hz,
        judged.miss_bins,
        judged.offset_percent,
        judged.rise_db,
        judged.z,
        if(bands.domain = 'frequency', 1, judged.sd_db / judged.day_sd_db) AS day_factor,
        if(judged.is_rolling = 1, 'rolling', 'reference') AS basis
    FROM judged
    INNER JOIN bands USING (band_number)
    WHERE judged.z > 1 OR (judged.is_rolling = 0 AND judged.z < -faint_score())
),

-- A band that holds another part's risen line says nothing of its own: a third octave with any
-- fault's tone in it, or a shaft or gear line on which a bearing's impacts fall.
clear_lines AS (
    SELECT DISTINCT
        observation_id,
        domain,
        centre_hz
    FROM every_rise
    WHERE z > 2.5 AND (domain = 'order' OR (domain = 'envelope' AND family != 'shaft'))
)

SELECT every_rise.*
FROM every_rise
ANTI JOIN clear_lines
    ON
        every_rise.observation_id = clear_lines.observation_id
        AND CASE clear_lines.domain
            WHEN 'order'
                THEN
                    every_rise.domain = 'frequency'
                    AND abs(clear_lines.centre_hz / every_rise.centre_hz - 1) < 0.15
            ELSE
                every_rise.domain = 'order'
                AND (
                    every_rise.family = 'gear'
                    OR (every_rise.family = 'shaft' AND every_rise.harmonic > 2)
                )
                -- Within a twentieth of an order.
                AND abs(clear_lines.centre_hz - every_rise.centre_hz)
                < exp(every_rise.speed / 100) / 1200
        END;
