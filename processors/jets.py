"""The steps from particles to groomed jets, as plain functions for users' own code.

They take lists of four-vectors in any of the vector package's coordinates, and NanoEvents
collections. Units are GeV and radians.
"""

from typing import Any

import awkward as ak
import numpy as np

from ..core.arrays import Array, mapped, offsets_of, with_columns
from ..core.coverage import SoftProfile
from ..core.errors import InputError
from ..core.kinematics import Momenta
from ..core.physics import Grooming, Subtraction
from ..core.preparation import passing_steps
from ..core.schema import FINAL, MAX_SIGNAL_RHO, THERMAL
from ..core.vectors import in_polar_form, particles_by_event
from .kernels.declustering import decluster
from .kernels.density import Modulation
from .kernels.modulation import fit_modulation
from .kernels.subtraction import subtract, tiles_of

COVERAGE_PARTICLES = 20_000


def subtract_background(
    particles: ak.Array, modulation: Modulation | None = None, **settings: Any
) -> tuple[ak.Array, Array]:
    """Subtract the underlying event, by event-wide constituent subtraction.

    Args:
        particles: A list of four-vectors for each event.
        modulation: How each event's background varies, if it is known and not to be fitted.
        settings: Any keys of the setting `subtraction`, such as `max_distance`. Here `flow` is off
            unless it is given. Where the background ends before `max_eta`, its own edge is used.

    Returns:
        The surviving particles, and each event's rho in GeV per unit area. Survivors are massless,
        at their own rapidity and phi, and keep their order and their other fields.
    """
    particles = _given(particles)
    if modulation is not None:
        modulation = Modulation(*(np.array(part, float, ndmin=2) for part in modulation))
        shapes = [part.shape for part in Modulation.flat(len(particles))]
        if [part.shape for part in modulation] != shapes or not np.isfinite(
            np.hstack(modulation)
        ).all():
            raise InputError(f"the modulation must be finite, and have parts of shapes {shapes}")
    survivors, rho, _ = subtract(particles, _subtraction(particles, settings), modulation)
    return with_columns(survivors, {"mass": mapped(survivors.pt, np.zeros_like)}), rho


def background_modulation(particles: ak.Array, **settings: Any) -> Modulation:
    """Fit how each event's background varies, as `subtract_background(flow=True)` does.

    Args:
        particles: A list of four-vectors for each event.
        settings: Any keys of the setting `subtraction`.

    Returns:
        A `Modulation`. The flow coefficients v2, v3 and v4 are `np.hypot(cosines, sines) / 2`.
    """
    particles = _given(particles)
    return fit_modulation(tiles_of(Momenta.of(particles), _subtraction(particles, settings)))


def find_jets(particles: ak.Array, min_pt: float = 20.0, radius: float = 0.4) -> ak.Array:
    """Cluster each event with the anti-kT algorithm.

    Args:
        particles: A list of four-vectors for each event.
        min_pt: The lowest pT of a jet, in GeV.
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
        Every step of each jet, ungroomed and widest first. Each has the softer branch's share `z`,
        the angle `delta_r` between the branches, and their `kt` and `mass` in GeV.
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
    """Groom jets with Soft Drop.

    Args:
        steps: The result of `splittings`.
        z_cut: The smallest share of the pT that the softer branch may have.
        beta: The angular exponent. With 0, the cut is the same at every angle.
        r0: The angle that `beta` refers to, usually the jet radius.

    Returns:
        The steps with z > z_cut (delta_r / r0)^beta. A jet's first gives z_g, R_g and m_g.
    """
    return passing_steps(steps, Grooming.checked({"z_cut": z_cut, "beta": beta, "r0": r0}))


def _given(particles: ak.Array) -> ak.Array:
    """Keep the final particles of Delphes's `Particle`, and refuse thermal momenta."""
    particles = particles_by_event(particles)
    if "status" in particles.fields and ak.any(particles.status == THERMAL):
        raise InputError(
            "Entries of status 3 are no particles. If they are thermal momenta, call "
            "subtract_thermal first; otherwise leave them out."
        )
    return particles[particles.Status == FINAL] if "Status" in particles.fields else particles


def _subtraction(particles: ak.Array, settings: dict[str, Any]) -> Subtraction:
    checked = Subtraction.checked({"flow": False} | settings)
    return checked.changed(max_eta=_covered_eta(particles, checked.max_eta))


def _covered_eta(particles: ak.Array, max_eta: float) -> float:
    """Find where the events' background ends, from as many events as it takes to tell."""
    first = particles[: np.searchsorted(offsets_of(particles), COVERAGE_PARTICLES) + 1]
    _, pt, eta, phi, _ = Momenta.of(first)
    profile = SoftProfile().add(len(first), pt, eta, phi)
    holds_background = profile.density > MAX_SIGNAL_RHO
    return min(max_eta, profile.max_eta or max_eta) if holds_background else max_eta
