import awkward as ak
import numpy as np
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


def jetscape_analysis(statuses):
    table = pq.read_table(DATA / "cases/cartesian.parquet").drop_columns("status")
    # Its converter casts the statuses to one byte.
    table = table.append_column("status", pa.array([np.array(statuses).astype(np.int8)]))
    for name, value in {"event_ID": 7, "event_weight": 0.5, "centrality": 4.5}.items():
        table = table.append_column(name, pa.array([value]))
    return table


@pytest.mark.parametrize(
    ("statuses", "expected"),
    [
        ([821, 811, 812, 822, 821, -821], [1, 1, 1, 1, 1, 3]),
        ([-2, 0, 0, 0, 1, 2], [1, 1, 1, 1, 3]),  # From the Hybrid model.
    ],
)
def test_jetscape_analysiss_layout(tmp_path, statuses, expected):
    [event] = read_events(saved(tmp_path, jetscape_analysis(statuses)))
    assert (event.event, event.weight, event.centrality) == (7, 0.5, 4.5)
    assert event.particles.status.tolist() == expected


def test_an_unknown_status_is_not_dropped(tmp_path):
    status = [[6] * len(row) for row in TABLE["status"].to_pylist()]
    for table in replaced("status", status), jetscape_analysis([0, 0, 0, 0, 0, 6]):
        with pytest.raises(InputError, match="`statuses: {6: "):
            read_events(saved(tmp_path, table))
