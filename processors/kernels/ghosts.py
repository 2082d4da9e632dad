"""The grid of ghosts that carry the background, laid out for nearest-neighbour look-ups."""

import functools
import math
from typing import NamedTuple

import numpy as np

from ...core.arrays import Array
from ...core.kinematics import TWO_PI

NEIGHBOUR = np.dtype([("y", "f8"), ("phi", "f8"), ("floor", "f4"), ("step", "i4")], align=True)
AT_A_TIME = 4  # So many neighbours are read together, so each list ends with so many blanks.


class Ghosts(NamedTuple):
    """The ghost grid, with a margin so that a neighbour is a fixed step from any cell."""

    max_eta: float
    reach: float
    rows: int
    columns: int
    height: float
    width: float
    margin_rows: int
    margin_columns: int
    in_cell: Array  # The ghost in each cell. The margin wraps in phi, and is a dead ghost in y.
    divisions: int  # Of a cell's side.
    per_part: int  # Each part of a cell has so many neighbours.
    neighbours: Array  # Ghosts in order of their `floor`, the least dR^2 that they can be at.


@functools.lru_cache(maxsize=4)
def ghost_grid(max_eta: float, area: float, reach: float) -> Ghosts:
    rows = max(int(2 * max_eta / math.sqrt(area) + 0.5), 1)
    columns = max(int(TWO_PI / math.sqrt(area) + 0.5), 1)
    height, width = 2 * max_eta / rows, TWO_PI / columns
    margin_rows, margin_columns = int(reach / height + 0.5), int(reach / width + 0.5)
    index = np.arange(rows * columns, dtype=np.uint32).reshape(rows, columns)
    index = np.pad(index, ((0, 0), (margin_columns,) * 2), "wrap")
    index = np.pad(index, ((margin_rows,) * 2, (0, 0)), constant_values=rows * columns)

    up, across = (
        steps.ravel()
        for steps in np.mgrid[-margin_rows : margin_rows + 1, -margin_columns : margin_columns + 1]
    )
    divisions = 12
    centres = (np.arange(divisions)[:, None] + 0.5) / divisions - 0.5
    gap_y = np.maximum(abs(up - centres) - 0.5 / divisions, 0) * height
    gap_phi = np.maximum(abs(across - centres) - 0.5 / divisions, 0) * width
    floor = (gap_y[:, None] ** 2 + gap_phi[None, :] ** 2).reshape(divisions**2, -1) * (1 - 1e-6)
    order = np.argsort(floor, axis=1, kind="stable")[:, : (floor <= reach**2).sum(axis=1).max()]
    floor[floor > reach**2] = np.inf
    neighbours = np.zeros((len(order), order.shape[1] + AT_A_TIME), NEIGHBOUR)
    neighbours["y"] = neighbours["floor"] = np.inf
    filled = neighbours[:, :-AT_A_TIME]
    filled["y"], filled["phi"] = up[order] * height, across[order] * width
    filled["floor"] = np.take_along_axis(floor, order, axis=1)
    filled["step"] = (up * index.shape[1] + across)[order]
    return Ghosts(
        max_eta=max_eta,
        reach=reach,
        rows=rows,
        columns=columns,
        height=height,
        width=width,
        margin_rows=margin_rows,
        margin_columns=margin_columns,
        in_cell=index.ravel(),
        divisions=divisions,
        per_part=neighbours.shape[1],
        neighbours=neighbours.ravel(),
    )
