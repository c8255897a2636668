"""Reads a fleet file, and reports all of its mistakes at once."""

import re
import tomllib
from datetime import date, datetime, time
from os import PathLike
from pathlib import Path
from typing import Any
from unicodedata import normalize
from zoneinfo import ZoneInfo

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from acoustic_jobs.errors import SettingsError
from acoustic_jobs.fleet.fields import (
    Section,
    former_name_mistakes,
    suggestion,
)
from acoustic_jobs.fleet.inheritance import overlay
from acoustic_jobs.fleet.instruments.sensors import Sensor, SensorReplacement, Tach
from acoustic_jobs.fleet.machine import Analysis, Machine
from acoustic_jobs.fleet.parts.bearing_catalogue import Catalogue
from acoustic_jobs.fleet.parts.catalogue_file import read_catalogue
from acoustic_jobs.fleet.parts.drive_train import Bearing, BearingReplacement, Belt, Gear, Motor
from acoustic_jobs.fleet.settings import Baseline, Fleet, Numbered

_LOCATIONS = ("archive", "lake", "report", "operating_log", "maintenance_log", "bearing_catalogue")
_SECTIONS: dict[tuple[str, ...], type[Section]] = {
    (): Machine,
    ("tach",): Tach,
    ("analysis",): Analysis,
    ("sensors",): Sensor,
    ("sensors", "replaced"): SensorReplacement,
    ("bearings",): Bearing,
    ("bearings", "replaced"): BearingReplacement,
    ("gears",): Gear,
    ("belts",): Belt,
    ("motor",): Motor,
}

_QUOTED_OR_SPACE = re.compile(r"""("(?:\\.|[^"\\\n])*"|'[^'\n]*')|[\u00a0\u2007\u202f]""")

Table = dict[str, Any]


def load_fleet(path: str | PathLike[str], *, lake: str | None = None) -> Fleet:
    """`lake` overrides the file's; a relative one starts at the working directory."""
    file = Path(path)
    try:
        text = file.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise SettingsError(
            f"{file}: {error.strerror}. Name the fleet file with --fleet, "
            "or write one with `acoustic-jobs init ARCHIVE`."
        ) from None
    except UnicodeDecodeError:
        raise SettingsError(f"{file}: this is not UTF-8 text. Save it as UTF-8.") from None
    fleet = parse_fleet(text, source=str(file), folder=file.absolute().parent)
    if not lake or _is_same_place(lake := located(lake, Path.cwd()), fleet.lake):
        return fleet
    # The file's report is of the file's lake, and another lake must not overwrite it.
    return fleet.model_copy(update={"lake": lake, "report": None})


def _is_same_place(one: str, other: str | None) -> bool:
    if other is None or "://" in one or "://" in other:
        return one.rstrip("/") == (other or "").rstrip("/")
    return Path(one).resolve() == Path(other).resolve()


def parse_fleet(text: str, *, source: str = "fleet.toml", folder: Path = Path()) -> Fleet:
    try:
        document = tomllib.loads(with_plain_spaces(text))
    except tomllib.TOMLDecodeError as error:
        raise SettingsError(
            f"{source}: this is not valid TOML: {error}{_shown(error, text)}"
        ) from None

    mistakes: list[str] = []
    types = _tables(document.pop("types", {}), "types", mistakes)
    entries = _tables(document.pop("machines", {}), "machines", mistakes)
    if not entries and not mistakes:
        mistakes.append("there is no machine. Add a table such as [machines.fan-01].")
    for key in _LOCATIONS:
        if document.get(key) == "":
            mistakes.append(f"{key}: this is empty. Give a folder or a URL, or delete the line.")
        elif isinstance(document.get(key), str):
            document[key] = located(document[key], folder)
    try:
        fleet = Fleet.model_validate({**document, "source": source})
    except ValidationError as error:
        fleet = Fleet()
        mistakes += [_fleet_mistake(details) for details in error.errors()]
    catalogue = _catalogue(document.get("bearing_catalogue"), source)
    parts: dict[tuple[str, str], Any] = {}
    machines = {
        name: _with_shared_parts(machine, entry, parts)
        for name, entry in entries.items()
        if (machine := _machine(name, entry, types, fleet.zone, catalogue, mistakes))
    }
    former_names = {name: machine.formerly for name, machine in machines.items()}
    mistakes += former_name_mistakes("machines", former_names)
    if "{sensor}" not in str(document.get("layout", "")):
        mistakes += [mistake for machine in machines.values() for mistake in _shared(machine)]
    if mistakes:
        raise SettingsError("\n".join(f"{source}: {line}" for line in dict.fromkeys(mistakes)))
    return fleet.model_copy(update={"machines": machines})


def _shown(error: tomllib.TOMLDecodeError, text: str) -> str:
    """The key at fault, and what a word processor or a Windows path may have put in its line.

    The value is never shown, because a webhook's is a secret.
    """
    number = re.search(r"at line (\d+)", str(error))
    if number is None:
        return ""
    line = text.split("\n")[int(number[1]) - 1]
    hints = {
        "\u201c": 'Use straight quotes (").',
        "\\": "Write a path with /, or between single quotes.",
    }
    hint = next((hint for mark, hint in hints.items() if mark in line), "")
    key = re.match(r"\s*([\w.-]{1,60})\s+=", line)
    return (f", in the line that sets {key[1]}" if key else "") + f". {hint}".rstrip()


def located(location: str, folder: Path) -> str:
    return location if "://" in location else str(folder / Path(location).expanduser())


