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
def tile_densities(momenta: Momenta, y: Array, max_y: float, tile: float) -> Array:
    """Return pT / area by event, row in y and column in phi."""
    rows, columns = max(int(2 * max_y / tile + 0.5), 1), max(int(TWO_PI / tile + 0.5), 1)
    offsets, pt, phi, rows_per_y = momenta.offsets, momenta.pt, momenta.phi, rows / (2 * max_y)
    tiles = np.zeros((len(offsets) - 1, rows, columns))
    for event in range(len(tiles)):
        for i in range(offsets[event], offsets[event + 1]):
            row = (y[i] + max_y) * rows_per_y
            if 0 <= row < rows:
                tiles[event, int(row), int(turns(phi[i]) * columns)] += pt[i]
    tiles *= rows * columns / (2 * max_y * TWO_PI)
    return tiles


@kernel
def median_rho(tiles: Array, modulation: Modulation) -> Array:
    """Return each event's median density, empty tiles included, with the modulation divided out."""
    rho = np.zeros(len(tiles))
    for event in range(len(tiles)):
        if 2 * np.count_nonzero(tiles[event]) >= tiles[event].size:
            rho[event] = np.median(tiles[event] / factors(modulation, event, tiles.shape[1:]))
    return rho


@kernel
def factors(modulation: Modulation, event: int, shape: tuple[int, int]) -> Array:
    """Return one event's modulation at the centres of a grid of this shape."""
    by_row, by_column = np.ones(shape[0]), np.ones(shape[1])
    y, phi = centres(shape)
    for k, power in enumerate(POWERS):
        by_row += modulation.rapidity[event, k] * y**power
    for k, n in enumerate(HARMONICS):
        if modulation.cosines[event, k] or modulation.sines[event, k]:
            by_column += modulation.cosines[event, k] * np.cos(n * phi)
            by_column += modulation.sines[event, k] * np.sin(n * phi)
    return np.outer(np.maximum(by_row, MIN_FACTOR), np.maximum(by_column, MIN_FACTOR))


@kernel
def centres(shape: tuple[int, int]) -> tuple[Array, Array]:
    """Return the centres of a grid's rows, as y / max_y, and of its columns, as phi."""
    rows, columns = shape
    return (np.arange(rows) + 0.5) * 2 / rows - 1, (np.arange(columns) + 0.5) * TWO_PI / columns
