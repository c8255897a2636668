-- Formulas that several rules share.
CREATE TEMP MACRO squared(number) AS number * number;
CREATE TEMP MACRO power_of(decibels) AS exp(decibels * (ln(10) / 10));
-- The impulsiveness bands are in dB over the kurtosis of noise.
CREATE TEMP MACRO kurtosis_of(decibels) AS 3 * power_of(decibels);
CREATE TEMP MACRO hours_between(earlier, later) AS (epoch(later) - epoch(earlier)) / 3600;
-- A scale for speeds and pitches on which 1 is a step of 1%.
CREATE TEMP MACRO log_percent(number) AS 100 * ln(if(number > 0, number, NULL));
CREATE TEMP MACRO percent_apart(one, other) AS abs(log_percent(one) - log_percent(other));
CREATE TEMP MACRO in_third_octave(hz, centre_hz) AS percent_apart(hz, centre_hz)
< 100 * ln(2) / 6 + new_tone_percent();
CREATE TEMP MACRO third_of(hz) AS round(3 * log2(hz));
-- Where chance gives `expected` on average, it gives n or more at most expectedⁿ / n! of the time.
CREATE TEMP MACRO is_beyond_chance(n, expected) AS
n * ln(greatest(expected, 1e-9)) - lgamma(n + 1) < ln(chance_match_share());
CREATE TEMP MACRO percent_off_series(line, fundamental) AS
percent_apart(line, fundamental * round(line / fundamental));
-- Twice the frequency of either grid. Every motor and transformer on it has this pitch.
CREATE TEMP MACRO is_mains_pitch(hz) AS
least(percent_apart(hz, 100), percent_apart(hz, 120)) < same_series_percent();
-- The rise of a line's tone alone, without the noise under it. A buried tone counts as a tenth.
CREATE TEMP MACRO tone_rise_db(level_rise_db, floor_rise_db, tone_share) AS
10 * log10(greatest(
    (power_of(level_rise_db) - (1 - tone_share) * power_of(floor_rise_db)) / tone_share,
    power_of(level_rise_db) / 10
));
-- How far a day's mean may lie from a baseline, and still be learnt.
CREATE TEMP MACRO learnt_db(sd_db, n) AS
greatest(learnt_within_db(), sd_db * (1 + evidence_score() / sqrt(n)));
-- A fault that begins late in a day hardly lifts its mean, but widens its scatter. That counts too.
CREATE TEMP MACRO day_departure_db(change_db, squares, total, n, usual_sd_db) AS sqrt(
    squared(change_db)
    + greatest((squares / n - squared(total / n)) / 1e4 - squared(usual_sd_db), 0)
);
-- A room colours tones and third octaves anew at each speed, but not impacts or the overall level.
CREATE TEMP MACRO is_coloured(domain, band) AS domain != 'envelope' AND band != 'broadband';
CREATE TEMP MACRO new_speed_sd_db(faster, reach) AS
least(diffuse_field_sd_db(), greatest(abs(faster) - reach, 0));
-- Nor does it colour noise. A third octave may change by its tones, and by the law of speed.
CREATE TEMP MACRO third_speed_sd_db(faster, margin_change_db) AS
abs(margin_change_db) + speed_law_db_per_percent() * abs(faster);

-- Whether one cause accounts for another of the same machine, so that it needs no alarm.
CREATE TEMP MACRO accounts_for(one, other) AS
CASE
    WHEN one.part = '' OR one.part = other.part AND one.component = other.component THEN FALSE
    -- Impacts ring resonances anywhere. Tones reach as far as their harmonics go.
    WHEN other.part = ''
        THEN
            one.measure = 'impacts' OR (
                other.fault != 'bearing'
                AND coalesce(other.centre_hz, 0) < one.series_hz * (one.highest_harmonic + 1)
            )
    -- A loose shaft knocks once a turn, as a tooth on it would.
    WHEN
        one.fault = 'looseness' AND other.fault = 'gear' AND other.measure = 'impacts'
        THEN percent_apart(one.series_order, other.series_order) < same_series_percent()
    WHEN one.fault = 'gear' AND one.measure = 'impacts' AND other.fault = 'looseness' THEN FALSE
    -- Damage that changes the whole spectrum lifts other parts' tones with it.
    WHEN one.measure = 'impacts' AND other.measure = 'tones' AND other.is_recoloured THEN TRUE
    WHEN other.measure = 'impacts' AND one.measure != 'impacts' THEN FALSE
    -- Lines that two parts share belong to the one that shows them better.
    ELSE
        (one.strength_db, one.component) > (other.strength_db, other.component)
        AND round(other.line_order / one.series_order) BETWEEN 1 AND one.highest_harmonic
        -- A foreign line pulls a band's peak only part of the way towards it.
        AND percent_off_series(other.line_order, one.series_order) < if(
            abs(other.miss_bins) > beside_harmonic_bins(), new_tone_percent(), same_series_percent()
        )
END;
