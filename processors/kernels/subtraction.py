"""Event-wide constituent subtraction (Berta et al., 2014), equal to fjcontrib's.

fjcontrib sorts every (particle, ghost) pair. But a particle's pairs come in order of distance,
and a spent ghost stays spent, so the only pair that matters is the one with its nearest live
ghost. Each particle waits in a queue under that pair's key, and moves on when the ghost is spent.
"""

import awkward as ak
import numpy as np

from ...core.arrays import Array, jagged, with_columns
from ...core.compiled import kernel
from ...core.kinematics import TWO_PI, Momenta, rapidity
from ...core.physics import Subtraction
from .ghosts import Ghosts, ghost_grid

# y and phi count from the centre of `cell`. `cursor` is the first neighbour that may be live.
PARTICLE = np.dtype(
    [
        *[(name, "f8") for name in ("pt", "scale", "y", "phi", "key")],
        *[(name, "u4") for name in ("row", "cell", "cursor", "end", "ghost", "next")],
    ],
    align=True,
)
NOBODY = np.uint32(2**32 - 1)


def subtract(particles: ak.Array, settings: Subtraction) -> tuple[ak.Array, Array]:
    """Return the survivors, with their rapidity as `eta`, and each event's rho."""
    momenta = Momenta.of(particles)
    y = _rapidities(momenta)
    rho = _median_density(momenta, y, settings.max_eta, settings.tile_size)
    ghosts = ghost_grid(settings.max_eta, settings.ghost_area, settings.max_distance)
    kept = _kept_pt(momenta, y, rho, ghosts, settings.alpha)
    rows = np.flatnonzero(kept > 0)
    survivors = with_columns(ak.flatten(particles), {"pt": kept, "eta": y})[rows]
    return jagged(np.searchsorted(rows, momenta.offsets), survivors), rho


def median_density(particles: ak.Array, settings: Subtraction) -> Array:
    """Return each event's rho: the median of pT / area over tiles, empty ones included."""
    momenta = Momenta.of(particles)
    return _median_density(momenta, _rapidities(momenta), settings.max_eta, settings.tile_size)


def _rapidities(momenta: Momenta) -> Array:
    return rapidity(momenta.pt, momenta.eta, momenta.mass) if momenta.mass.any() else momenta.eta


@kernel
def _turns(phi: float) -> float:
    """Express an angle as a share of the circle, in [0, 1)."""
    turns = phi * (1 / TWO_PI)
    return min(turns - np.floor(turns), 1 - 1e-16)


@kernel
def _median_density(momenta: Momenta, y: Array, max_y: float, tile: float) -> Array:
    offsets, pt, phi = momenta.offsets, momenta.pt, momenta.phi
    rows, columns = max(int(2 * max_y / tile + 0.5), 1), max(int(TWO_PI / tile + 0.5), 1)
    rows_per_y = rows / (2 * max_y)
    rho = np.zeros(len(offsets) - 1)
    tiles = np.empty(rows * columns)
    for event in range(len(rho)):
        tiles[:] = 0
        for i in range(offsets[event], offsets[event + 1]):
            row = (y[i] + max_y) * rows_per_y
            if 0 <= row < rows:
                tiles[int(row) * columns + int(_turns(phi[i]) * columns)] += pt[i]
        if 2 * np.count_nonzero(tiles) >= len(tiles):
            rho[event] = np.median(tiles) * len(tiles) / (2 * max_y * TWO_PI)
    return rho


