"""The compiled part of the constituent subtraction: particles and ghosts cancel, pair by pair.

fjcontrib lists every (particle, ghost) pair, and takes them in order of their key, pT^alpha dR^2.
But most particles and ghosts are spent early, and their later pairs do nothing. So the pairs are
listed here in rounds of rising key, each among only those that the rounds before have left.

Where a loop would often take a wrong turn, it writes an entry first and then decides whether to
count it. Indices are unsigned, which spares numba a test for negative ones at every look-up.
"""

import numpy as np

from ...core.arrays import Array
from ...core.compiled import kernel
from .density import turns
from .ghosts import AT_A_TIME, Ghosts

# A key is `scale` times dR^2. y and phi count from the centre of `cell`, and `cursor` is the first
# neighbour that the particle has not been paired with.
PARTICLE = np.dtype([("scale", "f8"), ("y", "f8"), ("phi", "f8"), ("cell", "u4"), ("cursor", "u4")])
PAIR = np.dtype([("key", "f8"), ("particle", "u4"), ("ghost", "u4")])
GROWTH = 3.0  # Of the keys from round to round. From 2.5 to 4 is as fast, on central PbPb events.
MAX_SCALE = 1e100  # It keeps every key a finite number above zero.


@kernel
def on_grid(scale: Array, y: Array, phi: Array, ghosts: Ghosts) -> Array:
    """Find each particle's cell, and the list of neighbours for its part of that cell."""
    particles = np.empty(len(y), PARTICLE)
    stride = ghosts.columns + 2 * ghosts.margin_columns
    for i in range(len(y)):
        up = min(max((y[i] + ghosts.max_eta) / ghosts.height, 0), ghosts.rows - 1e-9)
        across = turns(phi[i]) * ghosts.columns
        row, column = np.floor(up), np.floor(across)
        part = np.floor((up - row) * ghosts.divisions) * ghosts.divisions
        part += np.floor((across - column) * ghosts.divisions)
        particle = particles[i]
        particle.scale = min(max(scale[i], 1 / MAX_SCALE), MAX_SCALE)
        particle.y = (up - row - 0.5) * ghosts.height
        particle.phi = (across - column - 0.5) * ghosts.width
        particle.cell = (row + ghosts.margin_rows) * stride + column + ghosts.margin_columns
        particle.cursor = part * ghosts.per_part
    return particles


@kernel
def pair_off(particles: Array, pt: Array, ghosts: Ghosts, ghost_pt: Array) -> None:
    """Take the pairs in order of their keys, and subtract the smaller pT from both, in place.

    The last of `ghost_pt` is a spent ghost, which stands for those beyond the edge.
    """
    live, neighbours = np.flatnonzero(pt).astype(np.uint32), ghosts.neighbours
    pairs, count = np.empty(6 * len(live) + ghosts.per_part, PAIR), 0
    # The first round reaches as far as the softest particle's nearest ghosts.
    softest = particles["scale"][live].min() if len(live) else 0.0
    low, high = 0.0, softest * ghosts.height * ghosts.width
    while len(live) or count:
        count = _list_pairs(pairs, count, particles, live, high, ghosts, ghost_pt)
        while count + ghosts.per_part > len(pairs):
            pairs = np.concatenate((pairs, pairs))
            count = _list_pairs(pairs, count, particles, live, high, ghosts, ghost_pt)
        due, later = _sorted(pairs[:count], low, high)
        for pair in due:
            taken = min(pt[pair.particle], ghost_pt[pair.ghost])
            pt[pair.particle] -= taken
            ghost_pt[pair.ghost] -= taken

        count = left = 0
        for pair in later:
            pairs[np.uint64(count)] = pair
            count += (pt[pair.particle] > 0) & (ghost_pt[pair.ghost] > 0)
        for i in live:
            live[np.uint64(left)] = i
            left += (pt[i] > 0) & (neighbours[particles[i].cursor].floor < np.inf)
        live, low, high = live[:left], high, GROWTH * high


@kernel
def _list_pairs(
    pairs: Array,
    count: int,
    particles: Array,
    live: Array,
    high: float,
    ghosts: Ghosts,
    ghost_pt: Array,
) -> int:
    """Add every pair whose key may be below `high`, and return their new count.

    It stops early if `pairs` may overflow, and a second call then goes on from there.
    """
    neighbours, in_cell, reach = ghosts.neighbours, ghosts.in_cell, ghosts.reach**2

    def pair_with(particle: Array, cursor: np.int64) -> tuple[float, int, bool]:
        neighbour = neighbours[np.uint64(cursor)]
        ghost = in_cell[np.uint64(particle["cell"] + neighbour.step)]
        distance = (neighbour.y - particle["y"]) ** 2 + (neighbour.phi - particle["phi"]) ** 2
        return distance * particle["scale"], ghost, (ghost_pt[ghost] > 0) & (distance <= reach)

    for i in live:
        if count + ghosts.per_part > len(pairs):
            break
        particle = particles[i]
        cursor, own_cell = np.int64(particle.cursor), particle.y**2 + particle.phi**2
        while max(neighbours[np.uint64(cursor)].floor, own_cell) * particle.scale < high:
            found = (  # It is faster to read AT_A_TIME ghosts before any pair is written.
                pair_with(particle, cursor),
                pair_with(particle, cursor + 1),
                pair_with(particle, cursor + 2),
                pair_with(particle, cursor + 3),
            )
            for key, ghost, is_usable in found:
                pair = pairs[np.uint64(count)]
                pair.key, pair.particle, pair.ghost = key, i, ghost
                count += is_usable
            cursor += AT_A_TIME
        particle.cursor = cursor
    return count


@kernel
def _sorted(pairs: Array, low: float, high: float) -> tuple[Array, Array]:
    """Return the pairs whose keys are below `high`, in order, and then the others.

    Keys are spread evenly from `low` up. So they are dealt into as many buckets as there are pairs,
    and only a few are then out of place.
    """
    last = len(pairs)  # This bucket takes the others.
    buckets, per_key = np.empty(len(pairs), np.uint32), last / (high - low)
    for i in range(len(pairs)):
        buckets[i] = min(max((pairs[i].key - low) * per_key, 0), last)
    places, total = np.zeros(last + 1, np.uint32), 0
    for own in buckets:
        places[own] += 1
    for bucket in range(len(places)):
        places[bucket], total = total, total + places[bucket]
    due, dealt = places[last], np.empty_like(pairs)
    for i in range(len(pairs)):
        dealt[places[buckets[i]]] = pairs[i]
        places[buckets[i]] += 1

    for i in range(1, due):
        if dealt[i].key < dealt[i - 1].key:
            key, particle, ghost, place = dealt[i].key, dealt[i].particle, dealt[i].ghost, i
            while place and key < dealt[place - 1].key:
                dealt[place] = dealt[place - 1]
                place -= 1
            dealt[place].key, dealt[place].particle, dealt[place].ghost = key, particle, ghost
    return dealt[:due], dealt[due:]
