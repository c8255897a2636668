"""Each format gives the samples, rate, units, names and start that were written into it."""

import gc
import io
import struct
import sys
import zipfile
import zlib
from datetime import UTC, datetime, timedelta

import h5py
import nptdms
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import pyuff
import scipy.io
import soundfile
from fsspec.implementations.local import LocalFileSystem
from recorder_files import RATE_HZ, audiomoth, bext, chunk, fan, info, write_wav, write_with_ffmpeg

from acoustic_jobs.archive.formats import ffmpeg_decoder, sndfile_decoder
from acoustic_jobs.archive.formats.audio import open_recording
from acoustic_jobs.archive.formats.channels import find_channel
from acoustic_jobs.archive.formats.decoder import Channel
from acoustic_jobs.errors import BadRecordingError

G = 9.80665
SOUND = fan(1)
X, Y = 30 * SOUND[:800], -SOUND[:800]
TIME_S = np.arange(len(X)) / RATE_HZ
START = datetime(2026, 3, 14, 6, 30, 15, tzinfo=UTC)
LOCAL = START.replace(tzinfo=None)


def read(path, **options):
    """The recording, and its samples in its channels' units."""
    with open_recording(LocalFileSystem(), str(path), path.stat().st_size, **options) as recording:
        samples = np.concatenate([part for _, part in recording.observations(0.3)])
    full_scale = 1 if samples.dtype.kind == "f" else np.iinfo(samples.dtype).max + 1
    return recording, samples / full_scale * [each.scale for each in recording.metadata.channels]


def described(recording):
    return [(each.name, each.unit) for each in recording.metadata.channels]


@pytest.mark.parametrize(
    ("name", "subtype", "codec"),
    [
        ("a.aiff", "PCM_24", None),
        ("a.w64", "FLOAT", None),
        ("a.caf", "ALAC_16", None),
        ("a.au", "PCM_16", None),
        ("a.nist", "PCM_16", None),
        ("a.ogg", "VORBIS", "vorbis"),
        ("a.ogg", "OPUS", "opus"),
        ("a.mp3", "MPEG_LAYER_III", "mp3"),
        ("a.wav", "IMA_ADPCM", "ima_adpcm"),
        ("a.wav", "GSM610", "gsm610"),
    ],
)
def test_what_libsndfile_reads_is_read_in_pieces_as_it_is_whole(tmp_path, name, subtype, codec):
    soundfile.write(tmp_path / name, SOUND, RATE_HZ, subtype)
    recording, samples = read(tmp_path / name)
    np.testing.assert_allclose(samples[:, 0], soundfile.read(tmp_path / name)[0], atol=1e-5)
    assert (recording.codec, recording.note, recording.sample_rate_hz) == (codec, None, RATE_HZ)


@pytest.mark.parametrize("name", ["a.aiff", "a.w64", "a.au"])
def test_a_file_cut_short_says_so(tmp_path, name):
    soundfile.write(path := tmp_path / name, SOUND, RATE_HZ)
    path.write_bytes(path.read_bytes()[:-RATE_HZ])
    assert read(path)[0].note == "truncated: it is shorter than it states, and 0.5 s can be decoded"


def test_a_phones_m4a_with_its_time(tmp_path):
    path = write_with_ffmpeg(tmp_path / "a.m4a", SOUND, "aac", creation_time=START.isoformat())
    recording, samples = read(path)
    assert (recording.codec, recording.metadata.started_at) == ("aac", START)
    assert np.std(samples[: len(SOUND), 0] - SOUND) < 0.1 * SOUND.std()


@pytest.mark.parametrize("name", ["a.mp3", "a.m4a"])
def test_a_file_too_long_to_keep_decoded_reads_the_same(tmp_path, monkeypatch, name):
    if name == "a.mp3":
        soundfile.write(tmp_path / name, fan(20), RATE_HZ)
    else:
        write_with_ffmpeg(tmp_path / name, fan(20), "aac")
    kept = read(tmp_path / name)[1]
    for decoder in (ffmpeg_decoder, sndfile_decoder):
        monkeypatch.setattr(decoder, "MOST_KEPT_BYTES", 2**15)
    np.testing.assert_allclose(read(tmp_path / name)[1], kept, atol=1e-6)
    assert len(kept) >= 20 * RATE_HZ


def test_32_bit_flac_whole_and_cut_short(tmp_path):
    options = {"strict": "experimental", "bits_per_raw_sample": "32"}
    path = write_with_ffmpeg(tmp_path / "a.flac", fan(2), "flac", options)
    with pytest.raises(soundfile.LibsndfileError):
        soundfile.read(path)
    recording, samples = read(path)
    np.testing.assert_allclose(samples[:, 0], fan(2), atol=1e-7)
    assert (recording.codec, recording.note) == (None, None)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    assert read(path)[0].note.startswith("truncated: it states 2 s")


