-- One row per episode, at the threshold in the variable of that name. Its subject is one part, or
-- the machine as a whole. Only a repair, a verdict or a measured recovery closes it.
CREATE OR REPLACE TEMP TABLE subject_events AS
WITH openings AS MATERIALIZED (
    FROM suspicions
    WHERE lasting_score >= getvariable('threshold') AND reason IS NULL
),

-- Silence proves a recovery only where the fault was heard. Another state or speed may not show it,
-- another mounting may have learnt it, and without a speed its lines are not looked for.
hearings AS (
    SELECT
        COLUMNS('^(machine|part|component|sensor|setting|observed_at)$'),
        median(speed) OVER lately AS heard_speed,
        bool_or(measure IN ('tones', 'impacts', 'series')) OVER lately AS needs_speed
    FROM openings
    WHERE day_score >= getvariable('threshold')
    WINDOW lately AS (
        PARTITION BY machine, part, component, sensor, setting
        ORDER BY bin_at RANGE to_days(settled_days()) PRECEDING  -- noqa: PRS
    )
),

witnesses AS (SELECT DISTINCT COLUMNS('^(machine|part|component|sensor|setting)$') FROM openings),

-- A bearing has not recovered while it knocks, even if its lines are lost.
holdings AS (
    SELECT DISTINCT
        witnesses.* EXCLUDE (sensor, setting),
        suspicions.observed_at
    FROM suspicions
    INNER JOIN witnesses USING (machine, sensor)
    WHERE
        (
            track_id IN (SELECT openings.track_id FROM openings)
            OR lasting_score >= getvariable('threshold')
        )
        AND lasting_score >= faint_score() AND is_outside IS NOT TRUE
        AND (
            suspicions.component = witnesses.component
            OR (suspicions.fault, suspicions.part, witnesses.part) = ('bearing', '', 'bearing')
        )
),

recoveries AS (
    SELECT
        machine,
        part,
        component,
        bins.observed_at
    FROM witnesses
    INNER JOIN bins USING (machine, sensor, setting)
    ASOF INNER JOIN holdings USING (machine, part, component, observed_at)
    ASOF INNER JOIN hearings USING (machine, part, component, sensor, setting, observed_at)
    WHERE
        (has_speed OR NOT needs_speed)
        AND coalesce(abs(speed - heard_speed), 0) < witness_speed_percent()
    QUALIFY
        hours_between(holdings.observed_at, bins.observed_at) >= recovery_hours()
        AND evidence_bins() < count(*) OVER (
            PARTITION BY machine, part, component, sensor, holdings.observed_at
            ORDER BY bins.observed_at
        )
),

events AS (
    SELECT
        machine,
        openings.part,
        component,
        observed_at,
        'opening' AS event,
        max(line.strength_db) FILTER (WHERE measure != 'velocity') AS strength_db,
        max(line.strength_db) FILTER (WHERE measure = 'velocity') AS velocity_db,
        max(if(openings.part = '', vague_precedence_db, 0)) AS exactness_db
    FROM openings
    INNER JOIN faults USING (fault)
    GROUP BY ALL
    UNION ALL BY NAME
    SELECT
        *,
        'recovery' AS event
    FROM recoveries
    UNION ALL BY NAME
    SELECT DISTINCT
        machine,
        part,
        component,
        repairs.time AS observed_at,
        'repair' AS event
    FROM witnesses INNER JOIN repairs USING (machine)
    UNION ALL BY NAME
    -- A verdict stays with its episode, even if rescoring has made that open later.
    SELECT
        verdicts.machine,
        if(verdicts.component IS NULL, '', faults.part) AS part,
        coalesce(verdicts.component, '') AS component,
        greatest(verdicts.time, min(openings.observed_at)) AS observed_at,
        verdict AS event
    FROM stored.verdicts
    INNER JOIN faults USING (fault)
    LEFT JOIN stored.alarm_ids AS given USING (alarm_id)
    LEFT JOIN openings
        ON
            verdicts.machine = openings.machine
            AND coalesce(verdicts.component, '') = openings.component
            AND openings.observed_at BETWEEN verdicts.opened_at AND given.last_evidence_at
    GROUP BY verdicts.machine, verdicts.component, faults.part, verdicts.time, verdict
),

-- After a verdict the same sound opens nothing, until it has gone or got a more exact name. One
-- that was called false also opens when it has grown, and there a limit is a matter of its own.
remembered AS (
    SELECT
        *,
        event IN ('confirmed', 'false') AND lag(event) OVER in_turn = 'opening' AS is_muting,
        if(
            event = 'confirmed',
            ['infinity'::DOUBLE, 'infinity'::DOUBLE],
            [max(strength_db) OVER lately, max(velocity_db) OVER lately]
        ) || [max(exactness_db) OVER lately] AS lately_db
    FROM events
    WINDOW
        in_turn AS (PARTITION BY machine, part, component ORDER BY observed_at ASC, event DESC),
        lately AS (in_turn ROWS faint_bins() PRECEDING)  -- noqa: PRS
),

unmuted AS (
    SELECT
        *,
        last_value(
            if(event = 'opening', NULL, if(is_muting, lately_db, [NULL, NULL])) IGNORE NULLS
        ) OVER (in_turn ROWS UNBOUNDED PRECEDING) AS muted_db
    FROM remembered
    WINDOW in_turn AS (PARTITION BY machine, part, component ORDER BY observed_at ASC, event DESC)
    QUALIFY
        event != 'opening'
        OR strength_db >= coalesce(muted_db[1] + regrowth_db(), strength_db)
        OR velocity_db >= coalesce(muted_db[2] + regrowth_db(), velocity_db)
        OR exactness_db > muted_db[3]
)

SELECT
    *,
    count(*) FILTER (WHERE event != 'opening') OVER (
        PARTITION BY machine, part, component ORDER BY observed_at ASC, event DESC
        ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
    ) AS stretch
FROM unmuted;

CREATE OR REPLACE TEMP TABLE spans AS
SELECT
    hash(machine, part, component, stretch) AS episode_id,
    machine,
    part,
    component,
    min(observed_at) AS opened_at,
    max(observed_at) FILTER (WHERE event != 'opening') AS closed_at,
    max(event) FILTER (WHERE event != 'opening') AS closed_by,
    max(observed_at) FILTER (WHERE event = 'opening') AS last_evidence_at,
    -- A confirmed fault goes on until it is repaired.
    if(closed_by = 'confirmed', (
        SELECT min(repairs.time) FROM repairs
        WHERE repairs.machine = subject_events.machine AND repairs.time > closed_at
    ), closed_at) AS ends_at
FROM subject_events
GROUP BY machine, part, component, stretch
HAVING last_evidence_at IS NOT NULL;
