"""The text of JetToyHI and the Hybrid model: rows of `px py pz m pdg label`, and then `end`."""

import re

import numpy as np

from ...core.arrays import Array
from ...core.errors import InputError
from ...core.kinematics import wrap
from .entries import Entries, from_cartesian
from .statuses import IGNORED, hybrid_meanings, jettoyhi_meanings
from .tables import Heading, Rows, TableReader, Words, named_numbers

# An event's first line, or, where events have none, a row and then the event's last line.
SIGNATURE = re.compile(
    rb"^\W{0,4}# ?event \d+[ \t]*[\r\n]|^weight [-+.\d]|^([-+.\deE]+[ \t]+){4,5}-?\d+\s*\nend\b",
    re.MULTILINE,
)
HEADING = re.compile(r"# ?event (-?\d+)( .*)?")
LARGEST_PHI = 6.284
# So many particles hardly ever all have a positive px and a small pz.
TELLING_EVENT = 30


class Pu14Reader(TableReader):
    description = "the pu14 text of JetToyHI and the Hybrid model"
    columns = 6
    is_cartesian = False  # It is set once some particle shows it.

    @staticmethod
    def recognise(head: bytes) -> str | None:
        return "pu14" if SIGNATURE.search(head) else None

    @staticmethod
    def last_boundary(block: bytes) -> int:
        end = block.rfind(b"\nend", 0, max(block.rfind(b"\n"), 0))
        return block.find(b"\n", end + 1) + 1 if end >= 0 else 0

    def read_words(self, words: list[str], place: Words) -> None:
        heading = HEADING.fullmatch(" ".join(words))
        if heading or not words:
            start = self.finished[-1].stop if self.finished else 0
            if self.event or place.rows > start:
                line = self.event.line if self.event else place.line - 1
                raise self.error(line, "this event is cut short or damaged: it has no 'end' line")
            if heading:
                self.event = Heading(int(heading[1]), place.line, place.rows)
        elif words == ["end"]:
            self.finish(self._current(place), place)
        elif words[0] == "weight":
            values, more = self._current(place).values, named_numbers(words)
            more["weight"] *= values.get("weight", 1)  # Several such lines multiply.
            values |= more
        elif not words[0].startswith("#"):
            raise ValueError(words)

    def _current(self, place: Words) -> Heading:
        """Return the open event. One that has no heading takes its position as its number."""
        if not self.event:
            start = self.finished[-1].stop if self.finished else 0
            self.event = Heading(self.events_read + len(self.finished), place.line, start)
        return self.event

    def fill(self, entries: Entries, rows: Rows) -> Array:
        # The label may be absent, but then from all the rows of an event.
        is_odd = rows.widths != entries.per_entry(entries.any_in_event(rows.widths > 5)) + 5
        self.refuse_rows(is_odd, rows, "a row must hold px py pz m pdg label")
        first, second, third, mass = rows.numbers[:4]
        if self.settings.momenta == "pt_eta_phi":
            entries.columns = {"pt": first, "eta": second, "phi": wrap(third)}
        else:
            entries.columns = from_cartesian(first, second, third)
        entries.columns |= {
            "mass": np.maximum(mass, 0),
            "pdg_id": self.whole_numbers(4, rows),
            "status": self.whole_numbers(5, rows),
        }
        # Only the Hybrid model gives a cross section beside the weight.
        from_hybrid = np.array(["cross" in event.values for event in self.finished], bool)
        if from_hybrid.all():
            known = hybrid_meanings(entries.columns)
        else:
            known = jettoyhi_meanings(entries)
            if from_hybrid.any():
                hybrid = hybrid_meanings(entries.columns)
                known = np.where(entries.per_entry(from_hybrid), hybrid, known)
        meanings = self.decide(entries, known, code="label")
        self._check_momenta(entries, rows, meanings != IGNORED)
        return meanings

    def _check_momenta(self, entries: Entries, rows: Rows, used: Array) -> None:
        """Nothing in the file names its columns, so their values must rule out the other kind."""
        not_polar = used & ((rows.numbers[0] < 0) | (np.abs(rows.numbers[2]) > LARGEST_PHI))
        if self.settings.momenta == "pt_eta_phi" and not_polar.any():
            raise InputError(
                f"{self.place(int(rows.lines[not_polar.argmax()]))}: these numbers are not pT, eta "
                "and phi, as the setting `momenta` says that they are"
            )
        if self.settings.momenta:
            return
        self.is_cartesian |= bool(not_polar.any())
        doubtful = ~entries.any_in_event(not_polar)
        if doubtful.any():
            doubtful &= entries.sum_in_event(used) >= (TELLING_EVENT if self.is_cartesian else 1)
        if doubtful.any():
            raise InputError(
                f"{self.place(self.finished[doubtful.argmax()].line)}: the first three columns "
                "look like pT, eta and phi, but the format has px, py and pz there. Say which they "
                "are with the setting `momenta: pt_eta_phi` or `momenta: px_py_pz`"
            )
