"""From stored spectra to calibrated rows of band energies, tones and indicators."""

from datetime import UTC, datetime
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from acoustic_jobs.dsp.bands import harmonic_series as series
from acoustic_jobs.fleet.instruments.calibration import ENVELOPE_UNIT, Calibration, calibrations
from acoustic_jobs.fleet.machine import Machine
from acoustic_jobs.labelling.logged_values import microseconds
from acoustic_jobs.lake.tables.bands import BAND_ENERGIES, INDICATORS, TONES
from acoustic_jobs.pipeline.step4_measure.band_kernels import Readings, read_bands
from acoustic_jobs.pipeline.step4_measure.band_layout import BandLayout, band_layout
from acoustic_jobs.pipeline.step4_measure.indicators import FROM_SPECTRA, indicator_rows

# Below this, a third octave is no wider than a few main lobes.
_NARROW_HZ = 220
_START = datetime.min.replace(tzinfo=UTC)
_FROM_OBSERVATION = ("machine", "state", "mounting", "sensor", "observed_at", "day", "path", "rpm")


class Measured(NamedTuple):
    bands: pa.Table
    tones: pa.Table
    indicators: pa.Table


def measure_bands(machine: Machine, spectra: pa.Table, observations: pa.Table) -> Measured:
    """For those spectra that are among the observations.

    A stopped machine has no bands, but its tones are kept: they are somebody else's.
    """
    spectrum_of = {key: row for row, key in enumerate(_keys(spectra))}
    wanted = [
        (row, spectrum_of[key])
        for row, (key, usable) in enumerate(
            zip(_keys(observations), observations["usable"].to_pylist(), strict=True)
        )
        if usable and key in spectrum_of and key[1] in machine.sensors
    ]
    measured = [Measured(BAND_ENERGIES.empty(), TONES.empty(), INDICATORS.empty())]
    if not wanted:
        return measured[0]
    rows, spectra_rows = np.array(wanted).T
    observations = observations.take(rows)
    changes = sorted({change.at for each in machine.bearings.values() for change in each.replaced})
    times_us = microseconds(observations["observed_at"])
    fitted = np.searchsorted(microseconds(changes), times_us, "right")
    for version in np.unique(fitted):
        layout = band_layout(machine, changes[version - 1] if version else None)
        chosen = observations.filter(fitted == version)
        own_rows = spectra_rows[fitted == version]
        line_hz = np.asarray(chosen["line_hz"], np.float64)
        readings = read_bands(spectra, own_rows, layout, line_hz, _is_stopped(chosen))
        in_force = _calibrations(machine, chosen)
        gain_db = np.array([each.gain_db for each in in_force])
        waveform = spectra.select(FROM_SPECTRA).take(own_rows)
        measured.append(
            Measured(
                _band_rows(chosen, readings, layout, gain_db, [each.unit for each in in_force]),
                _tone_rows(chosen, readings, gain_db),
                indicator_rows(machine, chosen, waveform, readings.velocity, in_force),
            )
        )
    return Measured(*map(pa.concat_tables, zip(*measured, strict=True)))


def _keys(table: pa.Table) -> list[tuple[int, str, str]]:
    sensors, paths = table["sensor"].to_pylist(), table["path"].to_pylist()
    return list(zip(microseconds(table["observed_at"]).tolist(), sensors, paths, strict=True))


def _is_stopped(observations: pa.Table) -> NDArray[np.bool_]:
    return np.asarray(np.array(observations["running"].to_pylist()) == "stopped")


def _calibrations(machine: Machine, observations: pa.Table) -> list[Calibration]:
    units = observations["file_unit"].to_pylist()
    fitted = {
        (name, unit): [
            (microseconds([each.valid_from or _START])[0], each)
            for each in calibrations(sensor, [unit])
        ]
        for name, sensor in machine.sensors.items()
        for unit in set(units)
    }
    return [
        next(each for start, each in reversed(fitted[sensor, unit]) if start <= time)
        for (time, sensor, _), unit in zip(_keys(observations), units, strict=True)
    ]


