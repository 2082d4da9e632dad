"""Weighted jets: reweighting the classes, and statistical errors."""

import numpy as np

from .arrays import Array
from .schema import CLASSES

JETS_PER_BIN, MAX_BINS = 150, 40
Measured = tuple[float, float]  # A value and its error.


def balanced(label: Array, weight: Array) -> Array:
    """Rescale the weights to a mean of 1, and to the same sum in both classes."""
    return weight / np.bincount(label, weight, 2)[label] * len(label) / 2


def pt_bins(pt: Array) -> Array:
    """Divide the jets into equally full bins of pT, and return each jet's bin."""
    count = int(np.clip(len(pt) // JETS_PER_BIN, 2, MAX_BINS))
    return np.searchsorted(np.quantile(pt, np.arange(1, count) / count), pt)


def pt_matched(label: Array, weight: Array, pt: Array) -> Array:
    """Return weights that give both classes one jet-pT spectrum: that of their overlap."""
    weight, bins = balanced(label, weight), pt_bins(pt)
    sums = np.bincount(2 * bins + label, weight, 2 * bins.max() + 2).reshape(-1, 2)
    shared = (sums > 0).all(axis=1)
    sums[~shared] = 1
    # The harmonic mean keeps every factor below 2, where one class is rare.
    common = shared * 2 * sums.prod(axis=1) / sums.sum(axis=1)
    return balanced(label, weight * common[bins] / sums[bins, label]) if shared.any() else weight


def quantiles(values: Array, weight: Array, shares: Array | float) -> Array:
    """Return the values below which these shares of the weight lie. Negative weights count as 0."""
    return np.asarray(np.quantile(values, shares, weights=weight.clip(0), method="inverted_cdf"))


def quenching_class(level: Array) -> Array:
    """Return the class, from 0, of each quenching level in percent. NaN stays NaN."""
    return np.minimum(level * CLASSES // 100, CLASSES - 1)


def effective_count(weight: Array) -> float:
    """Return how many unweighted jets would give the same statistical error."""
    return float(weight.sum() ** 2 / (weight @ weight))


def error_from(influence: Array, event: Array | None = None) -> float:
    """Combine how far each jet moves a result. The jets of one `event` move it together."""
    if event is not None:
        influence = np.bincount(np.unique(event, return_inverse=True)[1], influence)
    return float(np.linalg.norm(influence))


def mean(values: Array, weight: Array, event: Array | None = None) -> Measured:
    average = float(np.average(values, weights=weight))
    return average, error_from(weight * (values - average) / weight.sum(), event)
