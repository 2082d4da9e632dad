"""Each data sample's unfolded distributions, with all their errors and their ratios.

A response is a mixture of one generator's vacuum and medium, in the share that the data was fitted
to have. The other generators give the error of that prior.
"""

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import awkward as ak
import numpy as np

from ..core.arrays import Array, numbers, with_columns
from ..core.identity import derive
from ..core.schema import NOMINAL
from ..core.tables import stacked
from .fractions import MIN_JETS, NoResult
from .samples import Range, Samples
from .unfolding import Binned, Shape, Simulation, unfold, unfold_again

TRUTH = "(truth)"  # The truth jets are listed among the variations, under this name.
MAX_BINS = 50  # The response grows with their square.
UNKNOWN_FRACTION = 0.5
Entry = dict[str, Any]
Case = Callable[[str], tuple[Binned, Simulation]]  # From an observable's name to its inputs.


@dataclass(frozen=True)
class Unfolder:
    samples: Samples  # Their jets have a column for each observable.
    pt_edges: Sequence[float]  # From the lowest cut of the classification set to the highest.
    edges: Mapping[str, Sequence[Sequence[float]]]  # By observable, and then by axis.

    def sample(self, name: str, fractions: Sequence[Entry]) -> dict[str, list[Entry]]:
        """Unfold in each bin of centrality. pp collisions have none, and are taken together."""
        if name in self.samples.roles.pp_data:
            unquenched = {medium: 0.0 for medium, _ in self.samples.roles.templates}
            cells = [self._cell(name, None, {"value": 0.0, "by_medium": unquenched})]
        else:
            ranges = zip(self.samples.ranges, fractions, strict=True)
            cells = [self._cell(name, centrality, fitted) for centrality, fitted in ranges]
        return {observable: [cell[observable] for cell in cells] for observable in self.edges}

    def _cell(self, name: str, centrality: Range, fitted: Entry) -> dict[str, Entry]:
        try:
            cases = self._cases(name, centrality, fitted)
            results = {observable: self._unfolded(observable, *cases) for observable in self.edges}
        except NoResult as cause:
            results = {observable: {"problem": str(cause)} for observable in self.edges}
        return {
            n: {"centrality": centrality, "edges": self.edges[n]} | own
            for n, own in results.items()
        }

    def _cases(
        self, name: str, centrality: Range, fitted: Entry
    ) -> tuple[Case, dict[str, Case], list[Case]]:
        """Return the nominal case, that of each source of error, and that of each other prior."""
        case = functools.partial(self._case, name, centrality)
        (central, *others), error = self.samples.roles.templates, fitted.get("error")
        if (fraction := fitted["value"]) is None:
            fraction, error = UNKNOWN_FRACTION, UNKNOWN_FRACTION
        nominal = case(central, fraction)
        cases = {own: case(central, fraction, own) for own in self.samples.variations}
        if error:
            cases |= {
                f"mixture_{s}": case(central, fraction + k * error)
                for s, k in (("up", 1), ("down", -1))
            }
        shares = {own[0]: fitted.get("by_medium", {}).get(own[0]) for own in others}
        priors = [
            case(own, fraction if shares[own[0]] is None else shares[own[0]]) for own in others
        ]
        return nominal, cases, priors

    def _unfolded(
        self, name: str, nominal: Case, cases: Mapping[str, Case], priors: Sequence[Case]
    ) -> Entry:
        widths = functools.reduce(np.multiply.outer, map(np.diff, self.edges[name])).ravel()
        shape = Shape(
            np.array([False, False, *[True] * (len(self.pt_edges) - 1), False]), len(widths)
        )
        if shape.bins > MAX_BINS:
            return {"problem": f"it has more than {MAX_BINS} bins"}
        data, simulation = nominal(name)
        counts = [_in_set(jets, shape) for jets in (data, simulation.reco, simulation.truth)]
        for what, (jets, _) in zip(("data", "simulated", "truth"), counts, strict=True):
            if jets < MIN_JETS:
                return {"problem": f"there are fewer than {MIN_JETS} {what} jets"}
        result = unfold(data, simulation, shape)
        # A bin that the data or the simulation leaves empty has no result.
        to_density = np.where(np.all([filled for _, filled in counts], axis=0), 1 / widths, np.nan)

        def shift(case: Case) -> Array:
            return (
                unfold_again(*case(name), shape, result.iterations) - result.values
            ) * to_density

        shifts = {source: shift(case) for source, case in cases.items()}
        if priors:
            shifts["prior"] = np.abs(list(map(shift, priors))).max(axis=0)
        covariance = result.covariance * np.outer(to_density, to_density)
        return {
            "problem": None,
            "values": listed(result.values * to_density),
            "errors": listed(np.sqrt(covariance.diagonal())),
            "covariance": listed(covariance),
            "systematics": {source: listed(own) for source, own in shifts.items()},
            "iterations": result.iterations,
        }

    def _case(
        self,
        name: str,
        centrality: Range,
        template: tuple[str, list[str]],
        fraction: float,
        variation: str = NOMINAL,
    ) -> Case:
        """Mix a generator's classes, so that this `fraction` of its selected jets is medium."""
        fraction, parts = float(np.clip(fraction, 0, 1)), []
        for names, share in ((template[1], 1 - fraction), ([template[0]], fraction)):
            reco = self.samples.like(name, names, centrality, variation)
            # With another background an event has another centrality, and so has its truth.
            own_truth = TRUTH + variation if TRUTH + variation in self.samples.jets else TRUTH
            truth = self.samples.like(name, names, centrality, own_truth)
            scale = share / (ak.sum(reco.weight[reco.classification]) or np.inf)
            if share:
                parts.append([with_columns(j, {"weight": j.weight * scale}) for j in (reco, truth)])
        reco, truth = (stacked(own) for own in zip(*parts, strict=True))
        data, partner = self.samples.measured(name, centrality, variation), partners(reco, truth)
        tables = (data, reco, truth)
        shared = [
            Binned(numbers(t.event_id), numbers(t.weight), self._pt_bin(t), np.zeros(0))
            for t in tables
        ]

        def inputs(observable: str) -> tuple[Binned, Simulation]:
            data, reco, truth = (
                own._replace(value=_values(table, observable))
                for own, table in zip(shared, tables, strict=True)
            )
            return data, Simulation(reco, truth, partner)

        return inputs

    def _pt_bin(self, jets: ak.Array) -> Array:
        """Two bins lie below the classification set, and one above it."""
        pt, edges = numbers(jets.pt), [0.8 * self.pt_edges[0], *self.pt_edges]
        index = np.searchsorted(edges, pt)
        fails_otherwise = ~numbers(jets.classification) & (index > 1) & (index < len(edges))
        return np.where(fails_otherwise, 0, index)


