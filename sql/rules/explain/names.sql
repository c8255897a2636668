-- One row per episode, named by the evidence of all of it. A bearing's part must lead the others.
CREATE OR REPLACE TEMP TABLE named_spans AS
WITH votes AS (
    SELECT
        episode_id,
        fault,
        sum(line.strength_db) / max(sum(1)) OVER (PARTITION BY episode_id) AS strength_db,
        max(lasting_score) AS score,
        median(line.centre_hz) AS centre_hz,
        median(line.series_hz) AS series_hz,
        median(line.series_order) AS series_order,
        median(line.series_order * line.centre_hz / line.series_hz) AS line_order,
        median(suspicions.miss_bins) AS miss_bins,
        avg(is_recoloured::INTEGER) > 1 - lasting_share() AS is_recoloured,
        -- Tones are many, so some fit any part at some speed. They must fit at the stated one.
        measure = 'tones' AND median(if(speed IS NULL, abs(offset_percent), 0))
        > most_slip_percent() AS is_far_off,
        -- Told by the clearest evidence of its latest day.
        arg_max(suspicions, (day, day_score, observed_at, sensor, measure)) AS shown,
        measure
    FROM spans
    INNER JOIN suspicions USING (machine, part, component)
    WHERE
        observed_at BETWEEN opened_at AND last_evidence_at
        AND reason IS NULL
        AND lasting_score >= faint_score()
    GROUP BY episode_id, part, fault, measure, sensor
    -- A faint measure may cast doubt on a part's name, but it cannot name the machine's alarm.
    HAVING part != '' OR max(lasting_score) >= least(getvariable('threshold'), evidence_score())
),

-- A fault's tones and impacts add up, so either can break a tie in the other.
supported AS (
    SELECT
        *,
        sum(strength_db) OVER (PARTITION BY episode_id, fault, shown.sensor) AS support_db
    FROM votes
),

ranked AS (
    SELECT
        * REPLACE (max(score) OVER (PARTITION BY episode_id) AS score),
        lead(fault) OVER by_strength AS second,
        support_db - lead(support_db) OVER by_strength < naming_lead_db() AS is_close
    FROM (
        FROM supported
        QUALIFY 1 = row_number() OVER (
            PARTITION BY episode_id, fault
            ORDER BY support_db DESC, strength_db DESC, shown.sensor ASC, measure ASC
        )
    )
    WINDOW by_strength AS (PARTITION BY episode_id ORDER BY support_db DESC, fault ASC)
    QUALIFY row_number() OVER by_strength = 1
)

SELECT
    spans.*,
    ranked.* EXCLUDE (episode_id, fault),
    faults.highest_harmonic,
    spans.part = 'bearing' AND (is_close AND second != 'bearing' OR is_far_off) IS TRUE
        AS is_unsure,
    if(is_unsure, 'bearing', ranked.fault) AS fault,
    CASE
        WHEN ranked.fault = 'bearing' THEN shown.line.runner_up
        WHEN is_unsure THEN ranked.fault
        WHEN is_close AND second != 'bearing' THEN second
    END AS runner_up
FROM spans
INNER JOIN ranked USING (episode_id)
INNER JOIN faults USING (fault);

-- One cause gives one alarm. An episode joins one that accounts for it and lasts as long, and the
-- alarm dates from the earlier. A false verdict answers neither a limit nor what grew.
CREATE OR REPLACE TEMP TABLE joined AS
SELECT
    other.episode_id,
    arg_max(one.episode_id, (one.strength_db, one.episode_id)) AS cause_id,
    other.opened_at
FROM named_spans AS other
INNER JOIN named_spans AS one USING (machine)
WHERE
    accounts_for(one, other)
    AND one.opened_at <= coalesce(other.closed_at, 'infinity')
    AND other.opened_at < coalesce(one.ends_at, 'infinity')
    AND (
        hours_between(one.closed_at, other.last_evidence_at) <= 0 IS NOT FALSE
        OR one.closed_by = 'confirmed'
        OR (
            one.closed_by = 'false' AND other.measure != 'velocity'
            AND other.shown.line.strength_db < other.strength_db + regrowth_db()
        )
    )
GROUP BY ALL;

CREATE OR REPLACE TEMP TABLE episodes AS
SELECT
    episode.* REPLACE (least(episode.opened_at, (
        SELECT min(effect.opened_at) FROM joined AS effect
        WHERE effect.cause_id = episode.episode_id
    )) AS opened_at)
FROM named_spans AS episode
ANTI JOIN joined USING (episode_id);
