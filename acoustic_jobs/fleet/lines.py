"""The spectral lines that a machine's parts make, grouped into the series that faults raise."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from math import isclose, remainder
from typing import Literal, NamedTuple

from acoustic_jobs.fleet.machine import MAIN_SHAFT, MOTOR, Machine
from acoustic_jobs.fleet.motor_supply import supply_of
from acoustic_jobs.fleet.parts.drive_train import Motor
from acoustic_jobs.fleet.parts.kinematics import DefectOrders

Domain = Literal["order", "envelope"]
Family = Literal[
    "shaft",
    "blade",
    "gear",
    "outer_race",
    "inner_race",
    "rolling_element",
    "cage",
    "belt",
    "electrical",
    "hum",
]

BEARING_FAMILIES = ("outer_race", "inner_race", "rolling_element", "cage")
# These move with the line frequency, so each recording has them at other orders.
SUPPLY_FAMILIES = ("electrical", "hum")
SHAFT_HARMONICS = (0.5, 1, 1.5, 2, 2.5, 3, 4, 5, 6, 7, 8, 9, 10)
# Rolling elements slip, and a catalogue's geometry is nominal: real lines sit up to 2% off.
BEARING_SLIP = 0.02
# A belt's ratio and length are known about as well.
BELT_SLIP = 0.02


@dataclass(frozen=True)
class Line:
    """Orders are of the shaft whose speed is measured."""

    band: str
    order: float
    harmonic: float
    sideband: int = 0
    # The part of the order that is locked to the shaft, which bearing slip does not move.
    locked_order: float = 0.0
    # A motor's line lies this many times the line frequency from its locked order.
    line_multiple: int = 0


@dataclass(frozen=True)
class Series:
    """Lines that one cause raises together, and that one offset locates."""

    family: Family
    component: str
    lines: tuple[Line, ...]
    domains: tuple[Domain, ...]
    slip: float = 0.0
    nearest_sensor: str | None = None
    # A bearing's shaft and cage, which space its sidebands.
    shaft_order: float = 1.0
    cage_order: float = 0.0
    # A race that turns carries its defect in and out of the load zone.
    race_turns: bool = False

    @property
    def is_fixed_race(self) -> bool:
        return self.family in ("outer_race", "inner_race") and not self.race_turns

    @property
    def is_modulated(self) -> bool:
        return self.race_turns or (self.family == "rolling_element" and self.cage_order > 0)

    @property
    def fundamental(self) -> float:
        return next(line.order for line in self.lines if line.harmonic == 1 and not line.sideband)


class AveragedWheel(NamedTuple):
    """A wheel whose turns are averaged, to show a single tooth."""

    stem: str
    component: str
    order: float
    teeth: int
    # The mesh has this many sidebands a side in health: of runout, or of the passing planets.
    regular_sidebands: int
    meetings: int


def averaged_wheels(machine: Machine) -> list[AveragedWheel]:
    """Behind a belt a wheel's angle is not known, so it cannot be averaged."""
    return [
        AveragedWheel(
            f"{name}.{wheel.name}",
            name,
            machine.shaft_order(gear.shaft) * gear.mesh_order / wheel.teeth,
            wheel.teeth,
            2 * wheel.meetings if wheel.name == "ring" else 1,
            wheel.meetings,
        )
        for name, gear in machine.gears.items()
        if not _belt_slip(machine, gear.shaft)
        for wheel in gear.wheels
    ]


