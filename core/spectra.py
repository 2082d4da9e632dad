"""Weights for jets from several generators: their physical spectra, or flat and matched ones.

Each function takes rows of `sequences/` or `scores/`. A generator's weights are in a unit of its
own, so generators are always given equal shares.
"""

import awkward as ak
import numpy as np

from .arrays import Array, numbers
from .tags import UNQUENCHED_TAGS
from .weights import balanced, pt_bins, pt_matched

# A thinly filled end of a spectrum is raised only so far, and no single jet counts for more.
MAX_STRETCH, MAX_WEIGHT = 2.0, 5.0


def generator_of(jets: ak.Array) -> Array:
    """Return the name of each jet's generator. It is empty where the samples name none."""
    return texts(jets, "generator") if "generator" in jets.fields else np.full(len(jets), "")


def texts(jets: ak.Array, column: str) -> Array:
    return ak.to_numpy(ak.fill_none(jets[column], "")).astype(str)


def tag_pt(jets: ak.Array) -> Array:
    """Return the pT of each jet's photon or Z, or NaN where it has none."""
    columns = [f"{tag}_pt" for tag in UNQUENCHED_TAGS if f"{tag}_pt" in jets.fields]
    return numbers(jets[columns[0]]) if columns else np.full(len(jets), np.nan)


def physical(jets: ak.Array) -> Array:
    """Return the jets' own weights. Several generators are given equal sums, class by class."""
    return _normalised(jets) if len(_by_generator(jets)) > 1 else numbers(jets.weight).astype(float)


def flat_in_tag(jets: ak.Array) -> Array:
    """Return weights under which the tag's pT, or else the jet's, is about flat in its logarithm.

    A generator's vacuum and medium get the same factor, so that they stay comparable.
    """
    scale = np.where(np.isnan(tag_pt(jets)), numbers(jets.pt), tag_pt(jets))
    weight = _normalised(jets)
    for rows in _by_generator(jets):
        weight[rows] = flattened(weight[rows], scale[rows]) / len(rows)
    return weight


def evened(weight: Array, pt: Array) -> Array:
    """Rescale weights to about 1 at every `pt`. Jets then count as often as they were generated."""
    bins = pt_bins(pt)
    mean = np.bincount(bins, np.abs(weight)) / np.bincount(bins).clip(1)
    return (weight / np.where(mean, mean, 1)[bins]).clip(-MAX_WEIGHT, MAX_WEIGHT)


def flattened(weight: Array, pt: Array) -> Array:
    """Rescale weights, to about 1, so that they fill the logarithm of `pt` about evenly."""
    bins = np.unique(pt_bins(pt), return_inverse=True)[1]
    lower_edges = np.log([pt[bins == index].min() for index in range(bins.max() + 1)])
    widths = np.diff(lower_edges, append=np.log(pt.max())) + 1e-9
    return evened(weight, pt) * np.minimum(widths / np.median(widths), MAX_STRETCH)[bins]


def class_weights(jets: ak.Array, weight: Array, match_pt: bool) -> Array:
    """Give each generator's two classes one sum and, with `match_pt`, one jet-pT spectrum."""
    label, pt = numbers(jets.label).astype(int), numbers(jets.pt)
    groups = [rows for rows in _by_generator(jets) if has_both_classes(label[rows], weight[rows])]
    found = np.zeros(len(jets))
    for rows in groups:
        own = (label[rows], weight[rows])
        share = len(jets) / len(groups) / len(rows)
        found[rows] = share * (pt_matched(*own, pt[rows]) if match_pt else balanced(*own))
    return found


def has_both_classes(label: Array, weight: Array) -> bool:
    return bool((np.bincount(label.astype(int), weight, 2) > 0).all())


def _normalised(jets: ak.Array) -> Array:
    weight, label = numbers(jets.weight).astype(float), np.nan_to_num(numbers(jets.label), nan=-1)
    found = weight.copy()
    for rows in _by_generator(jets):
        for own in (rows[label[rows] == value] for value in np.unique(label[rows])):
            found[own] /= abs(weight[own].sum()) or 1
    return found


def _by_generator(jets: ak.Array) -> list[Array]:
    names = generator_of(jets)
    return [np.flatnonzero(names == name) for name in np.unique(names)]
