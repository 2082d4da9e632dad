"""The background library, and the overlay of its events on the signal."""

import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import awkward as ak
import numpy as np

from ..core.arrays import Array, flat, jagged, numbers, offsets_from
from ..core.centrality import DECILES, bin_of
from ..core.errors import InputError
from ..core.events import centrality_of, visible
from ..core.files import read_json, with_folder, write_json
from ..core.identity import uniform
from ..core.kinematics import TWO_PI
from ..core.physics import LEVELS, Level
from .event_cuts import event_cuts
from .kernels.overlay import Draws, overlay

_FLOW = {"pt": "f4", "eta": "f4", "phi": "f4", "kind": "i1", "pdg_id": "i4"}
COLUMNS = {"gen": _FLOW | {"mass": "f4"}, "reco": _FLOW}
PER_EVENT = ["weight", "centrality"]


def write_library(
    folder: Path, batches: Iterable[ak.Array], levels: Sequence[Level], min_pt: float
) -> None:
    """Store each column raw, so that workers map it and read only the events that they draw."""
    with ExitStack() as stack:
        files = {
            (level, name): stack.enter_context(with_folder(folder / f"{level}.{name}").open("wb"))
            for level in levels
            for name in ["counts", *COLUMNS[level]]
        }
        per_event = {name: stack.enter_context((folder / name).open("wb")) for name in PER_EVENT}
        for events in batches:
            events = events[event_cuts(events, centrality=()).all()]
            per_event["weight"].write(numbers(events.weight).astype("f8").tobytes())
            per_event["centrality"].write(centrality_of(events).astype("f8").tobytes())
            for level in levels:
                particles = visible(events, level)
                if level == "gen":
                    particles = particles[particles.pt >= min_pt]
                files[level, "counts"].write(ak.to_numpy(ak.num(particles)).astype("i8").tobytes())
                for name, kind in COLUMNS[level].items():
                    files[level, name].write(flat(particles[name]).astype(kind).tobytes())
    if not (folder / "weight").stat().st_size:
        raise InputError("No event of the background passes its cuts")
    columns = {level: COLUMNS[level] for level in levels}
    write_json(folder / "library.json", "library", {"columns": columns, "per_event": PER_EVENT})


@dataclass(frozen=True)
class Background:
    """A library of heavy-ion events, and how they are drawn. A draw is the same at both levels.

    Args:
        folder: A run's `background/` folder, or its files by name.
        seed: With the event's identity and `replica`, it decides every draw.
        replica: Each number gives an event another background.
        rotate: Whether each use of an event is rotated in phi and flipped in eta.
        centrality: The edges of bins. Only events inside them are drawn, and an event that has a
            centrality of its own draws from its own bin.
    """

    folder: str | os.PathLike[str] | Mapping[str, Path]
    seed: int = 0
    replica: int = 0
    rotate: bool = True
    centrality: Sequence[float] = ()

    def draw(self, event_id: Array, own_centrality: Array | None = None) -> Array:
        """Choose each event's background, in proportion to the library's weights."""
        choice = uniform(event_id, self.seed, f"background choice {self.replica}")
        edges, centrality = self.centrality or DECILES, self.column("centrality")
        library_bin, own_bin = bin_of(centrality, edges), np.full(len(event_id), -1)
        if own_centrality is not None and np.isfinite(centrality).any():
            own_bin = bin_of(own_centrality, edges)
        chosen = np.empty(len(event_id), np.int64)
        for index in np.unique(own_bin):
            weights = self.weights if index < 0 else self.weights * (library_bin == index)
            if not (total := np.cumsum(weights)).any():
                low, high = (edges[0], edges[-1]) if index < 0 else edges[index : index + 2]
                raise InputError(
                    f"The background has no event of centrality {low:g}-{high:g}% to embed in"
                )
            own = own_bin == index
            chosen[own] = np.searchsorted(total, choice[own] * total[-1], side="right")
        return chosen

    def check_every_bin(self) -> None:
        """Refuse a bin that nothing can be drawn from: its jets would have no calibration."""
        lower_edges = np.array(self.centrality[:-1], float)
        self.draw(np.zeros(len(lower_edges), np.uint64), lower_edges)

    def centrality_with(self, chosen: Array, own_centrality: Array) -> Array:
        """Return each event's own centrality or, if it has none, that of its drawn background."""
        return np.where(np.isnan(own_centrality), self.column("centrality")[chosen], own_centrality)

    def overlay(
        self, signal: ak.Array, event_id: Array, level: Level, chosen: Array | None = None
    ) -> ak.Array:
        """List each event's signal particles, and then those of its background.

        `chosen` is what `draw` gave. By default the events have no centrality of their own.
        """
        offsets, columns = self._mapped(level)
        chosen = self.draw(event_id) if chosen is None else chosen
        turn, side = (
            uniform(event_id, self.seed, f"background {what} {self.replica}")
            for what in ("rotation", "flip")
        )
        draws = Draws(
            starts=offsets[chosen],
            stops=offsets[chosen + 1],
            eta_sign=np.where(self.rotate & (side < 0.5), -1.0, 1.0),
            phi_shift=TWO_PI * turn * self.rotate,
        )
        return overlay(signal, columns, draws)

    @property
    def levels(self) -> list[Level]:
        return [level for level in LEVELS if self._has(f"{level}.counts")]

    @property
    def weights(self) -> Array:
        """The weights that events are drawn by. Those outside the centrality bins have none."""
        weights = np.nan_to_num(self.column("weight"), nan=1)
        if self.centrality:
            weights *= bin_of(self.column("centrality"), self.centrality) >= 0
        return weights

    def column(self, name: str) -> Array:
        """Read one of `PER_EVENT`. A library of version 1 has none, and gives NaN."""
        if self._has(name):
            return np.fromfile(self._file(name), "f8")
        return np.full(self._file(f"{self.levels[0]}.counts").stat().st_size // 8, np.nan)

    def events(self, level: Level) -> ak.Array:
        """Return the particles of every event in the library. They are read as they are used."""
        return jagged(*self._mapped(level))

    def _mapped(self, level: Level) -> tuple[Array, dict[str, Array]]:
        def column(name: str, kind: str) -> Array:
            return np.asarray(np.memmap(self._file(f"{level}.{name}"), kind, "r"))

        kinds = read_json(self._file("library.json"), "library")["columns"][level]
        columns = {name: column(name, kind) for name, kind in kinds.items()}
        return offsets_from(column("counts", "i8")), columns

    def _has(self, name: str) -> bool:
        return (
            name in self.folder if isinstance(self.folder, Mapping) else self._file(name).exists()
        )

    def _file(self, name: str) -> Path:
        return self.folder[name] if isinstance(self.folder, Mapping) else Path(self.folder, name)
