"""The background's density in each event: its level rho, and how it varies with rapidity and phi.

Both come from the pT in tiles of (y, phi).
"""

from typing import NamedTuple, Self

import numpy as np

from ...core.arrays import Array
from ...core.compiled import compiled, kernel
from ...core.kinematics import TWO_PI, Momenta

HARMONICS = (2, 3, 4)
POWERS = (2, 4)  # Of y / max_y.
MIN_FACTOR = 0.05  # It keeps a wild fit from turning the density negative.


class Modulation(NamedTuple):
    """How each event's background varies with the rapidity y and with phi.

    With u = y / max_eta, the density is rho (1 + a2 u^2 + a4 u^4) (1 + sum of the harmonics), where
    harmonic n is 2 v_n cos n(phi - Psi_n), for n = 2, 3 and 4.

    Args:
        rapidity: An array with a row (a2, a4) for each event.
        cosines: An array with a row of the three 2 v_n cos(n Psi_n) for each event.
        sines: The same with the sines.
    """

    rapidity: Array
    cosines: Array
    sines: Array

    @classmethod
    def flat(cls, events: int) -> Self:
        return cls(*(np.zeros((events, len(terms))) for terms in (POWERS, HARMONICS, HARMONICS)))

    def divided_out(self, momenta: Momenta, y: Array, max_y: float) -> Array:
        """Return each particle's pT over the modulation at its place."""
        room = momenta.phi / 2  # New arrays of this size cost more than the arithmetic.
        _divide(self, momenta, y, max_y, np.tan(room, out=room))
        return room


@kernel
def turns(phi: float) -> float:
    """Express an angle as a share of the circle, in [0, 1)."""
    share = phi * (1 / TWO_PI)
    return min(share - np.floor(share), 1 - 1e-16)


@kernel
def tile_densities(momenta: Momenta, y: Array, max_y: float, tile_size: float) -> Array:
    """Return pT / area by event, row in y and column in phi."""
    rows, columns = max(int(2 * max_y / tile_size + 0.5), 1), max(int(TWO_PI / tile_size + 0.5), 1)
    offsets, rows_per_y = momenta.offsets, rows / (2 * max_y)
    tiles = np.zeros((len(offsets) - 1, rows * columns + 1))  # The last takes what lies outside.
    for event in range(len(tiles)):
        own = slice(offsets[event], offsets[event + 1])
        own_y, phi, pt = y[own], momenta.phi[own], momenta.pt[own]
        places = np.empty(len(pt), np.uint32)
        for i in range(len(pt)):
            row = (own_y[i] + max_y) * rows_per_y
            place = np.floor(row) * columns + np.floor(turns(phi[i]) * columns)
            places[i] = place if 0 <= row < rows else rows * columns
        for i in range(len(pt)):
            tiles[event, places[i]] += pt[i]
    densities = tiles[:, :-1] * (rows * columns / (2 * max_y * TWO_PI))
    return densities.reshape(len(tiles), rows, columns)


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
    (y, phi), terms = centres(shape), _terms(modulation, event)
    by_rapidity = np.array([_by_rapidity(terms, value) for value in y])
    return np.outer(by_rapidity, np.array([_by_phi(terms, value) for value in np.tan(phi / 2)]))


@kernel
def _divide(modulation: Modulation, momenta: Momenta, y: Array, max_y: float, room: Array) -> None:
    """`room` comes with tan(phi / 2), and is left with the result."""
    offsets, pt = momenta.offsets, momenta.pt
    for event in range(len(offsets) - 1):
        terms = _terms(modulation, event)
        for i in range(np.uint64(offsets[event]), np.uint64(offsets[event + 1])):
            room[i] = pt[i] / (_by_rapidity(terms, y[i] / max_y) * _by_phi(terms, room[i]))


@kernel
def _terms(modulation: Modulation, event: int) -> tuple[float, ...]:
    """Take one event's out of the arrays, so that a loop can keep them in registers."""
    (a2, a4), (c2, c3, c4), (s2, s3, s4) = (
        modulation.rapidity[event],
        modulation.cosines[event],
        modulation.sines[event],
    )
    return a2, a4, c2, c3, c4, s2, s3, s4


@compiled(forceinline=True)
def _by_rapidity(terms: tuple[float, ...], y: float) -> float:
    a2, a4 = terms[0], terms[1]
    return max(1 + y * y * (a2 + a4 * y * y), MIN_FACTOR)


@compiled(forceinline=True)
def _by_phi(terms: tuple[float, ...], tangent: float) -> float:
    """`tangent` is tan(phi / 2). It gives exp(i phi), whose powers give every harmonic, and NumPy
    works it out many times as fast as a sine and a cosine."""
    _, _, c2, c3, c4, s2, s3, s4 = terms
    scale = 2 / (1 + tangent * tangent)
    first = complex(scale - 1, scale * tangent)
    second = first * first
    third, fourth = second * first, second * second
    total = 1 + c2 * second.real + s2 * second.imag + c3 * third.real + s3 * third.imag
    return max(total + c4 * fourth.real + s4 * fourth.imag, MIN_FACTOR)


@kernel
def centres(shape: tuple[int, int]) -> tuple[Array, Array]:
    """Return the centres of a grid's rows, as y / max_y, and of its columns, as phi."""
    rows, columns = shape
    return (np.arange(rows) + 0.5) * 2 / rows - 1, (np.arange(columns) + 0.5) * TWO_PI / columns