def test_a_missing_extra_is_named_and_rejects_nothing(tmp_path, monkeypatch):
    path = write_with_ffmpeg(tmp_path / "a.m4a", SOUND, "aac")
    monkeypatch.setitem(sys.modules, "av", None)
    with pytest.raises(ImportError, match=r"acoustic-jobs\[m4a\]"):
        read(path)


def rows(form, *columns):
    return "".join(form.format(*row) for row in zip(*columns, strict=True))


STAMPS = [LOCAL + timedelta(seconds=each) for each in TIME_S]
MICROSECONDS = 950_000 + 1e6 * TIME_S
PLAIN = [(None, "file unit")] * 2
NAMED = [("Drive end", "m/s²"), ("mic", "Pa")]
TEXTS = {
    "header": ("time,Drive end (g),mic [Pa]\n" + rows("{:.6f},{},{}\n", TIME_S, X, Y), NAMED),
    "german": (
        "Messung 7\r\n\r\nZeit;Drive end;mic;\r\nms;g;Pa;\r\n"
        + rows("{:.3f};{:.6f};{:.6f};\r\n", 1000 * TIME_S, X, Y).replace(".", ",")
        + ";;;\r\nEnde\r\n",
        NAMED,
    ),
    "titles": (
        "# Sample rate: 8 kHz\n# Drive end/g\tmic/Pa\n" + rows("{}\t{}\n", X, Y) + "0.1",
        NAMED,
    ),
    "rate in a row": (
        'Sampling Frequency (Hz),8000,\n,"Drive end (g)",mic (Pa)\n'
        + rows('{},"{}", {}\n', range(len(X)), X, Y),
        NAMED,
    ),
    "units in cells": (
        "t,Drive end,mic,\n" + rows("{} s,{} g,{}Pa,\n", TIME_S, X, Y).rstrip(),
        NAMED,
    ),
    "dates": (
        "Timestamp,Drive end (g),state,mic (Pa)\n"
        + rows("{:%d/%m/%Y %H:%M:%S.%f},{},on,{}\n", STAMPS, X, Y),
        NAMED,
    ),
    "coarse epoch": (
        "t,accel_x_g,p_pa\n" + rows("{:.0f},{},{}\n", 1e3 * (START.timestamp() + TIME_S), X, Y),
        [("accel_x_g", "m/s²"), ("p_pa", "Pa")],
    ),
    "aligned": (rows("  {:12.6e}  {:14.6e} {:14.6e}\n", TIME_S, X, Y), PLAIN),
    "clock": (
        rows("9;39;{:.0f};{:.5g};{};{}\n", 38 + MICROSECONDS // 1e6, MICROSECONDS % 1e6, X, Y),
        PLAIN,
    ),
}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("kind", TEXTS)
def test_text_columns(tmp_path, kind, encoding):
    text, channels = TEXTS[kind]
    (tmp_path / "a").write_bytes(text.encode(encoding))
    recording, samples = read(tmp_path / "a")
    assert (recording.sample_rate_hz, described(recording)) == (RATE_HZ, channels)
    np.testing.assert_allclose(samples, np.c_[X * (1 if channels is PLAIN else G), Y], atol=1e-5)
    assert recording.metadata.started_at == {"dates": LOCAL, "coarse epoch": START}.get(kind)


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("late_row", ["{},{}", "{},{}\n,\n", " {} , {}", "\0{},{}", "{},\u2212{}"])
def test_an_odd_row_far_down_a_table_is_cleaned_like_any(tmp_path, late_row, ending):
    values = np.r_[X[:700], -abs(X[700]) if "\u2212" in late_row else abs(X[700]), X[701:]]
    lines = rows("{},{}\n", TIME_S, values).splitlines()
    lines[700] = late_row.format(TIME_S[700], abs(X[700]))
    text = "\n".join(["t (s),x (m/s²)", *lines, ""]).replace("\n", ending)
    (tmp_path / "a.csv").write_bytes(text.encode())
    recording, samples = read(tmp_path / "a.csv")
    assert (recording.sample_rate_hz, described(recording)) == (RATE_HZ, [("x", "m/s²")])
    np.testing.assert_allclose(samples[:, 0], values, atol=1e-5)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (rows("{:.4f}\n", X).replace(".", ","), [X]),
        (rows("{:.0f},{:.0f}\n", 1e4 * X, 1e4 * abs(Y)), [np.rint(1e4 * X), np.rint(1e4 * abs(Y))]),
        ("0,1\n" + rows("{},{}\n", X, Y), [X, Y]),
        (rows("{} {}\n", range(1, len(X) + 1), X), [X]),
    ],
    ids=["decimal commas", "integers", "pandas", "row numbers"],
)
def test_text_with_no_rate_takes_the_given_one_and_no_other(tmp_path, text, expected):
    (tmp_path / "a.txt").write_text(text)
    with pytest.raises(BadRecordingError, match="sample_rate_hz"):
        read(tmp_path / "a.txt")
    recording, samples = read(tmp_path / "a.txt", sample_rate_hz=20_000)
    np.testing.assert_allclose(samples.T, expected, atol=1e-4)
    assert recording.sample_rate_hz == 20_000


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("t,x\n" + rows("{},{}\n", TIME_S + (TIME_S > 0.05), X), "uneven.* after sample 401"),
        ("fs=4000\nt (s),x\n" + rows("{},{}\n", TIME_S, X), "4000 Hz, but its times give 8000"),
        ("t,x\n" + rows("{},{}\n", TIME_S, [*X[:400], "OVER", *X[401:]]), "column x .* 'OVER'"),
        ("t,x,y\n" + rows("{},{},{}\n", TIME_S, ["#REF!", *X[1:]], Y), "column x .* '#REF!'"),
        ("machine,time,load\n" + rows("a,2026-03-01 06:{:02}:00,4\n", range(60)), "sample rate of"),
    ],
    ids=["gap", "two rates", "word", "word first", "log"],
)
def test_doubtful_text_is_refused_with_its_cause(tmp_path, text, reason):
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(BadRecordingError, match=reason):
        read(tmp_path / "a.csv")


