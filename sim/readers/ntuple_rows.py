"""Finding each event's rows, in a tree that has a row for each track.

That takes one pass over the `group_by` branches. A process remembers the answer for its latest
files, so that later chunks go straight to their rows.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ...core.arrays import Array
from ...core.errors import BrokenFile, InputError
from ...core.identity import derive
from ...core.input_files import version_of
from ...core.schema import MAX_PARTICLES
from .checks import too_many_particles
from .ntuple_branches import Branch, missing_branch, whole_numbers
from .ntuple_trees import Tree

SCAN_ROWS = 2_000_000
REMEMBERED_TABLES = 8


class EventRows(NamedTuple):
    """Event i has `counts[i]` rows, from the row `starts[i]` on."""

    keys: Array  # A hash of the `group_by` values.
    starts: Array
    counts: Array

    def spans(self, events: range) -> list[range]:
        """Return the rows of these events, in the events' order, as few ranges."""
        counts = self.counts[events.start : events.stop]
        starts = self.starts[events.start : events.stop][counts > 0]
        if not len(starts):
            return []
        stops = starts + counts[counts > 0]
        jumps = starts[1:] != stops[:-1]
        return list(map(range, starts[np.r_[True, jumps]], stops[np.r_[jumps, True]]))


_remembered: dict[str, EventRows] = {}


def event_rows(tracks: Tree, group_by: Sequence[str], events: Tree) -> EventRows:
    """Give the rows of each event of `events`. That may be a table of tracks, too."""
    name = repr((tracks.path, version_of(tracks.path), tracks.name, group_by, events.name))
    if (rows := _remembered.get(name)) is None:
        rows = _runs(tracks, group_by)
        if rows.counts.max(initial=0) > MAX_PARTICLES:
            raise too_many_particles(f"{tracks.path}, grouped by {', '.join(group_by)}")
        if events is not tracks:
            rows = _joined(rows, tracks, group_by, events)
        if len(_remembered) >= REMEMBERED_TABLES:
            _remembered.pop(next(iter(_remembered)), None)
        _remembered[name] = rows
    return rows


def _keys(tree: Tree, group_by: Sequence[str], rows: range) -> Iterator[Array]:
    for name in group_by:
        if name not in tree.branches:
            raise missing_branch(name, [tree])
        column = tree.read(name, rows)
        if column.counts is not None:
            raise InputError(f"{tree.path}: cannot group by '{name}', which holds lists")
        yield whole_numbers(column.values, Branch(tree, name))


def _runs(tree: Tree, group_by: Sequence[str]) -> EventRows:
    """Find each run of rows that have the same keys. No two runs may have the same."""
    starts, hashes = [np.empty(0, np.int64)], [np.empty(0, np.uint64)]
    for start in range(0, tree.rows, SCAN_ROWS):
        # The row before is read again, to see whether its event goes on.
        rows = range(max(start - 1, 0), min(start + SCAN_ROWS, tree.rows))
        columns = list(_keys(tree, group_by, rows))
        differs = np.any([column[1:] != column[:-1] for column in columns], axis=0)
        firsts = np.flatnonzero(np.r_[start == 0, differs])
        keys = np.zeros(len(firsts), np.uint64)
        for column in columns:
            keys = derive(keys, column[firsts])
        starts.append(rows.start + firsts)
        hashes.append(keys)
    keys, firsts = np.concatenate(hashes), np.concatenate(starts)
    order = np.argsort(keys, kind="stable")
    if (is_repeat := keys[order[1:]] == keys[order[:-1]]).any():
        raise _repeated(tree, group_by, firsts[order[1:][is_repeat]].min())
    return EventRows(keys, firsts, np.diff(firsts, append=tree.rows))


def _joined(runs: EventRows, tracks: Tree, group_by: Sequence[str], events: Tree) -> EventRows:
    """Put the runs in the order of the events' tree, whose other events have no tracks."""
    listed = _runs(events, group_by)
    if (listed.counts > 1).any():
        raise _repeated(events, group_by, listed.starts[np.argmax(listed.counts > 1)] + 1)
    if not (is_listed := np.isin(runs.keys, listed.keys)).all():
        event = _event_at(tracks, group_by, runs.starts[is_listed.argmin()])
        raise BrokenFile(f"{tracks.path}: {event} is not in '{events.name}'")
    order = np.argsort(listed.keys)
    places = order[listed.keys.searchsorted(runs.keys, sorter=order)]
    starts, counts = np.zeros((2, events.rows), np.int64)
    starts[places], counts[places] = runs.starts, runs.counts
    return EventRows(listed.keys, starts, counts)


def _event_at(tree: Tree, group_by: Sequence[str], row: int) -> str:
    values = zip(group_by, _keys(tree, group_by, range(row, row + 1)), strict=True)
    keys = ", ".join(f"{name} {value[0]}" for name, value in values)
    return f"the event with {keys}, in row {row} of '{tree.name}',"


def _repeated(tree: Tree, group_by: Sequence[str], row: int) -> InputError:
    return InputError(
        f"{tree.path}: {_event_at(tree, group_by, row)} came before. An event's tracks must be in "
        "adjacent rows, and `group_by` must tell all events apart"
    )
