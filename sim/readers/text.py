"""What the readers of text share: a stream of whole events, and errors that name the line."""

import codecs
import itertools
from abc import abstractmethod
from collections.abc import Iterator
from typing import ClassVar

import awkward as ak

from ...core.errors import BrokenFile
from ...core.input_files import opened
from ...core.reading import Reading
from ...core.schema import MAX_PARTICLES
from .base import Reader

READ_BYTES = 4 << 20
NOT_CLOSED = "it has no closing line, so it is either whole or cut between two events"
ONLY_CR = "its lines end with CR alone; save it with LF or CRLF"


class TextReader(Reader):
    """Reads a text file in pieces that each hold whole events."""

    max_event_bytes: ClassVar[int]

    def __init__(self, path: str, format: str, settings: Reading) -> None:
        super().__init__(path, format, settings)
        self.lines_read = self.events_read = 0  # Before the piece that is being read.
        self.is_closed = True  # It is false while the format's closing line is still to come.
        self.ends_in_mid_line = False  # It is set just before the last piece is read.

    @staticmethod
    @abstractmethod
    def last_boundary(block: bytes) -> int:
        """Return the last position in `block` that lies between two events, or 0 if none does."""

    @abstractmethod
    def read(self, text: bytes) -> tuple[ak.Array, int]:
        """Return the events in a piece that ends with a newline, and its number of lines."""

    def batches(self) -> Iterator[ak.Array]:
        for text in self._pieces():
            events, lines = self.read(text)
            self.lines_read += lines
            self.events_read += len(events)
            if len(events):
                yield events
        if not self.is_closed:
            self.note(NOT_CLOSED)

    def place(self, line: int) -> str:
        """Name the file and a line, which counts from 0 in the piece that is being read."""
        return f"{self.path}, line {self.lines_read + line + 1}"

    def error(self, line: int, cause: str) -> BrokenFile:
        return BrokenFile(f"{self.place(line)}: {cause}")

    def _blocks(self) -> Iterator[bytes]:
        with opened(self.path) as file:
            yield file.read(len(codecs.BOM_UTF8)).removeprefix(codecs.BOM_UTF8)
            yield from iter(lambda: file.read(READ_BYTES), b"")
        yield b""

    def _pieces(self) -> Iterator[bytes]:
        rest = b""
        for block, more in itertools.pairwise(self._blocks()):
            if more and (cut := self.last_boundary(block)):
                yield b"".join([rest, memoryview(block)[:cut]])
                rest = block[cut:]
            else:
                rest += block
            if len(rest) > self.max_event_bytes:
                raise self.error(
                    0,
                    f"an event is over the limit of {MAX_PARTICLES:,} particles "
                    f"or {self.max_event_bytes >> 20} MB of text",
                )
        self.ends_in_mid_line = not rest.endswith(b"\n")
        yield rest + b"\n"


def shown(line: bytes) -> str:
    """Quote a line for a message."""
    return repr(line[:200].decode(errors="replace").strip())
