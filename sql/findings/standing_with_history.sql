-- Impacts that the sensor's earlier states and mountings did not have. Whitening makes the envelope
-- compare across them, so a fault that comes with a remount or a new load is not learnt unseen.
INSERT INTO signs BY NAME
WITH regimes AS (
    SELECT
        hash(machine, sensor, state, mounting, repaired_at) AS regime_id,
        min(day) AS first_day
    FROM observations
    WHERE scored
    GROUP BY ALL
),

reference_levels AS (
    SELECT * FROM daily_levels
    WHERE in_reference
    UNION ALL BY NAME
    SELECT * FROM earlier_daily_levels
    WHERE in_reference
),

earlier_margins AS (
    SELECT
        suspect.regime_id,
        earlier.family,
        earlier.component,
        sum(earlier.margin_sum) / sum(earlier.n) / 100 AS margin_db
    FROM (
        SELECT DISTINCT
            regime_id,
            machine,
            sensor,
            repaired_at,
            family,
            component
        FROM standing
        INNER JOIN scored_observations USING (observation_id)
    ) AS suspect
    INNER JOIN regimes USING (regime_id)
    INNER JOIN reference_levels AS earlier USING (machine, sensor, repaired_at, family, component)
    WHERE
        earlier.day < regimes.first_day - 1
        AND earlier.domain = 'envelope'
        AND earlier.harmonic <= 4
        AND earlier.sideband = 0
    GROUP BY suspect.regime_id, earlier.family, earlier.component, earlier.state, earlier.mounting
    HAVING sum(earlier.n) >= 4 * settled_n()
),

before AS (
    SELECT
        regime_id,
        family,
        component,
        greatest(max(margin_db), 0) AS margin_db
    FROM earlier_margins
    GROUP BY ALL
)

SELECT
    floor_signs.* REPLACE (
        evidence_score() * least(
            (standing.mean_db - before.margin_db) / 4,
            standing.third_db / 3,
            noise_sds(standing.mean_db - before.margin_db, standing.scatter_db) / 2.5
        ) AS score
    )
FROM standing
INNER JOIN scored_observations USING (observation_id)
INNER JOIN before USING (regime_id, family, component)
INNER JOIN (
    SELECT * FROM signs
    WHERE basis = 'floor'
) AS floor_signs
    ON
        standing.observation_id = floor_signs.observation_id
        AND standing.first.band = floor_signs.band
WHERE NOT standing.is_smear;

-- What a person called good is judged by that history alone.
DELETE FROM signs
WHERE basis = 'floor' AND observation_id IN (
    SELECT scored.observation_id
    FROM scored_observations AS scored
    WHERE
        scored.known_good
        OR scored.regime_day_id IN (
            SELECT baseline.regime_day_id
            FROM both_baselines AS baseline
            WHERE baseline.kind = 'reference' AND baseline.known_good AND baseline.is_ready
        )
);
