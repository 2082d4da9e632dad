"""Lists of records as flat NumPy columns: the form that compiled kernels read."""

import builtins
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import awkward as ak
import numpy as np

from .errors import InputError
from .kinematics import Array

MOMENTUM = ("pt", "eta", "phi", "mass")


@dataclass(frozen=True)
class Lists:
    """List `i` is rows `offsets[i]` to `offsets[i + 1]` of every column."""

    offsets: Array
    columns: dict[str, Array]

    @classmethod
    def from_counts(cls, counts: Array, columns: dict[str, Array]) -> Self:
        return cls(np.concatenate([[0], np.cumsum(counts, dtype=np.int64)]), columns)

    @classmethod
    def from_awkward(cls, array: ak.Array) -> Self:
        """A missing list is read as empty, and a missing record is left out."""
        array = ak.Array(array)
        if array.ndim != 2 or not array.fields:
            raise InputError(f"expected a list of particles for each event, got {array.type}")
        layout = array.layout
        if layout.is_option or "?" in str(layout.form.type):
            layout = ak.drop_none(array, axis=1).layout
        if layout.is_option:
            layout = layout.to_IndexedOptionArray64()
            present = np.asarray(layout.index) >= 0
            inner = cls.from_awkward(ak.Array(layout.project()))
            counts = np.zeros(len(present), np.int64)
            counts[present] = inner.counts
            return cls.from_counts(counts, inner.columns)
        layout = layout.to_packed().to_ListOffsetArray64(True)
        columns = {name: _column(layout.content[name]) for name in array.fields}
        return cls(np.asarray(layout.offsets), columns)

    @classmethod
    def stack(cls, parts: Sequence[Self]) -> Self:
        """All the lists of one part after those of another."""
        return cls.from_counts(np.concatenate([part.counts for part in parts]), _joined(parts))

    @classmethod
    def merge(cls, parts: Sequence[Self]) -> Self:
        """List `i` holds each part's list `i` in turn."""
        order = np.argsort(np.concatenate([part.parents for part in parts]), kind="stable")
        offsets = np.sum([part.offsets for part in parts], axis=0)
        return cls(offsets, _joined(parts)).gather(offsets, order)

    def to_awkward(self, name: str | None = None) -> ak.Array:
        offsets = ak.index.Index64(self.offsets)
        return ak.Array(ak.contents.ListOffsetArray(offsets, records(self.columns, name)))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, name: str) -> Array:
        return self.columns[name]

    @property
    def counts(self) -> Array:
        return np.diff(self.offsets)

    @property
    def parents(self) -> Array:
        """The list that each row belongs to."""
        return self.repeat(np.arange(len(self)))

    @property
    def positions(self) -> Array:
        """Each row's place in its list."""
        return np.arange(self.offsets[-1]) - self.repeat(self.offsets[:-1])

    def repeat(self, per_list: Array) -> Array:
        return np.repeat(per_list, self.counts)

    def sum(self, per_row: Array) -> Array:
        return np.bincount(self.parents, per_row, len(self))

    def replace(self, **columns: Array) -> Self:
        return type(self)(self.offsets, self.columns | columns)

    def only(self, *names: str) -> Self:
        return type(self)(self.offsets, {name: self[name] for name in names})

    def gather(self, offsets: Array, rows: Array | builtins.slice) -> Self:
        """New lists, made of these rows."""
        return type(self)(offsets, {name: column[rows] for name, column in self.columns.items()})

    def filter(self, keep: Array) -> Self:
        """The same lists, with only the rows where `keep` holds."""
        rows = np.flatnonzero(keep)
        return self.gather(np.searchsorted(rows, self.offsets), rows)

    def slice(self, lists: builtins.slice) -> Self:
        start, stop, _ = lists.indices(len(self))
        offsets = self.offsets[start : stop + 1]
        return self.gather(offsets - offsets[0], builtins.slice(offsets[0], offsets[-1]))

    def take(self, lists: Array) -> Self:
        """These lists, in this order."""
        starts = self.offsets[lists]
        taken = self.from_counts(self.offsets[lists + 1] - starts, {})
        return self.gather(taken.offsets, taken.positions + taken.repeat(starts))

    def momenta(self) -> list[Array]:
        """pt, eta, phi and mass as float64, checked: a NaN would crash the clustering."""
        checked = []
        for name in MOMENTUM:
            if name not in self.columns:
                raise InputError(f"the particles have no field '{name}'")
            column = np.require(self[name], np.float64, ["C", "W"])
            if not np.isfinite(column).all() or (name == "pt" and column.min(initial=0) < 0):
                row = np.argmax(~np.isfinite(column) | ((column < 0) & (name == "pt")))
                raise InputError(
                    f"event {self.parents[row]} has a particle whose {name} is {column[row]}: "
                    "momenta must be finite, and pt not negative"
                )
            checked.append(column)
        return checked


def records(columns: Mapping[str, Any], name: str | None = None) -> ak.contents.RecordArray:
    """From NumPy or awkward columns, without `ak.zip`'s broadcasting."""
    contents = [
        ak.contents.NumpyArray(column) if isinstance(column, np.ndarray) else column.layout
        for column in columns.values()
    ]
    parameters = {"__record__": name} if name else None
    return ak.contents.RecordArray(contents, list(columns), parameters=parameters)


def _joined(parts: Sequence[Lists]) -> dict[str, Array]:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0].columns}


def _column(layout: ak.contents.Content) -> Array:
    """Numbers become NumPy; anything nested stays awkward, which indexes the same way."""
    if layout.is_numpy and layout.purelist_depth == 1:
        return np.asarray(layout.data)
    column = ak.Array(layout)
    if layout.is_unknown or (layout.is_option and layout.content.is_numpy):
        values = np.ma.asarray(ak.to_numpy(column))
        return (
            np.ma.filled(values.astype(float), np.nan) if np.ma.is_masked(values) else values.data
        )
    return column
