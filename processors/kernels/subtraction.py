"""Event-wide constituent subtraction (Berta et al., 2014), equal to fjcontrib's."""

from typing import NamedTuple

import awkward as ak
import numpy as np

from ...core.arrays import Array, jagged, with_columns
from ...core.compiled import kernel
from ...core.kinematics import Momenta, rapidity
from ...core.physics import Subtraction
from .density import Modulation, factors, median_rho, tile_densities
from .ghosts import Ghosts, ghost_grid
from .modulation import fit_modulation
from .pairing import on_grid, pair_off


class Subtracted(NamedTuple):
    survivors: ak.Array  # With their rapidity as `eta`.
    rho: Array
    modulation: Modulation


def subtract(
    particles: ak.Array, settings: Subtraction, modulation: Modulation | None = None
) -> Subtracted:
    """A `modulation` that is given replaces the one that the settings would have fitted."""
    momenta = Momenta.of(particles)
    y = _rapidities(momenta)
    tiles = tile_densities(momenta, y, settings.max_eta, settings.tile_size)
    if modulation is None:
        modulation = fit_modulation(tiles) if settings.flow else Modulation.flat(len(tiles))
    if np.hstack(modulation).any():
        # As in FastJet, rho is measured after each pT is divided by the modulation at its place.
        pt = modulation.divided_out(momenta, y, settings.max_eta)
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
    for event in np.flatnonzero(rho):
        own = slice(offsets[event], offsets[event + 1])
        scale = pt[own] if alpha == 1 else pt[own] ** alpha
        in_cells = factors(modulation, event, (ghosts.rows, ghosts.columns)).ravel()
        in_cells *= rho[event] * ghosts.height * ghosts.width
        particles = on_grid(scale, y[own], phi[own], ghosts)
        pair_off(particles, kept[own], ghosts, np.append(in_cells, 0.0))
    return kept
