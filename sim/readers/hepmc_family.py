"""The compiled step that follows HepMC's links from mothers to daughters."""

import numpy as np

from ...core.arrays import Array
from ...core.compiled import kernel
from ...core.schema import HOLE
from .hepmc_lines import ENERGY, ID, ORIGIN, PDG_ID, STATUS
from .statuses import ABSORBED, BEAM
from .text_numbers import inlined

# The kinds of mother. JETSCAPE gives all its hadrons one blank mother, with no code or energy.
NO_MOTHER, BLANK_MOTHER, REAL_MOTHER = 0, 1, 2
PASSED_ON = (HOLE, *ABSORBED)


@kernel
def count_from_one(ids: Array, offsets: Array) -> bool:
    """Tell whether the ids are 1, 2, 3 and so on in every event."""
    for event in range(len(offsets) - 1):
        for row in range(offsets[event], offsets[event + 1]):
            if ids[row] != row - offsets[event] + 1:
                return False
    return True


@inlined
def _position(ids: Array, order: Array, wanted: int) -> int:
    """Return where an id stands among one event's, or -1. `order` is empty if they count from 1."""
    if len(order) == 0:
        return wanted - 1 if 0 < wanted <= len(ids) else -1
    low, high = 0, len(order) - 1
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if ids[order[middle]] < wanted else (low, middle)
    return order[low] if ids[order[low]] == wanted else -1


@kernel
def find_childless(
    momenta: Array, codes: Array, offsets: Array, links: Array, link_offsets: Array, orders: Array
) -> tuple[Array, Array, Array]:
    """Find the entries that have no daughters, among all that `scan` returned.

    `orders` sorts each event's entries by id, and is empty if all ids count from 1. Return the
    rows of those entries, the kind of mother that each has, and for each event whether it has
    beams. A copy of a hole gets the hole's status.
    """
    childless = np.ones(offsets[-1], np.bool_)
    mothers = np.full(offsets[-1], NO_MOTHER, np.int8)
    has_beams = np.zeros(len(offsets) - 1, np.bool_)
    for event in range(len(has_beams)):
        start, stop = offsets[event], offsets[event + 1]
        ids, order = codes[ID][start:stop], orders[start:stop]
        into_vertex = np.full(stop - start + 1, -1)  # Vertices count down from -1.
        for link in range(link_offsets[event], link_offsets[event + 1]):
            vertex, mother = -links[0, link], _position(ids, order, links[1, link])
            if mother >= 0:
                childless[start + mother] = False
                if 0 < vertex < len(into_vertex):
                    into_vertex[vertex] = mother
        for row in range(start, stop):
            origin, mother = codes[ORIGIN, row], -1
            if origin > 0:
                mother = _position(ids, order, origin)
            elif -origin < len(into_vertex):
                mother = into_vertex[-origin]
            if mother < 0 or start + mother == row:
                continue
            mother += start
            childless[mother] = False
            has_beams[event] |= codes[STATUS, mother] == BEAM
            is_blank = codes[PDG_ID, mother] == 0 and momenta[ENERGY, mother] == 0
            mothers[row] = BLANK_MOTHER if is_blank else REAL_MOTHER
            # With no hadronisation, JETSCAPE ends each parton, even a hole, in a copy of status 1.
            is_copy = codes[STATUS, row] == 1 and momenta[ENERGY, row] == momenta[ENERGY, mother]
            if is_copy and codes[STATUS, mother] in PASSED_ON:
                codes[STATUS, row] = codes[STATUS, mother]
    rows = np.flatnonzero(childless)
    return rows, mothers[rows], has_beams
