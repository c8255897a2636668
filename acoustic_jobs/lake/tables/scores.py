"""The tables that the rules in sql/ fill."""

from acoustic_jobs.fleet.faults import FAULTS
from acoustic_jobs.lake.tables import columns as shared
from acoustic_jobs.lake.tables.bands import CENTRE, LEVEL, OFFSET
from acoustic_jobs.lake.tables.schema import FLAG, INTEGER, REAL, TEXT, TIME, Column, Table

FAULT = Column("fault", TEXT, f"One of {', '.join(FAULTS)}.")
SCORE = Column("score", REAL, "A rank for a person, not a probability. 3 is evidence.", "sd")
ALARM_ID = Column("alarm_id", TEXT, "Names the episode, and stays the same when it is rescored.")
_BAND_KEY = (
    shared.MACHINE,
    shared.STATE,
    shared.MOUNTING,
    shared.SENSOR,
    shared.DOMAIN,
    shared.BAND,
)
_LAST_OBSERVED_AT = Column("last_observed_at", TIME, "The latest observation.", "UTC")

BASELINES = Table(
    "baselines",
    "day, band and kind",
    (
        *_BAND_KEY,
        shared.DAY,
        Column("kind", TEXT, "rolling, or reference (frozen)."),
        Column("n", INTEGER, "Observations in the baseline, all from earlier days."),
        Column("mean_db", REAL, "Their mean level.", "dB"),
        Column("sd_db", REAL, "Their sample standard deviation, 0.5 at least.", "dB"),
        Column("is_ready", FLAG, "It holds enough recordings and days to score by."),
        shared.REPAIRED_AT,
    ),
    key=("machine", "kind", "sensor", "domain", "band", "day", "repaired_at"),
    partitions=("machine", "state", "mounting"),
)

DAILY_LEVELS = Table(
    "daily_levels",
    "day and band: the sums that baselines are made of",
    (
        *_BAND_KEY,
        shared.DAY,
        shared.REPAIRED_AT,
        shared.REFERENCE_FROM,
        Column("known_good", FLAG, "A person called this day good."),
        Column("in_reference", FLAG, "The day is part of the reference."),
        Column("in_rolling", FLAG, "The day did not stand out, so rolling baselines take it."),
        Column("n", REAL, "Observations learnt from."),
        Column("recordings", REAL, "The separate files that they came from."),
        Column("level_sum", REAL, "Sum of level_db.", "0.01 dB"),
        Column("level_squares", REAL, "Sum of its squares.", "(0.01 dB)²"),
        Column("level_highest", REAL, "The highest level_db.", "0.01 dB"),
        Column("margin_sum", REAL, "Sum of level_db less floor_db.", "0.01 dB"),
        Column("margin_squares", REAL, "Sum of its squares.", "(0.01 dB)²"),
        Column("rpm", REAL, "The day's median speed.", "rpm"),
        Column("speed_sum", REAL, "Sum of 10,000 ln(speed over the first one known).", "0.01%"),
        Column("speed_squares", REAL, "Sum of its squares.", "(0.01%)²"),
        Column("speed_level_sum", REAL, "Sum of its products with the level.", "0.01% × 0.01 dB"),
    ),
    key=("machine", "sensor", "state", "mounting", "repaired_at", "domain", "band", "day"),
)

MEASURE = Column(
    "measure",
    TEXT,
    "tones, impacts, series (of no declared part), knocking, level, velocity, near_limit, "
    "spectrum or model.",
)
RUNNER_UP = Column("runner_up", TEXT, "Another name that fits nearly as well.")
RISE = Column("rise_db", REAL, "How far the measure stands above its basis.", "dB")

FINDINGS = Table(
    "findings",
    "observation, sensor, measure and fault that shows at all",
    (
        shared.MACHINE,
        shared.SENSOR,
        shared.PATH,
        shared.OBSERVED_AT,
        shared.DAY,
        FAULT,
        shared.COMPONENT,
        Column("part", TEXT, "The kind of part that is blamed, or empty if none is."),
        MEASURE,
        Column("grade", TEXT, "evidence or candidate; unlisted rows may be faint."),
        SCORE,
        Column("day_score", REAL, "The score, were the rise to hold for a dozen recordings.", "sd"),
        Column(
            "is_listed", FLAG, "The part's best candidate or evidence, which nothing accounts for."
        ),
        shared.DOMAIN,
        Column(
            "basis", TEXT, "rolling, reference, before_repair, earlier, opening, floor or limit."
        ),
        RISE,
        Column("whole_rise_db", REAL, "The greatest rise over any basis but rolling.", "dB"),
        Column("clear_lines", INTEGER, "How many harmonics and sidebands have clearly risen."),
        shared.BAND,
        CENTRE,
        LEVEL,
        Column("miss_bins", REAL, "How far the band's peak is off its place.", "bins"),
        OFFSET,
        Column("series_hz", REAL, "The fundamental that the band implies.", "Hz"),
        Column("series_order", REAL, "The same in multiples of shaft speed.", "orders"),
        Column("strength_db", REAL, "The rise, weighted to choose among names.", "dB"),
        RUNNER_UP,
    ),
    key=("machine", "observed_at", "sensor", "path", "fault", "component", "measure"),
)

