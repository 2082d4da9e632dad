"""Four-vector arithmetic on flat columns."""

import math
from typing import Any, NamedTuple, Self

import awkward as ak
import numpy as np
from numba.extending import register_jitable

from .arrays import Array, flat, offsets_of
from .compiled import kernel, ufunc
from .errors import InputError

TWO_PI = 2 * math.pi
BEAM_ETA = 999.9  # What a particle with no pT gets, as in Delphes.
AXIS = ["pt", "eta", "phi"]
MOMENTUM = ("pt", "eta", "phi", "mass")


class Momenta(NamedTuple):
    """The momenta of lists of particles, as the flat float64 columns that kernels take."""

    offsets: Array
    pt: Array
    eta: Array
    phi: Array
    mass: Array

    @classmethod
    def of(cls, particles: ak.Array) -> Self:
        """Particles with no `mass` are massless. A NaN, which would crash FastJet, is refused."""
        offsets, columns = offsets_of(particles), []
        for name in MOMENTUM:
            if name == "mass" and name not in particles.fields:
                columns.append(np.zeros(offsets[-1]))
                continue
            column = np.require(flat(particles[name]), np.float64, ["C", "W"])
            if not np.isfinite(column).all() or (name == "pt" and column.min(initial=0) < 0):
                row = np.argmax(~np.isfinite(column) | ((column < 0) & (name == "pt")))
                raise InputError(
                    f"event {offsets.searchsorted(row, 'right') - 1} has a particle whose {name} "
                    f"is {column[row]}: momenta must be finite, and pt not negative"
                )
            columns.append(column)
        return cls(offsets, *columns)

    def cartesian(self) -> Array:
        return to_cartesian(self.pt, self.eta, self.phi, self.mass)


@register_jitable
def wrap(angle: Any) -> Any:
    """Return the same angle in [-pi, pi). It works on any array, and inside kernels."""
    return angle - TWO_PI * np.floor(angle / TWO_PI + 0.5)


@ufunc
def rapidity(pt: Any, eta: Any, mass: Any) -> Any:
    if mass == 0 or pt == 0 or abs(eta) > 100:
        return eta
    return math.asinh(math.sinh(eta) * pt / math.sqrt(pt * pt + mass * mass))


@kernel
def to_cartesian(pt: Array, eta: Array, phi: Array, mass: Array) -> Array:
    """Return rows of px, py, pz and energy."""
    momenta = np.empty((4, len(pt)))
    for i in range(len(pt)):
        pz = pt[i] * math.sinh(eta[i]) if pt[i] > 0 else 0.0
        momenta[0, i] = pt[i] * math.cos(phi[i])
        momenta[1, i] = pt[i] * math.sin(phi[i])
        momenta[2, i] = pz
        momenta[3, i] = math.sqrt(float(pt[i]) ** 2 + pz**2 + float(mass[i]) ** 2)
    return momenta


def to_polar(px: Array, py: Array, pz: Array) -> dict[str, Array]:
    pt = np.sqrt(px * px + py * py)  # Several times as fast as hypot.
    along_beam = pt == 0
    eta = np.arcsinh(pz / np.where(along_beam, 1, pt))
    eta[along_beam] = np.copysign(BEAM_ETA, pz[along_beam])
    return {"pt": pt, "eta": eta, "phi": np.arctan2(py, px)}
