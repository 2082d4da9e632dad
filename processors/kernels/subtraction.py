"""Event-wide constituent subtraction (Berta et al., 2014), equal to fjcontrib's.

fjcontrib sorts every (particle, ghost) pair. But a particle's pairs come in order of distance,
and a spent ghost stays spent, so the only pair that matters is the one with its nearest live
ghost. Each particle waits in a queue under that pair's key, and moves on when the ghost is spent.
"""

from typing import NamedTuple

import awkward as ak
import numpy as np

from ...core.arrays import Array, jagged, with_columns
from ...core.compiled import kernel
from ...core.kinematics import Momenta, rapidity
from ...core.physics import Subtraction
from .density import Modulation, factors, median_rho, tile_densities, turns
from .ghosts import Ghosts, ghost_grid
from .modulation import fit_modulation

# y and phi count from the centre of `cell`. `cursor` is the first neighbour that may be live.
PARTICLE = np.dtype(
    [
        *[(name, "f8") for name in ("pt", "scale", "y", "phi", "key")],
        *[(name, "u4") for name in ("row", "cell", "cursor", "end", "ghost", "next")],
    ],
    align=True,
)
NOBODY = np.uint32(2**32 - 1)


class Subtracted(NamedTuple):
    survivors: ak.Array  # With their rapidity as `eta`.
    rho: Array
    modulation: Modulation


def subtract(
    particles: ak.Array, settings: Subtraction, modulation: Modulation | None = None
) -> Subtracted:
    """A `modulation` that is given replaces the one that the settings would have fitted."""
    momenta = Momenta.of(particles)
    if modulation is None and settings.flow:
        modulation = fit_modulation(tiles_of(momenta, settings))
    modulation = modulation or Modulation.flat(len(particles))
    y, rho = _rapidities(momenta), median_rho(tiles_of(momenta, settings, modulation))
    ghosts = ghost_grid(settings.max_eta, settings.ghost_area, settings.max_distance)
    kept = _kept_pt(momenta, y, (rho, modulation), ghosts, settings.alpha)
    rows = np.flatnonzero(kept > 0)
    survivors = with_columns(ak.flatten(particles), {"pt": kept, "eta": y})[rows]
    return Subtracted(jagged(np.searchsorted(rows, momenta.offsets), survivors), rho, modulation)


def tiles_of(
    momenta: Momenta, settings: Subtraction, modulation: Modulation | None = None
) -> Array:
    grid, flat = (settings.max_eta, settings.tile_size), Modulation.flat(len(momenta.offsets) - 1)
    return tile_densities(momenta, _rapidities(momenta), grid, modulation or flat)


def median_density(particles: ak.Array, settings: Subtraction) -> Array:
    """Return each event's rho, as if its background were flat."""
    return median_rho(tiles_of(Momenta.of(particles), settings))


def _rapidities(momenta: Momenta) -> Array:
    return rapidity(momenta.pt, momenta.eta, momenta.mass) if momenta.mass.any() else momenta.eta


@kernel
def _kept_pt(
    momenta: Momenta, y: Array, density: tuple[Array, Modulation], ghosts: Ghosts, alpha: float
) -> Array:
    """Return the pT that each particle has left."""
    (offsets, pt, eta, phi, _), (rho, modulation) = momenta, density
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
            across = turns(phi[i]) * ghosts.columns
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
            in_cells = factors(modulation, event, (ghosts.rows, ghosts.columns)).ravel()
            in_cells *= rho[event] * ghosts.height * ghosts.width
            _pair_off(particles[:count], ghosts, np.append(in_cells, 0.0))
        for particle in particles[:count]:
            kept[offsets[event] + particle.row] = particle.pt
    return kept


@kernel
def _bits(key: float) -> int:
    """A positive float's bits rise with it, nearly as its logarithm does."""
    return int(np.float64(key).view(np.int64))


@kernel
def _pair_off(particles: Array, ghosts: Ghosts, ghost_pt: Array) -> None:
    """Take the pairs in order of their keys, and subtract the smaller pT from both.

    The last of `ghost_pt` is a dead ghost, which stands for those beyond the edge.
    The queue is a row of buckets, each a chain of particles; only the open bucket, `ready`, is
    sorted. Indices are unsigned, which spares numba a test for negative ones at every look-up.
    """
    index, neighbours, unsigned = ghosts.in_cell, ghosts.neighbours, np.uint64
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
