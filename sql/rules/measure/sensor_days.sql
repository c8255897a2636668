-- One row per day and sensor: what was recorded, and how the whole spectrum has changed.
CREATE TABLE sensor_days AS
WITH changes AS (
    SELECT
        machine,
        sensor,
        day,
        regime_id,
        today.is_felt,
        kind,
        is_spectrum,
        today.n,
        today.recordings,
        fit_sd_db,
        today.level_sum / today.n / 100 - mean_db
        - slope * (today.speed_sum / today.n / 100 - speed) AS level_rise_db,
        level_rise_db - today.margin_sum / today.n / 100 + margin_db AS floor_rise_db,
        -- A third octave's noise without its tones, and a line's tone without its noise.
        if(is_spectrum, floor_rise_db, tone_rise_db(level_rise_db, floor_rise_db, tone_share))
            AS change_db,
        -- Tones cross third octaves as the speed changes, so their slopes would add a ripple.
        (today.level_sum - today.margin_sum) / today.n / 100 - mean_db + margin_db AS plain_db,
        plain_db - lag(plain_db) OVER (
            PARTITION BY regime_day_id, kind, is_spectrum ORDER BY third_number
        ) AS step_db
    FROM yardsticks
    INNER JOIN daily_sums AS today USING (band_day_id)
    WHERE
        kind IN ('reference', 'rolling') AND tone_share > clear_tone_share() AND NOT is_level
        AND today.n > 0
),

-- Ripple is against the reference. The rest is against the rolling baseline, for the seasons' sake.
by_regime AS (
    SELECT
        machine,
        sensor,
        day,
        max(n) AS n,
        max(recordings) > 0 AS is_learnt,
        bool_or(is_felt) AS is_felt,
        median(fit_sd_db) FILTER (WHERE is_spectrum) / sqrt(max(n)) AS error_db,
        median(abs(step_db)) FILTER (WHERE is_spectrum AND kind = 'reference') AS ripple_db,
        median(change_db) FILTER (WHERE NOT is_spectrum AND kind = 'rolling') AS tones_db,
        median(change_db) FILTER (WHERE is_spectrum AND kind = 'reference')
        - greatest(median(change_db) FILTER (WHERE NOT is_spectrum AND kind = 'reference'), 0)
            AS lasting_db,
        -min(change_db + evidence_score() * fit_sd_db / sqrt(n)) FILTER (
            WHERE is_spectrum AND kind = 'rolling'
        ) AS fall_db,
        quantile_cont(change_db, [0.25, 0.5]) FILTER (WHERE is_spectrum AND kind = 'rolling')
            AS noise_db
    FROM changes
    GROUP BY machine, sensor, day, regime_id
    -- A machine that may be standing, and whose own sound has gone, says nothing of its sensor.
    QUALIFY is_learnt OR (
        NOT bool_or(is_learnt) OVER (PARTITION BY machine, sensor, day)
        AND least(tones_db, noise_db[2]) > -learnt_within_db()
    )
),

profiles AS (
    SELECT
        machine,
        sensor,
        day,
        round(weighted_avg(noise_db[2], n), 1) AS change_db,
        round(max(ripple_db), 2) AS ripple,
        if(
            bool_or(is_learnt),
            round(weighted_avg(greatest(lasting_db, noise_db[2] - greatest(tones_db, 0)), n), 1),
            NULL
        ) AS background_db,
        round(weighted_avg(fall_db, n), 1) AS fall_db,
        -- A louder hall has a colour of its own, which leaves the machine's tones alone.
        NOT bool_or(is_felt) AND max(ripple_db - error_db / 2) > uneven_ripple_db()
        AND weighted_avg(noise_db[2], n) <= background_rise_db() AS is_uneven,
        CASE
            WHEN
                max(ripple_db - error_db / 2) > moved_ripple_db()
                OR weighted_avg(noise_db[1] + error_db, n) < -learnt_within_db() THEN 'recoloured'
            WHEN weighted_avg(noise_db[2] - error_db, n) <= background_rise_db() THEN NULL
            WHEN weighted_avg(tones_db, n) > background_rise_db() THEN 'louder'
            ELSE 'noisier'
        END AS change
    FROM by_regime
    GROUP BY ALL
),

recent AS (
    SELECT
        observations.*,
        -- With no tachometer or log, a dead microphone looks like a stopped machine.
        observations.running != 'stopped' OR observations.problem_code = 'dead' AS should_sound,
        scored.shows_lines,
        scored.regime_day_id IN (
            SELECT band_day_id // getvariable('band_count')
            FROM yardsticks
            WHERE is_ready AND kind = 'rolling'
        ) AS is_compared
    FROM observations
    LEFT JOIN scored_observations AS scored USING (machine, sensor, observed_at, path)
    WHERE observations.day >= getvariable('since')
)

SELECT
    machine,
    sensor,
    day,
    max(observed_at) AS last_observed_at,
    max(observed_at) FILTER (WHERE should_sound) AS last_running_at,
    max(observed_at) FILTER (WHERE scored) AS last_scored_at,
    max(observed_at) FILTER (WHERE is_compared) AS last_compared_at,
    arg_max(state, observed_at) FILTER (WHERE scored) AS state,
    arg_max(mounting, observed_at) AS mounting,
    bool_or(shows_lines) AS shows_lines,
    count(*) AS observations,
    count(*) FILTER (WHERE should_sound) AS running,
    count(problem_code) FILTER (WHERE should_sound) AS problems,
    arg_max(problem_code, observed_at) FILTER (WHERE should_sound) AS problem_code,
    arg_max(sensor_problem, observed_at) FILTER (WHERE should_sound) AS sensor_problem,
    arg_max(
        why_not_scored || concat(format('. It ran at {:.0f} rpm', if(steady, NULL, rpm))),
        observed_at
    ) AS why_not_scored,
    any_value(COLUMNS('^(change|change_db|background_db|fall_db|is_uneven)$')),
    any_value(profiles.ripple) AS ripple_db
FROM recent
LEFT JOIN profiles USING (machine, sensor, day)
GROUP BY machine, sensor, day;
