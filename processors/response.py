"""Calibrating on half of the events, and measuring the response on the other half."""

import math
from typing import NamedTuple

import awkward as ak
import hist
import numpy as np

from ..core.arrays import Array, numbers, with_columns
from ..core.histograms import Histograms
from ..core.identity import uniform
from ..core.preparation import factor
from ..core.spectra import evened
from .calibration import JetRange, derive_correction, usable

COLUMNS = ["event_id", "jet", "pt", "eta", "phi", "weight", "gen_pt", "truth_pt"]
PT_EDGES = [
    5,
    10,
    15,
    20,
    25,
    30,
    40,
    60,
    80,
    100,
    130,
    160,
    190,
    220,
    260,
    320,
    400,
    600,
    1000,
    2500,
]


class Calibrated(NamedTuple):
    correction: str  # As correctionlib JSON.
    jets: int  # How many derived it.
    profiles: Histograms  # By "SAMPLE/STEP/AXIS", where SAMPLE is an index or "both".


def calibrate(
    samples: list[ak.Array], reference: str, wanted: JetRange, seed: int
) -> Calibrated | None:
    """Derive one correction from all the samples' jets. Returns None if they are too few."""
    samples = [_prepared(jets, reference, seed) for jets in samples]
    both = ak.concatenate(samples)
    if (shared := _derive(both, wanted)) is None:
        return None
    profiles = {}
    axes = response_axes(numbers(both.reference_pt), wanted)
    for name, jets in [("both", both), *enumerate(samples)]:
        steps = {
            "raw": (None, reference),
            "own": (shared if jets is both else _derive(jets, wanted), reference),
            "shared": (shared, reference),
            "truth": (shared, "truth"),
        }
        for step, (correction, against) in steps.items():
            matched, response = _response(jets[~jets.derives], correction, against)
            for axis in axes:
                profiles[f"{name}/{step}/{axis.name}"] = response_profile(
                    matched, response, axis, wanted
                )
    return Calibrated(shared, int(np.sum(usable(both, wanted) & numbers(both.derives))), profiles)


def response_axes(reference_pt: Array, wanted: JetRange) -> list[hist.axis.AxesMixin]:
    """The bins of pT start at the lowest cut, and end where the jets do."""
    highest = max(np.nanquantile(reference_pt, 0.999), 2 * wanted.min_pt)
    edges = [wanted.min_pt, *(edge for edge in PT_EDGES if edge > 1.15 * wanted.min_pt)]
    return [
        hist.axis.Variable(edges[: np.searchsorted(edges, highest) + 1], name="pt"),
        hist.axis.Regular(10, -wanted.max_eta, wanted.max_eta, name="eta"),
        hist.axis.Regular(10, -math.pi, math.pi, name="phi"),
        *([hist.axis.Variable(wanted.centrality, name="centrality")] if wanted.centrality else []),
    ]


def response_profile(
    jets: ak.Array, response: Array, axis: hist.axis.AxesMixin, wanted: JetRange
) -> hist.Hist:
    """Fill the mean and variance of the response, in bins of reference pT, eta or phi."""
    x = numbers(jets["reference_pt" if axis.name == "pt" else axis.name])
    min_pt = 0 if axis.name == "pt" else 1.5 * wanted.min_pt
    rows = numbers((abs(jets.eta) < wanted.max_eta) & (jets.reference_pt > min_pt))
    profile = hist.Hist(axis, storage=hist.storage.WeightedMean())
    return profile.fill(x[rows], sample=response[rows], weight=numbers(jets.weight)[rows])


def _prepared(jets: ak.Array, reference: str, seed: int) -> ak.Array:
    jets = jets[np.lexsort((numbers(jets.jet), numbers(jets.event_id)))]
    weight, reference_pt = numbers(jets.weight), numbers(jets[f"{reference}_pt"])
    pt = np.where(np.isnan(reference_pt), numbers(jets.pt), reference_pt)
    columns = {
        # The response is wanted at each pT. Weights that make a spectrum fall would leave the hard
        # jets with no say, and a sample's unit must not matter either.
        "weight": evened(weight, pt) if len(jets) else weight,
        "reference_pt": jets[f"{reference}_pt"],
        "derives": uniform(numbers(jets.event_id), seed, "calibration") < 0.5,
    }
    return with_columns(jets, columns)


def _derive(jets: ak.Array, wanted: JetRange) -> str | None:
    return derive_correction(jets[usable(jets, wanted) & numbers(jets.derives)], wanted)


def _response(jets: ak.Array, correction: str | None, against: str) -> tuple[ak.Array, Array]:
    """Return the jets that match a jet of the kind `against`, and their pT over its."""
    reference_pt = numbers(jets[f"{against}_pt"])
    matched = with_columns(jets, {"reference_pt": reference_pt})[reference_pt > 0]
    scale = factor(correction, matched) if correction and len(matched) else 1
    return matched, scale * numbers(matched.pt / matched.reference_pt)
