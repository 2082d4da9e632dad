"""An event's identity, and the random numbers that follow from it.

Nothing here has a state, so no draw depends on chunks, workers or the order of files.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import xxhash
from numba.extending import register_jitable

from .arrays import Array
from .compiled import kernel

EMPTY = 0  # The identity of an event with no particles. Such events are not copies of each other.


def identify(offsets: Array, particles: Mapping[str, Array]) -> Array:
    """Hash the pt, eta, phi and PDG code of each event's particles, given as flat columns.

    The particles' order does not count, nor does the event's number or weight. Momenta count in
    single precision, so an event keeps its identity when it is converted to parquet.
    """
    # Adding zero turns -0.0 into 0.0.
    pt, eta, phi = (np.add(particles[name], 0, dtype=np.float32) for name in ("pt", "eta", "phi"))
    pdg_id = np.array(particles["pdg_id"], np.int32)
    return _sum_of_hashes(offsets, *(column.view(np.uint32) for column in (pt, eta, phi, pdg_id)))


def derive(identity: Array, label: Array | int) -> Array:
    """Return the identity of a part of something, such as an event's third pi0."""
    label = np.atleast_1d(label).astype(np.uint64)
    return _scramble(identity + (label + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15))


def uniform(identity: Array, seed: int, purpose: str) -> Array:
    """Draw a number in [0, 1) for each identity, independently for each seed and purpose."""
    stream = np.uint64(xxhash.xxh3_64_intdigest(f"{seed} {purpose}".encode()))
    return (derive(identity ^ stream, 0) >> np.uint64(11)) * 2.0**-53


@register_jitable
def _scramble(bits: Any) -> Any:
    """Make every bit depend on every other, as the generator SplitMix64 does."""
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@kernel
def _sum_of_hashes(offsets: Array, pt: Array, eta: Array, phi: Array, pdg_id: Array) -> Array:
    sums, half = np.full(len(offsets) - 1, EMPTY, np.uint64), np.uint64(32)
    for event in range(len(sums)):
        for i in range(offsets[event], offsets[event + 1]):
            first = _scramble(np.uint64(pt[i]) << half | np.uint64(eta[i]))
            sums[event] += _scramble(first + (np.uint64(phi[i]) << half | np.uint64(pdg_id[i])))
    return sums
