-- Every number that the rules rest on. A name ends in its unit. Scores are standard deviations.

-- Scores ------------------------------------------------------------------------------------------
-- One recording is evidence from here, which noise reaches about once in a thousand.
CREATE TEMP MACRO evidence_score() AS 3.0;
-- Under this a measure is quiet. Between the two it neither opens an alarm nor closes one.
CREATE TEMP MACRO faint_score() AS 1.5;
-- Changing speeds and short recordings make lines scatter, so a lasting rise is watched from here.
CREATE TEMP MACRO watched_lines_score() AS 2.5;
-- One line alone must stand out further to be worth watching.
CREATE TEMP MACRO candidate_score() AS 3.5;
-- So clear that two recordings of three are enough.
CREATE TEMP MACRO gross_score() AS 6.0;
-- A noisy hall takes the model to this share of its threshold, so less is quiet.
CREATE TEMP MACRO model_quiet_share() AS 0.8;
-- The weakest line of a series may lag the series' score by this much.
CREATE TEMP MACRO weakest_line_allowance_score() AS 0.75;
-- Impacts lift many envelope lines a little. The best four, summed, count as this many.
CREATE TEMP MACRO pooled_lines() AS 3;

-- Baselines ---------------------------------------------------------------------------------------
-- Fewer cannot tell a band's scatter. Five separate days also serve, for weekly walk-rounds.
CREATE TEMP MACRO ready_recordings() AS 10;
CREATE TEMP MACRO ready_days() AS 5;
-- A day this far from the reference is not learnt, so no baseline follows a fault.
CREATE TEMP MACRO learnt_within_db() AS 4.0;
-- A very steady band must not score high on a change that nobody could hear.
CREATE TEMP MACRO least_band_sd_db() AS 0.5;
-- The least rise that is evidence: a sudden one, and a slow one, which must outgrow the seasons.
CREATE TEMP MACRO sudden_rise_db() AS 3.9;
CREATE TEMP MACRO slow_rise_db() AS 6.3;
-- Twice the vibration, and twice the kurtosis, are the usual alert levels.
CREATE TEMP MACRO vibration_rise_db() AS 6.0;
CREATE TEMP MACRO impulsiveness_rise_db() AS 3.0;
-- Nearly four times the amplitude: more than a new load, mounting or hall gives.
CREATE TEMP MACRO gross_rise_db() AS 11.5;
-- A sensor's new place lifts a tone this far once in a hundred times, even in a diffuse field.
-- A new load does less.
CREATE TEMP MACRO unlike_rise_db() AS 20.0;
-- Few observations understate the scatter to come, by a share of this over their number.
CREATE TEMP MACRO young_observations() AS 3.0;
-- Few days do too, by a share of this over their number.
CREATE TEMP MACRO young_days() AS 0.5;
-- It takes a week to learn how days differ.
CREATE TEMP MACRO settled_days() AS 7;
-- Speeds this close to the learnt ones sound alike.
CREATE TEMP MACRO like_speed_percent() AS 0.5;
-- Beyond them a room colours a tone by 1 dB a percent, up to the scatter of a diffuse field.
CREATE TEMP MACRO diffuse_field_sd_db() AS 6.0;
-- So many tones of other parts show how much it does.
CREATE TEMP MACRO fewest_other_tones() AS 5;
-- Flow noise grows with the fifth power of speed.
CREATE TEMP MACRO speed_law_db_per_percent() AS 0.217;
-- A band with this share of its power in a tone shows the sensor's gain.
CREATE TEMP MACRO clear_tone_share() AS 0.75;
-- Below this, motors and fans hum through a hall, and their tones wander between third octaves,
-- whose scatter then counts for more. Whistles, rubs and leaks lie higher.
CREATE TEMP MACRO hum_hz() AS 900;
CREATE TEMP MACRO hum_scatter_ratio() AS 2.0;

