"""A run on two generators, with a wide spectrum, a user's own target, and data to measure."""

import json

import awkward as ak
import numpy as np
import pytest
from helpers import DEMO_DATA
from hepdata_validator.full_submission_validator import FullSubmissionValidator

from jetquench.core.errors import InputError
from jetquench.core.settings import Settings
from jetquench.core.tables import read_table
from jetquench.jobs import explain, open_run, predict
from jetquench.models import load_model
from jetquench.sim import read_events
from jetquench.sim.writers import write_delphes

OWN = """
import awkward as ak

def true_pt(jets):
    return jets.truth_pt

def plane(jets):
    return ak.firsts(jets.sequence.z), ak.firsts(jets.sequence.delta_r)
"""
CUTS = {"tag_min_pt": 80, "tag_max_pt": None, "jet_min_pt": 100, "jet_max_pt": 250}
RESULTS = ["vacuum_p", "score_error", "energy_loss", "energy_loss_low", "energy_loss_high"]


@pytest.fixture(scope="module")
def opened(tmp_path_factory, run):
    """The demo's events, scaled to widen their spectrum. Generator b has tiny weights."""
    folder, rng = tmp_path_factory.mktemp("wide"), np.random.default_rng(0)
    samples = {}
    for label, name in enumerate(("vacuum", "medium")):
        events = read_events(DEMO_DATA / f"{name}.root")[:1500]
        scale = np.exp(rng.uniform(np.log(0.35), np.log(1.5), len(events))).astype("f4")
        for lists in ("particles", "candidates"):
            events[lists, "pt"] = events[lists].pt * scale
        for generator, part, unit in (("a", events[:700], 1), ("b", events[700:1200], 1e-6)):
            write_delphes(
                folder / f"{generator}{name}.root",
                ak.with_field(part, unit * part.weight, "weight"),
            )
            samples[f"{generator}_{name}"] = {
                "label": label,
                "generator": generator,
                "files": f"{generator}{name}.root",
            }
        write_delphes(folder / f"other_{name}.root", events[1200:])
    samples["pp"] = {"data": "pp", "files": "other_medium.root"}
    samples["gluons"] = {"flavour": "gluon", "files": "other_vacuum.root"}
    (folder / "own.py").write_text(OWN)
    settings = {
        "samples": samples,
        "background": {"files": str(DEMO_DATA / "background.root")},
        "levels": "reco",
        "replicas": 1,
        "models": "particles",
        "particles": {
            "epochs": 5,
            "batch_size": 64,
            "width": 16,
            "targets": ["energy_loss", "true"],
        },
        "custom_targets": {"true": "own.py:true_pt"},
        "training": {"folds": 2, "networks": 2},
        "selection": {"learning": CUTS, "classification": CUTS},
        "binning": {"r_g": [0, 0.05, 0.15, 0.4]},
        "observables": {
            "plane": {
                "function": "own.py:plane",
                "bins": [0.1, 0.2, 0.5],
                "second_bins": [0, 0.1, 0.2, 0.4],
            }
        },
        "figures": {"dpi": 50},
    }
    (folder / "analysis.yaml").write_text(json.dumps(settings))
    return open_run(run(folder / "analysis.yaml").output)


def test_results_are_null_exactly_where_the_samples_do_not_support_them(opened):
    scores, (low, high) = (
        opened.scores(),
        opened.metrics["reco"]["particles"]["support"]["ranges"]["pt"],
    )
    assert 80 < low < 110
    assert 250 < high < 400
    assert scores.in_range.tolist() == ((scores.pt > low) & (scores.pt < high)).tolist()
    assert not ak.any(ak.is_none(scores.score))
    for name in RESULTS:
        assert ak.all(ak.is_none(scores[name][~scores.in_range]))
        assert ak.mean(ak.is_none(scores[name][scores.in_range])) < 0.03
    inside = scores[scores.in_range]
    assert ak.all(
        (inside.energy_loss_low < inside.energy_loss)
        & (inside.energy_loss < inside.energy_loss_high)
    )
    assert ak.all(inside.score_error > 0)
    matched = inside[~ak.is_none(inside.truth_pt)]
    assert np.corrcoef(matched["true"].tolist(), matched.truth_pt.tolist())[0, 1] > 0.7


