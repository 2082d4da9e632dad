"""Boosted trees on a jet's plain observables: what a network must beat, and what explains it."""

from collections.abc import Sequence
from typing import Any

import awkward as ak
import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from threadpoolctl import threadpool_limits

from ..core.arrays import Array, numbers, with_columns
from ..core.schema import PLAIN_OBSERVABLES
from ..core.spectra import class_weights, has_both_classes

TREES: dict[str, Any] = {
    "max_iter": 100,
    "max_leaf_nodes": 15,
    "early_stopping": False,
    "random_state": 0,
}


def scored_by_trees(jets: ak.Array, match_pt: bool) -> ak.Array:
    """Replace the labelled jets' scores by those of trees that never saw their fold."""
    label, fold = numbers(jets.label).astype(int), numbers(jets.fold)
    weight = class_weights(jets, numbers(jets.weight), match_pt).clip(0)
    features, score = _features(jets, list(PLAIN_OBSERVABLES)), np.full(len(jets), 0.5)
    for unseen in (fold == index for index in np.unique(fold)):
        if has_both_classes(label[~unseen], weight[~unseen]):
            with threadpool_limits(1):
                trees = HistGradientBoostingClassifier(**TREES)
                trees.fit(features[~unseen], label[~unseen], weight[~unseen])
                score[unseen] = trees.predict_proba(features[unseen])[:, 1]
    return with_columns(jets, {"score": score})


def fitted_by_trees(jets: ak.Array, values: Array, observables: Sequence[str]) -> Array:
    """Predict `values` from these observables. Each half of the jets gives the other's trees."""
    features, fitted = _features(jets, observables), np.empty(len(jets))
    is_even = numbers(jets.event_id) % 2 == 0
    for unseen in (is_even, ~is_even):
        with threadpool_limits(1):
            trees = HistGradientBoostingRegressor(**TREES | {"max_iter": 50})
            fitted[unseen] = trees.fit(features[~unseen], values[~unseen]).predict(features[unseen])
    return fitted


def _features(jets: ak.Array, names: Sequence[str]) -> Array:
    return np.stack([numbers(jets[name]) for name in names], axis=1, dtype=float)
