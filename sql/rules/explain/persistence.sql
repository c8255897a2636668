-- One row per detection: the bands' findings, and the model's scores with its threshold as
-- evidence.
CREATE TEMP TABLE detections AS
SELECT * EXCLUDE (month) FROM stored.findings
UNION ALL BY NAME
SELECT
    COLUMNS('^(machine|sensor|path|observed_at)$'),
    'unexplained' AS fault,
    '' AS part,
    'model' AS measure,
    'model' AS basis,
    round(evidence_score() * model.score / threshold, 3) AS day_score,
    day_score AS score,
    round(driver_hz[1]::DOUBLE, 1) AS centre_hz,
    round(driver_db[1]::DOUBLE, 2) AS rise_db,
    round(-list_min(driver_db)::DOUBLE, 2) AS fall_db,
    list_max(driver_db) <= 0 AS only_falls,
    0 AS strength_db
FROM stored.model_scores AS model
WHERE getvariable('with_model') AND model.score >= threshold * model_quiet_share();

-- What two thirds of the latest bins reached. Bins that are not listed scored nothing.
CREATE TEMP MACRO reached(scores, bins) AS
coalesce(list_reverse_sort(scores)[round(bins * lasting_share())::INTEGER], 0);

-- One row per time bin, sensor, measure and fault that shows: how far it has lasted. This one rule
-- serves every measure.
CREATE TEMP TABLE departures AS
WITH by_bin AS (
    SELECT
        machine,
        sensor,
        repaired_at,
        bin_at,
        measure,
        fault,
        part,
        coalesce(component, '') AS component,
        sum(score) AS score,
        sum(day_score) AS day_score,
        median(whole_rise_db) AS whole_rise_db,
        median(clear_lines) AS clear_lines,
        median(offset_percent) AS offset_percent,
        count(*) FILTER (WHERE grade = 'candidate') AS candidates,
        count(*) FILTER (WHERE fault = 'high_vibration' AND score >= gross_score()) AS shakings,
        max({
            'score': day_score,
            'path': path,
            'basis': basis,
            'band': band,
            'rise_db': rise_db,
            'fall_db': fall_db,
            'strength_db': strength_db,
            'centre_hz': centre_hz, 'series_hz': series_hz, 'series_order': series_order,
            'level_db': level_db, 'miss_bins': miss_bins, 'runner_up': runner_up
        }) AS line
    FROM detections
    INNER JOIN binned_observations USING (machine, sensor, path, observed_at)
    INNER JOIN sensors USING (machine, sensor)
    -- Where a machine may be standing, missing sound is no news, and nor are knocks in the air.
    WHERE (
        may_stand AND (only_falls OR (band = 'impulsiveness_with_knocks' AND NOT sensors.is_felt))
    ) IS NOT TRUE
    GROUP BY ALL
),

averaged AS (
    SELECT
        * REPLACE (
            round(score / observations, 3) AS score, round(day_score / observations, 3) AS day_score
        ),
        hash(machine, sensor, repaired_at, measure, fault, component) AS track_id
    FROM by_bin
    INNER JOIN bins USING (machine, sensor, repaired_at, bin_at)
)

SELECT
    *,
    -- A fault may show under one load alone. Then it keeps returning, or lasts in its own state.
    -- To the model, a hall's different noises are all one, and keep returning too.
    least(
        if(measure = 'model', 0, score),
        reached(list(score) OVER (track RANGE returning_bins() - 1 PRECEDING), faint_bins())  -- noqa
    ) AS returning_score,
    greatest(
        greatest(
            reached(list(score) OVER (track RANGE gross_bins() - 1 PRECEDING), gross_bins()),  -- noqa
            returning_score
        ) * evidence_score() / gross_score(),
        reached(list(score) OVER (track RANGE evidence_bins() - 1 PRECEDING), evidence_bins()),  -- noqa
        reached(list(score) OVER in_state, evidence_bins()),
        reached(list(day_score) OVER last_dozen, faint_bins())
    ) AS lasting_score,
    -- A machine may fail within one bin, so gross vibration is watched at once.
    shakings >= least(observations, gross_bins()) OR returning_score >= evidence_score()
    OR count(*) FILTER (WHERE 2 * candidates >= observations OR score >= evidence_score())
        OVER last_dozen
    >= faint_bins() * steady_share() AS is_candidate
FROM averaged
WINDOW
    track AS (PARTITION BY track_id ORDER BY bin),
    in_state AS (
        PARTITION BY track_id, setting ORDER BY setting_bin RANGE evidence_bins() - 1 PRECEDING  -- noqa
    ),
    last_dozen AS (track RANGE faint_bins() - 1 PRECEDING)  -- noqa: PRS
-- Most detections are stray.
QUALIFY
    is_candidate OR lasting_score >= evidence_score()
    OR count(*) OVER (track RANGE BETWEEN evidence_bins() PRECEDING AND evidence_bins() FOLLOWING) > 1;  -- noqa
