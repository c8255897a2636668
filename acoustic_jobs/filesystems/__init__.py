"""Opens, lists and writes the fsspec filesystems of archives, lakes and reports.

What differs between S3, Azure, GCS and SFTP is settled in this folder.
"""

import os
from collections.abc import Iterator
from functools import partial
from posixpath import dirname
from typing import Any

import fsspec
from fsspec.implementations.local import LocalFileSystem

from acoustic_jobs.filesystems.s3 import Info, is_cold, is_s3, is_s3_filesystem, list_s3, open_s3
from acoustic_jobs.filesystems.single_connection import SingleConnection

__all__ = [
    "Info",
    "fresh_info",
    "is_cold",
    "is_s3",
    "is_s3_filesystem",
    "list_files",
    "list_s3",
    "open_filesystem",
    "read_range",
    "write_with_type",
]


def open_filesystem(location: str, **s3_config: object) -> tuple[Any, str]:
    """A filesystem that threads may share, and the location's path in it.

    `s3_config` is botocore's.
    """
    if is_s3(location):
        return open_s3(location, s3_config)
    connect = partial(fsspec.url_to_fs, location)
    if location.startswith(("sftp://", "ssh://")):
        kind = fsspec.get_filesystem_class(location.partition(":")[0])
        # Another package, such as sshfs, may have taken these protocols over.
        if kind.__module__ == "fsspec.implementations.sftp":
            from acoustic_jobs.filesystems.sftp import open_sftp

            connect = partial(open_sftp, location)
    filesystem, root = connect()
    if filesystem.async_impl or isinstance(filesystem, LocalFileSystem):
        return filesystem, root
    return SingleConnection(filesystem, lambda: connect()[0]), root


def fresh_info(filesystem: Any, path: str) -> Info:
    """From the store, never from a cached listing."""
    filesystem.invalidate_cache()
    info: Info = filesystem.info(path)
    return info


def list_files(filesystem: Any, folder: str, *, deep: bool = True) -> Iterator[tuple[str, Info]]:
    """Freshly listed, by path within the folder. Unless it is `deep`, folders count as files.

    Raises FileNotFoundError if there is no such folder.
    """
    prefix = folder.rstrip("/") + "/"
    if is_s3_filesystem(filesystem):
        yield from list_s3(filesystem, prefix, deep=deep)
        return
    # Not exists(), which answers False for a store that is down.
    if fresh_info(filesystem, folder)["type"] != "directory":
        raise FileNotFoundError(folder)
    if not deep:
        found = filesystem.ls(folder, detail=True)
    elif filesystem.async_impl:
        found = filesystem.find(folder, detail=True).values()
    else:
        found = _walk(filesystem, folder)
    for info in found:
        path = info["name"].rstrip("/")
        # A console marks a new folder with an empty object of the folder's own name.
        is_folder = info["type"] == "directory" or info["name"].endswith("/")
        if path.startswith(prefix) and not (deep and is_folder):
            yield path.removeprefix(prefix), info


def read_range(filesystem: Any, path: str, start: int, end: int) -> bytes:
    """Bytes [start, end), or those of them that the file has."""
    if is_s3_filesystem(filesystem):
        from acoustic_jobs.filesystems.s3_ranges import s3_ranges

        return s3_ranges(filesystem, os.getpid()).read(path, start, end)
    data: bytes = filesystem.cat_file(path, start=start, end=end)
    return data


def write_with_type(filesystem: Any, path: str, data: bytes, content_type: str) -> None:
    """A browser shows a bucket's file only if it was stored with its type."""
    protocols = filesystem.protocol
    names = {protocols} if isinstance(protocols, str) else set(protocols)
    if "s3" in names:
        filesystem.pipe_file(path, data, ContentType=content_type)
    elif names & {"gs", "gcs"}:
        filesystem.pipe_file(path, data, content_type=content_type)
    elif names & {"abfs", "az"}:
        filesystem.pipe_file(path, data, content_settings={"content_type": content_type})
    else:
        filesystem.makedirs(dirname(path), exist_ok=True)
        filesystem.pipe_file(path, data)


def _walk(filesystem: Any, folder: str) -> Iterator[Info]:
    # fsspec's own walk leaves out a folder that it fails to list, and says nothing.
    for info in filesystem.ls(folder, detail=True):
        if info["type"] != "directory":
            yield info
        elif info["name"].rstrip("/") != folder.rstrip("/"):
            yield from _walk(filesystem, info["name"])
