-- One row per slot and fault: what has lasted up to that slot, and how its line behaves.

-- The score that at least `wanted` slots reached, from scores in falling order. Slots that are not
-- listed scored nothing.
CREATE OR REPLACE TEMP MACRO reached(scores, wanted) AS
coalesce(scores[ceil(wanted)::INTEGER], 0);

-- A tone has to stay for a day: half the slots reach the score, and four in five come within one.
-- Where observations scatter more than days do, the day's median is judged by how days scatter, and
-- it is enough that four in five show at all.
CREATE OR REPLACE TEMP MACRO lasting(scores, day_scores, slots) AS
if(
    slots < 5,
    0,
    least(
        reached(day_scores, slots / 2),
        reached(scores, 0.8 * slots) + if(reached(scores, slots / 2) < 4, 1.5, 1)
    )
);

CREATE OR REPLACE TEMP TABLE trends AS
WITH switched AS (
    SELECT
        *,
        score >= 2 OR day_score >= 2.5 OR peak_z >= 3 AS is_raised,
        speed_percent(line.rpm) AS speed,
        if(
            line.rpm > 0 AND score >= 2 AND fault != 'unexplained',
            speed_percent(line.series_hz),
            NULL
        ) AS pitch,
        score >= candidate_z()
        AND coalesce(lead(slot) OVER (PARTITION BY machine, fault, component ORDER BY slot), 1e9)
        > slot + if(score < 5, 2, 1) AS goes_off
    FROM slot_signs
),

counted AS (
    SELECT
        *,
        count(*) FILTER (WHERE goes_off) OVER earlier_in_week AS times_off,
        count(*) FILTER (WHERE is_raised) OVER last_six >= 3
        OR count(*) FILTER (WHERE is_raised) OVER last_day
        >= greatest(0.4 * slots_in_day, 3) AS is_frequent
    FROM switched
    WINDOW
        suspicion AS (PARTITION BY machine, fault, component, repaired_at),
        last_six AS (suspicion ORDER BY slot RANGE 5 PRECEDING),
        last_day AS (suspicion ORDER BY clock_s RANGE 86399 PRECEDING),
        earlier_in_week AS (
            suspicion ORDER BY clock_s RANGE BETWEEN 604800 PRECEDING AND 1 PRECEDING
        )
),

-- Most signs are stray. Only the two days before a frequent one need the costly windows.
needed AS (
    SELECT * FROM counted
    QUALIFY bool_or(is_frequent) OVER (
        PARTITION BY machine, fault, component, repaired_at
        ORDER BY clock_s RANGE BETWEEN CURRENT ROW AND 172799 FOLLOWING
    )
),

gathered AS (
    SELECT
        *,
        list_reverse_sort(list(impact_score) OVER last_six) AS recent_impacts,
        list_reverse_sort(list(score) OVER last_six) AS recent_scores,
        list_reverse_sort(list(peak_z) OVER last_six) AS recent_peaks,
        min(recording_at) OVER last_six < recording_at AS has_several_recordings,
        list_reverse_sort(list(score) OVER last_day) AS scores,
        list_reverse_sort(list(day_score) OVER last_day) AS day_scores,
        list_reverse_sort(list(score) OVER last_ten) AS ten_scores,
        list_reverse_sort(list(day_score) OVER last_ten) AS ten_day_scores,
        list_reverse_sort(list(felt_score) OVER last_day) AS felt_scores,
        list_reverse_sort(list(peak_z) OVER last_day) AS peaks,
        median(rise_db) FILTER (WHERE is_raised) OVER last_day AS typical_rise_db,
        median(line.strength_db) FILTER (WHERE score >= 2) OVER last_day AS strength_db,
        median(line.series_hz) FILTER (WHERE score >= 2) OVER last_day AS series_hz,
        quantile_disc(line.hz, 0.5) FILTER (WHERE is_raised)
            OVER last_day
            AS line_hz,
        avg(abs(line.miss_bins)) FILTER (WHERE line.rpm > 0 AND score >= 2)
            OVER last_day
            AS miss_bins,
        count(pitch) OVER last_day AS pitches,
        regr_slope(pitch, speed) OVER last_day AS slope,
        regr_syy(pitch, speed) OVER last_day AS pitch_moment,
        regr_sxx(pitch, speed) OVER last_day AS speed_moment,
        quantile_cont(speed, [0.25, 0.75]) FILTER (WHERE pitch IS NOT NULL) OVER last_day AS speeds
    FROM needed
    WINDOW
        suspicion AS (PARTITION BY machine, fault, component, repaired_at),
        last_six AS (suspicion ORDER BY slot RANGE 5 PRECEDING),
        last_ten AS (suspicion ORDER BY slot RANGE 9 PRECEDING),
        last_day AS (suspicion ORDER BY clock_s RANGE 86399 PRECEDING)
),

