"""The words for the codes that rules work with. In SQL, `words(code)` looks one up."""

from acoustic_jobs.fleet.faults import HISS_CHECK, HISS_REMEDY

_UNTIL_THEN = "only impacts, gross changes and limits are judged."
_REMOUNT = "If it was moved, record a remount. If not, look at the machine."

# Why a departure opens no alarm.
REASONS = {
    "heard_at_standstill": " It is there when the machine stands still.",
    "heard_elsewhere": " Other machines hear it too.",
    "not_felt": " The accelerometer does not feel it.",
    "ignores_shaft": " It does not follow this shaft, so it may be a neighbour's.",
    "hum": " It is low, and on no known line of this machine, so it may be a neighbour's.",
    "mains_hum": " It is mains hum, so check the sensor's cable and its earth.",
    "comes_and_goes": " It comes and goes, so it may be a neighbour's.",
    "sensor_moved": " The sensor may have moved.",
    "new_state_or_mounting": " If the new state or mounting explains that, record a known_good "
    "period.",
    "background": " The whole background has changed.",
    "explained_before": " It had another explanation until lately, and has not changed since.",
    "still_learning": " It is not yet known how much its load or warming up may add.",
    "zone_c": "",
    "slight": " No one band has risen much.",
    "not_yet_steady": " It has not yet been there steadily for long enough.",
}

PHRASES = REASONS | {
    # What a measure stands above.
    "floor": "the noise floor",
    "rolling": "the recent baseline",
    "reference": "the reference",
    "before_repair": "the reference from before the repair",
    "earlier": "the reference of an earlier state or mounting",
    "opening": "its first recordings",
    "model": "the model of normal sound",
    # How a sensor's whole spectrum has changed: its name, and the change in dB.
    "recoloured": f"Check sensor {{0}}: its sound changed colour. {_REMOUNT}",
    "louder": f"Check sensor {{0}}: all its sound rose by about {{1:.0f}} dB. {_REMOUNT}",
    "noisier": "Broadband noise at sensor {0} has risen by about {1:.0f} dB. If the hall has "
    "become louder, record a known_good period.",
    # Statuses.
    "ok": "No sign of a fault.",
    "no_lines": " With no speed, or too few turns, only levels and knocking are judged.",
    "walk_round": " It is not recorded daily, so a fault takes two to four visits to show.",
    "outside": " A sound at {} is not its own.",
    "level_outside": " The rise of its overall level is not its own.",
    "confirmed": "Confirmed on {}, and not yet repaired. ",
    "repair_unmeasured": "Repaired on {}, but not yet measured again. Before: ",
    "sisters": "{0}, perhaps: band {1} is {2:.0f} dB above its sister machines at sensor {3}.",
    "stopped": "Stopped at its latest recording.",
    "not_scored": "Its latest recordings were not scored",
    "learning": f"Learning state {{}}; until then {_UNTIL_THEN}",
    "after_repair": "Learning its sound again after a repair.",
    "unknown_state": f"Its state is {{}}, so {_UNTIL_THEN} Check its log, states and speed.",
    "no_data": "No usable recording for {:.0f} days.",
    "never_recorded": "No recording of it could be analysed yet.",
    "check_sensor": "Check sensor {0}: {1}.",
    "check_tachometer": "Check the tachometer: {1}.",
    "sensor_silent": "Check sensor {}: its recordings have stopped, while the others go on.",
    # What became of the latest alarm.
    "repaired": "{}: repaired on {}.",
    "called_false": "{}: called false on {}.",
    "still_heard": " The sound is still there.",
    "not_yet_measured": " It has not been measured again yet.",
    "not_comparable": " Its sound does not compare with that from before, so check it by hand.",
    "gone": " The sound has gone.",
    # What a severity rests on.
    "rise_of_level": "The overall level is up {:.0f} dB",
    "rise_of_tones": "Its tones are up {:.0f} dB",
    "rise_of_impacts": "Its impacts are up {:.0f} dB",
    "rise_of_series": "Its impacts are up {:.0f} dB",
    "rise_of_spectrum": "A third octave is up {:.0f} dB",
    "knocks": " It knocks.",
    "has_spread": " Its harmonics and sidebands have spread.",
    "grows_fast": " It grows fast.",
    "was_worse": " That was on {}, and it has been less since.",
    "ungraded": "No band or level shows how far it has gone.",
    "in_zone_c": "Its velocity is in zone C.",
    "unproven": "It is not yet shown to be a fault.",
    # Actions, with the fault's check and its remedy: before it is confirmed, and after.
    "check_watch": "Keep it running. On the next round, {0}.",
    "check_slight": "On the next round, {0}. If confirmed, plan to {1}.",
    "check_moderate": "This week, {0}. If confirmed, use the next planned stop to {1}.",
    "check_severe": "Today, {0}. If confirmed, act within days: {1}.",
    "check_critical": "Stop it as soon as that is safe. To confirm, {0}. Then {1}.",
    "repair_slight": "Plan to {1}. Then record the repair.",
    "repair_moderate": "At the next planned stop, {1}. Then record the repair.",
    "repair_severe": "Within days, {1}. Then record the repair.",
    "repair_critical": "Stop it as soon as that is safe, and {1}. Then record the repair.",
    "measure_the_repair": "Run it and record it, to see whether the repair helped.",
    "hiss_check": HISS_CHECK,
    "hiss_remedy": HISS_REMEDY,
    "on_check_sensor": "Check the sensor's mount, cable and gain. Then look at the machine.",
    "on_no_data": "Check the recorder, and that its files reach the archive.",
}
