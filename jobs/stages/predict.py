"""Scoring new jets with all the folds of a finished model."""

from collections import Counter
from dataclasses import dataclass

from ...core.plugins import running
from ..engine.task import File, Output, Task
from .networks import Networks

TRAINING_COLUMNS = ("sample", "label", "fold", "replica", "learning", "untagged")


@dataclass(frozen=True, kw_only=True)
class PredictJets(Task[dict[str, int]]):
    """Its value says how many jets lie outside the training range of each variable."""

    files: list[File]
    networks: Networks
    metadata: File
    notes: list[str]

    def run(self, output: Output) -> dict[str, int]:
        from ...core.arrays import with_columns
        from ...core.tables import stacked, write_table
        from ...models.data import JetDataset
        from ...models.metadata import ModelMetadata
        from ...models.networks import load_folds
        from ...models.scoring import predictions
        from ...models.training import on_one_thread

        given, model = self.networks, ModelMetadata.read(self.metadata.path)
        outside: Counter[str] = Counter()
        tables = []
        with on_one_thread():
            by_fold = load_folds(
                [file.path for file in given.weights], given.settings, given.plugin
            )
            for file in self.files:
                jets = JetDataset.read([file.path], model.inputs)
                with running(given.plugin):
                    columns, counts = predictions(by_fold, model, jets)
                outside += Counter(counts)
                kept = [name for name in jets.columns.fields if name not in TRAINING_COLUMNS]
                tables.append(with_columns(jets.columns[kept], columns))
        said = {"level": model.level, "model": model.model, "notes": self.notes, "outside": outside}
        write_table(output.path("scores.parquet"), stacked(tables), "scores", **said)
        return dict(outside)
