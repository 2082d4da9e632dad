"""One fold's jets for training and validation, with their labels, weights and true values."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ..core.errors import InputError
from ..core.identity import uniform
from ..core.schema import MEDIUM, VACUUM
from ..core.spectra import class_weights, flat_in_tag, generator_of
from .data import JetDataset
from .targets import Target, columns_of


class Examples(NamedTuple):
    jets: JetDataset
    label: Tensor
    weight: Tensor
    generator: Tensor  # Its place among the block's generators, which go by their names.
    truth: Tensor  # Of (jet, target). It is NaN for vacuum jets, and where it is not known.


class Weighting(NamedTuple):
    flatten: bool = False  # The spectrum of the tag.
    match_pt: bool = False


@dataclass
class FoldData:
    """Each of the `blocks` reads some of the jets. Only the one in use is kept in memory."""

    blocks: Sequence[Callable[[], JetDataset]]
    fold: int
    validation_share: float
    seed: int
    weighting: Weighting = field(default_factory=Weighting)
    generators: Sequence[str] = ()  # Those to use. By default, all are.
    targets: Mapping[str, Target] = field(default_factory=dict)
    _held: dict[int, tuple[Examples, Examples]] = field(default_factory=dict)

    def parts(self, block: int) -> tuple[Examples, Examples]:
        """Divide a block's jets outside the fold, by event, into training and validation."""
        if block not in self._held:
            self._held.clear()
            jets = self.blocks[block]()
            draws = uniform(jets["event_id"], self.seed, f"validation {self.fold}")
            validates, used = draws < self.validation_share, jets["fold"] != self.fold
            if self.generators:
                used &= np.isin(generator_of(jets.columns), self.generators)
            self._held[block] = (
                self._examples(jets, used & ~validates, "train"),
                self._examples(jets, used & validates, "validate"),
            )
        return self._held[block]

    def _examples(self, block: JetDataset, chosen: np.ndarray, use: str) -> Examples:
        jets = block.take(np.flatnonzero(chosen))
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
        return Examples(
            jets=jets,
            label=torch.tensor(jets["label"]).float(),
            weight=torch.tensor(
                class_weights(jets.columns, weight, self.weighting.match_pt)
            ).float(),
            generator=torch.tensor(np.searchsorted(names, generator_of(jets.columns))),
            truth=torch.tensor(truth).float(),
        )
