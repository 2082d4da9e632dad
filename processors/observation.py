"""The coffea processor that fills the histograms, by sample, variation and quenching class."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import awkward as ak
import hist
import numpy as np
from coffea.processor import ProcessorABC

from ..core.arrays import Array, flat, numbers
from ..core.histograms import Histograms
from ..core.schema import CLASSES, NOMINAL
from ..core.settings import Bins
from ..core.tags import TagName
from .observables import Entries, TrackLimits, paper_observables

LUND_AXES = (
    hist.axis.Regular(14, 0.5, 5.4, name="log_inverse_delta_r", label="ln(1/dR)"),
    hist.axis.Regular(14, -2.5, 4.5, name="log_kt", label="ln(kT/GeV)"),
)


@dataclass
class ObservableProcessor(ProcessorABC):
    """Takes selected jets, whose `score` and `quenching` have a field for each model.

    It returns {model: {name: histogram}}, and each histogram's first axis is the dataset.

    The entries of one jet are correlated, so a bin's variance sums the squares of whole jets.
    `NAME_cross` and `NAME_jets` hold what else the error of a per-jet mean needs.
    """

    samples: Sequence[str]
    bins: Mapping[str, Bins]
    variations: Sequence[str] = (NOMINAL,)
    variation: str = NOMINAL
    tag: TagName = "photon"
    limits: TrackLimits = field(default_factory=TrackLimits)
    extra: Mapping[str, Callable[[ak.Array], Entries]] = field(default_factory=dict)

    def process(self, jets: ak.Array) -> dict[str, Histograms]:
        learning = jets[["sample", "weight", "score", "quenching"]][jets.learning]
        jets = ak.to_packed(jets[jets.classification])
        observables = dict(paper_observables(jets, jets[f"{self.tag}_pt"], self.limits))
        for name, function in self.extra.items() if len(jets) else ():
            observables[name] = function(ak.copy(jets))  # Whatever it changes stays its own.
        output: dict[str, Histograms] = {}
        for model in jets.score.fields:
            scores = Entries(np.arange(len(learning)), numbers(learning.score[model]))
            output[model] = self._per_jet("score", scores, *self._groups(learning, model))
            groups = self._groups(jets, model)
            for name, entries in observables.items():
                output[model] |= self._per_jet(name, entries, *groups)
            output[model]["lund"] = self._lund(jets.splittings, *groups)
        return output

    def postprocess(self, accumulator: Any) -> Any:
        return accumulator

    def _groups(self, jets: ak.Array, model: str) -> tuple[tuple[Array, ...], Array]:
        """Return each jet's bin on the first three axes, and its weight."""
        sample = np.zeros(len(jets), int)
        for index, name in enumerate(self.samples):
            sample[np.asarray(jets["sample"] == name, bool)] = index
        variation = np.full(len(jets), self.variations.index(self.variation))
        quenching = np.minimum(numbers(jets.quenching[model]) * CLASSES // 100, CLASSES - 1)
        return (sample, variation, quenching.astype(int)), numbers(jets.weight)

    def _empty(self, *axes: Any) -> hist.Hist:
        return hist.Hist(
            hist.axis.StrCategory(self.samples, name="dataset", overflow=False),
            hist.axis.StrCategory(self.variations, name="variation", overflow=False),
            hist.axis.Regular(CLASSES, 0, 100, name="quenching", flow=False),
            *axes,
            storage=hist.storage.Weight(),
        )

    def _per_jet(
        self, name: str, entries: Entries, group: tuple[Array, ...], weight: Array
    ) -> Histograms:
        bins = self.bins.get(name) or self.bins[name.rpartition("_")[0]]
        axis = hist.axis.Regular(bins.count, bins.low, bins.high, name="value")
        known = ~np.isnan(entries.value)
        amount = np.broadcast_to(entries.amount, known.shape)[known]
        # What each jet puts in each bin, the two flow bins included.
        cell = entries.jet[known] * axis.extent + axis.index(entries.value[known]) + 1
        cell, members = np.unique(cell.astype(int), return_inverse=True)
        content = np.bincount(members, amount, len(cell))
        jet, place = np.divmod(cell, axis.extent)

        main, cross, counts = self._empty(axis), self._empty(axis), self._empty()
        index, counted = (*(part[jet] for part in group), place), weight * entries.counted
        for histogram, where, added in (
            (main, index, weight[jet] * content),
            (cross, index, weight[jet] ** 2 * content),
            (counts, group, counted),
        ):
            np.add.at(histogram.view(flow=True).value, where, added)
            np.add.at(histogram.view(flow=True).variance, where, added**2)
        return {name: main, f"{name}_cross": cross, f"{name}_jets": counts}

    def _lund(self, steps: ak.Array, group: tuple[Array, ...], weight: Array) -> hist.Hist:
        """Fill the primary plane, ungroomed. Its jets are those of `z_g_jets`."""
        steps = steps[(steps.kt > 0) & (steps.delta_r > 0)]
        jet = np.repeat(np.arange(len(steps)), ak.num(steps).to_numpy())
        places = [-np.log(flat(steps.delta_r)), np.log(flat(steps.kt))]
        index = [axis.index(values) + 1 for axis, values in zip(LUND_AXES, places, strict=True)]
        histogram, where = self._empty(*LUND_AXES), (*(part[jet] for part in group), *index)
        np.add.at(histogram.view(flow=True).value, where, weight[jet])
        np.add.at(histogram.view(flow=True).variance, where, weight[jet] ** 2)
        return histogram
