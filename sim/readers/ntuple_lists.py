"""Reading one collection of an ntuple, such as its tracks, as flat columns in GeV."""

from collections.abc import Mapping

import numpy as np

from ...core.arrays import Array, offsets_from
from ...core.errors import BrokenFile, InputError
from ...core.kinematics import BEAM_ETA
from ...core.layouts import ListBranches
from .entries import from_cartesian
from .ntuple_branches import Branch, check_side_by_side, find, find_all, missing_branch, passes
from .ntuple_rows import EventRows, event_rows
from .ntuple_trees import Tree, Trees

MAX_PHI = 7.0  # Both -pi to pi and 0 to 2 pi are in use.
OTHER_BRANCHES = ("type", "pdg_id", "charge", "mass", "status")


class Collection:
    """The branches that one part of a layout names, found in a file."""

    def __init__(self, trees: Trees, title: str, settings: ListBranches, unit: str) -> None:
        self.path, self.settings, self.per_gev = trees.path, settings, 1000 if unit == "MeV" else 1
        if absent := [role for role, name in settings.momenta.items() if not name]:
            raise InputError(f"{self.path}: layout.{title} names no branch for {', '.join(absent)}")
        roles = settings.momenta | {role: getattr(settings, role, None) for role in OTHER_BRANCHES}
        names = {role: name for role, name in roles.items() if name}
        first = next(iter(names.values()))
        self.tree = trees[settings.tree] if settings.tree else find(trees, first).tree
        for name in names.values():  # Another tree's `eta` must never stand in by chance.
            if "/" not in name and name not in self.tree.branches:
                raise missing_branch(name, [self.tree])
        self.branches = {role: find(trees, name, [self.tree]) for role, name in names.items()}
        self.first = next(iter(self.branches.values()))
        self.cuts = [
            (cut, [b for name in cut.branch or [key] for b in find_all(trees, name, [self.tree])])
            for key, cut in settings.cuts.items()
        ]
        used = [*self.branches.values(), *(b for _, branches in self.cuts for b in branches)]
        check_side_by_side(self.tree, (branch.tree for branch in used))
        self.rows: EventRows | None = None  # Only a tree with a row for each track has these.

    def attach(self, events: Tree) -> None:
        """Match the collection's rows to those of the events' tree."""
        if self.settings.group_by:
            self.rows = event_rows(self.tree, self.settings.group_by, events)
            return
        if self.tree.rows != events.rows and self.tree.rows:
            self._read(self.first, range(1))  # A forgotten `group_by` has a message of its own.
        check_side_by_side(events, [self.tree])

    def entries_per_event(self, near: int) -> float:
        if self.rows:
            return self.tree.rows / max(len(self.rows.counts), 1)
        return self.first.tree.values_per_row(self.first.name, near)

    def read(self, events: range) -> tuple[Array, dict[str, Array]]:
        """Return the offsets, and the columns by their keys in the layout, with polar momenta."""
        first, counts = self._read(self.first, events)

        def values(branch: Branch) -> Array:
            if branch == self.first:
                return first
            column, lengths = self._read(branch, events)
            if (differs := lengths != counts).any():
                raise BrokenFile(
                    f"{self.path}, row {events[differs.argmax()]}: the lists "
                    f"'{self.first.name}' and '{branch.name}' differ in length"
                )
            return column

        offsets = offsets_from(counts)
        columns = {role: values(branch) for role, branch in self.branches.items()}
        if self.cuts:
            passed = [passes(cut, branches, values) for cut, branches in self.cuts]
            offsets, columns = selected(offsets, columns, np.all(passed, axis=0))
        return offsets, self._in_polar_gev(columns)

    def _read(self, branch: Branch, events: range) -> tuple[Array, Array]:
        """Return a branch's values in these events, and how many each event has."""
        if not self.rows:
            values, counts = branch.tree.read(branch.name, events)
            if counts is None:
                raise InputError(
                    f"{self.path}: '{branch.name}' holds a number in each row, not a list. If the "
                    "tree has a row for each track, name the event's number in `group_by`"
                )
            return values, counts
        parts = [branch.tree.read(branch.name, span) for span in self.rows.spans(events)]
        if any(part.counts is not None for part in parts):
            raise InputError(f"{self.path}: '{branch.name}' holds lists, so it needs no `group_by`")
        values = np.concatenate([part.values for part in parts] or [np.empty(0, np.int32)])
        return values, self.rows.counts[events.start : events.stop]

    def _in_polar_gev(self, columns: dict[str, Array]) -> dict[str, Array]:
        if self.settings.is_cartesian:
            momenta = (columns.pop(name).astype(np.float64) for name in ("px", "py", "pz"))
            columns |= from_cartesian(*momenta)
        for name in columns.keys() & {"pt", "eta", "phi", "mass"}:
            if self.per_gev != 1 and name in ("pt", "mass"):
                columns[name] = columns[name] / self.per_gev
            with np.errstate(over="ignore", invalid="ignore"):  # Such values are refused later.
                columns[name] = columns[name].astype(np.float32, copy=False)
        eta, phi = columns["eta"], np.abs(columns["phi"])
        if (along_beam := np.isinf(eta) & (columns["pt"] == 0)).any():
            columns["eta"] = np.where(along_beam, np.copysign(np.float32(BEAM_ETA), eta), eta)
        if MAX_PHI < (largest := phi.max(initial=0)) < np.inf:
            raise InputError(
                f"{self.path}: '{self.settings.phi}' reaches {largest:g}, so it is not in radians"
            )
        return columns


def selected(
    offsets: Array, columns: Mapping[str, Array], keep: Array
) -> tuple[Array, dict[str, Array]]:
    """Return the offsets and the columns of the entries for which the mask `keep` holds."""
    if keep.all():
        return offsets, dict(columns)
    kept = np.flatnonzero(keep)
    return kept.searchsorted(offsets), {name: column[kept] for name, column in columns.items()}
