"""What a figure is drawn from."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ..core.histograms import Histograms
from ..core.labels import Conditions, Label, percent_range
from ..core.roles import KINDS, SampleFacts
from ..core.schema import MEDIUM, VACUUM
from .curves import Curve, Group
from .style import Heading, plain


@dataclass(frozen=True)
class Results:
    metrics: Mapping[str, Any]  # All of metrics.json.
    histograms: Histograms  # Those that the figure asks for.
    unfolded: Mapping[str, Any]  # By sample, if the figure asks for it.
    samples: Mapping[str, SampleFacts]
    background_kind: str  # Data or Simulation.
    labels: Mapping[str, Label]  # Of each observable.
    own_observables: Sequence[str]
    conditions: Conditions
    level: str  # It is empty for a figure of the whole run.
    model: str  # It is empty for a figure of the whole run, or of a whole level.

    @property
    def of_model(self) -> Mapping[str, Any]:
        return self.metrics[self.level][self.model]

    @property
    def cutflow(self) -> Mapping[str, Any]:
        return self.metrics["cutflow"][self.level]

    @property
    def variations(self) -> Sequence[str]:
        return list(next(iter(self.histograms.values())).axes["variation"])

    @property
    def medium(self) -> Group:
        return self._of_label(MEDIUM)

    @property
    def vacuum(self) -> Group:
        return self._of_label(VACUUM)

    @property
    def measured(self) -> list[str]:
        """List the samples that have no label."""
        return [name for name in self.cutflow if self.samples[name].label is None]

    def reference_of(self, sample: str) -> tuple[str, Group]:
        """Return the title of a sample's reference, and its jets."""
        if (name := self.samples[sample].reference) and name in self.cutflow:
            return plain(name), Group({name: 1.0})
        return "Vacuum", self.vacuum

    def curve(self, observable: str, group: Group) -> Curve:
        return Curve.per_jet(self.histograms, observable, group)

    def finding(self, figure: str) -> list[Mapping[str, Any]]:
        """Return the values of the audit's checks that this figure shows."""
        return [found["values"] for found in self.of_model["audit"] if found["figure"] == figure]

    def heading(
        self,
        jet_set: str | None = "classification",
        samples: Iterable[str] = (),
        remark: str = "",
        centrality: Sequence[float] | None = None,
    ) -> Heading:
        """State what is shown. By default that is the labelled samples."""
        samples = list(samples) or [n for n, own in self.samples.items() if own.label is not None]
        kinds = [kind for kind in KINDS if any(self.samples[n].kind == kind for n in samples)]
        conditions, background = self.conditions, self.metrics["background"]
        if centrality := centrality or conditions.centrality:
            where = percent_range(centrality)
        elif background:
            where = rf"any centrality (mean $\rho$ = {background['rho'][0]:.0f} GeV)"
        else:
            where = "any centrality"
        system = plain(conditions.collision.system)
        if all(self.samples[name].is_pp for name in samples):
            system = f"pp in a {system} background" if background else "pp"
        system += rf", $\sqrt{{s_{{NN}}}}$ = {conditions.energy}"
        lines = [
            f"{system}, {where}, {conditions.algorithm}",
            conditions.cuts(jet_set) if jet_set else "",
            remark,
        ]
        return Heading(" and ".join(kinds).capitalize(), list(filter(None, lines)))

    def _of_label(self, label: int) -> Group:
        """Generators count alike, as their weights are in units of their own."""
        names = [name for name in self.cutflow if self.samples[name].label == label]
        totals = dict.fromkeys((self.samples[name].generator for name in names), 0.0)
        for name in names:
            totals[self.samples[name].generator] += self.cutflow[name]["classification"]["weight"]
        return Group({name: 1 / (totals[self.samples[name].generator] or 1) for name in names})
