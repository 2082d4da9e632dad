"""Four-vector helpers. The ufuncs work on NumPy arrays and inside compiled kernels."""

import math
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
TWO_PI = 2 * math.pi
BEAM_ETA = 999.9  # What a particle with no pT gets, as in Delphes.

kernel: Callable[[Any], Any] = numba.njit(cache=True, nogil=True, error_model="numpy")


@numba.vectorize(cache=True)
def wrap(angle: Any) -> Any:
    """The same angle in [-pi, pi)."""
    return angle - TWO_PI * np.floor(angle / TWO_PI + 0.5)


@numba.vectorize(cache=True)
def rapidity(pt: Any, eta: Any, mass: Any) -> Any:
    if mass == 0 or pt == 0 or abs(eta) > 100:
        return eta
    return math.asinh(math.sinh(eta) * pt / math.sqrt(pt * pt + mass * mass))


@kernel
def to_cartesian(pt: Array, eta: Array, phi: Array, mass: Array) -> Array:
    """Rows of px, py, pz and energy."""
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
