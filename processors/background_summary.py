"""The paper's Fig. 1 and Table 1: how busy the background events are."""

import math
from typing import Any

import awkward as ak
import hist
import numpy as np

from ..core.arrays import Array, numbers
from ..core.weights import mean

BATCH_EVENTS = 1000


def summarise(events: ak.Array, weight: Array, max_eta: float) -> tuple[hist.Hist, dict[str, Any]]:
    """Return rho against multiplicity, and means with their errors. Here rho is pT over area."""
    sums = []
    for start in range(0, len(events), BATCH_EVENTS):
        particles = events[start : start + BATCH_EVENTS]
        pt = ak.values_astype(particles.pt[abs(particles.eta) < max_eta], np.float64)
        sums.append([numbers(ak.num(pt)), numbers(ak.sum(pt, axis=1))])
    count, sum_pt = np.concatenate(sums, axis=1)
    values = {
        "multiplicity": count,
        "dn_deta": count / (2 * max_eta),
        "mean_pt": sum_pt / np.maximum(count, 1),
        "rho": sum_pt / (4 * math.pi * max_eta),
    }
    axes = [
        hist.axis.Regular(40, 0.95 * values[name].min(), 1.05 * values[name].max() + 1, name=name)
        for name in ("multiplicity", "rho")
    ]
    means = {name: mean(of_events, weight) for name, of_events in values.items()}
    histogram = hist.Hist(*axes).fill(count, values["rho"], weight=weight / weight.mean())
    return histogram, {"events": len(count), **means}
