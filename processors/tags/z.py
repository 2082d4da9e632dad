"""A Z boson, from two muons or two electrons of opposite charge."""

import awkward as ak
import numpy as np

from ...core.arrays import nullable, numbers
from ...core.kinematics import AXIS, to_cartesian, to_polar
from ...core.physics import Reconstruction
from ..isolation import is_lepton
from .base import Tag, without_footprint

Z_MASS = 91.19  # In GeV.


class ZTag(Tag):
    name = "z"

    def take_out(
        self, particles: ak.Array, identified: ak.Array | None, settings: Reconstruction
    ) -> tuple[dict[str, ak.Array], ak.Array]:
        """Of the pairs in the mass window, the one nearest to the Z's mass is taken."""
        given, cuts = particles if identified is None else identified, settings.z
        in_range = (given.pt > cuts.lepton_min_pt) & (abs(given.eta) < cuts.lepton_max_eta)
        pairs = ak.combinations(given[is_lepton(given) & in_range], 2, fields=["one", "other"])
        one, other = pairs.one, pairs.other
        separation = np.cosh(one.eta - other.eta) - np.cos(one.phi - other.phi)
        mass = np.sqrt(2 * one.pt * other.pt * separation)
        passes = (one.pdg_id == -other.pdg_id) & (mass > cuts.min_mass) & (mass < cuts.max_mass)
        best = ak.argmin(abs(mass[passes] - Z_MASS), axis=1, keepdims=True)
        pair = ak.firsts(pairs[passes][best])

        momentum = np.zeros((4, len(pair)))
        for lepton in (pair.one, pair.other):
            polar = [numbers(lepton[name]).astype(float) for name in AXIS]
            momentum += to_cartesian(*polar, np.zeros(len(pair)))
            particles = without_footprint(particles, lepton)
        px, py, pz, _ = momentum
        found = {name: nullable(column) for name, column in to_polar(px, py, pz).items()}
        return found | {"mass": ak.firsts(mass[passes][best])}, particles
