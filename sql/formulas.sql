-- Formulas that several rules share. Scores are in standard deviations, and 3 is evidence.

CREATE OR REPLACE TEMP MACRO evidence_score() AS 3.0::DOUBLE;
-- Below this a series is quiet. Between the two it neither opens an alarm nor closes one.
CREATE OR REPLACE TEMP MACRO faint_score() AS 1.5::DOUBLE;
-- One band alone has to stand out further to be worth a look.
CREATE OR REPLACE TEMP MACRO candidate_z() AS 3.5::DOUBLE;

CREATE OR REPLACE TEMP MACRO squared(number) AS number * number;
CREATE OR REPLACE TEMP MACRO power_of(decibels) AS exp(decibels * 0.23025850929940458::DOUBLE);

CREATE OR REPLACE TEMP MACRO is_bearing(fault) AS
fault IN ('outer_race', 'inner_race', 'rolling_element', 'cage');

CREATE OR REPLACE TEMP MACRO same_pitch(one_hz, other_hz) AS abs(one_hz - other_hz)
<= 0.3 + 0.003 * one_hz;

-- Speed on a scale where 1 is a step of 1%.
CREATE OR REPLACE TEMP MACRO speed_percent(rpm) AS 100 * ln(if(rpm > 0, rpm, NULL));

CREATE OR REPLACE TEMP MACRO speed_effect_db(baseline, speed) AS
baseline.slope * (speed - baseline.speed);

-- The power that a band should hold, as a share of the baseline's. Its tone follows the sensor's
-- gain and its noise today's floor, so a louder hall neither passes for a fault nor hides one.
CREATE OR REPLACE TEMP MACRO share_of_power(tone_share, gain, floor_rise_db) AS
tone_share * gain + (1 - tone_share) * power_of(floor_rise_db);

CREATE OR REPLACE TEMP MACRO expected_share(baseline, speed, floor_db) AS
share_of_power(
    baseline.tone_share, 1, floor_db - baseline.floor_db - speed_effect_db(baseline, speed)
);

CREATE OR REPLACE TEMP MACRO expected_level_db(baseline, speed, floor_db) AS
baseline.mean_db + speed_effect_db(baseline, speed)
+ 10 * log10(expected_share(baseline, speed, floor_db));

-- How far the tone alone has changed, in a band that stands `rise_db` above its expected level.
CREATE OR REPLACE TEMP MACRO tone_change_db(rise_db, tone_part) AS
10 * log10(greatest(1 + (power_of(rise_db) - 1) / tone_part, 0.03));

-- A change that every unrelated source of tones shares is the sensor's. So is one that most of them
-- share with the noise. `changes` are the sources' least, lower middle, upper middle and greatest.
CREATE OR REPLACE TEMP MACRO shared_change(changes, has_several_parts, noise) AS
greatest(if(has_several_parts, changes[1], 0), least(changes[2], noise), 0)
+ least(if(has_several_parts, changes[4], 0), greatest(changes[3], noise), 0);

-- The scatter to judge a rise by. A room colours each frequency differently, so beyond the
-- speeds that were learnt it grows by 1 dB for each percent, to the 6 dB of a diffuse field.
CREATE OR REPLACE TEMP MACRO judging_sd_db(baseline, speed, scatter_db, least_db) AS
sqrt(
    squared(greatest(scatter_db, least_db * baseline.youth))
    + squared(least(6, greatest(abs(speed - baseline.speed) - baseline.speed_reach, 0)))
);

-- A sudden rise must be 4 dB to be evidence. Against the frozen reference it must be 6.6 dB,
-- which leaves room for the seasons.
CREATE OR REPLACE TEMP MACRO least_sd_db(kind) AS if(kind = 'rolling', 1.3::DOUBLE, 2.1::DOUBLE);

-- Whether a fault could make sound at a frequency. Impacts ring resonances anywhere.
CREATE OR REPLACE TEMP MACRO sounds_at(fault, is_impacts, line_hz, hz) AS
is_impacts OR hz <= line_hz * if(fault IN ('imbalance', 'misalignment'), 5, 12);

-- One cause gives one name: whether a suspicion accounts for another on the same machine.
CREATE OR REPLACE TEMP MACRO explains(one, other) AS
CASE
    WHEN one.fault = other.fault AND one.component IS NOT DISTINCT FROM other.component THEN FALSE
    WHEN one.fault = 'unexplained' THEN FALSE
    WHEN
        other.fault = 'unexplained'
        THEN sounds_at(one.fault, one.is_impacts, one.line_hz, other.line_hz)
    -- Like parts share a line: it belongs to the one whose own sensor hears it best. So do two
    -- series of one bearing that coincide. A faint line's pitch is less sure.
    WHEN
        abs(one.series_hz / other.series_hz - 1)
        < if(abs(one.strength_db - other.strength_db) > 6, 0.01, 0.003)
        AND (
            one.component != other.component
            OR (
                is_bearing(one.fault)
                AND is_bearing(other.fault)
                AND 'cage' NOT IN (one.fault, other.fault)
            )
        )
        THEN
            one.strength_db > other.strength_db
            OR (one.strength_db = other.strength_db AND one.component < other.component)
    -- Looseness raises every harmonic, those of the blades and gears too.
    WHEN one.fault = 'looseness' AND other.fault IN ('blade', 'gear')
        THEN one.rise_db > other.rise_db - 3
    WHEN one.fault = 'gear' AND other.fault = 'looseness' THEN one.rise_db >= other.rise_db + 3
    WHEN one.component != other.component THEN FALSE
    -- Any damage shakes the cage, and a knocking cage has harmonics everywhere.
    WHEN is_bearing(one.fault) AND other.fault = 'cage' THEN one.rise_db > other.rise_db - 1.5
    WHEN one.fault = 'cage' AND is_bearing(other.fault) THEN one.rise_db >= other.rise_db + 1.5
    -- Heavy damage spills into its bearing's other series.
    WHEN is_bearing(one.fault) AND is_bearing(other.fault) THEN one.rise_db >= other.rise_db + 9
    -- A shaft's faults overlap. The one with more harmonics wins, unless the simpler leads clearly.
    WHEN one.fault = 'looseness' AND other.fault IN ('imbalance', 'misalignment')
        THEN one.rise_db > other.rise_db - 3
    WHEN one.fault IN ('imbalance', 'misalignment') AND other.fault = 'looseness'
        THEN one.rise_db >= other.rise_db + 3
    WHEN one.fault = 'misalignment' AND other.fault = 'imbalance'
        THEN one.rise_db > other.rise_db - 2
    WHEN one.fault = 'imbalance' AND other.fault = 'misalignment'
        THEN one.rise_db >= other.rise_db + 2
    ELSE FALSE
END;
