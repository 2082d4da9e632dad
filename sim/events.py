"""A batch of events, as every reader gives it, and the checks that every format shares."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import awkward as ak
import numpy as np

from ..core.errors import BrokenFile
from ..core.kinematics import BEAM_ETA, Array
from ..core.lists import Lists, records
from ..core.schema import FINAL, HOLE, MAX_PARTICLES, MAX_PT, PARTICLE_TYPES, THERMAL

BATCH_PARTICLES = 500_000


@dataclass(frozen=True)
class Events:
    number: Array
    weight: Array
    particles: Lists  # Final particles and thermal momenta.
    shows_recoils: bool = False  # By JEWEL's dummies, its status 4, or energy above the beams'.

    @classmethod
    def join(cls, batches: Sequence[Self]) -> Self:
        if not batches:
            columns = {name: np.empty(0, kind) for name, kind in PARTICLE_TYPES.items()}
            return cls(np.empty(0, np.int64), np.empty(0), Lists(np.zeros(1, np.int64), columns))
        if len(batches) == 1:
            return batches[0]
        return cls(
            np.concatenate([batch.number for batch in batches]),
            np.concatenate([batch.weight for batch in batches]),
            Lists.stack([batch.particles for batch in batches]),
            any(batch.shows_recoils for batch in batches),
        )

    def __len__(self) -> int:
        return len(self.number)

    def __getitem__(self, rows: slice) -> Self:
        return type(self)(
            self.number[rows], self.weight[rows], self.particles.slice(rows), self.shows_recoils
        )

    def to_awkward(self) -> ak.Array:
        columns = {"event": self.number, "weight": self.weight}
        return ak.Array(records(columns | {"particles": self.particles.to_awkward()}))


def in_blocks(batches: Iterable[Events], max_events: int, max_particles: int) -> Iterator[Events]:
    """The same events, cut into blocks that depend on them alone, not on how they were read."""
    waiting: list[Events] = []
    for batch in batches:
        waiting.append(batch)
        while sum(map(len, waiting)) >= max_events or (
            sum(part.particles.offsets[-1] for part in waiting) >= max_particles
        ):
            joined = Events.join(waiting)
            size = min(max_events, int(np.searchsorted(joined.particles.offsets, max_particles)))
            yield joined[:size]
            waiting = [joined[size:]]
    if sum(map(len, waiting)):
        yield Events.join(waiting)


def final_state(
    listed: Lists, status: Array, dummy: Array, centres: Array | bool, recoils: Array | bool = False
) -> Lists:
    """The particles and thermal momenta alone, under jetquench's statuses.

    Status 1 and holes mean the same everywhere. Each format knows JEWEL's scattering `centres` and
    `recoils` in its own way.
    """
    final, thermal = ((status == FINAL) | recoils) & ~dummy, (status == HOLE) | centres
    ours = np.where(thermal, np.int8(THERMAL), np.int8(FINAL))
    return listed.replace(status=ours).filter(final | thermal)


def too_many_particles(place: str) -> BrokenFile:
    return BrokenFile(f"{place}: an event has more than the limit of {MAX_PARTICLES:,} particles")


def checked(particles: Lists, path: str, first_row: int) -> Lists:
    """Refuse what would give wrong physics or crash a kernel."""
    if particles.counts.max(initial=0) > MAX_PARTICLES:
        raise too_many_particles(f"{path}, row {first_row + particles.counts.argmax()}")
    pt, eta = particles["pt"], particles["eta"]
    if (along_beam := np.isinf(eta) & (pt == 0)).any():
        particles = particles.replace(eta=np.where(along_beam, np.copysign(BEAM_ETA, eta), eta))
    for name, column in particles.columns.items():
        good = (pt >= 0) & (pt < MAX_PT) if name == "pt" else np.abs(column) < 1e30
        if not good.all():
            bad = np.argmin(good)
            rule = (
                f"it must be from 0 to {MAX_PT:,.0f} GeV" if name == "pt" else "it must be finite"
            )
            raise BrokenFile(
                f"{path}, row {first_row + particles.parents[bad]}: "
                f"a particle's {name} is {column[bad]:g}; {rule}"
            )
    return particles


def checked_weights(weight: Array, path: str, first_row: int) -> Array:
    if not np.isfinite(weight).all():
        bad = np.argmin(np.isfinite(weight))
        raise BrokenFile(f"{path}, row {first_row + bad}: the weight is {weight[bad]}, not finite")
    return weight.astype(np.float64)
