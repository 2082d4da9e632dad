"""Finding the events that are in more than one place, by their identities."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..core.arrays import Array
from ..core.identity import EMPTY

EVENTS_AT_A_TIME = 5_000_000


class Copies(NamedTuple):
    """Each entry is an event that an earlier file, or an earlier row of its own file, has too."""

    file: Array
    row: Array
    original_file: Array


def find_copies(files: Sequence[Path]) -> Copies:
    """Each file holds the identities of one input's events, as raw uint64."""
    # Copies share their identity, so many can be searched a share of the identities at a time.
    shares = sum(file.stat().st_size for file in files) // 8 // EVENTS_AT_A_TIME + 1
    found = []
    for share in range(shares):
        parts = []
        for index, file in enumerate(files):
            identity = np.fromfile(file, np.uint64)
            rows = np.flatnonzero((identity % np.uint64(shares) == share) & (identity != EMPTY))
            parts.append((identity[rows], np.full(len(rows), index), rows))
        identity, file_index, row = map(np.concatenate, zip(*parts, strict=True))
        _, firsts, group = np.unique(identity, return_index=True, return_inverse=True)
        is_copy = firsts[group] != np.arange(len(identity))
        found.append((file_index[is_copy], row[is_copy], file_index[firsts[group][is_copy]]))
    return Copies(*map(np.concatenate, zip(*found, strict=True)))


def as_ranges(rows: Array) -> list[tuple[int, int]]:
    """Describe a set of rows by the start and the stop of each unbroken run."""
    rows = np.sort(rows)
    runs = np.split(rows, np.flatnonzero(np.diff(rows) > 1) + 1)
    return [(int(run[0]), int(run[-1]) + 1) for run in runs if len(run)]
