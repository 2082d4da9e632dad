"""Reading an ntuple's numbers for each event: its header, its own columns and its cuts."""

from collections.abc import Callable, Sequence

import numpy as np

from ...core.arrays import Array
from ...core.errors import InputError
from ...core.events import own_column_name
from ...core.layouts import EventBranches
from ...core.reading import Reading
from .checks import check_weights
from .ntuple_branches import Branch, check_side_by_side, find, find_all, passes, whole_numbers
from .ntuple_presets import FittedLayout
from .ntuple_rows import EventRows
from .ntuple_trees import Tree, Trees


class EventColumns:
    """The branches with one number for each event, found in a file.

    They are looked for in the `mapped` trees first, of which the first is the events' tree. If that
    has a row for each track, `rows` says where each event starts.
    """

    def __init__(
        self,
        trees: Trees,
        mapped: Sequence[Tree],
        rows: EventRows | None,
        fitted: FittedLayout,
        settings: Reading,
        note: Callable[[str], None],
    ) -> None:
        self.path, self.rows, self.note = trees.path, rows, note
        events = fitted.layout.events or EventBranches()
        self.step = events.centrality_step
        # A preset's scale is known to be right. The user's may be a mistake.
        given = settings.layout.events if settings.layout else None
        self.knows_scale = not (given and given.centrality)
        names = {
            "event": events.number,
            "weight": settings.weight or events.weight,
            "centrality": events.centrality,
        }
        self.branches = {key: find(trees, name, mapped) for key, name in names.items() if name}
        for pattern in [*fitted.columns, *settings.keep]:
            for branch in find_all(trees, pattern, mapped):
                self._keep(branch)
        for name, cut in settings.cuts.items():
            if cut is None and name not in fitted.cuts:
                raise InputError(f"{self.path}: the cut '{name}' is empty. Give it a condition")
        self.cuts = {
            own_column_name(f"passes_{key}"): (
                cut,
                [b for name in cut.branch or [key] for b in find_all(trees, name, mapped)],
            )
            for key, cut in {**fitted.cuts, **settings.cuts}.items()
            if cut is not None
        }
        used = [*self.branches.values(), *(b for _, found in self.cuts.values() for b in found)]
        check_side_by_side(mapped[0], (branch.tree for branch in used))

    def _keep(self, branch: Branch) -> None:
        name = own_column_name(branch.name)
        if name == "identified" or name.startswith("passes_"):  # It would pass for a list or a cut.
            name = f"own_{name}"
        if (other := self.branches.setdefault(name, branch)) != branch:
            raise InputError(
                f"{self.path}: cannot keep both {other.tree.name}/{other.name} and "
                f"{branch.tree.name}/{branch.name}, since each would be the column '{name}'"
            )

    def read(self, events: range) -> dict[str, Array]:
        """Return `event` and `weight`, and then the own columns."""
        columns = {"event": np.arange(events.start, events.stop), "weight": np.ones(len(events))}
        columns |= {name: self._read(branch, events) for name, branch in self.branches.items()}
        if "event" in self.branches:
            columns["event"] = whole_numbers(columns["event"], self.branches["event"])
        columns["event"] = columns["event"].astype(np.int64)
        columns["weight"] = columns["weight"].astype(np.float64)
        check_weights(columns["weight"], self.path, events.start)
        if "centrality" in columns:
            columns["centrality"] = self._in_percent(columns["centrality"].astype(np.float64))
        for name, (cut, branches) in self.cuts.items():
            columns[name] = passes(cut, branches, lambda branch: self._read(branch, events))
        return columns

    def _read(self, branch: Branch, events: range) -> Array:
        rows = self.rows.spans(events)[0] if self.rows else events
        values, counts = branch.tree.read(branch.name, rows)
        if counts is not None and (counts != 1).any():
            raise InputError(
                f"{self.path}: '{branch.name}' holds lists, where one number for each event is "
                "needed"
            )
        if not self.rows:
            return values
        firsts = values[self.rows.starts[events.start : events.stop] - rows.start]
        repeated = firsts.repeat(self.rows.counts[events.start : events.stop])
        if not np.array_equal(values, repeated, equal_nan=values.dtype.kind == "f"):
            raise InputError(
                f"{self.path}: '{branch.name}' differs between the tracks of an event, where one "
                "number for each event is needed"
            )
        return firsts

    def _in_percent(self, values: Array) -> Array:
        percent = (values + 0.5) * self.step if self.step else values
        if (is_beyond := percent > 100).any():
            found = f"its centrality, from '{self.branches['centrality'].name}', goes beyond 100%"
            if not self.knows_scale:
                raise InputError(
                    f"{self.path}: {found}, to {percent[is_beyond].max():g}. If the branch counts "
                    "bins, give their width in layout.events.centrality_step"
                )
            self.note(f"{found} in some events, where it is taken as unknown")
        return np.where((values < 0) | is_beyond, np.nan, percent)
