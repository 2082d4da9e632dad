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
        *[(name, "f8") for name in ("pt", "scale", "y", "phi")],
        ("key", "i8"),
        *[(name, "u4") for name in ("row", "cell", "cursor", "end", "ghost", "next")],
    ],
    align=True,
)
NOBODY = np.uint32(2**32 - 1)
PARTICLES_PER_BUCKET = 4  # Anything from 2 to 8 is as fast, on central PbPb events.


class Subtracted(NamedTuple):
    survivors: ak.Array  # With their rapidity as `eta`.
    rho: Array
    modulation: Modulation


def subtract(
    particles: ak.Array, settings: Subtraction, modulation: Modulation | None = None
) -> Subtracted:
    """A `modulation` that is given replaces the one that the settings would have fitted."""
    momenta = Momenta.of(particles)
    y, tiles = _rapidities(momenta), tiles_of(momenta, settings)
    if modulation is None:
        modulation = fit_modulation(tiles) if settings.flow else Modulation.flat(len(tiles))
    if np.hstack(modulation).any():
        # As in FastJet, rho is measured after each pT is divided by the modulation at its place.
        pt = momenta.pt / modulation.at(momenta.offsets, y / settings.max_eta, momenta.phi)
        tiles = tile_densities(momenta._replace(pt=pt), y, settings.max_eta, settings.tile_size)
    rho = median_rho(tiles)
    ghosts = ghost_grid(settings.max_eta, settings.ghost_area, settings.max_distance)
    kept = _kept_pt(momenta, y, (rho, modulation), ghosts, settings.alpha)
    rows = np.flatnonzero(kept > 0)
    survivors = with_columns(ak.flatten(particles), {"pt": kept, "eta": y})[rows]
    return Subtracted(jagged(np.searchsorted(rows, momenta.offsets), survivors), rho, modulation)


def tiles_of(momenta: Momenta, settings: Subtraction) -> Array:
    return tile_densities(momenta, _rapidities(momenta), settings.max_eta, settings.tile_size)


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
    shift = int(np.log2(span * PARTICLES_PER_BUCKET / len(particles) + 1))
    heads = np.full((span >> shift) + 1, NOBODY, np.uint32)
    for current in range(len(particles) - 1, -1, -1):  # Each starts at the ghost of its own cell.
        particle = particles[unsigned(current)]
        nearest = particle.y**2 + particle.phi**2
        particle.ghost, particle.key = index[particle.cell], _bits(nearest * particle.scale)
        if nearest <= ghosts.reach**2:
            target = unsigned(max(particle.key - lowest, 0) >> shift)
            particle.next, heads[target] = heads[target], current

    ready, chain = np.empty(len(particles), np.uint32), np.empty(len(particles), np.uint32)
    keys = np.empty(len(particles), np.int64)
    for bucket in range(len(heads)):
        count, current = 0, heads[bucket]
        while current != NOBODY:
            chain[unsigned(count)], keys[unsigned(count)] = current, particles[current].key
            count, current = count + 1, particles[current].next
        for i in range(count):  # So few are sorted fastest by counting the larger keys.
            larger = 0
            for j in range(count):
                larger += keys[j] + (j < i) > keys[i]
            ready[unsigned(larger)] = chain[i]

        while count:
            count -= 1
            current = ready[unsigned(count)]
            particle = particles[current]
            taken = min(particle.pt, ghost_pt[particle.ghost])
            ghost_pt[particle.ghost] -= taken
            particle.pt -= taken
            if particle.pt == 0:
                continue

            cursor, end, cell = unsigned(particle.cursor), unsigned(particle.end), particle.cell
            while cursor < end and ghost_pt[index[unsigned(cell + neighbours[cursor].step)]] == 0:
                cursor += unsigned(1)
            particle.cursor, best, nearest = cursor, particle.ghost, np.inf
            while cursor < end and neighbours[cursor].floor <= nearest:
                neighbour = neighbours[cursor]
                ghost = index[unsigned(cell + neighbour.step)]
                distance = (neighbour.y - particle.y) ** 2 + (neighbour.phi - particle.phi) ** 2
                if (ghost_pt[ghost] > 0) & (distance < nearest):
                    nearest, best = distance, ghost
                cursor += unsigned(1)
            if nearest > ghosts.reach**2:
                continue

            particle.ghost, particle.key = best, _bits(nearest * particle.scale)
            later = max(particle.key - lowest, 0) >> shift
            if later > bucket:
                particle.next, heads[unsigned(later)] = heads[unsigned(later)], current
                continue
            place = count
            while place and particles[ready[unsigned(place - 1)]].key < particle.key:
                ready[unsigned(place)] = ready[unsigned(place - 1)]
                place -= 1
            ready[unsigned(place)] = current
            count += 1
