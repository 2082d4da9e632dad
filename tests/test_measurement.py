"""The demo's second half, from ntuples to a HEPData record, and the tools for finished runs."""

import csv
import re

import awkward as ak
import numpy as np
import pytest
import yaml
from helpers import DEMO_DATA, cli, small_analysis
from hepdata_validator.full_submission_validator import FullSubmissionValidator

from jetquench.core.errors import InputError
from jetquench.core.spectra import texts
from jetquench.core.tables import read_table, stacked
from jetquench.inference.measured_distributions import partners
from jetquench.jobs import compare, explain, open_run


@pytest.fixture(scope="module")
def measured(demo):
    return open_run(demo / "measurement")


def test_the_demo_finds_its_mock_datas_truth_and_says_that_it_is_mock(measured, demo):
    scores = measured.scores()
    for sample in ("pbpb", "pp"):
        [entry] = measured.fractions(sample)
        own = scores[(texts(scores, "sample") == sample) & scores.classification]
        assert entry["truth"] == pytest.approx(ak.mean(own.mock_label))
        assert entry["value"] == pytest.approx(entry["truth"], abs=2.5 * entry["error"])
        assert entry["lower_bound"] <= entry["truth"]
        assert f"fraction of {sample}: {entry['value']:.2f}" in (demo / "printed.txt").read_text()
    page = (measured.folder / "report.html").read_text()
    assert re.search(
        r"What was found.*In pbpb \(mock data\).*What failed.*selection bias", page, re.S
    )
    assert sum(file.stat().st_size for file in DEMO_DATA.iterdir()) < 20e6


def test_the_second_half_trains_nothing_and_takes_pp_as_its_reference(measured, demo):
    name = "models/reco/lstm/fold0.safetensors"
    assert (measured.folder / name).samefile(demo / name)
    scores = measured.scores()
    assert measured.metrics["reco"]["lstm"]["reference"] == ["pp"]
    pp, pbpb = (
        ak.mean(scores.vacuum_p[texts(scores, "sample") == n] < 0.2) for n in ("pp", "pbpb")
    )
    assert pp == pytest.approx(0.2, abs=0.025)
    assert pbpb > 0.24


def test_hepdata_accepts_the_record_and_it_has_the_results(measured):
    folder = measured.folder / "hepdata"
    validator = FullSubmissionValidator()
    assert validator.validate(directory=str(folder)), validator.get_messages()
    _, *listed = yaml.safe_load_all((folder / "submission.yaml").read_text())
    tables = {
        t["name"].partition(" ")[2]: yaml.safe_load((folder / t["data_file"]).read_text())
        for t in listed
    }
    unfolded, [found] = measured.unfolded("pbpb", "z_g"), tables["z_g pbpb"]["dependent_variables"]
    assert [row["value"] for row in found["values"]] == pytest.approx(unfolded.values(), rel=1e-5)
    assert [e["label"] for e in found["values"][0]["errors"]] == [
        "stat",
        "sys,energy_scale",
        "sys,mixture",
    ]
    assert {"name": "Sample", "value": "pbpb (mock data)"} in found["qualifiers"]
    cells = [
        row["value"] for row in tables["z_g covariance pbpb"]["dependent_variables"][0]["values"]
    ]
    assert np.reshape(cells, (8, 8)).diagonal() == pytest.approx(unfolded.variances(), rel=1e-5)
    assert tables["x pbpb"]["dependent_variables"][0]["values"][0] == {"value": "-"}
    with (measured.folder / "tables/pbpb/x.csv").open() as file:
        first, *others = csv.DictReader(file)
    assert (first["value"], first["problem"][:16]) == ("", "the bin is empty")
    assert float(others[8]["value"]) == measured.unfolded("pbpb", "x").values()[9]


