"""The stage `observe`: the histograms of every variation, and those of the background."""

import functools
import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from ...core.files import digest
from ...core.labels import Label, labels_of
from ...core.physics import Level
from ...core.plugins import Plugin
from ...core.presentation import Bins
from ...core.schema import NOMINAL
from ...core.tags import TagName
from ..engine.task import INTERNAL, File, Output, Result, Task
from .acceptance import covered_eta
from .analysis import Analysis
from .background_jets import BACKGROUND, background_jets, background_shares
from .detect import Draw
from .score import score
from .select import select
from .simulate import background_library, draw
from .variations import variations

if TYPE_CHECKING:
    import awkward as ak

FILES_PER_TASK, BATCH_JETS = 50, 20_000


@dataclass(frozen=True)
class Filled:
    """A JSON file of histograms, with the digest of each."""

    file: File
    digests: dict[str, str]

    def only(self, observables: list[str]) -> tuple[File, list[str]]:
        """Return the file as if it held these observables' histograms alone, and their names."""
        prefixes = tuple(f"{name}_" for name in observables)
        used = {
            name: value for name, value in self.digests.items() if f"{name}_".startswith(prefixes)
        }
        return File(self.file.path, digest(used)), sorted(used)


@dataclass(frozen=True)
class Observed:
    histograms: dict[Level, dict[str, Filled]]  # By level and model.
    background: Result[dict[str, Any]] | None


@dataclass(frozen=True)
class Observing:
    """Says how the observables are worked out and binned."""

    own: dict[str, Plugin]
    samples: dict[str, float]  # The |eta| out to which each has particles.
    bins: dict[str, Bins]
    second_bins: dict[str, Bins]
    labels: dict[str, Label]
    tag: TagName
    centrality: list[float]
    radius: float
    tracker_eta: float | None

    def arguments(self) -> dict[str, Any]:
        """Return them as `ObservableProcessor` takes them."""
        from ...processors.observables import Entries, entries_of

        def entries(name: str, function: Any, jets: "ak.Array") -> Entries:
            with self.own[name].running():
                return entries_of(function(jets), len(jets), 1 + (name in self.second_bins))

        extra = {name: functools.partial(entries, name, p.load()) for name, p in self.own.items()}
        return {name: value for name, value in vars(self).items() if name != "own"} | {
            "extra": extra
        }


@dataclass(frozen=True, kw_only=True)
class FillHistograms(Task[None]):
    files: list[File]
    rows: tuple[int, int]  # Of these files' jets among the scores.
    scores: dict[str, File]  # By model.
    observing: Observing
    variations: list[str]
    variation: str

    def run(self, output: Output) -> None:
        from coffea.processor import accumulate

        from ...core.histograms import write_histograms
        from ...processors.observation import ObservableProcessor

        processor = ObservableProcessor(
            variations=self.variations, variation=self.variation, **self.observing.arguments()
        )
        by_model = accumulate(map(processor.process, self._scored_jets()))
        named = {f"{model}/{name}": h for model, own in by_model.items() for name, h in own.items()}
        write_histograms(output.path(INTERNAL, "histograms"), named, root=False)

    def _scored_jets(self) -> Iterator["ak.Array"]:
        from ...core.arrays import records, with_columns
        from ...core.tables import read_rows, read_table, stacked

        names, rows = ["score", "quenching"], range(*self.rows)
        stored = {model: read_rows(file.path, names, rows) for model, file in self.scores.items()}
        batch, first = [], 0
        for file in self.files:
            jets = read_table(file.path, "sequences")
            scores = {model: table.slice(first, len(jets)) for model, table in stored.items()}
            columns = {n: records({m: s[n].to_numpy() for m, s in scores.items()}) for n in names}
            batch.append(with_columns(jets, columns))
            first += len(jets)
            if sum(map(len, batch)) > BATCH_JETS or file is self.files[-1]:
                yield stacked(batch)
                batch = []


