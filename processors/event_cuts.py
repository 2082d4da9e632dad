"""Cuts on whole events: the sample's own, such as a trigger, and the range of centrality."""

from collections.abc import Sequence

import awkward as ak
import numpy as np
from coffea.analysis_tools import PackedSelection

from ..core.arrays import Array, numbers
from ..core.centrality import bin_of
from ..core.events import centrality_of
from ..core.schema import PASSES


def event_cuts(events: ak.Array, centrality: Sequence[float]) -> PackedSelection:
    """Name each cut. The first, `events`, passes all. `centrality` has the bins' edges."""
    cuts = PackedSelection(dtype="uint64")
    cuts.add("events", np.ones(len(events), bool))
    for name in events.fields:
        if name.startswith(PASSES):
            cuts.add(name, numbers(events[name]).astype(bool))
    if centrality:
        # Events that have none, such as pp events that are not embedded, go with every bin.
        own = centrality_of(events)
        cuts.add("centrality", np.isnan(own) | (bin_of(own, centrality) >= 0))
    return cuts


def weight_by_centrality(events: ak.Array, centrality: Sequence[float]) -> Array:
    """Add up the weights of the events that pass, in each bin or, with no bins, in all."""
    passed = events[event_cuts(events, centrality).all()]
    if not centrality:
        return np.array([numbers(passed.weight).sum()])
    index = bin_of(centrality_of(passed), centrality)
    return np.bincount(index + 1, numbers(passed.weight), len(centrality))[1:]
