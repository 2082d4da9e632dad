"""Z + jet, dijets, inclusive jets and charged jets, on events that are worked by hand."""

import math

import awkward as ak
import pytest
from helpers import particle, rows, small_analysis, write_events

from jetquench.core.errors import InputError
from jetquench.core.physics import Reconstruction
from jetquench.core.settings import Settings
from jetquench.processors import JetProcessor


@pytest.fixture
def selected(tmp_path, run):
    def selected(events, **settings):
        write_events(tmp_path / "own.parquet", events)
        own = {"samples": {"own": {"files": "own.parquet"}}, "background": None}
        outcome = run(small_analysis(tmp_path, **own | settings), until="select")
        counts = {step: passed["count"] for step, passed in outcome.cutflow["gen"]["own"].items()}
        jets = rows(outcome.output / "sequences").sort_by(
            [("event", "ascending"), ("jet", "ascending")]
        )
        return jets.to_pylist(), counts

    return selected


def z_jet(codes=(13, -13), opening=1.2, lepton_pt=80, eta=0.0, jet_pt=110):
    """The pair's mass is 2 pT sin(opening / 2), and its pT is 2 pT cos(opening / 2)."""
    leptons = [
        particle(lepton_pt, eta, math.pi + side * opening / 2, code)
        for side, code in zip((1, -1), codes, strict=True)
    ]
    return [*leptons, particle(jet_pt)]


def test_a_z_is_an_opposite_pair_of_one_flavour_in_the_mass_window(selected):
    passing = [z_jet(), z_jet(codes=(-11, 11), jet_pt=50), z_jet(lepton_pt=300, opening=0.3)]
    passing.append([*z_jet(), particle(60, 0, math.pi - 0.45, -13)])  # It makes a pair of 69 GeV.
    failing = [
        z_jet(codes=(13, 13)),
        z_jet(codes=(13, -11)),
        z_jet(opening=0.7),
        z_jet(opening=1.75),
    ]
    failing += [z_jet(eta=2.5), z_jet(lepton_pt=55, opening=1.8)]
    jets, counts = selected(passing + failing, tag="z")
    assert [jet["event"] for jet in jets] == [0, 1, 2, 3]
    assert [jet["pt"] for jet in jets] == pytest.approx([110, 50, 110, 110])
    assert [jet["classification"] for jet in jets] == [True, False, True, True]
    for jet in (jets[0], jets[3]):
        assert jet["z_mass"] == pytest.approx(160 * math.sin(0.6), rel=1e-5)
        assert jet["z_pt"] == pytest.approx(160 * math.cos(0.6), rel=1e-5)
        assert jet["balance"] == pytest.approx(110 / jet["z_pt"])
    assert (counts["events"], counts["z"]) == (10, 4)


def test_both_jets_of_a_dijet_are_kept_or_neither(selected):
    def dijet(leading=200, second=120, delta_phi=3, eta=0):
        return [particle(leading), particle(second, eta, delta_phi), particle(30, 1, 1.5)]

    events = [
        dijet(),
        dijet(second=50),
        dijet(leading=150),
        dijet(second=35),
        dijet(delta_phi=2.5),
        dijet(eta=2.1),
        [particle(300)],
    ]
    jets, counts = selected(events, tag="dijet")
    assert [(jet["event"], round(jet["pt"]), jet["classification"]) for jet in jets] == [
        (0, 200, True),
        (0, 120, True),
        (1, 200, False),
        (1, 50, False),
    ]
    assert [jet["balance"] for jet in jets] == pytest.approx([0.6, 0.6, 0.25, 0.25])
    assert (counts["dijet"], counts["learning"]) == (3, 4)


def test_with_no_tag_every_jet_in_the_window_counts(selected):
    events = [
        [particle(pt, 0, phi) for phi, pt in enumerate([70, 55, 25, 15])],
        [particle(40, pdg_id=22)],
    ]
    window = {"jet_min_pt": 20, "jet_max_pt": 60}
    jets, counts = selected(
        events, tag="none", selection={"learning": window, "classification": window}
    )
    assert [jet["pt"] for jet in jets] == pytest.approx([55, 25])
    assert list(counts)[:3] == ["events", "jet", "jet_eta"]


def test_charged_jets_leave_the_neutral_particles_out(selected):
    event = [
        particle(250, 0, math.pi, 22),
        particle(110),
        particle(40, 0.1, 0, 130),
        particle(30, 0, 0.1, 22),
    ]
    [jet], _ = selected([event], jets={"charged_only": True})
    assert (jet["pt"], jet["truth_pt"], jet["photon_pt"]) == pytest.approx((110, 110, 250))


@pytest.mark.parametrize(
    ("tag", "identified", "expected"),
    [("photon", [particle(90, 1, 3, 22)], 90), ("z", z_jet()[:2], 160 * math.cos(0.6))],
)
def test_the_experiments_own_photon_or_leptons_replace_their_candidates(tag, identified, expected):
    jet = [particle(100, 0, 0, 22) | {"kind": 1}, particle(20, 0.2) | {"kind": 0}]
    footprints = [
        p | {"pt": 150.0, "phi": p["phi"] + 0.03, "pdg_id": 0, "kind": 0} for p in identified
    ]
    event = {
        "event": 0,
        "weight": 1.0,
        "event_id": 1,
        "candidates": jet + footprints,
        "identified": identified,
    }
    found = JetProcessor(Reconstruction(tag=tag)).reconstruct(ak.Array([event]), "own")["reco"].jets
    assert (found[f"{tag}_pt"][0], found.pt[0]) == pytest.approx((expected, 120), rel=1e-5)


def test_the_cuts_have_each_tags_defaults_and_the_photons_names():
    def cuts(**given):
        return Settings.checked({"samples": {"a": {"files": "a"}}} | given).selection.learning

    assert (cuts(tag="z").tag_min_pt, cuts(tag="z").tag_max_pt, cuts().tag_max_pt) == (
        100,
        None,
        300,
    )
    assert cuts(selection={"learning": {"photon_min_pt": 80}}).tag_min_pt == 80
    assert cuts(tag="z", selection={"learning": {"tag_min_pt": 350}}).tag_min_pt == 350
    with pytest.raises(InputError, match="highest pT, 300, must be above"):
        cuts(selection={"learning": {"photon_min_pt": 350}})
