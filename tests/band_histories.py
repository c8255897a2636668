"""Machines' histories as rows of band energies, with no audio behind them."""

import re
from copy import copy
from datetime import UTC, datetime, timedelta
from functools import cache
from itertools import groupby

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from acoustic_jobs.fleet.lines import machine_series
from acoustic_jobs.fleet.load import parse_fleet
from acoustic_jobs.fleet.third_octaves import third_octaves
from acoustic_jobs.lake.tables.bands import IMPULSIVENESS_BANDS
from acoustic_jobs.pipeline.step4_measure.band_layout import band_layout
from acoustic_jobs.query.connection import keep_to_one_thread, offline_duckdb
from acoustic_jobs.query.definitions.catalog import TABLES, VIEWS, needed_by
from acoustic_jobs.scoring.fleet import judge_fleet
from acoustic_jobs.scoring.machines import score_machines
from acoustic_jobs.sql import read_sql

START = datetime(2026, 1, 10, tzinfo=UTC)
NEVER = datetime(1970, 1, 1, tzinfo=UTC)
# Most histories change on one day and end on another.
ONSET, DAYS = 8, 12
# At 25 turns a second: BPFO 70 Hz, BPFI 130 Hz, and blade pass 175 Hz.
GEOMETRY = "elements = 8, element_diameter = 12, pitch_diameter = 40"
FAN = f"blades = 7\nbearings.main = {{ {GEOMETRY} }}"
GEARBOX = "gears.box = { driver_teeth = 23, driven_teeth = 61 }"
FLOOR_DB = 50.0
TONES_DB = {"1x": 71.0, "2x": 63.0, "3x": 60.0, "4x": 58.0, "blade_1x": 68.0, "blade_2x": 61.0}
BPFO = [f"main.bpfo_{harmonic}x" for harmonic in (1, 2, 3, 4)]
BPFI = [f"main.bpfi_{harmonic}x" for harmonic in (1, 2, 3, 4)]
THIRDS = [third.band for third in third_octaves()]
UNDECLARED_ORDER = 3.57
# Where zones A, B and C end for a machine of 15 to 300 kW on rigid supports.
ZONES_MM_S = (1.4, 2.8, 4.5)
_MEASURED = ("observations", "band_energies", "tones", "indicators")


def at(day):
    return START + timedelta(days=day)


def day_of(time):
    return (time - START) / timedelta(days=1)


def stored_rows(table, *rows):
    return pa.Table.from_pylist(list(rows), TABLES[table].schema)


@cache
def _bands(parts):
    """The labels of a machine's bands, and the order of each."""
    unplaced = re.sub(r', sensor = "\w+"|^type = .*', "", parts)
    machine = parse_fleet(f"[machines.m]\nrpm = 1500\n{unplaced}").machines["m"]
    layout = band_layout(machine, None)
    labels = layout.labels.take(layout.kept)
    orders = {line.band: line.order for each in machine_series(machine) for line in each.lines}
    names = [band.removesuffix("_smear") for band in labels["band"].to_pylist()]
    return labels, [orders.get(band, UNDECLARED_ORDER) for band in names]


