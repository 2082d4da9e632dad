"""The quenched fraction of each sample that has no label."""

from dataclasses import dataclass
from typing import Any

from ...core.physics import Level, Selection
from ...core.roles import TAG_BINS, TAG_BINS_PER_UNIT, Roles
from ...core.schema import MEDIUM, MOCK_LABEL, NOMINAL, VACUUM
from ...core.tags import UNQUENCHED_TAGS, TagName
from ..engine.task import File, Output, Task
from .analysis import Analysis
from .background_jets import BACKGROUND, background_jets, background_shares
from .reconstruct import reconstruct
from .score import score
from .select import select
from .variations import changes_data, variations

Fractions = dict[str, list[dict[str, Any]]]  # By sample and bin of centrality.
PT_STEPS = (1.0, 1.3, 1.7, 2.5)  # Times the lowest cut.
COLUMNS = ("score", "pt", "rho", "centrality", "classification", "photon_pt", "z_pt", MOCK_LABEL)


@dataclass(frozen=True, kw_only=True)
class FitFractions(Task[Fractions]):
    scores: dict[str, File]  # By variation.
    roles: Roles
    centrality: list[float]
    pt_edges: list[float]

    def run(self, output: Output) -> Fractions:
        import math

        from ...core.thinning import read_thinned
        from ...inference.measured_fractions import all_fractions
        from ...inference.samples import Samples

        read = {n: read_thinned([f.path], COLUMNS, math.inf) for n, f in self.scores.items()}
        jets = {name: own[own.classification] for name, own in read.items()}
        return all_fractions(Samples(jets, self.roles, self.centrality), self.pt_edges)


@dataclass(frozen=True, kw_only=True)
class CountTags(Task[list[float]]):
    """Its value is one sample's spectrum of the tag, before any cut on the jets."""

    events: list[tuple[File, float]]  # Each with its normalisation.
    tag: TagName
    selection: Selection
    centrality: list[float]

    def run(self, output: Output) -> list[float]:
        import numpy as np

        from ...core.arrays import numbers
        from ...core.tables import read_table
        from ...processors.event_cuts import event_cuts
        from ...processors.selection import tag_passes
        from ...processors.tags import TAGS

        tag, spectrum = TAGS[self.tag], np.zeros(TAG_BINS)
        for file, normalisation in self.events:
            events = read_table(file.path, "jets")
            passes = tag_passes(events, tag, self.selection, self.selection.classification)
            events = events[passes & event_cuts(events, self.centrality).all()]
            place = (np.log(tag.column(events, "pt")) * TAG_BINS_PER_UNIT).clip(0, TAG_BINS - 1)
            spectrum += np.bincount(
                place.astype(int), normalisation * numbers(events.weight), TAG_BINS
            )
        return spectrum.tolist()


def _tag_spectra(analysis: Analysis, level: Level) -> dict[str, list[float]]:
    """Jets that were taken with no tag have no such spectrum."""
    settings = analysis.settings
    if settings.tag not in UNQUENCHED_TAGS or not settings.labelled(None):
        return {}
    files: dict[str, list[tuple[File, float]]] = {}
    for chunk in analysis.result(reconstruct):
        if (chunk.level, chunk.replica) == (level, 0) and not settings.takes_all_jets(chunk.sample):
            files.setdefault(chunk.sample, []).append((chunk.events, chunk.normalisation))
    tasks = [
        CountTags(
            name=f"{level} {name}",
            events=own,
            tag=settings.tag,
            selection=settings.selection,
            centrality=settings.centrality,
        )
        for name, own in files.items()
    ]
    return {
        name: r.value for name, r in zip(files, analysis.do("measure tags", tasks), strict=True)
    }


def roles(analysis: Analysis) -> dict[Level, Roles]:
    return {level: _roles_at(analysis, level) for level in analysis.result(score)}


def _roles_at(analysis: Analysis, level: Level) -> Roles:
    settings, present = analysis.settings, analysis.result(select)[level].cutflow
    media = sorted(settings.labelled(MEDIUM), key=lambda name: name != settings.measurement.medium)
    generator = {name: sample.generator for name, sample in settings.samples.items()}
    templates = [
        (medium, [v for v in settings.labelled(VACUUM) if generator[v] == generator[medium]])
        for medium in media
    ]
    named = {name: settings.samples[name].reference for name in settings.labelled(None)}
    varied = analysis.result(variations)
    return Roles(
        templates=templates,
        references={
            name: [own] if own and own in present else templates[0][1]
            for name, own in named.items()
            if name in present
        },
        pp_data=[name for name, sample in settings.samples.items() if sample.data == "pp"],
        variations={n: changes_data(n) for n in varied if n != NOMINAL and level == "reco"},
        background=BACKGROUND,
        background_shares=background_shares(analysis).get(level, {}),
        tag_spectra=_tag_spectra(analysis, level),
    )


def inputs_at(analysis: Analysis, level: Level) -> dict[str, Analysis]:
    """Return the nominal analysis, its variations, and that of the background's own jets."""
    others = {BACKGROUND: background} if (background := analysis.result(background_jets)) else {}
    parts = analysis.result(variations) | others
    return {name: part for name, part in parts.items() if level in part.result(score)}


def pt_edges(analysis: Analysis) -> list[float]:
    settings = analysis.settings
    cuts = settings.selection.classification
    edges = [round(step * max(cuts.jet_min_pt, settings.jets.min_pt), 6) for step in PT_STEPS]
    if cuts.jet_max_pt:
        edges = [edges[0], *(e for e in edges[1:] if e < 0.9 * cuts.jet_max_pt), cuts.jet_max_pt]
    return edges


def fractions(analysis: Analysis) -> dict[tuple[Level, str], Fractions]:
    tasks = {
        (level, model): FitFractions(
            name=f"{level} {model}",
            scores={
                name: part.result(score)[level][model].scores
                for name, part in inputs_at(analysis, level).items()
            },
            roles=own,
            centrality=analysis.settings.centrality,
            pt_edges=analysis.settings.measurement.jet_pt or pt_edges(analysis),
        )
        for level, models in analysis.result(score).items()
        if (own := analysis.result(roles)[level]).references
        for model in models
    }
    results = analysis.do("measure fractions", list(tasks.values()))
    return {key: result.value for key, result in zip(tasks, results, strict=True)}
