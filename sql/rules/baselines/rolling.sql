-- The rolling baseline: the latest days that did not stand out against the reference. Only days
-- with recordings count, so a state that returns after months finds what was known.
CREATE TABLE learnt_days AS
WITH risen AS (
    SELECT
        band_day_id,
        today.regime_day_id,
        today.measure = 'tones' AS is_tone,
        today.speed_sum / today.n / 100 - reference.speed AS faster,
        abs(today.level_sum / today.n / 100 - reference.mean_db - reference.slope * faster)
            AS change_db,
        today.known_good OR reference.is_ready IS NOT TRUE
        OR day_departure_db(
            change_db, today.level_squares, today.level_sum, today.n, reference.sd_db
        ) < learnt_db(reference.fit_sd_db, today.n) AS is_usual,
        least(new_speed_sd_db(faster, reference.speed_reach), CASE
            WHEN NOT is_coloured(today.domain, today.band) THEN 0
            WHEN today.measure = 'spectrum'
                THEN third_speed_sd_db(faster, today.margin_sum / today.n / 100 - margin_db)
        END) AS speed_sd_db,
        is_tone AND power_of(-reference.margin_db) < 1 - clear_tone_share() AS is_clear
    FROM daily_sums AS today
    LEFT JOIN all_baselines AS reference USING (band_day_id)
    WHERE today.recordings > 0
),

-- At a new speed a room colours each tone anew. The day's clear tones show by how much.
colourings AS (
    SELECT
        regime_day_id,
        median(change_db) AS colouring_db
    FROM risen
    WHERE is_clear AND speed_sd_db > 0
    GROUP BY regime_day_id
    HAVING count(*) > fewest_other_tones()
)

SELECT
    band_day_id,
    band_day_id IN (SELECT chosen.band_day_id FROM reference_sums AS chosen) IS TRUE
        AS in_reference,
    is_usual OR speed_sd_db > 0 AND change_db < least(
        learnt_within_db() + 2 * speed_sd_db,
        if(is_tone, evidence_score() * colouring_db, NULL)
    ) AS in_rolling
FROM risen
LEFT JOIN colourings USING (regime_day_id);

CREATE VIEW daily_levels AS FROM daily_sums INNER JOIN learnt_days USING (band_day_id);

CREATE VIEW rolling_sums AS
FROM (
    FROM daily_levels
    UNION ALL BY NAME
    FROM earlier_sums
)
WHERE in_rolling;

CREATE VIEW running_rolling AS
FROM running_baseline('rolling_sums', rolling_id, getvariable('rolling_days') - 1);

INSERT INTO all_baselines FROM baseline_in_force('running_rolling', rolling_id, 'rolling');

CREATE VIEW baselines AS
SELECT
    daily_sums.* EXCLUDE (n),
    all_baselines.kind,
    all_baselines.n,
    round(all_baselines.mean_db, 3) AS mean_db,
    round(greatest(all_baselines.sd_db, least_band_sd_db()), 3) AS sd_db,
    all_baselines.is_ready
FROM all_baselines
INNER JOIN daily_sums USING (band_day_id)
WHERE all_baselines.kind IN ('reference', 'rolling');
