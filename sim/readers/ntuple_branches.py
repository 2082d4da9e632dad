"""Finding a branch by the name that the user gave, and applying a cut to it."""

import difflib
import fnmatch
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from ...core.arrays import Array
from ...core.errors import BrokenFile, InputError
from ...core.layouts import Cut
from .ntuple_trees import Tree, Trees


class Branch(NamedTuple):
    tree: Tree
    name: str


def find_all(trees: Trees, pattern: str, first: Sequence[Tree] = ()) -> list[Branch]:
    """Find `BRANCH` or `TREE/BRANCH`, where BRANCH may have a `*`.

    The trees in `first` are tried in turn. Failing those, one other tree alone must have it.
    """

    def matches(tree: Tree, name: str) -> list[Branch]:
        names = fnmatch.filter(tree.branches, name) if "*" in name else {name} & {*tree.branches}
        return [Branch(tree, found) for found in names]

    folder, _, name = pattern.rpartition("/")
    if folder:
        searched = [trees[folder]]
    else:
        for tree in first:
            if found := matches(tree, name):
                return found
        searched = [trees[other] for other in trees]
    holders = [tree for tree in searched if matches(tree, name)]
    if not holders:
        raise missing_branch(name, searched)
    if len(holders) > 1:
        raise InputError(
            f"{trees.path}: '{name}' is in the trees {', '.join(tree.name for tree in holders)}. "
            f"Name one, as in {holders[0].name}/{name}"
        )
    return matches(holders[0], name)


def find(trees: Trees, name: str, first: Sequence[Tree] = ()) -> Branch:
    """Do as `find_all` does, where one branch is needed."""
    found = find_all(trees, name, first)
    if len(found) > 1:
        raise InputError(f"{trees.path}: '{name}' matches several branches, where one is needed")
    return found[0]


def missing_branch(name: str, searched: Sequence[Tree]) -> InputError:
    names = {branch.lower(): branch for tree in searched for branch in tree.branches}
    nearest = difflib.get_close_matches(name.lower(), names, 1)
    place = f"'{searched[0].name}' has no" if len(searched) == 1 else "no tree has a"
    hint = f"; did you mean '{names[nearest[0]]}'?" if nearest else ""
    return InputError(f"{searched[0].path}: {place} branch '{name}'{hint}")


def check_side_by_side(main: Tree, others: Iterable[Tree]) -> None:
    """Trees that are read row by row together must be equally long."""
    for other in others:
        if other.rows != main.rows:
            raise BrokenFile(
                f"{main.path}: trees of unequal length cannot be read side by side: "
                f"'{main.name}' has {main.rows:,} entries and '{other.name}' has {other.rows:,}"
            )


def whole_numbers(values: Array, branch: Branch) -> Array:
    """Return codes or counters as integers, though some writers store everything as floats."""
    if values.dtype.kind != "f":
        return values
    if not (is_whole := (np.abs(values) < 2.0**63) & (values == np.floor(values))).all():
        raise InputError(
            f"{branch.tree.path}: '{branch.name}' must hold whole numbers, "
            f"but has {values[is_whole.argmin()]:g}"
        )
    return values.astype(np.int64)


def passes(cut: Cut, branches: Sequence[Branch], read: Callable[[Branch], Array]) -> Array:
    """Tell where any of the branches meets all of the cut's conditions. NaN never does."""
    passed = []
    for branch in branches:
        values, conditions = read(branch), []
        if cut.min is not None:
            conditions.append(values >= cut.min)
        if cut.max is not None:
            conditions.append(values <= cut.max)
        if cut.equals is not None:
            conditions.append(values == cut.equals)
        if cut.bits is not None:
            flags = whole_numbers(values, branch).astype(np.uint64)
            conditions.append(flags & np.uint64(cut.bits) != 0)
        passed.append(np.all(conditions or [(values > 0) | (values < 0)], axis=0))
    return np.any(passed, axis=0)
