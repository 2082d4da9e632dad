"""Giving simulated events the data's spectrum of the tag.

At a given jet pT, a harder tag means a jet that has lost more. So a template fits only if its tags
are distributed as the data's are. The plasma leaves the tag alone, so that spectrum can be taken
from all of the data's events, before any cut on the jet.
"""

from collections.abc import Callable

import numpy as np
from scipy.optimize import minimize
from scipy.special import logsumexp

from ..core.arrays import Array
from ..core.roles import TAG_BINS_PER_UNIT
from .fractions import NoResult

MAX_UNCOVERED = 0.1  # Of either's events, below where the other's spectrum starts.
STIFFNESS = 1e-3  # It holds the curvature near 0 where the spectrum is too narrow to tell it.


def spectrum_factor(data: Array, simulated: Array) -> Callable[[Array], Array]:
    """Return a smooth function of the tag's pT, which reweights the simulation to the data.

    Each spectrum is the sum of the events' weights, in narrow bins of ln pT from 1 GeV.
    """
    data, simulated = (own.clip(0) / (own.clip(0).sum() or 1) for own in (data, simulated))
    if not (data.any() and simulated.any()):
        return np.ones_like
    log_pt = (np.arange(len(data)) + 0.5) / TAG_BINS_PER_UNIT
    for own, other, whose in ((data, simulated, "data's"), (simulated, data, "simulation's")):
        start = np.argmax(own.cumsum() > 0.01)
        if other[:start].sum() > MAX_UNCOVERED:
            raise NoResult(
                f"the {whose} tags start only at {np.exp(log_pt[start]):.0f} GeV, so the spectra "
                "cannot be matched; raise selection.classification.tag_min_pt to that"
            )
    filled = log_pt[data > 0]

    def terms(values: Array) -> Array:
        distance = values.clip(filled[0], filled[-1]) - data @ log_pt
        return np.stack([distance, distance**2], axis=1)

    basis = terms(log_pt)

    def cost(sizes: Array) -> float:
        """This is the negative log-likelihood of the data's tags."""
        return (
            logsumexp(basis @ sizes, b=simulated) - data @ basis @ sizes + STIFFNESS * sizes[1] ** 2
        )

    sizes = minimize(cost, np.zeros(2)).x
    return lambda pt: np.exp(np.nan_to_num(terms(np.log(pt)) @ sizes))
