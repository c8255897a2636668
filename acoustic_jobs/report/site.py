"""Writes the report: a ranked fleet page, and a page of evidence for each machine."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from importlib.util import find_spec
from itertools import chain, islice
from os import PathLike, fspath
from pathlib import Path
from typing import TypeVar

from acoustic_jobs.errors import RunError, without_passwords
from acoustic_jobs.fleet.load import located
from acoustic_jobs.fleet.settings import Fleet
from acoustic_jobs.lake.format_version import require_lake
from acoustic_jobs.lake.manifest import Manifest, read_manifest
from acoustic_jobs.lake.storage.errors import LakeChangedError
from acoustic_jobs.lake.storage.open_store import open_store
from acoustic_jobs.lake.storage.store import Store
from acoustic_jobs.lake.tables.scores import SEVERITIES
from acoustic_jobs.query.consistent import tries
from acoustic_jobs.query.ownership import check_owner
from acoustic_jobs.report import wording
from acoustic_jobs.report.destination import (
    ASSETS,
    INDEX,
    LAKE_SHOWN,
    Destination,
    default_location,
    page_path,
)
from acoustic_jobs.report.lake_data.machine_files import Row
from acoustic_jobs.report.lake_data.worklist import read_worklist
from acoustic_jobs.report.rendering import Page, PageJob, Renderer
from acoustic_jobs.report.stale_pages import StalePages
from acoustic_jobs.report.summary import command_options, machine_summary

_HERE = Path(__file__).parent
_OWN_ASSETS = (
    *("report.css", "page.js"),
    *("plotting.js", "trends.js", "spectra.js", "waveforms.js", "charts.js"),
)
# The time that the report describes is kept apart, so that unchanged pages can stay as they are.
_AS_OF = f"{ASSETS}/as-of.js"
# In a bucket a batch's pages are drawn concurrently, and each keeps its files in memory.
_PAGES_IN_A_PACK = {False: 8, True: 16}
_MANIFESTS_HELD = 128
# A browser takes seconds to lay out a table of thousands.
_ROWS_AT_ONCE = 200

Item = TypeVar("Item")
Drawn = list[Page | RunError]
Draw = Callable[[list[PageJob]], Drawn]
# Draws each pack, and gives it with its pages, in any order.
Spread = Callable[[Draw, Iterator[list[PageJob]]], Iterable[tuple[list[PageJob], Drawn]]]


def draw_here(draw: Draw, packs: Iterator[list[PageJob]]) -> Iterable[tuple[list[PageJob], Drawn]]:
    return ((pack, draw(pack)) for pack in packs)


def write_report(
    fleet: Fleet, output: str | PathLike[str] | None = None, *, spread: Spread = draw_here
) -> str:
    """From the lake as it is published. Gives the index page's path or URL."""
    lake = open_store(fleet.required("lake"))
    location = located(fspath(output), Path.cwd()) if output else default_location(fleet)
    destination = Destination(location)
    # Somebody else's files are found before anything is written.
    _, _, _, manifest = lake.together(
        partial(require_lake, lake),
        partial(check_owner, fleet, lake),
        partial(
            destination.list_and_claim,
            [INDEX, _AS_OF, LAKE_SHOWN, *(f"{ASSETS}/{name}" for name in _OWN_ASSETS)],
        ),
        partial(read_manifest, lake, None),
    )
    site = _Site(fleet, lake, manifest, destination, spread)
    (statuses, alarms), manifests, *_ = lake.together(
        partial(read_worklist, fleet, lake, manifest),
        partial(site.read_manifests, fleet.machines),
        partial(destination.claim, map(page_path, fleet.machines)),
        *([] if output else [partial(destination.name_lake, lake)]),
        site.write_assets,
    )
    options = command_options(fleet)
    summaries = {
        status["machine"]: machine_summary(fleet, status, alarms[status["machine"]], options)
        for status in statuses
    }
    errors = site.write_machines(summaries, manifests)
    site.write_index(statuses, summaries)
    site.remove_the_rest(statuses)
    index = without_passwords(f"{destination.store.location}/{INDEX}")
    if errors:
        raise RunError(f"{index} lacks the charts of {len(errors)} of its machines. {errors[0]}")
    return index


