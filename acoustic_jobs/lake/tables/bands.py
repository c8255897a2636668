"""The tables that are read off the spectra."""

from acoustic_jobs.lake.tables import columns as shared
from acoustic_jobs.lake.tables.schema import FLAG, INTEGER, REAL, TEXT, Column, Table

CENTRE = Column("centre_hz", REAL, "Where the peak is, at the mean speed.", "Hz")
LEVEL = Column("level_db", REAL, "The band's whole energy: a tone of amplitude A reads A²/2.", "dB")
FLOOR = Column("floor_db", REAL, "What the surrounding noise alone would put in the band.", "dB")
FAMILY = Column(
    "family",
    TEXT,
    "The band's series: shaft, blade, gear, tooth, belt, electrical, hum, outer_race, inner_race, "
    "rolling_element or cage.",
)
HARMONIC = Column("harmonic", REAL, "Which multiple of the series' fundamental the line is.")
OFFSET = Column("offset_percent", REAL, "How far off nominal the series was found.", "%")
SIDEBAND = Column(
    "sideband", INTEGER, "Which sideband: 0 for the harmonic, null for a broadened peak."
)

# Envelope bands that belong to no declared part. First the series that are searched for, in the
# order of dsp.bands.unnamed_series. Then the kurtosis over 3, without and with passing knocks.
UNNAMED_SERIES = "unnamed_series"
SEARCHED_BANDS = ("strongest_series", UNNAMED_SERIES, "unnamed_series_sidebands")
IMPULSIVENESS_BANDS = ("impulsiveness", "impulsiveness_with_knocks")

BAND_ENERGIES = Table(
    "band_energies",
    "observation, sensor, domain and band",
    (
        shared.MACHINE,
        shared.STATE,
        shared.MOUNTING,
        shared.SENSOR,
        shared.OBSERVED_AT,
        shared.DAY,
        shared.PATH,
        shared.RPM,
        shared.DOMAIN,
        shared.BAND,
        LEVEL,
        FLOOR,
        Column("density_db", REAL, "The level for each hertz of the band.", "dB/Hz"),
        Column("unit", TEXT, "What 0 dB stands for."),
        FAMILY,
        shared.COMPONENT,
        HARMONIC,
        SIDEBAND,
        OFFSET,
        CENTRE,
        Column("miss_bins", REAL, "How far that is from where the series puts the line.", "bins"),
        Column("scatter_db", REAL, "How much noise alone would scatter the level.", "dB"),
        Column("collides", FLAG, "Another part's line accounts for this band: it is no evidence."),
    ),
    key=("machine", "observed_at", "sensor", "domain", "band"),
    partitions=("machine", "state", "mounting"),
)

TONES = Table(
    "tones",
    "observation, sensor and prominent tone that is no harmonic of a turning shaft",
    (shared.MACHINE, shared.SENSOR, shared.OBSERVED_AT, shared.DAY, CENTRE, LEVEL, FLOOR),
    key=("machine", "observed_at", "sensor", "centre_hz"),
)

INDICATORS = Table(
    "indicators",
    "observation and sensor that is usable",
    (
        shared.MACHINE,
        shared.SENSOR,
        shared.PATH,
        shared.OBSERVED_AT,
        shared.DAY,
        Column("kind", TEXT, "microphone, accelerometer or velocity."),
        Column("rms", REAL, "Root mean square of the samples, less their mean.", "unit"),
        Column("peak", REAL, "The furthest sample from the mean.", "unit"),
        Column("unit", TEXT, "Pa, m/s² or mm/s; with no calibration V, file unit or full scale."),
        *shared.WAVEFORM,
        Column("velocity_mm_s", REAL, "RMS from 10 to 1,000 Hz; from 2 Hz under 600 rpm.", "mm/s"),
        Column("zone", TEXT, "A to D, by the machine's vibration_limits."),
        Column("zone_d_mm_s", REAL, "Where zone D begins.", "mm/s"),
    ),
    key=("machine", "observed_at", "sensor", "path"),
)
