"""Small helpers for awkward arrays, and for passing them to and from NumPy."""

from collections.abc import Callable, Mapping
from typing import Any

import awkward as ak
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def records(columns: Mapping[str, Any]) -> ak.Array:
    """Make one record for each row of these columns, which may hold numbers or lists."""
    return ak.Array(ak.contents.RecordArray(list(map(_layout, columns.values())), list(columns)))


def with_columns(array: ak.Array, columns: Mapping[str, Any]) -> ak.Array:
    """Return the records with these fields added or replaced. The array itself is not changed."""
    merged = dict.fromkeys(array.fields) | dict(columns)
    merged |= {name: array[name] for name in array.fields if name not in columns}
    return records(merged) if array.ndim == 1 else ak.zip(merged, depth_limit=array.ndim)


def numbers(column: ak.Array) -> Array:
    """Convert a number for each row to NumPy. A missing one becomes NaN."""
    if isinstance(column, ak.Array) and column.layout.is_numpy:
        return np.asarray(column.layout.data)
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
# up to offsets[i + 1]. Most lists are stored in just that form, and are then taken as they are.


def offsets_of(lists: ak.Array) -> Array:
    if isinstance(layout := lists.layout, ak.contents.ListOffsetArray):
        return np.subtract(layout.offsets.data, layout.offsets[0], dtype=np.int64)
    return offsets_from(ak.to_numpy(ak.num(lists)))


def offsets_from(counts: Array) -> Array:
    return np.concatenate([[0], np.cumsum(counts, dtype=np.int64)])


def flat(lists: ak.Array) -> Array:
    """Join lists of numbers into one NumPy column."""
    if isinstance(layout := lists.layout, ak.contents.ListOffsetArray):
        return numbers(ak.Array(layout.content[layout.offsets[0] : layout.offsets[-1]]))
    return numbers(ak.flatten(lists))


def jagged(offsets: Array, rows: Mapping[str, Any] | ak.Array | Array) -> ak.Array:
    """Cut a flat column, or flat columns by name, into lists."""
    content = _layout(records(rows) if isinstance(rows, Mapping) else rows)
    return ak.Array(ak.contents.ListOffsetArray(ak.index.Index64(offsets), content))


def mapped(lists: ak.Array, function: Callable[[Array], Array]) -> ak.Array:
    """Apply a NumPy function to lists of numbers in one call, with no broadcasting."""
    return jagged(offsets_of(lists), function(flat(lists)))


def _layout(column: ak.Array | Array) -> ak.contents.Content:
    return ak.contents.NumpyArray(column) if isinstance(column, np.ndarray) else column.layout
