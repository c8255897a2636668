-- One row per departure, with the reason why it opens no alarm, if there is one. A reason changes
-- the label and the urgency. Only a sound that is traced outside the machine leaves it `ok`.
CREATE TEMP TABLE suspicions AS
-- Hum is steady, but the machine's lines hide some of its own at some speeds.
WITH hums AS (
    SELECT
        COLUMNS('^(machine|sensor|repaired_at|bin_at)$'),
        line.rise_db,
        max(line.level_db) OVER latest AS level_db,
        line.series_hz AS mains_hz
    FROM departures
    WHERE measure = 'hum'
    WINDOW latest AS (PARTITION BY track_id ORDER BY bin RANGE faint_bins() - 1 PRECEDING)  -- noqa
    QUALIFY max(day_score) OVER latest >= evidence_score()
),

situated AS (
    SELECT
        behaviours.*,
        sensors.is_felt,
        around.* EXCLUDE (machine, sensor, day, mounting, is_felt, last_compared_at),
        origins.origin,
        measure IN ('spectrum', 'model') AS is_broad,
        sensors.is_felt OR follows_shaft IS TRUE AS is_own,
        recent_change = 'recoloured' AS is_recoloured,
        -- With no lines to show that the machine's own tones are as they were, a louder sound is
        -- its.
        (is_broad OR (measure = 'level' AND shows_lines))
        AND line.rise_db < background_reach_db AS fits_background,
        -- With the noise as it was, it is a tone that lifts the overall level. Its own band is
        -- judged too, except in another state or mounting.
        measure = 'level' AND change_db < background_rise_db() AS is_tonal,
        can_feel AND NOT faults.is_airborne
        AND (
            measure = 'tones' OR line.centre_hz < hum_hz() OR (is_tonal AND line.basis != 'earlier')
        )
        AND coalesce(parts.nearest_sensor, '') != behaviours.sensor
        AND NOT bool_or(sensors.is_felt)
            OVER (PARTITION BY machine, day, fault, component)
            AS is_unfelt,
        -- A motor has only even multiples of the line frequency. Hum in a cable has odd ones too.
        measure = 'hum' OR CASE
            WHEN faults.part = 'motor' OR (is_broad AND line.centre_hz < hum_hz())
                THEN line.rise_db < hums.rise_db + even_hum_db()
            WHEN measure = 'tones'
                THEN percent_off_series(line.centre_hz, hums.mains_hz) < smeared_percent()
            WHEN measure = 'level' THEN line.level_db < hums.level_db + even_hum_db()
        END AS is_hum,
        -- Noise, and no whistle.
        is_broad AND line.centre_hz >= hiss_hz() AND NOT EXISTS (
            FROM new_tones AS tone
            WHERE
                (tone.machine, tone.sensor) = (behaviours.machine, behaviours.sensor)
                AND tone.day = behaviours.day AND in_third_octave(tone.centre_hz, line.centre_hz)
        ) AS is_hiss
    FROM behaviours
    INNER JOIN sensors USING (machine, sensor)
    INNER JOIN faults USING (fault)
    LEFT JOIN parts USING (machine, component)
    LEFT JOIN surroundings AS around USING (machine, sensor, day)
    LEFT JOIN
        (
            SELECT DISTINCT ON (track_id, day) * FROM outside
            ORDER BY origin
        ) AS origins
        USING (track_id, day)
    LEFT JOIN hums USING (machine, sensor, repaired_at, bin_at)
),

