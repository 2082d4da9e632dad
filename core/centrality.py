"""Bins of centrality, in percent."""

from collections.abc import Sequence

import numpy as np

from .arrays import Array

DECILES = tuple(range(0, 101, 10))  # For matching a background to an event, where no bins are set.


def known(centrality: Array) -> Array:
    """Files mark an unknown centrality by a value such as -1. This makes it NaN."""
    return np.where((centrality >= 0) & (centrality <= 100), centrality, np.nan)


def bin_of(centrality: Array, edges: Sequence[float]) -> Array:
    """Return each value's bin. It is -1 for one that is unknown or outside. 100 is in the last."""
    index = np.searchsorted(edges, np.minimum(centrality, np.nextafter(100, 0)), side="right") - 1
    return np.where(index < len(edges) - 1, index, -1)
