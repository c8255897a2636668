-- One row per departure: whether its line keeps its order or its pitch as the shaft's speed
-- changes, and whether it is always there.
CREATE TEMP TABLE behaviours AS
WITH marked AS (
    SELECT
        *,
        measure IN ('tones', 'impacts', 'series')
        AND day_score >= evidence_score()
        AND speed IS NOT NULL AS is_clear,
        if(is_clear, log_percent(line.series_hz), NULL) AS pitch,
        score - if(lag(bin) OVER in_turn = bin - 1, lag(score) OVER in_turn, 0)
        >= greatest(switched_score(), score / 2)
        AND lag(bin) OVER in_turn IS NOT NULL AS starts_afresh
    FROM departures
    WINDOW in_turn AS (PARTITION BY track_id ORDER BY bin)
),

scattered AS (
    SELECT
        *,
        mad(pitch) OVER lately AS pitch_scatter,
        mad(pitch - speed) OVER lately AS order_scatter,
        count(pitch) OVER (PARTITION BY track_id ORDER BY bin RANGE following_bins() - 1 PRECEDING)  -- noqa
            AS shown_bins,
        count(pitch) OVER lately >= fewest_behaviour_bins()
        AND mad(if(is_clear, speed, NULL)) OVER lately
        > if(part = 'motor', load_slip_percent(), varied_speed_percent()) AS speed_varied,
        median(if(is_clear, abs(line.miss_bins), NULL)) OVER lately AS miss_bins,
        min(observed_at) FILTER (WHERE lasting_score >= faint_score() OR is_candidate)
            OVER (PARTITION BY track_id) AS began_at,
        count(*) FILTER (WHERE starts_afresh) OVER lately >= switched_starts() AS is_switched,
        -- A neighbour that cycles may run for most of one day by chance, but seldom in one go.
        clock_min / 60 - max(clock_min / 60 - gap_h) FILTER (WHERE starts_afresh) OVER lately
            AS unbroken_h,
        count(*) FILTER (WHERE day_score >= evidence_score())
            OVER (PARTITION BY track_id ORDER BY bin RANGE steady_bins() - 1 PRECEDING)  -- noqa
            AS clear_lately,
        median(line.fall_db) OVER last_day AS fall_db,
        count(*) FILTER (WHERE day_score >= faint_score()) OVER last_day AS raised_in_day
    FROM marked
    WINDOW
        lately AS (PARTITION BY track_id ORDER BY bin ROWS behaviour_bins() PRECEDING),  -- noqa
        last_day AS (
            PARTITION BY track_id ORDER BY clock_min RANGE 60 * steady_hours() - 1 PRECEDING  -- noqa
        )
)

SELECT
    *,
    -- A neighbour's tone near a harmonic pulls the band's peak aside. A bearing's lines slip
    -- anyway.
    part != 'bearing' AND coalesce(miss_bins, 0) > beside_harmonic_bins() AS is_beside,
    -- This overrules other reasons, so the line must show often. A foreign tone also seems to keep
    -- its order, but only in the few recordings whose speed brings a line to it.
    speed_varied AND shown_bins >= following_bins() * own_steady_share()
    AND NOT is_beside AND pitch_scatter > wander_percent() AND order_scatter
    < least(steadier_ratio() * pitch_scatter, same_series_percent() / 2) AS follows_shaft,
    speed_varied AND pitch_scatter < steadier_ratio() * order_scatter AS keeps_pitch,
    CASE
        -- A motor's own lines keep the pitch of the mains, or follow its drive but for the slip.
        WHEN part = 'motor' THEN keeps_pitch AND NOT is_mains_pitch(line.series_hz)
        -- An order seems to hop where a gear's many sidebands take turns at being the clearest, and
        -- under 1×, where a tenth of a bin is more than any slip.
        WHEN part = 'gear' OR line.series_order < 1 THEN is_beside OR keeps_pitch
        -- Any other keeps its pitch, or hops between foreign tones, further than any slip.
        ELSE
            is_beside OR keeps_pitch
            OR (speed_varied AND measure = 'tones' AND order_scatter > same_series_percent())
    END AS ignores_shaft,
    if(clock_min < 60 * steady_hours() * steady_share(), 0, raised_in_day / bins_in_day)
        AS share_of_day
FROM scattered
WHERE lasting_score >= faint_score() OR is_candidate;
