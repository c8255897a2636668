-- One row per day, sensor, state and mounting: what was recorded, and whether the sensor seems to
-- have moved. A fault only adds sound, and a hall leaves the machine's tones alone. A sensor that
-- moves changes all the tones together, or recolours tones and noise alike.
CREATE TABLE sensor_days AS
WITH changes AS (
    SELECT
        hash(regime_days.sensor_id, regime_days.mounting) AS mounting_id,
        today.day,
        today.n,
        baseline.kind,
        bands.family,
        bands.source_number,
        bands.band_number,
        today.domain = 'order' AS is_tone,
        if(is_tone, today.level_db - baseline.mean_db, today.floor_db - baseline.floor_db)
        - speed_effect_db(baseline, today.speed) AS change_db,
        -- A day's mean scatters less than its observations do, but days differ too.
        judging_sd_db(baseline, today.speed, baseline.scatter_db, 0.8)
        * sqrt(0.4 + 0.6 / today.n) AS sd_db,
        expected_share(baseline, today.speed, today.floor_db) AS share,
        change_db - 10 * log10(share) AS band_rise_db,
        if(is_tone, tone_change_db(band_rise_db, baseline.tone_share / share), change_db)
            AS own_change_db,
        -- A tone under a louder hall is measured less surely.
        if(is_tone, greatest(1, sqrt(share)), 1) AS blur,
        own_change_db / greatest(sd_db * blur, if(is_tone, 0, baseline.fit_sd_db * 0.7), 1) AS z
    FROM both_baselines AS baseline
    INNER JOIN daily_means AS today USING (series_day_id)
    INNER JOIN regime_days ON today.regime_day_id = regime_days.regime_day_id
    INNER JOIN bands ON today.band_number = bands.band_number
    WHERE
        baseline.is_ready
        AND NOT today.collides
        AND (today.domain = 'frequency' OR (today.domain = 'order' AND baseline.tone_share > 0.6))
),

sources AS (
    SELECT
        mounting_id,
        day,
        kind,
        is_tone,
        family,
        quantile_disc(own_change_db, 0.5) AS change_db,
        median(sd_db) AS sd_db
    FROM changes
    GROUP BY mounting_id, day, kind, is_tone, family, source_number
),

gains AS (
    SELECT
        mounting_id,
        day,
        kind,
        median(change_db) FILTER (WHERE NOT is_tone) AS noise_db,
        shared_change(
            quantile_disc(change_db, [0, 0.5, 0.501, 1]) FILTER (WHERE is_tone),
            coalesce(bool_or(family != 'shaft'), FALSE),
            noise_db
        ) AS gain_db,
        greatest(3, 2 * median(sd_db)) AS least_gain_db
    FROM sources
    GROUP BY mounting_id, day, kind
),

-- A tone falls by its band's level, over all the day's states. The level of a weak tone alone, or
-- in one recording, scatters too much.
tone_falls AS (
    SELECT
        mounting_id,
        day,
        kind,
        count(*) AS tones,
        count(*) FILTER (WHERE z < -2.5) AS tones_fell
    FROM (
        SELECT
            mounting_id,
            day,
            kind,
            weighted_avg(band_rise_db / greatest(sd_db * blur, 1), n) AS z
        FROM changes
        WHERE is_tone
        GROUP BY mounting_id, day, kind, band_number
    ) AS each_tone
    GROUP BY ALL
),

colours AS (
    SELECT
        mounting_id,
        day,
        kind,
        count(DISTINCT band_number) FILTER (WHERE NOT is_tone AND z < -2.5) AS noise_fell,
        count(DISTINCT band_number) FILTER (WHERE NOT is_tone AND z > 2.5) AS noise_rose,
        -- As standard deviations. A fault's few lines leave a median deviation alone.
        1.48 * mad(z) FILTER (WHERE is_tone) AS tone_spread,
        1.48 * mad(z) FILTER (WHERE NOT is_tone) AS noise_spread,
        1.48 * greatest(
            mad(own_change_db) FILTER (WHERE is_tone), mad(own_change_db) FILTER (WHERE NOT is_tone)
        ) AS spread_db,
        coalesce(median(change_db) FILTER (WHERE is_tone), median(change_db)) AS typical_db,
        least(quantile_disc(change_db, 0.1), quantile_disc(change_db, 0.1) FILTER (WHERE is_tone))
            AS low_db,
        greatest(
            quantile_disc(change_db, 0.9), quantile_disc(change_db, 0.9) FILTER (WHERE is_tone)
        ) AS high_db
    FROM changes
    GROUP BY mounting_id, day, kind
),

