-- A regime that begins after a repair, a remount or a change of state would learn a fault as
-- normal. So it is also compared with a reference from before it began, unless a person has since
-- called it good. An accelerometer's third octaves show resonances, which each mounting and state
-- bring out differently, so they compare only with the same ones.
INSERT INTO all_baselines BY NAME
WITH later AS (
    FROM daily_sums
    WHERE regime_began > machine_began + 1
),

candidates AS (
    SELECT
        own.reference_id,
        old.reference_id AS old_id,
        old.day,
        min(old.day) OVER (PARTITION BY own.reference_id, old.reference_id) AS ready_on,
        old.repaired_at,
        old.state = 'unknown' AS is_unknown,
        if(old.reference_from > old.repaired_at, old.reference_from, NULL) AS good_from,
        running.* EXCLUDE (stretch_id, day),
        own.state = old.state AND NOT is_unknown AS in_state,
        in_state AND own.mounting = old.mounting AS is_alike,
        -- No other mounting shows tones as finely, even one that was called good.
        is_alike AND own.measure IN ('tones', 'spectrum') AS is_finest
    FROM (SELECT DISTINCT ON (reference_id) * FROM later) AS own
    INNER JOIN reference_sums AS old USING (machine, sensor, domain, band)
    INNER JOIN running_references AS running
        ON old.reference_id = running.stretch_id AND old.day = running.day
    WHERE
        old.day < own.regime_began - 1
        AND (is_alike OR NOT own.is_felt OR own.measure IS DISTINCT FROM 'spectrum')
        AND own.reference_from IN (own.repaired_at, old.reference_from)
        AND (running.recordings >= ready_recordings() OR running.days >= ready_days())
    QUALIFY old.day = max(old.day) OVER (PARTITION BY own.reference_id, old.reference_id)
),

-- The latest that was called good, else the first: later ones may hold a fault that a repair did
-- not cure. Of several states, its own, else the loudest. A reference that is alike may have begun
-- with the fault, so the one that it was compared with serves too.
chosen AS (
    SELECT DISTINCT ON (reference_id, is_alike) * FROM candidates
    WINDOW own AS (PARTITION BY reference_id)
    QUALIFY
        good_from IS NOT DISTINCT FROM if(
            is_finest, max(good_from) FILTER (WHERE is_finest) OVER own, max(good_from) OVER own
        )
        AND (in_state OR ready_on + ready_days() < min(ready_on) FILTER (WHERE in_state) OVER own)
        IS NOT FALSE
    ORDER BY
        repaired_at ASC, in_state DESC, is_unknown ASC, if(in_state, day, NULL) ASC, mean_db DESC,
        old_id ASC
)

SELECT
    later.band_day_id,
    chosen.* EXCLUDE (
        reference_id, old_id, day, ready_on, repaired_at, good_from, is_unknown, in_state, is_alike,
        is_finest
    ),
    if(chosen.is_alike, 'before_repair', 'earlier') AS kind,
    TRUE AS is_ready
FROM later
INNER JOIN chosen USING (reference_id);

-- An unknown state may be any, so its own first days serve only as another state's would, and only
-- where there is no other.
INSERT INTO all_baselines
SELECT own.* REPLACE ('earlier' AS kind)
FROM all_baselines AS own
INNER JOIN daily_sums AS today USING (band_day_id)
WHERE today.state = 'unknown' AND own.is_ready AND NOT is_coloured(today.domain, today.band)
QUALIFY
    own.kind = 'reference' AND NOT bool_or(own.kind = 'earlier') OVER (PARTITION BY band_day_id);

DELETE FROM all_baselines
WHERE kind != 'earlier' AND band_day_id IN (
    SELECT today.band_day_id FROM daily_sums AS today
    WHERE today.state = 'unknown'
);
