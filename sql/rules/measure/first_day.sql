-- A regime's first day has no earlier one, so its overall level is compared with its first
-- recordings, or with the day so far if running in has lowered that. A microphone's first
-- recordings may be of a standing machine, unless the shaft was seen to turn.
INSERT INTO detections BY NAME
WITH opened AS (
    SELECT
        *,
        row_number() OVER in_turn <= gross_bins() AS is_opening,
        median(level_db) OVER in_turn AS so_far_db
    FROM scored_observations
    INNER JOIN numbered_readings USING (observation_id)
    INNER JOIN bands USING (band_number)
    WHERE
        measure = 'level' AND day = regime_began AND in_baseline AND is_learnt AND NOT known_good
    WINDOW in_turn AS (PARTITION BY regime_id ORDER BY observed_at, path)
)

SELECT
    COLUMNS('^(observation_id|fault|measure|domain|band|centre_hz|level_db)$'),
    'opening' AS basis,
    level_db - least(so_far_db, median(level_db) FILTER (WHERE is_opening) OVER regime)
    - speed_law_db_per_percent()
    * greatest(speed - median(speed) FILTER (WHERE is_opening) OVER regime, 0) AS rise_db,
    evidence_score() * rise_db / if(is_felt, vibration_rise_db(), gross_rise_db()) AS score,
    score AS day_score
FROM opened
WINDOW regime AS (PARTITION BY regime_id)
QUALIFY score >= evidence_score() AND (
    is_felt
    OR bool_and(speed_source NOT IN ('stated', 'none')) FILTER (WHERE is_opening) OVER regime
);

UPDATE scored_observations SET is_learnt = FALSE
WHERE observation_id IN (
    SELECT gross.observation_id FROM detections AS gross
    WHERE gross.basis = 'opening' AND gross.rise_db >= gross_rise_db()
);
