"""One fold's jets for training and validation, with their labels, weights and true values."""

import os
import pickle
import tempfile
import weakref
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ..core.arrays import Array, records
from ..core.errors import InputError
from ..core.identity import uniform
from ..core.schema import MEDIUM, VACUUM
from ..core.spectra import class_weights, flat_in_tag, generator_of
from .blocks import Block
from .data import Features, JetDataset
from .targets import Target, columns_of


class Examples(NamedTuple):
    jets: JetDataset  # With their inputs alone.
    label: Tensor
    weight: Tensor
    generator: Tensor  # Its place among the block's generators, which go by their names.
    truth: Tensor  # Of (jet, target). It is NaN for vacuum jets, and where it is not known.


class Weighting(NamedTuple):
    flatten: bool = False  # The spectrum of the tag.
    match_pt: bool = False


@dataclass
class FoldData:
    """Only the block that is in use is kept in memory."""

    blocks: Sequence[Block]
    fold: int
    validation_share: float
    seed: int
    weighting: Weighting = field(default_factory=Weighting)
    generators: Sequence[str] = ()  # Those to use. By default, all are.
    targets: Mapping[str, Target] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._held: dict[int, list[Examples]] = {}
        # Weights take longer to work out than an LSTM's epoch, so each block's wait in a file.
        self._answers = tempfile.TemporaryFile()  # noqa: SIM115
        self._places: dict[int, int] = {}
        weakref.finalize(self, self._answers.close)

    def parts(self, block: int) -> list[Examples]:
        """Return a block's examples for training, and those for validation."""
        if block not in self._held:
            self._held.clear()
            if block not in self._places:
                self._places[block] = self._answers.seek(0, os.SEEK_END)
                pickle.dump(self._divided(self.blocks[block].jets()), self._answers)
            self._answers.seek(self._places[block])
            inputs = self.blocks[block].inputs()
            self._held[block] = [_examples(inputs, *own) for own in pickle.load(self._answers)]
        return self._held[block]

    def _divided(self, jets: JetDataset) -> list[list[Array]]:
        """Divide the jets outside the fold, by event, into training and validation."""
        draws = uniform(jets["event_id"], self.seed, f"validation {self.fold}")
        validates, used = draws < self.validation_share, jets["fold"] != self.fold
        if self.generators:
            used &= np.isin(generator_of(jets.columns), self.generators)
        return [
            self._answers_for(jets, np.flatnonzero(used & ~validates), "train"),
            self._answers_for(jets, np.flatnonzero(used & validates), "validate"),
        ]

    def _answers_for(self, block: JetDataset, rows: Array, use: str) -> list[Array]:
        """Return the rows, and then what `Examples` has beside the jets."""
        jets = block.take(rows)
        for label, name in ((VACUUM, "vacuum"), (MEDIUM, "medium")):
            if not jets["weight"][jets["label"] == label].sum() > 0:
                raise InputError(
                    f"Too few jets to train on: of {(block['label'] == label).sum():,} {name} "
                    f"jets, none (or no positive weight) is left to {use} fold {self.fold}"
                )
        if taken := set(columns_of(list(self.targets))) & set(jets.columns.fields):
            raise InputError(f"custom_targets: the jets have a column '{min(taken)}'; rename it")
        weight = flat_in_tag(jets.columns) if self.weighting.flatten else jets["weight"]
        truth = np.full((len(jets), len(self.targets)), np.nan)
        medium = jets["label"] == MEDIUM
        for index, target in enumerate(self.targets.values()):
            truth[medium, index] = target(jets.columns[medium])
        names = np.unique(generator_of(block.columns))
        weight = class_weights(jets.columns, weight, self.weighting.match_pt)
        generator = np.searchsorted(names, generator_of(jets.columns))
        labels, weight, truth = (own.astype(np.float32) for own in (jets["label"], weight, truth))
        return [rows, labels, weight, generator, truth]


def _examples(inputs: dict[str, Features], rows: Array, *answers: Array) -> Examples:
    own = {name: Features(features.spans[rows], features.rows) for name, features in inputs.items()}
    return Examples(JetDataset(records({"row": rows}), own), *map(torch.from_numpy, answers))
