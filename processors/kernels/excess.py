"""How many more soft particles lie around a jet than its event's background leads one to expect.

The subtraction removes most soft particles, and with them most of what the medium took from the
jet. So these are counted before it, ring by ring, against the event's own density at the same eta.
"""

import math

import awkward as ak
import numpy as np

from ...core.arrays import Array, flat, jagged, numbers
from ...core.compiled import kernel
from ...core.kinematics import TWO_PI, Momenta
from ...core.schema import CHARGED, EXCESS_PT_EDGES, EXCESS_RINGS, EXCESS_SIZE
from .density import HARMONICS, Modulation, turns

REACH = EXCESS_RINGS[-1]
STRIPS = 52  # In eta, across the rings.
STEPS_PER_SIGMA = 256  # Finer digits are noise, and would not compress.


def soft_excess(
    particles: ak.Array, jets: ak.Array, modulation: Modulation, max_eta: float
) -> ak.Array:
    """Return (found - expected) / sqrt(expected + 1) by ring, charge and pT, as a list per jet.

    `particles` are each event's, before the subtraction. Each jet has its event's `row`.
    """
    event, eta, phi = (numbers(jets[name]) for name in ("row", "eta", "phi"))
    is_neutral = flat(particles.kind) != CHARGED
    in_rings, in_strips = _counts(Momenta.of(particles), is_neutral, (event, eta, phi), max_eta)

    # The flow's density at an angle a from the jet is the sum of amplitude[n] cos(n a), and of
    # sines, which cancel between the two sides.
    angles = np.outer(phi, HARMONICS)
    waves = modulation.cosines[event] * np.cos(angles) + modulation.sines[event] * np.sin(angles)
    amplitudes = np.column_stack([np.ones(len(phi)), waves])
    strip_centres = ((np.arange(STRIPS) + 0.5) * 2 / STRIPS - 1) * REACH
    half_widths = np.sqrt((np.append(0, EXCESS_RINGS) ** 2 - strip_centres[:, None] ** 2).clip(0))
    ring_shares = np.einsum("jn,srn->jsr", amplitudes, np.diff(_integrals(half_widths), axis=1))
    far_shares = TWO_PI - np.einsum("jn,n->j", amplitudes, _integrals(np.array(REACH)))
    expected = np.einsum("jsr,jsc->jrc", ring_shares, in_strips) / far_shares[:, None, None]
    excess = (in_rings - expected) / np.sqrt(expected.clip(0) + 1)
    excess = np.round(excess * STEPS_PER_SIGMA) / STEPS_PER_SIGMA
    return jagged(np.arange(len(phi) + 1) * EXCESS_SIZE, excess.astype(np.float32).ravel())


def _integrals(half_width: Array) -> Array:
    """Integrate 1, and each harmonic's cosine, from -half_width to half_width."""
    width = half_width[..., None]
    return 2 * width * np.sinc(width * np.array([0, *HARMONICS]) / math.pi)


@kernel
def _counts(
    momenta: Momenta, is_neutral: Array, axes: tuple[Array, Array, Array], max_eta: float
) -> tuple[Array, Array]:
    """Count each class of soft particle in each ring, and in each strip beyond the rings in phi."""
    (offsets, pt, eta, phi, _), (event, jet_eta, jet_phi) = momenta, axes
    classes, nowhere = 2 * len(EXCESS_PT_EDGES), len(EXCESS_RINGS) + STRIPS
    counts = np.zeros((len(event), nowhere + 1, classes))  # By ring, then by strip.
    for jet in range(len(event)):
        own = slice(offsets[event[jet]], offsets[event[jet] + 1])
        own_pt, own_eta, own_phi, neutral = pt[own], eta[own], phi[own], is_neutral[own]
        places = np.empty(len(own_pt), np.uint32)
        for i in range(len(places)):  # It has no jumps, so it is done for many particles at once.
            delta_eta = own_eta[i] - jet_eta[jet]
            delta_phi = TWO_PI * (turns(own_phi[i] - jet_phi[jet] + math.pi) - 0.5)
            ring = _edges_below(math.sqrt(delta_eta**2 + delta_phi**2), EXCESS_RINGS)
            strip = min(np.floor((delta_eta / REACH + 1) * STRIPS / 2), STRIPS - 1)
            region = ring if ring < len(EXCESS_RINGS) else nowhere
            region = len(EXCESS_RINGS) + strip if abs(delta_phi) > REACH else region
            is_used = (abs(delta_eta) < REACH) & (abs(own_eta[i]) < max_eta)
            region = region if is_used & (own_pt[i] < EXCESS_PT_EDGES[-1]) else nowhere
            kind = neutral[i] * len(EXCESS_PT_EDGES) + _edges_below(own_pt[i], EXCESS_PT_EDGES[:-1])
            places[i] = region * classes + kind
        of_jet = counts[jet].ravel()
        for place in places:
            of_jet[place] += 1
    return counts[:, : len(EXCESS_RINGS)], counts[:, len(EXCESS_RINGS) : nowhere]


@kernel
def _edges_below(value: float, edges: tuple[float, ...]) -> int:
    count = 0
    for edge in edges:
        count += edge <= value
    return count
