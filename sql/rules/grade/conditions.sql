-- One row per machine and day with recordings.
CREATE TEMP TABLE machine_days AS
WITH gathered AS (
    SELECT
        machine,
        day,
        max(COLUMNS('^last_.*_at$|^(shows_lines|why_not_scored)$')),
        arg_max(state, (last_scored_at, sensor)) AS state,
        day - lag(day) OVER (PARTITION BY machine ORDER BY day) AS gap_days
    FROM sensor_days
    GROUP BY machine, day
)

SELECT
    * REPLACE (max(last_compared_at) OVER so_far AS last_compared_at),
    lead(last_observed_at) OVER so_far AS next_at,
    quantile_disc(gap_days, 0.5) OVER (so_far ROWS ready_days() PRECEDING) AS usual_gap_days,  -- noqa
    to_hours(if(usual_gap_days > 1, 24 * stale_gaps() * usual_gap_days, stale_hours())::INTEGER)
        AS patience
FROM gathered
WINDOW so_far AS (PARTITION BY machine ORDER BY day);

-- One row per stretch of time in which a status applies to a machine. A null `until` is open.
-- An alarm has one for each severity that it has had, before and after it was confirmed.
CREATE TEMP TABLE conditions AS
WITH changes AS (
    SELECT
        alarm_id,
        step,
        observed_at AS changed_at
    FROM grades
    QUALIFY step IS DISTINCT FROM lag(step) OVER (PARTITION BY alarm_id ORDER BY observed_at)
),

stretches AS (
    SELECT
        *,
        lead(changed_at) OVER (PARTITION BY alarm_id ORDER BY changed_at) AS next_at
    FROM changes
)

SELECT
    COLUMNS('^(machine|fault|component|score|opened_at|action|severity_basis|headroom_db)$'),
    COLUMNS('^(growth_db_per_day|days_left.*|sensor|path|cited_.*)$'),
    alarm_id,
    stretches.step,
    changed_at,
    status,
    FALSE AS is_broken,
    greatest(changed_at, if(status = 'alarm', opened_at, closed_at)) AS since,
    least(next_at, if(status = 'alarm', closed_at, settled_at)) AS until,
    CASE
        WHEN status = 'alarm' THEN ''
        WHEN repaired_at IS NULL THEN format(words('confirmed'), date_words(closed_at))
        ELSE format(words('repair_unmeasured'), date_words(repaired_at))
    END || summary AS summary
FROM judged_alarms
INNER JOIN stretches USING (alarm_id)
INNER JOIN unnest(['alarm', 'awaiting_repair']) AS statuses (status)
    ON status = 'alarm' OR closed_by = 'confirmed'
WHERE since < coalesce(until, 'infinity');

-- What the day's recordings allow to be said, and when they grow stale.
INSERT INTO conditions BY NAME
SELECT
    machine,
    last_observed_at AS since,
    next_at AS until,
    CASE
        WHEN (last_running_at = last_observed_at) IS NOT TRUE THEN 'stopped'
        WHEN (last_compared_at > last_observed_at - patience) IS NOT TRUE THEN 'learning'
        WHEN last_compared_at < last_scored_at AND state != 'unknown' THEN 'learning'
        ELSE 'ok'
    END AS status,
    CASE
        WHEN status = 'stopped' THEN words('stopped')
        WHEN status = 'ok'
            THEN
                concat(
                    words('ok'),
                    if(shows_lines, '', words('no_lines')),
                    if(usual_gap_days > 1, words('walk_round'), '')
                )
        WHEN last_scored_at IS NULL THEN concat(words('not_scored'), ': ' || why_not_scored, '.')
        ELSE format(words(if(state = 'unknown', 'unknown_state', 'learning')), state)
    END AS summary
FROM machine_days
UNION ALL BY NAME
SELECT
    machine,
    last_observed_at + patience AS since,
    next_at AS until,
    'no_data' AS status,
    format(words('no_data'), floor(hours_between(last_observed_at, getvariable('through')) / 24))
        AS summary
FROM machine_days
WHERE since < coalesce(until, 'infinity')
UNION ALL BY NAME
-- What was measured before a repair says nothing of the machine after it.
SELECT
    repairs.machine,
    repairs.time AS since,
    next_at AS until,
    'learning' AS status,
    words('after_repair') AS summary
FROM repairs
ASOF INNER JOIN machine_days
    ON repairs.machine = machine_days.machine AND repairs.time > machine_days.last_observed_at;

-- A sensor that fails, or that falls silent while the machine's others go on.
INSERT INTO conditions BY NAME
SELECT
    sensor_days.machine,
    'check_sensor' AS status,
    TRUE AS is_broken,
    lead(sensor_days.last_running_at) OVER days AS until,
    sensor_days.last_running_at AS since,
    format(
        words(if(problem_code = 'tachometer', 'check_tachometer', 'check_sensor')),
        sensor,
        sensor_problem
    ) AS summary
