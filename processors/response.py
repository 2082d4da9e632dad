"""Calibrating on half of the events, and measuring the response on the other half."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import awkward as ak
import hist
import numpy as np

from ..core.arrays import Array, numbers, with_columns
from ..core.histograms import Histograms
from ..core.identity import uniform
from .calibration import derive_correction, factor, usable

COLUMNS = ["event_id", "jet", "pt", "eta", "phi", "weight", "gen_pt", "truth_pt"]
RESPONSE_AXES = {
    "pt": hist.axis.Variable([40, 60, 80, 100, 130, 160, 190, 220, 260, 320, 400, 600], name="pt"),
    "eta": hist.axis.Regular(10, -2, 2, name="eta"),
    "phi": hist.axis.Regular(10, -math.pi, math.pi, name="phi"),
}


class Calibrated(NamedTuple):
    correction: str  # As correctionlib JSON.
    jets: int  # How many derived it.
    profiles: Histograms  # By "SAMPLE/STEP/AXIS", where SAMPLE is an index or "both".


def calibrate(samples: list[ak.Array], reference: str, seed: int) -> Calibrated | None:
    """Derive one correction from all the samples' jets. Returns None if they are too few."""
    samples = [_prepared(jets, reference, seed) for jets in samples]
    both = ak.concatenate(samples)
    if (shared := _derive(both)) is None:
        return None
    profiles = dict(_profiles("both", both, shared, shared, reference))
    for index, jets in enumerate(samples):
        profiles |= _profiles(str(index), jets, _derive(jets), shared, reference)
    return Calibrated(shared, int(np.sum(usable(both) & numbers(both.derives))), profiles)


def response_profile(jets: ak.Array, response: Array, versus: str) -> hist.Hist:
    """Fill the mean and variance of the response, in bins of reference pT, eta or phi."""
    profile = hist.Hist(RESPONSE_AXES[versus], storage=hist.storage.WeightedMean())
    x = numbers(jets["reference_pt" if versus == "pt" else versus])
    rows = numbers((abs(jets.eta) < 2) & (jets.reference_pt > (0 if versus == "pt" else 60)))
    return profile.fill(x[rows], sample=response[rows], weight=numbers(jets.weight)[rows])


def _prepared(jets: ak.Array, reference: str, seed: int) -> ak.Array:
    jets = jets[np.lexsort((numbers(jets.jet), numbers(jets.event_id)))]
    weight = numbers(jets.weight)
    columns = {
        # Each sample counts as its number of jets, whatever unit its weights have.
        "weight": weight / (np.abs(weight).mean() if len(jets) else 1),
        "reference_pt": jets[f"{reference}_pt"],
        "derives": uniform(numbers(jets.event_id), seed, "calibration") < 0.5,
    }
    return with_columns(jets, columns)


def _derive(jets: ak.Array) -> str | None:
    return derive_correction(jets[usable(jets) & numbers(jets.derives)])


def _profiles(
    sample: str, jets: ak.Array, own: str | None, shared: str, reference: str
) -> Iterator[tuple[str, hist.Hist]]:
    tested = jets[~jets.derives]
    steps = {
        "raw": (None, reference),
        "own": (own, reference),
        "shared": (shared, reference),
        "truth": (shared, "truth"),
    }
    for step, (correction, against) in steps.items():
        reference_pt = numbers(tested[f"{against}_pt"])
        matched = with_columns(tested, {"reference_pt": reference_pt})[reference_pt > 0]
        response = numbers(matched.pt / matched.reference_pt)
        if correction and len(matched):
            response = response * factor(correction, matched)
        for versus in RESPONSE_AXES:
            yield f"{sample}/{step}/{versus}", response_profile(matched, response, versus)
