"""From centrality to impact parameter, for Angantyr's PbPb collisions at 5.02 TeV.

An event's centrality is the percentage of inelastic collisions with a smaller impact parameter.
"""

import numpy as np

# The chance that two nuclei collide falls from 1 to 0 like a Fermi function. These lengths, in fm,
# were fitted to the share of Angantyr's tries that gave an event, at 14 to 17 fm. They make the
# inelastic cross section 7.3 b.
HALF_COLLIDE, EDGE_WIDTH = 15.25, 0.57
LARGEST = 19.0  # Beyond it lie 0.01% of the collisions, and each takes a thousand tries.


def impact_parameter(centrality: float) -> float:
    """Return the impact parameter in fm, for a centrality in percent."""
    edges = np.linspace(0, LARGEST, 2001)
    middles = (edges[1:] + edges[:-1]) / 2
    chance = 1 / (1 + np.exp((middles - HALF_COLLIDE) / EDGE_WIDTH))
    cross_section = np.append(0, np.cumsum(chance * np.pi * np.diff(edges**2)))
    return float(np.interp(centrality / 100, cross_section / cross_section[-1], edges))