judged AS (
    SELECT
        *,
        -- The machine's own line rises with the shaft's speed at a slope of one. A speed taken
        -- from the sound has errors that flatten the slope, so it must have varied more.
        pitches >= 4 AND speeds[2] - speeds[1] > if(line.by_sound, 0.16, 0.04) AS speed_varied,
        2.5 * sqrt(
            greatest(pitch_moment / speed_moment - slope * slope, 0) / greatest(pitches - 2, 1)
        ) AS slope_doubt,
        sqrt(greatest(pitch_moment - (2 * slope - 1) * speed_moment, 0) / pitches) AS order_scatter,
        coalesce(speed_varied AND slope < 0.5 AND slope + slope_doubt < 0.9, FALSE)
        -- Or a series hops from one foreign tone to another, further than any slip.
        OR coalesce(
            pitches >= 6
            AND speeds[2] - speeds[1] > 1
            AND order_scatter > 0.9
            AND reached(recent_impacts, 3) < 2,
            FALSE
        ) AS ignores_shaft
    FROM gathered
    WHERE is_frequent
)

SELECT
    machine,
    fault,
    component,
    slot,
    clock_s,
    repaired_at,
    observed_at,
    day,
    can_feel,
    line.sensor,
    line.needs_feeling,
    score AS latest_score,
    reached(recent_impacts, 3) >= 2 AS is_impacts,
    -- Impacts need four of the last six slots, from more than one file.
    if(has_several_recordings, reached(recent_impacts, 4), 0) AS impact_score,
    -- Noise alone shows in up to a quarter of short recordings, and so now and then in five of six.
    -- It takes ten slots for a median to be judged by how days scatter.
    if(
        slots_in_day >= 10,
        lasting(scores, day_scores, slots_in_day),
        greatest(
            lasting(scores, scores, slots_in_day),
            lasting(ten_scores, ten_day_scores, 10)
        )
    ) AS day_score,
    reached(felt_scores, 0.4 * slots_in_day) AS felt_score,
    -- What two slots in five reach: a fault may show under one load only.
    if(slots_in_day < 5, 0, reached(scores, 0.4 * slots_in_day)) AS part_score,
    has_several_recordings AND clock_s >= 72000 AS spans_a_day,
    reached(peaks, 0.4 * slots_in_day) AS peak_z,
    reached(recent_scores, 3) >= evidence_score()
    OR reached(recent_peaks, 3) >= candidate_z()
    OR (slots_in_day >= 5 AND reached(day_scores, slots_in_day / 2) >= evidence_score())
        AS is_candidate,
    greatest(reached(recent_scores, 3), part_score) AS recent_score,
    typical_rise_db AS rise_db,
    strength_db,
    series_hz,
    line_hz,
    { 'hz': line.hz, 'level_db': line.level_db } AS latest_line,
    -- As the speed wanders, a series passes over a neighbour's tones now and then, and may seem to
    -- follow. So a line that has lately ignored the shaft must now be there nearly every time.
    coalesce(
        pitches >= 4
        AND speeds[2] - speeds[1] > 0.03
        AND slope > 0.6
        AND slope - slope_doubt > 0.25
        AND order_scatter < 0.4,
        FALSE
    )
    AND (
        pitches >= 0.8 * slots_in_day
        OR NOT bool_or(ignores_shaft) OVER (
            PARTITION BY machine, fault, component ORDER BY slot RANGE 200 PRECEDING
        )
    ) AS follows_shaft,
    ignores_shaft,
    coalesce(fault IN ('imbalance', 'misalignment', 'blade') AND miss_bins > 0.4, FALSE)
        AS is_off_order,
    times_off >= 2 AS cycles
FROM judged;