def test_each_generator_is_left_out_and_every_check_has_its_figure(opened):
    model = opened.metrics["reco"]["particles"]
    findings = {finding["figure"]: finding["values"] for finding in model["audit"]}
    rows = findings["generators"]["rows"]
    assert [(row["trained_on"], row["left_out"]) for row in rows[1:]] == [
        (["b"], ["a_medium"]),
        (["a"], ["b_medium"]),
    ]
    assert findings["generators"]["unseen"]["a_medium"] == rows[1]["auc"]["a_medium"]
    assert min(auc for auc, _ in model["by_medium"].values()) > 0.55
    for name in ("generators", "unquenched", "flatness", "energy_loss", "window", "selection_bias"):
        assert (opened.folder / f"figures/reco/particles/{name}.pdf").exists()
    page = (opened.folder / "report.html").read_text()
    for text in (
        "boosted trees",
        "with this generator left out",
        "The gluon jets of &#39;gluons&#39;",
    ):
        assert text in page


def test_a_loaded_model_gives_predicts_results_from_raw_jets(opened, scheduler, capsys):
    with pytest.warns(UserWarning, match="training range"):
        expected = predict(
            opened.folder, opened.folder.parent / "other_medium.root", cluster=scheduler
        )
    assert "Generate tags from" in capsys.readouterr().err
    [file] = (opened.folder / "jets/reco/pp").iterdir()
    jets = read_table(file, "jets")
    found = load_model(opened.folder / "models/reco/particles")(jets)
    _, ours, theirs = np.intersect1d(
        jets.event_id.to_numpy(), expected["event_id"].to_numpy(), return_indices=True
    )
    assert len(ours) > 150
    for name in ("score", *RESULTS):
        own = ak.fill_none(found[name], np.nan).to_numpy()[ours]
        np.testing.assert_allclose(own, expected[name].to_numpy()[theirs], atol=2e-3)
    model = load_model(opened.folder)
    assert model(jets[:0]).fields == found.fields
    with pytest.raises(InputError, match="lack 'excess'"):
        model(ak.without_field(jets, "excess"))


def test_any_edges_and_two_dimensions_reach_the_histograms_and_the_record(opened):
    jets, histograms = opened.jets(sample="pp"), opened.histograms()
    first = ak.drop_none(ak.firsts(jets[jets.classification].sequence))
    expected = np.histogram2d(
        first.z.tolist(), first.delta_r.tolist(), [[0.1, 0.2, 0.5], [0, 0.1, 0.2, 0.4]]
    )[0]
    assert histograms["plane"]["pp", "nominal", sum, :, :].values().tolist() == expected.tolist()
    assert histograms["r_g"].axes["value"].edges.tolist() == [0, 0.05, 0.15, 0.4]
    plane = opened.unfolded("pp", "plane")
    assert (plane.values() * np.multiply(*plane.axes.widths)).sum() == pytest.approx(1, abs=0.08)
    assert "prior" in opened.all_unfolded["pp"]["plane"][0]["systematics"]
    validator = FullSubmissionValidator()
    assert validator.validate(directory=str(opened.folder / "hepdata")), validator.get_messages()


def test_a_jets_page_has_its_energy_loss(opened, tmp_path):
    scores = opened.scores()
    jet = scores[scores.in_range][0]
    page = explain(opened.folder, tmp_path / "jet.html", event=jet.event, sample=jet["sample"])
    assert (
        f"between {jet.energy_loss_low:.0f} and {jet.energy_loss_high:.0f} GeV" in page.read_text()
    )


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"c": {"label": 1, "generator": "c"}}, "generator 'c' needs a sample with label: 0"),
        ({"c": {"label": 1}}, "samples.c: other samples name a generator"),
        ({"c": {"label": 0, "generator": "a", "flavour": "gluon"}}, "drop its label"),
    ],
)
def test_a_medium_needs_its_own_vacuum(changes, message):
    samples = {"a": {"label": 0, "generator": "a"}, "b": {"label": 1, "generator": "a"}} | changes
    with pytest.raises(InputError, match=message):
        Settings.checked({"samples": {name: own | {"files": "x"} for name, own in samples.items()}})
