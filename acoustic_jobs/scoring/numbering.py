"""Band energies as the rules take them, with small whole numbers in place of their names.

DuckDB joins on such numbers by indexing an array, many times faster than it matches text.
"""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from acoustic_jobs.lake.tables.bands import BAND_ENERGIES

_OBSERVATION = ("machine", "sensor", "observed_at", "path")
_BAND = ("domain", "band", "family", "component", "harmonic", "sideband")
_VALUES = (
    "level_db",
    "floor_db",
    "scatter_db",
    "centre_hz",
    "offset_percent",
    "miss_bins",
    "collides",
)
# All that scoring needs of BAND_ENERGIES, in the form that is quickest to read and to number.
CODED_BANDS = BAND_ENERGIES.coded(("day", *_OBSERVATION, *_BAND, *_VALUES))

Numbers = NDArray[np.int32]


def number_bands(band_energies: pa.Table) -> dict[str, pa.Table]:
    """The rows, and the two tables that say what their numbers stand for, by their SQL names."""
    pieces = [pa.table(piece) for piece in band_energies.to_batches() if len(piece)]
    pieces = pieces or [band_energies]
    observation_ids, observations = _numbered_across(pieces, _OBSERVATION, _OBSERVATION)
    band_numbers, bands = _numbered_across(pieces, ("machine", "domain", "band"), _BAND)
    readings = band_energies.select(_VALUES).append_column("observation_id", observation_ids)
    return {
        "numbered_readings": readings.append_column("band_number", band_numbers),
        "numbered_observations": _with_numbers(observations, "observation_id"),
        "numbered_bands": _with_numbers(bands, "band_number"),
    }


def _numbered_across(
    pieces: Sequence[pa.Table], key: Sequence[str], columns: Sequence[str]
) -> tuple[pa.ChunkedArray, pa.Table]:
    """Numbers the distinct values of `columns`, which follow from those of `key`.

    Each piece is numbered first, since it fits the processor's cache and has its own dictionaries.
    """
    own_numbers, examples = [], []
    for piece in pieces:
        numbers, places = _numbered(piece, key)
        own_numbers.append(numbers)
        examples.append(_plain(piece.select(columns).take(places)))
    every = pa.concat_tables(examples)
    numbers, places = _numbered(every, columns)
    shared = np.split(numbers, np.cumsum([len(each) for each in examples])[:-1])
    renumbered = [new.take(own) for new, own in zip(shared, own_numbers, strict=True)]
    return pa.chunked_array(renumbered), every.take(places)


def _numbered(rows: pa.Table, key: Sequence[str]) -> tuple[Numbers, Numbers]:
    """Each row's number, which rows with an equal key share, and a row for each number."""
    combined = np.zeros(len(rows), np.int64)
    for name in key:
        coded = pc.dictionary_encode(rows[name].combine_chunks(), "encode")
        if len(coded.dictionary) > 1:
            combined *= len(coded.dictionary)
            combined += coded.indices.to_numpy()
    coded = pa.array(combined).dictionary_encode()
    numbers, places = coded.indices.to_numpy(), np.empty(len(coded.dictionary), np.int32)
    places[numbers] = np.arange(len(rows), dtype=np.int32)
    return numbers, places


def _plain(rows: pa.Table) -> pa.Table:
    columns = [
        column.cast(column.type.value_type) if pa.types.is_dictionary(column.type) else column
        for column in rows.columns
    ]
    return pa.table(columns, rows.column_names)


def _with_numbers(rows: pa.Table, name: str) -> pa.Table:
    return rows.append_column(name, pa.array(np.arange(len(rows), dtype=np.int32)))