moves AS (
    SELECT
        mounting_id,
        day,
        kind,
        spread_db,
        CASE
            -- With no tones to go by, a rise may be the hall.
            WHEN tones > 0 AND gain_db > least_gain_db
                THEN format('all its sound rose by about {:.0f} dB', greatest(typical_db, gain_db))
            WHEN gain_db < -least_gain_db * if(tones > 0, 1, 2)
                THEN format('all its sound fell by about {:.0f} dB', -least(typical_db, gain_db))
            WHEN high_db - low_db < 3.5 THEN NULL
            WHEN
                tones_fell >= greatest(2, tones / 6)
                OR (
                    tones >= 5
                    AND least(tone_spread, noise_spread) > 0.9
                    AND tone_spread * noise_spread > 1.6
                )
                OR least(noise_fell, noise_rose) >= 4
                THEN format('its sound changed colour, by {:+.0f} to {:+.0f} dB', low_db, high_db)
        END AS change
    FROM gains
    INNER JOIN colours USING (mounting_id, day, kind)
    LEFT JOIN tone_falls USING (mounting_id, day, kind)
),

verdicts AS (
    SELECT
        mounting_id,
        day,
        max(change) FILTER (WHERE kind = 'rolling') AS sudden_change,
        max(change) FILTER (WHERE kind = 'reference') AS lasting_change,
        round(max(spread_db), 2) AS spread_db
    FROM moves
    GROUP BY ALL
),

ready AS (
    SELECT
        regime_id,
        day,
        TRUE AS is_ready
    FROM regime_days
    WHERE regime_day_id IN (
        SELECT baseline.regime_day_id FROM both_baselines AS baseline
        WHERE baseline.kind = 'rolling' AND baseline.is_ready
    )
),

recent AS (
    SELECT
        *,
        -- With no tachometer or log, a dead microphone looks like a stopped machine.
        running != 'stopped'
        OR coalesce(starts_with(sensor_problem, 'dead'), FALSE) AS should_sound,
        hash(machine, sensor, state, mounting, repaired_at) AS regime_id,
        hash(hash(machine, sensor), mounting) AS mounting_id
    FROM observations
    WHERE day >= getvariable('since')
)

SELECT
    recent.machine,
    recent.sensor,
    recent.state,
    recent.mounting,
    day,
    max(recent.observed_at) AS last_observed_at,
    max(recent.observed_at) FILTER (WHERE recent.should_sound) AS last_running_at,
    max(recent.observed_at) FILTER (WHERE recent.scored) AS last_scored_at,
    max(recent.observed_at) FILTER (WHERE recent.scored AND ready.is_ready) AS last_compared_at,
    count(*) FILTER (WHERE recent.should_sound) AS running,
    count(recent.sensor_problem) FILTER (WHERE recent.should_sound) AS problems,
    (max(recent.observed_at, 3) FILTER (
        WHERE recent.should_sound AND recent.sensor_problem IS NOT NULL
    ))[3] AS third_last_problem_at,
    max(recent.observed_at) FILTER (
        WHERE recent.should_sound AND recent.sensor_problem IS NULL
    ) AS last_sound_at,
    arg_max(recent.sensor_problem, recent.observed_at) FILTER (WHERE recent.should_sound)
        AS sensor_problem,
    max(verdicts.sudden_change) AS sudden_change,
    max(verdicts.lasting_change) AS lasting_change,
    max(verdicts.spread_db) AS spread_db
FROM recent
LEFT JOIN ready USING (regime_id, day)
LEFT JOIN verdicts USING (mounting_id, day)
GROUP BY recent.machine, recent.sensor, recent.state, recent.mounting, day;
