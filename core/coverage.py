"""How far in eta a background or a detector reaches, judged from its soft particles."""

import math
from typing import Self

import numpy as np

from .arrays import Array
from .schema import MAX_SIGNAL_RHO

SOFT_PT = 2.0  # In GeV.
BIN_WIDTH, MAX_ETA = 0.05, 6.0
BINS = round(MAX_ETA / BIN_WIDTH)  # On each side.
CENTRAL_ETA = 2.5
# An edge is where the soft pT falls to this share, from one stretch of eta to all beyond it.
EDGE_DROP, STRETCH_BINS = 0.1, 5
MIN_PARTICLES = 30  # With fewer in the stretch before it, a fall may be chance.
PHI_SECTORS = 12


class SoftProfile:
    """Adds up soft particles in bins of eta and in sectors of phi."""

    def __init__(self) -> None:
        self.events = 0
        self.counts, self.pt = np.zeros(2 * BINS), np.zeros(2 * BINS)
        self.by_sector = np.zeros(PHI_SECTORS)

    def add(self, events: int, pt: Array, eta: Array, phi: Array) -> Self:
        """Add the particles of some events. A thermal momentum is given with a negative pT."""
        self.events += events
        soft = np.flatnonzero((np.abs(pt) < SOFT_PT) & (np.abs(eta) < MAX_ETA - BIN_WIDTH))
        index = (eta[soft] / BIN_WIDTH + BINS).astype(int)
        self.counts += np.bincount(index, minlength=2 * BINS)
        self.pt += np.bincount(index, pt[soft], 2 * BINS)
        sector = np.floor(phi[soft] * (PHI_SECTORS / math.tau)).astype(int) % PHI_SECTORS
        self.by_sector += np.bincount(sector, minlength=PHI_SECTORS)
        return self

    @property
    def max_eta(self) -> float:
        """The |eta| out to which both sides are covered. It is `MAX_ETA` if no edge shows."""
        sides = (slice(BINS, None), slice(BINS - 1, None, -1))
        edges = [_edge(self.counts[side], self.pt[side]) for side in sides]
        if self._density_within(min(edges)) <= MAX_SIGNAL_RHO:
            # Without a background, a few jets can look like an edge, unless nothing lies beyond.
            beyond = np.abs(np.arange(-BINS, BINS) + 0.5) * BIN_WIDTH > max(edges) + BIN_WIDTH
            return MAX_ETA if self.counts[beyond].any() or max(edges) == MAX_ETA else min(edges)
        filled = [self.counts[side].sum() for side in sides]
        return 0.0 if min(filled) < EDGE_DROP * max(filled) else min(edges)

    @property
    def covers_all_phi(self) -> bool:
        """It is judged well only for events that hold a background."""
        typical = self.by_sector.max()
        return bool(typical < MIN_PARTICLES or self.by_sector.min() > EDGE_DROP * typical)

    @property
    def density(self) -> float:
        """The soft pT per event and unit area, in GeV, in the central part of what is covered."""
        return self._density_within(self.max_eta or MAX_ETA)

    def _density_within(self, max_eta: float) -> float:
        reach = round(min(max_eta, CENTRAL_ETA) / BIN_WIDTH)
        area = 2 * reach * BIN_WIDTH * math.tau
        return float(self.pt[BINS - reach : BINS + reach].sum() / max(self.events, 1) / area)


def _edge(counts: Array, pt: Array) -> float:
    """Find the edge on one side. The bins run outwards."""
    stretches = np.convolve(np.abs(pt), np.ones(STRETCH_BINS))[STRETCH_BINS - 1 :]
    for end in range(STRETCH_BINS, BINS):
        before = slice(end - STRETCH_BINS, end)
        level = np.abs(pt[before]).sum()
        if counts[before].sum() >= MIN_PARTICLES and stretches[end:].max() < EDGE_DROP * level:
            # The last bin may be only partly covered.
            partial = abs(pt[end]) > level / STRETCH_BINS / 4
            return round((end + partial) * BIN_WIDTH, 2)
    return MAX_ETA
