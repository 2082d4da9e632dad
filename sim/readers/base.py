"""What every reader is, and the checks that they share."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from typing import ClassVar

import awkward as ak
import numpy as np

from ...core.arrays import Array
from ...core.errors import BrokenFile
from ...core.reading import Reading
from ...core.schema import MAX_PARTICLES, MAX_PT

BATCH_PARTICLES = 500_000


class Reader(ABC):
    """Reads one file as batches of the event record."""

    description: ClassVar[str]  # The format, in words, for messages.
    # A file that has passed a detector is never simulated, and is read in chunks where it lies.
    has_passed_detector: ClassVar[bool] = False

    def __init__(self, path: str, format: str, settings: Reading) -> None:
        self.path, self.format, self.settings = path, format, settings
        # It is set by reading: JEWEL's dummies, its status 4, or more energy than the beams had.
        self.shows_recoils = False
        self.notes: list[str] = []  # What the user should know, as in "it has no closing line".

    @staticmethod
    @abstractmethod
    def recognise(head: bytes) -> str | None:
        """Return the name of the format, if a file that starts with `head` is for this reader."""

    @abstractmethod
    def batches(self) -> Iterator[ak.Array]:
        """Yield all the events in order, about `BATCH_PARTICLES` particles at a time."""

    def chunk(self, rows: range) -> Iterator[ak.Array]:
        """Do as `batches` does, for some rows. Formats that have passed a detector need it."""
        raise NotImplementedError


def too_many_particles(place: str) -> BrokenFile:
    return BrokenFile(f"{place}: an event has more than the limit of {MAX_PARTICLES:,} particles")


def check_particles(offsets: Array, columns: Mapping[str, Array], path: str, row: int) -> None:
    """Refuse what would give wrong physics or crash a kernel. The first event is in `row`."""
    if (counts := np.diff(offsets)).max(initial=0) > MAX_PARTICLES:
        raise too_many_particles(f"{path}, row {row + counts.argmax()}")
    for name, column in columns.items():
        if column.dtype.kind != "f":
            continue
        good = (column >= 0) & (column < MAX_PT) if name == "pt" else np.abs(column) < 1e30
        if not good.all():
            bad = np.argmin(good)
            rule = f"from 0 to {MAX_PT:,.0f} GeV" if name == "pt" else "finite"
            raise BrokenFile(
                f"{path}, row {row + offsets.searchsorted(bad, 'right') - 1}: "
                f"a particle's {name} is {column[bad]:g}; it must be {rule}"
            )


def check_weights(weight: Array, path: str, row: int) -> None:
    if not np.isfinite(weight).all():
        bad = np.argmin(np.isfinite(weight))
        raise BrokenFile(f"{path}, row {row + bad}: the weight is {weight[bad]}, not finite")