SENSOR_DAYS = Table(
    "sensor_days",
    "day and sensor",
    (
        shared.MACHINE,
        shared.SENSOR,
        shared.DAY,
        shared.STATE,
        shared.MOUNTING,
        _LAST_OBSERVED_AT,
        Column("last_running_at", TIME, "The latest one that was not stopped.", "UTC"),
        Column("last_scored_at", TIME, "The latest one that was scored.", "UTC"),
        Column("last_compared_at", TIME, "The latest one that had a baseline.", "UTC"),
        Column("shows_lines", FLAG, "One had a known speed, and turns enough to name a line."),
        Column("observations", INTEGER, "How many the day has."),
        Column("running", INTEGER, "Those of them that were not stopped."),
        Column("problems", INTEGER, "Those of them with a sensor problem."),
        shared.PROBLEM_CODE,
        Column("sensor_problem", TEXT, "The latest such problem, in words."),
        Column("why_not_scored", TEXT, "Why the latest usable one was not scored, in words."),
        Column("change", TEXT, "Of the whole spectrum: recoloured, louder or noisier."),
        Column("change_db", REAL, "The median third octave against the rolling baseline.", "dB"),
        Column(
            "background_db", REAL, "How far the noise has risen beyond the machine's tones.", "dB"
        ),
        Column("fall_db", REAL, "The deepest fall of a third octave's noise.", "dB"),
        Column("ripple_db", REAL, "How unevenly neighbouring third octaves changed.", "dB"),
        Column("is_uneven", FLAG, "That is beyond chance, so the microphone may have moved."),
    ),
    key=("machine", "day", "sensor"),
)

STEADY_TONES = Table(
    "steady_tones",
    "day, sensor and tone that kept its pitch",
    (
        shared.MACHINE,
        shared.SENSOR,
        shared.MOUNTING,
        shared.DAY,
        Column("while_stopped", FLAG, "It was heard while the machine stood still."),
        CENTRE,
        LEVEL,
    ),
    key=("machine", "day", "sensor", "mounting", "while_stopped", "centre_hz"),
)

SEVERITIES = ("slight", "moderate", "severe", "critical")
SEVERITY = Column("severity", TEXT, f"{', '.join(SEVERITIES)}; null where nothing is wrong.")
_GRADE = (
    SEVERITY,
    Column("severity_basis", TEXT, "What the severity rests on, in words."),
    Column("growth_db_per_day", REAL, "Null without a clear growth.", "dB/day"),
    Column("days_left", REAL, "Until critical at that growth, from its latest recording.", "days"),
    Column("days_left_low", REAL, "The near end of its range.", "days"),
    Column("days_left_high", REAL, "The far end of its range.", "days"),
)
_HAND_OFF = (
    Column("action", TEXT, "What to do, as a line for a work order; null if nothing."),
    Column("asset_id", TEXT, "From the fleet file."),
    Column("area", TEXT, "From the fleet file."),
    Column("criticality", TEXT, "From the fleet file: high, normal or low."),
)
# With the sensor and path, these name the finding from which a summary was made.
_CITED = (
    Column("cited_measure", TEXT, "The measure of which the summary tells."),
    Column("cited_rise_db", REAL, "The rise that the summary gives; null if it gives none.", "dB"),
    Column("cited_hz", REAL, "The centre of the band that showed it.", "Hz"),
)
_EPISODE = (
    ALARM_ID,
    shared.MACHINE,
    FAULT,
    shared.COMPONENT,
    shared.SENSOR,
    Column("opened_at", TIME, "The observation at which the rule was met.", "UTC"),
    Column("closed_at", TIME, "When it closed; null while it is open.", "UTC"),
    Column("closed_by", TEXT, "repair, recovery, confirmed or false."),
    SCORE,
    Column("last_evidence_at", TIME, "The episode's latest evidence.", "UTC"),
    shared.PATH,
    Column("summary", TEXT, "The evidence, in a sentence."),
    RUNNER_UP,
    *_CITED,
)

ALARMS = Table(
    "alarms",
    "episode",
    (
        *_EPISODE,
        Column("is_pending", FLAG, "It is open, or confirmed with no measured repair."),
        Column("repaired_at", TIME, "The machine's first repair since the alarm closed.", "UTC"),
        *_GRADE,
        *_HAND_OFF,
    ),
    key=("machine", "opened_at", "alarm_id"),
    partitions=(),
)

