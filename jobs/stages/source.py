"""An input file, as the stages know it once it has been read to its end."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from ...core.reading import Reading
from ...sim.contents import Contents
from ..engine.task import File

if TYPE_CHECKING:
    import awkward as ak

Rows = list[tuple[int, int]]  # The start and the stop of each of some ranges of rows.


@dataclass(frozen=True)
class EventFile:
    """A file of events for a task to read, with the rows that it must leave out."""

    path: str = field(compare=False)  # It may be a URL.
    fingerprint: str
    reading: Reading = field(default_factory=Reading)
    copies: Rows = field(default_factory=list)

    def batches(self, rows: range | None = None) -> Iterator["ak.Array"]:
        from ...sim.blocks import without_rows
        from ...sim.readers.formats import reader_for

        reader = reader_for(self.path, self.reading)
        batches = reader.batches() if rows is None else reader.chunk(rows)
        return without_rows(batches, self.copies, 0 if rows is None else rows.start)

    def are_all_copies(self, rows: range) -> bool:
        return any(start <= rows.start and rows.stop <= stop for start, stop in self.copies)

    def part(self, rows: range) -> "EventFile":
        """Keep the copies among these rows alone, so that the others change no key."""
        copies = [
            (start, stop) for start, stop in self.copies if start < rows.stop and stop > rows.start
        ]
        return EventFile(self.path, self.fingerprint, self.reading, copies)


@dataclass(frozen=True)
class Source:
    sample: str | None  # It is None for the background.
    path: str
    normalisation: float
    contents: Contents
    events: EventFile  # The input itself if it is read in place, and else its parquet copy.
    blocks: list[int]  # The number of events in each row group of that copy.
    identities: File

    @property
    def name(self) -> str:
        return self.path.rsplit("/", 1)[-1]

    @property
    def role(self) -> str:
        return role_of(self.sample)

    @property
    def has_passed_detector(self) -> bool:
        return self.contents["has_passed_detector"]


def role_of(sample: str | None) -> str:
    return "the background" if sample is None else f"sample '{sample}'"
