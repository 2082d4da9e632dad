"""From a fold's own scale of scores to the paper's quenching level."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ..core.arrays import Array

STORED_STEPS = 2000


@dataclass(frozen=True)
class QuantileMap:
    """Gives the percentage of medium jets that score higher than each of these scores."""

    scores: list[float]
    higher: list[float]

    @classmethod
    def of(cls, score: Array, weight: Array) -> Self:
        values, group = np.unique(score, return_inverse=True)
        higher = 100 * (1 - np.cumsum(np.bincount(group, weight)) / weight.sum())
        # Negative weights must not turn the order round.
        higher = np.minimum.accumulate(higher.clip(0, 100))
        kept = np.unique(np.linspace(0, len(values) - 1, STORED_STEPS).round().astype(int))
        return cls(values[kept].tolist(), higher[kept].tolist())

    def __call__(self, score: Array) -> Array:
        if not self.scores:
            return np.full(len(score), np.nan)
        return np.array([100, *self.higher])[np.searchsorted(self.scores, score, side="right")]
