"""Decaying pi0. JEWEL leaves them whole and Angantyr does not, which would mark the signal."""

import awkward as ak
import numpy as np

from ..core.arrays import Array, flat, jagged, with_columns
from ..core.identity import derive, uniform
from ..core.kinematics import TWO_PI, Momenta, to_cartesian, to_polar

PI0_MASS = 0.1349768


def decay_pi0(particles: ak.Array, event_id: Array, seed: int) -> ak.Array:
    """Replace each pi0 by two photons, isotropic in its rest frame, at the nominal mass."""
    is_pi0 = particles.pdg_id == 111
    pions = ak.to_packed(particles[is_pi0])
    offsets, pt, eta, phi, _ = Momenta.of(pions)
    four_momentum = to_cartesian(pt, eta, phi, np.full(len(pt), PI0_MASS))
    momentum, energy = four_momentum[:3], four_momentum[3]

    identity = derive(np.repeat(event_id, np.diff(offsets)), flat(ak.local_index(pions, axis=1)))
    cosine = 2 * uniform(identity, seed, "pi0 polar") - 1
    azimuth = TWO_PI * uniform(identity, seed, "pi0 azimuth")
    sine = np.sqrt(1 - cosine**2)
    at_rest = PI0_MASS / 2 * np.stack([sine * np.cos(azimuth), sine * np.sin(azimuth), cosine])
    along = (at_rest * momentum).sum(axis=0) / (PI0_MASS * (energy + PI0_MASS))
    boosted = at_rest + momentum * (along + 0.5)

    def photons(px: Array, py: Array, pz: Array) -> ak.Array:
        columns = to_polar(px, py, pz)
        columns |= {"mass": np.zeros(len(pt)), "pdg_id": np.full(len(pt), 22, np.int32)}
        return with_columns(pions, {name: jagged(offsets, c) for name, c in columns.items()})

    parts = [ak.to_packed(particles[~is_pi0]), photons(*boosted), photons(*momentum - boosted)]
    return ak.to_packed(ak.concatenate(parts, axis=1))