class History:
    """One sensor of a healthy fan, whose arrays [observations] and [observations, bands] a test
    then changes. A sensor named acc… is an accelerometer. Histories of one name are one machine.
    """

    def __init__(
        self, name, sensor="mic", *, parts=FAN, days=DAYS, per_day=12, sd_db=0, rpm=1500, rpm_sd=0
    ):
        self.name, self.sensor, self.parts = name, sensor, parts
        rng = np.random.default_rng(list(name.encode()))
        self.day = np.arange(round(days * per_day)) / per_day
        self.labels, orders = _bands(parts)
        bands = self.labels.to_pylist()
        self._index = {(band["domain"], band["band"]): i for i, band in enumerate(bands)}
        count = len(self.day)
        self.floor_db = np.full((count, len(bands)), FLOOR_DB)
        self.level_db = self.floor_db + rng.normal(0, sd_db, self.floor_db.shape)
        for band, level_db in TONES_DB.items():
            if ("order", band) in self._index:
                self.rise([band], level_db - FLOOR_DB)
        # Impulsiveness is the kurtosis over that of noise.
        knocking = self.columns(IMPULSIVENESS_BANDS, "envelope")
        self.level_db[:, knocking] = self.floor_db[:, knocking] = 0
        self.miss_bins = np.zeros_like(self.level_db)
        self.offset_percent = np.zeros_like(self.level_db)
        self.scatter_db = np.ones_like(self.level_db)
        self.collides = np.zeros_like(self.level_db, bool)
        speeds = rpm * (1 + rng.normal(0, rpm_sd, count))
        self.centre_hz = np.outer(speeds / 60, orders)
        for third in third_octaves():
            self.centre_hz[:, self._index["frequency", third.band]] = third.low_hz * 10**0.05
        same = {"state": "high", "mounting": "initial", "speed_source": "tach", "duration_s": 10.0}
        same |= {"repaired_at": NEVER, "reference_from": NEVER, "running": "running"}
        same |= dict.fromkeys(("scored", "in_baseline", "usable", "steady"), True)
        same |= dict.fromkeys(("known_good", "ignored"), False)
        same |= dict.fromkeys(("problem_code", "sensor_problem", "why_not_scored", "velocity_mm_s"))
        same |= dict.fromkeys(("file_unit", "line_hz"))
        self.facts = {fact: np.full(count, value, object) for fact, value in same.items()}
        self.facts["path"] = np.array([f"{name}/{index}.wav" for index in range(count)], object)
        self.facts["rpm"] = speeds.astype(object)
        self.recorded = np.ones(count, bool)
        self.tones, self.model_scores, self.events = [], [], []

    def columns(self, bands, domain="order"):
        return [self._index[domain, band] for band in bands]

    def during(self, since, until=np.inf):
        return (self.day >= since) & (self.day < until)

    def rise(self, bands, by_db, since=0, until=np.inf, *, domain="order", floor_too=False):
        change_db = (self.during(since, until) * by_db)[:, None]
        self.level_db[:, self.columns(bands, domain)] += change_db
        self.floor_db[:, self.columns(bands, domain)] += change_db * floor_too
        return self

    def impacts(self, bands, by_db, since=0, until=np.inf):
        return self.rise(bands, by_db, since, until, domain="envelope")

    def knock(self, kurtosis, since=0, until=np.inf):
        return self.impacts(IMPULSIVENESS_BANDS, 10 * np.log10(kurtosis / 3), since, until)

    def whistle(self, hz, by_db, since=0, until=np.inf):
        """A tone in one third octave."""
        return self.rise([f"third_{hz}hz"], by_db, since, until, domain="frequency")

    def hiss(self, thirds, by_db, since=0, until=np.inf):
        return self.rise(thirds, by_db, since, until, domain="frequency", floor_too=True)

    def overall(self, by_db, since=0, until=np.inf):
        return self.hiss(["broadband"], by_db, since, until)

    def gain(self, by_db, since=0, until=np.inf):
        """Everything is louder. The envelope is whitened, and shows none of it."""
        for domain in ("order", "frequency"):
            bands = [band for where, band in self._index if where == domain]
            self.rise(bands, by_db, since, until, domain=domain, floor_too=True)
        return self

    def noise(self, by_db, since=0, until=np.inf):
        """The floor rises, and its power is added to each tone's."""
        columns = [i for (domain, _), i in self._index.items() if domain != "envelope"]
        cells = np.ix_(self.during(since, until), columns)
        added = 10 ** (self.floor_db[cells] / 10) * (10 ** (by_db / 10) - 1)
        self.level_db[cells] = 10 * np.log10(10 ** (self.level_db[cells] / 10) + added)
        self.floor_db[cells] += by_db
        return self

    def put(self, array, bands, value, domain="order"):
        getattr(self, array)[:, self.columns(bands, domain)] = value
        return self

    def set(self, since=0, until=np.inf, **facts):
        for name, value in facts.items():
            self.facts[name][self.during(since, until)] = value
        return self

    def unscored(self, since, until=np.inf, **facts):
        return self.set(since, until, scored=False, in_baseline=False, **facts)

    def skip(self, since, until=np.inf):
        self.recorded &= ~self.during(since, until)
        return self

    def repair(self, day):
        self.events.append({"machine": self.name, "time": at(day), "event": "repair"})
        return self.set(day, repaired_at=at(day), reference_from=at(day))

    def call_good(self, since, until):
        return self.set(since, reference_from=at(since)).set(since, until, known_good=True)

    def hear(self, hz, level_db, since=0, until=np.inf):
        """A tone that is no harmonic of this shaft."""
        tone = {"centre_hz": hz, "level_db": level_db, "floor_db": FLOOR_DB}
        self.tones += [(index, tone) for index in np.flatnonzero(self.during(since, until))]
        return self

    def model(self, over_threshold, hz, by_db, since=0, until=np.inf, *, fall_db=0):
        """What the model of normal sound says."""
        said = {"score": 2.0 * over_threshold, "threshold": 2.0, "driver_hz": [hz]}
        for index in np.flatnonzero(self.during(since, until)):
            self.model_scores.append((index, said | {"driver_db": [by_db, -fall_db]}))
        return self

    def tables(self):
        times = [at(day) for day in self.day]
        same = {"machine": self.name, "sensor": self.sensor, "overall_db": -20.0}
        observations = TABLES["observations"].rows(
            {name: [value] * len(times) for name, value in same.items()}
            | {name: values.tolist() for name, values in self.facts.items()}
            | {"observed_at": times, "day": [time.date() for time in times]}
        )
        row, band = np.nonzero(np.ones_like(self.collides) & self.recorded[:, None])
        parts = observations.take(row), self.labels.take(band)
        arrays = ("level_db", "floor_db", "centre_hz", "miss_bins", "scatter_db", "collides")
        bands = TABLES["band_energies"].rows(
            {name: part[name] for part in parts for name in part.column_names}
            | {name: getattr(self, name)[row, band] for name in (*arrays, "offset_percent")}
            | {"level_db": self.level_db[row, band].round(2), "unit": pa.repeat("dB", len(row))}
            | {"density_db": np.zeros(len(row))}
        )
        indicators = [
            (index, {"velocity_mm_s": mm_s, "zone": _zone(mm_s), "zone_d_mm_s": ZONES_MM_S[-1]})
            for index, mm_s in enumerate(self.facts["velocity_mm_s"])
            if mm_s
        ]
        extras = {"tones": self.tones, "indicators": indicators, "model_scores": self.model_scores}
        known = observations.to_pylist() if any(extras.values()) else []
        return {
            "observations": observations.filter(self.recorded),
            "band_energies": bands,
            "events": stored_rows("events", *self.events),
        } | {
            name: stored_rows(name, *(known[i] | own for i, own in rows if self.recorded[i]))
            for name, rows in extras.items()
        }


