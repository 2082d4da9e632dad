"""The histograms, on jets small enough to work by hand."""

import json
import math
import re

import awkward as ak
import hist
import numpy as np
import pytest
import uproot
from helpers import ROOT

from jetquench.core.errors import InputError
from jetquench.core.histograms import read_histograms, write_histograms
from jetquench.core.settings import Settings
from jetquench.plots.curves import Curve, Group
from jetquench.processors.observation import ObservableProcessor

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
        "balance": changes.get("pt", 150.0) / 200,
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
    return ObservableProcessor({"a": 3.0}, BINS).process(
        ak.Array([{"event_id": i} | jet for i, jet in enumerate(jets)])
    )["m"]


def curve(jets, name):
    return Curve.per_jet(filled(jets), name, Group({"a": 1}))


def contents(curve):
    return {
        round(low, 2): value * width
        for low, value, width in zip(
            curve.edges, np.nan_to_num(curve.values), np.diff(curve.edges), strict=False
        )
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
        if not name.endswith(("_cross", "_covariance")):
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


def test_errors_allow_for_the_jets_of_one_event_in_any_class():
    rng = np.random.default_rng(0)
    alone = [jet(pt=pt, event_id=i) for i, pt in enumerate(rng.uniform(100, 250, 60))]
    twins = [
        *alone,
        *(j | {"quenching": {"m": [10.0, 50.0, None][i % 3]}} for i, j in enumerate(alone)),
    ]
    np.testing.assert_allclose(curve(twins, "x").errors, curve(alone, "x").errors)


def test_the_manuals_rebinning_gives_the_errors_of_the_wider_bins(tmp_path, monkeypatch):
    rng = np.random.default_rng(0)
    jets = [
        jet(
            weight=rng.uniform(0.5, 2),
            particles=[track(1.0, 0.0, r) for r in rng.uniform(0, 1, count)],
        )
        for count in rng.choice([1, 40], 100)
    ]
    medium = ObservableProcessor({"medium": 3.0}, BINS).process(
        ak.Array([j | {"event_id": i, "sample": "medium"} for i, j in enumerate(jets)])
    )
    write_histograms(tmp_path / "out/histograms/reco/lstm", medium["m"])
    monkeypatch.chdir(tmp_path)
    names = {}
    exec(re.search(r"(?s)```python\n(.*?)```", (ROOT / "docs/outputs.md").read_text())[1], names)
    monkeypatch.setitem(BINS, "profile", BINS["profile"].changed(count=5))
    direct = curve(jets, "profile")
    np.testing.assert_allclose(
        [names["mean"], names["error"]], 0.2 * np.array([direct.values, direct.errors])
    )


def test_root_and_json_keep_the_flow_bins_and_json_is_strict(tmp_path):
    histograms = filled([jet(pt=500.0, quenching={"m": None}), jet(pt=150.0)])
    profile = hist.Hist.new.Reg(3, 0, 3).WeightedMean().fill([0.5, 7, 7], sample=[1, 2, 4])
    write_histograms(tmp_path / "stored", histograms | {"mean": profile})
    json.loads((tmp_path / "stored.json").read_text(), parse_constant=pytest.fail)
    assert read_histograms(tmp_path / "stored.json")["x"].sum(flow=True).value == 2
    with uproot.open(tmp_path / "stored.root") as file:
        expected = histograms["x"]["a", "nominal", :, :].values(flow=True)
        assert file["x/a/nominal"].values(flow=True).tolist() == expected.tolist()
        assert expected[-1, -1] == 1
        assert file["mean"].values(flow=True).tolist() == [0, 1, 0, 0, 3]


def test_the_default_bins_follow_the_jets():
    given = {"samples": {"a": {"files": "a"}}, "jets": {"radius": 0.6, "surroundings": 0.7}}
    bins = Settings.checked(given | {"grooming": {"z_cut": 0.02}}).all_bins
    assert (bins["r_g"].high, bins["profile"].high, bins["z_g"].low) == (0.6, 0.7, 0.02)
    with pytest.raises(InputError, match="jets.surroundings ends at 0.7"):
        Settings.checked(given | {"binning": {"profile": {"count": 5, "low": 0, "high": 1}}})
