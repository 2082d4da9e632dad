"""What lies near a direction: the particles of a cone, or the matching jet."""

import awkward as ak
import numpy as np

from ...core.arrays import Array, flat, jagged, numbers, offsets_of
from ...core.compiled import kernel
from ...core.kinematics import wrap


def within(particles: ak.Array, event: Array, axes: ak.Array, radius: float) -> ak.Array:
    """List, for each axis, the particles of its `event` that are closer than `radius`.

    `axes` have an eta and a phi. A missing axis gets an empty list.
    """
    positions = tuple(np.require(flat(particles[n]), float, ["C", "W"]) for n in ("eta", "phi"))
    centres = tuple(np.require(numbers(axes[n]), float, ["C", "W"]) for n in ("eta", "phi"))
    offsets, rows = _within(offsets_of(particles), positions, event, centres, radius)
    return jagged(offsets, ak.to_packed(ak.flatten(particles)[rows]))


@kernel
def _within(
    offsets: Array,
    positions: tuple[Array, Array],
    event: Array,
    centres: tuple[Array, Array],
    radius: float,
) -> tuple[Array, Array]:
    (eta, phi), (axis_eta, axis_phi) = positions, centres
    ends = np.zeros(len(event) + 1, np.int64)
    rows = np.empty((offsets[event + 1] - offsets[event]).sum() + 1, np.int64)
    count = 0
    for axis in range(len(event)):
        for row in range(offsets[event[axis]], offsets[event[axis] + 1]):
            rows[count] = row  # It is written first and counted after, which needs no branch.
            distance = (eta[row] - axis_eta[axis]) ** 2 + wrap(phi[row] - axis_phi[axis]) ** 2
            count += distance < radius**2
        ends[axis + 1] = count
    return ends, rows[:count].copy()
