"""The plain observables of a jet, which a network has to beat."""

import awkward as ak
import numpy as np

from ..core.arrays import Array, flat, numbers, offsets_of
from ..core.kinematics import wrap


def plain_shapes(jets: ak.Array) -> dict[str, Array]:
    """Return the girth, pTD, multiplicity and leading share of each jet's constituents."""
    particles, inside = jets.particles, flat(jets.particles.constituent).astype(bool)
    jet = np.repeat(np.arange(len(jets)), np.diff(offsets_of(particles)))[inside]
    pt, eta, phi = (flat(particles[name])[inside] for name in ("pt", "eta", "phi"))
    distance = np.hypot(eta - numbers(jets.eta)[jet], wrap(phi - numbers(jets.phi)[jet]))
    share = pt / np.bincount(jet, pt, len(jets))[jet]
    leading = np.zeros(len(jets))
    np.maximum.at(leading, jet, share)
    shapes = {
        "jet_girth": np.bincount(jet, share * distance, len(jets)),
        "jet_ptd": np.sqrt(np.bincount(jet, share**2, len(jets))),
        "jet_leading_share": leading,
    }
    multiplicity = np.bincount(jet, minlength=len(jets)).astype(np.int32)
    return {name: values.astype(np.float32) for name, values in shapes.items()} | {
        "jet_multiplicity": multiplicity
    }
