-- One row per observation: its envelope's strongest series, the unnamed one's sidebands, its line
-- at 1×, and its impulsiveness.
CREATE TABLE envelope_context AS
SELECT
    observation_id,
    max(level_db - floor_db) FILTER (WHERE band = 'strongest_series') AS strongest_db,
    max(level_db - floor_db) FILTER (WHERE band = 'unnamed_series_sidebands') AS sidebands_db,
    max(level_db - floor_db) FILTER (WHERE band = '1x') AS shaft_db,
    max(level_db) FILTER (WHERE band = 'impulsiveness') AS impulsiveness_db
FROM numbered_readings
INNER JOIN bands USING (band_number)
WHERE
    domain = 'envelope'
    AND band IN ('strongest_series', 'unnamed_series_sidebands', '1x', 'impulsiveness')
GROUP BY observation_id;

-- Bearing damage that needs no history: envelope series that stand above the floor. Healthy
-- bearings show plain tones, and even a few envelope lines. Damage makes impacts, whose harmonics
-- go on. One row per observation and series.
CREATE TABLE detections AS
WITH lines AS (
    SELECT
        *,
        level_db - floor_db AS margin_db
    FROM numbered_readings
    INNER JOIN bands USING (band_number)
    WHERE
        measure = 'impacts' AND coalesce(sideband, 0) = 0 AND harmonic >= 1 AND NOT collides
        -- A belt's joint beats in health too.
        AND family != 'belt'
),

series AS (
    SELECT
        observation_id,
        fault,
        component,
        sideband IS NULL AS is_broad,
        arg_min({ 'band': band, 'hz': centre_hz, 'series_hz': centre_hz / harmonic }, harmonic)
            AS line,
        avg(margin_db) FILTER (WHERE harmonic <= series_lines()) AS rise_db,
        max(margin_db, 3)[-1] AS third_db,
        max(scatter_db) AS scatter_db,
        -- A broken cage knocks once a turn. A smooth swell at that rate, whose harmonics fade, is a
        -- damaged ball riding through the load zone.
        fault = 'cage'
        AND arg_max(harmonic, margin_db) = 1
        AND avg(margin_db) FILTER (WHERE harmonic > 3)
        < avg(margin_db) FILTER (WHERE harmonic <= 3) * swell_fade_share() AS is_swell
    FROM lines
    GROUP BY observation_id, fault, component, is_broad
    HAVING count(*) FILTER (WHERE harmonic <= series_lines()) >= 2 AND rise_db > 0
)

SELECT
    observation_id,
    if(is_swell, 'rolling_element', fault) AS fault,
    component,
    'impacts' AS measure,
    'envelope' AS domain,
    'floor' AS basis,
    line.band,
    line.hz AS centre_hz,
    line.series_hz,
    NULL::DOUBLE AS level_db,
    NULL::DOUBLE AS miss_bins,
    NULL::DOUBLE AS offset_percent,
    NULL::INTEGER AS clear_lines,
    rise_db,
    CASE
        WHEN is_broad THEN broad_peak_margin_db()
        WHEN is_swell THEN series_margin_db()
        -- A dense comb has lines at any order, so a series must be the strongest, or very clear.
        WHEN
            fault = 'cage' OR strongest_db > rise_db + naming_lead_db()
            THEN clear_series_margin_db()
        ELSE series_margin_db()
    END AS needed_db,
    evidence_score() * least(
        least(rise_db, 2 * third_db) / needed_db,
        -- The margin in the noise's standard deviations, after Wilson and Hilferty.
        30 / ln(10) / scatter_db * (power_of(rise_db / 3) - 1) / over_noise_score()
    ) AS score,
    score AS day_score,
    0::DOUBLE AS peak_score
FROM series
LEFT JOIN envelope_context USING (observation_id)
WHERE score >= faint_score();

ALTER TABLE detections DROP COLUMN needed_db;

-- The same for a series of no declared part, and for an accelerometer that knocks without one.
INSERT INTO detections BY NAME
SELECT
    COLUMNS('^(observation_id|fault|measure|domain|band|centre_hz|level_db)$'),
    'floor' AS basis,
    centre_hz AS series_hz,
    level_db - floor_db AS rise_db,
    evidence_score() * if(
        measure = 'knocking',
        kurtosis_of(level_db) / knocking_kurtosis(),
        rise_db / searched_series_margin_db()
    ) AS day_score,
    if(needs_a_day, 0, day_score) AS score
FROM numbered_readings
INNER JOIN bands USING (band_number)
INNER JOIN scored_observations USING (observation_id)
WHERE (measure = 'series' OR (measure = 'knocking' AND is_felt)) AND day_score >= evidence_score();

-- A wheel whose mean turn knocks. A tachometer's pulse that leaks into the sensor does that too, so
-- without history the recording itself must also knock.
INSERT INTO detections BY NAME
SELECT
    COLUMNS('^(observation_id|fault|component|domain|band|centre_hz|level_db)$'),
    'impacts' AS measure,
    'floor' AS basis,
    centre_hz AS series_hz,
    level_db AS rise_db,
    evidence_score() * kurtosis_of(level_db) / knocking_kurtosis() AS score,
    score AS day_score
FROM numbered_readings
INNER JOIN bands USING (band_number)
SEMI JOIN envelope_context AS whole
    ON
        numbered_readings.observation_id = whole.observation_id
        AND whole.impulsiveness_db >= impulsiveness_rise_db()
WHERE measure = 'tooth' AND suffix(band, '_tooth') AND NOT collides AND score >= evidence_score();
