"""The stage `select`: calibrating, grooming, cutting and labelling the jets."""

import functools
import itertools
import operator
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict

from ...core.config_file import resolve
from ...core.errors import InputError
from ...core.files import file_digest
from ...core.physics import Cuts, Grooming, JetCorrection, Level, Selection
from ...core.tags import TagName
from ..engine.task import File, Output, Task
from .analysis import Analysis
from .calibrate import correction
from .reconstruct import Chunk, reconstruct

if TYPE_CHECKING:
    import awkward as ak

Cutflow = dict[str, dict[str, Any]]  # The count and the weight after each step.
SETS = ("learning", "classification", "wide")
Z_HINT = ". A Z needs the leptons' charges; an ntuple can give them in `layout.identified`"


class Counted(TypedDict):
    cutflow: Cutflow
    jets: int  # How many were written.
    squared_weights: float  # Their sum over the learning set.
    event_weights: list[float]  # Their sum over the events that pass, in each bin of centrality.


@dataclass(frozen=True)
class Sequences:
    """The selected jets of one level."""

    training: list[File] = field(default_factory=list)  # Those with labelled jets, of any replica.
    reported: list[File] = field(default_factory=list)  # Those with the jets of replica 0.
    reported_jets: list[int] = field(default_factory=list)  # The number in each of those.
    cutflow: dict[str, Cutflow] = field(default_factory=dict)  # By sample.
    squared_weights: dict[str, float] = field(default_factory=dict)  # By sample.
    event_weights: dict[str, list[float]] = field(default_factory=dict)  # By sample.

    def add(self, sample: str, counted: Counted) -> None:
        steps = self.cutflow.setdefault(sample, {})
        for step, passed in counted["cutflow"].items():
            before = steps.get(step, {})
            steps[step] = {name: value + before.get(name, 0) for name, value in passed.items()}
        squares = self.squared_weights
        squares[sample] = squares.get(sample, 0) + counted["squared_weights"]
        earlier = self.event_weights.get(sample, itertools.repeat(0))
        self.event_weights[sample] = list(map(operator.add, counted["event_weights"], earlier))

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
    generator: str
    label: int | None
    all_jets: bool
    normalisation: float
    correction: File | None
    own_correction: JetCorrection | None  # If it is given, `correction` is its file.
    radius: float
    centrality: list[float]
    tag: TagName
    selection: Selection
    grooming: Grooming
    folds: int
    seed: int
    departure: Departure
    for_unfolding: bool

    def run(self, output: Output) -> Counted:
        import awkward as ak
        import numpy as np

        from ...core.arrays import numbers, repeated, with_columns
        from ...core.identity import uniform
        from ...core.tables import write_table
        from ...processors.event_cuts import weight_by_centrality
        from ...processors.selection import event_cutflow
        from ...processors.shapes import plain_shapes
        from ...processors.tags import TAGS

        (jets, cutflow), events = self.selected(), self._read(self.events)
        tag = TAGS[self.tag]
        cutflow = (
            event_cutflow(events, tag, self.selection, self.all_jets, self.centrality) | cutflow
        )
        squared_weights = float(np.sum(numbers(jets.weight[jets.learning]) ** 2))
        counted = Counted(
            cutflow=cutflow,
            jets=len(jets),
            squared_weights=squared_weights,
            event_weights=weight_by_centrality(events, self.centrality).tolist(),
        )
        if not len(jets):
            return counted

        identity = numbers(jets.event_id)
        label = np.full(len(jets), self.label or 0)
        if self.departure.label_by_lot:
            label = uniform(identity, self.seed, "label") < 0.5
        columns = {
            "sample": repeated(self.sample, len(jets)),
            "generator": repeated(self.generator, len(jets)),
            "label": ak.mask(label.astype(np.int8), np.full(len(jets), self.label is not None)),
            "fold": (uniform(identity, self.seed, "fold") * self.folds).astype(np.int8),
        }
        jets = with_columns(jets, plain_shapes(jets) | columns)
        path = output.part("sequences", self.level)
        write_table(path, jets, "sequences", level=self.level, folds=self.folds)
        return counted

    def selected(self) -> tuple["ak.Array", Cutflow]:
        """Return the calibrated and groomed jets that pass, and the cutflow of the jets."""
        from ...core.preparation import calibrated, groomed
        from ...processors.selection import select, varied
        from ...processors.tags import TAGS

        tag, departure = TAGS[self.tag], self.departure
        jets = calibrated(self._read(self.jets), self._correction())
        if departure.shift or departure.smear:
            jets = varied(jets, tag, departure.shift, departure.smear, self.seed)
        jets = groomed(jets, self.grooming)
        return select(jets, tag, self.selection, self.all_jets, self.for_unfolding)

    def _read(self, file: File) -> "ak.Array":
        from ...core.arrays import with_columns
        from ...core.tables import read_table
        from ...processors.selection import with_calibrated_tag
        from ...processors.tags import TAGS

        rows = read_table(file.path, "jets")
        rows = with_columns(rows, {"weight": rows.weight * self.normalisation})
        return with_calibrated_tag(rows, TAGS[self.tag], self._correction())

    def _correction(self) -> Callable[[Any], Any] | None:
        from ...core.preparation import factor
        from ...processors.corrections import OwnCorrection

        if self.correction and self.own_correction:
            return OwnCorrection(self.correction.path, self.own_correction, self.radius)
        if self.correction:
            return functools.partial(factor, self.correction.path.read_text())
        return None


