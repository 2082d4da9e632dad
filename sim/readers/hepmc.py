"""Reading HepMC2 and HepMC3 text from any generator, as a stream of whole events."""

import math
import re
from dataclasses import dataclass, field

import awkward as ak
import numpy as np

from ...core.arrays import Array
from ...core.errors import InputError
from ...core.events import is_dummy
from ...core.reading import Reading
from ...core.schema import FINAL, THERMAL
from .entries import Entries, from_cartesian
from .hepmc_family import BLANK_MOTHER, REAL_MOTHER, count_from_one, find_childless
from .hepmc_lines import ID, OUTSIDE, PDG_ID, STATUS, Mark, scan
from .statuses import BULK, IGNORED, hepmc_meanings, is_hadron
from .text import ONLY_CR, TextReader, shown

SIGNATURES = {b"HepMC::IO_GenEvent-START": "hepmc2", b"HepMC::Asciiv3-START": "hepmc3"}
NOMINAL_WEIGHTS = ("weight", "default", "nominal", "central", "0", "")
UNITS = {b"GEV": 1.0, b"MEV": 1e-3}
JEWEL_PDF_LINE = [0, 0, -1, -1, -1, -1, -1, 0, 0]
ROUNDING = 1e-3
RESTARTED = "a listing in it has no closing line, so it is either whole or cut between two events"
NO_JET_HADRONS = (
    "some events have partons and bulk hadrons, but no hadrons from those partons, so their jets "
    "are missing. To take the partons, set `statuses: {11: particle}`"
)
TRANSFERS = (
    "JEWEL wrote momentum transfers in place of thermal momenta, and those cannot be subtracted. "
    "Generate the events with RECMODE 0 or 1"
)


@dataclass
class _Header:
    """Holds what the lines at the top of an event say, and what the sums over it show."""

    number: int
    line: int
    version: int
    promised: int  # Vertices in HepMC2, particles in HepMC3.
    weights: list[bytes] = field(default_factory=list)
    weight: float = 1.0
    unit: float = 1.0
    from_jewel: bool = False
    rows: int = 0  # The particles in this piece of text, up to the event's end.
    links: int = 0
    has_beams: bool = False
    gains_energy: bool = False


