"""The tables that hold the models of normal sound, and their scores."""

import pyarrow as pa

from acoustic_jobs.lake.tables import columns as shared
from acoustic_jobs.lake.tables.schema import FLAG, INTEGER, REAL, TEXT, Column, Table

# Raise this when the features or the method change, so that stored models and scores are redone.
METHOD = "neighbours-6"

_VALUES = pa.list_(pa.float32())
_VERSION = Column("model_version", TEXT, "The method, and the last day on which the model changed.")

MODELS = Table(
    "models",
    "day on which a model changed; a version is its own row and that model's earlier ones",
    (
        shared.MACHINE,
        shared.SENSOR,
        shared.STATE,
        shared.MOUNTING,
        shared.REFERENCE_FROM,
        Column("bands", INTEGER, "How many frequency bands the sample rate allows."),
        Column("length_class", INTEGER, "Observations four times as long are one class up."),
        shared.DAY,
        _VERSION,
        Column("from_known_good", FLAG, "The reference is a known_good period that has an end."),
        Column("departed", FLAG, "Most of the last scored day lay above the threshold."),
        Column("season_gain_db", REAL, "The slow change at 1 kHz that is taken as normal.", "dB"),
        Column("season_tilt_db", REAL, "The same, for each octave higher.", "dB"),
        Column("example_features", _VALUES, "The day's examples in turn, less the season.", "dB"),
        Column("example_rpm", pa.list_(REAL), "Each example's speed; NaN if not known.", "1/min"),
        Column("example_recordings", pa.list_(pa.int64()), "A checksum of each example's path."),
    ),
    key=(
        "machine",
        "day",
        "sensor",
        "state",
        "mounting",
        "reference_from",
        "bands",
        "length_class",
    ),
)

MODEL_SCORES = Table(
    "model_scores",
    "scored observation and sensor, against the model of normal sound",
    (
        shared.MACHINE,
        shared.SENSOR,
        shared.PATH,
        shared.OBSERVED_AT,
        shared.DAY,
        shared.STATE,
        shared.MOUNTING,
        shared.RPM,
        Column(
            "score", REAL, "About 1 for normal sound; null until its state and speed are learnt."
        ),
        Column("normal_rank", REAL, "Share of held-out normal scores that lie lower.", "0 to 1"),
        Column("threshold", REAL, "A score above this is well beyond the normal ones."),
        Column("driver_hz", _VALUES, "Where the sound changed most, strongest first.", "Hz"),
        Column("driver_db", _VALUES, "The change at each; negative for a fall.", "dB"),
        _VERSION,
    ),
    key=("machine", "observed_at", "sensor", "path"),
)

TABLES = (MODELS, MODEL_SCORES)
