"""Finds out what a run has to do. It only reads, so a dry run is this and no more."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, time, timedelta
from functools import cached_property
from hashlib import sha256
from typing import Any, Self

from acoustic_jobs.archive.listing import (
    ArchivedFile,
    Listing,
    fleet_layout,
    list_archive,
    open_location,
)
from acoustic_jobs.archive.times import instants
from acoustic_jobs.errors import SettingsError
from acoustic_jobs.fleet.machine import Machine
from acoustic_jobs.fleet.settings import Fleet
from acoustic_jobs.lake.edition import Edition
from acoustic_jobs.lake.ledger_tables import LEDGER, RECORDED_EVENTS, SPECTRA_INDEX
from acoustic_jobs.lake.manifest import Manifest
from acoustic_jobs.lake.retry import retried
from acoustic_jobs.lake.store import PATIENCE_S
from acoustic_jobs.lake.tables import OPERATING_LOG
from acoustic_jobs.lake.writer import Lake, reading
from acoustic_jobs.pipeline import fingerprints
from acoustic_jobs.pipeline.duplicates import has_duplicates
from acoustic_jobs.pipeline.fingerprints import fingerprint
from acoustic_jobs.pipeline.judging import furthest_through, last_through
from acoustic_jobs.pipeline.ledger import LedgerPlan, plan_ledger, with_rejections
from acoustic_jobs.pipeline.log_changes import LogChange, LogChanges, merge_log, read_log_changes
from acoustic_jobs.pipeline.rpm_hints import RpmHints
from acoustic_jobs.pipeline.spectra_index import current_index
from acoustic_jobs.pipeline.summary import Summary
from acoustic_jobs.pipeline.workers import Failure, side_by_side

_REASONS = {
    "listing": "its recordings or their analysis changed",
    "logs": "a log changed",
    "events": "an event was recorded",
    "bands": "its settings or the product's rules changed",
    "scoring": "the baseline or model settings changed",
}


@dataclass(frozen=True)
class Request:
    """`through` is a nightly run's last day. `machines` limits a backfill to those."""

    command: str
    through: date | None = None
    machines: Sequence[str] = ()
    # The first and last day to rebuild, changed or not.
    rebuild: tuple[date, date] | None = None
    from_audio: bool = False
    with_report: bool = False

    @classmethod
    def nightly(cls, through: date | None = None) -> Self:
        return cls("nightly", through=through, with_report=True)

    @classmethod
    def backfill(
        cls,
        machines: Sequence[str] | None = None,
        first_day: date | None = None,
        last_day: date | None = None,
        from_audio: bool = False,
    ) -> Self:
        days = first_day or date.min, last_day or date.max
        return cls("backfill", machines=machines or (), rebuild=days, from_audio=from_audio)

    @property
    def is_nightly(self) -> bool:
        return self.command == "nightly"


def check_request(fleet: Fleet, request: Request) -> None:
    """Finds a bad call before the lake is touched."""
    for name in request.machines:
        fleet.machine(name)
    if request.is_nightly or request.from_audio:
        fleet.required("archive")
        fleet_layout(fleet)
    if request.rebuild and request.rebuild[0] > request.rebuild[1]:
        raise SettingsError("--from {} is later than --to {}. Swap them.".format(*request.rebuild))
    if request.command == "backfill" and not reading(fleet.required("lake")).machines():
        raise SettingsError(
            f"{fleet.lake} holds nothing to rebuild. Run `acoustic-jobs nightly` first."
        )


@dataclass
class MachineWork:
    """`plan` is None where the archive was not listed, or has nothing new for the machine."""

    machine: Machine
    edition: Edition
    inputs: dict[str, Any]
    reasons: list[str]
    logs: dict[str, LogChange]
    plan: LedgerPlan | None = None
    hints: RpmHints | None = None
    rejections: dict[str, str] = field(default_factory=dict)
    handled: list[str] = field(default_factory=list)


