"""Small helpers for awkward arrays, and for passing them to and from NumPy."""

from collections.abc import Mapping
from typing import Any

import awkward as ak
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def records(columns: Mapping[str, Any]) -> ak.Array:
    """Make one record for each row of these columns, which may hold numbers or lists."""
    layouts = [
        ak.contents.NumpyArray(column) if isinstance(column, np.ndarray) else column.layout
        for column in columns.values()
    ]
    return ak.Array(ak.contents.RecordArray(layouts, list(columns)))


def with_columns(array: ak.Array, columns: Mapping[str, Any]) -> ak.Array:
    """Return the records with these fields added or replaced. The array itself is not changed."""
    present = {name: array[name] for name in array.fields}
    return ak.zip(present | dict(columns), depth_limit=array.ndim)


def numbers(column: ak.Array) -> Array:
    """Convert a number for each row to NumPy. A missing one becomes NaN."""
    values = ak.to_numpy(column)
    if np.ma.is_masked(values):
        return np.ma.filled(values.astype(float), np.nan)
    return np.ma.getdata(values)


def nullable(values: Array) -> ak.Array:
    """Convert NumPy floats to a column in which NaN is missing: the reverse of `numbers`."""
    return ak.mask(values, ~np.isnan(values))


def repeated(value: str, count: int) -> ak.Array:
    """Make a column that has the same text in each of `count` rows."""
    return ak.Array([value])[np.zeros(count, int)]


def hardest(lists: ak.Array) -> ak.Array:
    """Pick the member with the highest pT from each list. It is missing for an empty list."""
    return ak.firsts(lists[ak.argmax(lists.pt, axis=1, keepdims=True)])


# Compiled kernels and file parsers see lists as flat columns: list i is the rows from offsets[i]
# up to offsets[i + 1].


def offsets_of(lists: ak.Array) -> Array:
    return offsets_from(ak.to_numpy(ak.num(lists)))


def offsets_from(counts: Array) -> Array:
    return np.concatenate([[0], np.cumsum(counts, dtype=np.int64)])


def flat(lists: ak.Array) -> Array:
    """Join lists of numbers into one NumPy column."""
    return numbers(ak.flatten(lists))


def jagged(offsets: Array, rows: Mapping[str, Any] | ak.Array | Array) -> ak.Array:
    """Cut a flat column, or flat columns by name, into lists."""
    content = records(rows) if isinstance(rows, Mapping) else ak.Array(rows)
    return ak.Array(ak.contents.ListOffsetArray(ak.index.Index64(offsets), content.layout))
