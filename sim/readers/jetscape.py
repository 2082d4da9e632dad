"""JETSCAPE's final-state text: a heading for each event, and rows of `N pid status E Px Py Pz`."""

import re

from ...core.arrays import Array
from .entries import Entries, from_energy
from .statuses import jetscape_meanings
from .tables import Heading, Rows, TableReader, Words, named_numbers

SIGNATURE = re.compile(
    rb"^\W*#\s*(JETSCAPE_FINAL_STATE|Event\s+\d+\s+weight\s|\S+\s+Event\s*\d+\s*ID\s)", re.MULTILINE
)
OLD_HEADING = re.compile(r"(\S+) Event ?(\d+) ?ID (\d+)( .*)?")
COLUMNS = ["n", "pid", "status", "e", "px", "py", "pz"]
EVENT_PLANE = "event_plane_angle"  # As JETSCAPE-analysis calls it.


class JetscapeReader(TableReader):
    description = "JETSCAPE's final-state text"
    columns = len(COLUMNS)  # Older files add eta and phi, which follow from the rest.
    promised = 0  # The rows that the latest heading announces.

    @staticmethod
    def recognise(head: bytes) -> str | None:
        return "jetscape" if SIGNATURE.search(head[:4096]) else None

    @staticmethod
    def last_boundary(block: bytes) -> int:
        return block.rfind(b"\n", 0, block.rfind(b"Event") + 1) + 1

    def read_words(self, words: list[str], place: Words) -> None:
        if not words:
            self._end_piece(place)
            return
        if not words[0].startswith("#"):
            raise ValueError(words)
        said, _, columns = " ".join(words)[1:].strip().partition("|")
        key, *rest = said.split() or [""]
        if key in ("JETSCAPE_FINAL_STATE", "Event") and columns:
            self._check_columns(columns, place)
        if key == "JETSCAPE_FINAL_STATE":
            if self.event and not self.is_closed:
                self.note("a run in it has no closing line, and may be cut between two events")
            self._end_event(place)
            self.is_closed = False
        elif key == "sigmaGen":
            self._end_event(place)
            self.is_closed = True
        elif key == "Event":
            self._end_event(place)
            values = named_numbers(rest[1:])
            [count] = [values.pop(name) for name in ("N_hadrons", "N_partons") if name in values]
            if not count.is_integer():
                raise ValueError(count)
            values = {EVENT_PLANE if name == "EPangle" else name: v for name, v in values.items()}
            self.event = Heading(int(rest[0]), place.line, place.rows, values=values)
            self.promised, self.is_closed = int(count), False
        elif old := OLD_HEADING.fullmatch(said):  # These files have no weights or closing line.
            self._end_event(place)
            values = {EVENT_PLANE: float(old[1])}
            self.event = Heading(int(old[2]), place.line, place.rows, values=values)
            self.promised = int(old[3])

    def _check_columns(self, columns: str, place: Words) -> None:
        if columns.lower().split()[: len(COLUMNS)] != COLUMNS:
            cause = f"the columns must start with N pid status E Px Py Pz, not{columns[:80]}"
            raise self.error(place.line, cause)

    def _end_piece(self, place: Words) -> None:
        was_open = self.event is not None
        self._end_event(place)
        if was_open and self.ends_in_mid_line:
            cause = "the last line has no line break, so its last number may be cut short"
            raise self.error(place.line - 1, cause)

    def _end_event(self, place: Words) -> None:
        if not (event := self.event):
            return
        self.finish(event, place)
        if (found := event.stop - event.start) != self.promised:
            raise self.error(
                event.line,
                f"event {event.number} is cut short or damaged: "
                f"it has {found} of the {self.promised} particles that it announces",
            )

    def fill(self, entries: Entries, rows: Rows) -> Array:
        cause = "cut short or damaged: a row must hold N pid status E Px Py Pz"
        self.refuse_rows(rows.widths < self.columns, rows, cause)
        pdg_id, status = self.whole_numbers(1, rows), self.whole_numbers(2, rows)
        energy, px, py, pz = rows.numbers[3:]
        entries.columns = from_energy(px, py, pz, energy, pdg_id) | {"status": status}
        return self.decide(entries, jetscape_meanings(entries.columns))