class HepMCReader(TextReader):
    description = "HepMC2 or HepMC3 text"
    max_event_bytes = 128 << 20

    def __init__(self, path: str, format: str, settings: Reading) -> None:
        super().__init__(path, format, settings)
        self.weight_name = settings.weight
        self.version = OUTSIDE
        self.names_line = b""
        self.weight_index: int | None = None

    @staticmethod
    def recognise(head: bytes) -> str | None:
        places = {head.find(text): name for text, name in SIGNATURES.items() if text in head}
        return places[min(places)] if places else None

    @staticmethod
    def last_boundary(block: bytes) -> int:
        return block.rfind(b"\nE ") + 1

    def read(self, text: bytes) -> tuple[ak.Array, int]:
        momenta, codes, links, marks, whole = scan(np.frombuffer(text, np.uint8), self.version)
        last = marks[-1]
        if not whole:
            cause = "cut short, damaged, or holding a number that is not finite"
            if last.version == OUTSIDE:
                cause = "an event outside any HepMC2 or HepMC3 listing"
            raise self.error(last.line, f"{cause}: {shown(text[last.start : last.stop])}")
        events = self.to_events(self.read_headers(text, marks), momenta, codes, links)
        self.version = last.version
        return events, last.line

    def read_headers(self, text: bytes, marks: list[Mark]) -> list[_Header]:
        headers: list[_Header] = []
        event = None
        for mark in marks:
            content = text[mark.start : mark.stop]
            if content[:1] in (b"E", b"H", b""):
                if event:
                    headers.append(self.closed(event, mark))
                elif mark.particles:
                    raise self.error(mark.line, "the particles above this line belong to no event")
                event = None
            if content[:1] == b"H" and b"\r" in content.rstrip():
                raise self.error(mark.line, ONLY_CR)
            try:
                event = self.read_line(content, mark, event)
            except (ValueError, IndexError, KeyError):
                raise self.error(mark.line, f"cut short or damaged: {shown(content)}") from None
        return headers

    def read_line(self, content: bytes, mark: Mark, event: _Header | None) -> _Header | None:
        key = content[:1]
        if key == b"N" or (key == b"W" and not event):
            if content != self.names_line:
                self.names_line, self.weight_index = content, None
            return event
        words = content[1:].split()
        if key == b"H":
            self.names_line, self.weight_index = b"", None
            if b"-START_EVENT" in content and not self.is_closed:
                self.note(RESTARTED)
            self.is_closed = mark.version == OUTSIDE
        elif key == b"E":
            number = int(words[0])
            if abs(number) >= 2**63:
                raise ValueError(number)
            if mark.version == 3:
                return _Header(number, mark.line, 3, int(words[2]))
            count, *weights = words[11 + int(words[10]) :]
            if len(weights) != int(count):
                raise ValueError(count)
            return _Header(number, mark.line, 2, int(words[7]), weights)
        elif event and key == b"W":
            event.weights = words
        elif event and key == b"U":
            event.unit = UNITS[words[0].upper()]
        elif event and key == b"F":
            event.from_jewel = list(map(float, words)) == JEWEL_PDF_LINE
        return event

    def closed(self, event: _Header, end: Mark) -> _Header:
        """Check that the event is whole, and choose its weight."""
        counts = [("particles", end.particles, event.promised)]
        if event.version == 2:
            counts = [
                ("particles", end.particles, end.promised),
                ("vertices", end.vertices, event.promised),
            ]
        for what, found, expected in counts:
            if found != expected:
                raise self.error(
                    event.line,
                    f"event {event.number} is cut short or damaged: "
                    f"it has {found} of the {expected} {what} that it announces",
                )
        if self.weight_index is None:
            self.weight_index = self.choose_weight(len(event.weights))
        if event.weights or self.weight_name is not None:
            try:
                event.weight = float(event.weights[self.weight_index])
            except (ValueError, IndexError):
                event.weight = math.nan
            if not math.isfinite(event.weight):
                cause = f"event {event.number}'s weight is missing or not finite"
                raise self.error(event.line, cause)
        event.rows, event.links, event.has_beams = end.rows, end.links, end.beam_energy > 0
        event.from_jewel |= end.fortran
        # JEWEL conserves the beams' energy, so what is above it came with the recoils.
        event.gains_energy = (
            event.from_jewel and 0 < end.beam_energy * (1 + ROUNDING) < end.final_energy
        )
        return event

    def choose_weight(self, count: int) -> int:
        """Return the position of the weight to use, among the `count` that an event has."""
        line = self.names_line.decode(errors="replace").strip().replace("\r\n", "\n")
        if line.startswith("N"):
            names = re.findall(r'"([^"]*)"', line)
        else:
            names = line[2:].split("\\|") if "\\|" in line else line.split()[1:]
        # HepMC3 writes a line break inside a name just as it writes the gap between two names.
        is_split = len(names) > count > 0 and not line.startswith("N")
        if is_split and self.weight_name in [f"number {n + 1}" for n in range(count)]:
            return int(str(self.weight_name).split()[1]) - 1
        if self.weight_name is None:
            lower = [name.lower() for name in names]
            index = next((lower.index(name) for name in NOMINAL_WEIGHTS if name in lower), 0)
        elif self.weight_name in names:
            index = names.index(self.weight_name)
        else:
            known = ", ".join(map(repr, names[:10])) or "none with a name"
            raise InputError(
                f"{self.path}: no weight is named {self.weight_name!r}; it has {known}"
            )
        if not is_split or index == 0:
            return index
        if index == len(names) - 1 or count == 1:
            return count - 1
        raise InputError(
            f"{self.path}: it has {len(names)} names for {count} weights, as when a name holds a "
            f"line break, so {names[index]!r} cannot be placed. Choose the weight by its position, "
            "as in `weight: number 1`"
        )

    def to_events(
        self, headers: list[_Header], momenta: Array, codes: Array, links: Array
    ) -> ak.Array:
        header = {
            "event": np.array([event.number for event in headers], np.int64),
            "weight": np.array([event.weight for event in headers], np.float64),
        }
        offsets = np.array([0, *(event.rows for event in headers)])
        link_offsets = np.array([0, *(event.links for event in headers)])
        orders = _orders(codes[ID, : offsets[-1]], offsets)
        rows, mothers, has_beams = find_childless(
            momenta, codes, offsets, links, link_offsets, orders
        )
        entries = Entries(self.path, self.events_read, header, rows.searchsorted(offsets), {})
        # A file with no history needs no copy.
        final = slice(len(rows)) if len(rows) == offsets[-1] else rows
        px, py, pz, mass = (momenta[row][final] for row in (0, 1, 2, 4))
        if any(event.unit != 1 for event in headers):
            unit = entries.per_entry(np.array([event.unit for event in headers]))
            px, py, pz, mass = px * unit, py * unit, pz * unit, mass * unit
        entries.columns = from_cartesian(px, py, pz) | {
            "mass": np.maximum(mass, 0),
            "pdg_id": codes[PDG_ID][final],
            "status": codes[STATUS][final],
        }

        from_jewel = np.array([event.from_jewel for event in headers], bool)
        with_dummies = entries.event_of(is_dummy(entries.columns))
        from_jewel[with_dummies] = True
        has_beams |= from_jewel | np.array([event.has_beams for event in headers], bool)
        meanings = hepmc_meanings(entries, has_beams, in_shower=mothers == REAL_MOTHER)
        if from_jewel.any():
            self.mark_jewels(entries, meanings, headers, from_jewel, mass)
            self.shows_recoils |= bool(len(with_dummies))
        if not has_beams.all() and (from_blank := mothers == BLANK_MOTHER).any():
            self.drop_showers(entries, meanings, from_blank, has_beams)
        return entries.to_events(self.decide(entries, meanings, entries.per_entry(has_beams)))

    def mark_jewels(
        self,
        entries: Entries,
        meanings: Array,
        headers: list[_Header],
        from_jewel: Array,
        mass: Array,
    ) -> None:
        """Status 3 and 4 mean thermal momenta and recoils in JEWEL alone. Its beams have no pT."""
        jewel, status = entries.per_entry(from_jewel), entries.columns["status"]
        centres = jewel & (status == 3)
        recoils = jewel & (status == 4) & (entries.columns["pt"] > 0)
        if len(spacelike := entries.event_of(centres & (mass < -ROUNDING))):
            raise self.error(headers[spacelike[0]].line, TRANSFERS)
        self.shows_recoils |= any(event.gains_energy for event in headers) or bool(recoils.any())
        meanings[centres], meanings[recoils] = THERMAL, FINAL

    def drop_showers(
        self, entries: Entries, meanings: Array, from_blank: Array, has_beams: Array
    ) -> None:
        """In JETSCAPE's hadronised events, all that is final comes from the blank mother."""
        status, pdg_id = entries.columns["status"], entries.columns["pdg_id"]
        hadronised = entries.any_in_event(from_blank) & ~has_beams
        shower = entries.per_entry(hadronised) & ~from_blank & ~is_hadron(pdg_id)
        meanings[shower] = IGNORED
        has_jet_hadrons = entries.any_in_event(from_blank & ~np.isin(status, BULK))
        if (entries.any_in_event(shower) & ~has_jet_hadrons).any() and not self.settings.statuses:
            self.note(NO_JET_HADRONS)


def _orders(ids: Array, offsets: Array) -> Array:
    """Sort each event's entries by id, unless they count from 1 as the HepMC library's do."""
    if count_from_one(ids, offsets):
        return np.empty(0, np.int64)
    starts = offsets[:-1].repeat(np.diff(offsets))
    return np.lexsort((ids, starts)) - starts
