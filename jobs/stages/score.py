"""Each selected jet's results, from the networks that never saw its fold, and a model's metrics."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...core.physics import Grooming, Level
from ..engine.task import File, Output, Task
from .analysis import Analysis
from .apply import application_tasks
from .calibrate import correction
from .networks import Networks, fit_networks
from .select import select
from .support import Support, added_up, support_of

if TYPE_CHECKING:
    import awkward as ak

    from ...models.metadata import ModelMetadata

COLUMNS = (
    *("score", "label", "generator", "fold", "pt", "eta", "rho", "centrality", "photon_pt", "z_pt"),
    *("learning", "classification", "wide", "untagged"),
)


@dataclass(frozen=True)
class Scored:
    scores: File
    metadata: File  # model.json, which holds the class boundaries.
    metrics: dict[str, Any]


Scores = dict[Level, dict[str, Scored]]


@dataclass(frozen=True)
class Preparation:
    """What a model must know of its run, to take jets that are neither calibrated nor groomed."""

    grooming: Grooming | None = None
    correction: File | None = None


@dataclass(frozen=True, kw_only=True)
class ScoreJets(Task[dict[str, Any]]):
    """Its value is the metrics. Given no `metadata`, it writes that too."""

    parts: list[File]  # What `ApplyNetworks` wrote.
    networks: Networks
    inputs: list[str]
    level: Level
    model: str
    metadata: File | None
    preparation: Preparation
    pp_data: list[str]
    centrality: list[float]

    def run(self, output: Output) -> dict[str, Any]:
        import awkward as ak

        from ...core.thinning import read_thinned
        from ...inference.metrics import by_centrality, summary
        from ...models.metadata import ModelMetadata

        jets = read_thinned([part.path for part in self.parts], COLUMNS)
        if self.metadata:
            metadata = ModelMetadata.read(self.metadata.path)
        else:
            metadata = self._describe(jets)
            metadata.write(output.path("models", self.level, self.model, "model.json"))
        found = {"support": self._write(output, metadata), "reference": metadata.vacuum_samples}
        if not len(learning := jets[jets.learning & ~ak.is_none(jets.label)]):
            return found
        in_bins = by_centrality(learning, self.centrality)
        return summary(learning) | {"by_centrality": in_bins} | found

    def temporary_inputs(self) -> list[Path]:
        return [part.path for part in self.parts]

    def _describe(self, jets: "ak.Array") -> "ModelMetadata":
        from ...models.data import INPUTS
        from ...models.description import describe
        from ...models.metadata import ModelMetadata

        given, grooming = self.networks, self.preparation.grooming
        calibration = self.preparation.correction if self.level == "reco" else None
        return ModelMetadata(
            model=self.model,
            level=self.level,
            settings=given.settings.model_dump(mode="json"),
            network=given.plugin.own_code if given.plugin else None,
            inputs={name: INPUTS[name] for name in self.inputs},
            networks=len(given.weights[0]),
            targets=given.targets,
            grooming=dict(grooming) if grooming else None,
            correction=calibration.path.read_text() if calibration else None,
            **describe(jets, self.model, len(given.weights), self.pp_data),
        )

    def _write(self, output: Output, model: "ModelMetadata") -> Support:
        """Keep the jets in the order of the sequences, which is how `observe` pairs them."""
        import torch

        from ...core.arrays import numbers, with_columns
        from ...core.tables import transform_tables
        from ...models.results import result_columns
        from ...models.scoring import own_fold_levels
        from ...models.targets import columns_of

        counts = []

        def with_results(jets: "ak.Array") -> "ak.Array":
            names = ["score", "score_error", *columns_of(model.targets)]
            raw = {name: torch.tensor(numbers(jets[name])) for name in names}
            counts.append(support_of(jets[jets.classification], model))
            levels = {"quenching": own_fold_levels(model.quenching, jets)}
            jets = with_columns(jets, result_columns(raw, model, jets) | levels)
            return jets[[name for name in jets.fields if name != "replica"]]

        path = output.path("scores", self.level, f"{self.model}.parquet")
        said = {"level": self.level, "model": self.model}
        transform_tables([part.path for part in self.parts], with_results, path, "scores", **said)
        return added_up(counts)


def preparation(analysis: Analysis) -> Preparation:
    return Preparation(analysis.settings.grooming, analysis.result(correction))


def score(analysis: Analysis, boundaries: Scores | None = None) -> Scores:
    """With `boundaries`, the classes, the ranges and the vacuum reference are those of that run."""
    fitted, samples = analysis.result(fit_networks), analysis.settings.samples
    planned = {
        (level, model): application_tasks(f"{level} {model}", sequences.reported, networks)
        for level, sequences in analysis.result(select).items()
        for model, networks in fitted[level].items()
        if sequences.reported
    }
    results = iter(analysis.do("train scores", [t for own in planned.values() for t in own]))
    applied = {key: [next(results) for _ in own] for key, own in planned.items()}
    tasks = [
        ScoreJets(
            name=f"{level} {model}",
            parts=[part.file() for part in parts],
            networks=fitted[level][model],
            inputs=parts[0].value,
            level=level,
            model=model,
            metadata=boundaries[level][model].metadata if boundaries else None,
            preparation=Preparation() if boundaries else analysis.result(preparation),
            pp_data=[name for name, sample in samples.items() if sample.data == "pp"],
            centrality=analysis.settings.centrality,
        )
        for (level, model), parts in applied.items()
    ]
    scores: Scores = {}
    for task, result in zip(tasks, analysis.do("train results", tasks), strict=True):
        metadata = task.metadata or result.file("models/")
        scored = Scored(result.file("scores/"), metadata, result.value)
        scores.setdefault(task.level, {})[task.model] = scored
    return scores
