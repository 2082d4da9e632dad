"""Cutting a stream of events into blocks, and leaving rows out of it."""

from collections.abc import Iterable, Iterator, Sequence

import awkward as ak
import numpy as np

from ..core.arrays import offsets_of


def in_blocks(
    batches: Iterable[ak.Array], max_events: int, max_particles: int
) -> Iterator[ak.Array]:
    """Yield the same events, in blocks that depend on them alone and not on how they were read."""
    waiting: list[ak.Array] = []
    events = particles = 0
    for batch in batches:
        waiting.append(batch)
        events, particles = events + len(batch), particles + offsets_of(batch.particles)[-1]
        while events >= max_events or particles >= max_particles:
            joined = ak.to_packed(ak.concatenate(waiting))
            offsets = offsets_of(joined.particles)
            size = min(max_events, int(np.searchsorted(offsets, max_particles)))
            yield joined[:size]
            waiting, events, particles = [joined[size:]], events - size, particles - offsets[size]
    if events:
        yield ak.to_packed(ak.concatenate(waiting))


def without_rows(
    batches: Iterable[ak.Array], left_out: Sequence[Sequence[int]], first_row: int = 0
) -> Iterator[ak.Array]:
    """`left_out` has the start and the stop of each range of the file's rows to leave out."""
    for events in batches:
        keep = np.ones(len(events), bool)
        for start, stop in left_out:
            keep[max(start - first_row, 0) : max(stop - first_row, 0)] = False
        first_row += len(events)
        if keep.any():
            yield events if keep.all() else ak.to_packed(events[keep])
