"""Anti-kT jets, from FastJet."""

import itertools
from typing import NamedTuple

import awkward as ak
import fastjet
import numpy as np

from ...core.arrays import Array, flat, jagged, offsets_from, offsets_of, with_columns
from ...core.kinematics import Momenta, to_cartesian, to_polar

MAX_ETA = 100  # Beyond it is the beam line, where a jet has no meaning and pz overflows.
NO_JET = -1
BATCH_PARTICLES = 16_000  # FastJet keeps a batch's history, and so much stays in the cache.

fastjet._swig.ClusterSequence.set_fastjet_banner_stream(None)  # It would go to stdout.


class Clustering(NamedTuple):
    particles: ak.Array  # Of each event. Their new field `jet` is the rank of the jet they are in.
    jets: ak.Array  # Of each event, hardest first: pt, eta, phi, mass and constituents.


def cluster(particles: ak.Array, min_pt: float, radius: float) -> Clustering:
    offsets, pt, eta, phi, mass = Momenta.of(particles)
    usable = np.flatnonzero((pt > 0) & (abs(eta) < MAX_ETA))
    momenta = to_cartesian(pt[usable], eta[usable], phi[usable], mass[usable])
    jet_offsets, member_offsets, members = _anti_kt(
        np.searchsorted(usable, offsets), momenta, min_pt, radius
    )

    jet_count = jet_offsets[-1]
    jet_of_member = np.repeat(np.arange(jet_count), np.diff(member_offsets))
    px, py, pz, energy = (np.bincount(jet_of_member, p[members], jet_count) for p in momenta)
    columns = to_polar(px, py, pz)
    columns["mass"] = np.sqrt(np.maximum(energy**2 - px**2 - py**2 - pz**2, 0))
    constituents = jagged(member_offsets, ak.flatten(particles)[usable[members]])

    first_of_event = np.repeat(jet_offsets[:-1], np.diff(jet_offsets))
    order = np.lexsort((-columns["pt"], first_of_event))
    rank = np.full(len(pt), NO_JET, np.int32)
    rank[usable[members]] = (np.argsort(order) - first_of_event)[jet_of_member]
    hardest_first = {name: column[order] for name, column in columns.items()}
    return Clustering(
        with_columns(particles, {"jet": jagged(offsets, rank)}),
        jagged(jet_offsets, hardest_first | {"constituents": constituents[order]}),
    )


def _anti_kt(
    offsets: Array, momenta: Array, min_pt: float, radius: float
) -> tuple[Array, Array, Array]:
    """Return the offsets of each event's jets and of each jet's members, and the members' rows."""
    definition = fastjet.JetDefinition(fastjet.antikt_algorithm, radius)
    firsts = np.flatnonzero(np.diff(offsets[:-1] // BATCH_PARTICLES, prepend=-1))
    jet_counts, member_counts, members = [], [], []
    for first, last in itertools.pairwise([0, *firsts[1:], len(offsets) - 1]):
        own = offsets[first : last + 1]
        # FastJet's binding reads the flat buffers, so it must get them packed.
        columns = dict(zip(("px", "py", "pz", "E"), momenta[:, own[0] : own[-1]], strict=True))
        inputs = ak.with_name(jagged(own - own[0], columns), "Momentum4D")
        in_event = fastjet.ClusterSequence(inputs, definition).constituent_index(min_pt)
        in_jet = ak.Array(in_event.layout.content)
        jet_counts.append(np.diff(offsets_of(in_event)))
        member_counts.append(np.diff(offsets_of(in_jet)))
        members.append(flat(in_jet))
    jet_offsets, member_offsets = (
        offsets_from(np.concatenate(counts)) for counts in (jet_counts, member_counts)
    )
    first_row = np.repeat(offsets[:-1], np.diff(member_offsets[jet_offsets]))
    return jet_offsets, member_offsets, np.concatenate(members) + first_row
