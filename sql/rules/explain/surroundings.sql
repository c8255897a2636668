-- One row per day and departure that is traced outside the machine: at a microphone, or of the
-- mains, which reach any sensor through its cable.
CREATE TEMP TABLE outside AS
WITH suspects AS (
    SELECT
        COLUMNS('^(track_id|machine|sensor|day|measure|is_felt|area|day_count)$'),
        bool_or(part = 'motor' AND is_mains_pitch(line.series_hz)) AS is_mains,
        median(line.centre_hz) AS centre_hz,
        median(line.level_db) AS level_db
    FROM behaviours
    INNER JOIN sensor_days USING (machine, sensor, day)
    WHERE measure IN ('tones', 'spectrum', 'model')
    GROUP BY ALL
    HAVING is_mains OR NOT is_felt
),

-- A broad measure is placed only to a third of an octave. The tone behind it gives the pitch.
pitches AS (
    FROM with_onsets('suspects')
    WHERE measure = 'tones'
    UNION ALL BY NAME
    SELECT
        suspects.* REPLACE (own.centre_hz AS centre_hz, own.level_db AS level_db),
        own.began_on
    FROM suspects
    INNER JOIN new_tones AS own USING (machine, sensor, day)
    WHERE measure != 'tones' AND in_third_octave(own.centre_hz, suspects.centre_hz)
)

SELECT
    track_id,
    pitches.day,
    'heard_at_standstill' AS origin
FROM pitches
INNER JOIN new_tones AS heard USING (machine, is_felt)
WHERE
    heard.while_stopped AND pitches.day - heard.day BETWEEN 0 AND settled_days()
    AND percent_apart(pitches.centre_hz, heard.centre_hz) < same_pitch_percent()
    -- A fainter one may always have been there, under the machine's own.
    AND heard.level_db > pitches.level_db - sudden_rise_db()
UNION ALL
SELECT
    track_id,
    day,
    'heard_elsewhere' AS origin
FROM pitches
INNER JOIN shared_tones AS heard USING (area, day)
WHERE
    -- Two motors with faults of their own have one pitch too, so that proves no common source.
    heard.machine != pitches.machine AND NOT is_mains
    AND abs(log_percent(pitches.centre_hz) - heard.pitch) < same_pitch_percent()
    AND heard.level_db > pitches.level_db - next_machine_db()
    AND abs(pitches.began_on - heard.began_on) <= settled_days()
    -- A whistle's own machine is among its hearers.
    AND is_beyond_chance(hearers - (measure != 'tones')::INTEGER, chance_hearers)
UNION ALL
SELECT
    track_id,
    day,
    'heard_elsewhere' AS origin
FROM suspects
INNER JOIN hall_noises USING (area, day)
WHERE third = third_of(centre_hz) AND NOT is_felt AND (measure != 'tones' OR is_mains);

-- One row per day and sensor that was compared with a baseline, with what the other sensors say.
CREATE TEMP TABLE surroundings AS
-- A day on which the machine may have stood has no profile, so the latest one stands.
WITH profiled AS (
    SELECT
        today.* EXCLUDE (change, change_db, background_db, fall_db, ripple_db),
        profile.change,
        profile.change_db,
        greatest(
            moved_reach_ratio() * profile.ripple_db,
            profile.fall_db,
            if(profile.is_uneven, moved_microphone_db(), 0)
        ) AS moved_db,
        background_reach_ratio() * profile.background_db AS lifted_db,
        -- Where the machine's own sound is in doubt, only a gross rise is more than the hall.
        if(today.background_db IS NULL, gross_rise_db(), NULL) AS unmeasured_db
    FROM sensor_days AS today
    ASOF LEFT JOIN (
        FROM sensor_days
        WHERE change_db IS NOT NULL
    ) AS profile
        USING (machine, sensor, mounting, day)
    WHERE today.last_compared_at IS NOT NULL
)

SELECT
    COLUMNS('^(machine|sensor|day|mounting|is_felt|last_compared_at|shows_lines|change_db)$'),
    coalesce(change, lag(change) OVER days) AS recent_change,
    -- How far a move, or a louder hall, could have lifted one band.
    max(moved_db) OVER (days ROWS 1 PRECEDING) AS moved_reach_db,
    greatest(max(lifted_db) OVER (days ROWS 1 PRECEDING), unmeasured_db) AS background_reach_db,
    count(change) OVER (days ROWS 2 PRECEDING) >= changed_days() AS has_lasted,
    bool_or(is_felt) OVER machine_day AS can_feel,
    NOT is_felt AND change = 'noisier' AND (
        bool_or(is_felt AND change IS NULL) OVER machine_day
        OR (area, day) IN (SELECT (hall.area, hall.day) FROM noisier_halls AS hall)
    ) AS is_hall
FROM profiled
WINDOW
    days AS (PARTITION BY machine, sensor, mounting ORDER BY day),
    machine_day AS (PARTITION BY machine, day);
