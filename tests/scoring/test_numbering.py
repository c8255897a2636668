import numpy as np
import pyarrow as pa
import pytest
from band_histories import History

from acoustic_jobs.scoring.numbering import CODED_BANDS, number_bands


@pytest.mark.parametrize("coded", [False, True])
def test_numbers_stand_for_their_rows_however_those_are_cut_and_ordered(coded):
    rows = pa.concat_tables(History(name, days=1).tables()["band_energies"] for name in "ab")
    rows = rows.take(np.random.default_rng(0).permutation(len(rows)))
    pieces = [rows[:0], rows[:7], rows[7:1000], rows[1000:]]
    if coded:
        pieces = [CODED_BANDS.rows(piece) for piece in pieces]
    found = number_bands(pa.concat_tables(pieces))
    readings = found["numbered_readings"]
    assert readings["level_db"] == rows["level_db"]
    assert len(found["numbered_observations"]) == 24
    assert len(found["numbered_bands"]) == len(rows) / 24
    for table, number in (
        ("numbered_observations", "observation_id"),
        ("numbered_bands", "band_number"),
    ):
        named = found[table].take(readings[number])
        assert named[number] == readings[number]
        named = named.drop_columns(number)
        assert named == rows.select(named.column_names)


def test_no_rows_give_no_numbers():
    assert [len(rows) for rows in number_bands(CODED_BANDS.empty()).values()] == [0, 0, 0]
