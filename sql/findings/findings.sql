-- One row per observation, sensor, domain and fault that shows at all. Alarms weigh every row; the
-- findings view lists those that are candidates or evidence and that no other explains.
CREATE TABLE findings AS
WITH strongest AS (
    SELECT *
    FROM signs
    QUALIFY row_number() OVER (
        PARTITION BY observation_id, domain, has_fallen, fault, component
        ORDER BY score DESC, peak_z DESC, basis DESC, band ASC
    ) = 1
),

graded AS (
    SELECT
        strongest.* REPLACE (round(strongest.score, 3) AS score),
        round(strongest.score * strongest.day_factor, 3) AS day_score,
        strongest.centre_hz AS line_hz,
        strongest.domain = 'envelope' AS is_impacts,
        scored.machine,
        scored.sensor,
        scored.observed_at,
        scored.day,
        scored.path,
        CASE
            WHEN strongest.has_fallen THEN 'fallen'
            WHEN strongest.score >= evidence_score() THEN 'evidence'
            WHEN strongest.peak_z >= candidate_z() THEN 'candidate'
            ELSE 'faint'
        END AS grade,
        coalesce(2 * (parts.nearest_sensor = scored.sensor)::INTEGER - 1, 0) AS nearness,
        -- Of like parts, the likelier source is nearer, louder, and less far off its nominal order.
        strongest.rise_db + 6 * nearness - abs(coalesce(strongest.offset_percent, 0)) AS strength_db
    FROM strongest
    INNER JOIN scored_observations AS scored USING (observation_id)
    LEFT JOIN parts ON scored.machine = parts.machine AND strongest.component = parts.component
    WHERE NOT strongest.has_fallen OR strongest.score >= evidence_score()
    -- At a part's own sensor, that part's line is not also a like part's further off.
    QUALIFY nearness >= max(nearness) OVER (
        PARTITION BY observation_id, strongest.domain, strongest.fault, strongest.centre_hz
    )
),

best AS MATERIALIZED (
    SELECT * REPLACE (max(strength_db) OVER suspicion AS strength_db)
    FROM graded
    WHERE grade IN ('evidence', 'candidate')
    WINDOW suspicion AS (PARTITION BY machine, observed_at, fault, component)
    QUALIFY row_number() OVER (
        suspicion ORDER BY grade DESC, strength_db DESC, domain ASC, sensor ASC, path ASC
    ) = 1
),

listed AS (
    SELECT
        other.observation_id,
        other.domain,
        other.fault,
        other.component
    FROM best AS other
    LEFT JOIN best AS one USING (machine, observed_at)
    GROUP BY ALL
    HAVING NOT bool_or(
        coalesce(explains(one, other), FALSE)
        AND (one.grade = 'evidence' OR other.grade = 'candidate' OR other.fault = 'unexplained')
    )
)

SELECT
    graded.* REPLACE (
        round(graded.peak_z, 2) AS peak_z,
        round(graded.rise_db, 2) AS rise_db,
        round(graded.strength_db, 2) AS strength_db,
        round(graded.first_rise_db, 2) AS first_rise_db,
        round(graded.second_rise_db, 2) AS second_rise_db
    ),
    listed.observation_id IS NOT NULL AND NOT graded.has_fallen AS is_listed
FROM graded
LEFT JOIN listed
    ON
        graded.observation_id = listed.observation_id
        AND graded.domain = listed.domain
        AND graded.fault = listed.fault
        AND graded.component IS NOT DISTINCT FROM listed.component;
