-- One row per observation, baseline, measure and fault whose lines have risen. A fault needs as
-- many lines as it declares. They count by their mean, but the weakest must carry its share.
CREATE MACRO series_score(scores, needed) AS
least(
    list_sum(scores[:needed]) / needed, coalesce(scores[needed], 0) + weakest_line_allowance_score()
);

INSERT INTO detections BY NAME
WITH gathered AS (
    SELECT
        observation_id,
        fault,
        component,
        measure,
        domain,
        is_unlike,
        if(yardsticks.is_ready, yardsticks.kind, 'opening') AS basis,
        max({
            'is_main': coalesce(sideband, 0) = 0, 'z': z, 'band': band, 'hz': centre_hz,
            'series_hz': centre_hz / coalesce(harmonic, 1),
            'level_db': level_db,
            'miss_bins': miss_bins,
            'offset_percent': offset_percent
        }, series_lines()) AS lines,
        max(level_db) AS loudest_db,
        count(*) FILTER (WHERE z >= evidence_score()) AS clear_lines,
        max(if(needs_a_day, 0, z), series_lines()) AS scores,
        max(day_z, series_lines()) AS day_scores,
        max(rise_db, series_lines()) AS rises_db,
        -- Impacts lift many lines a little. Those that held only noise scatter independently, and
        -- add up.
        max(z, series_lines()) FILTER (WHERE measure = 'impacts' AND margin_db < sudden_rise_db())
            AS new_scores,
        max(z) FILTER (WHERE is_sufficient) AS sufficient_z
    FROM rises
    INNER JOIN bands USING (band_number)
    INNER JOIN yardsticks USING (yardstick_id)
    GROUP BY ALL
),

-- A series stands by the weakest clear harmonic that it needs. The rest may be a neighbour's.
chosen AS (
    SELECT
        *,
        -- A wheel's band stands for many lines, and one line is no hum.
        CASE measure WHEN 'tooth' THEN 1 WHEN 'hum' THEN 2 ELSE lines_needed END AS needed,
        coalesce(
            [one FOR one IN lines[:needed] IF one.is_main AND one.z >= evidence_score()][-1],
            lines[1]
        ) AS line,
        greatest(
            series_score(scores, needed),
            least(
                coalesce(list_sum(new_scores) / pooled_lines(), 0),
                faint_score() * coalesce(new_scores[2], 0)
            ),
            coalesce(sufficient_z, 0)
        ) AS lines_score
    FROM gathered
    INNER JOIN faults USING (fault)
)

SELECT
    COLUMNS('^(observation_id|fault|component|domain|basis|clear_lines)$'),
    -- A wheel's average is one more way to hear impacts.
    if(measure = 'tooth', 'impacts', measure) AS measure,
    line.band,
    line.hz AS centre_hz,
    line.series_hz,
    if(measure = 'hum', loudest_db, line.level_db) AS level_db,
    line.miss_bins,
    line.offset_percent,
    list_avg(rises_db[:needed]) AS rise_db,
    -- A new state or mounting can lift a tone by any amount, so that is a candidate at most.
    if(is_unlike, 0, lines_score) AS score,
    if(is_unlike, 0, greatest(series_score(day_scores, needed), score)) AS day_score,
    if(is_unlike, lines_score, scores[1]) AS peak_score
FROM chosen
WHERE day_score >= faint_score() OR peak_score >= candidate_score();

-- What a person called good is judged by that history, and by the limits.
DELETE FROM detections
WHERE basis = 'floor' AND observation_id IN (
    SELECT scored.observation_id FROM scored_observations AS scored
    WHERE scored.known_good OR scored.regime_day_id IN (
        SELECT good.band_day_id // getvariable('band_count') FROM all_baselines AS good
        WHERE good.known_good AND good.is_ready AND good.kind = 'reference'
    )
);
