"""Telling a lone photon or lepton from one that belongs to a jet."""

import math

import awkward as ak
import numpy as np

from ..core.arrays import flat, jagged, numbers, offsets_of
from ..core.physics import Reconstruction
from ..core.schema import PHOTON
from .kernels.cones import within
from .kernels.subtraction import median_density

LEPTONS = (11, 13)
MIN_LEPTON_PT = 10.0  # In GeV. A softer one makes no jet.
CONE, MAX_CONE_SHARE = 0.3, 0.25
# A background's pT in the cone varies by about the root of its mean, in GeV. This allows for that.
BACKGROUND_SIGMAS = 2.5


def is_lepton(particles: ak.Array) -> ak.Array:
    return jagged(offsets_of(particles), np.isin(np.abs(flat(particles.pdg_id)), LEPTONS))


def are_isolated(particles: ak.Array, asked: ak.Array, settings: Reconstruction) -> ak.Array:
    """Say which of the `asked` particles have next to no hadrons around them."""
    rows = np.flatnonzero(ak.any(asked, axis=1).to_numpy())
    if not len(rows):
        return asked
    events = particles[rows]
    hadrons = ak.to_packed(events[(events.kind != PHOTON) & ~is_lepton(events)])
    axes = events[asked[rows]]
    event = np.repeat(np.arange(len(rows)), numbers(ak.num(axes)))
    axes = ak.flatten(axes)
    background = median_density(hadrons, settings.subtraction)[event] * math.pi * CONE**2
    excess = numbers(ak.sum(within(hadrons, event, axes, CONE).pt, axis=1)) - background
    allowed = MAX_CONE_SHARE * numbers(axes.pt) + BACKGROUND_SIGMAS * np.sqrt(background)
    isolated = flat(asked).copy()
    isolated[isolated] = excess < allowed
    return jagged(offsets_of(asked), isolated)


def without_isolated_leptons(particles: ak.Array, settings: Reconstruction) -> ak.Array:
    """Those of a Z or a W would otherwise be clustered, and scored, as jets."""
    hard_leptons = is_lepton(particles) & (particles.pt > MIN_LEPTON_PT)
    if not ak.any(hard_leptons):
        return particles
    return particles[~are_isolated(particles, hard_leptons, settings)]
