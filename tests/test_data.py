"""Real collisions: mock PbPb and pp ntuples beside the simulation, by centrality."""

import json

import awkward as ak
import correctionlib
import numpy as np
import pytest
import uproot
from helpers import DATA, DEMO_DATA, cli, rows, small_analysis

from jetquench.core.errors import InputError
from jetquench.core.histograms import read_histograms
from jetquench.jobs import predict
from jetquench.jobs.mocking import make_mock_data
from jetquench.processors import Background
from jetquench.sim import read_events
from jetquench.sim.hiforest_writer import write_hiforest
from jetquench.sim.writers import write_delphes, write_parquet

pytestmark = pytest.mark.filterwarnings("ignore:Jets outside")
EDGES = [0, 10, 50]
DOUBLING = {
    "schema_version": 2,
    "corrections": [
        {
            "name": "mine",
            "version": 1,
            "inputs": [{"name": "JetEta", "type": "real"}, {"name": "shift", "type": "string"}],
            "output": {"name": "factor", "type": "real"},
            "data": {
                "nodetype": "category",
                "input": "shift",
                "content": [{"key": "up", "value": 2.0}],
            },
        }
    ],
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory, scheduler):
    """The peripheral half of the background is its central events, thinned to a third."""
    folder = tmp_path_factory.mktemp("data")
    background = read_events(DEMO_DATA / "background.root")
    centrality = np.where(np.arange(24) % 2, 5.0, 30.0) + np.arange(24) / 10
    for name in ("particles", "candidates"):
        kept = (ak.local_index(background[name].pt) % 3 == 0) | (centrality < 10)
        background[name] = background[name][kept]
    write_delphes(folder / "background.root", ak.with_field(background, centrality, "centrality"))
    for name in ("vacuum", "medium"):
        events = read_events(DEMO_DATA / f"{name}.root")
        write_delphes(folder / f"{name}.root", events[:500])
        write_delphes(folder / f"other_{name}.root", events[500:800])
    samples = {
        name: {"label": label, "files": f"other_{name}.root"}
        for label, name in enumerate(["vacuum", "medium"])
    }
    config = small_analysis(
        folder,
        samples=samples,
        background={"files": "background.root"},
        centrality=EDGES,
        levels=None,
    )
    shares = ["--share", "medium=0.75,0.25", "--share", "vacuum=0.25,0.75"]
    done = cli(
        "mock", config, "-o", folder / "pbpb.root", *shares, "-n", 240, "--cluster", scheduler
    )
    assert done.returncode == 0, done.stderr
    make_mock_data(config, folder / "pp.root", ["vacuum=1"], pp=True, events=150, cluster=scheduler)
    samples = {name: sample | {"files": f"{name}.root"} for name, sample in samples.items()}
    samples["pbpb"] = {
        "data": "AA",
        "layout": "hiforest",
        "files": "pbpb.root",
        "reference": "pp",
        "keep": "mock_sample",
    }
    samples["pp"] = {"data": "pp", "layout": "hiforest", "files": "pp.root"}
    config.write_text(json.dumps(json.loads(config.read_text()) | {"samples": samples}))
    return folder


@pytest.fixture(scope="module")
def outcome(folder, run):
    return run(folder / "analysis.yaml")


def scores_of(outcome, sample):
    scores = ak.from_parquet(outcome.output / "scores/reco/lstm.parquet")
    return scores[scores["sample"] == sample]


def test_mock_data_has_the_stated_shares(folder):
    events = uproot.open(folder / "pbpb.root")["hiEvtAnalyzer/HiTree"].arrays(
        ["hiBin", "mock_sample"]
    )
    assert len(events) == pytest.approx(240, abs=2)
    is_medium, is_central = events.mock_sample == 0, events.hiBin < 20
    assert ak.mean(is_medium[is_central]) == pytest.approx(0.75, abs=0.01)
    assert ak.mean(is_medium[~is_central]) == pytest.approx(0.25, abs=0.01)


