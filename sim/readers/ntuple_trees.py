"""One way to read some rows of a branch, from a TTree, an RNTuple or a parquet file."""

import os
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import cached_property
from typing import IO, Any, NamedTuple

import awkward as ak
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from ...core.arrays import Array, flat, numbers, offsets_from, offsets_of
from ...core.errors import BrokenFile, InputError

PARQUET_TABLE = "table"  # A parquet file counts as one tree, of this name.
PARQUET_VALUES = 100_000  # About so many are decoded at a time.


class Column(NamedTuple):
    """Some rows of a branch."""

    values: Array
    counts: Array | None = None  # The length of each row's list, if the branch holds lists.


class Tree(ABC):
    rows: int
    branches: list[str]

    def __init__(self, path: str, name: str) -> None:
        self.path, self.name = path, name

    @abstractmethod
    def read(self, branch: str, rows: range) -> Column:
        """Read these rows, of which there is at least one."""

    def values_per_row(self, branch: str, near: int = 0) -> float:
        """Estimate the length of the branch's lists, around the row `near`."""
        rows = range(near, min(near + 100, self.rows))
        return len(self.read(branch, rows).values) / len(rows) if rows else 0.0

    def _not_numbers(self, branch: str, held: object) -> InputError:
        return InputError(f"{self.path}: '{branch}' holds {held}, not numbers or lists of numbers")

    def _from_awkward(self, branch: str, array: ak.Array) -> Column:
        held = array.type.content
        inner = held.content if array.ndim == 2 else held
        if not isinstance(inner, ak.types.NumpyType):
            raise self._not_numbers(branch, held)
        if array.ndim == 1:
            return Column(numbers(array))
        return Column(flat(array), np.diff(offsets_of(array)))


class TTree(Tree):
    def __init__(self, path: str, name: str, tree: Any) -> None:
        super().__init__(path, name)
        self.by_name = {
            branch.name: branch for branch in tree.itervalues(recursive=True) if not branch.branches
        }
        self.rows, self.branches = tree.num_entries, list(self.by_name)

    def read(self, branch: str, rows: range) -> Column:
        array = self.by_name[branch].array(entry_start=rows.start, entry_stop=rows.stop)
        if len(array) != len(rows):
            raise BrokenFile(f"{self.path}: '{branch}' has fewer rows than its tree '{self.name}'")
        return self._from_awkward(branch, array)

    def values_per_row(self, branch: str, near: int = 0) -> float:
        return self.by_name[branch].uncompressed_bytes / 4 / max(self.rows, 1)


class RNTuple(Tree):
    def __init__(self, path: str, name: str, ntuple: Any) -> None:
        super().__init__(path, name)
        self.ntuple, self.rows, self.branches = ntuple, ntuple.num_entries, ntuple.keys()
        self.edges = offsets_from(np.array([c.num_entries for c in ntuple.cluster_summaries], int))
        self.latest: dict[str, tuple[range, ak.Array]] = {}

    def read(self, branch: str, rows: range) -> Column:
        # uproot decodes whole clusters, so they are kept for the next batch.
        held, array = self.latest.get(branch, (range(0), None))
        if array is None or rows.start not in held or rows.stop > held.stop:
            start = self.edges[self.edges.searchsorted(rows.start, "right") - 1]
            held = range(start, self.edges[self.edges.searchsorted(rows.stop)])
            array = self.ntuple[branch].array(entry_start=held.start, entry_stop=held.stop)
            self.latest[branch] = held, array
        return self._from_awkward(branch, array[rows.start - held.start : rows.stop - held.start])


