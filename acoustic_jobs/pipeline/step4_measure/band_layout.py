"""A machine's bands, laid out for the kernels that read them and for the rows they become."""

from dataclasses import dataclass
from datetime import datetime
from math import sqrt
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from acoustic_jobs.dsp.bands.broadened_peaks import BROADENED_HARMONICS
from acoustic_jobs.dsp.bands.harmonic_series import Comb
from acoustic_jobs.fleet.lines import (
    BEARING_FAMILIES,
    SUPPLY_FAMILIES,
    AveragedWheel,
    Line,
    Series,
    averaged_wheels,
    machine_series,
)
from acoustic_jobs.fleet.machine import Machine
from acoustic_jobs.fleet.patterns import is_diagnostic, pattern
from acoustic_jobs.fleet.plan import MAX_HIGHEST_ORDER
from acoustic_jobs.fleet.third_octaves import BROADBAND, third_octaves
from acoustic_jobs.lake.tables.bands import IMPULSIVENESS_BANDS, SEARCHED_BANDS
from acoustic_jobs.pipeline.step4_measure.drive_lines import DriveLines, drive_lines

# The blades' passing and a gear's mesh are shaft harmonics too, but they are the better name.
_LOCKED_FAMILIES = ("blade", "gear", "shaft")
_CLAIMING_ORDER = (*_LOCKED_FAMILIES, "belt", *BEARING_FAMILIES, *SUPPLY_FAMILIES)
_SIDEBAND_WEIGHT = 0.3
_CLAIM_BITS = 63


@dataclass(frozen=True)
class BandLayout:
    """Bands come as order lines, envelope lines, broadened peaks, the series that were searched
    for, impulsiveness, wheels' averages and strikes,
    the motor's lines and hum, then fixed-frequency bands.
    """

    comb: Comb
    # For each bearing, how often a damaged element strikes and its shaft turns, in orders.
    elements: list[tuple[float, float]]
    shaft_orders: NDArray[np.float64]
    wheels: list[AveragedWheel]
    drive: DriveLines | None
    edges_hz: NDArray[np.float64]
    # domain, band, family, component, harmonic and sideband of each.
    labels: pa.Table
    # Which bands become rows, in the order that they are stored.
    kept: NDArray[np.intp]


def band_layout(machine: Machine, at: datetime | None) -> BandLayout:
    every = sorted(machine_series(machine, at), key=lambda s: _CLAIMING_ORDER.index(s.family))
    series = [each for each in every if each.family not in SUPPLY_FAMILIES]
    supplied, wheels, comb = every[len(series) :], averaged_wheels(machine), _comb(series)
    fixed = [(BROADBAND, 0.0, np.inf), *third_octaves()]
    labels = [
        _label(domain, each, line)
        for domain in ("order", "envelope")
        for each in series
        for line in each.lines
    ]
    elements = [each for each in series if each.family == "rolling_element"]
    labels += [
        {
            "domain": "envelope",
            "band": f"{each.component}.bsf_{2 * harmonic}x_smear",
            "family": each.family,
            "component": each.component,
            "harmonic": float(harmonic),
            "kept": True,
        }
        for each in elements
        for harmonic in range(1, BROADENED_HARMONICS + 1)
    ]
    labels += [
        {"domain": "envelope", "band": band, "kept": True}
        for band in (*SEARCHED_BANDS, *IMPULSIVENESS_BANDS)
    ]
    labels += [
        {
            "domain": "envelope",
            "band": f"{wheel.stem}_{kind}",
            "family": "tooth",
            "component": wheel.component,
            "kept": True,
        }
        for kind in ("tooth", "strikes")
        for wheel in wheels
    ]
    labels += [_label("order", each, line) for each in supplied for line in each.lines]
    labels += [{"domain": "frequency", "band": band, "kept": True} for band, _, _ in fixed]
    kept = [index for index, label in enumerate(labels) if label["kept"]]
    kept.sort(key=lambda index: (labels[index]["domain"], labels[index]["band"]))
    return BandLayout(
        comb=comb,
        elements=[(each.fundamental, each.shaft_order) for each in elements],
        shaft_orders=np.array([each.fundamental for each in series if each.family == "shaft"]),
        wheels=wheels,
        drive=drive_lines(machine, series, comb, supplied),
        edges_hz=np.array([(low_hz, high_hz) for _, low_hz, high_hz in fixed]),
        labels=pa.Table.from_pylist(labels).drop_columns("kept"),
        kept=np.array(kept),
    )


def _label(domain: str, series: Series, line: Line) -> dict[str, Any]:
    return {
        "domain": domain,
        "band": line.band,
        "family": series.family,
        "component": series.component or None,
        "harmonic": float(line.harmonic),
        "sideband": line.sideband,
        "kept": _kept(domain, series, line),
    }


def _kept(domain: str, series: Series, line: Line) -> bool:
    """The other lines are read only so that no bearing takes them for its own."""
    if series.family == "shaft":
        return domain == "order" or line.harmonic in (1, 2, 3)
    return domain in series.domains and not (series.is_fixed_race and line.sideband)


def _comb(series: list[Series]) -> Comb:
    lines = [line for each in series for line in each.lines]
    patterns = [pattern(each, MAX_HIGHEST_ORDER) for each in series]
    claims = [claim for each in patterns for claim in each]
    return Comb(
        first_line=np.cumsum([0, *(len(each.lines) for each in series)]),
        slip=np.array([each.slip for each in series]),
        locked=np.array([each.family in _LOCKED_FAMILIES for each in series]),
        modulated=np.array([each.is_modulated for each in series]),
        group=np.array([_group(each, series) % _CLAIM_BITS for each in series]),
        first_claim=np.cumsum([0, *map(len, patterns)]),
        claim_order=np.array([claim.order for claim in claims], float),
        claim_locked_order=np.array([claim.locked_order for claim in claims], float),
        claim_wider=np.array([claim.wider for claim in claims]),
        order=np.array([line.order for line in lines], float),
        locked_order=np.array([line.locked_order for line in lines], float),
        diagnostic=np.array([is_diagnostic(each, line) for each in series for line in each.lines]),
        minor=np.array([_is_minor(line) for line in lines]),
        weight=np.array([_weight(line) for line in lines]),
    )


def _is_minor(line: Line) -> bool:
    return bool(line.sideband or line.harmonic % 1)


def _weight(line: Line) -> float:
    return (_SIDEBAND_WEIGHT if _is_minor(line) else 1.0) / sqrt(max(line.harmonic, 1))


def _group(one: Series, series: list[Series]) -> int:
    """Bearings so alike that slip hides the difference share their lines; the sensors decide."""
    return next(
        index
        for index, other in enumerate(series)
        if other is one
        or (
            other.family == one.family
            and one.family in BEARING_FAMILIES
            and abs(other.fundamental / one.fundamental - 1) < 2 * one.slip
        )
    )
