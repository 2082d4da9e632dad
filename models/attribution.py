"""What raised a jet's score: how far its logit falls when a part of the jet is taken away."""

import numpy as np

from ..core.arrays import Array
from .data import PER_JET, Features, JetDataset
from .ensemble import Ensemble


def effects(ensemble: Ensemble, jet: JetDataset, name: str, removed: Array) -> Array:
    """Return the effect of each part of one of the jet's inputs, by its own fold's networks.

    `removed` has a row for each part, which marks its particles, its splittings or its entries of
    the excess. The jet's own pT and mass stay as they are.
    """
    kept = np.vstack([np.ones(removed.shape[1], bool), ~removed])
    copies, rows = jet.take(np.zeros(len(kept), int)), jet.inputs[name].packed().rows
    if name in PER_JET:
        copies.inputs[name] = Features.of(np.ones(len(kept), int), rows * kept)
    else:
        copies.inputs[name] = Features.of(kept.sum(axis=1), rows[kept.nonzero()[1]])
    logits = ensemble.out_of_sample(copies).scores[:, 0].double().logit(1e-7).numpy()
    return logits[0] - logits[1:]
