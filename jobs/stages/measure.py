"""The stage `measure`: quenched fractions and unfolded distributions, as tables and for HEPData."""

from dataclasses import dataclass
from typing import Any

from ...core.files import path_name, write_json
from ...core.labels import Conditions, labels_of
from ...core.physics import Level
from ...core.presentation import Observable
from ...core.roles import SampleFacts
from ...core.schema import MOCK_LABEL
from ..engine.task import File, Output, Task
from .acceptance import covered_eta
from .analysis import Analysis
from .fractions import Fractions, fractions
from .input_checks import checked_inputs
from .unfold import Distributions, unfold

UNFOLDED = "unfolded.json"


@dataclass(frozen=True)
class Measured:
    fractions: dict[tuple[Level, str], Fractions]  # By level and model.
    unfolded: File | None


@dataclass(frozen=True, kw_only=True)
class WriteResults(Task[None]):
    fractions: dict[str, Fractions]  # By model.
    unfolded: dict[str, Distributions]  # By sample.
    samples: dict[str, SampleFacts]
    observables: dict[str, Observable]
    conditions: Conditions
    data: list[str]  # The samples that go into the record.

    def run(self, output: Output) -> None:
        from ...inference.hepdata import write_record
        from ...inference.tables import distribution_tables, fraction_tables, write_csv

        labels, unfolded = labels_of(self.conditions.tag, self.observables), self._with_ratios()
        tables = [
            table
            for model, by_sample in self.fractions.items()
            for sample, entries in by_sample.items()
            for table in fraction_tables(sample, model, entries)
        ]
        for sample, distributions in unfolded.items():
            for name, entries in distributions.items():
                for entry in entries:
                    tables += distribution_tables(sample, name, labels[name], entry)
        for table in tables:
            write_csv(table, output.path("tables", path_name(table.sample), table.name))
        if unfolded:
            write_json(output.path(UNFOLDED), "unfolded", {"samples": unfolded}, indent=None)
        if published := [table for table in tables if table.sample in self.data]:
            folder = output.path("hepdata", "submission.yaml").parent
            write_record(folder, published, self.conditions, self.samples)

    def _with_ratios(self) -> dict[str, Distributions]:
        from ...inference.measured_distributions import ratio

        def with_ratio(sample: str, name: str, index: int) -> dict[str, Any]:
            entry, reference = self.unfolded[sample][name][index], self.samples[sample].reference
            if reference not in self.unfolded:
                return entry
            theirs = self.unfolded[reference][name]  # pp has one result for all centralities.
            divided = ratio(entry, theirs[min(index, len(theirs) - 1)])
            return entry | {"ratio": divided | {"reference": reference}}

        return {
            sample: {
                n: [with_ratio(sample, n, k) for k in range(len(own))] for n, own in by_name.items()
            }
            for sample, by_name in self.unfolded.items()
        }


def conditions(analysis: Analysis) -> Conditions:
    return Conditions.of(analysis.settings, max(analysis.result(covered_eta).values()))


def sample_facts(analysis: Analysis) -> dict[str, SampleFacts]:
    """The files of `jetquench mock` are known by their column, whatever they are declared as."""
    sources = analysis.result(checked_inputs)
    mocked = {source.sample for source in sources if MOCK_LABEL in source.contents["columns"]}
    return {
        name: SampleFacts.of(sample, is_mock=name in mocked)
        for name, sample in analysis.settings.samples.items()
    }


def measure(analysis: Analysis) -> Measured:
    if not (fitted := analysis.result(fractions)):
        return Measured({}, None)
    samples, last_level = analysis.settings.samples, max(level for level, _ in fitted)
    task = WriteResults(
        name="the tables",
        fractions={model: own for (level, model), own in fitted.items() if level == last_level},
        unfolded=analysis.result(unfold),
        samples=sample_facts(analysis),
        observables=analysis.settings.observables,
        conditions=conditions(analysis),
        data=[name for name, sample in samples.items() if sample.data],
    )
    [result] = analysis.do("measure tables", [task])
    return Measured(fitted, result.files.get(UNFOLDED))