@kernel
def _kept_pt(momenta: Momenta, y: Array, rho: Array, ghosts: Ghosts, alpha: float) -> Array:
    """Return the pT that each particle has left."""
    offsets, pt, eta, phi, _ = momenta
    kept = np.where(np.abs(eta) < ghosts.max_eta, pt, 0.0)
    per_part = len(ghosts.neighbours) // ghosts.divisions**2
    stride = ghosts.columns + 2 * ghosts.margin_columns
    for event in np.flatnonzero(rho):
        particles = np.empty(offsets[event + 1] - offsets[event], PARTICLE)
        count = 0
        for i in range(offsets[event], offsets[event + 1]):
            if kept[i] == 0:
                continue
            up = min((y[i] + ghosts.max_eta) / ghosts.height, ghosts.rows - 1e-9)
            across = _turns(phi[i]) * ghosts.columns
            row, column = int(up), int(across)
            part = int((up - row) * ghosts.divisions) * ghosts.divisions
            part += int((across - column) * ghosts.divisions)
            particle = particles[count]
            particle.row, particle.pt = i - offsets[event], pt[i]
            particle.scale = pt[i] if alpha == 1 else pt[i] ** alpha
            particle.y = (up - row - 0.5) * ghosts.height
            particle.phi = (across - column - 0.5) * ghosts.width
            particle.cell = (row + ghosts.margin_rows) * stride + column + ghosts.margin_columns
            particle.cursor, particle.end = part * per_part, (part + 1) * per_part
            count += 1
        if count:
            _pair_off(particles[:count], ghosts, rho[event])
        for particle in particles[:count]:
            kept[offsets[event] + particle.row] = particle.pt
    return kept


@kernel
def _bits(key: float) -> int:
    """A positive float's bits rise with it, nearly as its logarithm does."""
    return int(np.float64(key).view(np.int64))


@kernel
def _pair_off(particles: Array, ghosts: Ghosts, rho: float) -> None:
    """Take the pairs in order of their keys, and subtract the smaller pT from both.

    The queue is a row of buckets, each a chain of particles; only the open bucket, `ready`, is
    sorted. Indices are unsigned, which spares numba a test for negative ones at every look-up.
    """
    index, neighbours, unsigned = ghosts.in_cell, ghosts.neighbours, np.uint64
    ghost_pt = np.full(ghosts.rows * ghosts.columns + 1, rho * ghosts.height * ghosts.width)
    ghost_pt[-1] = 0
    lowest = _bits(particles["scale"].min() * min(ghosts.width, ghosts.reach) ** 2 * 1e-3)
    span = _bits(particles["scale"].max() * ghosts.reach**2) - lowest
    shift = int(np.log2(span / (2 * len(particles)) + 1))
    heads = np.full((span >> shift) + 1, NOBODY, np.uint32)

    particles["ghost"][:] = len(ghost_pt) - 1  # So each one's first turn only finds its ghost.
    ready = np.arange(len(particles)).astype(np.uint32)
    count, bucket = len(particles), -1
    while count:
        count -= 1
        current = ready[unsigned(count)]
        particle = particles[current]
        taken = min(particle.pt, ghost_pt[particle.ghost])
        ghost_pt[particle.ghost] -= taken
        particle.pt -= taken

        nearest = np.inf
        if particle.pt > 0:
            cursor, end, cell = unsigned(particle.cursor), unsigned(particle.end), particle.cell
            while cursor < end and ghost_pt[index[unsigned(cell + neighbours[cursor].step)]] == 0:
                cursor += unsigned(1)
            particle.cursor, best = cursor, particle.ghost
            while cursor < end and neighbours[cursor].floor <= nearest:
                neighbour = neighbours[cursor]
                ghost = index[unsigned(cell + neighbour.step)]
                distance = (neighbour.y - particle.y) ** 2 + (neighbour.phi - particle.phi) ** 2
                if (ghost_pt[ghost] > 0) & (distance < nearest):
                    nearest, best = distance, ghost
                cursor += unsigned(1)
            particle.ghost, particle.key = best, nearest * particle.scale

        arriving = NOBODY
        if nearest <= ghosts.reach**2:
            target = max(_bits(particle.key) - lowest, 0) >> shift
            if target > bucket:
                particle.next, heads[unsigned(target)] = heads[unsigned(target)], current
            else:
                particle.next, arriving = NOBODY, current
        while count == 0 and arriving == NOBODY and bucket + 1 < len(heads):
            bucket += 1
            arriving = heads[unsigned(bucket)]
        while arriving != NOBODY:
            place, key = count, particles[arriving].key
            while place and particles[ready[unsigned(place - 1)]].key < key:
                ready[unsigned(place)] = ready[unsigned(place - 1)]
                place -= 1
            ready[unsigned(place)] = arriving
            count += 1
            arriving = particles[arriving].next
