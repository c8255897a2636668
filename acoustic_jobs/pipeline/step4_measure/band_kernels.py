"""Runs the band kernels over stored spectra."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from acoustic_jobs.dsp.bands import harmonic_series as series
from acoustic_jobs.dsp.bands import unnamed_series
from acoustic_jobs.dsp.bands.broadened_peaks import BROADENED_HARMONICS, read_broadened_peaks
from acoustic_jobs.dsp.bands.fixed_bands import (
    ToneSearch,
    block_floors,
    find_tones,
    read_fixed_bands,
)
from acoustic_jobs.dsp.bands.noise_floor import Spectrum
from acoustic_jobs.dsp.bands.velocity import mean_square_velocity
from acoustic_jobs.lake.tables.bands import IMPULSIVENESS_BANDS
from acoustic_jobs.lake.tables.spectra_codec import decode_power
from acoustic_jobs.pipeline.step4_measure.band_layout import BandLayout
from acoustic_jobs.pipeline.step4_measure.drive_lines import Conditions, read_drive_lines
from acoustic_jobs.pipeline.step4_measure.wheel_bands import (
    KURTOSIS_OF_NOISE,
    read_averages,
    read_strikes,
)

# A speed that the sound did not confirm is known to this share.
STATED_SPEED_ERROR = 0.03
MOST_TONES = 12
_POWER_OF = decode_power(np.arange(2**16, dtype=np.uint16).view(np.int16).clip(None, 7000))


class Readings(NamedTuple):
    # [observations, lines, series.FIELDS], for all the layout's bands but the fixed ones.
    lines: NDArray[np.float64]
    # [observations, bands, (power, floor, width in Hz)]
    fixed: NDArray[np.float64]
    # [observations, MOST_TONES, (Hz, power, floor)], with no power where there is no tone.
    tones: NDArray[np.float64]
    # [observations, (of the signal's integral, of the signal)]: mean squares in ISO's band.
    velocity: NDArray[np.float64]


def read_bands(
    spectra: pa.Table,
    rows: NDArray[np.intp],
    layout: BandLayout,
    logged_line_hz: NDArray[np.float64],
    is_stopped: NDArray[np.bool_],
) -> Readings:
    """The last two have a value for each of `rows`. What a spectrum lacks reads NaN."""
    count = len(layout.comb.order)
    searched = 2 * count + BROADENED_HARMONICS * len(layout.elements)
    knocking = searched + unnamed_series.ROWS
    teeth = knocking + len(IMPULSIVENESS_BANDS)
    strikes, supplied = teeth + len(layout.wheels), teeth + 2 * len(layout.wheels)
    readings = Readings(
        np.full((len(rows), len(layout.labels) - len(layout.edges_hz), series.FIELDS), np.nan),
        np.full((len(rows), len(layout.edges_hz), 3), np.nan),
        np.tile([0.0, 0.0, 1.0], (len(rows), MOST_TONES, 1)),
        np.full((len(rows), 2), np.nan),
    )
    for place, name in enumerate(IMPULSIVENESS_BANDS, knocking):
        kurtosis = np.asarray(spectra[name].take(rows), np.float64)
        readings.lines[:, place, series.POWER] = kurtosis / KURTOSIS_OF_NOISE
        readings.lines[:, place, series.FLOOR] = 1
    frequencies, orders, envelopes, carriers = (
        _rows(spectra[name])
        for name in ("frequency_levels", "order_levels", "envelope_levels", "carrier_edges_hz")
    )
    wheel_averages = spectra["wheel_averages"].take(rows).to_pylist() if layout.wheels else []
    scalars = ("duration_s", "rpm", "rpm_min", "rpm_max", "speed_source", "averages", "order_step")
    facts = spectra.select([*scalars, "frequency_step_hz"]).to_pydict()
    for place, row in enumerate(rows):
        lines, tones = readings.lines[place], readings.tones[place]
        step = shaft_hz = turning_hz = spread = fine_to_hz = 0.0
        if len(levels := orders[row]):
            step, averages = facts["order_step"][row], max(facts["averages"][row], 1.0)
            shaft_hz = facts["rpm"][row] / 60
            spread = (facts["rpm_max"][row] - facts["rpm_min"][row]) / facts["rpm"][row]
            error = STATED_SPEED_ERROR * (facts["speed_source"][row] == "stated")
            # At a standstill, a tone on a line of the stated speed is a neighbour's like any other.
            turning_hz = 0.0 if is_stopped[place] and error else shaft_hz
            in_orders = Spectrum(levels[None], step, averages, _POWER_OF)
            series.read_series(in_orders, layout.comb, error, False, lines[:count])
            beats: list[float] = []
            if len(envelopes[row]):
                stacked = envelopes[row].reshape(len(carriers[row]) // 2, -1)
                envelope = Spectrum(stacked, step, averages, _POWER_OF)
                series.read_series(envelope, layout.comb, error, True, lines[count:])
                peaks = lines[2 * count : searched].reshape(-1, BROADENED_HARMONICS, series.FIELDS)
                for element, out in zip(layout.elements, peaks, strict=True):
                    read_broadened_peaks(envelope, *element, out)
                if layout.wheels and not error:
                    read_averages(layout.wheels, wheel_averages[place], lines[teeth:strikes])
                    beats += read_strikes(
                        envelope,
                        layout.wheels,
                        layout.comb,
                        lines[count : 2 * count],
                        lines[strikes:supplied],
                    )
            if layout.drive:
                beats += read_drive_lines(
                    Spectrum(levels, step, averages, _POWER_OF),
                    layout.drive,
                    Conditions(shaft_hz, spread, error > 0, logged_line_hz[place]),
                    lines[: 2 * count].reshape(2, count, series.FIELDS),
                    lines[supplied:],
                )
            if len(envelopes[row]):
                # The search leaves out halves of these orders too, and a beat has none.
                known = (
                    np.append(layout.shaft_orders, 2 * np.array(beats))
                    if beats
                    else layout.shaft_orders
                )
                unnamed_series.find_unnamed_series(envelope, known, lines[searched:knocking])
            # The order spectrum is the finer one, up to where the speed's drift blurs a tone.
            sharp = levels[: int(series.BAND_BINS / max(spread, 1e-9))]
            fine_to_hz = (len(sharp) - 3) * step * shaft_hz
            fine = Spectrum(sharp, step * shaft_hz, averages, _POWER_OF)
            find_tones(fine, block_floors(fine), ToneSearch(0.0, turning_hz, 0.0), tones)
        if len(levels := frequencies[row]):
            step_hz = facts["frequency_step_hz"][row]
            averages = max(facts["duration_s"][row] * step_hz, 1.0)
            in_hertz = Spectrum(levels, step_hz, averages, _POWER_OF)
            floors = block_floors(in_hertz)
            read_fixed_bands(in_hertz, floors, layout.edges_hz, readings.fixed[place])
            find_tones(in_hertz, floors, ToneSearch(fine_to_hz, turning_hz, spread / 2), tones)
            in_orders = Spectrum(orders[row], step, averages, _POWER_OF)
            readings.velocity[place] = mean_square_velocity(in_hertz, in_orders, shaft_hz)
    return readings


def _rows(column: pa.ChunkedArray) -> list[NDArray[np.int16]]:
    """Views of each row's values, chunk by chunk, because joining the chunks would copy them."""
    rows = []
    for lists in column.chunks:
        values, offsets = lists.values.to_numpy(), lists.offsets.to_pylist()
        rows += [values[first:stop] for first, stop in pairwise(offsets)]
    return rows