@dataclass(frozen=True, kw_only=True)
class SumHistograms(Task[dict[str, dict[str, str]]]):
    """Its value has each histogram's digest, so that a figure is redrawn only if its own change."""

    parts: list[File]
    level: Level
    background_shares: dict[str, list[float]]

    def run(self, output: Output) -> dict[str, dict[str, str]]:
        from ...core.histograms import Histograms, content_digest, read_histograms, write_histograms
        from ...processors.per_jet import take_off

        by_model: dict[str, Histograms] = {}
        for part in self.parts:
            for key, histogram in read_histograms(part.path).items():
                model, name = key.split("/")
                total = by_model.setdefault(model, {})
                total[name] = total[name] + histogram if name in total else histogram
        for model, histograms in by_model.items():
            for name, histogram in histograms.items() if self.background_shares else ():
                take_off(name, histogram, BACKGROUND, self.background_shares)
            write_histograms(output.path("histograms", self.level, model), histograms)
        return {
            model: {name: content_digest(histogram) for name, histogram in histograms.items()}
            for model, histograms in by_model.items()
        }


@dataclass(frozen=True, kw_only=True)
class DescribeBackground(Task[dict[str, Any]]):
    library: Draw
    level: Level
    max_eta: float

    def run(self, output: Output) -> dict[str, Any]:
        from ...core.histograms import write_histograms
        from ...processors.background_summary import summarise

        library = self.library.background()
        histogram, means = summarise(library.events(self.level), library.weights, self.max_eta)
        write_histograms(output.path("histograms", "background"), {"background": histogram})
        return {"level": self.level, **means}


def own_observables(analysis: Analysis) -> dict[str, Plugin]:
    """Find the code of the user's own observables."""
    observables = analysis.settings.observables.items()
    return {name: Plugin.named(given.function, analysis.base) for name, given in observables}


def observe(analysis: Analysis) -> Observed:
    planned = list(_fill_tasks(analysis))
    parts: dict[Level, list[File]] = {}
    for (level, _), result in zip(
        planned, analysis.do("observe", [t for _, t in planned]), strict=True
    ):
        parts.setdefault(level, []).append(result.file())
    shares = background_shares(analysis)
    sums = [
        SumHistograms(name=level, parts=files, level=level, background_shares=shares.get(level, {}))
        for level, files in parts.items()
    ]
    histograms = {
        level: {
            model: Filled(result.file(f"histograms/{level}/{model}.json"), result.value[model])
            for model in analysis.settings.models
        }
        for level, result in zip(parts, analysis.do("observe sums", sums), strict=True)
    }
    if not (library := analysis.result(background_library)):
        return Observed(histograms, None)
    task = DescribeBackground(
        name="the background",
        library=draw(analysis, library, 0),
        level=library.levels[0],
        max_eta=max(analysis.result(covered_eta).values()),
    )
    return Observed(histograms, *analysis.do("observe background", [task]))


def observing(analysis: Analysis, level: Level, samples: dict[str, float]) -> Observing:
    settings, own = analysis.settings, analysis.settings.observables
    return Observing(
        own=analysis.result(own_observables),
        samples=samples,
        bins=settings.all_bins | {name: given.bins for name, given in own.items()},
        second_bins={name: given.second_bins for name, given in own.items() if given.second_bins},
        labels=labels_of(settings.tag, own),
        tag=settings.tag,
        centrality=settings.centrality,
        radius=settings.jets.radius,
        tracker_eta=settings.detector.track_max_eta if level == "reco" else None,
    )


def _fill_tasks(analysis: Analysis) -> Iterator[tuple[Level, FillHistograms]]:
    varied = analysis.result(variations)
    covered, parts = analysis.result(covered_eta), list(varied.items())
    if background := analysis.result(background_jets):
        parts.append((NOMINAL, background))
    for variation, variant in parts:
        for level, sequences in variant.result(select).items():
            samples = {
                name: covered[name] for name in sorted(analysis.result(select)[level].cutflow)
            }
            if background and level in background.result(select):
                samples |= background.result(covered_eta)
            starts = [0, *itertools.accumulate(sequences.reported_jets)]
            for first in range(0, len(sequences.reported), FILES_PER_TASK):
                last = min(first + FILES_PER_TASK, len(sequences.reported))
                task = FillHistograms(
                    name=f"{level} {variant.folder or variation} from file {first}",
                    files=sequences.reported[first:last],
                    rows=(starts[first], starts[last]),
                    scores={model: s.scores for model, s in variant.result(score)[level].items()},
                    observing=observing(analysis, level, samples),
                    variations=[
                        name for name, other in varied.items() if level in other.result(select)
                    ],
                    variation=variation,
                )
                yield level, task
