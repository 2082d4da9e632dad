"""The histograms, on jets small enough to work by hand."""

import math

import awkward as ak
import numpy as np
import pytest

from jetquench.core.settings import Settings
from jetquench.plots.curves import Curve, Group
from jetquench.processors import ObservableProcessor

BINS = Settings(samples={"a": {"files": "a"}}).all_bins


def track(pt, eta, phi):
    return {"pt": pt, "eta": eta, "phi": phi, "kind": 0}


def jet(**changes):
    step = {"z": 0.22, "delta_r": 0.13, "kt": 3.0, "mass": 12.0}
    return {
        "sample": "a",
        "weight": 1.0,
        "learning": True,
        "classification": True,
        "score": {"m": 0.9},
        "quenching": {"m": 10.0},
        "pt": 150.0,
        "eta": 0.0,
        "phi": 0.0,
        "photon_pt": 200.0,
        "away_phi": math.pi / 2,
        "truth_pt": 150.0,
        "truth_eta": 0.0,
        "truth_phi": 0.0,
        "sequence": [step],
        "splittings": [step],
        "particles": [
            track(30.0, 0.0, 0.15),
            track(2.0, 0.55, 0.0),
            track(9.0, 0.0, 0.0) | {"kind": 1},
        ],
        "away_tracks": [track(0.5, 0.0, math.pi / 2 + 0.55), track(7.0, 0.0, math.pi / 2 - 0.55)],
        "truth_tracks": [track(30.0, 0.0, 0.15)],
        "truth_away_tracks": [track(1.0, 0.0, math.pi / 2 + 0.15)],
    } | changes


def filled(jets):
    return ObservableProcessor(["a"], BINS).process(ak.Array(jets))["m"]


def curve(jets, name):
    return Curve.per_jet(filled(jets), name, Group(["a"]))


def contents(curve):
    return {
        round(low, 2): value * width
        for low, value, width in zip(curve.edges, curve.values, np.diff(curve.edges), strict=False)
        if value
    }


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("z_g", {0.2: 1}),
        ("x", {0.7: 1}),
        ("imbalance", {0.2: 1}),
        ("xi", {1.5: 1}),  # ln(150 / (30 cos 0.15)) is 1.62, and the other track is outside R.
        ("profile", {0.1: 30, 0.5: 2}),
        ("profile_corrected", {0.1: 30, 0.5: 1}),
        ("profile_truth", {0.1: 28}),
    ],
)
def test_one_jet_by_hand(name, expected):
    assert contents(curve([jet()], name)) == pytest.approx(expected)


def test_a_ring_is_divided_by_its_share_inside_the_tracker():
    # The edge at 2.5 is half a radius away, which cuts off a third of the ring.
    edge = jet(eta=2.075, particles=[track(2.0, 2.075, 0.85)])
    assert contents(curve([edge], "profile_corrected")) == pytest.approx({0.8: 3})


def test_each_class_gets_its_own_jets():
    histogram = filled([jet(quenching={"m": level}) for level in (0.0, 19.9, 20.0, 100.0)])["x"]
    assert histogram.project("quenching").values().tolist() == [2, 1, 0, 0, 1]


def test_each_jet_twice_at_half_the_weight_gives_the_same_contents():
    jets = [jet(pt=pt, weight=pt / 100, quenching={"m": pt / 3}) for pt in (110.0, 150.0, 240.0)]
    whole, halves = filled(jets), filled([j | {"weight": j["weight"] / 2} for j in jets] * 2)
    for name in whole:
        if not name.endswith("_cross"):
            np.testing.assert_allclose(halves[name].values(), whole[name].values())


def test_errors_allow_for_tracks_of_one_jet():
    rng = np.random.default_rng(0)
    counts, weights = rng.choice([1, 20], 200), rng.uniform(0.5, 2, 200)
    jets = [
        jet(weight=w, particles=[track(1.0, 0.0, 0.35)] * n)
        for n, w in zip(counts, weights, strict=True)
    ]
    resampled = [
        np.average(counts[rows], weights=weights[rows])
        for rows in rng.integers(200, size=(3000, 200))
    ]
    assert curve(jets, "profile").errors[3] * 0.1 == pytest.approx(np.std(resampled), rel=0.05)
