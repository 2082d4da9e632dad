"""All the networks of a model, applied together."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn

from ..core.errors import InputError
from ..core.learning import Hyperparameters, Lstm
from ..core.plugins import Plugin
from .data import JetDataset
from .estimator import Batch, Estimator
from .networks import load


class Opinion(NamedTuple):
    """What some folds' networks say of some jets. Each part has a row for every jet."""

    scores: Tensor  # One for each fold.
    spread: Tensor  # Between the networks' scores.
    estimates: Tensor  # For each target: the estimate, and the two ends of its interval.


class Ensemble(nn.Module):
    def __init__(self, by_fold: Sequence[Sequence[Estimator]], first_decides: bool = False) -> None:
        """With `first_decides`, as in the paper, a fold's other networks give only the spread."""
        super().__init__()
        self.by_fold, self.first_decides = by_fold, first_decides
        self.members = nn.ModuleList(network for fold in by_fold for network in fold)
        self.inputs = by_fold[0][0].inputs
        self.precision = torch.float32

    @classmethod
    def load(
        cls, files: Sequence[Sequence[Path]], settings: Hyperparameters, plugin: Plugin | None
    ) -> Self:
        by_fold = [[load(path, settings, plugin) for path in fold] for fold in files]
        return cls(by_fold, isinstance(settings, Lstm)).eval()

    def in_double_precision(self) -> Self:
        """Rounding depends on a jet's place in its batch. This leaves that below what is stored."""
        self.precision = torch.float64
        return self.double()

    def forward(self, batch: Batch, fold: int | None = None) -> Opinion:
        """Apply the networks of one fold, or by default those of all."""
        folds = self.by_fold if fold is None else [self.by_fold[fold]]
        scores, estimates = zip(*(network(batch) for own in folds for network in own), strict=True)
        each = torch.stack(scores, 1)
        grouped = each.reshape(-1, len(folds), len(folds[0]))
        return Opinion(
            scores=grouped[..., 0] if self.first_decides else grouped.mean(2),
            spread=each.std(1) if len(scores) > 1 else each[:, 0] * torch.nan,
            estimates=torch.stack(estimates).mean(0).flatten(1),
        )

    @torch.no_grad()
    def of(self, jets: JetDataset, fold: int | None = None) -> Opinion:
        """Apply them to any number of jets."""
        parts = []
        for rows in jets.scoring_batches():
            batch = {name: x.to(self.precision) for name, x in jets.batch(rows).items()}
            parts.append(self(batch, fold))
        opinion = Opinion(*(torch.cat(part).float() for part in zip(*parts, strict=True)))
        if not opinion.scores.isfinite().all():
            raise InputError("The network gave a score that is not a number")
        return opinion

    def out_of_sample(self, jets: JetDataset) -> Opinion:
        """Apply to each jet the networks that never saw its fold."""
        rows = {int(k): np.flatnonzero(jets["fold"] == k) for k in np.unique(jets["fold"])}
        parts = [self.of(jets.take(own), fold) for fold, own in rows.items()]
        order = np.argsort(np.concatenate(list(rows.values())))
        return Opinion(*(torch.cat(part)[order] for part in zip(*parts, strict=True)))
