"""MAT files: up to version 7 through SciPy, and version 7.3, which is HDF5, through h5py."""

import io
import struct
from collections.abc import Iterator
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from acoustic_jobs.archive.formats.columns.signals import Contents, contents_of
from acoustic_jobs.archive.formats.limits import check_unpacked, check_values
from acoustic_jobs.errors import BadRecordingError

_HEADER_BYTES = 128
_COMPRESSED = 15
_PIECE_BYTES = 2**14
_MOST_CELLS = 1000

Variables = Iterator[tuple[str, NDArray[Any]]]


def read_mat(content: bytes) -> Contents:
    import scipy.io

    file = _inflated(content) if content.startswith(b"MATLAB") else io.BytesIO(content)
    check_values(sum(prod(shape) for _, shape, _ in scipy.io.whosmat(file)))
    variables = scipy.io.loadmat(file)
    return contents_of(
        leaf for name, value in variables.items() if name[0] != "_" for leaf in _leaves(name, value)
    )


def _inflated(content: bytes) -> io.BytesIO:
    """The same file with nothing compressed.

    A struct's shape does not show how much it holds, and SciPy would inflate it without limit.
    """
    # Twice as quick as zlib, in which reading such a file would spend most of its time.
    from isal import isal_zlib

    byte_order = "<" if content[126:_HEADER_BYTES] == b"IM" else ">"
    view, position, written = memoryview(content), _HEADER_BYTES, _HEADER_BYTES
    pieces: list[bytes | memoryview] = [view[:position]]
    while position + 8 <= len(content):
        kind, size = struct.unpack_from(byte_order + "II", content, position)
        element, position = view[position : position + 8 + size], position + 8 + size
        if kind != _COMPRESSED:
            pieces.append(element)
            written += len(element)
            continue
        inflater, stated_end = isal_zlib.decompressobj(), -1
        for at in range(8, len(element), _PIECE_BYTES):
            pieces.append(piece := inflater.decompress(element[at : at + _PIECE_BYTES]))
            if stated_end < 0:
                stated_end = written + 8 + struct.unpack_from(byte_order + "I", piece, 4)[0]
            written += len(piece)
            check_unpacked(max(stated_end, written))
        if written != stated_end:
            raise ValueError("a variable is not of the size that it states")
    return io.BytesIO(b"".join([*pieces, view[position:]]))


def _leaves(path: str, value: Any) -> Variables:
    """The arrays within structs and cells."""
    if not isinstance(value, np.ndarray):
        return
    if value.dtype.kind not in "OV":
        yield path, value
    elif value.size and not value.dtype.names and all(map(_is_text, value.flat)):
        yield path, np.concatenate(value.ravel())
    elif value.size <= _MOST_CELLS:
        for number, item in enumerate(value.flat, 1):
            own = f"{path}({number})" if value.size > 1 else path
            for field in value.dtype.names or ():
                yield from _leaves(f"{own}.{field}", item[field])
            if not value.dtype.names:
                yield from _leaves(own, item)


def _is_text(value: Any) -> bool:
    return isinstance(value, np.ndarray) and value.dtype.kind == "U"


def read_hdf5(content: bytes) -> Contents:
    import h5py

    with h5py.File(io.BytesIO(content)) as file:
        items: dict[str, Any] = {"": file}
        # This follows no links, which might lead to other files.
        file.visititems(items.__setitem__)
        datasets = {name: item for name, item in items.items() if isinstance(item, h5py.Dataset)}
        if any(each.external or each.is_virtual for each in datasets.values()):
            raise BadRecordingError("it keeps data in other files. Save it whole")
        check_values(sum(each.size or 0 for each in datasets.values()))
        check_unpacked(
            sum(
                max(each.size or 0, prod(each.chunks or ())) * each.dtype.itemsize
                for each in datasets.values()
            )
        )
        variables = [
            (_dotted(f"{name}/{key}"), np.asarray(item.attrs[key]))
            for name, item in items.items()
            for key in item.attrs
            if not key.startswith(("MATLAB_", "H5PATH"))
        ]
        # A cell may refer only to what was checked above, and to each of those once.
        in_cells = {each.name: each for name, each in datasets.items() if name.startswith("#")}
        for name, dataset in datasets.items():
            if not name.startswith("#"):
                variables += _hdf5_leaves(_dotted(name), dataset, in_cells)
    return contents_of(variables)


def _dotted(path: str) -> str:
    return path.strip("/").replace("/", ".")


def _hdf5_leaves(path: str, dataset: Any, in_cells: dict[str, Any]) -> Variables:
    import h5py

    if dataset is None or dataset.attrs.get("MATLAB_empty"):
        return
    if h5py.check_string_dtype(dataset.dtype):
        yield path, np.asarray(dataset.asstr(errors="replace")[()], str)
    elif dataset.attrs.get("MATLAB_class") in (b"char", "char"):
        rows = np.atleast_2d(dataset[()].T).astype("<u2")
        yield path, np.array([row.tobytes().decode("utf-16-le", "replace") for row in rows])
    elif dataset.dtype == h5py.ref_dtype and dataset.dtype.kind == "O":
        # A cell, or one field of an array of structs.
        owner, dot, field = path.rpartition(".")
        cells = () if dataset.size > _MOST_CELLS else dataset[()].flat
        for number, cell in enumerate(cells, 1):
            own = f"{owner}({number}).{field}" if dot else f"{path}({number})"
            yield from _hdf5_leaves(own, in_cells.pop(dataset.file[cell].name, None), in_cells)
    else:
        yield path, np.asarray(dataset[()])
