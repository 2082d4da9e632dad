"""Weighted measures of a classifier, with their statistical errors."""

from typing import Any

import numpy as np

from ..core.arrays import Array
from ..core.schema import MEDIUM, VACUUM
from ..core.weights import effective_count, pt_matched

ROC_POINTS = np.linspace(0, 1, 101)


def auc(score: Array, label: Array, weight: Array) -> tuple[float, float]:
    """Return the area under the ROC curve, and its error."""
    value, influence = _auc_and_influence(score, label, weight)
    return value, float(np.linalg.norm(influence))


def auc_difference(score: Array, other: Array, label: Array, weight: Array) -> tuple[float, float]:
    """Compare two scores of the same jets. Their errors largely cancel in the difference."""
    (a, of_a), (b, of_b) = (_auc_and_influence(s, label, weight) for s in (score, other))
    return a - b, float(np.linalg.norm(of_a - of_b))


def _auc_and_influence(score: Array, label: Array, weight: Array) -> tuple[float, Array]:
    """In DeLong's method, a jet's influence is how far its own rank lies from the AUC."""
    share = weight / np.bincount(label, weight, 2)[label]
    values, group = np.unique(score, return_inverse=True)
    tied = np.bincount(2 * group + label, share, 2 * len(values)).reshape(-1, 2)
    below = np.cumsum(tied, axis=0) - tied / 2
    rank = np.where(label == MEDIUM, below[group, VACUUM], 1 - below[group, MEDIUM])
    value = float(tied[:, MEDIUM] @ below[:, VACUUM])
    return value, share * (rank - value)


def roc(score: Array, label: Array, weight: Array, medium_efficiency: Array) -> Array:
    """Return the vacuum efficiency at each medium efficiency."""
    values, group = np.unique(-score, return_inverse=True)
    tied = np.bincount(2 * group + label + 2, weight, 2 * len(values) + 2).reshape(-1, 2)
    passed = np.maximum.accumulate(np.cumsum(tied, axis=0) / tied.sum(axis=0))
    return np.interp(medium_efficiency, passed[:, MEDIUM], passed[:, VACUUM])


def rejection_at_50(score: Array, label: Array, weight: Array) -> tuple[float | None, float | None]:
    """Return 1 / vacuum efficiency at 50% medium efficiency, and its error with that of the cut.

    Both are None if no vacuum jet passes.
    """
    vacuum, medium = (effective_count(weight[label == which]) for which in (VACUUM, MEDIUM))
    low, passed, high = roc(score, label, weight, np.array([0.45, 0.5, 0.55]))
    if not 0 < passed <= 1:
        return None, None
    variance = passed * (1 - passed) / vacuum + ((high - low) / 0.1) ** 2 * 0.25 / medium
    return float(1 / passed), float(np.sqrt(variance) / passed**2)


def mean(values: Array, weight: Array) -> tuple[float, float]:
    average = float(np.average(values, weights=weight))
    return average, float(np.linalg.norm(weight * (values - average)) / abs(weight.sum()))


def summary(score: Array, label: Array, weight: Array, pt: Array, fold: Array) -> dict[str, Any]:
    measures = {
        "auc": auc(score, label, weight),
        "auc_pt_matched": auc(score, label, pt_matched(label, weight, pt)),
        "rejection_at_50": rejection_at_50(score, label, weight),
        "auc_pt_only": auc(-pt, label, weight),
        "rejection_at_50_pt_only": rejection_at_50(-pt, label, weight),
        "auc_gain_over_pt": auc_difference(score, -pt, label, weight),
    }
    # The search trains and validates on the other folds.
    if len(np.unique(label[fold == 0])) == 2:
        measures["auc_fold_0"] = auc(score[fold == 0], label[fold == 0], weight[fold == 0])
    found: dict[str, Any] = {"jets": len(score)}
    for name, (value, error) in measures.items():
        found |= {name: value, f"{name}_error": error}
    curves = {"roc": score, "roc_pt_only": -pt}
    return found | {
        n: roc(s, label, weight, ROC_POINTS).round(6).tolist() for n, s in curves.items()
    }
