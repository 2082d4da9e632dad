"""The compiled part of the thermal subtraction: pairs cancel, the closest first."""

from typing import NamedTuple

import numpy as np

from ..core.arrays import Array
from ..core.compiled import kernel
from ..core.kinematics import TWO_PI, wrap


class Cancelling(NamedTuple):
    """Some events' entries, as flat columns."""

    offsets: Array
    final: Array  # Whether each entry is a particle.
    thermal: Array  # Whether it is a thermal momentum.
    y: Array
    phi: Array
    pt: Array
    m_delta: Array


@kernel
def cancel(momenta: Cancelling, reach: float) -> None:
    """Take the thermal momenta off the particles, in place."""
    offsets, final, thermal, y, phi, pt, m_delta = momenta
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
    """Return the nearest row within `reach`, or -1 if there is none. `room` is working space."""
    # Distances are compared as integers, which have the same order and vectorise.
    bits, limit = room.view(np.int64), np.float64(reach**2).view(np.int64)
    least, best = limit, len(y)
    for i in range(len(y)):
        turn = abs(phi[i] - to_phi)
        distance = np.float64((y[i] - to_y) ** 2 + min(turn, TWO_PI - turn) ** 2).view(np.int64)
        bits[i], least = distance, min(least, distance)
    for i in range(len(y)):
        best = min(best, i if bits[i] == least else len(y))
    return best if least < limit else -1
