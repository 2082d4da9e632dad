"""Reading numbers from text, inside compiled kernels.

Each function takes the text as an array of bytes, and a position `at` in it. None checks that
position: the text must end with a newline, which stops every loop.
"""

from typing import Any

import numpy as np

from ...core.arrays import Array
from ...core.compiled import compiled

NOT_AN_INTEGER = 2**31  # Stands for a word that is not an integer, or does not fit 32 bits.
NEWLINE, RETURN, TAB, SPACE, PLUS, MINUS, POINT, ZERO = b"\n\r\t +-.0"
LOWER_E, LOWER_D = b"ed"
LOWER_CASE = 0x20  # Setting this bit turns a capital into a small letter.
LARGEST_EXPONENT = 308
POWERS_OF_TEN = 10.0 ** np.arange(LARGEST_EXPONENT + 1)

# numba counts the references to an array in each function that takes it, and that would take longer
# than reading the text. It leaves the counting out if the array's last use is outside all branches
# and loops. So each helper keeps such a last use of `text`; time the reader after changing one.
inlined = compiled(forceinline=True)


@inlined
def byte_at(text: Array, at: int) -> int:
    return text[np.uint64(at)]  # Unsigned, which spares the check for a negative index.


@inlined
def _is_digit(character: int) -> bool:
    return ZERO <= character <= ZERO + 9


@inlined
def _is_sign(character: int) -> bool:
    return (character == PLUS) | (character == MINUS)


@inlined
def _is_blank(character: int) -> bool:
    return (character == SPACE) | (character == TAB) | (character == RETURN)


@inlined
def _ends_word(character: int) -> bool:
    return 0 < character <= SPACE


@inlined
def skip_blanks(text: Array, at: int) -> int:
    """Return the position of the next character that is not a space, a tab or a carriage return."""
    while _is_blank(byte_at(text, at)):
        at += 1
    return at


@inlined
def line_end(text: Array, at: int) -> int:
    """Return the position of the next newline."""
    while byte_at(text, at) != NEWLINE:
        at += 1
    return at


@inlined
def _eight_bytes(text: Array, at: int) -> int:
    """Return the next eight characters in one integer, with the first in its lowest byte."""
    word: Any = 0
    for place in range(8):
        word |= np.int64(byte_at(text, at + place)) << 8 * place
    return word


@inlined
def _eight_digits(word: int) -> int:
    """Return the number that eight characters spell, or -1 if any of them is not a digit."""
    word ^= 0x3030303030303030  # Each digit's byte now holds its value.
    if (word | (word + 0x0606060606060606)) & ~0x0F0F0F0F0F0F0F0F:  # Some byte is above 9.
        return -1
    # Neighbours are joined into numbers of two digits, then four, then eight.
    word = (word * 10 + (word >> 8)) & 0x00FF00FF00FF00FF
    word = (word * 100 + (word >> 16)) & 0x0000FFFF0000FFFF
    return (word * 10_000 + (word >> 32)) & 0xFFFFFFFF


@inlined
def _append_digits(text: Array, at: int, value: int) -> tuple[int, int, int]:
    """Append the next digits to `value`, which has room for 18.

    Return the new value, the number of digits that found no room, and the position after them all.
    """
    for _ in range(2):
        eight = _eight_digits(_eight_bytes(text, at)) if at + 8 <= len(text) else -1
        if eight < 0 or value >= 10**10:
            break
        value, at = value * 10**8 + eight, at + 8
    dropped = 0
    while _is_digit(byte_at(text, at)):
        if value < 10**17:
            value = value * 10 + (byte_at(text, at) - ZERO)
        else:
            dropped += 1
        at += 1
    return value, dropped, at


@inlined
def read_float(text: Array, at: int) -> tuple[float, int]:
    """Return the line's next word as a number, or NaN if it is not one, and where reading ended."""
    at = skip_blanks(text, at)
    sign = -1.0 if byte_at(text, at) == MINUS else 1.0
    start = at + _is_sign(byte_at(text, at))
    value, exponent, at = _append_digits(text, start, 0)
    digits = at - start
    if byte_at(text, at) == POINT:
        start = at + 1
        value, dropped, at = _append_digits(text, start, value)
        digits += at - start
        exponent -= at - start - dropped
    # Fortran may write D in place of E, and leaves the letter out of a three-digit exponent.
    has_letter = LOWER_D <= byte_at(text, at) | LOWER_CASE <= LOWER_E
    if has_letter or (exponent < 0 and _is_sign(byte_at(text, at))):
        at += has_letter
        negative = byte_at(text, at) == MINUS
        start = at + _is_sign(byte_at(text, at))
        power, _, at = _append_digits(text, start, 0)
        exponent += -power if negative else power
        if at == start:  # An exponent without digits spoils the number.
            digits = 0
    if not _ends_word(byte_at(text, at)) or digits == 0 or exponent > LARGEST_EXPONENT:
        return np.nan, at
    scale = POWERS_OF_TEN[min(abs(exponent), LARGEST_EXPONENT)]
    return sign * (value / scale if exponent < 0 else value * scale), at


@inlined
def read_integer(text: Array, at: int) -> tuple[int, int]:
    """Return the line's next word as an integer, or NOT_AN_INTEGER, and where reading ended."""
    at = skip_blanks(text, at)
    sign = -1 if byte_at(text, at) == MINUS else 1
    start = at = at + _is_sign(byte_at(text, at))
    value = 0
    while _is_digit(byte_at(text, at)):
        value, at = value * 10 + (byte_at(text, at) - ZERO), at + 1
    # More than 18 digits may have overflowed.
    good = _ends_word(byte_at(text, at)) and 0 < at - start <= 18 and value < NOT_AN_INTEGER
    return sign * value if good else NOT_AN_INTEGER, at
