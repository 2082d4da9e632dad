"""Which plain observables account for a score, and what is left."""

from typing import Any

import awkward as ak
import numpy as np
from scipy import special

from ..core.arrays import numbers, with_columns
from ..core.schema import PLAIN_OBSERVABLES
from ..core.spectra import flat_in_tag
from .baselines import fitted_by_trees
from .metrics import matched_auc

CANDIDATES = PLAIN_OBSERVABLES | {"rho": "ρ"}


def account_for_score(jets: ak.Array) -> dict[str, Any]:
    """Fit the score's logit with trees, and add at each step the observable that helps most.

    A share is that of the logit's variance, over these jets with no weights, which the trees
    predict on jets that they never saw.
    """
    logit = special.logit(numbers(jets.score).clip(1e-6, 1 - 1e-6))
    chosen: list[str] = []
    alone: dict[str, float] = {}
    steps = []
    while left := [name for name in CANDIDATES if name not in chosen]:
        fits = {name: fitted_by_trees(jets, logit, [*chosen, name]) for name in left}
        shares = {
            n: float(1 - np.var(logit - fit) / (np.var(logit) or 1)) for n, fit in fits.items()
        }
        alone, best = alone or shares, max(shares, key=lambda name: shares[name])
        chosen.append(best)
        steps.append({"name": CANDIDATES[best], "alone": alone[best], "together": shares[best]})
    parts = {
        "The score": logit,
        "What they account for": fits[best],
        "What is left": logit - fits[best],
    }
    labelled = ~np.isnan(numbers(jets.label))
    if not labelled.any():
        return {"jets": len(jets), "steps": steps, "auc": {}}
    own = with_columns(jets[labelled], {"weight": flat_in_tag(jets[labelled])})
    found = {n: matched_auc(with_columns(own, {"score": v[labelled]})) for n, v in parts.items()}
    return {"jets": len(jets), "steps": steps, "auc": {n: auc for n, auc in found.items() if auc}}
