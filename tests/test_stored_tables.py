"""Large tables are written and read a part at a time."""

import awkward as ak
import numpy as np
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jetquench.core import tables


@given(sizes=st.lists(st.integers(1, 20), min_size=1, max_size=5), data=st.data())
def test_joined_parts_have_even_row_groups_and_any_rows_read_back(tmp_path_factory, sizes, data):
    folder, everything = tmp_path_factory.mktemp("tables"), np.arange(sum(sizes), dtype=float)
    parts = [folder / str(index) for index in range(len(sizes))]
    for part, own in zip(parts, np.split(everything, np.cumsum(sizes)[:-1]), strict=True):
        tables.write_table(part, ak.Array({"pt": own}), "scores")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tables, "ROW_GROUP", 7)
        tables.transform_tables(parts, lambda rows: rows, folder / "all", "scores")
    assert pq.read_metadata(folder / "all").num_row_groups == -(-len(everything) // 7)

    start = data.draw(st.integers(0, len(everything) - 1))
    stop = data.draw(st.integers(start + 1, len(everything)))
    found = tables.read_rows(folder / "all", ["pt"], range(start, stop))
    assert found["pt"].to_pylist() == everything[start:stop].tolist()
