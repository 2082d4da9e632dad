"""Thermal momenta subtraction (Milhano and Zapp, 2022), and the decay of pi0."""

import awkward as ak
import numpy as np

from ..core.errors import InputError
from ..core.identity import derive, uniform
from ..core.kinematics import TWO_PI, Array, kernel, rapidity, to_cartesian, to_polar, wrap
from ..core.lists import Lists
from ..core.physics import Thermal
from ..core.schema import FINAL, THERMAL

PI0_MASS = 0.1349768


def subtract_thermal(particles: ak.Array, max_distance: float = 0.5) -> ak.Array:
    """Take the thermal momenta (status 3) off the particles (status 1), and drop them.

    Particles that keep some pT stay at their own rapidity and phi, with their other fields.
    """
    reach = Thermal.checked({"max_distance": max_distance}).max_distance
    return without_thermal(Lists.from_awkward(particles), reach)[0].to_awkward()


def without_thermal(particles: Lists, max_distance: float) -> tuple[Lists, float]:
    """Also returns the thermal pT that found no particle."""
    if "status" not in particles.columns:
        raise InputError("the particles have no field 'status'")
    pt, eta, phi, mass = particles.momenta()
    final, thermal = particles["status"] == FINAL, particles["status"] == THERMAL
    y = rapidity(pt, eta, mass)
    before = mass**2 / np.maximum(np.hypot(pt, mass) + pt, 1e-300)  # m_delta, without cancellation
    left_pt, left = pt.copy(), before.copy()
    _pair_off(particles.offsets, final & (pt > 0), thermal, y, phi, left_pt, left, max_distance)

    rows = np.flatnonzero(final & (left_pt > 0) & ((left_pt != pt) | (left != before)))
    eta, mass = eta.copy(), mass.copy()
    mass[rows] = np.sqrt(left[rows] * (left[rows] + 2 * left_pt[rows]))
    eta[rows] = np.arcsinh(np.sinh(y[rows]) * (1 + left[rows] / left_pt[rows]))
    survivors = particles.replace(pt=left_pt, eta=eta, mass=mass).filter(final & (left_pt > 0))
    return survivors, float(left_pt[thermal].sum())


@kernel
def _pair_off(
    offsets: Array, final: Array, thermal: Array, y: Array, phi: Array,
    pt: Array, m_delta: Array, reach: float,
) -> None:  # fmt: skip
    for event in range(len(offsets) - 1):
        start, stop = offsets[event], offsets[event + 1]
        if not thermal[start:stop].any():
            continue
        by_y = start + np.argsort(y[start:stop], kind="mergesort")
        for amount in (pt, m_delta):
            live = by_y[amount[by_y] > 0]
            particles = live[final[live]]
            rows = np.concatenate((particles, live[thermal[live]]))
            left = amount[rows]
            _cancel_closest_first(y[rows], wrap(phi[rows]), left, len(particles), reach)
            amount[rows] = left


@kernel
def _cancel_closest_first(y: Array, phi: Array, left: Array, split: int, reach: float) -> None:
    """Cancel `left` between the rows before `split` and those after. Each side is sorted by y.

    Two that are each other's nearest meet before either meets another, so following the chain of
    nearest neighbours gives the result of sorting all pairs, without listing them.
    """
    one, other = y[:split], y[split:]
    lows, highs = [
        np.concatenate((split + np.searchsorted(other, one + d), np.searchsorted(one, other + d)))
        for d in (-reach, reach)
    ]
    chain, distances = np.empty(len(y) + 1, np.int64), np.empty(len(y))
    for first in range(split, len(y)):
        chain[0], length = first, 1
        while length:
            here = chain[length - 1]
            low, high = lows[here], highs[here]
            if left[here] == 0:
                y[here], length = np.inf, length - 1
                continue
            best = _nearest(y[low:high], phi[low:high], y[here], phi[here], reach, distances)
            if best < 0:
                length -= 1
            elif length > 1 and low + best == chain[length - 2]:
                taken = min(left[here], left[low + best])
                for row in (here, low + best):
                    left[row] -= taken
                    y[row] = y[row] if left[row] else np.inf
                length -= 1
            else:
                chain[length] = low + best
                length += 1


@kernel
def _nearest(y: Array, phi: Array, to_y: float, to_phi: float, reach: float, room: Array) -> int:
    """Or -1. Distances are compared as integers, which have the same order and vectorise."""
    bits, limit = room.view(np.int64), np.float64(reach**2).view(np.int64)
    least, best = limit, len(y)
    for i in range(len(y)):
        turn = abs(phi[i] - to_phi)
        distance = np.float64((y[i] - to_y) ** 2 + min(turn, TWO_PI - turn) ** 2).view(np.int64)
        bits[i], least = distance, min(least, distance)
    for i in range(len(y)):
        best = min(best, i if bits[i] == least else len(y))
    return best if least < limit else -1


def decay_pi0(particles: Lists, event_id: Array, seed: int) -> Lists:
    """Replace each pi0 by two photons, isotropic in its rest frame, at the nominal mass."""
    is_pi0 = particles["pdg_id"] == 111
    pions = particles.filter(is_pi0)
    pt, eta, phi, _ = pions.momenta()
    four_momentum = to_cartesian(pt, eta, phi, np.full(len(pt), PI0_MASS))
    momentum, energy = four_momentum[:3], four_momentum[3]
    identity = derive(pions.repeat(event_id), pions.positions)
    cosine = 2 * uniform(identity, seed, "pi0 polar") - 1
    azimuth = TWO_PI * uniform(identity, seed, "pi0 azimuth")
    sine = np.sqrt(1 - cosine**2)
    at_rest = PI0_MASS / 2 * np.stack([sine * np.cos(azimuth), sine * np.sin(azimuth), cosine])
    along = (at_rest * momentum).sum(axis=0) / (PI0_MASS * (energy + PI0_MASS))
    first = at_rest + momentum * (along + 0.5)
    photons = [
        pions.replace(**to_polar(*p), mass=np.zeros(len(pt)), pdg_id=np.full(len(pt), 22, np.int32))
        for p in (first, momentum - first)
    ]
    return Lists.merge([particles.filter(~is_pi0), *photons])
