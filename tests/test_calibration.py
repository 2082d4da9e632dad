from unittest import mock

import awkward as ak
import numpy as np
import pytest
import uproot
from helpers import rows, small_analysis

from jetquench import jobs
from jetquench.core.histograms import mean_errors
from jetquench.processors import calibration
from jetquench.processors.response import calibrate, response_axes, response_profile

PAPER = calibration.JetRange()


def toy(seed, size=60_000):
    """A falling spectrum, a wide resolution, and a response that varies in all three."""
    rng = np.random.default_rng(seed)
    reference, eta, phi = (
        35 + rng.exponential(80, size),
        rng.uniform(-2.2, 2.2, size),
        rng.uniform(-np.pi, np.pi, size),
    )
    response = (0.9 - 4 / reference) * (1 - 0.02 * eta**2) * (1 + 0.04 * np.sin(phi))
    pt = reference * response * rng.normal(1, 1 / np.sqrt(reference))
    return ak.zip({"pt": pt, "eta": eta, "phi": phi, "reference_pt": reference, "weight": 1.0})


@pytest.mark.parametrize("versus", range(3))
def test_the_response_closes_on_other_jets(versus):
    correction, jets = calibration.derive_correction(toy(0), PAPER), toy(1)
    response = calibration.factor(correction, jets) * (jets.pt / jets.reference_pt).to_numpy()
    axis = response_axes(jets.reference_pt.to_numpy(), PAPER)[versus]
    np.testing.assert_allclose(
        response_profile(jets, response, axis, PAPER).values()[1:], 1, atol=0.01
    )


def test_soft_jets_in_a_narrow_detector_get_their_own_bins_and_close():
    def soft(seed):
        jets = toy(seed)
        return ak.zip(
            {
                **{name: jets[name] / 4 for name in ("pt", "eta", "reference_pt")},
                "phi": jets.phi,
                "weight": 1.0,
            }
        )

    wanted, jets = calibration.JetRange(stored_pt=5, min_pt=10, max_eta=0.5), soft(1)
    correction = calibration.derive_correction(soft(0), wanted)
    response = calibration.factor(correction, jets) * (jets.pt / jets.reference_pt).to_numpy()
    pt, eta, _ = response_axes(jets.reference_pt.to_numpy(), wanted)
    assert (pt.edges[0], pt.edges[-1], eta.edges[-1]) == (10, 160, 0.5)
    np.testing.assert_allclose(response_profile(jets, response, pt, wanted).values(), 1, atol=0.01)


def test_each_bin_of_centrality_closes_and_an_empty_one_gets_the_common_factor():
    def by_centrality(seed):
        jets = toy(seed, 6000)
        centrality = np.where(np.arange(6000) % 10, 5.0, 20.0)
        jets["pt"] = jets.pt + 15 * (centrality > 10)
        return ak.with_field(jets, centrality, "centrality")

    wanted, jets = calibration.JetRange(centrality=[0, 10, 30, 50]), by_centrality(1)
    correction = calibration.derive_correction(by_centrality(0), wanted)
    response = calibration.factor(correction, jets) * (jets.pt / jets.reference_pt).to_numpy()
    for own in (jets.centrality < 10, jets.centrality > 10):
        assert response[own].mean() == pytest.approx(1, abs=0.02)
    common = calibration.derive_correction(by_centrality(0), PAPER)
    peripheral = ak.with_field(jets, 40.0, "centrality")
    assert all(calibration.factor(correction, peripheral) == calibration.factor(common, jets))


def test_weights_that_make_a_spectrum_fall_spoil_neither_closure_nor_errors():
    jets = toy(0)
    columns = {"event_id": np.arange(len(jets), dtype=np.uint64), "jet": 0}
    for name, values in (
        columns | dict.fromkeys(["gen_pt", "truth_pt"], jets.reference_pt)
    ).items():
        jets[name] = values
    plain = calibrate([jets], "gen", PAPER, 0).profiles["both/shared/pt"]
    jets["weight"] = 1e-6 * (jets.gen_pt / 100) ** -6
    weighted = calibrate([jets], "gen", PAPER, 0).profiles["both/shared/pt"]
    np.testing.assert_allclose(weighted.values()[:-1], 1, atol=0.01)
    np.testing.assert_allclose(mean_errors(weighted)[:-2], mean_errors(plain)[:-2], rtol=0.2)


