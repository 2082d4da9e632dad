"""The count of soft particles around a jet, against a plain count and a background that flows."""

import awkward as ak
import numpy as np
import pytest

from jetquench.core.schema import EXCESS_PT_EDGES, EXCESS_RINGS
from jetquench.processors import Modulation
from jetquench.processors.kernels.excess import soft_excess


def excess_of(particles, eta, phi, modulation=None, max_eta=3.0):
    jets = ak.zip({"row": np.arange(len(particles)), "eta": eta, "phi": phi})
    found = soft_excess(particles, jets, modulation or Modulation.flat(len(jets)), max_eta)
    return found.to_numpy().reshape(len(jets), len(EXCESS_RINGS), 2, len(EXCESS_PT_EDGES))


def test_with_no_background_it_counts_by_ring_charge_and_pt():
    particles = ak.Array(
        [
            [
                {"pt": 1.0, "eta": 0.5, "phi": 3.1, "kind": 0},
                {"pt": 3.0, "eta": 0.5, "phi": -2.9, "kind": 2},  # Across the seam in phi.
                {"pt": 3.5, "eta": 0.9, "phi": 3.0, "kind": 1},
                {"pt": 50.0, "eta": 0.5, "phi": 3.0, "kind": 0},  # Too hard.
                {"pt": 1.0, "eta": 1.9, "phi": 3.0, "kind": 0},  # Too far.
            ]
        ]
    )
    [found] = excess_of(particles, 0.5, 3.0)
    assert found[0, 0, 0] == 1
    assert found[2, 1, 2] == 2
    assert found.sum() == 3


def test_a_background_that_flows_and_ends_leaves_no_excess():
    rng, events, count, v2 = np.random.default_rng(0), 300, 12_000, 0.15
    phi = rng.uniform(-np.pi, np.pi, (events, count))
    columns = {"pt": 1.0, "eta": rng.triangular(-3, 0, 3, phi.shape), "phi": phi, "kind": 0}
    kept = rng.uniform(0, 1 + 2 * v2, phi.shape) < 1 + 2 * v2 * np.sin(2 * phi)
    particles = ak.to_packed(ak.from_regular(ak.zip(columns))[ak.from_regular(kept)])
    flow = Modulation.flat(events)
    flow.sines[:, 0] = 2 * v2
    in_plane = {"eta": 0.8, "phi": np.pi / 4, "max_eta": 1.5}
    found = excess_of(particles, **in_plane, modulation=flow)[..., 0, 0]
    assert found.mean(axis=0) == pytest.approx(0, abs=0.25)
    assert found.std(axis=0) == pytest.approx(1, abs=0.2)
    assert excess_of(particles, **in_plane)[:, 2, 0, 0].mean() > 2
