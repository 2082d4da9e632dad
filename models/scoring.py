"""The paper's quenching levels: for a run's own jets by their fold, and for new ones by all."""

from collections.abc import Sequence

import awkward as ak
import numpy as np

from ..core.arrays import Array, nullable, numbers
from ..core.errors import InputError
from ..core.schema import MEDIUM
from ..core.spectra import physical
from .quenching import QuantileMap


def has_level(jets: ak.Array) -> Array:
    """The quenching level ranks a jet among those of the classification set, and means nothing for
    others. Jets with no tag are in that set only for want of a cut to fail."""
    return numbers(jets.classification & ~jets.untagged)


def quantile_maps(jets: ak.Array, folds: int) -> list[QuantileMap]:
    """Set each fold's class boundaries, from its medium jets in the classification set."""
    medium = jets[has_level(jets) & (numbers(jets.label) == MEDIUM)]
    if not len(medium):  # No medium jet has a tag, so no jet gets a level.
        return [QuantileMap([], [])] * folds
    maps, score, weight = [], numbers(medium.score), physical(medium)
    for fold in range(folds):
        own = numbers(medium.fold) == fold
        if not weight[own].sum() > 0:
            raise InputError(
                f"Too few jets: fold {fold} has no medium jet in the classification set"
            )
        maps.append(QuantileMap.of(score[own], weight[own]))
    return maps


def own_fold_levels(maps: Sequence[QuantileMap], jets: ak.Array) -> ak.Array:
    levels, fold, score = np.empty(len(jets)), numbers(jets.fold), numbers(jets.score)
    for index, to_level in enumerate(maps):
        levels[fold == index] = to_level(score[fold == index])
    return nullable(np.where(has_level(jets), levels, np.nan))


def mean_levels(maps: Sequence[QuantileMap], scores: Array, jets: ak.Array) -> ak.Array:
    """`scores` has a column for each fold."""
    levels = [to_level(score) for to_level, score in zip(maps, scores.T, strict=True)]
    return nullable(np.where(has_level(jets), np.mean(levels, axis=0), np.nan))
