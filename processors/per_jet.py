"""Histograms of a quantity per jet, with all that its error needs.

The tracks of one jet are correlated, and so are the jets of one event. So errors are summed over
whole events. With n an event's weighted content in a bin, and w the weight of its jets:

- `NAME` holds the sum of n, with the sum of n^2 as its variance.
- `NAME_covariance` holds the sum of n_i n_j for each pair of bins, so that bins can be merged.
- `NAME_cross` holds the sum of n w.
- `NAME_jets` holds the sum of w, with the sum of w^2 as its variance.
"""

from typing import Any, NamedTuple

import hist
import numpy as np
from scipy import sparse

from ..core.arrays import Array
from ..core.histograms import Histograms
from ..core.settings import Bins
from .observables import Entries

MAX_COVARIANCE_BINS = 100  # Its size grows with their square.
BETWEEN_CLASSES = 0  # The quenching axis's underflow.


class JetGroups(NamedTuple):
    axes: tuple[Any, ...]  # The last is the quenching class.
    cell: tuple[Array, ...]  # Each jet's place on each axis, with the flow bins counted.
    weight: Array
    event: Array


def per_jet_histograms(name: str, entries: Entries, bins: Bins, groups: JetGroups) -> Histograms:
    axis = hist.axis.Regular(bins.count, bins.low, bins.high, name="value")
    other = hist.axis.Regular(bins.count, bins.low, bins.high, name="other_value")
    main, cross, jets = (
        hist.Hist(*groups.axes, *own, storage="weight") for own in ([axis], [axis], [])
    )
    found = {name: main, f"{name}_cross": cross, f"{name}_jets": jets}
    if bins.count <= MAX_COVARIANCE_BINS:
        found[f"{name}_covariance"] = hist.Hist(*groups.axes, axis, other)

    def add_products(cell: tuple[int, ...], products: Any) -> None:
        diagonal = products.diagonal()
        main.view(flow=True).variance[cell] += diagonal[:-1]
        jets.view(flow=True).variance[cell] += diagonal[-1]
        cross.view(flow=True).value[cell] += products[:-1, [-1]].toarray()[:, 0]
        if (covariance := found.get(f"{name}_covariance")) is not None:
            covariance.view(flow=True)[cell] += products[:-1, :-1].toarray()

    contents = _contents_by_jet(entries, axis, groups.weight)
    cells = np.stack(groups.cell, axis=1)
    for outer in np.unique(cells[:, :-1], axis=0):
        own = np.flatnonzero((cells[:, :-1] == outer).all(axis=1))
        within_classes = 0
        for level in np.unique(cells[own, -1]):
            rows, cell = own[cells[own, -1] == level], (*outer, level)
            totals = contents[rows].sum(axis=0)
            main.view(flow=True).value[cell], jets.view(flow=True).value[cell] = (
                totals[:-1],
                totals[-1],
            )
            products = _products_by_event(contents[rows], groups.event[rows])
            add_products(cell, products)
            within_classes = products + within_classes
        if len(np.unique(groups.event[own])) < len(own):
            # An event may have jets in two classes. That counts when the classes are summed.
            products = _products_by_event(contents[own], groups.event[own])
            add_products((*outer, BETWEEN_CLASSES), products - within_classes)
    return found


def _contents_by_jet(entries: Entries, axis: Any, weight: Array) -> sparse.csr_array:
    """Make a row for each jet: what it puts in each bin and flow bin, and lastly its weight."""
    known = ~np.isnan(entries.value)
    jet, place = entries.jet[known], axis.index(entries.value[known]) + 1
    amount = np.broadcast_to(entries.amount, known.shape)[known] * weight[jet]
    in_bins = sparse.csr_array((amount, (jet, place.astype(int))), (len(weight), axis.extent))
    return sparse.hstack([in_bins, sparse.csr_array((weight * entries.counted)[:, None])], "csr")


def _products_by_event(contents: sparse.csr_array, event: Array) -> sparse.csr_array:
    index = np.unique(event, return_inverse=True)[1]
    by_event = sparse.csr_array((np.ones(len(index)), (index, np.arange(len(index))))) @ contents
    return (by_event.T @ by_event).tocsr()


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
