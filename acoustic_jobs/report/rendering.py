"""Fills in the templates. A page needs only the lake and the archive, so any worker can draw it."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import tzinfo
from functools import cache, partial
from typing import NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined

from acoustic_jobs.errors import RunError
from acoustic_jobs.fleet.machine import Machine
from acoustic_jobs.lake.manifest import Manifest
from acoustic_jobs.lake.storage.errors import DamagedFileError, LakeChangedError
from acoustic_jobs.lake.storage.store import Store
from acoustic_jobs.report import wording
from acoustic_jobs.report.clips.clip_files import Clips
from acoustic_jobs.report.destination import page_path
from acoustic_jobs.report.lake_data.judged import Judged
from acoustic_jobs.report.lake_data.machine_files import MachineFiles, Row
from acoustic_jobs.report.machine_page import machine_details


@dataclass(frozen=True)
class PageJob:
    """`version` is a digest of all that the page is made from. `clips` are those it has."""

    machine: Machine
    manifest: Manifest
    summary: Row
    version: str
    judged: Judged | None
    clips: frozenset[str]


class Page(NamedTuple):
    html: bytes
    # By path. Those that the report has already are None.
    clips: Mapping[str, bytes | None]
    is_complete: bool


@dataclass(frozen=True)
class Renderer:
    lake: Store
    zone: tzinfo
    assets: Mapping[str, str]
    archive: str | None
    with_audio: bool

    def draw_pages(self, jobs: list[PageJob]) -> list[Page | RunError]:
        return self.lake.each(self._draw_page, jobs)

    def render(self, template: str, **values: object) -> bytes:
        page = _templates().get_template(template)
        return page.render(
            values,
            assets=self.assets,
            day=partial(wording.day_words, zone=self.zone),
            when=partial(wording.time_words, zone=self.zone),
        ).encode()

    def _draw_page(self, job: PageJob) -> Page | RunError:
        files = MachineFiles(self.lake, job.manifest)
        clips = Clips(job.machine, self.archive, self.with_audio, job.clips)
        try:
            details = machine_details(job.machine, self.zone, files, job.summary, job.judged, clips)
        except (LakeChangedError, DamagedFileError) as error:
            return error
        html = self.render("machine.html", **job.summary, details=details)
        # Jinja's macros hold it in a cycle, and a command collects those seldom.
        details.clear()
        return Page(html, clips.files, not clips.is_incomplete)


@cache
def _templates() -> Environment:
    environment = Environment(
        loader=PackageLoader("acoustic_jobs.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    environment.globals |= {"wording": wording, "page_path": page_path}
    return environment
