"""The splittings along a jet's harder branch, in its Cambridge/Aachen tree.

FastJet's Python helpers give neither z nor the mass of each step, and only for exclusive jets.
"""

import math

import awkward as ak
import numpy as np

from ...core.arrays import Array, jagged, offsets_from
from ...core.compiled import kernel
from ...core.kinematics import TWO_PI, Momenta, wrap
from ...core.schema import STEP


def decluster(constituents: ak.Array) -> ak.Array:
    """From a list of constituents for each jet, make the list of its splittings."""
    momenta = Momenta.of(constituents)
    usable = np.flatnonzero(momenta.pt > 0)
    offsets = np.searchsorted(usable, momenta.offsets)
    counts, steps = _walk_trees(offsets, momenta.cartesian().take(usable, axis=1))
    return jagged(offsets_from(counts), dict(zip(STEP, steps.T.copy(), strict=True)))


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
