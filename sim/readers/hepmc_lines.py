"""The compiled part of the HepMC reader: particle and vertex lines, which are nearly all of a file.

pyhepmc is too slow for heavy-ion samples, and cannot read JEWEL's fixed-width Fortran.
"""

from typing import NamedTuple

import numpy as np

from ...core.arrays import Array
from ...core.compiled import kernel
from .text_numbers import (
    LOWER_E,
    MINUS,
    NEWLINE,
    NOT_AN_INTEGER,
    POINT,
    SPACE,
    ZERO,
    byte_at,
    inlined,
    line_end,
    read_float,
    read_integer,
    skip_blanks,
)

OUTSIDE = 0  # The version before a listing starts, and after it ends.
A, E, H, LETTER_I, N, P, S, U, V = b"AEHINPSUV"
QUOTE, OPEN, COMMA, CLOSE = b'"[,]'
ENERGY = 3  # Its row among the momenta.
PDG_ID, STATUS, ID, ORIGIN = range(4)  # The rows of the codes.
MARKED, PASSED_OVER = tuple(b"EUWNF"), tuple(b"ACHT#\n")  # The first characters of other lines.
FORTRAN_ID_WIDTH = 6
SHORTEST_PARTICLE_LINE = len(b"P1 0 1 0 0 0 0 0 1\n")


class Mark(NamedTuple):
    """A line that is left for Python to read, with the sums over its event up to that line."""

    start: int
    stop: int
    line: int
    version: int
    rows: int  # The particles in the whole text.
    links: int  # The same for the links from a particle to the vertex where it ends.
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
    id: int
    origin: int  # In HepMC3: its mother's id, its vertex's (which is negative), or 0.
    end_vertex: int  # In HepMC2, or 0.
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
    end_vertex = 0
    if version == 2:  # The polarisation and the flow are unused, but a cut line lacks them.
        theta, at = read_float(text, at)
        phi, at = read_float(text, at)
        end_vertex, at = read_integer(text, at)
        flows, at = read_float(text, at)
        total += theta + phi + flows
    ended = byte_at(text, skip_blanks(text, at)) == NEWLINE or version == 2
    largest = max(barcode, parent, pdg_id, status, end_vertex)
    whole = ended and np.isfinite(total) and largest < NOT_AN_INTEGER
    momentum = (px, py, pz, energy, mass)
    return _Particle(momentum, pdg_id, status, barcode, parent, end_vertex, whole, fortran), at


@inlined
def _read_vertex(text: Array, at: int) -> tuple[int, int, int]:
    """Return a HepMC2 vertex's id, how many particles it announces, and where reading ended.

    The count is at least NOT_AN_INTEGER if the line is damaged.
    """
    vertex, at = read_integer(text, at)
    for _ in range(5):
        _, at = read_float(text, at)
    incoming, at = read_integer(text, at)
    outgoing, at = read_integer(text, at)
    whole = min(incoming, outgoing) >= 0 and vertex < NOT_AN_INTEGER
    return vertex, incoming + outgoing if whole else NOT_AN_INTEGER, at


@inlined
def _read_listed(text: Array, at: int) -> tuple[int, int]:
    """Return the next id in a list such as [3,4], or 0 if there is none, and where it ends."""
    value, at = 0, skip_blanks(text, at)
    while ZERO <= byte_at(text, at) <= ZERO + 9:
        value, at = min(value * 10 + (byte_at(text, at) - ZERO), NOT_AN_INTEGER - 1), at + 1
    return value, skip_blanks(text, at)


@kernel
def _names_end(text: Array, at: int) -> tuple[int, int]:
    """Return the end of HepMC2's line of weight names, and the line breaks inside those names."""
    quoted, breaks = False, 0
    while True:
        quoted ^= text[at] == QUOTE
        if text[at] == NEWLINE:
            # A stray quote must not swallow the event.
            if not quoted or at + 2 >= len(text):
                return at, breaks
            if text[at + 1] in (E, P, U, V) and text[at + 2] == SPACE:
                return at, breaks
            breaks += 1
        at += 1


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
def scan(text: Array, version: int) -> tuple[Array, Array, Array, list[Mark], bool]:
    """Read the particles in `text`, and mark the lines that describe events and listings.

    The text must end with a newline. `version` is the one that holds at its start: 2, 3 or OUTSIDE.

    Return rows of px, py, pz, energy and mass; rows of PDG code, status, id and origin; rows of
    vertex and id, for the particles that end in a vertex; the marks; and whether all lines are
    whole. The last mark stands for the end of the text, or for the first bad line, and says how
    much of the arrays is filled.
    """
    room = len(text) // SHORTEST_PARTICLE_LINE + 1
    momenta, codes = np.empty((5, room)), np.empty((4, room), np.int32)
    links = np.empty((2, len(text) // 2 + 1), np.int32)
    marks = []
    at = line = rows = linked = vertex = particles = vertices = promised = 0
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
            for row in range(5):
                momenta[row, rows] = particle.momentum[row]
            codes[PDG_ID, rows], codes[STATUS, rows] = particle.pdg_id, status
            codes[ID, rows], codes[ORIGIN, rows] = particle.id, particle.origin
            if version == 2:  # Its particles stand under their vertex, and need no barcodes.
                is_incoming = particle.end_vertex == vertex
                codes[ID, rows], codes[ORIGIN, rows] = particles, 0 if is_incoming else -abs(vertex)
                links[0, linked], links[1, linked] = particle.end_vertex, particles
                linked += particle.end_vertex != 0
            rows += 1
        elif key == V and version == 3:
            vertex, at = read_integer(text, at + 1)
            _, at = read_integer(text, at)
            at = skip_blanks(text, at)
            while byte_at(text, at) in (OPEN, COMMA):
                mother, at = _read_listed(text, at + 1)
                links[0, linked], links[1, linked] = vertex, mother
                linked += mother > 0
                whole = byte_at(text, at) in (COMMA, CLOSE) and vertex < NOT_AN_INTEGER
        elif key == V and version == 2:
            vertex, announced, at = _read_vertex(text, at + 1)
            whole = announced < NOT_AN_INTEGER
            vertices += 1
            promised += announced
        elif version == OUTSIDE:  # Comments and logs may stand here, but no event.
            whole = key not in (E, P) or read_integer(text, at + 1)[0] == NOT_AN_INTEGER
        elif at < len(text):
            whole = key in PASSED_OVER or key in MARKED
        last = start == len(text) or not whole
        if last or is_listing or (version != OUTSIDE and key in MARKED):
            at = line_end(text, start) if start < len(text) else start
            breaks = 0
            if key == N and version == 2:
                at, breaks = _names_end(text, start)
            if is_listing:
                version = _version_after(text[start:at], version)
            counts = (rows, linked, particles, vertices, promised)
            marks.append(Mark(start, at, line, version, *counts, beams, final, fortran))
            if last:
                return momenta, codes, links, marks, whole
            line += breaks
            if is_listing or key == E:
                particles = vertices = promised = 0
                beams, final, fortran = 0.0, 0.0, False
        at, line = line_end(text, at) + 1, line + 1
