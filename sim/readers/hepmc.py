"""Reading HepMC2 and HepMC3 text from any generator, as a stream of whole events."""

import codecs
import itertools
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

import awkward as ak
import numpy as np

from ...core.arrays import Array
from ...core.errors import BrokenFile, InputError
from ...core.events import is_dummy
from ...core.input_files import opened
from ...core.kinematics import to_polar
from ...core.reading import Reading
from ...core.schema import MAX_PARTICLES
from .base import Reader
from .entries import Entries
from .hepmc_lines import OUTSIDE, Mark, scan

SIGNATURES = {b"HepMC::IO_GenEvent-START": "hepmc2", b"HepMC::Asciiv3-START": "hepmc3"}
READ_BYTES = 4 << 20
MAX_EVENT_BYTES = 128 << 20
NOMINAL_WEIGHTS = ("weight", "default", "nominal", "central", "0", "")
UNITS = {b"GEV": 1.0, b"MEV": 1e-3}
JEWEL_PDF_LINE = [0, 0, -1, -1, -1, -1, -1, 0, 0]
ROUNDING = 1e-3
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
    end: int = 0  # Its last row among the kept particles.
    gains_energy: bool = False


class HepMCReader(Reader):
    description = "HepMC2 or HepMC3 text"

    def __init__(self, path: str, format: str, settings: Reading) -> None:
        super().__init__(path, format, settings)
        self.weight_name = settings.weight
        self.version = OUTSIDE
        self.lines_read = self.events_read = 0
        self.names_line = b""
        self.weight_index: int | None = None

    @staticmethod
    def recognise(head: bytes) -> str | None:
        places = {head.find(text): name for text, name in SIGNATURES.items() if text in head}
        return places[min(places)] if places else None

    def batches(self) -> Iterator[ak.Array]:
        return map(self.read, self.whole_events())

    def error(self, line: int, cause: str) -> BrokenFile:
        return BrokenFile(f"{self.path}, line {self.lines_read + line + 1}: {cause}")

    def blocks(self) -> Iterator[bytes]:
        with opened(self.path) as file:
            yield file.read(len(codecs.BOM_UTF8)).removeprefix(codecs.BOM_UTF8)
            yield from iter(lambda: file.read(READ_BYTES), b"")
        yield b""

    def whole_events(self) -> Iterator[bytes]:
        rest = b""
        for block, more in itertools.pairwise(self.blocks()):
            if more and (cut := block.rfind(b"\nE ") + 1):
                yield b"".join([rest, memoryview(block)[:cut]])
                rest = block[cut:]
            else:
                rest += block
            if len(rest) > MAX_EVENT_BYTES:
                raise self.error(
                    0,
                    f"an event is over the limit of {MAX_PARTICLES:,} particles "
                    f"or {MAX_EVENT_BYTES >> 20} MB of text",
                )
        yield rest + b"\n"

    def read(self, text: bytes) -> ak.Array:
        momenta, codes, marks, whole = scan(np.frombuffer(text, np.uint8), self.version)
        last = marks[-1]
        if not whole:
            cause = "cut short, damaged, or holding a number that is not finite"
            if last.version == OUTSIDE:
                cause = "an event outside any HepMC2 or HepMC3 listing"
            raise self.error(last.line, f"{cause}: {_shown(text[last.start : last.stop])}")
        events = self.to_events(self.read_headers(text, marks), momenta, codes)
        self.version = last.version
        self.lines_read += last.line
        self.events_read += len(events)
        return events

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
                raise self.error(mark.line, "its lines end with CR alone; save it with LF or CRLF")
            try:
                event = self.read_line(content, mark, event)
            except (ValueError, IndexError, KeyError):
                raise self.error(mark.line, f"cut short or damaged: {_shown(content)}") from None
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
            self.weight_index = self.choose_weight()
        if event.weights or self.weight_name is not None:
            try:
                event.weight = float(event.weights[self.weight_index])
            except (ValueError, IndexError):
                event.weight = math.nan
            if not math.isfinite(event.weight):
                cause = f"event {event.number}'s weight is missing or not finite"
                raise self.error(event.line, cause)
        event.end, event.from_jewel = end.kept, event.from_jewel or end.fortran
        # JEWEL conserves the beams' energy, so what is above it came with the recoils.
        event.gains_energy = (
            event.from_jewel and 0 < end.beam_energy * (1 + ROUNDING) < end.final_energy
        )
        return event

    def choose_weight(self) -> int:
        line = self.names_line.decode(errors="replace").strip()
        if line.startswith("N"):
            names = re.findall(r'"([^"]*)"', line)
        else:
            names = line[2:].split("\\|") if "\\|" in line else line.split()[1:]
        if self.weight_name is None:
            lower = [name.lower() for name in names]
            return next((lower.index(name) for name in NOMINAL_WEIGHTS if name in lower), 0)
        if self.weight_name not in names:
            known = ", ".join(map(repr, names[:10])) or "none with a name"
            raise InputError(
                f"{self.path}: no weight is named {self.weight_name!r}; it has {known}"
            )
        return names.index(self.weight_name)

    def to_events(self, headers: list[_Header], momenta: Array, codes: Array) -> ak.Array:
        header = {
            "event": np.array([event.number for event in headers], np.int64),
            "weight": np.array([event.weight for event in headers], np.float64),
        }
        offsets = np.array([0, *(event.end for event in headers)])
        entries = Entries(self.path, self.events_read, header, offsets, {})
        if any(event.unit != 1 for event in headers):
            momenta *= entries.per_entry(np.array([event.unit for event in headers]))
        (px, py, pz, _, mass), (pdg_id, status) = momenta, codes
        with np.errstate(over="ignore", invalid="ignore"):  # What overflows is refused later.
            entries.columns = to_polar(px, py, pz)
        entries.columns |= {"mass": np.maximum(mass, 0), "pdg_id": pdg_id, "status": status}

        from_jewel = np.array([event.from_jewel for event in headers], bool)
        with_dummies = entries.event_of(is_dummy(entries.columns))
        from_jewel[with_dummies] = True
        if not from_jewel.any():
            return entries.to_events()
        # Status 3 and 4 mean thermal momenta and recoils in JEWEL alone. Its beams have no pT.
        jewel = entries.per_entry(from_jewel)
        centres, recoils = (
            jewel & (status == 3),
            jewel & (status == 4) & (entries.columns["pt"] > 0),
        )
        if len(spacelike := entries.event_of(centres & (mass < -ROUNDING))):
            raise self.error(headers[spacelike[0]].line, TRANSFERS)
        gains_energy = any(event.gains_energy for event in headers)
        self.shows_recoils |= bool(len(with_dummies) or gains_energy or recoils.any())
        return entries.to_events(centres, recoils)


def _shown(line: bytes) -> str:
    return repr(line[:200].decode(errors="replace").strip())
