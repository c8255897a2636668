CREATE TYPE domain_name AS ENUM('order', 'envelope', 'frequency');
CREATE TYPE family_name AS ENUM(
    'shaft', 'blade', 'gear', 'outer_race', 'inner_race', 'rolling_element', 'cage'
);

-- One row per band: what its number stands for. A number holds for this batch, and a hash for all.
CREATE TABLE bands AS
SELECT
    * REPLACE (domain::domain_name AS domain, family::family_name AS family),
    hash(numbered_bands.domain, numbered_bands.band) AS band_id,
    hash(numbered_bands.family, numbered_bands.component) AS family_id,
    -- Tones with one source change together.
    dense_rank() OVER (ORDER BY family, component, band = '1x')::INTEGER AS source_number
FROM numbered_bands;

SET VARIABLE band_count = (SELECT count(*)::INTEGER FROM bands);

-- The rows to be scored. There are many, so they hold numbers only, and join on one small whole
-- number at a time. Names are joined to the few that matter.
CREATE VIEW readings AS
SELECT
    numbered_readings.*,
    scored.regime_day_id * getvariable('band_count')
    + numbered_readings.band_number AS series_day_id,
    scored.speed,
    scored.pace,
    scored.is_learnt
FROM numbered_readings
INNER JOIN scored_observations AS scored USING (observation_id);
