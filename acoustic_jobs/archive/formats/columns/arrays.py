"""NumPy's .npy and .npz, and Parquet."""

import io
import re
import zipfile
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from acoustic_jobs.archive.formats.columns.signals import Column, Contents, contents_of
from acoustic_jobs.archive.formats.columns.text_cells import stamp_column
from acoustic_jobs.archive.formats.limits import check_unpacked, check_values
from acoustic_jobs.errors import BadRecordingError


def read_npy(content: bytes) -> Contents:
    return contents_of(_fields("", np.load(io.BytesIO(content), allow_pickle=False)))


def read_npz(content: bytes) -> Contents:
    members = zipfile.ZipFile(io.BytesIO(content)).infolist()
    if not all(member.filename.endswith(".npy") for member in members):
        raise BadRecordingError("it is a zip file or a workbook. Unpack it, or save it as CSV")
    check_unpacked(sum(member.file_size for member in members))
    with np.load(io.BytesIO(content), allow_pickle=False) as arrays:
        return contents_of(field for name in arrays for field in _fields(name, arrays[name]))


def _fields(name: str, array: NDArray[Any]) -> Iterator[tuple[str, NDArray[Any]]]:
    check_values(array.size)
    if array.dtype.names:
        yield from ((field, array[field]) for field in array.dtype.names)
    else:
        yield name, array


def read_parquet(content: bytes) -> Contents:
    footer = pq.read_metadata(pa.BufferReader(content))
    groups = [footer.row_group(number) for number in range(footer.num_row_groups)]
    chunks = [group.column(place) for group in groups for place in range(group.num_columns)]
    check_values(sum(chunk.num_values for chunk in chunks))
    check_unpacked(sum(chunk.total_uncompressed_size for chunk in chunks))
    # `footer.schema` would make a cycle, and uncollected footers split the heap between buffers.
    leaves = [*pq.ParquetSchema(footer)]
    widest = max((leaf.length or 0 for leaf in leaves), default=0)
    check_unpacked(widest * max((chunk.num_values for chunk in chunks), default=0) * len(groups))
    # As a dictionary, a long text that every row repeats is held once.
    file = pq.ParquetFile(pa.BufferReader(content), read_dictionary=[leaf.path for leaf in leaves])
    table = file.read(use_threads=False)
    facts = _texts(table.schema.metadata)
    columns = []
    for field, chunked in zip(table.schema, table.columns, strict=True):
        # Combining copies even a single chunk.
        cells = chunked.chunk(0) if chunked.num_chunks == 1 else chunked.combine_chunks()
        own = _texts(field.metadata)
        if len(cells) == 1 and pa.types.is_nested(cells.type):
            cells = cells.flatten()
        facts |= {key: value for key, value in own.items() if key not in ("unit", "units")}
        if len(cells) == 1 or (pa.types.is_dictionary(cells.type) and len(cells.dictionary) == 1):
            facts[field.name] = cells[0].as_py()
        elif column := _column(field.name, cells, own.get("unit") or own.get("units")):
            columns.append(column)
    return Contents(columns, facts)


def _texts(metadata: dict[bytes, bytes] | None) -> dict[str, Any]:
    return {
        key.decode(errors="replace"): value.decode(errors="replace")
        for key, value in (metadata or {}).items()
    }


def _column(name: str, cells: pa.Array, unit: str | None) -> Column | None:
    kind = cells.type
    if pa.types.is_timestamp(kind):
        return Column(name, cells.to_numpy(zero_copy_only=False), kind.tz and "UTC")
    if pa.types.is_duration(kind):
        return Column("time", cells.cast(pa.int64()).to_numpy(zero_copy_only=False), kind.unit)
    if pa.types.is_integer(kind) or pa.types.is_floating(kind):
        return Column(name, cells.to_numpy(zero_copy_only=False), unit)
    if pa.types.is_decimal(kind):
        return _column(name, cells.cast(pa.float64()), unit)
    is_coded_time = pa.types.is_dictionary(kind) and re.search("time", name, re.IGNORECASE)
    if is_coded_time and all(len(text) < 64 for text in cells.dictionary.to_pylist()):
        return stamp_column(name, cells.cast(pa.string()))
    return None
