"""The stage `select`: calibrating, grooming, cutting and labelling the jets."""

from dataclasses import dataclass, field, replace
from typing import Any, TypedDict

from ...core.errors import InputError
from ...core.physics import Cuts, Grooming, Level, Selection
from ...core.tags import TagName
from ..engine.task import File, Output, Task
from .acceptance import jet_max_eta
from .analysis import Analysis
from .calibrate import correction
from .reconstruct import reconstruct

Cutflow = dict[str, dict[str, Any]]  # The count and the weight after each step.


class Counted(TypedDict):
    cutflow: Cutflow
    squared_weights: float  # Their sum over the learning set.


@dataclass(frozen=True)
class Sequences:
    """The selected jets of one level."""

    training: list[File] = field(default_factory=list)  # Those with labelled jets, of any replica.
    reported: list[File] = field(default_factory=list)  # Those with the jets of replica 0.
    cutflow: dict[str, Cutflow] = field(default_factory=dict)  # By sample.
    squared_weights: dict[str, float] = field(default_factory=dict)  # By sample.

    @property
    def effective_jets(self) -> dict[str, float]:
        """How many unweighted jets would be worth as much as each sample's learning set."""
        return {
            sample: steps["learning"]["weight"] ** 2 / (self.squared_weights[sample] or 1)
            for sample, steps in self.cutflow.items()
        }


Selected = dict[Level, Sequences]


@dataclass(frozen=True)
class Departure:
    """Says how a variation or a check departs from the nominal selection."""

    shift: float = 0.0  # Of the energy scale.
    smear: float = 0.0
    label_by_lot: bool = False


NOMINAL_SELECTION = Departure()


@dataclass(frozen=True, kw_only=True)
class SelectJets(Task[Counted]):
    jets: File
    events: File
    level: Level
    sample: str
    label: int | None
    all_jets: bool
    normalisation: float
    correction: File | None
    tag: TagName
    selection: Selection
    grooming: Grooming
    folds: int
    seed: int
    departure: Departure

    def run(self, output: Output) -> Counted:
        import awkward as ak
        import numpy as np

        from ...core.arrays import numbers, repeated, with_columns
        from ...core.identity import uniform
        from ...core.tables import read_table, write_table
        from ...processors import selection as steps
        from ...processors.tags import TAGS

        jets, events = (read_table(file.path, "jets") for file in (self.jets, self.events))
        jets, events = (
            with_columns(t, {"weight": t.weight * self.normalisation}) for t in (jets, events)
        )
        jets = steps.calibrated(jets, self.correction.path.read_text() if self.correction else None)
        if self.departure.shift or self.departure.smear:
            jets = steps.varied(jets, self.departure.shift, self.departure.smear, self.seed)
        jets = steps.groomed(jets, self.grooming)
        jets, cutflow = steps.select(jets, events, TAGS[self.tag], self.selection, self.all_jets)
        squared_weights = float(np.sum(numbers(jets.weight[jets.learning]) ** 2))
        counted = Counted(cutflow=cutflow, squared_weights=squared_weights)
        if not len(jets):
            return counted

        identity = numbers(jets.event_id)
        label = np.full(len(jets), self.label or 0)
        if self.departure.label_by_lot:
            label = uniform(identity, self.seed, "label") < 0.5
        columns = {
            "sample": repeated(self.sample, len(jets)),
            "label": ak.mask(label.astype(np.int8), np.full(len(jets), self.label is not None)),
            "fold": (uniform(identity, self.seed, "fold") * self.folds).astype(np.int8),
        }
        path, jets = output.part("sequences", self.level), with_columns(jets, columns)
        write_table(path, jets, "sequences", level=self.level, folds=self.folds)
        return counted


def select(analysis: Analysis, departure: Departure = NOMINAL_SELECTION) -> Selected:
    settings, chunks = analysis.settings, analysis.result(reconstruct)
    tasks = [
        SelectJets(
            name=f"{chunk.name}, {chunk.level}",
            jets=chunk.jets,
            events=chunk.events,
            level=chunk.level,
            sample=chunk.sample,
            label=settings.samples[chunk.sample].label,
            all_jets=settings.samples[chunk.sample].jets == "all",
            normalisation=chunk.normalisation,
            correction=analysis.result(correction) if chunk.level == "reco" else None,
            tag=settings.tag,
            selection=settings.selection.changed(jet_max_eta=jet_max_eta(analysis, chunk.max_eta)),
            grooming=settings.grooming,
            folds=settings.training.folds,
            seed=settings.seed,
            departure=departure,
        )
        for chunk in chunks
    ]
    selected: Selected = {}
    for chunk, task, result in zip(chunks, tasks, analysis.do("select", tasks), strict=True):
        sequences, files = selected.setdefault(chunk.level, Sequences()), result.files.values()
        if task.label is not None:
            # This key ignores the classification cuts, so that a change to them trains nothing.
            learning = replace(task, selection=task.selection.changed(classification=Cuts()))
            sequences.training.extend(File(f.path, analysis.runner.key(learning)) for f in files)
        if chunk.replica == 0:
            sequences.reported.extend(files)
            _add(sequences.cutflow.setdefault(chunk.sample, {}), result.value["cutflow"])
            squares = sequences.squared_weights
            squares[chunk.sample] = squares.get(chunk.sample, 0) + result.value["squared_weights"]
    return selected


def select_some(analysis: Analysis) -> Selected:
    """Select, and refuse to go on if a sample is left with no jets."""
    selected, tag = analysis.result(select), analysis.settings.tag
    for level, sequences in selected.items():
        for sample, steps in sequences.cutflow.items():
            counts = {step: passed["count"] for step, passed in steps.items()}
            passing = [counts["learning"], counts["classification"]]
            if not (any if analysis.settings.samples[sample].label is None else all)(passing):
                left = ", ".join(
                    f"{step} {counts[step]:,}"
                    for step in list(counts)[:-2]
                    if step != f"classification_{tag}s"
                )
                raise InputError(
                    f"No jet of sample '{sample}' passes the selection at {level}. "
                    f"The cuts leave: {left}"
                )
    return selected


def _add(total: Cutflow, part: Cutflow) -> None:
    for step, passed in part.items():
        before = total.get(step, {})
        total[step] = {name: value + before.get(name, 0) for name, value in passed.items()}
