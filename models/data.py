"""Exported jets as the zero-padded tensors that networks take."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

import awkward as ak
import numpy as np
import torch

from ..core.arrays import Array, flat, numbers, with_columns
from ..core.compiled import kernel
from ..core.kinematics import wrap
from ..core.schema import STEP
from ..core.tables import number_columns, read_table, stacked

# What a network may ask for, by naming it in `forward`. None of it is the tag's, or the
# generator's. A list's first feature is positive, so that zero marks padding.
INPUTS = {
    "sequence": STEP,
    "splittings": STEP,
    "particles": ("pt", "delta_eta", "delta_phi", "kind", "raw_pt", "constituent"),
    "jet": ("pt", "eta", "mass", "rho"),
}


class Features(NamedTuple):
    """One input of all the jets, not yet padded."""

    spans: Array  # For each jet, its first row and the row after its last.
    rows: Array


@dataclass(frozen=True)
class JetDataset:
    columns: ak.Array  # All that `sequences/` has for each jet, except the lists.
    inputs: dict[str, Features]

    @classmethod
    def read(cls, files: Sequence[Path], inputs: Collection[str], where: str | None = None) -> Self:
        """Read these of the `INPUTS`. With `where`, keep only the jets that have this flag."""
        tables = []
        parts: dict[str, list[tuple[Array, Array]]] = {name: [] for name in inputs}
        for file in files:
            names = number_columns(file)
            jets = read_table(file, "sequences", names + [name for name in inputs if name != "jet"])
            jets = jets[jets[where]] if where else jets
            columns = ak.to_packed(jets[names])
            if "untagged" not in names:  # Version 1 knew the photon alone.
                columns = with_columns(columns, {"untagged": ak.is_none(columns.photon_pt)})
            tables.append(columns)
            for name in inputs:
                parts[name].append(_features(jets, name))
        joined = {}
        for name, pieces in parts.items():
            counts, rows = map(np.concatenate, zip(*pieces, strict=True))
            stops = np.cumsum(counts)
            joined[name] = Features(np.stack([stops - counts, stops], axis=1), rows)
        return cls(stacked(tables), joined)

    def __len__(self) -> int:
        return len(self.columns)

    def __getitem__(self, name: str) -> Array:
        return numbers(self.columns[name])

    def take(self, jets: Array) -> Self:
        inputs = {name: Features(f.spans[jets], f.rows) for name, f in self.inputs.items()}
        return type(self)(self.columns[jets], inputs)

    def canonical_order(self) -> Array:
        """Return an order of the jets that chunks and the names of files do not change."""
        return np.lexsort((self["jet"], self["replica"], self["event_id"]))

    def in_order(self) -> Self:
        return self.take(self.canonical_order())

    def batch(self, jets: Array, device: str = "cpu") -> dict[str, torch.Tensor]:
        padded = {name: _padded(f.spans[jets], f.rows) for name, f in self.inputs.items()}
        return {
            name: torch.from_numpy(array[:, 0] if name == "jet" else array).to(device)
            for name, array in padded.items()
        }


def _features(jets: ak.Array, name: str) -> tuple[Array, Array]:
    """Return how many rows each jet has of one input, and those rows."""
    if name == "jet":
        counts, columns = np.ones(len(jets), np.int64), [numbers(jets[n]) for n in INPUTS[name]]
    else:
        lists = jets[name]
        if name == "particles":
            relative = {"delta_eta": lists.eta - jets.eta, "delta_phi": wrap(lists.phi - jets.phi)}
            lists = with_columns(lists, relative)
        counts, columns = numbers(ak.num(lists)), [flat(lists[n]) for n in INPUTS[name]]
    return counts, np.stack(columns, axis=1, dtype=np.float32)


@kernel
def _padded(spans: Array, rows: Array) -> Array:
    longest = max(1, (spans[:, 1] - spans[:, 0]).max())
    padded = np.zeros((len(spans), longest, rows.shape[1]), np.float32)
    for jet in range(len(spans)):
        for place in range(spans[jet, 1] - spans[jet, 0]):
            for feature in range(rows.shape[1]):
                padded[jet, place, feature] = rows[spans[jet, 0] + place, feature]
    return padded
