import awkward as ak
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from helpers import DATA

from jetquench.core.errors import InputError
from jetquench.sim import inspect_file, read_events

TABLE = pq.read_table(DATA / "medium.parquet")[:5]


def saved(tmp_path, table):
    pq.write_table(table, tmp_path / "events.bin")
    return tmp_path / "events.bin"


def replaced(name, values):
    return TABLE.set_column(TABLE.column_names.index(name), name, pa.array(values))


def test_other_writers_types_give_the_same_events(tmp_path):
    wide = {
        name: TABLE[name].cast(pa.large_list(pa.float64())) for name in ("pt", "eta", "phi", "mass")
    }
    wide |= {name: TABLE[name].cast(pa.list_(pa.int64())) for name in ("pdg_id", "status")}
    path = saved(tmp_path, pa.table(wide | {"event": TABLE["event"], "remark": ["any"] * 5}))
    found, expected = read_events(path), read_events(DATA / "medium.parquet")[:5]
    assert ak.array_equal(found.particles, expected.particles, dtype_exact=False)
    assert found.weight.tolist() == [1] * 5
    assert inspect_file(path)["thermal"] == ak.sum(expected.particles.status == 3)


@pytest.mark.parametrize(
    ("value", "message"), [(None, "null"), (float("nan"), "nan"), (-1.0, "-1"), (1e9, "1e\\+09")]
)
def test_a_bad_value_is_refused_by_row(tmp_path, value, message):
    pt = TABLE["pt"].to_pylist()
    pt[3][-1] = value
    with pytest.raises(InputError, match=f"events.bin, row 3: .*{message}"):
        read_events(saved(tmp_path, replaced("pt", pt)))


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (TABLE.drop_columns("phi"), "no column phi"),
        (TABLE.rename_columns({"status": "Status"}), "must be named 'status'"),
        (replaced("eta", [[0.0]] * 5), "differ in length"),
        (replaced("eta", [0.0] * 5), "a list"),
    ],
)
def test_a_wrong_layout_is_refused(tmp_path, table, message):
    with pytest.raises(InputError, match=message):
        read_events(saved(tmp_path, table))


def test_a_url_is_read_as_a_path_is():
    assert inspect_file(f"file://{DATA}/vacuum.parquet") == inspect_file(DATA / "vacuum.parquet")
