"""The ranges of jet pT, eta and rho in which a model's samples support its results."""

import awkward as ak
import numpy as np

from ..core.arrays import Array, numbers
from ..core.spectra import generator_of, tag_pt

Ranges = dict[str, tuple[float, float]]
RANGE_COLUMNS = ("pt", "eta", "rho")
MARGIN = 0.1  # A value a little beyond the last jet's is no stranger to a network.
RHO_MARGIN = 2.0  # GeV, on top of that.
# A jet is as hard as its tag, or softer by what it lost. So the tags must reach from a little below
# its pT to well above it, or a network can tell the loss from where their spectrum ends.
TAGS_BELOW, TAGS_ABOVE = 1.15, 1.5
SPECTRUM_ENDS = (0.01, 0.99)


def ranges_of(jets: ak.Array) -> Ranges:
    """Return the ranges that these jets fill."""
    pt, eta, rho = (numbers(jets[name]) for name in RANGE_COLUMNS)
    max_eta = (1 + MARGIN) * float(np.abs(eta).max())
    return {
        "pt": _widened(pt, 0),
        "eta": (-max_eta, max_eta),
        "rho": _widened(rho, RHO_MARGIN),
    }


def inside_spectrum(jets: ak.Array) -> Ranges:
    """Narrow the range of pT to what lies well inside every generator's spectrum of tags."""
    ranges, tags, generator = ranges_of(jets), tag_pt(jets), generator_of(jets)
    low, high = ranges["pt"]
    for name in np.unique(generator[~np.isnan(tags)]):
        lowest, highest = np.nanquantile(tags[generator == name], SPECTRUM_ENDS).tolist()
        low, high = max(low, TAGS_BELOW * lowest), min(high, highest / TAGS_ABOVE)
    return ranges | {"pt": (low, high)}


def outside(jets: ak.Array, ranges: Ranges) -> dict[str, Array]:
    """Find the jets that lie outside each range. They count as networks see them, in float32."""
    columns = {name: numbers(jets[name]).astype(np.float32) for name in ranges}
    return {n: (columns[n] < low) | (columns[n] > high) for n, (low, high) in ranges.items()}


def inside(jets: ak.Array, ranges: Ranges) -> Array:
    return ~np.any(list(outside(jets, ranges).values()), axis=0)


def _widened(values: Array, by: float) -> tuple[float, float]:
    return (1 - MARGIN) * float(values.min()) - by, (1 + MARGIN) * float(values.max()) + by