class ParquetTable(Tree):
    def __init__(self, path: str, file: pq.ParquetFile) -> None:
        super().__init__(path, PARQUET_TABLE)
        self.file, self.rows = file, file.metadata.num_rows
        self.groups = [file.metadata.row_group(i) for i in range(file.num_row_groups)]
        self.edges = offsets_from(np.array([group.num_rows for group in self.groups], int))
        # The field pt of a list of records is stored as tracks.list.element.pt.
        self.leaves = {
            re.sub(r"\.list\.(element|item)", "", file.schema.column(i).path): i
            for i in range(len(file.schema))
        }
        self.branches = list(self.leaves)
        self.latest: dict[str, tuple[range, pa.Array, Iterator[tuple[range, pa.Array]]]] = {}
        self.has_nulls: dict[str, bool] = {}

    def read(self, branch: str, rows: range) -> Column:
        parts, row = [], rows.start
        while row < rows.stop:
            held, piece = self._piece_with(branch, row)
            parts.append(piece[row - held.start : rows.stop - held.start])
            row = held.stop
        return self._from_arrow(branch, pa.concat_arrays(parts))

    def values_per_row(self, branch: str, near: int = 0) -> float:
        values = sum(group.column(self.leaves[branch]).num_values for group in self.groups)
        return values / max(self.rows, 1)

    def _piece_with(self, branch: str, row: int) -> tuple[range, pa.Array]:
        """Decode on from the latest piece, since parquet can seek only to a row group's start."""
        group = int(self.edges.searchsorted(row, "right")) - 1
        held, piece, rest = self.latest.get(branch, (range(0), None, None))
        if rest is None or row < held.start or held.stop < self.edges[group]:
            held, rest = range(0), self._pieces(branch, group)
        while row not in held:
            held, piece = next(rest)
        self.latest[branch] = held, piece, rest
        return held, piece

    def _pieces(self, branch: str, first_group: int) -> Iterator[tuple[range, pa.Array]]:
        leaf = self.file.schema.column(self.leaves[branch]).path
        size = int(PARQUET_VALUES / max(self.values_per_row(branch), 1)) + 1
        row = int(self.edges[first_group])
        for group in range(first_group, len(self.groups)):
            for batch in self.file.iter_batches(size, [group], [leaf], use_threads=False):
                yield range(row, row + len(batch)), batch.column(0)
                row += len(batch)
        raise BrokenFile(f"{self.path}: '{branch}' has fewer rows than the file says")

    def _from_arrow(self, branch: str, array: pa.Array) -> Column:
        counts, held = None, array.type
        while pa.types.is_nested(array.type):
            if pa.types.is_struct(array.type):
                array = array.flatten()[0]  # Only the one field was read.
            elif counts is not None:
                raise self._not_numbers(branch, held)
            elif array.null_count:
                raise BrokenFile(f"{self.path}: '{branch}' has a null in place of a list")
            else:
                counts, array = pc.list_value_length(array).to_numpy(), array.flatten()
        kind = array.type
        if not (pa.types.is_integer(kind) or pa.types.is_floating(kind) or kind == pa.bool_()):
            raise self._not_numbers(branch, held)
        # A null becomes NaN, so such a column must be of floats in every batch.
        if array.null_count or kind == pa.float16() or (counts is None and self._has_nulls(branch)):
            array = array.cast(pa.float64(), safe=False)
        return Column(array.to_numpy(zero_copy_only=False), counts)

    def _has_nulls(self, branch: str) -> bool:
        if branch not in self.has_nulls:
            facts = (group.column(self.leaves[branch]).statistics for group in self.groups)
            self.has_nulls[branch] = any(fact and fact.null_count for fact in facts)
        return self.has_nulls[branch]


class Trees:
    """The trees of an open file. Each is loaded when it is first asked for."""

    def __init__(self, path: str, stream: IO[bytes]) -> None:
        self.path, self.is_parquet = path, stream.read(4) == b"PAR1"
        self.loaded: dict[str, Tree] = {}
        stream.seek(0)
        if self.is_parquet:
            self.file = pq.ParquetFile(stream, buffer_size=1 << 20, pre_buffer=False)
            return
        import uproot  # It is slow to import, and other formats do not need it.

        self.file = uproot.open(stream, array_cache=None)
        if self.file.file.fEND > stream.seek(0, os.SEEK_END):
            raise BrokenFile(f"{path}: the ROOT file is cut short")

    @cached_property
    def classes(self) -> dict[str, str]:
        """Give each tree's class, by its name with its folder."""
        if self.is_parquet:
            return {PARQUET_TABLE: "parquet"}
        return {
            name: kind
            for name, kind in self.file.classnames(cycle=False).items()
            if kind in ("TTree", "TNtuple", "TNtupleD", "ROOT::RNTuple")
        }

    def __iter__(self) -> Iterator[str]:
        return iter(self.classes)

    def __getitem__(self, name: str) -> Tree:
        if name not in self.classes:
            held = "a parquet file has none" if self.is_parquet else f"it has {', '.join(self)}"
            raise InputError(f"{self.path}: has no tree '{name}'; {held}")
        if name not in self.loaded:
            if self.is_parquet:
                self.loaded[name] = ParquetTable(self.path, self.file)
            else:
                kind = RNTuple if self.classes[name] == "ROOT::RNTuple" else TTree
                self.loaded[name] = kind(self.path, name, self.file[name])
        return self.loaded[name]
