"""The compiled part of the HepMC reader: particle and vertex lines, which are nearly all of a file.

pyhepmc is too slow for heavy-ion samples, and cannot read JEWEL's fixed-width Fortran.
"""

from typing import Any, NamedTuple

import numba
import numpy as np

from ..core.kinematics import Array, kernel
from ..core.schema import HOLE

OUTSIDE = 0  # The version before a listing starts, and after it ends.

NEWLINE, RETURN, TAB, SPACE, PLUS, MINUS, POINT, ZERO = b"\n\r\t +-.0"
A, E, H, LETTER_I, P, S, V, LOWER_E, LOWER_D = b"AEHIPSVed"
LOWER_CASE = 0x20
MARKED, PASSED_OVER = tuple(b"EUWNF"), tuple(b"ACHT#\n")
POWERS_OF_TEN = 10.0 ** np.arange(309)
FORTRAN_ID_WIDTH = 6
NOT_AN_INTEGER = 2**31
SHORTEST_PARTICLE_LINE = len(b"P1 0 1 0 0 0 0 0 1\n")


class Mark(NamedTuple):
    """Any other line that matters, for Python to read, with the sums over its event so far."""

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


# These allocate nothing. Counting references to the text would take longer than reading it.
_helper: Any = numba.njit(cache=True, error_model="numpy", _nrt=False, forceinline=True)  # type: ignore[call-overload]


@_helper
def _byte(text: Array, at: int) -> int:
    return text[np.uint64(at)]  # Unsigned, which spares the check for a negative index.


@_helper
def _eight_digits(text: Array, at: int) -> int:
    """The next eight characters as a number, in one register; -1 unless all are digits."""
    if at + 8 > len(text):
        return -1
    word: Any = 0
    for place in range(8):
        word |= np.int64(_byte(text, at + place)) << 8 * place
    word ^= 0x3030303030303030
    if (word | (word + 0x0606060606060606)) & ~0x0F0F0F0F0F0F0F0F:
        return -1
    word = (word * 10 + (word >> 8)) & 0x00FF00FF00FF00FF
    word = (word * 100 + (word >> 16)) & 0x0000FFFF0000FFFF
    return (word * 10_000 + (word >> 32)) & 0xFFFFFFFF


@_helper
def _digits(text: Array, at: int, value: int) -> tuple[int, int, int]:
    """Appends digits to `value` while it has room. Also returns how many had none, and the end."""
    dropped = 0
    for _ in range(2):
        eight = _eight_digits(text, at)
        if eight < 0 or value >= 10**10:
            break
        value, at = value * 10**8 + eight, at + 8
    while ZERO <= _byte(text, at) <= ZERO + 9:
        if value < 10**17:
            value = value * 10 + (_byte(text, at) - ZERO)
        else:
            dropped += 1
        at += 1
    return value, dropped, at


@_helper
def _skip_blanks(text: Array, at: int) -> int:
    while _byte(text, at) == SPACE or _byte(text, at) == TAB or _byte(text, at) == RETURN:
        at += 1
    return at


@_helper
def _is_sign(character: int) -> bool:
    return (character == PLUS) | (character == MINUS)


@_helper
def _number(text: Array, at: int) -> tuple[float, int]:
    """The next number on the line, or NaN, and where it ends."""
    at = _skip_blanks(text, at)
    sign = -1.0 if _byte(text, at) == MINUS else 1.0
    start = at + _is_sign(_byte(text, at))
    value, exponent, at = _digits(text, start, 0)
    digits = at - start
    if _byte(text, at) == POINT:
        start = at + 1
        value, dropped, at = _digits(text, start, value)
        digits, exponent = digits + at - start, exponent + dropped + start - at
    # Fortran leaves the E out of a three-digit exponent.
    has_letter = LOWER_D <= _byte(text, at) | LOWER_CASE <= LOWER_E
    if has_letter or (exponent < 0 and _is_sign(_byte(text, at))):
        at += has_letter
        negative = _byte(text, at) == MINUS
        start = at + _is_sign(_byte(text, at))
        power, _, at = _digits(text, start, 0)
        exponent += -power if negative else power
        digits *= at > start
    if digits == 0 or _byte(text, at) > SPACE or _byte(text, at) == 0 or exponent > 308:
        return np.nan, at
    scale = POWERS_OF_TEN[min(abs(exponent), 308)]
    return sign * (value / scale if exponent < 0 else value * scale), at


@_helper
def _integer(text: Array, at: int) -> tuple[int, int]:
    at = _skip_blanks(text, at)
    sign = -1 if _byte(text, at) == MINUS else 1
    start = at = at + _is_sign(_byte(text, at))
    value = 0
    while ZERO <= _byte(text, at) <= ZERO + 9:
        value, at = value * 10 + (_byte(text, at) - ZERO), at + 1
    good = 0 < at - start <= 18 and 0 < _byte(text, at) <= SPACE and value < NOT_AN_INTEGER
    return sign * value if good else NOT_AN_INTEGER, at


