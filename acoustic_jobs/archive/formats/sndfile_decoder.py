"""Whatever libsndfile reads, streamed, with the length that decodes rather than the one stated."""

import re
from functools import cached_property
from typing import Any

import numpy as np
import soundfile
from numpy.typing import NDArray

from acoustic_jobs.archive.formats.decoder import Metadata
from acoustic_jobs.archive.formats.file_stream import FileStream
from acoustic_jobs.archive.formats.limits import MOST_KEPT_BYTES, check_duration, check_format
from acoustic_jobs.archive.formats.recorder_notes import metadata_in_tags
from acoustic_jobs.errors import BadRecordingError

_COUNTING_FRAMES = 4096
_UNKNOWN_LENGTH = 2**62
_LOSSLESS = ("PCM", "FLOAT", "DOUBLE", "ALAC", "DWVW", "DPCM", "ULAW", "ALAW")
# The library shortens a length that passes the file's end, and says so only in its log.
_SHORTENED = re.compile(
    r"^ *(?:SSND|data|riff|Data Size) *: (\d+) \(should be (\d+)\)", re.MULTILINE
)
_CODECS = {"MPEG_LAYER_III": "mp3", "MPEG_LAYER_II": "mp2", "MPEG_LAYER_I": "mp1"}


class UnknownFormatError(BadRecordingError):
    """libsndfile could not open it. The message is that library's."""


class _ForwardSoundFile(soundfile.SoundFile):  # type: ignore[misc]
    def seekable(self) -> bool:
        # Otherwise soundfile seeks after every read, which in FLAC is a search through the file,
        # and in MP3 loses the bits that one frame borrows from another.
        return False


class SndfileDecoder:
    has_full_scale = True

    def __init__(self, stream: FileStream, stated_frames: int | None = None) -> None:
        """`stated_frames` is the header's length, where the stream hides it."""
        self._stream = stream
        self._sound: _ForwardSoundFile | None = None
        self._next_frame = 0
        self._counted: NDArray[Any] | None = None
        with self._open() as sound:
            self.sample_rate_hz: int = sound.samplerate
            self._channels: int = sound.channels
            self._format, subtype = sound.format, sound.subtype
            self._tags: dict[str, str] = sound.copy_metadata()
            sizes = _SHORTENED.findall(sound.extra_info)
            self._is_cut = any(int(stated) > int(found) for stated, found in sizes)
            if stated_frames is None:
                stated_frames = sound.frames if sound.frames < _UNKNOWN_LENGTH else 0
        self._stream.raise_storage_error()
        self._stated_frames = stated_frames
        check_format(self.sample_rate_hz, self._channels)
        check_duration(stated_frames, self.sample_rate_hz)
        self.codec = (
            None if subtype.startswith(_LOSSLESS) else _CODECS.get(subtype, subtype.lower())
        )
        integer = "i4" if subtype in ("PCM_24", "PCM_32") else "i2"
        self.dtype = np.dtype(integer if subtype.startswith("PCM") else "f4")

    @cached_property
    def metadata(self) -> Metadata:
        return metadata_in_tags(self._tags, self._channels)

    @cached_property
    def frames(self) -> int:
        return self._stated_frames if self._ends_at(self._stated_frames) else self._count_frames()

    @property
    def note(self) -> str | None:
        found = f"{self.frames / self.sample_rate_hz:.6g} s can be decoded"
        if self._is_cut:
            return f"truncated: it is shorter than it states, and {found}"
        # An MP3 with no index only estimates its length.
        if self.frames == self._stated_frames or (
            self._format == "MP3" and self.frames > 0.98 * self._stated_frames
        ):
            return None
        if not self._stated_frames:
            return f"header repaired: it states no length, and {found}"
        verdict = "truncated" if self.frames < self._stated_frames else "header repaired"
        stated_s = self._stated_frames / self.sample_rate_hz
        return f"{verdict}: it states {stated_s:.6g} s, and {found}"

    def read(self, start: int, stop: int) -> NDArray[Any]:
        """Frames [start, stop), as [frames, channels]. Quickest in order."""
        if self._counted is not None:
            return self._counted[start:stop]
        try:
            if self._sound is None or start != self._next_frame:
                self.close()
                self._sound = self._open()
                if start:
                    self._sound.seek(start)
            samples: NDArray[Any] = self._sound.read(stop - start, self.dtype.name, always_2d=True)
            if len(samples) == stop - start:
                self._next_frame = stop
                return samples
        except soundfile.LibsndfileError:
            pass
        finally:
            self._stream.raise_storage_error()
        raise BadRecordingError(
            f"its {self._format} data is damaged between {start / self.sample_rate_hz:.6g} s "
            f"and {stop / self.sample_rate_hz:.6g} s"
        )

    def close(self) -> None:
        if self._sound is not None:
            self._sound.close()
            self._sound = None

    def _open(self) -> _ForwardSoundFile:
        self._stream.seek(0)
        try:
            return _ForwardSoundFile(self._stream, "r")
        except soundfile.LibsndfileError as error:
            self._stream.raise_storage_error()
            reason = f"its header cannot be read ({error.error_string.rstrip('.')})"
            raise UnknownFormatError(reason) from None

    def _ends_at(self, frames: int) -> bool:
        # After a seek the MP3 decoder prints errors, for want of the frames before.
        if not frames or self.codec in _CODECS.values():
            return False
        try:
            with self._open() as sound:
                sound.seek(frames - 1)
                return len(sound.read(2, self.dtype.name)) == 1
        except soundfile.LibsndfileError:
            return False
        finally:
            self._stream.raise_storage_error()

    def _count_frames(self) -> int:
        most = MOST_KEPT_BYTES // (self._channels * self.dtype.itemsize)
        # An estimated length may be a little short.
        most = min(most, int(1.05 * self._stated_frames) or most)
        kept = np.empty((most + _COUNTING_FRAMES, self._channels), self.dtype)
        frames, type_name = 0, self.dtype.name
        with self._open() as sound:
            try:
                while decoded := sound.buffer_read_into(
                    kept[min(frames, most) :][:_COUNTING_FRAMES], type_name
                ):
                    frames += decoded
                    check_duration(frames, self.sample_rate_hz)
                self._counted = kept[:frames] if frames <= most else None
            except soundfile.LibsndfileError:
                # A short read ran into the end, so what came before the error is valid.
                if self._stream.exhausted and sound.tell() < frames + _COUNTING_FRAMES:
                    frames = sound.tell()
            finally:
                self._stream.raise_storage_error()
        return frames
