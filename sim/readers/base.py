"""What every reader is."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import ClassVar

import awkward as ak

from ...core.arrays import Array
from ...core.reading import Reading
from .decisions import apply_statuses, drop_hadronised_partons
from .entries import Entries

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

    def note(self, text: str) -> None:
        """Tell the user something about the file, once."""
        if text not in self.notes:
            self.notes.append(text)

    def decide(
        self,
        entries: Entries,
        meanings: Array,
        trusted: Array | bool | None = None,
        code: str = "status",
    ) -> Array:
        """Return what the entries mean, from the format's own `meanings` and the user's settings.

        A format that may list partons beside their hadrons gives `trusted`, which
        `drop_hadronised_partons` explains. `code` is the format's word for a status.
        """
        apply_statuses(entries, meanings, self.settings, self.note, code)
        if trusted is not None and self.settings.partons is None:
            drop_hadronised_partons(entries, meanings, trusted, self.note)
        return meanings