def _zone(mm_s):
    return "ABCD"[np.searchsorted(ZONES_MM_S, mm_s)]


def _fleet_file(histories):
    yield "[types.fan]\n[types.blower]"
    for name, own in groupby(histories, lambda history: history.name):
        for channel, history in enumerate(own, 1):
            if channel == 1:
                yield f"[machines.{name}]\nrpm = 1500\n{history.parts}"
            kind = "accelerometer" if history.sensor.startswith("acc") else "microphone"
            yield f'sensors.{history.sensor} = {{ channel = {channel}, kind = "{kind}" }}'


class Scored:
    """Histories put through the product's rules, and read through its views."""

    def __init__(self, *histories):
        self.fleet = parse_fleet("\n".join(_fleet_file(histories)))
        own = [each.tables() for each in histories]
        self.tables = {name: pa.concat_tables([each[name] for each in own]) for name in own[0]}
        inputs = [self.tables[name] for name in _MEASURED]
        self.tables |= score_machines(self.fleet, [*self.fleet.machines], None, *inputs, {})
        self._open()

    def judge(self, day=DAYS, **changes):
        judged = self.changed(**changes)
        judged._store(judge_fleet(judged.connection, judged.fleet, at(day)))
        return judged

    def changed(self, only=None, settings=(), **tables):
        """A copy with these further tables. `only` makes a smaller plant."""
        other = copy(self)
        machines = {name: self.fleet.machine(name) for name in only or self.fleet.machines}
        other.fleet = self.fleet.model_copy(update={"machines": machines, **dict(settings)})
        other.tables = dict(self.tables)
        for name, rows in self.tables.items():
            if only and "machine" in rows.column_names:
                other.tables[name] = rows.filter(pc.field("machine").isin(only))
        other.tables |= tables
        other._open()
        return other

    def _open(self):
        self.connection, self._views = offline_duckdb(), set()
        keep_to_one_thread(self.connection)
        self.connection.execute("CREATE SCHEMA stored")
        self._store({name: table.empty() for name, table in TABLES.items()} | self.tables)

    def _store(self, tables):
        self.tables = self.tables | tables
        for name, rows in tables.items():
            self.connection.register(f"{name}_rows", rows)
            self.connection.execute(
                f"CREATE OR REPLACE VIEW stored.{name} AS SELECT *, '' AS month FROM {name}_rows"
            )

    def rows(self, query, *parameters):
        for view in VIEWS:
            if view in needed_by(query) - self._views:
                self.connection.execute(read_sql(view))
                self._views.add(view)
        return self.connection.execute(query, parameters).fetchall()

    def of(self, machine, view, columns, where="true", order="ALL"):
        """A machine's rows, with times as days. One column comes without its tuple."""
        self.fleet.machine(machine)  # A misspelt name must not pass for a quiet machine.
        query = f"SELECT {columns} FROM {view} WHERE machine = ? AND ({where}) ORDER BY {order}"
        rows = [
            tuple(round(day_of(cell), 6) if isinstance(cell, datetime) else cell for cell in row)
            for row in self.rows(query, machine)
        ]
        return [row[0] if len(row) == 1 else row for row in rows]

    def alarms(self, machine, columns="fault"):
        return self.of(machine, "alarms", columns, order="opened_at, fault")

    def status(self, machine, columns="status"):
        [row] = self.of(machine, "fleet_status", columns)
        return row

    def reasons(self, machine, since=DAYS - 0.5):
        """What held its latest evidence back."""
        return set(self.of(machine, "alarm_evidence", "reason", f"observed_at >= '{at(since)}'"))


def recording(number, day=ONSET, per_day=12):
    """The day of the first, second… recording from a day on."""
    return round(day + (number - 1) / per_day, 6)
