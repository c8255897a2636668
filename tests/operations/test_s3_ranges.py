"""Reading a recording's bytes from S3, with a user's own settings and over a poor connection."""

import random

import fsspec.config
import pytest
import s3fs
from operations.store_proxy import Fault

from acoustic_jobs.archive.stored_file import FileChangedError, StoredFile
from acoustic_jobs.filesystems import list_files, open_filesystem
from acoustic_jobs.filesystems.s3_ranges import S3Ranges
from acoustic_jobs.lake.storage.retry import is_transient

CONTENT = random.Random(0).randbytes(3_000_000)


@pytest.fixture
def url(minio):
    url = f"{minio.new_bucket()}/Lüfter 3+B%20.wav"
    minio.filesystem().pipe_file(url, CONTENT)
    return url


@pytest.fixture
def short_timeout(monkeypatch):
    monkeypatch.setitem(fsspec.config.conf, "s3", {"config_kwargs": {"read_timeout": 1}})


def stored(url, *, whole=True):
    return StoredFile(*open_filesystem(url), len(CONTENT), whole=whole)


@pytest.mark.parametrize(
    ("fault", "requests"),
    [(Fault.CUT_ANSWER, 2), (Fault.STALL_ANSWER, 2), (Fault.UNSTATED_LENGTH, 1)],
)
def test_a_range_arrives_whole_despite_a_poor_answer(url, proxy, short_timeout, fault, requests):
    proxy.fault_for = lambda *_: None if proxy.faults else fault
    assert stored(url).read(0, len(CONTENT)) == CONTENT
    assert len(proxy.requests) == requests


@pytest.mark.parametrize("fault", [Fault.CUT_ANSWER, Fault.STALL_ANSWER])
def test_answers_that_never_end_are_the_stores_trouble(
    url, proxy, short_timeout, fault, monkeypatch
):
    monkeypatch.setattr(s3fs.S3FileSystem, "retries", 1)
    proxy.fault_for = lambda *_: fault
    with pytest.raises(s3fs.core.S3_RETRYABLE_ERRORS) as raised:
        stored(url)
    assert is_transient(raised.value)


@pytest.mark.parametrize("left", [0, 1000])
def test_a_file_that_shrank_has_changed(url, minio, left):
    begun = stored(url, whole=False)
    minio.filesystem().pipe_file(url, CONTENT[:left])
    with pytest.raises(FileChangedError):
        begun.read(2000, 200_000)
    with pytest.raises(FileChangedError):
        stored(url)


def test_fsspecs_profile_and_client_settings_hold(url, minio, tmp_path, monkeypatch):
    names = "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"
    keys = tmp_path / "credentials"
    keys.write_text("[plant]\n" + "".join(f"{n.lower()}={minio.environment[n]}\n" for n in names))
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(keys))
    for name in names:
        monkeypatch.delenv(name)
    settings = {"profile": "plant", "config_kwargs": {"read_timeout": 77}}
    monkeypatch.setitem(fsspec.config.conf, "s3", settings)

    filesystem, bucket = open_filesystem(url.rpartition("/")[0])

    assert [path for path, _ in list_files(filesystem, bucket)] == ["Lüfter 3+B%20.wav"]
    assert filesystem.s3.meta.config.read_timeout == 77


def test_a_recording_comes_by_a_url_with_a_current_signature(url, monkeypatch):
    filesystem, path = open_filesystem(url)
    monkeypatch.setattr(filesystem, "cat_file", None)
    assert stored(url).read(0, len(CONTENT)) == CONTENT
    assert "X-Amz-Algorithm=AWS4-HMAC-SHA256" in filesystem.sign(path)


def test_a_signed_url_reaches_no_log(url, proxy, caplog):
    proxy.fault_for = lambda *_: Fault.MALFORMED_HEADER
    with caplog.at_level("DEBUG", "urllib3"):
        assert stored(url).read(0, len(CONTENT)) == CONTENT
    assert {record.levelname for record in caplog.records if ".wav" in record.message} == {
        "DEBUG",
        "WARNING",
    }
    assert "X-Amz-Signature" not in caplog.text and "X-Amz-Credential" not in caplog.text


def test_a_store_that_refuses_signed_urls_is_soon_asked_for_no_more(url, proxy, monkeypatch):
    filesystem, path = open_filesystem(url)
    signed = filesystem.sign(path)
    monkeypatch.setattr(filesystem, "sign", lambda *_, **__: f"{signed}0")
    ranges = S3Ranges(filesystem)
    assert [ranges.read(path, at, at + 5) for at in range(20)] == [
        CONTENT[at : at + 5] for at in range(20)
    ]
    assert len(proxy.requests) == 20 + 8


def test_signed_urls_go_through_the_configured_proxy(url, minio, proxy, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL", minio.endpoint)
    settings = {"config_kwargs": {"proxies": {"http": proxy.endpoint}}}
    monkeypatch.setitem(fsspec.config.conf, "s3", settings)
    assert stored(url).read(0, len(CONTENT)) == CONTENT
    assert proxy.requests == [("GET", f"{minio.endpoint}/{url.removeprefix('s3://')}")]
