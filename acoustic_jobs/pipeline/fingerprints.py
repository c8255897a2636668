"""Short digests of what each result was made from. A result is redone when its digest changes."""

import json
from functools import cache
from hashlib import sha256
from importlib.metadata import version
from typing import Any

from acoustic_jobs.fleet.machine import WORKLIST_KEYS, Machine
from acoustic_jobs.fleet.settings import Fleet
from acoustic_jobs.lake.tables.models import METHOD
from acoustic_jobs.scoring.rule_files import MACHINE_RULES, rules_version

# Raise this when a change to labels or bands should rebuild lakes between two releases.
RULES_VERSION = 5


def fingerprint(*values: Any) -> str:
    return sha256(json.dumps(values, default=str).encode()).hexdigest()[:16]


def analysis_key(machine: Machine, sensor: str | None = None) -> str:
    """What makes surviving audio be read again. Geometry does not: spectra leave room for it.

    `sensor` is the only one in the file, for layouts with a file to each.
    """
    speed_source = machine.tach.model_dump(exclude_defaults=True) if machine.tach else machine.rpm
    sensors = {name: each for name, each in machine.sensors.items() if sensor in (None, name)}
    channels = sorted((name, each.channel) for name, each in sensors.items())
    # Only what is set counts, so that a lake from before these keys is not read again.
    reading = {
        "sample_rate_hz": machine.sample_rate_hz,
        "uncalibrated": sorted(n for n, each in sensors.items() if each.calibration_from != "file"),
        "with_unit": sorted(name for name, each in sensors.items() if each.unit),
    }
    settings = machine.analysis.model_dump(exclude_none=True)
    return fingerprint(speed_source, channels, settings | {k: v for k, v in reading.items() if v})


def bands_key(fleet: Fleet, machine: Machine) -> str:
    described = machine.model_dump(mode="json", exclude={*WORKLIST_KEYS})
    return fingerprint(_rules(), fleet.timezone, described)


def scoring_key(fleet: Fleet) -> str:
    return fingerprint(
        _rules(), rules_version(MACHINE_RULES), fleet.baseline.model_dump(), fleet.model and METHOD
    )


def model_key(fleet: Fleet) -> str:
    return fingerprint(_rules(), METHOD, fleet.baseline.reference_days)


def naming_key(fleet: Fleet) -> str:
    """What turns a recording's path into its time."""
    timing = fleet.model_dump(include={"times_from", "numbered"}, exclude_defaults=True)
    return fingerprint(fleet.layout, fleet.timezone, *timing.items())


@cache
def _rules() -> tuple[str, int]:
    return version("acoustic-jobs"), RULES_VERSION
