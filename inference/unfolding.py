"""Unfolding to truth jets, by iterative Bayes (D'Agostini, 1995) in jet pT and one observable.

The result is the observable's distribution per truth jet of the classification set. Its errors come
from resampling whole events, of the data and of the simulation.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ..core.arrays import Array

RESAMPLINGS, EVENTS_AT_A_TIME = 200, 20_000
# It stops once an iteration moves the bins by less than this share of their errors, as an rms.
SETTLED, MAX_ITERATIONS = 0.1, 15
SIGNIFICANT = 3.0  # Standard errors.


class Binned(NamedTuple):
    """Has a row for each jet."""

    event: Array
    weight: Array
    pt_bin: Array
    # For one value in each jet, its bin; one beyond the last stands for anywhere else. For a list
    # of values, such as of tracks, a row with the jet's content in each bin.
    value: Array


class Simulation(NamedTuple):
    reco: Binned
    truth: Binned
    partner: Array  # For each reco jet, the row of its truth jet. A fake has -1.


class Shape(NamedTuple):
    in_set: Array  # Says which bins of pT the result is for. The others feed them by migration.
    bins: int


class Unfolded(NamedTuple):
    values: Array  # The content of each bin, per jet.
    covariance: Array
    iterations: int


def unfold(data: Binned, simulation: Simulation, shape: Shape) -> Unfolded:
    """Iterate until the result has settled."""
    before = None
    for count, results in enumerate(_iterations(data, simulation, shape, RESAMPLINGS), 1):
        values, resamplings = results[0], results[1:]
        with np.errstate(all="ignore"):
            moves = np.inf if before is None else (values - before) / resamplings.std(axis=0)
        if np.mean(np.nan_to_num(moves, posinf=1e9) ** 2) < SETTLED**2 or count == MAX_ITERATIONS:
            break
        before = values
    return Unfolded(values, np.atleast_2d(np.cov(resamplings.T)), count)


def unfold_again(data: Binned, simulation: Simulation, shape: Shape, iterations: int) -> Array:
    """Return the values after so many iterations, as a variation needs them."""
    steps = _iterations(data, simulation, shape, resamplings=0)
    return [next(steps) for _ in range(iterations)][-1][0]


def bayes_steps(measured: Array, response: Array, truth: Array, reco: Array) -> Iterator[Array]:
    """Yield ever better estimates of the truth. Every array's first axis counts resamplings.

    `response` holds the simulation's matched jets by reco and truth cell. `truth` adds the misses
    to those, and `reco` adds the fakes.
    """
    chances = _divided(response, truth[:, None, :])
    efficiency, estimate = chances.sum(axis=1), truth
    signal = measured.clip(0) * _divided(response.sum(axis=2), reco)
    while True:
        folded = (chances @ estimate[:, :, None])[:, :, 0]
        pulled = (_divided(signal, folded)[:, None, :] @ chances)[:, 0]
        # The data says nothing of a cell that is always missed, so that keeps its share.
        scale = _divided(signal.sum(axis=1), folded.sum(axis=1))[:, None]
        estimate = estimate * np.where(efficiency > 0, _divided(pulled, efficiency), scale)
        yield estimate


def _iterations(
    data: Binned, simulation: Simulation, shape: Shape, resamplings: int
) -> Iterator[Array]:
    """Yield the result after each iteration, with a row for it and then one for each resampling."""
    is_list = data.value.ndim == 2
    per_pt = 1 if is_list else shape.bins + 1
    cells, (reco, truth, partner) = len(shape.in_set) * per_pt, simulation

    def cell(jets: Binned) -> Array:
        return jets.pt_bin * per_pt + (0 if is_list else jets.value)

    pairs = cell(reco) * cells + np.append(cell(truth), 0)[partner]
    simulated = [
        _entries(reco, pairs, cells**2, partner >= 0),
        _entries(truth, cell(truth), cells),
        _entries(reco, cell(reco), cells),
    ]
    measured = [_entries(data, cell(data), cells)]
    if is_list:
        source = np.where(partner >= 0, np.append(truth.pt_bin, 0)[partner], reco.pt_bin)
        simulated += [_contents(truth, truth.pt_bin, shape), _contents(reco, source, shape)]
        measured += [_contents(data, data.pt_bin, shape)]
    found, *of_data = _resampled(measured, resamplings, seed=1)
    response, prior, seen, *of_simulation = _resampled(simulated, resamplings, seed=2)

    for estimate in bayes_steps(found, response.reshape(-1, cells, cells), prior, seen):
        if is_list:
            # Tracks have no partners to follow. So their mean per jet is scaled, bin by bin, as in
            # a simulation that has the unfolded spectrum of pT.
            factors = _divided(estimate, prior)
            true, detected = (_per_jet(sums, factors) for sums in of_simulation)
            if resamplings:  # Where the detector is left with nothing, nothing can be scaled back.
                is_lost = detected[0] < SIGNIFICANT * detected.std(axis=0)
                true = np.where(is_lost, np.nan, true)
            yield _per_jet(of_data[0], np.ones_like(factors)) * _divided(true, detected)
        else:
            yield _per_jet_in_set(estimate.reshape(len(estimate), -1, per_pt), shape)


def _per_jet_in_set(counts: Array, shape: Shape) -> Array:
    in_set = counts[:, shape.in_set].sum(axis=1)
    return _divided(in_set[:, :-1], in_set.sum(axis=1, keepdims=True))


def _per_jet(sums: Array, factors: Array) -> Array:
    """`sums` has, for each bin of pT, the contents of the bins and lastly the number of jets."""
    total = (sums.reshape(*factors.shape, -1) * factors[:, :, None]).sum(axis=1)
    return _divided(total[:, :-1], total[:, -1:])


class _Entries(NamedTuple):
    event: Array
    place: Array
    amount: Array
    size: int


def _entries(jets: Binned, place: Array, size: int, counted: Array | bool = True) -> _Entries:
    return _Entries(jets.event, place, jets.weight * counted, size)


def _contents(jets: Binned, pt_bin: Array, shape: Shape) -> _Entries:
    rows, width = shape.in_set[jets.pt_bin], shape.bins + 1
    amounts = np.column_stack([jets.value, np.ones(len(rows))]) * jets.weight[:, None]
    places = pt_bin[:, None] * width + np.arange(width)
    events = np.repeat(jets.event[rows], width)
    return _Entries(events, places[rows].ravel(), amounts[rows].ravel(), len(shape.in_set) * width)


def _resampled(parts: list[_Entries], resamplings: int, seed: int) -> list[Array]:
    """Sum each part as it is, and then with each event doubled or dropped at random."""
    sums = [np.bincount(part.place, part.amount, part.size)[None] for part in parts]
    if not resamplings:
        return sums
    events, rng = np.unique(np.concatenate([p.event for p in parts])), np.random.default_rng(seed)
    by_event = [
        sparse.csc_array((p.amount, (p.place, events.searchsorted(p.event))), (p.size, len(events)))
        for p in parts
    ]
    varied = [np.zeros((part.size, resamplings)) for part in parts]
    for first in range(0, len(events), EVENTS_AT_A_TIME):
        count = min(EVENTS_AT_A_TIME, len(events) - first)
        draws = 2.0 * rng.integers(2, size=(count, resamplings), dtype=bool)
        for total, matrix in zip(varied, by_event, strict=True):
            total += matrix[:, first : first + count] @ draws
    return [np.vstack([own, others.T]) for own, others in zip(sums, varied, strict=True)]


def _divided(top: Array, bottom: Array) -> Array:
    """Where there is nothing to divide by, the result is 0."""
    return top / np.where(bottom == 0, np.inf, bottom)