def selection_task(analysis: Analysis, chunk: Chunk, departure: Departure) -> SelectJets:
    settings, sample = analysis.settings, analysis.settings.samples[chunk.sample]
    own = analysis.result(own_corrections).get(chunk.sample)
    return SelectJets(
        name=f"{chunk.name}, {chunk.level}",
        jets=chunk.jets,
        events=chunk.events,
        level=chunk.level,
        sample=chunk.sample,
        generator=sample.generator or "",
        label=sample.label,
        all_jets=settings.takes_all_jets(chunk.sample),
        normalisation=chunk.normalisation,
        correction=(own or analysis.result(correction)) if chunk.level == "reco" else None,
        own_correction=sample.corrections,
        radius=settings.jets.radius,
        centrality=settings.centrality,
        tag=settings.tag,
        selection=settings.selection.changed(jet_max_eta=settings.jet_max_eta(chunk.max_eta)),
        grooming=settings.grooming,
        folds=settings.training.folds,
        seed=settings.seed,
        departure=departure,
        for_unfolding=bool(settings.unfolded_samples) and chunk.replica == 0,
    )


def select(analysis: Analysis, departure: Departure = NOMINAL_SELECTION) -> Selected:
    chunks = analysis.result(reconstruct)
    tasks = [selection_task(analysis, chunk, departure) for chunk in chunks]
    selected: Selected = {}
    for chunk, task, result in zip(chunks, tasks, analysis.do("select", tasks), strict=True):
        sequences, files = selected.setdefault(chunk.level, Sequences()), result.files.values()
        if task.label is not None:
            # This key ignores the classification cuts, so that a change to them trains nothing.
            selection = task.selection.changed(classification=Cuts())
            learning = replace(task, selection=selection, for_unfolding=False)
            sequences.training.extend(File(f.path, analysis.runner.key(learning)) for f in files)
        if chunk.replica == 0:
            sequences.reported.extend(files)
            sequences.reported_jets.extend([result.value["jets"]] * len(files))
            sequences.add(chunk.sample, result.value)
    return selected


def select_some(analysis: Analysis) -> Selected:
    """Select, and refuse to go on if a sample is left with no jets."""
    selected = analysis.result(select)
    for level, sequences in selected.items():
        for sample, steps in sequences.cutflow.items():
            counts = {step: passed["count"] for step, passed in steps.items()}
            cut_by = {
                step: counts[last] - counts[step] for last, step in itertools.pairwise(counts)
            }
            if outside := cut_by.get("centrality"):
                analysis.runner.note(
                    f"{outside:,} events of sample '{sample}' are cut, outside the centrality bins"
                )
            passing = [counts[name] for name in SETS if name in counts]
            if not (any if analysis.settings.samples[sample].label is None else all)(passing):
                left = ", ".join(
                    f"{step} {counts[step]:,}"
                    for step in list(counts)[:-2]
                    if not step.startswith("classification_")
                )
                raise InputError(
                    f"No jet of sample '{sample}' passes the selection at {level}. "
                    f"The cuts leave: {left}" + (Z_HINT if counts.get("z") == 0 else "")
                )
    return selected


def own_corrections(analysis: Analysis) -> dict[str, File]:
    files = {}
    for name, sample in analysis.settings.samples.items():
        if sample.corrections:
            if not (path := Path(resolve(sample.corrections.file, analysis.base))).is_file():
                raise InputError(f"{path}: no such file (in the corrections of sample '{name}')")
            files[name] = File(path, file_digest(path))
    return files
