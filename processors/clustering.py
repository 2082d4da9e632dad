"""Anti-kT jets, from FastJet."""

import awkward as ak
import fastjet
import numpy as np

from ..core.errors import InputError
from ..core.kinematics import to_cartesian, to_polar
from ..core.lists import Lists
from .given import given_particles

MAX_ETA = 100  # Beyond it is the beam line, where a jet has no meaning and pz overflows.

fastjet._swig.ClusterSequence.set_fastjet_banner_stream(None)  # It would go to stdout.


def find_jets(particles: ak.Array, min_pt: float = 20.0, radius: float = 0.4) -> ak.Array:
    """Each event's anti-kT jets, hardest first: pt, eta, phi, mass and constituents."""
    if not (0 < radius <= 10 and min_pt >= 0):
        raise InputError(f"need 0 < radius <= 10 and min_pt >= 0, got {radius} and {min_pt}")
    lists = given_particles(particles)
    jets, members = cluster(lists, min_pt, radius)
    constituents = lists.gather(members.offsets, members["row"])
    return jets.replace(constituents=constituents.to_awkward()).to_awkward()


def cluster(particles: Lists, min_pt: float, radius: float) -> tuple[Lists, Lists]:
    """The jets of each event, and for each jet the rows of `particles` that it holds."""
    pt, eta, phi, mass = particles.momenta()
    inputs = (
        particles.only().replace(row=np.arange(len(pt))).filter((pt > 0) & (abs(eta) < MAX_ETA))
    )
    momenta = to_cartesian(*(column[inputs["row"]] for column in (pt, eta, phi, mass)))
    # FastJet's binding reads the flat buffers, so it must get them packed.
    packed = Lists(inputs.offsets, dict(zip(("px", "py", "pz", "E"), momenta, strict=True)))
    sequence = fastjet.ClusterSequence(
        packed.to_awkward("Momentum4D"), fastjet.JetDefinition(fastjet.antikt_algorithm, radius)
    )
    index = sequence.constituent_index(min_pt)
    jets = Lists.from_counts(ak.to_numpy(ak.num(index)), {})
    members = Lists.from_counts(ak.to_numpy(ak.flatten(ak.num(index, axis=2))), {})
    rows = ak.to_numpy(ak.ravel(index)) + members.repeat(jets.repeat(inputs.offsets[:-1]))

    px, py, pz, energy = (members.sum(component[rows]) for component in momenta)
    jet_mass = np.sqrt(np.maximum(energy**2 - px**2 - py**2 - pz**2, 0))
    jets = jets.replace(**to_polar(px, py, pz), mass=jet_mass)
    hardest_first = np.lexsort((-jets["pt"], jets.parents))
    members = members.replace(row=inputs["row"][rows])
    return jets.gather(jets.offsets, hardest_first), members.take(hardest_first)
