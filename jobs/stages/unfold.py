"""Unfolding the data's distributions to truth jets."""

from dataclasses import dataclass, replace
from typing import Any

from ...core.roles import Roles
from ...core.schema import NOMINAL
from ..engine.task import INTERNAL, File, Output, Task
from .acceptance import covered_eta
from .analysis import Analysis
from .fractions import fractions, inputs_at, pt_edges, roles
from .observe import FILES_PER_TASK, Observing, observing
from .reconstruct import reconstruct
from .select import own_corrections, select
from .simulate import background_library, choose_detector, simulate

BUILT_IN = ("z_g", "r_g", "groomed_mass", "jet_pt", "x", "xi", "profile")
Distributions = dict[str, list[dict[str, Any]]]  # By observable and bin of centrality.


@dataclass(frozen=True, kw_only=True)
class BinJets(Task[None]):
    """It writes a row for each jet, with its bin of each observable. No lists are left."""

    files: list[File]
    observing: Observing
    observables: list[str]
    is_truth: bool

    def run(self, output: Output) -> None:
        from ...core.tables import read_table, stacked, write_table
        from ...processors.observation import ObservableProcessor

        processor = ObservableProcessor(**self.observing.arguments())
        parts = [
            processor.binned(read_table(file.path, "sequences"), self.observables, self.is_truth)
            for file in self.files
        ]
        filled = [part for part in parts if len(part)]
        if filled:
            write_table(output.path(INTERNAL, "binned"), stacked(filled), "scores")


@dataclass(frozen=True, kw_only=True)
class UnfoldSample(Task[Distributions]):
    sample: str
    binned: dict[str, list[File]]  # By variation.
    truth: dict[str, list[File]]  # The same, for those that have truth jets of their own.
    roles: Roles
    centrality: list[float]
    pt_edges: list[float]
    is_open_ended: bool  # The classification set has no highest pT.
    edges: dict[str, list[list[float]]]
    fractions: list[dict[str, Any]]

    def run(self, output: Output) -> Distributions:
        import math

        from ...core.thinning import read_thinned
        from ...inference.measured_distributions import TRUTH, Unfolder
        from ...inference.samples import Samples

        columns = [
            "pt",
            "truth_pt",
            "photon_pt",
            "z_pt",
            "centrality",
            "classification",
            *(f"in_{n}" for n in self.edges),
        ]
        files = self.binned | {TRUTH + n * (n != NOMINAL): own for n, own in self.truth.items()}
        jets = {
            n: read_thinned([f.path for f in own], columns, math.inf) for n, own in files.items()
        }
        pt = [*self.pt_edges, math.inf] if self.is_open_ended else self.pt_edges
        unfolder = Unfolder(Samples(jets, self.roles, self.centrality), pt, self.edges)
        return unfolder.sample(self.sample, self.fractions)


def truth_jets(analysis: Analysis) -> Analysis:
    """Select the simulation's own jets, with no detector and no background, by the same cuts."""
    settings = analysis.settings
    samples = {
        name: sample for name, sample in settings.samples.items() if sample.label is not None
    }
    kept = [choose_detector, background_library, simulate, covered_eta, own_corrections]
    folder = f"{analysis.folder}/truth".lstrip("/")
    variant = analysis.variant(folder, kept, replicas=1)
    chunks = reconstruct(variant.variant(folder, kept, samples=samples), truth=True)
    variant.give(reconstruct, chunks)
    return variant


def unfold(analysis: Analysis) -> dict[str, Distributions]:
    """Return the results by sample. Only data is unfolded."""
    settings = analysis.settings
    if not (settings.unfolded_samples and "reco" in analysis.result(select)):
        return {}
    parts = inputs_at(analysis, "reco")
    truth = {NOMINAL: analysis.result(truth_jets)}
    if "background" in parts and settings.centrality:
        truth["background"] = parts["background"].result(truth_jets)
    if not (own := truth[NOMINAL].result(select).get("gen")) or not own.reported:
        analysis.runner.note("nothing is unfolded: the labelled samples have no truth jets")
        return {}

    edges = {
        n: [settings.all_bins[n].all_edges] for n in BUILT_IN if (n, settings.tag) != ("x", "none")
    }
    for name, given in settings.observables.items():
        edges[name] = [bins.all_edges for bins in (given.bins, given.second_bins) if bins]
    # The LSTM is the weakest at a given pT, so any other model's fraction is preferred.
    model = min(settings.models, key=lambda name: name == "lstm")
    tasks = [
        UnfoldSample(
            name=sample,
            sample=sample,
            binned={name: _binned(part, list(edges), False) for name, part in parts.items()},
            truth={name: _binned(part, list(edges), True) for name, part in truth.items()},
            roles=replace(analysis.result(roles)["reco"], references={}),
            centrality=settings.centrality,
            pt_edges=pt_edges(analysis),
            is_open_ended=settings.selection.classification.jet_max_pt is None,
            edges=edges,
            fractions=analysis.result(fractions)["reco", model][sample],
        )
        for sample in settings.unfolded_samples
    ]
    results = analysis.do("measure unfolding", tasks)
    return {task.sample: result.value for task, result in zip(tasks, results, strict=True)}


def _binned(analysis: Analysis, observables: list[str], is_truth: bool) -> list[File]:
    level: Any = "gen" if is_truth else "reco"
    files = analysis.result(select)[level].reported
    tasks = [
        BinJets(
            name=f"from file {first}",
            files=files[first : first + FILES_PER_TASK],
            observing=observing(analysis, level, analysis.result(covered_eta)),
            observables=observables,
            is_truth=is_truth,
        )
        for first in range(0, len(files), FILES_PER_TASK)
    ]
    return [f for result in analysis.do("measure bins", tasks) for f in result.files.values()]