def test_too_few_jets_give_no_correction():
    assert calibration.derive_correction(toy(0, 10), PAPER) is None


def write_known_response(path, truth_pt):
    """A jet of truth pT T has 0.8 T above the pT cut of gen, and 0.6 T in the tracker."""

    def collection(**leaves):
        return ak.zip({leaf: np.array(values, float).T.tolist() for leaf, values in leaves.items()})

    zero = np.zeros_like(truth_pt)
    collections = {
        "Particle": collection(
            PT=[zero + 250, 0.8 * truth_pt, *[0.05 * truth_pt] * 4],
            Eta=[zero] * 6,
            Phi=[zero + np.pi, *[zero] * 5],
            Mass=[zero] * 6,
            PID=[zero + 22, *[zero + 211] * 5],
            Status=[zero + 1] * 6,
        ),
        "EFlowTrack": collection(PT=[0.6 * truth_pt], Eta=[zero], Phi=[zero]),
        "EFlowPhoton": collection(ET=[zero + 250], Eta=[zero], Phi=[zero + np.pi]),
        "EFlowNeutralHadron": collection(ET=[zero + 1], Eta=[zero + 2], Phi=[zero + 1]),
    }
    for leaf in ("PID", "Status"):
        collections["Particle"][leaf] = ak.values_astype(collections["Particle"][leaf], np.int32)
    with uproot.recreate(path) as file:
        tree = file.mktree(
            "Delphes",
            {name: array.type.content for name, array in collections.items()},
            counter_name=lambda name: f"{name}_size",
            field_name=lambda name, leaf: f"{name}/{name}.{leaf}",
        )
        tree.extend(collections)


def test_a_large_sample_is_thinned_and_gives_the_same_scale(tmp_path, monkeypatch):
    write_known_response(tmp_path / "own.root", truth_pt := np.linspace(100, 400, 1500))
    samples = {"own": {"label": 0, "files": "own.root"}}
    config = small_analysis(tmp_path, samples=samples, levels="reco", background={"min_pt": 30})
    seen = mock.Mock(wraps=calibrate)
    monkeypatch.setattr("jetquench.processors.response.calibrate", seen)
    monkeypatch.setattr("jetquench.core.thinning.MAX_JETS", 500)
    out = jobs.run(config, until="select", cluster="serial").output
    assert len(seen.call_args.args[0][0]) == pytest.approx(500, abs=60)
    found = rows(out / "sequences").sort_by("event")["pt"]
    np.testing.assert_allclose(found, 0.8 * truth_pt, rtol=1e-4)


@pytest.mark.parametrize(
    ("reference", "factor"), [("gen", 0.8 / 0.6), ("truth", 1 / 0.6), ("none", 1)]
)
def test_each_reference_gives_its_own_scale_and_the_cuts_follow(tmp_path, run, reference, factor):
    truth_pt = np.linspace(100, 400, 301) + 0.3
    write_known_response(tmp_path / "own.root", truth_pt)
    config = small_analysis(
        tmp_path,
        samples={"own": {"label": 0, "files": "own.root"}},
        levels="reco",
        background={"min_pt": 30},
        calibration={"reference": reference},
    )
    jets = rows(run(config, until="select").output / "sequences").sort_by("event")
    np.testing.assert_allclose(jets["raw_pt"], 0.6 * truth_pt, rtol=1e-6)
    np.testing.assert_allclose(jets["pt"], factor * 0.6 * truth_pt, rtol=1e-4)
    assert jets["classification"].to_pylist() == (factor * 0.6 * truth_pt > 100).tolist()