-- Without history ---------------------------------------------------------------------------------
-- With fewer turns in a recording, half orders merge, and no line can be named.
CREATE TEMP MACRO fewest_turns() AS 8;
-- Power this far from the middle of an envelope band has spilt in from a line outside it.
CREATE TEMP MACRO edge_bins() AS 1.25;
-- Healthy bearings show one or two envelope lines, so a series is judged by this many.
CREATE TEMP MACRO series_lines() AS 4;
-- A declared bearing's harmonics average this much over the floor when it is damaged.
CREATE TEMP MACRO series_margin_db() AS 7.0;
-- A damaged ball's swell keeps under this share of its margin beyond the third harmonic.
CREATE TEMP MACRO swell_fade_share() AS 0.5;
-- A series beside a stronger one must be clearer, and so must a cage's: a healthy cage rattles.
CREATE TEMP MACRO clear_series_margin_db() AS 15.0;
-- The best of hundreds of orders stands high by chance too. This lies midway between what healthy
-- rigs reach (14) and what rigs with a hole in a race do (20).
CREATE TEMP MACRO searched_series_margin_db() AS 17.0;
-- A damaged ball's two broad peaks are read by medians, which scatter little.
CREATE TEMP MACRO broad_peak_margin_db() AS 2.5;
-- A margin must also be this many of the noise's own standard deviations.
CREATE TEMP MACRO over_noise_score() AS 3.25;
-- Three times the kurtosis of noise. Only for accelerometers: microphones hear clatter in health.
CREATE TEMP MACRO knocking_kurtosis() AS 9.0;
-- A race that knocks so hard has clear lines. Weaker ones are the echo of something else.
CREATE TEMP MACRO knocking_race_margin_db() AS 12.0;
-- Above every threshold that calibrate can set, so that zone D always alarms.
CREATE TEMP MACRO zone_d_score() AS 15.0;

-- Persistence -------------------------------------------------------------------------------------
-- A departure has lasted when it holds in two thirds of the latest time bins: of 3 if it is gross,
-- of 6 if it is evidence in each, and of 12 if it is evidence only against how days scatter.
CREATE TEMP MACRO lasting_share() AS 2 / 3;
CREATE TEMP MACRO gross_bins() AS 3;
CREATE TEMP MACRO evidence_bins() AS 6;
CREATE TEMP MACRO faint_bins() AS 12;
-- One that shows under one load alone must reach the last of those counts within this many.
CREATE TEMP MACRO returning_bins() AS 36;
-- Recordings closer than this share a time bin, and so does each hour of a long one.
CREATE TEMP MACRO bin_minutes() AS 10;
-- A gap counts as this much running at most, so that a weekend does not empty a day's window.
CREATE TEMP MACRO longest_gap_hours() AS 8;
-- A machine may stand for a weekend without anyone logging it.
CREATE TEMP MACRO long_stop_hours() AS 72;
-- A departure has ended after this much quiet.
CREATE TEMP MACRO recovery_hours() AS 48;
-- Further from the speed at which it was heard, the room may hide it.
CREATE TEMP MACRO witness_speed_percent() AS 3.0;

-- Explanations ------------------------------------------------------------------------------------
-- Loads and neighbours come and go within a day, so a tone, a noise or a knock must outlast one,
CREATE TEMP MACRO steady_hours() AS 24;
-- in this share of it, or in this share if it is surely the machine's: it may show under one load.
CREATE TEMP MACRO steady_share() AS 0.8;
CREATE TEMP MACRO own_steady_share() AS 0.4;
-- A hall's passing noise may be in all of a day's few recordings by chance, but not in this many.
CREATE TEMP MACRO steady_bins() AS 8;
-- A sound that doubles its score, and jumps by this much, this often, is switched on and off.
CREATE TEMP MACRO switched_score() AS 4.8;
CREATE TEMP MACRO switched_starts() AS 3;
-- A line's behaviour is judged over this many of its latest time bins, and this many at least.
CREATE TEMP MACRO behaviour_bins() AS 36;
CREATE TEMP MACRO fewest_behaviour_bins() AS 5;
-- A line that follows the shaft shows in its share of this many bins, whatever their speeds.
CREATE TEMP MACRO following_bins() AS 20;
-- Smaller changes of speed are lost in the errors of measuring it.
CREATE TEMP MACRO varied_speed_percent() AS 0.04;
-- A neighbour's motor wanders this much too, and is then heard only at speeds that suit its pitch.
CREATE TEMP MACRO wander_percent() AS 0.08;
-- A line keeps its order, or its pitch, if that scatters this much less than the other.
CREATE TEMP MACRO steadier_ratio() AS 0.6;
-- Slip moves a bearing's order by less. Two series this close are the same one.
CREATE TEMP MACRO same_series_percent() AS 0.5;
-- The order spectrum smears a fixed pitch this far, as the speed wanders.
CREATE TEMP MACRO smeared_percent() AS 1.0;
-- One source has one pitch at every sensor, to within this.
CREATE TEMP MACRO same_pitch_percent() AS 0.2;
-- A change of load moves a motor's speed by less than this, and leaves the line frequency alone.
CREATE TEMP MACRO load_slip_percent() AS 0.75;
-- Hum lifts its even multiples by up to this much more than its odd ones.
CREATE TEMP MACRO even_hum_db() AS 6.0;
-- Cavitation, leaks and dry bearings hiss above this. Flow and motors are loudest below it.
CREATE TEMP MACRO hiss_hz() AS 2000;
-- A tone is new if none lay this near it in the mounting's first days.
CREATE TEMP MACRO new_tone_percent() AS 2;
-- A machine's own sound is at least this much fainter at the next machine.
CREATE TEMP MACRO next_machine_db() AS 10;
-- Neighbours share a tone if chance would give so many its pitch less often than this.
CREATE TEMP MACRO chance_match_share() AS 0.05;
-- A change is the hall's only at this many machines at once, or more.
CREATE TEMP MACRO hall_machines() AS 3;
-- A hall's noise fades along it, so this share of its machines is enough.
CREATE TEMP MACRO noisier_hall_share() AS 1 / 3;
-- Moving a sensor changes neighbouring third octaves unevenly. Seasons and faults do so smoothly.
CREATE TEMP MACRO moved_ripple_db() AS 1.3;
-- From this ripple on, a microphone may have moved. The room can then lift any tone by over twice
-- the scatter of a diffuse field.
CREATE TEMP MACRO uneven_ripple_db() AS 0.55;
CREATE TEMP MACRO moved_microphone_db() AS 14.0;
-- A louder hall lifts most third octaves by this much.
CREATE TEMP MACRO background_rise_db() AS 3.0;
-- A move lifts one band by up to this many times its ripple, and a hall by this many times its own
-- rise.
CREATE TEMP MACRO moved_reach_ratio() AS 7.0;
CREATE TEMP MACRO background_reach_ratio() AS 4.0;
-- A shaft's own line lies closer than this to its harmonic.
CREATE TEMP MACRO beside_harmonic_bins() AS 0.3;
-- In naming a cause, impacts count for more than tones, and a part's own sensor more than another.
CREATE TEMP MACRO impacts_weight_db() AS 10.0;
CREATE TEMP MACRO own_sensor_weight_db() AS 6.0;
-- A name must lead the runner-up by this much to stand alone.
CREATE TEMP MACRO naming_lead_db() AS 2.0;
-- Slip moves a bearing's lines no further from their calculated places.
CREATE TEMP MACRO most_slip_percent() AS 3.0;
-- After a false verdict, the same sound opens a new alarm only once it has doubled.
CREATE TEMP MACRO regrowth_db() AS 6.0;

