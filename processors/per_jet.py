"""Histograms of a quantity per jet, with all that its error needs.

The tracks of one jet are correlated, and so are the jets of one event. So errors are summed over
whole events. With n an event's weighted content in a bin, and w the weight of its jets:

- `NAME` holds the sum of n, with the sum of n^2 as its variance.
- `NAME_covariance` holds the sum of n_i n_j for each pair of bins, so that bins can be merged.
- `NAME_cross` holds the sum of n w.
- `NAME_jets` holds the sum of w, with the sum of w^2 as its variance.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import hist
import numpy as np
from scipy import sparse

from ..core.arrays import Array
from ..core.histograms import Histograms
from ..core.presentation import Bins
from .observables import Entries

MAX_COVARIANCE_BINS = 100  # Its size grows with their square.
BETWEEN_CLASSES = 0  # The quenching axis's underflow.


class JetGroups(NamedTuple):
    axes: tuple[Any, ...]  # The last is the quenching class.
    cell: tuple[Array, ...]  # Each jet's place on each axis, with the flow bins counted.
    weight: Array
    event: Array


def axis_of(bins: Bins, name: str, label: str = "") -> Any:
    if bins.edges:
        return hist.axis.Variable(bins.edges, name=name, label=label)
    return hist.axis.Regular(bins.count, bins.low, bins.high, name=name, label=label)


def places_of(entries: Entries, axes: Sequence[Any]) -> tuple[Entries, list[Array]]:
    """Return the entries that have a value, and their bins. The underflow is 0."""
    values = [own for own in (entries.value, entries.second_value) if own is not None]
    known = ~np.isnan(np.array(values)).any(axis=0)
    amount = np.broadcast_to(entries.amount, known.shape)[known]
    places = [
        axis.index(own[known]).astype(int) + 1 for axis, own in zip(axes, values, strict=True)
    ]
    return replace(entries, jet=entries.jet[known], amount=amount), places


def per_jet_histograms(
    name: str, entries: Entries, axes: Sequence[Any], groups: JetGroups
) -> Histograms:
    """The observable has one axis or two."""
    main, cross, jets = (
        hist.Hist(*groups.axes, *own, storage="weight") for own in (axes, axes, [])
    )
    found = {name: main, f"{name}_cross": cross, f"{name}_jets": jets}
    shape = [axis.extent for axis in axes]
    if len(axes) == 1 and axes[0].size <= MAX_COVARIANCE_BINS:
        other = hist.axis.Variable(axes[0].edges, name="other_value", label=axes[0].label)
        found[f"{name}_covariance"] = hist.Hist(*groups.axes, axes[0], other)

    def add_products(cell: tuple[int, ...], products: Any) -> None:
        diagonal = products.diagonal()
        main.view(flow=True).variance[cell] += diagonal[:-1].reshape(shape)
        jets.view(flow=True).variance[cell] += diagonal[-1]
        cross.view(flow=True).value[cell] += products[:-1, [-1]].toarray().reshape(shape)
        if (covariance := found.get(f"{name}_covariance")) is not None:
            covariance.view(flow=True)[cell] += products[:-1, :-1].toarray()

    contents = _contents_by_jet(entries, axes, groups.weight)
    cells = np.stack(groups.cell, axis=1)
    for outer in np.unique(cells[:, :-1], axis=0):
        own = np.flatnonzero((cells[:, :-1] == outer).all(axis=1))
        within_classes = 0
        for level in np.unique(cells[own, -1]):
            rows, cell = own[cells[own, -1] == level], (*outer, level)
            totals = contents[rows].sum(axis=0)
            main.view(flow=True).value[cell] = totals[:-1].reshape(shape)
            jets.view(flow=True).value[cell] = totals[-1]
            products = _products_by_event(contents[rows], groups.event[rows])
            add_products(cell, products)
            within_classes = products + within_classes
        if len(np.unique(groups.event[own])) < len(own):
            # An event may have jets in two classes. That counts when the classes are summed.
            products = _products_by_event(contents[own], groups.event[own])
            add_products((*outer, BETWEEN_CLASSES), products - within_classes)
    return found


def _contents_by_jet(entries: Entries, axes: Sequence[Any], weight: Array) -> sparse.csr_array:
    """Make a row for each jet: what it puts in each bin and flow bin, and lastly its weight."""
    (entries, places), shape = places_of(entries, axes), [axis.extent for axis in axes]
    where = (entries.jet, np.ravel_multi_index(places, shape))
    amount = entries.amount * weight[entries.jet]
    in_bins = sparse.csr_array((amount, where), (len(weight), math.prod(shape)))
    return sparse.hstack([in_bins, sparse.csr_array((weight * entries.counted)[:, None])], "csr")


def _products_by_event(contents: sparse.csr_array, event: Array) -> sparse.csr_array:
    index = np.unique(event, return_inverse=True)[1]
    by_event = sparse.csr_array((np.ones(len(index)), (index, np.arange(len(index))))) @ contents
    return (by_event.T @ by_event).tocsr()


def bin_by_jet(entries: Entries, axes: Sequence[Any], jets: int) -> Array:
    """Give each jet's bin, or for a list its content in each bin.

    The bins of two axes are counted in one row. A jet in no bin gets the number after the last.
    """
    (entries, places), shape = places_of(entries, axes), [axis.size for axis in axes]
    inside = np.all([(own > 0) & (own <= n) for own, n in zip(places, shape, strict=True)], axis=0)
    jet, place = (
        entries.jet[inside],
        np.ravel_multi_index([own[inside] - 1 for own in places], shape),
    )
    if entries.is_list:
        contents = np.zeros((jets, math.prod(shape)), np.float32)
        np.add.at(contents, (jet, place), np.asarray(entries.amount)[inside])
        return contents
    index = np.full(jets, math.prod(shape), np.int16)
    index[jet] = place
    return index


def take_off(name: str, histogram: hist.Hist, dataset: str, shares: dict[str, list[float]]) -> None:
    """Subtract one dataset from others, scaled by a share for each of them and each centrality bin.

    Its events are independent of theirs, so the sums that give the errors are added.
    """
    view, datasets = histogram.view(flow=True), list(histogram.axes["dataset"])
    theirs = view[datasets.index(dataset), :1]  # It has the nominal variation alone.
    for sample, by_bin in shares.items():
        own, share = view[datasets.index(sample)], np.array(by_bin[0])
        if "centrality" in histogram.axes.name:
            share = np.array([0, *by_bin]).reshape(-1, *[1] * (theirs.ndim - 2))
        if name.endswith("_covariance"):
            own += share**2 * theirs
        elif name.endswith("_cross"):
            own.value += share**2 * theirs.value
        else:
            own.value -= share * theirs.value
            own.variance += share**2 * theirs.variance
