"""The coffea processor that fills the histograms, by sample, variation and quenching class."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import awkward as ak
import hist
import numpy as np
from coffea.processor import ProcessorABC

from ..core.arrays import Array, flat, numbers, with_columns
from ..core.centrality import bin_of
from ..core.events import centrality_of
from ..core.histograms import Histograms
from ..core.labels import Label
from ..core.presentation import Bins
from ..core.schema import CLASSES, NOMINAL
from ..core.tags import TagName
from ..core.weights import quenching_class
from .observables import Entries, TrackLimits, paper_observables
from .per_jet import JetGroups, axis_of, bin_by_jet, per_jet_histograms
from .tags import TAGS

TRACKS = ("xi", "profile")
UNFOLDING_COLUMNS = (
    "sample",
    "event_id",
    "jet",
    "weight",
    "centrality",
    "classification",
    "pt",
    "truth_pt",
    "photon_pt",
    "z_pt",
)


@dataclass
class ObservableProcessor(ProcessorABC):
    """Takes selected jets, whose `score` and `quenching` have a field for each model.

    It returns {model: {name: histogram}}, and each histogram's first axis is the dataset.
    """

    samples: Mapping[str, float]  # The |eta| out to which each has particles.
    bins: Mapping[str, Bins]
    variations: Sequence[str] = (NOMINAL,)
    variation: str = NOMINAL
    tag: TagName = "photon"
    centrality: Sequence[float] = ()  # With bins of it, the histograms have an axis for it.
    radius: float = 0.4
    tracker_eta: float | None = 2.5  # It is None where every charged particle is a track.
    extra: Mapping[str, Callable[[ak.Array], Entries]] = field(default_factory=dict)
    second_bins: Mapping[str, Bins] = field(default_factory=dict)  # Of those with two dimensions.
    labels: Mapping[str, Label] = field(default_factory=dict)

    def process(self, jets: ak.Array) -> dict[str, Histograms]:
        learning, jets = jets[jets.learning], ak.to_packed(jets[jets.classification])
        observables = self._entries(jets)
        output: dict[str, Histograms] = {}
        for model in jets.score.fields:
            scores = Entries(np.arange(len(learning)), numbers(learning.score[model]))
            output[model] = self._per_jet("score", scores, self._groups(learning, model))
            groups = self._groups(jets, model)
            for name, entries in observables.items():
                output[model] |= self._per_jet(name, entries, groups)
            output[model]["lund"] = self._lund(jets.splittings, groups)
        return output

    def postprocess(self, accumulator: Any) -> Any:
        return accumulator

    def binned(self, jets: ak.Array, observables: Sequence[str], is_truth: bool) -> ak.Array:
        """Reduce the jets that unfolding needs to their bin of each observable, as `in_NAME`."""
        jets = ak.to_packed(jets[jets.unfolding])
        names = [name for name in UNFOLDING_COLUMNS if name in jets.fields]
        entries, columns = self._entries(jets), {}
        for name in observables if len(jets) else ():
            # The tracks are taken with their pedestal subtracted.
            version = f"{name}_{'truth' if is_truth else 'corrected'}" if name in TRACKS else name
            found = bin_by_jet(entries[version], self._axes(name), len(jets))
            columns[f"in_{name}"] = ak.from_numpy(found, regulararray=True)
        return with_columns(jets[names], columns)

    def _entries(self, jets: ak.Array) -> dict[str, Entries]:
        covered = np.array(list(self.samples.values()))[self._sample_index(jets)]
        limits = TrackLimits(
            self.radius, np.minimum(covered, self.tracker_eta or math.inf), covered
        )
        observables = dict(paper_observables(jets, TAGS[self.tag], limits))
        for name, function in self.extra.items() if len(jets) else ():
            observables[name] = function(ak.copy(jets))  # Whatever it changes stays its own.
        return observables

    def _axes(self, name: str) -> list[Any]:
        name = name if name in self.bins else name.rpartition("_")[0]
        label = self.labels.get(name, Label(name, ""))
        axes = [axis_of(self.bins[name], "value", label.axis)]
        if name in self.second_bins:
            axes.append(axis_of(self.second_bins[name], "second_value", label.second_axis))
        return axes

    def _sample_index(self, jets: ak.Array) -> Array:
        index = np.zeros(len(jets), int)
        for place, name in enumerate(self.samples):
            index[np.asarray(jets["sample"] == name, bool)] = place
        return index

    def _groups(self, jets: ak.Array, model: str) -> JetGroups:
        # A jet with no level goes into the overflow, and one with no centrality into the underflow.
        level = quenching_class(numbers(jets.quenching[model]))
        places = [
            (
                hist.axis.StrCategory(self.samples, name="dataset", label="Sample", overflow=False),
                self._sample_index(jets),
            ),
            (
                hist.axis.StrCategory(
                    self.variations, name="variation", label="Variation", overflow=False
                ),
                np.full(len(jets), self.variations.index(self.variation)),
            ),
            (
                hist.axis.Regular(CLASSES, 0, 100, name="quenching", label="Quenching level [%]"),
                1 + np.nan_to_num(level, nan=CLASSES).astype(int),
            ),
        ]
        if self.centrality:
            axis = hist.axis.Variable(
                self.centrality, name="centrality", label="Centrality [%]", overflow=False
            )
            places.insert(2, (axis, 1 + bin_of(centrality_of(jets), self.centrality)))
        axes, cell = zip(*places, strict=True)
        return JetGroups(axes, cell, numbers(jets.weight), numbers(jets.event_id))

    def _per_jet(self, name: str, entries: Entries, groups: JetGroups) -> Histograms:
        return per_jet_histograms(name, entries, self._axes(name), groups)

    def _lund(self, steps: ak.Array, groups: JetGroups) -> hist.Hist:
        """Fill the primary plane, ungroomed. Its jets are those of `z_g_jets`."""
        widest = round(0.5 - math.log(self.radius / 0.4), 2)
        axes = (
            hist.axis.Regular(
                14, widest, widest + 4.9, name="log_inverse_delta_r", label="ln(1/dR)"
            ),
            hist.axis.Regular(14, -2.5, 4.5, name="log_kt", label="ln(kT/GeV)"),
        )
        steps = steps[(steps.kt > 0) & (steps.delta_r > 0)]
        jet = np.repeat(np.arange(len(steps)), ak.num(steps).to_numpy())
        places = [-np.log(flat(steps.delta_r)), np.log(flat(steps.kt))]
        index = [axis.index(values) + 1 for axis, values in zip(axes, places, strict=True)]
        histogram = hist.Hist(*groups.axes, *axes, storage=hist.storage.Weight())
        where = (*(part[jet] for part in groups.cell), *index)
        np.add.at(histogram.view(flow=True).value, where, groups.weight[jet])
        np.add.at(histogram.view(flow=True).variance, where, groups.weight[jet] ** 2)
        return histogram
