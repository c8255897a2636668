-- One row per observation, sensor, measure and fault that shows at all. Alarms weigh every row. The
-- findings view lists the candidates and evidence that no other accounts for.
CREATE TABLE findings AS
WITH strongest AS (
    SELECT
        detections.* REPLACE (
            max(detections.day_score) OVER same AS day_score,
            max(detections.peak_score) OVER same AS peak_score,
            max(detections.clear_lines) OVER same AS clear_lines,
            CASE
                -- A rub or a loose fit knocks once a turn, and no bearing does.
                WHEN
                    measure = 'knocking' AND shaft_db > strongest_db + clear_series_margin_db()
                    THEN 'unexplained'
                -- A microphone also hears rubs, flutter and clatter.
                WHEN is_felt THEN fault
                WHEN measure = 'level' THEN 'unexplained'
                WHEN
                    measure = 'knocking' AND kurtosis_of(level_db) < knocking_kurtosis()
                    THEN 'unexplained'
                ELSE fault
            END AS fault
        ),
        -- The rolling baseline has learnt the first part of a slow rise. A rise across a remount
        -- has no score, and is no measure of the fault.
        round(
            max(detections.rise_db) FILTER (WHERE basis != 'rolling' AND day_score > 0) OVER same, 2
        ) AS whole_rise_db,
        sidebands_db,
        scored.* EXCLUDE (observation_id)
    FROM detections
    INNER JOIN scored_observations AS scored USING (observation_id)
    LEFT JOIN envelope_context USING (observation_id)
    WHERE shows_lines OR measure NOT IN ('tones', 'impacts', 'series')
    WINDOW same AS (PARTITION BY observation_id, measure, fault, component)
    QUALIFY 1 = row_number() OVER (same ORDER BY score DESC, rise_db DESC, basis ASC, band ASC)
),

-- A wrong part is worse than none. Without history a part must show its fundamental and lead its
-- bearing's other parts. A race must have lines as clear as its knocking.
named AS (
    SELECT
        *,
        rise_db * (1 - evidence_score() / score) AS excess_db,
        measure = 'impacts' AND (
            (
                basis = 'floor'
                AND (
                    centre_hz > series_hz
                    OR excess_db < naming_lead_db() + max(excess_db) OVER other_parts
                )
            )
            OR (
                fault IN ('outer_race', 'inner_race') AND rise_db < knocking_race_margin_db()
                AND bool_or(measure = 'knocking' AND score >= evidence_score())
                    OVER (PARTITION BY observation_id)
            )
        ) AS is_unsure
    FROM strongest
    WINDOW other_parts AS (
        PARTITION BY observation_id, measure, component
        ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING EXCLUDE CURRENT ROW
    )
),

graded AS (
    SELECT
        named.* REPLACE (
            if(named.is_unsure, 'bearing', named.fault) AS fault,
            round(named.score, 3) AS score,
            round(named.day_score, 3) AS day_score,
            round(named.rise_db, 2) AS rise_db
        ),
        -- An inner race's defect turns through the load, so it has sidebands. So can a loose outer
        -- race.
        CASE
            WHEN named.is_unsure THEN named.fault WHEN
                named.measure = 'series' AND named.sidebands_db > named.rise_db / 2
                THEN 'inner_race'
        END AS runner_up,
        if(named.component IS NULL, '', faults.part) AS part,
        faults.highest_harmonic,
        FALSE AS is_recoloured,
        round(named.series_hz * 60 / named.rpm, 3) AS series_order,
        named.centre_hz * 60 / named.rpm AS line_order,
        CASE
            WHEN named.measure = 'near_limit' THEN 'candidate'
            WHEN named.score >= evidence_score() THEN 'evidence'
            WHEN named.peak_score >= candidate_score() THEN 'candidate'
            ELSE 'faint'
        END AS grade,
        round(
            named.rise_db
            + faults.precedence_db
            + if(named.measure = 'impacts', impacts_weight_db(), 0)
            - if(parts.nearest_sensor != named.sensor, own_sensor_weight_db(), 0)
            + if(named.component IS NULL, faults.vague_precedence_db, 0),
            2
        ) AS strength_db
    FROM named
    INNER JOIN faults USING (fault)
    LEFT JOIN parts USING (machine, component)
    QUALIFY 1 = row_number() OVER (
        PARTITION BY observation_id, measure, if(named.is_unsure, 'bearing', named.fault), component
        ORDER BY named.rise_db DESC, named.fault ASC
    )
),

best AS MATERIALIZED (
    FROM graded
    WHERE grade != 'faint'
    QUALIFY 1 = row_number() OVER (
        PARTITION BY machine, observed_at, part, component
        ORDER BY grade DESC, strength_db DESC, fault ASC, measure ASC, sensor ASC, path ASC
    )
),

listed AS (
    FROM best AS other
    ANTI JOIN best AS one
        ON
            other.machine = one.machine AND other.observed_at = one.observed_at
            AND other.grade <= one.grade AND accounts_for(one, other)
)

SELECT
    graded.*,
    listed.observation_id IS NOT NULL AS is_listed
FROM graded
LEFT JOIN listed
    ON
        (graded.observation_id, graded.measure, graded.fault, graded.component)
        IS NOT DISTINCT FROM (
            listed.observation_id, listed.measure, listed.fault, listed.component
        );