def mat(path, **options):
    bearing = {"x": X[:, None], "y": Y[None], "rate": 25, "sr": RATE_HZ, "units": "g"}
    scipy.io.savemat(path, {"bearing": bearing}, **options)
    return ["bearing.x", "bearing.y"]


def mat_4(path):
    scipy.io.savemat(path, {"x": X, "y": Y, "Fs": float(RATE_HZ), "unit": "g"}, format="4")
    return ["x", "y"]


def mat_73(path):
    with h5py.File(path, "w", userblock_size=512) as file:
        file["data"], file["fs"] = np.stack([X, Y]), [[RATE_HZ]]
        file["unit"] = np.array([[ord("g")]], np.uint16)
        file["unit"].attrs["MATLAB_class"] = np.bytes_("char")
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file")
    return ["data 1", "data 2"]


def mat_73_cells(path):
    with h5py.File(path, "w") as file:
        cells = [file.create_dataset(f"#refs#/{n}", data=each).ref for n, each in enumerate((X, Y))]
        file["runs"] = np.array([*cells, cells[0]], h5py.ref_dtype)
        file.attrs.update({"dt": 1 / RATE_HZ, "unit": "g"})
    return ["runs(1)", "runs(2)"]


def npz(path):
    with path.open("wb") as file:
        np.savez_compressed(file, a=np.c_[X, Y], t=TIME_S, unit="g", channels=["de", "fe"])
    return ["de", "fe"]


def npy(path):
    with path.open("wb") as file:
        np.save(file, np.rec.fromarrays([TIME_S, X, Y], names=["time", "x_g", "y_g"]))
    return ["x_g", "y_g"]


def parquet(path):
    times = pa.array(STAMPS, pa.timestamp("us", "Asia/Tokyo"))
    columns = {"at": times, "site": ["a"] * len(X), "de": X, "fe": Y}
    pq.write_table(pa.table(columns, metadata={"unit": "g"}), path)
    return ["de", "fe"]


def tdms(path):
    own = {"wf_increment": 1 / RATE_HZ, "wf_start_time": np.datetime64(LOCAL), "unit_string": "g"}
    with nptdms.TdmsWriter(path) as writer:
        writer.write_segment(
            [nptdms.ChannelObject("rig", *each, own) for each in (("de", X), ("fe", Y))]
        )
    return ["de", "fe"]


def uff(path):
    axes = {f"{axis}_spec_data_type": 0 for axis in ("ordinate", "orddenom")}
    places = dict.fromkeys(("rsp_node", "rsp_dir", "ref_node", "ref_dir"), 1)
    common = {"type": 58, "func_type": 1, "x": TIME_S, "abscissa_spacing": 1, **axes, **places}
    common |= {"abscissa_spec_data_type": 17, "ordinate_axis_units_lab": "g", "binary": 0}
    records = [common | {"id1": name, "data": data} for name, data in (("de", X), ("fe", Y))]
    pyuff.UFF(str(path)).write_sets(records, "add")
    return ["de", "fe"]


@pytest.mark.parametrize("write", [mat, mat_4, mat_73, mat_73_cells, npz, npy, parquet, tdms, uff])
def test_arrays_and_instruments_files(tmp_path, write):
    path = tmp_path / ("a.mat" if "mat" in write.__name__ else "a")
    names = write(path)
    recording, samples = read(path, sample_rate_hz=1000)
    assert described(recording) == [(name, "m/s²") for name in names]
    assert (recording.sample_rate_hz, recording.note) == (RATE_HZ, None)
    assert recording.metadata.started_at == (START if write in (parquet, tdms) else None)
    np.testing.assert_allclose(samples, G * np.c_[X, Y], atol=1e-4)
    path.write_bytes(path.read_bytes()[:200])
    with pytest.raises(BadRecordingError):
        read(path)


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


