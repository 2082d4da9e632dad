"""Weighted measures of a classifier, with their statistical errors."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

import awkward as ak
import numpy as np

from ..core.arrays import Array, numbers
from ..core.centrality import bin_of
from ..core.events import centrality_of
from ..core.schema import MEDIUM, VACUUM
from ..core.spectra import class_weights, physical
from ..core.weights import Measured, balanced, effective_count, error_from, mean, pt_bins, quantiles

ROC_POINTS = np.linspace(0, 1, 101)


def auc(score: Array, label: Array, weight: Array, event: Array | None = None) -> Measured:
    """Return the area under the ROC curve, and its error. `event` tells which jets share one."""
    value, influence = _auc_and_influence(score, label, weight)
    return value, error_from(influence, event)


def auc_difference(
    score: Array, other: Array, label: Array, weight: Array, event: Array | None = None
) -> Measured:
    """Compare two scores of the same jets. Their errors largely cancel in the difference."""
    (a, of_a), (b, of_b) = (_auc_and_influence(s, label, weight) for s in (score, other))
    return a - b, error_from(of_a - of_b, event)


def correlation(first: Array, second: Array, weight: Array, event: Array | None = None) -> Measured:
    share = weight / weight.sum()
    a, b = (values - share @ values for values in (first, second))
    widths = np.sqrt(np.abs([share @ a**2, share @ b**2]))
    if not widths.all():
        return 0.0, 1 / math.sqrt(effective_count(weight))
    a, b = a / widths[0], b / widths[1]
    value = float(share @ (a * b))
    return value, error_from(share * (a * b - value * (a**2 + b**2) / 2), event)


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


def rejection_at_50(
    score: Array, label: Array, weight: Array, event: Array | None = None
) -> tuple[float | None, float | None]:
    """Return 1 / vacuum efficiency at 50% medium efficiency, and its error with that of the cut.

    Both are None if no vacuum jet passes.
    """
    low, passed, high = roc(score, label, weight, np.array([0.45, 0.5, 0.55]))
    if not 0 < passed <= 1:
        return None, None
    is_medium = label == MEDIUM
    cut = quantiles(score[is_medium], weight[is_medium], 0.5)
    vacuum, medium = (
        mean(score[own] >= cut, weight[own], None if event is None else event[own])[1]
        for own in (~is_medium, is_medium)
    )
    slope = (high - low) / 0.1
    return float(1 / passed), float(math.hypot(vacuum, slope * medium) / passed**2)


def matched_auc(jets: ak.Array) -> Measured | None:
    """Return the AUC with both classes on one jet-pT spectrum, or None if a class is missing."""
    weight = class_weights(jets, numbers(jets.weight), match_pt=True) if len(jets) else np.zeros(0)
    if not weight.any():
        return None
    return auc(numbers(jets.score), numbers(jets.label).astype(int), weight, numbers(jets.event_id))


def rank_correlation_at_fixed_pt(first: Array, second: Array, jets: ak.Array) -> Measured:
    """Correlate the two quantities' ranks within narrow bins of jet pT."""
    bins, weight = pt_bins(numbers(jets.pt)), numbers(jets.weight)
    ranks = np.zeros((2, len(jets)))
    for rows in (bins == index for index in np.unique(bins)):
        for rank, values in zip(ranks, (first, second), strict=True):
            group = np.unique(values[rows], return_inverse=True)[1]
            shares = np.bincount(group, np.abs(weight[rows])) / (np.abs(weight[rows]).sum() or 1)
            rank[rows] = (np.cumsum(shares) - shares / 2)[group]
    return correlation(ranks[0], ranks[1], weight, numbers(jets.event_id))


def by_centrality(jets: ak.Array, edges: Sequence[float]) -> list[dict[str, Any]]:
    """Measure each bin that has jets of both classes."""
    index, found = bin_of(centrality_of(jets), edges), []
    for place, ends in enumerate(itertools.pairwise(edges)):
        own = jets[index == place]
        can_compare = len(own) and class_weights(own, physical(own), match_pt=False).any()
        measures = summary(own) if can_compare else {"jets": len(own)}
        found.append({"centrality": ends} | {k: v for k, v in measures.items() if k[:3] != "roc"})
    return found


def summary(jets: ak.Array) -> dict[str, Any]:
    """Measure the jets of the learning set, from their rows in `scores/`."""
    score, pt, event = (numbers(jets[name]) for name in ("score", "pt", "event_id"))
    label, weight = numbers(jets.label).astype(int), physical(jets)
    measures = {
        "auc": auc(score, label, weight, event),
        "auc_pt_matched": auc(score, label, class_weights(jets, weight, match_pt=True), event),
        "rejection_at_50": rejection_at_50(score, label, weight, event),
        "auc_pt_only": auc(-pt, label, weight, event),
        "rejection_at_50_pt_only": rejection_at_50(-pt, label, weight, event),
        "auc_gain_over_pt": auc_difference(score, -pt, label, weight, event),
    }
    unseen = numbers(jets.fold) == 0  # The search trains and validates on the other folds.
    if len(np.unique(label[unseen])) == 2:
        measures["auc_fold_0"] = auc(score[unseen], label[unseen], weight[unseen], event[unseen])
    found: dict[str, Any] = {
        "jets": len(score),
        "effective_jets": effective_count(balanced(label, weight)),
    }
    for name, (value, error) in measures.items():
        found |= {name: value, f"{name}_error": error}
    curves = {"roc": score, "roc_pt_only": -pt}
    return found | {
        n: roc(s, label, weight, ROC_POINTS).round(6).tolist() for n, s in curves.items()
    }
