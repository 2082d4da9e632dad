"""The steps from particles to groomed jets, as plain functions for users' own code.

They take lists of four-vectors in any of the vector package's coordinates, and NanoEvents
collections. Units are GeV and radians.
"""

import warnings
from typing import Any

import awkward as ak
import numpy as np

from ..core.arrays import Array, mapped, with_columns
from ..core.errors import InputError
from ..core.physics import Grooming, Subtraction
from ..core.schema import THERMAL
from ..core.vectors import in_polar_form, particles_by_event
from .kernels.declustering import decluster
from .kernels.subtraction import subtract


def subtract_background(particles: ak.Array, **settings: Any) -> tuple[ak.Array, Array]:
    """Subtract the underlying event, by event-wide constituent subtraction.

    Args:
        particles: A list of four-vectors for each event.
        settings: Any keys of the setting `subtraction`, such as `max_distance`.

    Returns:
        The surviving particles, and each event's rho in GeV per unit area. Survivors are massless,
        at their own rapidity and phi, and keep their order and their other fields.
    """
    survivors, rho = subtract(_given(particles), Subtraction.checked(settings))
    return with_columns(survivors, {"mass": mapped(survivors.pt, np.zeros_like)}), rho


def find_jets(particles: ak.Array, min_pt: float = 20.0, radius: float = 0.4) -> ak.Array:
    """Cluster each event with the anti-kT algorithm.

    Args:
        particles: A list of four-vectors for each event.
        min_pt: The lowest pT of a jet.
        radius: The jet radius R.

    Returns:
        Each event's jets, hardest first, with pt, eta, phi, mass and constituents.
    """
    from .kernels.clustering import cluster  # FastJet is slow to import.

    if not (0 < radius <= 10 and min_pt >= 0):
        raise InputError(f"need 0 < radius <= 10 and min_pt >= 0, got {radius} and {min_pt}")
    return cluster(_given(particles), min_pt, radius).jets


def splittings(jets: ak.Array) -> ak.Array:
    """Follow the harder branch of each jet's Cambridge/Aachen tree.

    Args:
        jets: One jet, or jets in lists of any depth, with the field `constituents`.

    Returns:
        Every step of each jet, ungroomed and widest first, with z, delta_r, kt and mass.
    """
    if "constituents" not in jets.fields:
        raise InputError("the jets have no field 'constituents'")
    if isinstance(jets, ak.Record):
        return splittings(ak.Array([jets]))[0]

    def per_jet(layout: ak.contents.Content, **_: Any) -> ak.contents.Content | None:
        if layout.is_list and layout.purelist_depth == 2:
            return decluster(in_polar_form(ak.Array(layout))).layout
        return None

    return ak.transform(per_jet, jets.constituents)


def soft_drop(steps: ak.Array, z_cut: float = 0.1, beta: float = 0.0, r0: float = 0.4) -> ak.Array:
    """Groom the result of `splittings`.

    Returns:
        The steps with z > z_cut (delta_r / r0)^beta. A jet's first gives z_g, R_g and m_g.
    """
    Grooming.checked({"z_cut": z_cut, "beta": beta, "r0": r0})
    return steps[steps.z > z_cut * (steps.delta_r / r0) ** beta]


def _given(particles: ak.Array) -> ak.Array:
    """Any array is taken as it is, though in one from `read_events` status 3 is not a particle."""
    particles = particles_by_event(particles)
    if "status" in particles.fields and ak.any(particles.status == THERMAL):
        warnings.warn(
            "Entries of status 3 are counted as particles. If they are thermal momenta, call "
            "subtract_thermal first.",
            stacklevel=3,
        )
    return particles
