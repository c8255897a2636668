"""A page's waveforms and sounds, as files beside it.

A file's name is a digest of all that it is made from. So audio is read only for a name that the
report does not hold yet.
"""

import json
from collections.abc import Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial

from acoustic_jobs.archive.listing import open_location
from acoustic_jobs.errors import BadRecordingError, RunError, SettingsError, without_passwords
from acoustic_jobs.fleet.machine import WORKLIST_KEYS, Machine
from acoustic_jobs.lake.storage.retry import is_in_cold_storage, is_store_failure
from acoustic_jobs.report.clips.chosen_recordings import Take
from acoustic_jobs.report.clips.focus import Focus
from acoustic_jobs.report.clips.sound import Sound, read_sound, wav_files
from acoustic_jobs.report.clips.waveform import span_s, waveform
from acoustic_jobs.report.destination import clip_stem, code_version, digest
from acoustic_jobs.report.lake_data.machine_files import Row

_EXPIRED = "is no longer in the archive"


@dataclass
class Clips:
    """Of one machine. `held` are the paths that the report has already."""

    machine: Machine
    archive: str | None
    with_audio: bool
    held: Collection[str]
    # All that the page needs, by path. Those that are held have no content.
    files: dict[str, bytes | None] = field(default_factory=dict)
    # Something could not be read, and a later report should try again.
    is_incomplete: bool = False

    def add(self, focus: Focus, takes: Sequence[Take]) -> Row:
        """Gives what a page says of them. `takes` begin with that of now, if it has not expired."""
        notes = [] if takes else [f"The recording {_EXPIRED}."]
        stem, paths = self._paths(focus, takes)
        contents: dict[str, bytes] = {}
        if any(path not in self.held for path in paths):
            sounds = self._read(focus.sensor, takes, notes)
            stem, paths = self._paths(focus, takes := takes[: len(sounds)])
            if takes:
                contents = dict(zip(paths, self._contents(stem, focus, takes, sounds), strict=True))
        self.files |= {path: None if path in self.held else contents[path] for path in paths}
        if len(takes) == 1 and not notes:
            notes.append("The archive holds no earlier recording like it, to compare with.")
        return {
            "focus": focus,
            "takes": takes,
            "stem": stem if takes else None,
            "notes": notes,
            "with_audio": self.with_audio,
        }

    def _paths(self, focus: Focus, takes: Sequence[Take]) -> tuple[str, list[str]]:
        settings = self.machine.model_dump(exclude={*WORKLIST_KEYS})
        sources = (settings, focus, list(takes), code_version())
        stem = clip_stem(self.machine.name, digest(repr(sources).encode()))
        kinds = ("plain", "band") if self.with_audio else ()
        sounds = [f"{stem}.{take.when}-{kind}.wav" for kind in kinds for take in takes]
        return stem, [f"{stem}.js", *sounds] if takes else []

    def _read(self, sensor: str, takes: Sequence[Take], notes: list[str]) -> list[Sound]:
        """As many as can be compared, from the first. What became of the next is noted."""
        sounds: list[Sound] = []
        try:
            if self.archive is None:
                raise SettingsError("the fleet file names no archive")
            fs, root = open_location(self.archive)
            read = partial(read_sound, fs, root, self.machine, sensor)
            with ThreadPoolExecutor() as threads:
                # One by one, so that those before a failure are kept.
                for sound in threads.map(read, takes):
                    sounds.append(sound)
        except Exception as error:
            is_ours = isinstance(error, BadRecordingError | SettingsError | RunError)
            if not (is_ours or is_store_failure(error)):
                raise
            is_gone = isinstance(error, FileNotFoundError) or is_in_cold_storage(error)
            why = _EXPIRED if is_gone else f"cannot be read: {without_passwords(str(error))}"
            notes.append(f"The recording {takes[len(sounds)].path} {why.rstrip('.')}.")
            self.is_incomplete = True
        if len({sound.unit for sound in sounds}) > 1:
            notes.append("The earlier recording is in another unit, so it cannot be compared.")
            return sounds[:1]
        return sounds

    def _contents(
        self, stem: str, focus: Focus, takes: Sequence[Take], sounds: Sequence[Sound]
    ) -> list[bytes]:
        length_s = span_s(focus.period_s(takes[0]), takes[0].rpm)
        drawn = {
            take.when: waveform(
                sound, length_s, focus.period_s(take), focus.carrier_hz, focus.tones_hz
            )
            for take, sound in zip(takes, sounds, strict=True)
        }
        data = json.dumps({"unit": sounds[0].unit, "takes": drawn}, separators=(",", ":"))
        script = f"(window.CLIPS ??= {{}})[{json.dumps(stem)}] = {data};\n".encode()
        if not self.with_audio:
            return [script]
        filtered = [sound.within(focus.heard_hz) for sound in sounds]
        return [script, *wav_files(sounds), *wav_files(filtered)]
