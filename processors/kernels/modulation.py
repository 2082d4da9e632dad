"""Fitting how each event's background varies with rapidity and phi.

The fit is to the tiles away from hard jets. Each part of it is used only as far as it stands out
from the event's own noise, so a background that does not flow is left nearly flat.
"""

from dataclasses import dataclass

import numpy as np

from ...core.arrays import Array
from .density import HARMONICS, POWERS, Modulation, centres

HARD_TILE_SIGMAS = 5.0  # A tile this far above the median holds a jet.
# The terms are a constant, the powers of y, the cosines and then the sines.
Y2, Y4 = [1], [2]
V2, V3, V4 = ([3 + k, 3 + len(HARMONICS) + k] for k in range(len(HARMONICS)))
# The chi^2 against zero at which a part of the fit counts by half. They were chosen for the jets'
# resolution in HYDJET++ and Angantyr events.
POWER_CHI2, SECOND_POWER_CHI2, FLOW_CHI2, HARMONIC_CHI2 = 5.0, 20.0, 8.0, 3.0
MIN_TILES_PER_TERM = 3


@dataclass
class _Fit:
    """The fitted size of each term, and their covariance, for each event."""

    sizes: Array
    covariance: Array

    def chi2(self, terms: list[int]) -> Array:
        own = self.sizes[:, terms]
        return np.einsum("ei,eij,ej->e", own, self._inverse(terms), own)

    def trust(self, terms: list[int], halfway: float) -> Array:
        """Return a weight that rises from 0 to 1 as the terms' chi^2 passes `halfway`."""
        chi2 = self.chi2(terms)
        return np.where(chi2 > halfway / 2, chi2**4 / (chi2**4 + halfway**4), 0)

    def shrink(self, terms: list[int], trust: Array) -> None:
        """Scale these terms down, and move the others as a fit with them fixed there would."""
        gain = (1 - trust[:, None, None]) * self.covariance[:, :, terms] @ self._inverse(terms)
        self.sizes = self.sizes - np.einsum("eij,ej->ei", gain, self.sizes[:, terms])
        self.covariance = self.covariance - gain @ self.covariance[:, terms]

    def _inverse(self, terms: list[int]) -> Array:
        return np.linalg.pinv(self.covariance[:, terms][:, :, terms], hermitian=True)


def fit_modulation(tiles: Array) -> Modulation:
    """`tiles` has the density by event, row in y and column in phi."""
    modulation, basis = Modulation.flat(len(tiles)), _basis(*tiles.shape[1:])
    busy = np.flatnonzero(2 * np.count_nonzero(tiles, axis=(1, 2)) > len(basis))
    if not len(busy):
        return modulation
    used = _away_from_jets(tiles[busy]).reshape(len(busy), len(basis))
    enough = used.sum(axis=1) > MIN_TILES_PER_TERM * np.count_nonzero(basis.any(axis=0))
    if not len(events := busy[enough]):
        return modulation
    used, density = used[enough].astype(float), tiles[events].reshape(len(events), len(basis))

    fit = _least_squares(basis, density, used)
    # One power of y nearly always does, and two add noise. So the weaker must earn its place.
    y2_is_weaker = fit.chi2(Y2) < fit.chi2(Y4)
    for halfway, is_y2 in ((SECOND_POWER_CHI2, y2_is_weaker), (POWER_CHI2, ~y2_is_weaker)):
        fit.shrink(Y2, np.where(is_y2, fit.trust(Y2, halfway), 1))
        fit.shrink(Y4, np.where(is_y2, 1, fit.trust(Y4, halfway)))
    flows = fit.trust(V2 + V3, FLOW_CHI2)
    for harmonic in (V2, V3, V4):
        fit.shrink(harmonic, flows * fit.trust(harmonic, HARMONIC_CHI2))

    mean = np.maximum((used * density).sum(axis=1) / used.sum(axis=1), 1e-9)[:, None]
    central, rapidity, cosines, sines = np.split(fit.sizes, [1, V2[0], V2[1]], axis=1)
    modulation.rapidity[events] = rapidity / np.maximum(central, mean / 2)
    # Rounding must not leave a trace of a flow that was not found, which would cost time.
    scale = (flows[:, None] > 0) / mean
    modulation.cosines[events], modulation.sines[events] = cosines * scale, sines * scale
    return modulation


def _basis(rows: int, columns: int) -> Array:
    """Return each term's mean over each tile. One that so few tiles cannot show is zero."""
    y, phi = (grid.ravel() for grid in np.meshgrid(*centres((rows, columns)), indexing="ij"))
    powers = [y**power * (rows >= 3 * len(POWERS)) for power in POWERS]
    waves = [
        wave(n * phi) * np.sinc(n / columns) * (columns > 2 * n)
        for wave in (np.cos, np.sin)
        for n in HARMONICS
    ]
    return np.stack([np.ones(len(y)), *powers, *waves], axis=1)


def _least_squares(basis: Array, density: Array, used: Array) -> _Fit:
    """Fit each event. Its own scatter about the fit gives the errors."""
    # einsum sums each event in the same order however many there are, which BLAS does not.
    normal = np.einsum("et,tij->eij", used, basis[:, :, None] * basis[:, None, :])
    inverse = np.linalg.pinv(normal, hermitian=True)
    sizes = np.einsum("eij,ej->ei", inverse, np.einsum("et,tj->ej", used * density, basis))
    residuals = used * (density - np.einsum("ej,tj->et", sizes, basis))
    noise = (residuals**2).sum(axis=1) / (used.sum(axis=1) - basis.any(axis=0).sum())
    # A background that is exactly as fitted still gets errors, so that chi^2 is a number.
    noise += (1e-6 * density.mean(axis=1)) ** 2
    return _Fit(sizes, inverse * noise[:, None, None])


def _away_from_jets(tiles: Array) -> Array:
    """Leave out each tile that holds a hard jet, and the eight around it."""
    excess = tiles - np.median(tiles, axis=(1, 2), keepdims=True)
    sigma = 1.48 * np.median(np.abs(excess), axis=(1, 2), keepdims=True)  # If it is normal.
    hard = excess > HARD_TILE_SIGMAS * sigma
    hard = hard | np.roll(hard, 1, axis=2) | np.roll(hard, -1, axis=2)
    near = hard.copy()
    near[:, 1:] |= hard[:, :-1]
    near[:, :-1] |= hard[:, 1:]
    return ~near