def machine_series(machine: Machine, at: datetime | None = None) -> list[Series]:
    """Every series of a machine, with the bearings that were fitted at a time."""
    series = [_shaft(machine, name) for name in (MAIN_SHAFT, *machine.gears, *machine.belts)]
    if machine.blades:
        passing = machine.blades * machine.shaft_order(machine.blade_shaft)
        lines = tuple(_harmonics("blade", passing, range(1, 4)))
        slip = _belt_slip(machine, machine.blade_shaft)
        series.append(Series("blade", "blades", lines, ("order",), slip))
    series += [_mesh(machine, name) for name in machine.gears]
    for name, belt in machine.belts.items():
        if belt.pass_order:
            passing = belt.pass_order * machine.shaft_order(belt.shaft)
            lines = tuple(_harmonics(f"{name}.belt", passing, range(1, 7)))
            series.append(
                Series("belt", name, lines, ("order", "envelope"), BELT_SLIP, belt.sensor)
            )
    if machine.motor:
        series += _supplied(machine, machine.motor)
    return series + [each for name in machine.bearings for each in _bearing(machine, name, at)]


def _bearing(machine: Machine, name: str, at: datetime | None) -> Iterator[Series]:
    bearing = machine.bearings[name]
    shaft, orders = machine.shaft_order(bearing.shaft), bearing.orders_at(at)
    cage, turning = orders.ftf or 0, f"{bearing.turning_ring}_race"
    for family, lines in _defects(name, orders, shaft, turning):
        # A turning race gains on the cage what the cage loses. For an outer race that is the
        # larger share of its order.
        leverage = max(cage / (1 - cage), 1) if family == turning == "outer_race" else 1
        yield Series(
            family,
            name,
            lines,
            ("order", "envelope"),
            slip=BEARING_SLIP * leverage + _belt_slip(machine, bearing.shaft),
            nearest_sensor=bearing.sensor,
            shaft_order=shaft,
            cage_order=cage * shaft,
            race_turns=family == turning,
        )


def _belt_slip(machine: Machine, shaft: str | None) -> float:
    if shaft in machine.gears:
        return _belt_slip(machine, machine.gears[shaft].shaft)
    return BELT_SLIP if shaft in machine.belts else 0.0


def _shaft(machine: Machine, name: str) -> Series:
    prefix, harmonics = ("", SHAFT_HARMONICS) if name == MAIN_SHAFT else (f"{name}.", range(1, 7))
    lines = tuple(Line(f"{prefix}{k:g}x", k * machine.shaft_order(name), k) for k in harmonics)
    return Series("shaft", name, lines, ("order", "envelope"), _belt_slip(machine, name))


def _mesh(machine: Machine, name: str) -> Series:
    gear = machine.gears[name]
    driver = machine.shaft_order(gear.shaft)
    mesh = driver * gear.mesh_order
    lines = list(_harmonics(f"{name}.mesh", mesh, range(1, 4)))
    # A damaged tooth modulates the mesh once for each turn of its own wheel.
    spacings = {"in": driver}
    if gear.planets:
        # A planet meets the sun with one flank, and the ring with the other.
        spacings = {
            wheel.name: mesh / wheel.teeth * (1 if wheel.name == "planet" else wheel.meetings)
            for wheel in gear.wheels
        }
    for label, spacing in (spacings | {"out": machine.shaft_order(name)}).items():
        lines += [
            Line(f"{line.band}{side:+d}{label}", line.order + side * spacing, line.harmonic, side)
            for line in lines[:2]
            for side in ((-2, -1, 1, 2) if label in ("in", "out") else (-1, 1))
            if line.order + side * spacing > 0
        ]
    if gear.planets:
        passing = gear.planets * machine.shaft_order(name)
        lines = [_as_heard_from_the_ring(line, mesh, passing) for line in lines]
    slip = _belt_slip(machine, gear.shaft)
    return Series("gear", name, tuple(lines), ("order",), slip, gear.sensor)


def _as_heard_from_the_ring(line: Line, mesh: float, planet_pass: float) -> Line:
    """Planets that mesh out of step cancel the mesh itself. Their sound then lies beside it, on a
    multiple of the planet pass, and that line stands for the harmonic."""
    is_heard = line.band.endswith("out") and isclose(
        remainder(line.order, planet_pass), 0, abs_tol=1e-6
    )
    return Line(line.band, line.order, line.order / mesh) if is_heard else line


