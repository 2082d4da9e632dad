"""The background's density in each event: its level rho, and how it varies with rapidity and phi.

Both come from the pT in tiles of (y, phi).
"""

from typing import NamedTuple, Self

import numpy as np

from ...core.arrays import Array
from ...core.compiled import kernel
from ...core.kinematics import TWO_PI, Momenta

HARMONICS = (2, 3, 4)
POWERS = (2, 4)  # Of y / max_y.
MIN_FACTOR = 0.05  # It keeps a wild fit from turning the density negative.


class Modulation(NamedTuple):
    """Has a row for each event. The density is rho times these two factors:

    1 + sum over POWERS of rapidity[k] (y / max_y)^k
    1 + sum over HARMONICS of cosines[n] cos(n phi) + sines[n] sin(n phi)
    """

    rapidity: Array
    cosines: Array
    sines: Array

    @classmethod
    def flat(cls, events: int) -> Self:
        return cls(*(np.zeros((events, len(terms))) for terms in (POWERS, HARMONICS, HARMONICS)))


@kernel
def turns(phi: float) -> float:
    """Express an angle as a share of the circle, in [0, 1)."""
    share = phi * (1 / TWO_PI)
    return min(share - np.floor(share), 1 - 1e-16)


@kernel
def tile_densities(
    momenta: Momenta, y: Array, grid: tuple[float, float], modulation: Modulation
) -> Array:
    """Return pT / area by event, row in y and column in phi. `grid` has max_y and a tile's side.

    As in FastJet, each particle's pT is first divided by the modulation at its place.
    """
    (max_y, tile), offsets, pt, phi = grid, momenta.offsets, momenta.pt, momenta.phi
    rows, columns = max(int(2 * max_y / tile + 0.5), 1), max(int(TWO_PI / tile + 0.5), 1)
    rows_per_y = rows / (2 * max_y)
    tiles = np.zeros((len(offsets) - 1, rows, columns))
    for event in range(len(tiles)):
        own = slice(offsets[event], offsets[event + 1])
        flat_pt = pt[own] / _by_rapidity(modulation, event, y[own] / max_y)
        if modulation.cosines[event].any() or modulation.sines[event].any():
            flat_pt /= _by_phi(modulation, event, phi[own])
        for i in range(offsets[event], offsets[event + 1]):
            row = (y[i] + max_y) * rows_per_y
            if 0 <= row < rows:
                tiles[event, int(row), int(turns(phi[i]) * columns)] += flat_pt[i - offsets[event]]
    tiles *= rows * columns / (2 * max_y * TWO_PI)
    return tiles


@kernel
def median_rho(tiles: Array) -> Array:
    """Return each event's median density, empty tiles included."""
    rho = np.zeros(len(tiles))
    for event in range(len(tiles)):
        if 2 * np.count_nonzero(tiles[event]) >= tiles[event].size:
            rho[event] = np.median(tiles[event])
    return rho


@kernel
def factors(modulation: Modulation, event: int, shape: tuple[int, int]) -> Array:
    """Return one event's modulation at the centres of a grid of this shape."""
    y, phi = centres(shape)
    return np.outer(_by_rapidity(modulation, event, y), _by_phi(modulation, event, phi))


@kernel
def _by_rapidity(modulation: Modulation, event: int, y: Array) -> Array:
    second, fourth = modulation.rapidity[event]
    return np.maximum(1 + y * y * (second + fourth * y * y), MIN_FACTOR)


@kernel
def _by_phi(modulation: Modulation, event: int, phi: Array) -> Array:
    (c2, c3, c4), (s2, s3, s4) = modulation.cosines[event], modulation.sines[event]
    found = np.empty(len(phi))
    for i in range(len(phi)):
        # The powers of exp(i phi) give every harmonic from one sine and one cosine.
        first = complex(np.cos(phi[i]), np.sin(phi[i]))
        second = first * first
        third, fourth = second * first, second * second
        total = 1 + c2 * second.real + s2 * second.imag + c3 * third.real + s3 * third.imag
        found[i] = max(total + c4 * fourth.real + s4 * fourth.imag, MIN_FACTOR)
    return found


@kernel
def centres(shape: tuple[int, int]) -> tuple[Array, Array]:
    """Return the centres of a grid's rows, as y / max_y, and of its columns, as phi."""
    rows, columns = shape
    return (np.arange(rows) + 0.5) * 2 / rows - 1, (np.arange(columns) + 0.5) * TWO_PI / columns
