"""Exported jets as the zero-padded tensors that networks take."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

import awkward as ak
import numpy as np
import pyarrow.parquet as pq
import torch

from ..core.arrays import Array, flat, numbers, with_columns
from ..core.compiled import kernel
from ..core.kinematics import wrap
from ..core.schema import EXCESS_PT_EDGES, EXCESS_RINGS, EXCESS_SIZE, STEP
from ..core.tables import number_columns, read_table, stacked

# What a network may ask for, by naming it in `forward`. None of it is the tag's, or the
# generator's. A list's first feature is positive, so that zero marks padding.
INPUTS = {
    "sequence": STEP,
    "splittings": STEP,
    "particles": ("pt", "delta_eta", "delta_phi", "kind", "raw_pt", "constituent"),
    "jet": ("pt", "eta", "mass", "rho"),
    "excess": tuple(
        f"r{ring:g}_{charge}_pt{pt:g}"
        for ring in EXCESS_RINGS
        for charge in ("charged", "neutral")
        for pt in EXCESS_PT_EDGES
    ),
}
PER_JET = ("jet", "excess")  # These have one row for each jet, and no padding.
SCORING_BATCH = {False: 8192, True: 256}  # By whether the network takes particles.


class Features(NamedTuple):
    """One input of all the jets, not yet padded."""

    spans: Array  # For each jet, its first row and the row after its last.
    rows: Array

    @classmethod
    def of(cls, counts: Array, rows: Array) -> Self:
        stops = np.cumsum(counts, dtype=np.int64)
        return cls(np.stack([stops - counts, stops], axis=1), rows)

    @property
    def counts(self) -> Array:
        return self.spans[:, 1] - self.spans[:, 0]

    def packed(self) -> "Features":
        """Keep only the rows of these jets, in their order."""
        spans = Features.of(self.counts, self.rows).spans
        shifts = np.repeat(self.spans[:, 0] - spans[:, 0], self.counts)
        return Features(spans, self.rows[shifts + np.arange(len(shifts))])


@dataclass(frozen=True)
class JetDataset:
    columns: ak.Array  # All that `sequences/` has for each jet, except the lists.
    inputs: dict[str, Features]

    @classmethod
    def of(cls, jets: ak.Array, inputs: Collection[str]) -> Self:
        """Take these of the `INPUTS` from rows of `sequences/`."""
        names = [name for name in jets.fields if jets[name].ndim == 1]
        return cls(ak.to_packed(jets[names]), {name: _features(jets, name) for name in inputs})

    @classmethod
    def read(cls, files: Sequence[Path], inputs: Collection[str], where: str | None = None) -> Self:
        """Do the same from files. With `where`, keep only the labelled jets with this flag."""
        tables = []
        for file in files:
            wanted = {*inputs, *number_columns(file)}
            names = [name for name in pq.read_schema(file).names if name in wanted]
            tables.append(_up_to_date(read_table(file, "sequences", names)))
        jets = stacked(tables)
        return cls.of(jets[jets[where] & ~ak.is_none(jets.label)] if where else jets, inputs)

    @classmethod
    def joined(cls, parts: Sequence["JetDataset"]) -> Self:
        """Put packed datasets one after another."""
        inputs = {
            name: Features.of(
                np.concatenate([part.inputs[name].counts for part in parts]),
                np.concatenate([part.inputs[name].rows for part in parts]),
            )
            for name in parts[0].inputs
        }
        return cls(
            stacked([part.columns for part in parts if len(part)] or [parts[0].columns]), inputs
        )

    def __len__(self) -> int:
        return len(self.columns)

    def __getitem__(self, name: str) -> Array:
        return numbers(self.columns[name])

    def take(self, jets: Array) -> Self:
        inputs = {name: Features(f.spans[jets], f.rows) for name, f in self.inputs.items()}
        return type(self)(self.columns[jets], inputs)

    def in_order(self) -> Self:
        """Sort the jets in an order that chunks and the names of files do not change."""
        return self.take(np.lexsort((self["jet"], self["replica"], self["event_id"])))

    def scoring_batches(self) -> list[Array]:
        size = SCORING_BATCH["particles" in self.inputs]
        return np.split(np.arange(len(self)), range(size, len(self), size))

    def batch(self, jets: Array, device: str = "cpu") -> dict[str, torch.Tensor]:
        padded = {name: _padded(f.spans[jets], f.rows) for name, f in self.inputs.items()}
        return {
            name: torch.from_numpy(array[:, 0] if name in PER_JET else array).to(device)
            for name, array in padded.items()
        }


def _up_to_date(jets: ak.Array) -> ak.Array:
    """Add the columns that the sequences of earlier releases lack."""
    if "untagged" not in jets.fields:  # Version 1 knew the photon alone.
        jets = with_columns(jets, {"untagged": ak.is_none(jets.photon_pt)})
    return jets if "wide" in jets.fields else with_columns(jets, {"wide": jets.learning})


def _features(jets: ak.Array, name: str) -> Features:
    counts = np.ones(len(jets), np.int64)
    if name == "excess":
        rows = np.full((len(jets), EXCESS_SIZE), np.nan, np.float32)
        if name in jets.fields:
            rows[~numbers(ak.is_none(jets.excess))] = flat(jets.excess).reshape(-1, EXCESS_SIZE)
        return Features.of(counts, rows)
    if name == "jet":
        columns = [numbers(jets[feature]) for feature in INPUTS[name]]
    else:
        lists = jets[name]
        if name == "particles":
            relative = {"delta_eta": lists.eta - jets.eta, "delta_phi": wrap(lists.phi - jets.phi)}
            lists = with_columns(lists, relative)
        counts, columns = numbers(ak.num(lists)), [flat(lists[n]) for n in INPUTS[name]]
    return Features.of(counts, np.stack(columns, axis=1, dtype=np.float32))


@kernel
def _padded(spans: Array, rows: Array) -> Array:
    longest = max(1, (spans[:, 1] - spans[:, 0]).max())
    padded = np.zeros((len(spans), longest, rows.shape[1]), np.float32)
    for jet in range(len(spans)):
        for place in range(spans[jet, 1] - spans[jet, 0]):
            for feature in range(rows.shape[1]):
                padded[jet, place, feature] = rows[spans[jet, 0] + place, feature]
    return padded
