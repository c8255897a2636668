"""Columns that several tables share."""

from acoustic_jobs.lake.tables.schema import DATE, INTEGER, REAL, TEXT, TIME, Column

MACHINE = Column("machine", TEXT, "The machine's name in the fleet file.")
SENSOR = Column("sensor", TEXT, "The sensor's name in the fleet file.")
PATH = Column("path", TEXT, "The recording, relative to the archive.")
OBSERVED_AT = Column("observed_at", TIME, "When the observation began.", "UTC")
DAY = Column("day", DATE, "The day, in the fleet's time zone.")
DURATION = Column("duration_s", REAL, "Length of the audio.", "s")
STATE = Column("state", TEXT, "The operating state, or unknown where nothing covers it.")
MOUNTING = Column(
    "mounting",
    TEXT,
    "initial, or the UTC time of its remount or first start; then any lossy codec or file's unit.",
)
RPM = Column("rpm", REAL, "Mean shaft speed; null where it is not known.", "1/min")
SPEED_SOURCE = Column(
    "speed_source", TEXT, "tach, trace, sidecar, sound, stated (not confirmed) or none."
)
OVERALL = Column(
    "overall_db", REAL, "Mean square of the samples, less DC.", "dB re full scale² or file_unit²"
)
FILE_UNIT = Column(
    "file_unit",
    TEXT,
    "Pa, m/s², mm/s or V by the file; file unit for bare numbers; null for full scale.",
)
DOMAIN = Column("domain", TEXT, "The spectrum that the band is in: order, envelope or frequency.")
BAND = Column("band", TEXT, "Such as 1x, blade_1x, main.bpfo_2x, third_500hz or broadband.")
COMPONENT = Column("component", TEXT, "The part's name in the fleet file, shaft or blades.")
REPAIRED_AT = Column(
    "repaired_at", TIME, "The latest repair or bearing replacement; 1970 if none.", "UTC"
)
REFERENCE_FROM = Column(
    "reference_from",
    TIME,
    "The later of repaired_at and the start of the latest known_good period.",
    "UTC",
)
# Measured from the audio. They are null in what a format 1 lake stored.
WAVEFORM = (
    Column("kurtosis", REAL, "Of the samples: 3 for noise, 1.5 for a sine."),
    Column("impulsiveness", REAL, "The largest kurtosis of a whitened octave: about 3 for noise."),
    Column("impulsiveness_with_knocks", REAL, "The same before passing knocks were filled in."),
    Column("knocks", INTEGER, "Passing knocks that were filled in from the sound beside them."),
    Column("dropout_s", REAL, "Zero-filled dropouts that were filled in likewise.", "s"),
)
PROBLEM_CODE = Column(
    "problem_code", TEXT, "The kind of sensor problem: dead, signal or tachometer."
)