class _Site:
    def __init__(
        self,
        fleet: Fleet,
        lake: Store,
        manifest: Manifest,
        destination: Destination,
        spread: Spread,
    ) -> None:
        self._fleet, self._lake, self._destination, self._spread = fleet, lake, destination, spread
        self._plotly, self._plotly_release = _find_plotly()
        self._assets = {name: f"{ASSETS}/{name}" for name in _OWN_ASSETS}
        self._assets["plotly"] = f"{ASSETS}/plotly-{self._plotly_release}.min.js"
        assets = self._assets | {"as_of": _AS_OF}
        self._renderer = Renderer(lake, fleet.zone, assets, fleet.archive, fleet.report_audio)
        self._manifest = manifest

    def write_assets(self) -> None:
        destination = self._destination

        def write(name: str) -> None:
            path = self._assets[name]
            if name in _OWN_ASSETS:
                destination.update(path, (_HERE / "templates" / name).read_bytes())
            elif path not in destination.listed:
                destination.write(path, self._plotly_release, self._plotly.read_bytes())

        destination.store.each(write, self._assets)

    def read_manifests(self, names: Iterable[str]) -> Iterator[tuple[str, Manifest]]:
        """The first few are read now, and the rest as they are needed."""

        def read(batch: list[str]) -> list[tuple[str, Manifest]]:
            return self._lake.each(lambda name: (name, read_manifest(self._lake, name)), batch)

        batches = map(read, _batched(names, _MANIFESTS_HELD))
        return chain(next(batches, []), chain.from_iterable(batches))

    def write_machines(
        self, summaries: dict[str, Row], manifests: Iterable[tuple[str, Manifest]]
    ) -> list[RunError]:
        """A machine whose files cannot be read gets a page without charts, and stops no other."""
        stale = StalePages(
            self._fleet, self._lake, self._manifest, self._destination, summaries, self._assets
        )
        errors: dict[str, RunError] = {}
        changed: list[str] = []
        for _ in tries():
            errors = {n: e for n, e in errors.items() if not isinstance(e, LakeChangedError)}
            due = self.read_manifests(changed) if changed else manifests
            errors |= self._write_pages(stale, due)
            if not (changed := [n for n, e in errors.items() if isinstance(e, LakeChangedError)]):
                break
        for name in errors:
            page = self._renderer.render("machine.html", **summaries[name], details=None)
            self._write_page(name, "", Page(page, {}, is_complete=False))
        return [errors[name] for name in summaries if name in errors]

    def write_index(self, statuses: list[Row], summaries: dict[str, Row]) -> None:
        def counts(column: str, in_order: Iterable[str]) -> dict[str, int]:
            counted = Counter(status[column] for status in statuses)
            return {value: counted[value] for value in in_order if counted[value]}

        as_of = next((status["as_of"] for status in statuses if status["as_of"]), None)
        page = self._renderer.render(
            "index.html",
            machines=statuses,
            summaries=summaries,
            statuses=counts("status", wording.STATUSES),
            severities=counts("severity", reversed(SEVERITIES)),
            areas=counts("area", sorted({row["area"] for row in statuses if row["area"]})),
            as_of=as_of,
            rows_at_once=_ROWS_AT_ONCE,
            timezone=self._fleet.timezone,
        )
        script = f"const AS_OF = {json.dumps(as_of and as_of.isoformat())};\n"
        self._destination.store.together(
            partial(self._destination.update, INDEX, page),
            partial(self._destination.update, _AS_OF, script.encode()),
        )

    def remove_the_rest(self, statuses: list[Row]) -> None:
        pages = {page_path(status["machine"]) for status in statuses}
        unwanted = self._destination.listed - {_AS_OF, LAKE_SHOWN, *self._assets.values(), *pages}
        clips = self._destination.clips
        unwanted.update(*(clips[page] for page in clips.keys() - pages))
        self._destination.remove_own(unwanted)

    def _write_pages(
        self, stale: StalePages, manifests: Iterable[tuple[str, Manifest]]
    ) -> dict[str, RunError]:
        errors: dict[str, RunError] = {}

        def write(drawn: tuple[PageJob, Page | RunError]) -> None:
            job, page = drawn
            if isinstance(page, RunError):
                errors[job.machine.name] = page
            else:
                self._write_page(job.machine.name, job.version, page)

        packs = _batched(stale.among(manifests), _PAGES_IN_A_PACK[self._lake.is_remote])
        for jobs, pages in self._spread(self._renderer.draw_pages, packs):
            self._destination.store.each(write, zip(jobs, pages, strict=True))
        return errors

    def _write_page(self, machine: str, version: str, page: Page) -> None:
        """The page goes last, so that a report that is cut short is taken up by the next."""
        destination, path = self._destination, page_path(machine)
        destination.store.together(
            partial(destination.remove_own, destination.clips_of(path).difference(page.clips)),
            *(partial(destination.write, at, "", new) for at, new in page.clips.items() if new),
        )
        if page.is_complete:
            destination.write(path, version, page.html)
        else:
            destination.update(path, page.html)


def _batched(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    rest = iter(items)
    return iter(lambda: list(islice(rest, size)), [])


def _find_plotly() -> tuple[Path, str]:
    """The script that the package ships, and its release. Importing it would only cost time."""
    package = find_spec("plotly")
    assert package and package.origin
    script = Path(package.origin).parent / "package_data" / "plotly.min.js"
    with script.open("rb") as file:
        return script, re.findall(r"v(\d[\w.]*)", file.read(80).decode())[0]
