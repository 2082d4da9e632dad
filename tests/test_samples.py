"""What belongs to each sample: its own columns, and whether it is simulated and embedded."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from helpers import DATA, DEMO_DATA, rows, small_analysis

from jetquench.jobs import predict
from jetquench.sim import read_events
from jetquench.sim.writers import write_delphes


@pytest.mark.filterwarnings("ignore:Jets outside")
def test_an_events_own_columns_reach_the_scores(tmp_path, run, scheduler):
    config, table = small_analysis(tmp_path), pq.read_table(DATA / "medium.parquet")
    number = table["event"].to_numpy()
    own = {
        "scatterings": 3 * number,
        "rho": number / 2,
        "is good": number % 2 == 0,
        "sparse": pa.array(number, mask=number % 3 == 0),
        "remark": ["text"] * len(table),
    }
    path = tmp_path / "data/medium.parquet"
    pq.write_table(
        pa.table(dict(zip(table.column_names, table.columns, strict=True)) | own),
        path,
        row_group_size=2,
    )
    names = ["scatterings", "own_rho", "is_good", "sparse"]
    assert read_events(path).fields == ["event", "weight", "event_id", *names, "particles"]

    out = run(config, until="audit").output
    scores = rows(out / "scores").to_pylist()
    assert {jet["scatterings"] for jet in scores if jet["sample"] == "vacuum"} == {None}
    medium = [jet for jet in scores if jet["sample"] == "medium"]
    for jet in medium + predict(out, path, cluster=scheduler).to_pylist():
        event = jet["event"]
        expected = [3 * event, event / 2, event % 2 == 0, event if event % 3 else np.nan]
        np.testing.assert_equal([jet[name] for name in names], expected)
        assert jet["rho"] > 100


@pytest.mark.needs("DelphesHepMC3")
def test_each_sample_is_simulated_and_embedded_in_its_own_way(tmp_path, run):
    write_delphes(tmp_path / "detected.root", read_events(DEMO_DATA / "vacuum.root")[:40])
    pq.write_table(pq.read_table(DATA / "vacuum.parquet")[:20], tmp_path / "few.parquet")
    samples = {
        "detected": {"files": "detected.root"},
        "merged": {"files": "few.parquet", "embedding": "before_detector"},
        "bare": {"files": "few.parquet", "embedding": "none"},
    }
    out = run(small_analysis(tmp_path, samples=samples, levels="reco"), until="reconstruct").output
    rho = {name: np.median(rows(out / "photons/reco" / name)["rho"]) for name in samples}
    assert rho["bare"] < 1
    assert 100 < rho["detected"] < 200
    assert 100 < rho["merged"] < 200
    assert {path.name for path in out.glob("delphes/samples/*")} == {"merged", "bare"}