@pytest.mark.parametrize("sample", ["medium", "vacuum", "pbpb", "pp"])
def test_every_sample_has_one_background_that_goes_with_its_centrality(outcome, sample):
    jets = scores_of(outcome, sample)
    assert 120 < ak.mean(jets.rho[jets.centrality < 10]) < 180
    assert 25 < ak.mean(jets.rho[jets.centrality > 10]) < 60


def test_data_keeps_its_columns_and_is_never_simulated(folder, outcome):
    jets, events = scores_of(outcome, "pbpb"), read_events(folder / "pbpb.root")
    assert jets.event.tolist() == jets.evt.tolist()
    assert jets.centrality.tolist() == events.centrality[jets.event.to_numpy()].tolist()
    assert {"run", "lumi", "mock_sample"} <= set(jets.fields)
    assert not (outcome.output / "delphes").exists()
    assert "pbpb" not in outcome.cutflow["gen"]


def test_results_go_by_centrality(outcome):
    by_bin = outcome.metrics["reco"]["lstm"]["by_centrality"]
    assert [entry["centrality"] for entry in by_bin] == [[0, 10], [10, 50]]
    assert sum(entry["jets"] for entry in by_bin) == outcome.metrics["reco"]["lstm"]["jets"]
    jets = scores_of(outcome, "pbpb")
    expected = [
        ak.sum(jets.classification & own) for own in (jets.centrality < 10, jets.centrality > 10)
    ]
    counts = read_histograms(outcome.output / "histograms/reco/lstm.json")["x_jets"]
    assert counts["pbpb", "nominal", :, sum].values().tolist() == expected
    in_root = uproot.open(outcome.output / "histograms/reco/lstm.root")["x_jets/pbpb/nominal_0-10"]
    assert in_root.values().sum() == expected[0]
    stored = correctionlib.CorrectionSet.from_file(
        str(outcome.output / "calibration/jet_energy_scale.json")
    )
    factors = [stored["jet_energy_scale"].evaluate(150.0, 0.0, 0.0, c) for c in (5.0, 9.0, 30.0)]
    assert factors[0] == factors[1] != factors[2]
    assert (outcome.output / "figures/reco/lstm/centrality.png").exists()


@pytest.mark.parametrize(("sample", "data"), [("pbpb", "AA"), ("pbpb", None), ("pp", "pp")])
def test_predict_treats_data_as_the_run_did(folder, outcome, scheduler, sample, data):
    found = predict(
        outcome.output, folder / f"{sample}.root", data=data, layout="hiforest", cluster=scheduler
    )
    assert set(found["pt"].to_pylist()) >= set(scores_of(outcome, sample).pt.tolist())


def test_the_same_candidates_give_the_same_jets_in_every_format(folder, run, tmp_path):
    events = read_events(folder / "pbpb.root")[:12][
        ["event", "weight", "event_id", "centrality", "candidates"]
    ]
    write_delphes(tmp_path / "delphes", events)
    write_hiforest(tmp_path / "hiforest", [events])
    codes = np.array([211, 22, 130])[ak.flatten(events.candidates.kind)]
    known = ak.flatten(events.candidates.pdg_id)
    listed = events.candidates[["pt", "eta", "phi"]]
    listed["pdg_id"] = ak.unflatten(
        np.where(np.isin(abs(known), [11, 13]), known, codes), ak.num(listed)
    )
    listed["mass"], listed["status"] = 0.0, 1
    write_parquet(
        tmp_path / "parquet", [ak.with_field(events[["event", "weight"]], listed, "particles")]
    )
    samples = {name: {"data": "AA", "files": name} for name in ("delphes", "hiforest", "parquet")}
    out = run(small_analysis(tmp_path, samples=samples, levels=None), until="reconstruct").output
    first, *others = (
        rows(out / "jets/reco" / name).sort_by("event")["pt"].to_pylist() for name in samples
    )
    assert len(first) == 12
    assert others == [pytest.approx(first, rel=1e-12)] * 2


