"""Text with a row of numbers for each particle, and a few lines of words around each event."""

import codecs
import math
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import ClassVar, NamedTuple

import awkward as ak
import numpy as np

from ...core.arrays import Array
from ...core.compiled import kernel
from ...core.errors import InputError
from ...core.events import is_dummy, own_column_name
from ...core.reading import Reading
from ...core.schema import MAX_PARTICLES
from .checks import too_many_particles
from .entries import Entries
from .text import ONLY_CR, TextReader, shown
from .text_numbers import (
    MINUS,
    NEWLINE,
    NOT_AN_INTEGER,
    PLUS,
    POINT,
    ZERO,
    byte_at,
    line_end,
    read_float,
    skip_blanks,
)

DAMAGED = "cut short, damaged, or holding a number that is not finite"
FEWEST_NUMBERS = 5  # No format's row is shorter.


class Words(NamedTuple):
    """A line that is not a row of numbers, and is left for Python to read."""

    start: int
    stop: int
    line: int
    rows: int  # The number of rows above it.


@kernel
def scan(text: Array, columns: int) -> tuple[Array, Array, Array, list[Words], bool]:
    """Read the first `columns` numbers of each row in `text`, which must end with a newline.

    Return the numbers by column, with 0 where a row is shorter; each row's width, which is one more
    than `columns` for any longer row; each row's line; the lines of words; and whether all rows are
    whole. The last line of words stands for the end of the text, or for the first bad row.
    """
    room = len(text) // (2 * FEWEST_NUMBERS) + 1
    numbers = np.empty((columns, room))
    widths, lines = np.empty(room, np.int8), np.empty(room, np.int32)
    others = []
    at = line = rows = 0
    while at < len(text):
        start = at = skip_blanks(text, at)
        first = byte_at(text, at)
        if ZERO <= first <= ZERO + 9 or first in (MINUS, PLUS, POINT):
            width, total = 0, 0.0
            for column in range(columns):
                value = 0.0
                if byte_at(text, at) != NEWLINE:
                    value, at = read_float(text, at)
                    at = skip_blanks(text, at)
                    width += 1
                numbers[column, rows] = value
                total += value  # One bad number leaves this sum not finite.
            if width < FEWEST_NUMBERS or not np.isfinite(total):
                others.append(Words(start, line_end(text, at), line, rows))
                return numbers[:, :rows], widths[:rows], lines[:rows], others, False
            widths[rows], lines[rows] = width + (byte_at(text, at) != NEWLINE), line
            rows += 1
        elif first != NEWLINE:
            others.append(Words(start, line_end(text, at), line, rows))
        at, line = line_end(text, at) + 1, line + 1
    others.append(Words(at, at, line, rows))
    return numbers[:, :rows], widths[:rows], lines[:rows], others, True


class Rows(NamedTuple):
    """The rows of one piece of text, as `scan` returns them."""

    numbers: Array
    widths: Array
    lines: Array


@dataclass
class Heading:
    """What the words around an event say, and which rows are the event's."""

    number: int
    line: int
    start: int
    stop: int = 0
    values: dict[str, float] = field(default_factory=dict)  # The weight and other named numbers.


