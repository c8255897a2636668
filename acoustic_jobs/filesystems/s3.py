"""Opens and lists S3, with few round trips."""

import os
import threading
from collections.abc import Iterator
from datetime import datetime
from functools import cache
from typing import Any

import fsspec

Info = dict[str, Any]

_MOST_CONNECTIONS = 64
_COLD_CLASSES = ("GLACIER", "DEEP_ARCHIVE")
_S3 = ("s3://", "s3a://")
# Threads that raced to open the first filesystem would each pay for a client.
_OPENING = threading.Lock()


def is_s3(location: str) -> bool:
    return location.startswith(_S3)


def is_s3_filesystem(filesystem: Any) -> bool:
    return "s3" in filesystem.protocol


def open_s3(location: str, s3_config: dict[str, object]) -> tuple[Any, str]:
    settings = frozenset(item for item in os.environ.items() if item[0].startswith("AWS_"))
    # An option that is given here replaces the whole of that option in fsspec's configuration.
    configured = fsspec.config.apply_config(fsspec.get_filesystem_class("s3"), {})
    config = {"max_pool_connections": _MOST_CONNECTIONS, **configured.get("config_kwargs", {})}
    with _OPENING:
        filesystem, root = fsspec.url_to_fs(
            location,
            session=_s3_session(configured.get("profile"), settings, os.getpid()),
            use_listings_cache=False,
            # Otherwise a HEAD comes first, and ranges may come from two versions of a large file.
            max_concurrency=1,
            config_kwargs=config | s3_config,
        )
    return filesystem, root


def is_cold(info: Info) -> bool:
    """Whether a listed object is in Glacier, with no restored copy that could be read."""
    is_restored = "RestoreExpiryDate" in info.get("RestoreStatus", {})
    return info.get("StorageClass") in _COLD_CLASSES and not is_restored


def list_s3(
    filesystem: Any, folder: str, *, deep: bool, after: str = ""
) -> Iterator[tuple[str, Info]]:
    """In order of key, from the first path within the folder that comes `after` this one."""
    # s3fs's own listing is quadratic in sibling folders, and asks twice about an empty one.
    bucket, _, prefix = folder.partition("/")
    options: dict[str, object] = {} if deep else {"Delimiter": "/"}
    if after:
        options["StartAfter"] = prefix + after
    more: dict[str, str] = {}
    while True:
        page = filesystem.call_s3(
            "list_objects_v2", Bucket=bucket, Prefix=prefix, **filesystem.req_kw, **options, **more
        )
        files, folders = page.get("Contents", ()), page.get("CommonPrefixes", ())
        if "OptionalObjectAttributes" not in options and any(map(is_cold, files)):
            # Asked for only now, because a store without Glacier need not know this option.
            options["OptionalObjectAttributes"] = ["RestoreStatus"]
            continue
        if prefix and not (more or files or folders or page.get("IsTruncated")):
            raise FileNotFoundError(folder)
        for item in files:
            # A console marks a new folder with an empty key of the folder's own name.
            if not item["Key"].endswith("/"):
                yield item["Key"][len(prefix) :], {**item, "size": item["Size"]}
        for item in folders:
            yield item["Prefix"][len(prefix) : -1], {"size": 0, "type": "directory"}
        if not page.get("IsTruncated"):
            return
        more = {"ContinuationToken": page["NextContinuationToken"]}


@cache
def _s3_session(profile: str | None, settings: frozenset[tuple[str, str]], process_id: int) -> Any:
    """Shared, so that botocore loads S3's API model once. A session does not survive a fork."""
    from aiobotocore.session import AioSession  # type: ignore[import-untyped]
    from botocore.handlers import add_expect_header

    session = AioSession(profile=profile)
    # "Expect: 100-continue" would double the round trips of each write.
    session.unregister("before-call.s3", add_expect_header)
    session.register("choose-signer.s3.GetObject", _url_signer)
    session.get_component("response_parser_factory").set_parser_defaults(timestamp_parser=_time)
    return session


def _url_signer(signature_version: object, **_: object) -> str | None:
    """In the oldest regions botocore would sign a URL in a way that newer buckets refuse."""
    return "s3v4-query" if signature_version in ("v4-query", "s3v4-query") else None


def _time(value: object) -> datetime:
    """botocore's own parser guesses the format, which takes most of the time of a listing."""
    from botocore.utils import parse_timestamp

    is_iso = isinstance(value, str) and value.endswith("Z")
    return datetime.fromisoformat(str(value)) if is_iso else parse_timestamp(value)
