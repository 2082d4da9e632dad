"""The background library, and the overlay of its events on the signal."""

import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import awkward as ak
import numpy as np

from ..core.arrays import Array, flat, jagged, numbers, offsets_from
from ..core.events import visible
from ..core.files import read_json, with_folder, write_json
from ..core.identity import uniform
from ..core.kinematics import TWO_PI
from ..core.physics import Level
from .kernels.overlay import Draws, overlay

_FLOW = {"pt": "f4", "eta": "f4", "phi": "f4", "kind": "i1"}
COLUMNS = {"gen": _FLOW | {"mass": "f4", "pdg_id": "i4"}, "reco": _FLOW}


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
        weights = stack.enter_context((folder / "weight").open("wb"))
        for events in batches:
            weights.write(numbers(events.weight).astype("f8").tobytes())
            for level in levels:
                particles = visible(events, level)
                if level == "gen":
                    particles = particles[particles.pt >= min_pt]
                files[level, "counts"].write(ak.to_numpy(ak.num(particles)).astype("i8").tobytes())
                for name, kind in COLUMNS[level].items():
                    files[level, name].write(flat(particles[name]).astype(kind).tobytes())
    columns = {level: COLUMNS[level] for level in levels}
    write_json(folder / "library.json", "library", {"columns": columns, "per_event": ["weight"]})


@dataclass(frozen=True)
class Background:
    """A library of heavy-ion events, and how they are drawn. A draw is the same at both levels.

    Args:
        folder: A run's `background/` folder, or its files by name.
        seed: With the event's identity and `replica`, it decides every draw.
        replica: Each number gives an event another background.
        rotate: Whether each use of an event is rotated in phi and flipped in eta.
    """

    folder: str | os.PathLike[str] | Mapping[str, Path]
    seed: int = 0
    replica: int = 0
    rotate: bool = True

    def overlay(self, signal: ak.Array, event_id: Array, level: Level) -> ak.Array:
        """List each event's signal particles, and then those of its background."""
        offsets, columns = self._mapped(level)
        choice, turn, side = (
            uniform(event_id, self.seed, f"background {what} {self.replica}")
            for what in ("choice", "rotation", "flip")
        )
        weights = np.cumsum(self.weights)
        chosen = np.searchsorted(weights, choice * weights[-1], side="right")
        draws = Draws(
            starts=offsets[chosen],
            stops=offsets[chosen + 1],
            eta_sign=np.where(self.rotate & (side < 0.5), -1.0, 1.0),
            phi_shift=TWO_PI * turn * self.rotate,
        )
        return overlay(signal, columns, draws)

    @property
    def weights(self) -> Array:
        """An event is drawn in proportion to its weight. A library of version 1 has none."""
        described = read_json(self._file("library.json"), "library")
        if "weight" in described.get("per_event", []):
            return np.fromfile(self._file("weight"), "f8")
        counts = next(
            self._file(f"{level}.counts")
            for level in described["columns"]
            if self._has(f"{level}.counts")
        )
        return np.ones(counts.stat().st_size // 8)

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