def test_unfolded_pp_agrees_with_the_simulations_truth_jets(measured):
    def read(folder):
        jets = stacked(
            [read_table(f, "sequences") for f in sorted((measured.folder / folder).iterdir())]
        )
        return jets[texts(jets, "sample") == "vacuum"]

    reco, truth = read("sequences/reco"), read("truth/sequences/gen")
    partner = partners(reco, truth)
    assert np.mean(partner[reco.classification] >= 0) > 0.95
    assert ak.max(abs(truth.eta[partner] - reco.eta)[partner >= 0]) < 0.2
    truth = truth[truth.classification]
    assert ak.all(truth.rho == 0)
    tracks = truth.particles[(truth.particles.kind == 0) & (truth.particles.pt > 0.55)]
    distance = np.hypot(tracks.eta - truth.eta, np.arccos(np.cos(tracks.phi - truth.phi)))
    plain = {
        "r_g": (ak.drop_none(ak.firsts(truth.sequence.delta_r)), None),
        "x": (truth.pt / truth.photon_pt, None),
        "profile": (ak.flatten(distance), ak.flatten(tracks.pt).to_numpy()),
    }
    for name, (values, weights) in plain.items():
        found = measured.unfolded("pp", name)
        edges = found.axes["value"].edges
        expected = (
            np.histogram(values.to_numpy(), edges, weights=weights)[0] / len(truth) / np.diff(edges)
        )
        filled = expected > 0.02 * expected.sum()
        assert (abs(found.values() - expected) < 4 * found.variances() ** 0.5)[filled].all(), name


def test_a_run_opens_with_its_jets_and_labelled_histograms(measured):
    jets, scores = measured.jets(sample="pbpb"), measured.scores()
    assert len(jets) == ak.sum(scores["sample"] == "pbpb")
    assert ak.sum(jets.particles.constituent, axis=1).tolist() == jets.jet_multiplicity.tolist()
    histogram = measured.histograms()["z_g"]
    assert histogram.axes.name == ("dataset", "variation", "quenching", "value")
    assert histogram.axes.label[2:] == ("Quenching level [%]", "$z_g$")
    with pytest.raises(InputError, match="has no model 'particles'; it has lstm"):
        measured.scores(model="particles")


def test_explain_writes_its_pages_and_replaces_no_other_file(measured, tmp_path):
    jet = measured.scores()[0]
    done = cli(
        "explain", measured.folder, "--event", jet.event, "--sample", jet["sample"], cwd=tmp_path
    )
    page = (tmp_path / f"explain_event_{jet.event}.html").read_text()
    assert f"{jet.score:.3f} ± {jet.score_error:.3f}" in page, done.stderr
    assert page.count("<img") == 2
    page = explain(measured.folder, tmp_path / f"explain_event_{jet.event}.html").read_text()
    assert re.search(r"account for \d\d% of the logit's variance, and pT alone", page)
    (tmp_path / "mine.html").write_text("mine")
    with pytest.raises(InputError, match="mine.html: exists"):
        explain(measured.folder, tmp_path / "mine.html")
    with pytest.raises(InputError, match="no selected jet in an event -5"):
        explain(measured.folder, tmp_path / "none.html", event=-5)


def test_runs_with_and_without_data_are_compared(measured, demo, tmp_path):
    page, lines = compare([demo, measured.folder], tmp_path / "both")
    assert len(lines) == 2
    assert "systematics.energy_scale" in page.read_text()
    assert (tmp_path / "both/figures/fraction_pbpb.pdf").exists()
    with pytest.raises(InputError, match="not the output folder"):
        compare([tmp_path], tmp_path / "none")


def test_a_scan_does_once_what_its_runs_share(tmp_path, scheduler):
    config = small_analysis(tmp_path, figures={"dpi": 50, "style": "CMS", "label": "CMS"})
    done = cli("run", config, "--scan", "grooming.z_cut=0.1,0.2", "--cluster", scheduler)
    assert done.returncode == 0, done.stderr
    assert (done.stderr.count("reconstruct: 2/2"), done.stderr.count("select: 2/2")) == (1, 2)
    for value in (0.1, 0.2):
        opened = open_run(tmp_path / f"out/scan/grooming.z_cut={value}")
        assert value < ak.min(opened.jets().sequence.z) < value + 0.02
    assert "grooming.z_cut" in (tmp_path / "out/scan/comparison/comparison.html").read_text()
    refused = cli("run", config, "--scan", "jets.radius=0.2,7")
    assert "jets.radius" in refused.stderr
    assert not (tmp_path / "out/scan/jets.radius=0.2").exists()