@_helper
def _read_particle(
    text: Array, at: int, version: int, momenta: Array, codes: Array, row: int
) -> tuple[bool, bool, int]:
    """Whether the line is whole, whether Fortran wrote it, and how far it was read."""
    barcode, after = _integer(text, at)
    if version == 3:
        parent, after = _integer(text, after)
        barcode = max(barcode, parent)
    elif after - at > FORTRAN_ID_WIDTH * (1 if _byte(text, after) == MINUS else 2):
        # In JEWEL's fixed-width lines, a six-character code touches the barcode.
        barcode, after = 0, at + 1 + FORTRAN_ID_WIDTH
    pdg_id, at = _integer(text, after)
    total = 0.0
    for i in range(5):
        value, at = _number(text, at)
        momenta[i, row], total = value, total + value
    # JEWEL's mark: a mass written just as 0.139570E+00 is.
    fortran = version == 2 and at > 12 and _byte(text, at - 4) == E
    fortran = fortran and _byte(text, at - 11) == POINT and _byte(text, at - 12) == ZERO
    status, at = _integer(text, at)
    for _ in range(4 if version == 2 else 0):  # Unused, but without them the line was cut.
        value, at = _number(text, at)
        total += value
    codes[0, row], codes[1, row] = pdg_id, status
    ended = version == 2 or _byte(text, _skip_blanks(text, at)) == NEWLINE
    whole = ended and np.isfinite(total) and max(barcode, pdg_id, status) < NOT_AN_INTEGER
    return whole, fortran, at


@_helper
def _promised_by_vertex(text: Array, at: int) -> tuple[int, int]:
    """How many particle lines follow a HepMC2 vertex."""
    for _ in range(6):
        _, at = _number(text, at)
    incoming, at = _integer(text, at)
    outgoing, at = _integer(text, at)
    return incoming + outgoing if min(incoming, outgoing) >= 0 else NOT_AN_INTEGER, at


@_helper
def _line_end(text: Array, at: int) -> int:
    while _byte(text, at) != NEWLINE:
        at += 1
    return at


@_helper
def _version_after(text: Array, at: int, stop: int, version: int) -> int:
    """For a line that starts as HepMC::Asciiv3-START or HepMC::IO_GenEvent-END does."""
    for listing, place, started in ((A, 15, 3), (LETTER_I, 19, 2)):
        if at + place < stop and _byte(text, at + 7) == listing:
            return started if _byte(text, at + place) == S else OUTSIDE
    return version


@kernel
def scan(text: Array, version: int) -> tuple[Array, Array, list[Mark], bool]:
    """Returns rows of px, py, pz, energy and mass; rows of PDG code and status; the marks; and
    whether all lines are whole. The last mark stands for the end, or for the first bad line.

    The text must end with a newline, which stops every loop.
    """
    room = len(text) // SHORTEST_PARTICLE_LINE + 1
    momenta, codes = np.empty((5, room)), np.empty((2, room), np.int32)
    marks = []
    at = line = kept = particles = vertices = promised = 0
    beams, final, fortran, whole = 0.0, 0.0, False, True
    while True:
        start = at = _skip_blanks(text, at) if at < len(text) else at
        key = _byte(text, at) if at < len(text) else 0
        is_listing = key == H and _byte(text, at + 1) == LOWER_E
        if key == P and version != OUTSIDE:
            whole, by_fortran, at = _read_particle(text, at + 1, version, momenta, codes, kept)
            status, particles, fortran = codes[1, kept], particles + 1, fortran | by_fortran
            if particles <= 2 and status != 1 and momenta[0, kept] == momenta[1, kept] == 0:
                beams += momenta[3, kept]
            elif status == 1:
                final += momenta[3, kept]
            kept += (status == 1) | (status == 3) | (status == 4) | (status == HOLE)
        elif key == V and version == 2:
            more, at = _promised_by_vertex(text, at + 1)
            whole, vertices, promised = more < NOT_AN_INTEGER, vertices + 1, promised + more
        elif version == OUTSIDE:  # Comments and logs may stand here, but no event.
            whole = key not in (E, P) or _integer(text, at + 1)[0] == NOT_AN_INTEGER
        elif at < len(text):
            whole = key == V or key in PASSED_OVER or key in MARKED
        last = start == len(text) or not whole
        if last or is_listing or (version != OUTSIDE and key in MARKED):
            at = _line_end(text, start) if start < len(text) else start
            version = _version_after(text, start, at, version) if is_listing else version
            counts = (kept, particles, vertices, promised)
            marks.append(Mark(start, at, line, version, *counts, beams, final, fortran))
            if last:
                return momenta[:, :kept], codes[:, :kept], marks, whole
            if is_listing or key == E:
                particles = vertices = promised = 0
                beams, final, fortran = 0.0, 0.0, False
        at, line = _line_end(text, at) + 1, line + 1
