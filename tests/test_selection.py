"""Each cut, the isolation and the background's rotation, on events that are worked by hand."""

import math

import numpy as np
import pytest
from helpers import even_background, particle, rows, small_analysis, write_events
from scipy.stats import kstest


def event(photon_pt=250, photon_eta=0, jet_pt=150, jet_eta=0, delta_phi=math.pi, others=()):
    photon = particle(photon_pt, photon_eta, 0.5, pdg_id=22)
    return [photon, particle(jet_pt, jet_eta, 0.5 + delta_phi), *others]


BOTH, NEITHER = {"learning", "classification"}, set()
# The delta-phi cut, 7 pi / 8, is 2.749.
CASES = {
    "well inside": (event(), BOTH),
    "photon just soft enough": (event(photon_pt=299), BOTH),
    "photon too hard to learn from": (event(photon_pt=301), {"classification"}),
    "photon just hard enough": (event(photon_pt=201), BOTH),
    "photon too soft": (event(photon_pt=199), NEITHER),
    "photon just central enough": (event(photon_eta=-1.4), BOTH),
    "photon too forward": (event(photon_eta=-1.6), NEITHER),
    "photon just isolated": (event(others=[particle(9, 0.3, 0.5), particle(30, 0.5, 0.5)]), BOTH),
    "photon not isolated": (event(others=[particle(11, 0.3, 0.5)]), NEITHER),
    "jet just hard enough to classify": (event(jet_pt=101), BOTH),
    "jet too soft to classify": (event(jet_pt=99), {"learning"}),
    "jet just hard enough to learn from": (event(jet_pt=41), {"learning"}),
    "jet too soft for either set": (event(jet_pt=39), NEITHER),
    "jet too soft to be stored": (event(jet_pt=19), NEITHER),
    "jet just central enough": (event(jet_eta=-1.99), BOTH),
    "jet too far forward": (event(jet_eta=2.01), NEITHER),
    "jet too far backward": (event(jet_eta=-2.01), NEITHER),
    "jet just opposite": (event(delta_phi=2.76), BOTH),
    "jet just opposite, the other way round": (event(delta_phi=-2.76), BOTH),
    "jet not opposite": (event(delta_phi=2.74), NEITHER),
    "jet not opposite, the other way round": (event(delta_phi=-2.74), NEITHER),
    "only the second jet is opposite": (event(others=[particle(160, 0, 2)]), NEITHER),
    "no photon": (event()[1:], NEITHER),
}


def selected(folder, run, events, **settings):
    write_events(folder / "own.parquet", events)
    own = {"samples": {"own": {"files": "own.parquet"}}, "background": None}
    return run(small_analysis(folder, **own | settings), until="select")


@pytest.fixture(scope="module")
def outcome(tmp_path_factory, run):
    events = [particles for particles, _ in CASES.values()]
    selection = {"photon_max_eta": 1.5, "photon_max_isolation": 10}
    return selected(tmp_path_factory.mktemp("cuts"), run, events, selection=selection)


@pytest.mark.parametrize("case", CASES)
def test_each_cut_acts_at_its_edge(outcome, case):
    number = list(CASES).index(case)
    jets = [jet for jet in rows(outcome.output / "sequences").to_pylist() if jet["event"] == number]
    assert {name for jet in jets for name in BOTH if jet[name]} == CASES[case][1]


def test_the_cutflow_counts_what_each_cut_leaves(outcome):
    counts = {step: passed["count"] for step, passed in outcome.cutflow["gen"]["own"].items()}
    assert counts == {
        "events": 23,
        "photon": 19,
        "classification_photons": 19,
        "jet": 18,
        "jet_eta": 16,
        "back_to_back": 13,
        "learning": 11,
        "classification": 10,
        "no_splitting": 11,
        "no_truth_match": 0,
    }


def test_the_isolation_is_the_cones_pt_less_rho_times_its_area(tmp_path, run):
    background = even_background(rho=20)
    centre = background[70]  # Its neighbours are 0.48 and 0.5 away, outside the cone.
    eta, phi = centre["eta"], centre["phi"]
    photon, beside = particle(250, eta, phi, pdg_id=22), particle(7, eta + 0.39, phi)
    events = [[photon, beside, particle(150, 0, phi + math.pi), *background]]
    [jet] = rows(selected(tmp_path, run, events).output / "sequences").to_pylist()
    assert jet["rho"] == pytest.approx(20, rel=1e-5)
    assert jet["photon_isolation"] == pytest.approx(
        7 + centre["pt"] - 20 * math.pi * 0.4**2, abs=1e-4
    )


@pytest.mark.parametrize("rotate", [True, False])
def test_a_background_event_turns_and_flips_as_a_whole(tmp_path, run, rotate):
    markers = [particle(200, 1.0, 0.3), particle(60, 1.2, 0.4)]
    positions = np.random.default_rng(0).uniform(-3.1, 3.1, (2000, 2))
    soft = [particle(1, eta, phi) for eta, phi in positions]
    write_events(tmp_path / "marked.parquet", [markers + soft])
    photons = [[particle(250 + index / 10, pdg_id=22)] for index in range(400)]
    background = {"files": "marked.parquet", "rotate": rotate}
    write_events(tmp_path / "own.parquet", photons)
    config = small_analysis(
        tmp_path, samples={"own": {"files": "own.parquet"}}, background=background
    )
    jets = rows(run(config, until="reconstruct").output / "jets")["particles"].to_pylist()
    (eta, phi), (other_eta, other_phi) = (
        np.array([(p["eta"], p["phi"]) for jet in jets for p in jet if p["raw_pt"] == pt]).T
        for pt in (200, 60)
    )
    assert len(eta) == 400
    np.testing.assert_allclose(other_eta, 1.2 * eta, atol=1e-5)
    np.testing.assert_allclose((other_phi - phi) % math.tau, 0.1, atol=1e-5)
    if rotate:
        np.testing.assert_allclose(np.abs(eta), 1, atol=1e-5)
        assert np.mean(eta > 0) == pytest.approx(0.5, abs=0.08)
        assert kstest(phi % math.tau / math.tau, "uniform").pvalue > 1e-3
        assert abs(np.corrcoef(eta, phi % math.tau)[0, 1]) < 0.16
    else:
        np.testing.assert_allclose([eta, phi], np.full((400, 2), [1.0, 0.3]).T, atol=1e-5)