def _tables(value: Any, key: str, mistakes: list[str]) -> dict[str, Table]:
    if isinstance(value, dict) and all(isinstance(entry, dict) for entry in value.values()):
        return value
    mistakes.append(f"{key}: each needs a table of its own, such as [{key}.fan].")
    return {}


def with_plain_spaces(text: str) -> str:
    """Text copied from a page or a mail has no-break spaces. Those within quotes are meant."""
    return _QUOTED_OR_SPACE.sub(lambda found: found[1] or " ", normalize("NFC", text))


def _catalogue(path: Any, source: str) -> Catalogue:
    """Its mistakes are told alone, because every designation in it would seem unknown."""
    try:
        return read_catalogue(Path(path)) if path and isinstance(path, str) else {}
    except SettingsError as error:
        lines = [f"{source}: bearing_catalogue: {line}" for line in str(error).splitlines()]
        raise SettingsError("\n".join(lines)) from None


def _machine(
    name: str,
    entry: Table,
    types: dict[str, Table],
    zone: ZoneInfo,
    catalogue: Catalogue,
    mistakes: list[str],
) -> Machine | None:
    type_name = str(entry.get("type"))
    if "type" in entry and type_name not in types:
        hint = suggestion(type_name, [*types])
        mistakes.append(f"machines.{name}.type: there is no type {type_name}. {hint}")
        return None
    inherited = types[type_name] if "type" in entry else {}
    try:
        if "name" in entry or "name" in inherited:
            mistakes.append(f"machines.{name}.name: unknown key. The table's name is the name.")
        values = {**_zoned(overlay(inherited, entry), zone), "name": name}
        return Machine.model_validate(values, context=catalogue)
    except ValidationError as error:
        for details in error.errors():
            # A type's mistake is reported once, at the type.
            at = details["loc"]
            own = _depth(entry, at) >= _depth(inherited, at)
            owner = f"machines.{name}" if own else f"types.{type_name}"
            where = ".".join(map(str, (owner, *at[: 3 if at[:1] == ("states",) else None])))
            mistakes += [f"{where}: {line}" for line in _machine_mistake(details).splitlines()]
        return None


def _with_shared_parts(
    machine: Machine, entry: Table, parts: dict[tuple[str, str], Any]
) -> Machine:
    """Machines that have a part written alike hold one copy, which halves a large fleet."""
    values = dict(machine)
    for key, value in values.items():
        if isinstance(value, Section | dict):
            known = parts.setdefault((key, repr((entry.get("type"), entry.get(key)))), value)
            values[key] = known if known == value else value
    return Machine.model_construct(machine.model_fields_set, **values)


def _depth(table: Any, location: tuple[int | str, ...]) -> int:
    """How many keys of a location a table holds."""
    if location and isinstance(table, dict) and location[0] in table:
        return 1 + _depth(table[location[0]], location[1:])
    return 0


def _zoned(value: Any, zone: ZoneInfo, key: str = "") -> Any:
    """Gives the fleet's time zone to each replacement time that has none."""
    if key == "replaced":
        return [_zoned(item, zone) for item in (value if isinstance(value, list) else [value])]
    if isinstance(value, dict):
        return {name: _zoned(item, zone, name) for name, item in value.items()}
    if key == "at" and isinstance(value, str):
        try:
            value = datetime.fromisoformat(value)
        except ValueError:
            return value
    if key == "at" and isinstance(value, date):
        moment = value if isinstance(value, datetime) else datetime.combine(value, time())
        return moment if moment.tzinfo else moment.replace(tzinfo=zone)
    return value


def _shared(machine: Machine) -> list[str]:
    users = {machine.tach.channel: "tach"} if machine.tach else {}
    return [
        f"machines.{machine.name}: channel {sensor.channel} is given to both {user} and "
        f"sensors.{name}. Channels count from 1."
        for name, sensor in machine.sensors.items()
        if (user := users.setdefault(sensor.channel, f"sensors.{name}")) != f"sensors.{name}"
    ]


def _fleet_mistake(details: ErrorDetails) -> str:
    if details["loc"] == ("webhook",):
        return 'webhook: this must be one URL in quotes, such as "https://example.com/hook"'
    sections: dict[object, type[Section]] = {("baseline",): Baseline, ("numbered",): Numbered}
    section = sections.get(details["loc"][:-1], Fleet)
    return f"{'.'.join(map(str, details['loc']))}: {_message(details, section)}"


def _machine_mistake(details: ErrorDetails) -> str:
    at = details["loc"]
    if at[:1] == ("states",) and len(at) > 2 and details["type"] != "value_error":
        return 'give a range [from, to), such as [0, 55], or a text, such as "auto"'
    # Keys alternate between a table and the user's name for one of its entries.
    return _message(details, _SECTIONS.get(tuple(map(str, at[:-1:2])), Machine))


def _message(details: ErrorDetails, section: type[Section]) -> str:
    if details["type"] == "extra_forbidden":
        known = [key for key in section.model_fields if key not in ("name", "source")]
        known += ["types"] if section is Fleet else []
        return f"unknown key. {suggestion(str(details['loc'][-1]), known)}"
    if details["type"] == "value_error":
        return str(details["ctx"]["error"])
    if details["type"] == "missing":
        return "this is missing"
    if details["type"] in ("model_type", "dict_type"):
        return f"this must be a table {{ key = value }}, not {details['input']!r}"
    if details["type"] == "tuple_type" and isinstance(details["input"], str):
        return f"this must be a number or a [list], without quotes, not {details['input']!r}"
    return f"{details['msg'].replace('Input should', 'this must')}, not {details['input']!r}"