ALARM_GRADES = Table(
    "alarm_grades",
    "alarm and day on which it was measured",
    (
        ALARM_ID,
        shared.MACHINE,
        shared.DAY,
        Column("observed_at", TIME, "The day's last observation.", "UTC"),
        *_GRADE,
        Column("headroom_db", REAL, "How far its nearest measure is below critical.", "dB"),
    ),
    key=("machine", "alarm_id", "day"),
    partitions=(),
)

SISTER_MACHINES = Table(
    "sister_machines",
    "machine, sensor, state and main band that has sisters",
    (
        shared.MACHINE,
        Column("type", TEXT, "The machine's type in the fleet file."),
        shared.SENSOR,
        shared.STATE,
        shared.DOMAIN,
        shared.BAND,
        Column("day", shared.DAY.type, "The latest day in that state."),
        Column("level_db", REAL, "The band's mean level on that day.", "dB"),
        Column("sisters", INTEGER, "Other machines of the type, in that state and near its speed."),
        Column("sisters_db", REAL, "The median of their references.", "dB"),
        Column("above_db", REAL, "level_db less sisters_db.", "dB"),
    ),
    key=("machine", "sensor", "state", "domain", "band"),
    partitions=(),
)

ALARM_IDS = Table(
    "alarm_ids",
    "id ever given, with its alarm as last seen",
    (
        *_EPISODE,
        Column("is_carried", FLAG, "Format 1 raised it, and today's rules have not found it."),
    ),
    key=ALARMS.key,
    partitions=(),
    kept=True,
)

ALARM_EVIDENCE = Table(
    "alarm_evidence",
    "time bin, sensor, measure and suspected cause that has lasted at all",
    (
        shared.MACHINE,
        shared.SENSOR,
        shared.OBSERVED_AT,
        shared.DAY,
        shared.PATH,
        FAULT,
        shared.COMPONENT,
        MEASURE,
        Column("recording_score", REAL, "The score of this observation alone.", "sd"),
        Column("score", REAL, "What has lasted up to this observation.", "sd"),
        Column("threshold", REAL, "The score at which an alarm opens.", "sd"),
        Column(
            "reason",
            TEXT,
            "What held it back or renamed it; null where it opens or upholds an alarm.",
        ),
        RISE,
        CENTRE,
    ),
    key=("machine", "observed_at", "sensor", "fault", "component", "measure"),
    partitions=(),
)

STATUS = Column(
    "status", TEXT, "alarm, awaiting_repair, watch, check_sensor, no_data, learning, ok or stopped."
)

STATUS_HISTORY = Table(
    "status_history",
    "machine and change of status or severity",
    (
        shared.MACHINE,
        Column("since", TIME, "When the status began.", "UTC"),
        STATUS,
        SEVERITY,
    ),
    key=("machine", "since"),
    partitions=(),
)

MACHINE_STATUS = Table(
    "machine_status",
    "machine",
    (
        Column("rank", INTEGER, "1 is the machine that most needs a person."),
        shared.MACHINE,
        STATUS,
        Column("summary", TEXT, "Why, in a sentence."),
        FAULT,
        shared.COMPONENT,
        SCORE,
        ALARM_ID,
        Column("since", TIME, "When the alarm opened, or the trouble began.", "UTC"),
        Column("is_new", FLAG, "It began, or its severity changed, in the last 24 hours."),
        _LAST_OBSERVED_AT,
        Column("data_age_h", REAL, "From then to as_of.", "h"),
        Column("as_of", TIME, "The end of the last run's period.", "UTC"),
        *_GRADE,
        *_HAND_OFF,
        Column("sensor", TEXT, "The sensor that the summary cites."),
        Column("path", TEXT, "The recording that the summary cites."),
        *_CITED,
        Column("answered_id", TEXT, "The repaired or false alarm of which the summary tells."),
        Column(
            "outcome", TEXT, "Of its sound: gone, still_heard, not_yet_measured, not_comparable."
        ),
    ),
    key=("rank",),
    partitions=(),
)

# Per machine. Scoring from a later month needs the earlier rows of those that are carried.
SCORED = (DAILY_LEVELS, BASELINES, FINDINGS, SENSOR_DAYS, STEADY_TONES)
CARRIED = (DAILY_LEVELS,)
# For the whole fleet.
JUDGED = (
    ALARM_IDS,
    ALARMS,
    ALARM_EVIDENCE,
    ALARM_GRADES,
    SISTER_MACHINES,
    STATUS_HISTORY,
    MACHINE_STATUS,
)