def partners(reco: ak.Array, truth: ak.Array) -> Array:
    """Find each reco jet's truth jet, which it knows by its event and its `truth_pt`."""
    keys = [
        derive(
            numbers(jets.event_id), np.nan_to_num(numbers(jets.truth_pt)).astype("f4").view("u4")
        )
        for jets in (reco, truth)
    ]
    if not len(truth):
        return np.full(len(reco), -1)
    order = np.argsort(keys[1])
    nearest = order[np.searchsorted(keys[1], keys[0], sorter=order) % len(order)]
    return np.where(keys[1][nearest] == keys[0], nearest, -1)


def ratio(own: Entry, reference: Entry) -> Entry:
    """Divide two results. Their statistics count as independent, and each source moves both."""
    if problem := own["problem"] or reference["problem"]:
        return {"problem": problem}
    top, bottom = (np.array(entry["values"], float) for entry in (own, reference))
    bottom = np.where(bottom > 0, bottom, np.nan)
    values = top / bottom
    slopes = (1 / bottom, -values / bottom)
    covariance = sum(
        np.array(entry["covariance"], float) * np.outer(slope, slope)
        for entry, slope in zip((own, reference), slopes, strict=True)
    )
    shifts = {}
    for source, shift in own["systematics"].items():
        theirs = reference["systematics"].get(source, 0)
        parts = [slopes[0] * np.array(shift, float), slopes[1] * np.array(theirs, float)]
        # The priors' errors have no sign, and come from different samples.
        shifts[source] = listed(np.hypot(*parts) if source == "prior" else parts[0] + parts[1])
    return {
        "problem": None,
        "values": listed(values),
        "errors": listed(np.sqrt(np.diagonal(covariance))),
        "covariance": listed(np.asarray(covariance)),
        "systematics": shifts,
    }


def listed(values: Array) -> Any:
    """Convert to lists for JSON, where NaN is None."""
    return np.where(np.isfinite(values), values, None).tolist()  # type: ignore[call-overload]


def _values(jets: ak.Array, observable: str) -> Array:
    column = jets[f"in_{observable}"]
    return numbers(column).astype(int) if column.ndim == 1 else ak.to_numpy(column)


def _in_set(jets: Binned, shape: Shape) -> tuple[int, Array]:
    """Count the jets of the classification set, and say which bins they fill."""
    value = jets.value[shape.in_set[jets.pt_bin] & (jets.weight > 0)]
    if value.ndim == 2:
        return len(value), np.count_nonzero(value, axis=0) > 0
    return len(value), np.bincount(value, minlength=shape.bins + 1)[:-1] > 0