FROM sensor_days
WHERE running > 0
WINDOW days AS (PARTITION BY sensor_days.machine, sensor ORDER BY day)
-- On a day of standstill, one recording can pass for running, and its silence for a dead sensor.
QUALIFY
    problems >= running * problem_share()
    AND (problems >= least(observations, 2) OR lag(problems = running) OVER days)
UNION ALL BY NAME
SELECT
    today.machine,
    'check_sensor' AS status,
    TRUE AS is_broken,
    today.last_running_at AS since,
    today.next_at AS until,
    format(words('sensor_silent'), sensors.sensor) AS summary
FROM machine_days AS today
INNER JOIN sensors USING (machine)
ASOF INNER JOIN (
    FROM sensor_days
    WHERE running > 0
) AS own
    USING (machine, sensor, day)
WHERE own.last_running_at < today.last_running_at - today.patience;

-- The whole spectrum has changed, and nothing traces that outside.
INSERT INTO conditions BY NAME
SELECT
    machine,
    if(recent_change = 'noisier', 'watch', 'check_sensor') AS status,
    last_compared_at AS since,
    least(
        lead(last_compared_at) OVER (PARTITION BY machine, sensor ORDER BY day), (
            SELECT min(later.last_observed_at) FROM sensor_days AS later
            WHERE
                later.machine = surroundings.machine AND later.sensor = surroundings.sensor
                AND later.day > surroundings.day AND later.mounting != surroundings.mounting
        )
    ) AS until,
    format(words(recent_change), sensor, change_db) AS summary
FROM surroundings
QUALIFY has_lasted AND is_hall IS NOT TRUE;

-- Departures short of an alarm, unless a person has answered them.
INSERT INTO conditions BY NAME
WITH answered AS (
    SELECT
        *,
        lead(observed_at)
            OVER (PARTITION BY machine, part, component ORDER BY observed_at ASC, event DESC)
            AS until
    FROM subject_events
    QUALIFY event IN ('confirmed', 'false')
)

SELECT
    machine,
    if(is_outside, 'ok', 'watch') AS status,
    observed_at AS since,
    least(
        -- What keeps coming back stays in view for a day.
        fades_at + to_hours(if(
            reason = 'comes_and_goes'
            OR hours_between(min(observed_at) OVER lately, observed_at) > steady_hours(),
            steady_hours(),
            0
        )), (
            SELECT min(time) FROM repairs
            WHERE repairs.machine = suspicions.machine AND time > observed_at
        )
    ) AS until,
    if(is_outside, NULL, fault) AS fault,
    if(is_outside, NULL, nullif(component, '')) AS component,
    if(reason = 'zone_c', 1, NULL) AS step,
    if(reason = 'zone_c', words('in_zone_c'), NULL) AS severity_basis,
    round(greatest(lasting_score, score), 1) AS score,
    sensor,
    line.path,
    measure AS cited_measure,
    cited_rise(measure, line, part) AS cited_rise_db,
    line.centre_hz AS cited_hz,
    if(
        is_outside,
        concat(
            words('ok'),
            if(
                measure = 'level',
                words('level_outside'),
                format(words('outside'), hertz(line.centre_hz))
            ),
            words(reason)
        ),
        concat(
            'Possible ',
            lower(fault_words(fault, component)[1]),
            fault_words(fault, component)[2:],
            ': ',
            evidence_words(measure, line, sensor, part),
            words(reason)
        )
    ) AS summary
FROM suspicions
ANTI JOIN answered
    ON
        suspicions.machine = answered.machine
        AND suspicions.observed_at < coalesce(answered.until, 'infinity')
        AND coalesce(suspicions.fades_at, 'infinity')
        > answered.observed_at - to_hours(steady_hours())
        AND suspicions.component IN ('', answered.component)
        AND suspicions.began_at < answered.observed_at + to_hours(steady_hours())
WHERE
    lasting_score >= least(
        getvariable('threshold'),
        if(
            measure IN ('tones', 'impacts') AND line.basis != 'floor',
            watched_lines_score(),
            evidence_score()
        )
    )
    OR is_candidate
WINDOW
    lately AS (
        PARTITION BY track_id ORDER BY observed_at RANGE to_days(settled_days()) PRECEDING  -- noqa
    );

-- A machine with no reference of its own yet, that is far worse than its sisters.
INSERT INTO conditions BY NAME
SELECT
    COLUMNS('^(machine|fault|component)$'),
    'watch' AS status,
    last_observed_at AS since,
    next_at AS until,
    round(evidence_score() * above_db / gross_rise_db(), 1) AS score,
    format(words('sisters'), fault_words(fault, component), band, above_db, sensor) AS summary
FROM sister_comparisons
INNER JOIN machine_days USING (machine, day)
WHERE in_reference AND NOT known_good AND above_db >= gross_rise_db();

-- A watch is slight, unless its zone says more.
UPDATE conditions
SET
    step = coalesce(step, 0),
    severity_basis = coalesce(severity_basis, words('unproven')),
    action = action_words(
        coalesce(conditions.fault, 'unexplained'),
        'watch',
        FALSE,
        hissed(conditions.machine, conditions.since, conditions.since)
    )
WHERE status = 'watch';
