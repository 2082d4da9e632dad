"""The checks that every reader makes on the numbers that it has read."""

from collections.abc import Mapping

import numpy as np

from ...core.arrays import Array
from ...core.errors import BrokenFile
from ...core.schema import MAX_PARTICLES, MAX_PT


def too_many_particles(place: str) -> BrokenFile:
    return BrokenFile(f"{place}: an event has more than the limit of {MAX_PARTICLES:,} particles")


def check_particles(offsets: Array, columns: Mapping[str, Array], path: str, row: int) -> None:
    """Refuse what would give wrong physics or crash a kernel. The first event is in `row`."""
    if (counts := np.diff(offsets)).max(initial=0) > MAX_PARTICLES:
        raise too_many_particles(f"{path}, row {row + counts.argmax()}")
    for name, column in columns.items():
        if column.dtype.kind != "f":
            continue
        good = (column >= 0) & (column < MAX_PT) if name == "pt" else np.abs(column) < 1e30
        if not good.all():
            bad = np.argmin(good)
            rule = f"from 0 to {MAX_PT:,.0f} GeV" if name == "pt" else "finite"
            raise BrokenFile(
                f"{path}, row {row + offsets.searchsorted(bad, 'right') - 1}: "
                f"a particle's {name} is {column[bad]:g}; it must be {rule}"
            )


def check_weights(weight: Array, path: str, row: int) -> None:
    if not np.isfinite(weight).all():
        bad = np.argmin(np.isfinite(weight))
        raise BrokenFile(f"{path}, row {row + bad}: the weight is {weight[bad]}, not finite")
