"""Thermal momenta subtraction (Milhano and Zapp, 2022)."""

import awkward as ak
import numpy as np

from ..core.arrays import flat, jagged, with_columns
from ..core.errors import InputError
from ..core.kinematics import Momenta, rapidity
from ..core.physics import Thermal
from ..core.schema import FINAL, THERMAL
from ..core.vectors import particles_by_event
from .thermal_kernel import Cancelling, cancel


def subtract_thermal(particles: ak.Array, max_distance: float = 0.5) -> ak.Array:
    """Take the thermal momenta off the particles, and drop them.

    Args:
        particles: A list of four-vectors for each event, with a field `status` that is 1 for a
            particle and 3 for a thermal momentum.
        max_distance: The largest distance in rapidity and phi at which two can cancel.

    Returns:
        The particles that keep some pT, at their own rapidity and phi, with their other fields.
    """
    reach = Thermal.checked({"max_distance": max_distance}).max_distance
    return without_thermal(particles_by_event(particles), reach)[0]


def without_thermal(particles: ak.Array, max_distance: float) -> tuple[ak.Array, float]:
    """Return the subtracted particles, and the sum of the thermal pT that found no particle."""
    if "status" not in particles.fields:
        raise InputError("the particles have no field 'status'")
    offsets, pt, eta, phi, mass = Momenta.of(particles)
    status = flat(particles.status)
    final, thermal = status == FINAL, status == THERMAL
    y = rapidity(pt, eta, mass)
    # This is sqrt(m^2 + pT^2) - pT, in a form that does not lose precision.
    m_delta = mass**2 / np.maximum(np.hypot(pt, mass) + pt, 1e-300)
    left = Cancelling(offsets, final & (pt > 0), thermal, y, phi, pt.copy(), m_delta.copy())
    cancel(left, max_distance)

    survives = final & (left.pt > 0)
    rows = np.flatnonzero(survives & ((left.pt != pt) | (left.m_delta != m_delta)))
    eta, mass = eta.copy(), mass.copy()
    mass[rows] = np.sqrt(left.m_delta[rows] * (left.m_delta[rows] + 2 * left.pt[rows]))
    eta[rows] = np.arcsinh(np.sinh(y[rows]) * (1 + left.m_delta[rows] / left.pt[rows]))
    changed = {"pt": left.pt, "eta": eta, "mass": mass}
    particles = with_columns(particles, {name: jagged(offsets, c) for name, c in changed.items()})
    return particles[jagged(offsets, survives)], float(left.pt[thermal].sum())
