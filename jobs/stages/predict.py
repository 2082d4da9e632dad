"""Scoring new jets with all the networks of a finished model."""

from dataclasses import dataclass

from ...core.plugins import running
from ..engine.task import INTERNAL, File, Output, Task
from .analysis import Analysis
from .apply import FILES_PER_TASK
from .networks import Networks
from .support import Support, added_up, support_of

TRAINING_COLUMNS = (
    "sample",
    "generator",
    "label",
    "fold",
    "replica",
    "learning",
    "wide",
    "untagged",
)


@dataclass(frozen=True, kw_only=True)
class PredictJets(Task[Support]):
    files: list[File]
    networks: Networks
    metadata: File

    def run(self, output: Output) -> Support:
        from ...core.arrays import with_columns
        from ...core.tables import write_table
        from ...models.data import JetDataset
        from ...models.metadata import ModelMetadata
        from ...models.results import raw_results, result_columns
        from ...models.scoring import has_level, mean_levels

        given, model = self.networks, ModelMetadata.read(self.metadata.path)
        dataset = JetDataset.read([file.path for file in self.files], model.inputs)
        with given.loaded() as ensemble, running(given.plugin):
            opinion = ensemble.of(dataset)
        jets = dataset.columns
        columns = result_columns(raw_results(opinion, model.targets), model, jets) | {
            "quenching": mean_levels(model.quenching, opinion.scores.double().numpy(), jets),
            "classification": has_level(jets),
        }
        kept = jets[[name for name in jets.fields if name not in TRAINING_COLUMNS]]
        write_table(output.path(INTERNAL, "scores"), with_columns(kept, columns), "scores")
        return support_of(jets, model)


def predict_jets(
    analysis: Analysis, files: list[File], networks: Networks, metadata: File
) -> tuple[list[File], Support]:
    """Return the scores in parts, and how many jets lie outside the model's ranges."""
    tasks = [
        PredictJets(
            name=f"from file {first}",
            files=files[first : first + FILES_PER_TASK],
            networks=networks,
            metadata=metadata,
        )
        for first in range(0, len(files), FILES_PER_TASK)
    ]
    results = analysis.do("predict", tasks)
    return [result.file() for result in results], added_up([result.value for result in results])
