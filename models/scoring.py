"""Scoring jets: a run's own by the network that never saw each, and new ones by all folds."""

from collections.abc import Sequence

import awkward as ak
import numpy as np
from torch import nn

from ..core.arrays import Array, nullable
from ..core.errors import InputError
from ..core.schema import MEDIUM
from .data import JetDataset
from .metadata import ModelMetadata
from .networks import scores
from .quenching import QuantileMap

RANGE_COLUMNS = ("pt", "eta", "rho")


def out_of_sample_scores(by_fold: Sequence[nn.Module], jets: JetDataset) -> Array:
    # Rounding depends on a jet's place in its batch, so the order must not depend on the files.
    order, found = jets.canonical_order(), np.empty(len(jets))
    for fold, network in enumerate(by_fold):
        rows = order[jets["fold"][order] == fold]
        found[rows] = scores(network, jets.take(rows))
    return found


def has_level(jets: JetDataset) -> Array:
    """The quenching level ranks a jet among those of the classification set, and means nothing for
    others. Jets with no tag are in that set only for want of a cut to fail."""
    return jets["classification"] & ~jets["untagged"]


def quantile_maps(jets: JetDataset, score: Array, folds: int) -> list[QuantileMap]:
    """Set each fold's class boundaries, from its medium jets in the classification set."""
    order = jets.canonical_order()
    medium = order[(has_level(jets) & (jets["label"] == MEDIUM))[order]]
    maps = []
    for fold in range(folds):
        rows = medium[jets["fold"][medium] == fold]
        if not len(medium):  # No medium jet has a tag, so no jet gets a level.
            maps.append(QuantileMap([], []))
            continue
        if not jets["weight"][rows].sum() > 0:
            raise InputError(
                f"Too few jets: fold {fold} has no medium jet in the classification set"
            )
        maps.append(QuantileMap.of(score[rows], jets["weight"][rows]))
    return maps


def quenching_levels(maps: Sequence[QuantileMap], score: Array, jets: JetDataset) -> ak.Array:
    levels, fold = np.empty(len(score)), jets["fold"]
    for index, to_level in enumerate(maps):
        levels[fold == index] = to_level(score[fold == index])
    return nullable(np.where(has_level(jets), levels, np.nan))


def training_range(jets: JetDataset) -> dict[str, tuple[float, float]]:
    trained_on = jets["learning"] & (jets["label"] >= 0)
    columns = {name: jets[name][trained_on] for name in RANGE_COLUMNS}
    return {name: (float(values.min()), float(values.max())) for name, values in columns.items()}


def predictions(
    by_fold: Sequence[nn.Module], model: ModelMetadata, jets: JetDataset
) -> tuple[dict[str, Array | ak.Array], dict[str, int]]:
    """Return the new columns, and how many jets lie outside the training range of each variable."""
    found = [scores(network, jets) for network in by_fold]
    levels = [to_level(score) for to_level, score in zip(model.quenching, found, strict=True)]
    outside = {
        name: (jets[name] < low) | (jets[name] > high)
        for name, (low, high) in model.training_range.items()
    }
    columns = {
        "score": np.mean(found, axis=0),
        "quenching": nullable(np.where(has_level(jets), np.mean(levels, axis=0), np.nan)),
        "classification": has_level(jets),
        "in_range": ~np.any(list(outside.values()), axis=0),
    }
    return columns, {name: int(rows.sum()) for name, rows in outside.items()}