def test_data_can_be_trained_on_and_be_the_background(folder, run):
    events = read_events(folder / "background.root")[["event", "centrality", "candidates"]]
    write_hiforest(folder / "minimum_bias.root", [events])
    samples = {
        "pp": {"label": 0, "data": "pp", "files": "pp.root"},
        "pbpb": {"label": 1, "data": "AA", "files": "pbpb.root"},
    }
    changes = {"samples": samples, "background.files": "minimum_bias.root", "output": "direct"}
    assert list(run(folder / "analysis.yaml", until="audit", overrides=changes).metrics) == ["reco"]

    del changes["samples"]
    out = run(folder / "analysis.yaml", until="select", overrides=changes).output
    jets = rows(out / "sequences").drop_columns(["gen_pt"]).to_pylist()
    response = [jet["pt"] / jet["truth_pt"] for jet in jets if jet["truth_pt"]]
    assert np.mean(response) == pytest.approx(1, abs=0.03)


def test_event_cuts_and_centrality_are_counted_and_own_corrections_applied(folder, run, capsys):
    (folder / "jec.json").write_text(json.dumps(DOUBLING))
    own = {
        "data": "AA",
        "files": "pbpb.root",
        "cuts": {"medium": {"branch": "mock_sample", "equals": 0}},
    }
    own["corrections"] = {"file": "jec.json", "inputs": {"shift": "up"}}
    changes = {"samples": {"pbpb": own}, "centrality": [0, 10], "output": "cut"}
    outcome = run(folder / "analysis.yaml", until="select", overrides=changes)
    events = read_events(folder / "pbpb.root", keep="mock_sample")
    medium = events[events.mock_sample == 0]
    counts = [(step, passed["count"]) for step, passed in outcome.cutflow["reco"]["pbpb"].items()]
    central = ak.sum(medium.centrality < 10)
    assert counts[:3] == [
        ("events", len(events)),
        ("passes_medium", len(medium)),
        ("centrality", central),
    ]
    assert f"{len(medium) - central} events of sample 'pbpb' are cut" in capsys.readouterr().err
    jets = ak.from_arrow(rows(outcome.output / "sequences"))
    assert set(jets.event.tolist()) <= set(medium.event[medium.centrality < 10].tolist())
    assert ak.all(jets.pt == 2 * jets.raw_pt)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"samples.pbpb.data": "pp"}, "pbpb.root: .*declared as data: pp"),
        ({"samples.pbpb.data": None}, "pbpb.root: .*set data: AA"),
        ({"samples.pbpb.embedding": "after_detector"}, "never embedded"),
        ({"samples.pbpb.reference": "ppp"}, "no other sample is named 'ppp'"),
        ({"centrality": [60, 80]}, "outside the bins, 60-80%"),
        ({"centrality": [0, 10, 20, 50]}, "background has no event of centrality 10-20%"),
        (
            {"background.files": str(DATA / "background.parquet")},
            "background.parquet: has no centrality",
        ),
        ({"samples.pbpb.corrections.file": "pp.root"}, "pp.root: not a correctionlib file"),
    ],
)
def test_each_mistake_gets_one_clear_message(folder, outcome, run, changes, message):
    with pytest.raises(InputError, match=message):
        run(folder / "analysis.yaml", until="select", overrides=changes)


def test_an_event_with_a_centrality_of_its_own_draws_from_its_bin(outcome):
    library = Background(outcome.output / "background", centrality=EDGES)
    own = np.repeat([2.0, 45.0, np.nan], 200)
    drawn = library.column("centrality")[library.draw(np.arange(600, dtype=np.uint64), own)]
    assert (drawn < 10).reshape(3, 200).mean(axis=1) == pytest.approx([1, 0, 0.5], abs=0.1)
    with pytest.raises(InputError, match="no event of centrality 70-80%"):
        Background(outcome.output / "background").draw(np.ones(1, np.uint64), np.array([75.0]))
