-- The rolling baseline: a series' latest days that did not stand out against the reference.
-- Only days with recordings count, so a state that returns after months finds what was known.

CREATE VIEW daily_means AS
SELECT
    *,
    level_sum / n / 100 AS level_db,
    (level_sum - margin_sum) / n / 100 AS floor_db,
    speed_sum / n / 100 AS speed
FROM daily_sums
WHERE n > 0;

CREATE TABLE days_standing_out AS
SELECT series_day_id
FROM daily_means AS today
INNER JOIN both_baselines AS reference USING (series_day_id)
WHERE
    reference.is_ready
    AND NOT today.known_good
    AND abs(today.level_db - expected_level_db(reference, today.speed, today.floor_db))
    > greatest(
        4,
        judging_sd_db(reference, today.speed, reference.scatter_db, 0) * (1 + 2.5 / sqrt(today.n))
    );

CREATE VIEW learnt_sums AS
SELECT
    daily_sums.*,
    reference_sums.series_day_id IS NOT NULL AS in_reference,
    days_standing_out.series_day_id IS NULL AS in_rolling
FROM daily_sums
LEFT JOIN reference_sums USING (series_day_id)
LEFT JOIN days_standing_out USING (series_day_id)
WHERE daily_sums.n > 0;

CREATE VIEW rolling_sums AS
SELECT * FROM learnt_sums
WHERE in_rolling
UNION ALL BY NAME
SELECT * FROM earlier_sums
WHERE in_rolling;

CREATE VIEW rolling_statistics AS
SELECT * FROM running_statistics('rolling_sums', series_id, getvariable('rolling_days') - 1);

INSERT INTO both_baselines
SELECT * FROM baselines_from('rolling_statistics', series_id, 'rolling');

-- The two tables as they are stored, with names for their numbers.
CREATE VIEW daily_levels AS
SELECT
    learnt_sums.*,
    regime_days.* EXCLUDE (regime_day_id, machine_id, day, known_good, recordings),
    bands.* EXCLUDE (band_number, domain)
FROM learnt_sums
INNER JOIN regime_days USING (regime_day_id)
INNER JOIN bands USING (band_number);

CREATE VIEW baselines AS
SELECT
    regime_days.machine,
    regime_days.state,
    regime_days.mounting,
    regime_days.sensor,
    bands.domain,
    bands.band,
    regime_days.day,
    both_baselines.kind,
    both_baselines.n,
    round(both_baselines.mean_db, 3) AS mean_db,
    round(both_baselines.sd_db, 3) AS sd_db,
    both_baselines.is_ready,
    regime_days.repaired_at
FROM both_baselines
INNER JOIN regime_days USING (regime_day_id)
INNER JOIN bands USING (band_number);
