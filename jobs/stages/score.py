"""Scoring every selected jet, by the network that never saw its fold."""

from dataclasses import dataclass
from typing import Any

from ...core.physics import Level
from ...core.plugins import running
from ..engine.task import File, Output, Task
from .analysis import Analysis
from .networks import Networks, fit_networks
from .select import select


@dataclass(frozen=True)
class Scored:
    scores: File
    metadata: File  # model.json, which holds the class boundaries.
    metrics: dict[str, Any]


Scores = dict[Level, dict[str, Scored]]


@dataclass(frozen=True, kw_only=True)
class ScoreJets(Task[dict[str, Any]]):
    """Its value is the metrics. Given no `metadata`, it sets the class boundaries too."""

    files: list[File]
    networks: Networks
    level: Level
    model: str
    metadata: File | None
    centrality: list[float]

    def run(self, output: Output) -> dict[str, Any]:
        from ...core.arrays import with_columns
        from ...inference.metrics import by_centrality, summary
        from ...models import networks, scoring
        from ...models.data import INPUTS, JetDataset
        from ...models.metadata import ModelMetadata
        from ...models.training import on_one_thread

        given, paths = self.networks, [file.path for file in self.files]
        with on_one_thread():
            by_fold = networks.load_folds(
                [w.path for w in given.weights], given.settings, given.plugin
            )
            jets = JetDataset.read(paths, networks.inputs_of(by_fold[0]))
            with running(given.plugin):
                score = scoring.out_of_sample_scores(by_fold, jets)
        if self.metadata:
            metadata = ModelMetadata.read(self.metadata.path)
        else:
            metadata = ModelMetadata(
                model=self.model,
                level=self.level,
                settings=given.settings.model_dump(mode="json"),
                network=given.plugin.own_code if given.plugin else None,
                inputs={name: INPUTS[name] for name in jets.inputs},
                training_range=scoring.training_range(jets),
                quenching=scoring.quantile_maps(jets, score, len(by_fold)),
            )
            metadata.write(output.path("models", self.level, self.model, "model.json"))
        quenching = scoring.quenching_levels(metadata.quenching, score, jets)
        scores = with_columns(jets.columns, {"score": score, "quenching": quenching})
        self._write(output, scores)
        order = jets.canonical_order()
        learning = scores[order[(jets["learning"] & (jets["label"] >= 0))[order]]]
        if not len(learning):
            return {}
        return summary(learning) | {"by_centrality": by_centrality(learning, self.centrality)}

    def _write(self, output: Output, scores: Any) -> None:
        """Write a row group for each file of sequences, which is how `observe` pairs them."""
        import pyarrow.parquet as pq

        from ...core.tables import table_writer, to_arrow

        table = to_arrow(scores).drop_columns("replica")
        path = output.path("scores", self.level, f"{self.model}.parquet")
        with table_writer(
            path, table.schema, "scores", level=self.level, model=self.model
        ) as writer:
            for file in self.files:
                count = pq.read_metadata(file.path).num_rows
                writer.write_table(table[:count], row_group_size=count)
                table = table[count:]


def score(analysis: Analysis, boundaries: Scores | None = None) -> Scores:
    """With `boundaries`, the quenching classes are those of that run."""
    fitted = analysis.result(fit_networks)
    tasks = [
        ScoreJets(
            name=f"{level} {model}",
            files=sequences.reported,
            networks=networks,
            level=level,
            model=model,
            metadata=boundaries[level][model].metadata if boundaries else None,
            centrality=analysis.settings.centrality,
        )
        for level, sequences in analysis.result(select).items()
        for model, networks in fitted[level].items()
        if sequences.reported
    ]
    scores: Scores = {}
    for task, result in zip(tasks, analysis.do("train scores", tasks), strict=True):
        metadata = task.metadata or result.file("models/")
        scored = Scored(result.file("scores/"), metadata, result.value)
        scores.setdefault(task.level, {})[task.model] = scored
    return scores