def _supplied(machine: Machine, motor: Motor) -> Iterator[Series]:
    """A motor's lines at its usual slip, and those of hum in a sensor's cable.

    Pole pass (pp) is twice the line frequency (2lf) less poles × shaft speed. Harmonics count in
    about 2lf. Magnetic pull goes with the square of the field, so only hum has odd multiples.
    """
    supply, shaft = supply_of(motor, machine.motor_rpm), machine.shaft_order(motor.shaft)
    poles = motor.poles
    line_order = shaft * poles / 2 / (1 - supply.usual_slip)

    def line(band: str, turns: int, multiple: int, harmonic: float, sideband: int = 0) -> Line:
        locked = turns * shaft
        return Line(band, locked + multiple * line_order, harmonic, sideband, locked, multiple)

    lines = [line(f"{MOTOR}.{2 * k}lf", 0, 2 * k, k) for k in (1, 2, 3)]
    lines.append(line(f"{MOTOR}.2lf+1pp", -poles, 4, 1, 1))
    lines += [
        line(f"{MOTOR}.{k}x{side:+d}pp", k - side * poles, 2 * side, k / poles, side)
        for k in sorted({1, 2, 3, poles})
        for side in (-1, 1)
        # That one is twice the line frequency itself.
        if (k, side) != (poles, 1)
    ]
    for k in (1, 2) if motor.rotor_bars else ():
        bars, stem = k * (motor.rotor_bars or 0), f"{MOTOR}.bars_{k}x"
        lines += [
            line(f"{stem}{2 * side:+d}lf" if side else stem, bars, 2 * side, bars / poles, side)
            for side in (0, -1, 1)
        ]
    audible = tuple(each for each in lines if each.order > 0)
    yield Series("electrical", MOTOR, audible, ("order",), 0, motor.sensor, shaft)
    if supply.mains_hz:
        hum = tuple(line(f"mains_{k}x", 0, k, k) for k in (1, 3, 5, 7, 9))
        yield Series("hum", "", hum, ("order",))


def _harmonics(stem: str, order: float, harmonics: Iterable[int]) -> Iterator[Line]:
    return (Line(f"{stem}_{k}x", k * order, k) for k in harmonics)


def _shaft_sidebands(lines: list[Line], shaft: float) -> Iterator[Line]:
    return (
        Line(f"{line.band}{side:+d}x", line.order + side * shaft, line.harmonic, side, side * shaft)
        for line in lines
        for side in (-1, 1)
    )


def _defects(
    name: str, orders: DefectOrders, shaft: float, turning: str
) -> Iterator[tuple[Family, tuple[Line, ...]]]:
    races: dict[Family, str] = {"outer_race": "bpfo", "inner_race": "bpfi"}
    for family, key in races.items():
        if order := getattr(orders, key):
            # A turning race's defect goes in and out of the load zone. A fixed one has sidebands
            # only if imbalance or play turns the load.
            lines = list(_harmonics(f"{name}.{key}", order * shaft, range(1, 5)))
            yield family, (*lines, *_shaft_sidebands(lines[: 2 if family == turning else 1], shaft))
    if orders.bsf:
        # A damaged element strikes both races each spin, and rides the cage through the load zone.
        strikes, cage = 2 * orders.bsf * shaft, (orders.ftf or 0) * shaft
        lines = [Line(f"{name}.bsf_{2 * k:g}x", k * strikes, k) for k in (1, 2, 3, 4, 0.5)]
        lines += [
            Line(f"{line.band}{side:+d}ftf", line.order + side * cage, line.harmonic, side)
            for line in lines[:2]
            for side in (-1, 1)
            if cage
        ]
        yield "rolling_element", tuple(lines)
    if orders.ftf:
        yield "cage", tuple(_harmonics(f"{name}.ftf", orders.ftf * shaft, range(1, 7)))