-- Severity and growth -----------------------------------------------------------------------------
-- A fault is critical at ten times the amplitude of its lines, or six times the overall level.
-- A third octave, or a series that had to be searched for, starts higher.
CREATE TEMP MACRO critical_lines_db() AS 20.0;
CREATE TEMP MACRO critical_level_db() AS 16.0;
CREATE TEMP MACRO critical_band_db() AS 24.0;
-- Each step below that halves the lines. The overall level's steps are as wide as ISO's zones.
CREATE TEMP MACRO lines_step_db() AS 6.0;
CREATE TEMP MACRO level_step_db() AS 4.0;
-- Damage has spread when more lines than a series' four harmonics have clearly risen.
CREATE TEMP MACRO spread_lines() AS 6;
-- A day's growth is fast if it would double the amplitude in two weeks, once it has made up a step
-- of the overall level. It is none if doubling takes half a year, as a season could.
CREATE TEMP MACRO fast_growth_db() AS 6 / 14;
CREATE TEMP MACRO least_growth_db() AS 6 / 182;
-- Growth is sought over these spans: the last serves weekly walk-rounds.
CREATE TEMP MACRO growth_spans_days() AS [2, 8, 32, 128];
CREATE TEMP MACRO shift_hours() AS 6;
-- It is clear at this many of its own errors, if each half of the span shows this share of it.
CREATE TEMP MACRO clear_growth_score() AS 4.0;
CREATE TEMP MACRO half_growth_share() AS 0.25;
-- Even a clean trend may go on this much faster or slower.
CREATE TEMP MACRO growth_change_ratio() AS 1.5;
-- A forecast whose ends are further apart than this is of no use for planning.
CREATE TEMP MACRO widest_range_ratio() AS 4.0;
-- Within this, speed alone moves a level by about 1 dB, so sisters compare.
CREATE TEMP MACRO sister_speed_percent() AS 5.0;

-- Status ------------------------------------------------------------------------------------------
-- Data is missing after two days, or after this many of the machine's usual gaps if that is longer.
CREATE TEMP MACRO stale_hours() AS 48;
CREATE TEMP MACRO stale_gaps() AS 2.5;
-- A departure of the whole spectrum counts once it has shown on this many of the last three days.
CREATE TEMP MACRO changed_days() AS 2;
-- A repair that worked, or a false alarm whose sound has gone, is mentioned for this long.
CREATE TEMP MACRO follow_up_days() AS 14;
-- A sensor is worth a visit when this share of a day's recordings have a problem, and two.
CREATE TEMP MACRO problem_share() AS 1 / 3;
