"""The compiled part of the HepMC reader: particle and vertex lines, which are nearly all of a file.

pyhepmc is too slow for heavy-ion samples, and cannot read JEWEL's fixed-width Fortran.
"""

from typing import NamedTuple

import numpy as np

from ...core.arrays import Array
from ...core.compiled import kernel
from ...core.schema import HOLE
from .text_numbers import (
    LOWER_E,
    MINUS,
    NEWLINE,
    NOT_AN_INTEGER,
    POINT,
    ZERO,
    byte_at,
    inlined,
    line_end,
    read_float,
    read_integer,
    skip_blanks,
)

OUTSIDE = 0  # The version before a listing starts, and after it ends.
A, E, H, LETTER_I, P, S, V = b"AEHIPSV"
MARKED, PASSED_OVER = tuple(b"EUWNF"), tuple(b"ACHT#\n")  # The first characters of other lines.
FORTRAN_ID_WIDTH = 6
SHORTEST_PARTICLE_LINE = len(b"P1 0 1 0 0 0 0 0 1\n")


class Mark(NamedTuple):
    """A line that is left for Python to read, with the sums over its event up to that line."""

    start: int
    stop: int
    line: int
    version: int
    kept: int  # Over the whole text: the particles that are not mere history.
    particles: int
    vertices: int
    promised: int  # The particles that HepMC2's vertices announce.
    beam_energy: float
    final_energy: float
    fortran: bool


class _Particle(NamedTuple):
    """What a particle line says, and how it is written."""

    momentum: tuple[float, float, float, float, float]  # px, py, pz, energy and mass.
    pdg_id: int
    status: int
    whole: bool
    fortran: bool


@inlined
def _read_particle(text: Array, at: int, version: int) -> tuple[_Particle, int]:
    """Return the particle that follows a line's P, and where reading ended."""
    barcode, after = read_integer(text, at)
    parent = 0
    if version == 3:
        parent, after = read_integer(text, after)
    elif after - at > FORTRAN_ID_WIDTH * (1 if byte_at(text, after) == MINUS else 2):
        # In JEWEL's fixed-width lines, a six-character code touches the barcode.
        barcode, after = 0, at + 1 + FORTRAN_ID_WIDTH
    pdg_id, at = read_integer(text, after)
    px, at = read_float(text, at)
    py, at = read_float(text, at)
    pz, at = read_float(text, at)
    energy, at = read_float(text, at)
    mass, at = read_float(text, at)
    total = px + py + pz + energy + mass  # One bad number leaves this sum not finite.
    # JEWEL is recognised by its masses, which look like 0.139570E+00.
    fortran = version == 2 and at > 12 and byte_at(text, at - 4) == E
    fortran = fortran and byte_at(text, at - 11) == POINT and byte_at(text, at - 12) == ZERO
    status, at = read_integer(text, at)
    for _ in range(4 if version == 2 else 0):  # These are unused, but a cut line lacks them.
        value, at = read_float(text, at)
        total += value
    ended = byte_at(text, skip_blanks(text, at)) == NEWLINE or version == 2
    whole = ended and np.isfinite(total) and max(barcode, parent, pdg_id, status) < NOT_AN_INTEGER
    return _Particle((px, py, pz, energy, mass), pdg_id, status, whole, fortran), at


@inlined
def _read_vertex(text: Array, at: int) -> tuple[int, int]:
    """Return how many particles a HepMC2 vertex announces, and where reading ended.

    The count is at least NOT_AN_INTEGER if the line is damaged.
    """
    for _ in range(6):
        _, at = read_float(text, at)
    incoming, at = read_integer(text, at)
    outgoing, at = read_integer(text, at)
    return incoming + outgoing if min(incoming, outgoing) >= 0 else NOT_AN_INTEGER, at


@kernel
def _version_after(line: Array, version: int) -> int:
    """Return the version that holds after a line such as HepMC::Asciiv3-START_EVENT_LISTING."""
    name = len("HepMC::")
    for initial, word, started in (
        (A, len("HepMC::Asciiv3-"), 3),
        (LETTER_I, len("HepMC::IO_GenEvent-"), 2),
    ):
        if word < len(line) and line[name] == initial:
            return started if line[word] == S else OUTSIDE
    return version


@kernel
def scan(text: Array, version: int) -> tuple[Array, Array, list[Mark], bool]:
    """Read the particles in `text`, and mark the lines that describe events and listings.

    The text must end with a newline. `version` is the one that holds at its start: 2, 3 or OUTSIDE.

    Return rows of px, py, pz, energy and mass; rows of PDG code and status; the marks; and whether
    all lines are whole. The last mark stands for the end of the text, or for the first bad line.
    """
    room = len(text) // SHORTEST_PARTICLE_LINE + 1
    momenta, codes = np.empty((5, room)), np.empty((2, room), np.int32)
    marks = []
    at = line = kept = particles = vertices = promised = 0
    beams, final, fortran, whole = 0.0, 0.0, False, True
    while True:
        start = at = skip_blanks(text, at) if at < len(text) else at
        key = byte_at(text, at) if at < len(text) else 0
        is_listing = key == H and byte_at(text, at + 1) == LOWER_E
        if key == P and version != OUTSIDE:
            particle, at = _read_particle(text, at + 1, version)
            px, py, _, energy, _ = particle.momentum
            status, whole = particle.status, particle.whole
            particles += 1
            fortran |= particle.fortran
            if particles <= 2 and status != 1 and px == py == 0:
                beams += energy
            elif status == 1:
                final += energy
            # Every particle is stored. The next one overwrites it if it is mere history.
            for row in range(5):
                momenta[row, kept] = particle.momentum[row]
            codes[0, kept], codes[1, kept] = particle.pdg_id, status
            kept += (status == 1) | (status == 3) | (status == 4) | (status == HOLE)
        elif key == V and version == 2:
            announced, at = _read_vertex(text, at + 1)
            whole = announced < NOT_AN_INTEGER
            vertices += 1
            promised += announced
        elif version == OUTSIDE:  # Comments and logs may stand here, but no event.
            whole = key not in (E, P) or read_integer(text, at + 1)[0] == NOT_AN_INTEGER
        elif at < len(text):
            whole = key == V or key in PASSED_OVER or key in MARKED
        last = start == len(text) or not whole
        if last or is_listing or (version != OUTSIDE and key in MARKED):
            at = line_end(text, start) if start < len(text) else start
            if is_listing:
                version = _version_after(text[start:at], version)
            counts = (kept, particles, vertices, promised)
            marks.append(Mark(start, at, line, version, *counts, beams, final, fortran))
            if last:
                return momenta[:, :kept], codes[:, :kept], marks, whole
            if is_listing or key == E:
                particles = vertices = promised = 0
                beams, final, fortran = 0.0, 0.0, False
        at, line = line_end(text, at) + 1, line + 1
