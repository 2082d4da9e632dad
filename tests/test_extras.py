"""One run with everything switched on: every model, variation and check, under awkward names."""

import json

import numpy as np
import pyarrow.parquet as pq
import pytest
from helpers import DATA, rows, small_analysis

from jetquench.core.errors import InputError
from jetquench.core.histograms import read_histograms
from jetquench.jobs import predict

ODD_NAME = "../<b>$x^$ & 'y'; [z]"
OWN = """
import awkward as ak
import torch

def multiplicity(jets):
    return ak.sum(jets.particles.constituent, axis=1)

def broken(jets):
    return jets.no_such_field

class Linear(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.layer = torch.nn.Linear(4, 1)

    def forward(self, jet):
        return self.layer(jet / 100)
"""
pytestmark = pytest.mark.needs("DelphesHepMC3")


@pytest.fixture(scope="module")
def out(tmp_path_factory, run):
    folder = tmp_path_factory.mktemp("everything")
    (folder / "own.py").write_text(OWN)
    (folder / "broken.hepmc").write_text("junk")
    config = small_analysis(
        folder,
        samples={
            "vacuum": {"label": 0, "files": ["data/vacuum.parquet", "broken.hepmc"]},
            "medium": {"label": 1, "files": "data/medium.parquet"},
            ODD_NAME: {"files": "data/medium.parquet"},
        },
        levels="reco",
        replicas=2,
        models=["particles", "own"],
        particles={"epochs": 1},
        custom_models={"own": {"network": "own.py:Linear", "epochs": 1}},
        observables={
            "count": {
                "function": "own.py:multiplicity",
                "bins": {"count": 10, "low": 0, "high": 100},
            }
        },
        systematics={
            "energy_scale": 0.05,
            "energy_resolution": 0.05,
            "tracking": 0.2,
            "subtraction": {"near": {"max_distance": 0.1}},
            "background": {"files": "data/background.parquet", "rotate": False},
        },
        audit=["null_test", "other_background", "no_thermal", "inside_only"],
        onnx=True,
    )
    return run(config, skip_broken=True).output


def test_replicas_train_but_are_not_reported(out):
    jets = rows(out / "jets/reco/medium")
    assert set(jets["replica"].to_pylist()) == {0, 1}
    scores = pq.read_table(out / "scores/reco/own.parquet")
    assert len(scores) == rows(out / "sequences/reco")["replica"].to_pylist().count(0)
    by_event = (
        rows(out / "sequences/reco")
        .group_by("event_id")
        .aggregate([("fold", "count_distinct"), ("rho", "count_distinct")])
    )
    assert set(by_event["fold_count_distinct"].to_pylist()) == {1}
    assert np.median(by_event["rho_count_distinct"]) == 2


def test_variations_move_the_histograms_the_right_way(out):
    histograms = read_histograms(out / "histograms/reco/particles.json")

    def mean(name, variation):
        values = histograms[name]["vacuum", variation, sum, :]
        return np.average(values.axes[0].centers, weights=values.values())

    assert mean("x", "energy_scale_down") < mean("x", "nominal") < mean("x", "energy_scale_up")
    assert (
        histograms["xi"]["vacuum", "tracking", sum, sum].value
        < 0.95 * histograms["xi"]["vacuum", "nominal", sum, sum].value
    )
    # Ghosts that reach less far leave more of the background.
    assert mean("count", "subtraction_near") > mean("count", "nominal") + 3
    assert (out / "variations/subtraction_near/calibration").exists()
    assert mean("x", "background") != mean("x", "nominal")
    assert 15 < mean("count", "nominal") < 50
    assert not (out / "variations/tracking/models").exists()


def test_every_check_is_reported(out):
    findings = json.loads((out / "metrics.json").read_text())["reco"]["particles"]["audit"]
    page = (out / "report.html").read_text()
    for check in (
        "Vacuum against vacuum",
        "Stable in other background",
        "without the thermal",
        "inside the jet only",
        "Sample ",
    ):
        assert any(check in finding["check"] for finding in findings)
        assert check in page
    assert "broken.hepmc" in page


def test_names_stay_text(out):
    page = (out / "report.html").read_text()
    assert "<b>$x" not in page
    assert "&lt;b&gt;$x^$" in page
    assert len(list((out / "jets/reco").iterdir())) == 3


def test_an_own_model_predicts_through_delphes(out, scheduler):
    with pytest.warns(UserWarning, match="training range"):
        found = predict(out, DATA / "vacuum.parquet", model="own", cluster=scheduler)
    assert set(found["pt"].to_pylist()) >= set(
        rows(out / "scores")
        .filter(np.array(rows(out / "scores")["sample"]) == "vacuum")["pt"]
        .to_pylist()
    )
    assert (out / "models/reco/own/model.onnx").exists()


def test_a_mistake_in_own_code_is_named_by_line(out, run):
    with pytest.raises(InputError, match=r"own.py, line 9: broken failed"):
        run(
            out.parent / "analysis.yaml",
            skip_broken=True,
            overrides=["observables.count.function=own.py:broken"],
        )