class Survey:
    """`work` has the machines with something to do, and `failed` those that cannot be read."""

    def __init__(self, fleet: Fleet, lake: Lake, request: Request, summary: Summary) -> None:
        self._fleet, self._lake, self._request, self._summary = fleet, lake, request, summary
        names = [*dict.fromkeys(request.machines or fleet.machines)]
        is_listed = request.is_nightly or request.from_audio
        self._stock, listing = lake.store.together(
            lake.take_stock, self._list if is_listed else lambda: None
        )
        self.stored = [name for name in self._stock.manifests if name is not None]
        self.retired = [name for name in self.stored if name not in fleet.machines]
        self.fleet_edition = self._edition(None)
        self.through = self._through()
        self._warn_of_rewinding()
        self._listing = self._take_in(listing) if is_listed else None
        self.logs = self._read_logs()
        self.work: dict[str, MachineWork] = {}
        self.failed: set[str] = set()
        for name, found in zip(names, side_by_side(lake, self._machine, names), strict=True):
            if isinstance(found, Failure):
                summary.troubles.append(f"{name}: {found.message}")
                self.failed.add(name)
            elif found:
                self.work[name] = found

    def plan_again(self, work: MachineWork) -> bool:
        """After reading: a duplicate takes the place of a file that proved bad. True if that
        leaves more to do. A machine with files still unread waits for the next run.
        """
        files = self._listing.files[work.machine.name] if self._listing else []
        if not (work.plan and work.inputs["listing"] and has_duplicates(files)):
            return False
        work.plan = plan_ledger(
            work.machine,
            files,
            with_rejections(work.plan.ledger, work.rejections),
            current_index(work.edition),
            is_due=self._is_due,
            is_forced=lambda _: False,
            hints=work.hints,
            start_from_name=None,
        )
        work.handled += work.plan.refused
        return bool(work.plan.new or work.plan.rewrites)

    def interrupted(self, name: str) -> bool:
        return bool(self._stock.manifests[name].pending)

    def _edition(self, name: str | None) -> Edition:
        manifest = self._stock.manifests.get(name) or Manifest(name)
        suspects = self._stock.strays.get(name, ())
        return Edition(self._lake, name, suspects=suspects, manifest=manifest)

    def _warn_of_rewinding(self) -> None:
        day, furthest = self._request.through, furthest_through(self.fleet_edition)
        if day and furthest and self.through < furthest:
            last_day = (furthest - timedelta(microseconds=1)).astimezone(self._fleet.zone).date()
            self._summary.warnings.append(
                f"Rewound from {last_day} to {day}: alarms, status and the report leave out what "
                "came later. Nothing is lost. To go forward again, run nightly without --through, "
                f"or with --through {last_day}."
            )

    def _through(self) -> datetime:
        """A backfill judges as of the same time as the run before it."""
        if day := self._request.through:
            return datetime.combine(day + timedelta(1), time(), self._fleet.zone).astimezone(UTC)
        former = None if self._request.is_nightly else last_through(self.fleet_edition)
        return former or self._summary.started_at

    def _list(self) -> Listing | SettingsError:
        try:
            return retried(lambda: list_archive(self._fleet), PATIENCE_S)
        except SettingsError as error:
            return error

    def _take_in(self, listing: Listing | SettingsError) -> Listing:
        fleet, summary = self._fleet, self._summary
        if isinstance(listing, SettingsError):
            fs, root = open_location(fleet.required("archive"))
            if not self.stored or fs.exists(root):
                raise listing
            summary.warnings.append(f"The archive {fleet.archive} is not there. Is it mounted?")
            return Listing({name: [] for name in fleet.machines})
        summary.unmatched_count = listing.unmatched_count
        summary.unmatched_examples = listing.unmatched_examples
        summary.troubles += [
            f"{path} in the archive cannot be opened." for path in listing.unreadable
        ]
        waiting = [
            file for files in listing.files.values() for file in files if not self._is_due(file)
        ]
        if waiting and self._request.is_nightly and not self._request.through:
            summary.warnings.append(
                f"{len(waiting):,} files are dated in the future, and wait for their time, such "
                f"as {waiting[0].path}. Check the recorder's clock and the fleet's timezone."
            )
        return listing

    def _read_logs(self) -> LogChanges:
        is_new = not set(self._fleet.machines) <= set(self.stored)
        former = self.fleet_edition.inputs.get("logs", {})
        logs = read_log_changes(
            self._fleet, former, self.retired, all_files=is_new or bool(self._stock.strays)
        )
        self._summary.troubles += logs.troubles
        self._summary.warnings += logs.warnings
        return logs

    def _machine(self, name: str) -> MachineWork | None:
        fleet, request, machine = self._fleet, self._request, self._fleet.machines[name]
        edition = self._edition(name)
        published = edition.inputs
        is_damaged = edition.interrupted or bool(edition.disagreeing)
        inputs = {
            # Without a listing, the next nightly run must look for what the damage took.
            "listing": None if is_damaged else published.get("listing"),
            "naming": published.get("naming"),
            "logs": self.logs.key,
            "events": fingerprint(edition.versions(RECORDED_EVENTS)),
            "bands": fingerprints.bands_key(fleet, machine),
            "scoring": fingerprints.scoring_key(fleet),
        }
        work = MachineWork(machine, edition, inputs, [], self.logs.of_machine(name))
        if self._listing:
            inputs["listing"] = self._listing_key(machine, self._listing.files[name])
            inputs["naming"] = fingerprints.naming_key(fleet)
            if is_damaged or request.from_audio or inputs["listing"] != published.get("listing"):
                self._plan(work, self._listing.files[name])
        differing = [key for key in _REASONS if inputs[key] != published.get(key)]
        if "listing" in differing and not work.plan:
            differing.remove("listing")
        work.reasons = [_REASONS[key] for key in differing] if published else ["it is new"]
        work.reasons += ["a run was cut short, or files were changed by hand"] * is_damaged
        work.reasons += ["it is to be rebuilt"] * bool(request.rebuild)
        return work if work.reasons else None

    def _plan(self, work: MachineWork, files: list[ArchivedFile]) -> None:
        edition, machine = work.edition, work.machine
        logs = () if machine.tach else (OPERATING_LOG,)
        edition.fetch_ahead(dict.fromkeys((LEDGER, SPECTRA_INDEX, *logs)))
        if machine.tach is None:
            change = work.logs.get(OPERATING_LOG.name)
            log = merge_log(OPERATING_LOG, edition.read(OPERATING_LOG), change)
            work.hints = RpmHints.from_log(log)
        is_renamed = edition.inputs.get("naming") != work.inputs["naming"]
        ledger = edition.read(LEDGER)
        plan = plan_ledger(
            machine,
            files,
            ledger,
            current_index(edition),
            is_due=self._is_due,
            is_forced=self._is_forced,
            hints=work.hints,
            start_from_name=self._start_from_name if is_renamed else None,
        )
        if plan.new or plan.rewrites or not plan.ledger.equals(ledger):
            work.plan, work.handled = plan, [*plan.refused, *plan.recovered]

    def _listing_key(self, machine: Machine, files: list[ArchivedFile]) -> str:
        listed = sha256("\0".join(f"{file.path}\0{file.version}" for file in files).encode())
        return fingerprint(
            listed.hexdigest(),
            sum(map(self._is_due, files)),
            fingerprints.naming_key(self._fleet),
            fingerprints.analysis_key(machine),
            None if machine.tach else self.logs.key,
        )

    def _is_due(self, file: ArchivedFile) -> bool:
        return file.started_at is None or file.started_at < self.through

    def _is_forced(self, file: ArchivedFile) -> bool:
        if not (self._request.from_audio and self._request.rebuild and file.started_at):
            return False
        first, last = self._request.rebuild
        return first <= file.started_at.astimezone(self._fleet.zone).date() <= last

    @cached_property
    def _start_from_name(self) -> Callable[[str], datetime | None]:
        layout, zone = fleet_layout(self._fleet), self._fleet.zone

        def start(path: str) -> datetime | None:
            fields = layout.match(path)
            return instants(fields.time, zone)[0] if fields and fields.time else None

        return start