def test_no_file_runs_code_or_reads_another(tmp_path):
    np.save(tmp_path / "a.npy", np.array([Trap(tmp_path / "sprung")]))
    with pytest.raises(BadRecordingError, match="pickle"):
        read(tmp_path / "a.npy")
    assert not (tmp_path / "sprung").exists()
    X.tofile(tmp_path / "other")
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("x", X.shape, "f8", external=[(tmp_path / "other", 0, X.nbytes)])
    with pytest.raises(BadRecordingError, match="other files"):
        read(tmp_path / "a.h5", sample_rate_hz=RATE_HZ)
    write_with_ffmpeg(tmp_path / "real.m4a", SOUND, "aac")
    (tmp_path / "a.m4a").write_text("ffconcat version 1.0\nfile real.m4a\n")
    with pytest.raises(BadRecordingError, match="not a WAV"):
        read(tmp_path / "a.m4a")


def test_small_files_that_would_unpack_past_the_limits(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("x", (2**33,), "f8", compression="gzip")
    packed = zlib.compress(struct.pack("<II", 14, 2**31) + bytes(1000))
    header = b"MATLAB 5.0".ljust(124) + b"\0\1IM"
    (tmp_path / "a.mat").write_bytes(header + struct.pack("<II", 15, len(packed)) + packed)
    with zipfile.ZipFile(tmp_path / "a.npz", "w") as file:
        file.writestr("x.npy", b"")
        file.filelist[0].file_size = 2**31
    with (tmp_path / "a.csv").open("wb") as file:
        file.write(b"1.5\n" * 100)
        file.truncate(2**30)
    ogg = io.BytesIO()
    soundfile.write(ogg, np.zeros((100, 65)), RATE_HZ, format="OGG")
    (tmp_path / "a.ogg").write_bytes(ogg.getvalue())
    for path in tmp_path.iterdir():
        with pytest.raises(BadRecordingError, match="limit"):
            read(path)


IXML = (
    b"<BWFXML><TRACK_LIST><TRACK><INTERLEAVE_INDEX>2</INTERLEAVE_INDEX><NAME>Inlet</NAME>"
    b"</TRACK></TRACK_LIST></BWFXML>"
)


@pytest.mark.parametrize("place", ["before", "after"])
@pytest.mark.parametrize(
    ("notes", "start", "second_channel"),
    [
        (bext(LOCAL) + chunk(b"iXML", IXML), LOCAL, Channel("Inlet")),
        (bext(), None, Channel()),
        (audiomoth(START - timedelta(hours=3.5), "UTC-3:30"), START, Channel()),
        (info(b"ICRD", "2026-03-14T06:30:15"), LOCAL, Channel()),
        (info(b"ICRD", "2026-03-14"), None, Channel()),
        (
            chunk(b"guan", b"GUANO|Version:1.0\nTimestamp:2026-03-14T07:30:15+01:00"),
            START,
            Channel(),
        ),
        (bext(None, "0dBFS = 120.0 dBSPL"), None, Channel(None, "Pa", 20)),
        (chunk(b"CAL1", b"333D01 10000013276865536140623"), None, Channel(None, "m/s²", 128)),
    ],
)
def test_what_recorders_write_into_a_wav(tmp_path, notes, start, second_channel, place):
    recording, _ = read(write_wav(tmp_path / "a.wav", np.c_[Y, Y], **{place: notes}))
    assert recording.metadata.started_at == start
    assert recording.metadata.channels[1] == pytest.approx(second_channel)
    assert (recording.frames, recording.note) == (len(Y), None)


def test_channels_by_name_or_number():
    named = [Channel("X097_DE_time"), Channel("Drive end"), Channel("a.x"), Channel("b.x")]
    wanted = ["DE_time", "drive_END (g)", "x", 4, 5]
    assert [find_channel(named, each) for each in wanted] == [0, 1, None, 3, None]
    behind_a_clock = [Channel(column=5), Channel(column=6)]
    assert [find_channel(behind_a_clock, each) for each in (1, 3, 6)] == [0, None, 1]


def test_reading_parquet_leaves_no_footer_to_the_garbage_collector(tmp_path):
    """Each one that waits there splits the heap, which then grows with every file."""

    def footers():
        return sum(type(each) is pq.FileMetaData for each in gc.get_objects())

    parquet(path := tmp_path / "take")
    gc.disable()
    try:
        before = footers()
        read(path)
        assert footers() == before
    finally:
        gc.enable()
