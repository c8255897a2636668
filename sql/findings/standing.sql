-- Evidence that needs no history: one row per observation and bearing series whose envelope lines
-- stand above the floor. Healthy bearings show plain tones, and even one or two envelope lines.
-- Damage makes impacts, whose harmonics go on.

-- How many of noise's own standard deviations a margin is (Wilson and Hilferty).
CREATE MACRO noise_sds(margin_db, scatter_db) AS 13.03 / scatter_db * (power_of(margin_db / 3) - 1);

CREATE VIEW bearing_lines AS
SELECT * FROM bands
WHERE domain = 'envelope' AND family >= 'outer_race'::family_name;

CREATE TABLE standing AS
WITH possible AS (
    SELECT DISTINCT
        observation_id,
        family_id
    FROM (
        SELECT * FROM numbered_readings
        WHERE level_db - floor_db > 2 AND NOT collides
    ) AS raised
    INNER JOIN bearing_lines USING (band_number)
    WHERE sideband IS NULL OR level_db - floor_db > 4
),

lines AS (
    SELECT
        *,
        level_db - floor_db AS margin_db
    FROM readings
    INNER JOIN bearing_lines USING (band_number)
    SEMI JOIN possible USING (observation_id, family_id)
    WHERE coalesce(sideband, 0) = 0 AND harmonic >= 1 AND NOT collides
),

series AS (
    SELECT
        observation_id,
        family,
        component,
        sideband IS NULL AS is_smear,
        max({
            'rise_db': margin_db,
            'band': band,
            'hz': centre_hz,
            'harmonic': harmonic,
            'offset_percent': offset_percent
        }, 3) AS top,
        max(scatter_db) AS scatter_db,
        max(margin_db) FILTER (WHERE harmonic = 1) AS fundamental_db,
        avg(margin_db) FILTER (WHERE harmonic <= 4) AS mean_db,
        avg(margin_db) FILTER (WHERE harmonic > 3)
        < avg(margin_db) FILTER (WHERE harmonic <= 3) / 2 AS fades
    FROM lines
    GROUP BY ALL
    HAVING count(*) FILTER (WHERE harmonic <= 4) >= 2
),

scored AS (
    SELECT
        *,
        top[1] AS first,
        top[2] AS second,
        evidence_score() * if(
            is_smear,
            least(mean_db / 2.5, top[2].rise_db / 1.5, noise_sds(mean_db, scatter_db) / 3.5),
            greatest(
                -- Four harmonics average 7 dB, three are clear and the first nearly leads,
                least(
                    mean_db / 7,
                    1 + (fundamental_db + 3.5 - top[1].rise_db) / 3.5,
                    coalesce(top[3].rise_db, 0) / 4,
                    noise_sds(mean_db, scatter_db) / 3.25
                ),
                -- or two are so strong that no healthy bearing has them, and the first shows.
                least(top[2].rise_db / 13, fundamental_db / 6)
            )
        ) AS score
    FROM series
)

SELECT
    observation_id,
    -- A broken cage knocks once a turn. A smooth swell at that rate is a damaged element riding
    -- through the load zone.
    if(family = 'cage' AND fades, 'rolling_element', family)::family_name AS family,
    component,
    score,
    first,
    second,
    mean_db,
    coalesce(top[3].rise_db, 0) AS third_db,
    scatter_db,
    is_smear
FROM scored
WHERE score >= faint_score();

-- Everything that speaks for a fault. Rules that use history add theirs later.
CREATE TABLE signs AS
SELECT
    observation_id,
    'envelope'::domain_name AS domain,
    'floor' AS basis,
    FALSE AS has_fallen,
    family::VARCHAR AS fault,
    component,
    score,
    0::DOUBLE AS peak_z,
    1::DOUBLE AS day_factor,
    mean_db AS rise_db,
    first.band,
    first.hz AS centre_hz,
    first.hz / first.harmonic AS series_hz,
    first.offset_percent,
    NULL::DOUBLE AS miss_bins,
    NULL::DOUBLE AS level_db,
    first.rise_db AS first_rise_db,
    second.hz AS second_hz,
    second.rise_db AS second_rise_db
FROM standing;
