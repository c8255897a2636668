"""Each machine's status and alarms, as the fleet was last judged."""

from collections import defaultdict
from itertools import chain, repeat
from math import inf

from acoustic_jobs.fleet.machine import WORKLIST_KEYS
from acoustic_jobs.fleet.settings import Fleet
from acoustic_jobs.lake.manifest import Manifest, read_manifest
from acoustic_jobs.lake.storage.store import Store
from acoustic_jobs.lake.tables.scores import ALARMS, MACHINE_STATUS
from acoustic_jobs.query.consistent import patiently
from acoustic_jobs.report import wording
from acoustic_jobs.report.lake_data.machine_files import MachineFiles, Row


def read_worklist(
    fleet: Fleet, lake: Store, manifest: Manifest
) -> tuple[list[Row], dict[str, list[Row]]]:
    """The fleet file's machines, worst first, and their alarms."""
    status_rows, alarm_rows = _read_tables(lake, manifest)
    judged = {row["machine"]: row for row in status_rows}
    unjudged: Row = dict.fromkeys(MACHINE_STATUS.schema.names) | {
        "status": "no_data",
        "summary": "No run has looked at it yet. Run acoustic-jobs nightly.",
    }
    statuses = [
        judged.get(name) or unjudged | {"machine": name} | each.model_dump(include={*WORKLIST_KEYS})
        for name, each in fleet.machines.items()
    ]
    statuses.sort(key=lambda row: (row["status"] not in wording.NEEDS_A_PERSON, row["rank"] or inf))
    for row in statuses:
        row["is_new"] = bool(row["is_new"]) and row["status"] in wording.NEEDS_A_PERSON
    alarms: dict[str, list[Row]] = defaultdict(list)
    for alarm in alarm_rows:
        alarms[alarm["machine"]].append(alarm)
    return statuses, alarms


def _read_tables(lake: Store, manifest: Manifest) -> list[list[Row]]:
    def read(manifest: Manifest) -> list[list[Row]]:
        return lake.each(MachineFiles(lake, manifest).all_rows, (MACHINE_STATUS, ALARMS))

    manifests = chain([manifest], map(read_manifest, repeat(lake), repeat(None)))
    return patiently(lambda: read(next(manifests)))