def _decibels(power: NDArray[np.float64], gain_db: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.asarray(np.round(10 * np.log10(power) + gain_db, 2))


def _band_rows(
    observations: pa.Table,
    readings: Readings,
    layout: BandLayout,
    gain_db: NDArray[np.float64],
    units: list[str],
) -> pa.Table:
    lines, fixed = readings.lines, readings.fixed
    shaft_hz = np.array(observations["rpm"].to_pylist(), float)[:, None] / 60
    power = np.hstack([lines[..., series.POWER], fixed[..., 0]])
    row, place = np.nonzero((power[:, layout.kept] > 0) & ~_is_stopped(observations)[:, None])
    band = layout.kept[place]

    def gathered(of_lines: NDArray[Any], of_fixed: NDArray[Any] | float) -> NDArray[np.float64]:
        return np.hstack([of_lines, np.broadcast_to(of_fixed, fixed.shape[:2])])[row, band]

    def rounded(values: NDArray[np.float64], decimals: int) -> pa.Array:
        return pa.array(np.round(values, decimals), mask=np.isnan(values))

    in_envelope = (np.asarray(layout.labels["domain"]) == "envelope")[band]
    gain_db = np.where(in_envelope, 0, gain_db[row])
    width_hz = gathered(lines[..., series.WIDTH_ORDERS] * shaft_hz, fixed[..., 2])
    middle_hz = np.sqrt(layout.edges_hz[:, 0] * np.nan_to_num(layout.edges_hz[:, 1], posinf=np.nan))
    described = observations.select(_FROM_OBSERVATION).take(row)
    labels = layout.labels.take(band)
    return BAND_ENERGIES.rows(
        {
            **{name: table[name] for table in (described, labels) for name in table.column_names},
            "level_db": _decibels(power[row, band], gain_db),
            "floor_db": _decibels(gathered(lines[..., series.FLOOR], fixed[..., 1]), gain_db),
            "density_db": rounded(_decibels(power[row, band] / width_hz, gain_db), 2),
            "unit": pa.array([*units, ENVELOPE_UNIT]).take(np.where(in_envelope, len(units), row)),
            "offset_percent": rounded(gathered(100 * lines[..., series.OFFSET], np.nan), 2),
            "centre_hz": rounded(gathered(lines[..., series.PEAK_ORDER] * shaft_hz, middle_hz), 3),
            "miss_bins": rounded(gathered(lines[..., series.MISS_BINS], np.nan), 2),
            "scatter_db": rounded(gathered(lines[..., series.SCATTER_DB], np.nan), 2),
            "collides": gathered(lines[..., series.COLLIDES], _on_skirts(fixed, middle_hz)) > 0,
        }
    )


def _on_skirts(fixed: NDArray[np.float64], middle_hz: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Low third octaves beside a louder one, whose tone leaks in by what the bin width allows."""
    power = np.where(np.isnan(middle_hz), 0, np.nan_to_num(fixed[..., 0]))
    padded = np.pad(power, ((0, 0), (1, 1)))
    return np.asarray(
        (np.maximum(padded[:, :-2], padded[:, 2:]) > power) & (middle_hz < _NARROW_HZ)
    )


def _tone_rows(
    observations: pa.Table, readings: Readings, gain_db: NDArray[np.float64]
) -> pa.Table:
    by_frequency = np.argsort(readings.tones[..., :1], axis=1)
    tones = np.take_along_axis(readings.tones, by_frequency, axis=1)
    row, place = np.nonzero(tones[..., 1] > 0)
    hz, power, floor = tones[row, place].T
    described = observations.select(["machine", "sensor", "observed_at", "day"]).take(row)
    return TONES.rows(
        {
            **{name: described[name] for name in described.column_names},
            "centre_hz": np.round(hz, 3),
            "level_db": _decibels(power, gain_db[row]),
            "floor_db": _decibels(floor, gain_db[row]),
        }
    )
