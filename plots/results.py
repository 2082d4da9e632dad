"""What a figure is drawn from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ..core.histograms import Histograms
from ..core.schema import CLASS_NAMES, MEDIUM, VACUUM
from ..core.tags import TagName
from .curves import Curve, Group
from .style import plain


@dataclass(frozen=True)
class Results:
    metrics: Mapping[str, Any]  # All of metrics.json.
    histograms: Histograms  # Those that the figure asks for.
    labels: Mapping[str, int | None]  # By sample.
    references: Mapping[str, str]  # Of the samples that name one.
    own_labels: Mapping[str, str]  # The axis label of each of the user's observables.
    tag: TagName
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
    def by_class(self) -> dict[str, Group]:
        return self.groups({name: slice(k, k + 1) for k, name in enumerate(CLASS_NAMES)})

    def groups(self, parts: Mapping[str, slice], inclusive: bool = True) -> dict[str, Group]:
        """Name these parts of the medium sample, then all of it, vacuum, and each other sample."""
        medium = self._samples_labelled(MEDIUM)
        groups = {name: Group(medium, classes) for name, classes in parts.items()}
        groups |= {"Medium": Group(medium)} if inclusive else {}
        others = {_title(sample): Group([sample]) for sample in self._samples_labelled(None)}
        return groups | {"Vacuum": Group(self._samples_labelled(VACUUM))} | others

    def with_references(
        self, groups: Mapping[str, Group]
    ) -> tuple[dict[str, Group], dict[str, str]]:
        """Add any reference that is not among the groups, and name the reference of each."""
        groups, titles = dict(groups), {}
        for title, group in list(groups.items()):
            named = {self.references.get(sample) for sample in group.samples}
            if len(named) == 1 and (sample := named.pop()) in self.cutflow:
                reference = Group([str(sample)], centrality=group.centrality)
                titles[title] = next(
                    (t for t, g in groups.items() if g == reference), _title(str(sample))
                )
                groups[titles[title]] = reference
            elif title != "Vacuum":
                titles[title] = "Vacuum"
        return groups, titles

    def curves(self, name: str, groups: Mapping[str, Group]) -> dict[str, Curve]:
        return {
            title: Curve.per_jet(self.histograms, name, group) for title, group in groups.items()
        }

    def _samples_labelled(self, label: int | None) -> list[str]:
        return [sample for sample in self.cutflow if self.labels[sample] == label]


def _title(sample: str) -> str:
    return f"“{plain(sample)}”"