class TableReader(TextReader):
    """Leaves to each format the meaning of its words and of its columns."""

    columns: ClassVar[int]  # How many numbers of a row are used.
    max_event_bytes = 40 << 20

    def __init__(self, path: str, format: str, settings: Reading) -> None:
        super().__init__(path, format, settings)
        self.own_names: list[str] | None = None  # The first event decides them.
        self.event: Heading | None = None  # The one whose rows are being read.
        self.finished: list[Heading] = []

    @abstractmethod
    def read_words(self, words: list[str], place: Words) -> None:
        """Start, describe or `finish` the event. No words stand for the end of the piece.

        A ValueError or an IndexError marks the line as damaged.
        """

    @abstractmethod
    def fill(self, entries: Entries, rows: Rows) -> Array:
        """Give the entries their columns, and return what each entry means."""

    def finish(self, event: Heading, place: Words) -> None:
        """End the event above this line."""
        event.stop = place.rows
        if event.stop - event.start > MAX_PARTICLES:
            raise too_many_particles(self.place(event.line))
        self.finished.append(event)
        self.event = None

    def read(self, text: bytes) -> tuple[ak.Array, int]:
        numbers, widths, lines, others, whole = scan(np.frombuffer(text, np.uint8), self.columns)
        rows, last = Rows(numbers, widths, lines), others[-1]
        self.finished = []
        for place in others:
            # Files that were joined can have a byte order mark at the start of each.
            content = text[place.start : place.stop].removeprefix(codecs.BOM_UTF8)
            if b"\r" in content.rstrip():
                raise self.error(place.line, ONLY_CR)
            if place is last and not whole:
                raise self.error(place.line, f"{DAMAGED}: {shown(content)}")
            words = content.decode(errors="replace").split()
            try:
                if words or place is last:
                    self.read_words(words, place)
            except InputError:  # It is a ValueError too, but has its own message.
                raise
            except (ValueError, IndexError):
                raise self.error(place.line, f"{DAMAGED}: {shown(content)}") from None
        entries = Entries(self.path, self.events_read, self._header(), self._offsets(rows), {})
        meanings = self.fill(entries, rows)
        self.shows_recoils |= bool(is_dummy(entries.columns).any())
        return entries.to_events(meanings), last.line

    def refuse_rows(self, bad: Array, rows: Rows, cause: str) -> None:
        """Name the first row for which the mask `bad` holds, if there is one."""
        if bad.any():
            raise self.error(int(rows.lines[bad.argmax()]), cause)

    def whole_numbers(self, column: int, rows: Rows) -> Array:
        values = rows.numbers[column]
        codes = values.clip(1 - NOT_AN_INTEGER, NOT_AN_INTEGER - 1).astype(np.int32)
        self.refuse_rows(codes != values, rows, f"column {column + 1} must hold a whole number")
        return codes

    def _offsets(self, rows: Rows) -> Array:
        offsets = np.array([0, *(event.stop for event in self.finished)])
        starts = np.array([*(event.start for event in self.finished), len(rows.lines)])
        if (gaps := starts != offsets).any():
            line = int(rows.lines[offsets[gaps.argmax()]])
            raise self.error(line, "this particle belongs to no event")
        return offsets

    def _header(self) -> dict[str, Array]:
        events, weight = self.finished, self.settings.weight or "weight"
        if self.own_names is None and events:
            self.own_names = list(events[0].values)
            if self.settings.weight not in (None, *self.own_names):
                known = ", ".join(map(repr, self.own_names)) or "none with a name"
                raise InputError(f"{self.path}: no weight is named {weight!r}; it has {known}")
        names = self.own_names or []
        for event in events:
            if abs(event.number) >= 2**63:
                raise self.error(event.line, "the event's number is too large")
            # Weights are absent only if the first event has none.
            if not math.isfinite(event.values.setdefault(weight, self._missing(weight))):
                cause = f"event {event.number}'s weight is missing or not finite"
                raise self.error(event.line, cause)
            for name in event.values.keys() - {weight, *names}:
                self.note(f"'{name}' is not passed on, since the first event does not have it")
        header = {
            "event": np.array([event.number for event in events], np.int64),
            "weight": np.array([event.values[weight] for event in events], np.float64),
        }
        for name in names:
            if name != weight:
                column = [event.values.get(name, math.nan) for event in events]
                header[own_column_name(name)] = np.array(column, np.float64)
        return header

    def _missing(self, weight: str) -> float:
        return math.nan if weight in (self.own_names or ()) else 1.0


def named_numbers(words: Sequence[str]) -> dict[str, float]:
    """Read words such as `weight 0.5 pthat 120`. It raises a ValueError if they are not pairs."""
    return dict(zip(words[::2], map(float, words[1::2]), strict=True))
