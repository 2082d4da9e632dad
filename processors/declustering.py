"""The splittings along a jet's harder branch, in its Cambridge/Aachen tree.

FastJet's Python helpers give neither z nor the mass of each step, and only for exclusive jets.
"""

import math
from typing import Any

import awkward as ak
import numpy as np

from ..core.errors import InputError
from ..core.kinematics import TWO_PI, Array, kernel, to_cartesian, wrap
from ..core.lists import Lists
from ..core.physics import Grooming
from ..core.schema import STEP


def splittings(jets: ak.Array) -> ak.Array:
    """Every step of each jet, ungroomed and widest first: z, delta_r, kt and mass."""
    if "constituents" not in jets.fields:
        raise InputError("the jets have no field 'constituents'")
    if isinstance(jets, ak.Record):
        return splittings(ak.Array([jets]))[0]

    def per_jet(layout: ak.contents.Content, **_: Any) -> ak.contents.Content | None:
        if layout.is_list and layout.purelist_depth == 2:
            return decluster(Lists.from_awkward(ak.Array(layout))).to_awkward().layout
        return None

    return ak.transform(per_jet, ak.to_packed(jets.constituents))


def soft_drop(steps: ak.Array, z_cut: float = 0.1, beta: float = 0.0, r0: float = 0.4) -> ak.Array:
    """The steps with z > z_cut (delta_r / r0)^beta. The first gives z_g, R_g and m_g."""
    return steps[survives(steps, Grooming.checked({"z_cut": z_cut, "beta": beta, "r0": r0}))]


def survives(steps: ak.Array | Lists, grooming: Grooming) -> Any:
    return steps["z"] > grooming.z_cut * (steps["delta_r"] / grooming.r0) ** grooming.beta


def decluster(constituents: Lists) -> Lists:
    pt = constituents.momenta()[0]
    constituents = constituents.filter(pt > 0)
    counts, steps = _walk_trees(constituents.offsets, to_cartesian(*constituents.momenta()))
    return Lists.from_counts(counts, dict(zip(STEP, steps.T.copy(), strict=True)))


@kernel
def _walk_trees(offsets: Array, momenta: Array) -> tuple[Array, Array]:
    counts = np.zeros(len(offsets) - 1, np.int64)
    steps, total = np.empty((offsets[-1], len(STEP))), 0
    for jet in range(len(counts)):
        size = offsets[jet + 1] - offsets[jet]
        if size < 2:
            continue
        nodes, children = _tree(momenta[:, offsets[jet] : offsets[jet + 1]])
        node = len(nodes) - 1
        while node >= size:
            hard, soft = children[node, 0], children[node, 1]
            hard_pt = math.hypot(nodes[hard, 0], nodes[hard, 1])
            soft_pt = math.hypot(nodes[soft, 0], nodes[soft, 1])
            if hard_pt < soft_pt:
                hard, soft, hard_pt, soft_pt = soft, hard, soft_pt, hard_pt
            delta_r = math.hypot(
                math.asinh(nodes[hard, 2] / hard_pt) - math.asinh(nodes[soft, 2] / soft_pt),
                wrap(_azimuth(nodes[hard]) - _azimuth(nodes[soft])),
            )
            px, py, pz, energy = nodes[node]
            mass = math.sqrt(max((energy + pz) * (energy - pz) - px**2 - py**2, 0.0))
            steps[total] = soft_pt / (hard_pt + soft_pt), delta_r, soft_pt * delta_r, mass
            counts[jet] += 1
            total += 1
            node = hard
    return counts, steps[:total]


@kernel
def _azimuth(momentum: Array) -> float:
    return math.atan2(momentum[1], momentum[0])


@kernel
def _rapidity(momentum: Array) -> float:
    px, py, pz, energy = momentum
    transverse_mass = math.sqrt(max((energy + pz) * (energy - pz), px**2 + py**2))
    return math.copysign(math.log((energy + abs(pz)) / transverse_mass), pz)


@kernel
def _tree(momenta: Array) -> tuple[Array, Array]:
    """Merge the closest pair in (y, phi) until one is left. Leaves come first, the root last."""
    size = momenta.shape[1]
    nodes, children = np.empty((2 * size - 1, 4)), np.empty((2 * size - 1, 2), np.int64)
    nodes[:size] = momenta.T
    # Slot i < size holds a node that is not yet merged, and the closest of the slots before it.
    held, closest, distance = np.arange(size), np.zeros(size, np.int64), np.empty(size)
    y, phi = np.empty(size), np.empty(size)
    for slot in range(size):
        y[slot], phi[slot] = _rapidity(nodes[slot]), _azimuth(nodes[slot])
        closest[slot], distance[slot] = _closest_before(slot, y, phi)
    for node in range(size, len(nodes)):
        gone = np.argmin(distance[:size])
        kept = closest[gone]
        children[node] = held[kept], held[gone]
        for axis in range(4):
            nodes[node, axis] = nodes[held[kept], axis] + nodes[held[gone], axis]
        held[kept], y[kept], phi[kept] = node, _rapidity(nodes[node]), _azimuth(nodes[node])
        size -= 1
        held[gone], y[gone], phi[gone] = held[size], y[size], phi[size]
        for slot in range(kept, size):
            if slot in (kept, gone) or closest[slot] in (kept, gone):
                closest[slot], distance[slot] = _closest_before(slot, y, phi)
                continue
            for moved in (kept, gone):
                if moved < slot and _distance(slot, moved, y, phi) < distance[slot]:
                    closest[slot], distance[slot] = moved, _distance(slot, moved, y, phi)
    return nodes, children


@kernel
def _distance(a: int, b: int, y: Array, phi: Array) -> float:
    turn = abs(phi[a] - phi[b])
    return (y[a] - y[b]) ** 2 + min(turn, TWO_PI - turn) ** 2


@kernel
def _closest_before(slot: int, y: Array, phi: Array) -> tuple[int, float]:
    closest, least = 0, np.inf
    for other in range(slot):
        if _distance(slot, other, y, phi) < least:
            closest, least = other, _distance(slot, other, y, phi)
    return closest, least
