"""Tells a table's times and row numbers from its signals, and reads the sample rate off them."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from acoustic_jobs.archive.formats.columns.labels import Label
from acoustic_jobs.archive.formats.limits import HIGHEST_SAMPLE_RATE_HZ, LOWEST_SAMPLE_RATE_HZ

_TIME_NAME = re.compile(r"(?:.*\.)?(?:t|x_value|.*(?:time|zeit|temps|second|elapsed).*|secs?|t_.*)")
_INDEX_NAME = re.compile(r"|#|n|i|no\.?|nr\.?|id|row|.*index.*|idx|sample.*|unnamed.*|count(?:er)?")
_SECONDS_IN = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "µs": 1e-6, "μs": 1e-6, "ns": 1e-9}
_SECONDS_IN |= {"sec": 1.0, "secs": 1.0, "seconds": 1.0, "msec": 1e-3}
_SECONDS_IN |= {"milliseconds": 1e-3, "microseconds": 1e-6}
_EPOCH_YEARS_S = (1e9, 4e9)
# Times may stray this many steps from a steady clock before samples count as lost.
_MOST_STRAY_STEPS = 2.0
# Even times may have been worked out from a step of six digits.
_SIX_DIGITS = 5e-6
# So many rows show that most signals are no times, and spare a look at millions.
_GLANCE = 1000


class Timing(NamedTuple):
    """`problem` says why times give no rate. `has_unit` is false where seconds are assumed."""

    rate_hz: float | None = None
    started_at: datetime | None = None
    problem: str | None = None
    has_unit: bool = False


def split_off_time(
    labels: Sequence[Label], values: Sequence[NDArray[Any]]
) -> tuple[list[int], Timing]:
    """The places of the columns that are signals, and what the others tell."""
    if _is_clock(values[:4]):
        # Only the last column: a logger may turn its seconds over at another row.
        per_second = next(top for top in (10, 1e3, 1e6) if values[3].max() <= top)
        elapsed_s = np.append(0, np.cumsum(np.diff(values[3]) % per_second)) / per_second
        return list(range(4, len(values))), _timing(elapsed_s, has_unit=True)
    signals: list[int] = []
    timings: list[Timing] = []
    for place, (label, column) in enumerate(zip(labels, values, strict=True)):
        if (timing := _as_time(label, column, is_leading=not signals)) is None:
            signals.append(place)
        else:
            timings.append(timing)
    best = max(timings, key=lambda each: (bool(each.rate_hz), bool(each.problem)), default=Timing())
    started_at = next((each.started_at for each in timings if each.started_at), None)
    return signals, best._replace(started_at=started_at)


def _is_clock(columns: Sequence[NDArray[Any]]) -> bool:
    """Hour, minute, second, and its tenths, milliseconds or microseconds."""
    if len(columns) < 4 or len(columns[0]) < 2 or any(c.dtype.kind == "M" for c in columns):
        return False
    if np.any(columns[0][:_GLANCE] % 1):
        return False
    return all(
        np.all((column >= 0) & (column <= top) & (column % 1 == 0))
        and np.mean(column[1:] >= column[:-1]) > 0.85
        for column, top in zip(columns, (24, 60, 60, 1e6), strict=True)
    ) and bool(np.mean(columns[3][1:] > columns[3][:-1]) > 0.01)


def _as_time(label: Label, column: NDArray[Any], *, is_leading: bool) -> Timing | None:
    """None for a signal."""
    if column.dtype.kind == "M":
        start = column[0].astype("M8[us]").item()
        start = start.replace(tzinfo=UTC if label.unit == "UTC" else None) if start else None
        elapsed_s = (column - column[0]) / np.timedelta64(1, "s")
        # A time of day with no date is read as one of 1970.
        dated = start if start and start.year > 1970 else None
        return _timing(elapsed_s, has_unit=True)._replace(started_at=dated)
    name = (label.name or "").lower()
    is_named = bool(_TIME_NAME.fullmatch(name))
    if len(column) < 2 or not (is_named or is_leading):
        return None
    # A sound falls so often that a twentieth of it shows that the whole is no climb.
    head = column[: len(column) // 20]
    if not is_named and np.count_nonzero(head[1:] < head[:-1]) > 0.01 * len(column):
        return None
    rising = np.count_nonzero(column[1:] > column[:-1]) / (len(column) - 1)
    if is_named and rising > 0.9 and not np.isfinite(column).all():
        return Timing(problem="some of its times are missing")
    level = np.count_nonzero(column[1:] == column[:-1]) / (len(column) - 1)
    if not (rising + level > 0.99 and np.any(column > column[0])):
        return Timing() if name in ("time", "timestamp") and level == 1 else None
    # Integers stay so until the start is taken off, since epoch nanoseconds overflow a float.
    wide = column.astype(np.float64 if column.dtype.kind == "f" else np.int64, copy=False)
    elapsed = (wide - wide[0]).astype(np.float64, copy=False)
    is_index = bool(_INDEX_NAME.fullmatch(name))
    # Without a telling name, only a steady climb is no signal: a speed may climb too.
    is_told = is_named or (is_index and rising > 0.9)
    if not (is_told or (rising > 0.01 and _stray(elapsed) <= _allowed_stray(elapsed))):
        return None
    if not is_named and re.search("rpm|speed|tach", name):
        return None
    unit_s = _SECONDS_IN.get((label.unit or "").lower())
    for per_second in (1, 1e3, 1e6, 1e9):
        if _EPOCH_YEARS_S[0] < column[0] / per_second < _EPOCH_YEARS_S[1] and (
            unit_s in (None, 1 / per_second)
        ):
            start = datetime.fromtimestamp(column[0] / per_second, UTC)
            return _timing(elapsed / per_second, has_unit=True)._replace(started_at=start)
    if unit_s is None and (steps := np.diff(wide)).max() >= 1 and np.median(steps) == 1:
        return Timing()
    elapsed *= unit_s or 1
    return _timing(elapsed, has_unit=unit_s is not None)


def _stray(elapsed: NDArray[np.float64]) -> float:
    errors = np.arange(len(elapsed), dtype=np.float64)
    errors *= elapsed[-1] / (len(elapsed) - 1)
    errors -= elapsed
    return float(np.abs(errors, out=errors).max())


def _allowed_stray(elapsed: NDArray[np.float64]) -> float:
    """Times that are written too coarsely repeat, and then jump by their last digit."""
    steps = len(elapsed) - 1
    last = np.diff(elapsed[steps * 9 // 10 :])
    digit = np.median(last[last > 0]) if (last > 0).any() and not last.all() else 0
    return float(_MOST_STRAY_STEPS * max(elapsed[-1] / steps, digit))


def _timing(elapsed_s: NDArray[np.float64], *, has_unit: bool) -> Timing:
    if len(elapsed_s) < 2 or not elapsed_s[-1] > 0:
        return Timing(problem="its times do not advance")
    stray_s = _stray(elapsed_s)
    if not stray_s <= _allowed_stray(elapsed_s):
        steps_s = np.nan_to_num(np.diff(elapsed_s))
        row = int(np.argmax(np.abs(steps_s - np.median(steps_s))))
        if has_unit and (usual_s := np.median(steps_s)) > 1 / LOWEST_SAMPLE_RATE_HZ:
            return Timing(float(1 / usual_s), has_unit=True)  # A log, which no given rate mends.
        return Timing(
            problem=f"its times are uneven: they step by {steps_s[row]:.3g} after sample "
            f"{row + 1:,}, and mostly by {np.median(steps_s):.3g}"
        )
    rate_hz = (len(elapsed_s) - 1) / elapsed_s[-1]
    if not has_unit and not LOWEST_SAMPLE_RATE_HZ / 1.001 <= rate_hz <= HIGHEST_SAMPLE_RATE_HZ:
        return Timing(problem="its times have no unit, and cannot be seconds")
    # The roundest rate that the written times allow.
    slack_hz = rate_hz * max(2 * stray_s / elapsed_s[-1], _SIX_DIGITS)
    rounded = (float(f"{rate_hz:.{digits}g}") for digits in range(2, 18))
    return Timing(next(r for r in rounded if abs(r - rate_hz) <= slack_hz), has_unit=has_unit)