explained AS (
    SELECT
        *,
        -- No load, hall or loose sensor makes these, so they need not outlast a day.
        measure IN ('impacts', 'series', 'velocity')
        OR (measure = 'level' AND is_felt) AS is_telling,
        CASE
            WHEN measure = 'near_limit' THEN 'zone_c'
            WHEN is_hum THEN 'mains_hum'
            WHEN is_telling THEN if(ignores_shaft AND NOT is_own, 'ignores_shaft', NULL)
            WHEN (is_felt OR NOT is_own) AND origin IS NOT NULL THEN origin
            -- What stands far above the rest of a louder hall may be a leak or a whistle.
            WHEN
                NOT is_own AND fits_background AND is_hall
                AND line.rise_db < gross_rise_db() + if(measure = 'spectrum', 0, change_db)
                THEN 'heard_elsewhere'
            WHEN
                (is_broad OR is_tonal OR measure = 'tones') AND line.rise_db < moved_reach_db
                THEN 'sensor_moved'
            -- A move lowers some bands as far as it lifts others, on top of any change of gain.
            WHEN
                measure = 'model' AND line.rise_db - naming_lead_db()
                < greatest(fall_db, if(recent_change = 'louder', change_db + moved_reach_db, NULL))
                THEN 'sensor_moved'
            WHEN NOT is_own AND fits_background THEN 'background'
            WHEN NOT is_own AND is_unfelt THEN 'not_felt'
            WHEN NOT is_own AND ignores_shaft THEN 'ignores_shaft'
            WHEN NOT is_own AND is_broad AND line.centre_hz < hum_hz() THEN 'hum'
            WHEN measure = 'model' AND line.rise_db < sudden_rise_db() THEN 'slight'
            WHEN NOT is_own AND is_switched THEN 'comes_and_goes'
        END AS nuisance
    FROM situated
),

remembered AS (
    SELECT
        *,
        count(nuisance) OVER latest AS doubts,
        count(*) OVER latest AS recent_bins,
        last_value(nuisance IGNORE NULLS) OVER latest AS last_nuisance,
        -- The model points now to one band and now to another, so its score stands for its rise.
        median(if(measure = 'model', score / evidence_score() * sudden_rise_db(), line.rise_db))
            OVER latest AS recent_db,
        count(nuisance) FILTER (
            WHERE measure = 'tones' OR (measure = 'model' AND line.rise_db >= sudden_rise_db())
        ) OVER latest >= faint_bins() * lasting_share()
        AND lasting_score >= evidence_score() AS is_held_back
    FROM explained
    WINDOW latest AS (PARTITION BY track_id ORDER BY bin RANGE faint_bins() - 1 PRECEDING)  -- noqa
)

-- One odd recording must not open an alarm, so a reason stands while it held in a third of the
-- latest. Nor must a lack of evidence, such as a dead tachometer or a neighbour's silent sensor:
-- a tone or a model's score that was explained opens nothing until it changes, or proves to be the
-- machine's own. A moved sensor changes the machine's own tones, so that is no proof against it.
SELECT
    *,
    last_value(CASE
        WHEN recent_bins = 1 THEN { 'db': NULL::DOUBLE, 'nuisance': '' }
        WHEN is_held_back THEN { 'db': recent_db, 'nuisance': last_nuisance }
    END IGNORE NULLS) OVER (PARTITION BY track_id ORDER BY bin) AS held,
    CASE
        WHEN nuisance IS NOT NULL THEN nuisance
        WHEN doubts >= recent_bins * (1 - lasting_share()) THEN last_nuisance
        WHEN line.basis = 'opening' AND whole_rise_db < gross_rise_db() THEN 'still_learning'
        WHEN is_telling THEN NULL
        WHEN line.basis = 'earlier' AND measure IN ('tones', 'spectrum')
            THEN 'new_state_or_mounting'
        WHEN
            (NOT is_own OR held['nuisance'] = 'sensor_moved')
            AND abs(recent_db - held['db']) < sudden_rise_db() THEN 'explained_before'
        WHEN
            share_of_day < if(is_own AND measure = 'tones', own_steady_share(), steady_share())
            OR (NOT is_own AND unbroken_h < steady_hours() * steady_share())
            THEN 'not_yet_steady'
        WHEN
            is_broad AND NOT is_own AND lasting_score < gross_score()
            AND bins_in_day < steady_bins() AND clear_lately < steady_bins() * steady_share()
            THEN 'not_yet_steady'
    END AS reason,
    reason IN ('heard_at_standstill', 'heard_elsewhere', 'not_felt') AS is_outside
FROM remembered;
