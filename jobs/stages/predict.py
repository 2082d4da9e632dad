"""Scoring new jets with all the networks of a finished model."""

from collections import Counter
from dataclasses import dataclass

from ...core.plugins import running
from ..engine.task import INTERNAL, File, Output, Task
from .analysis import Analysis
from .apply import FILES_PER_TASK
from .networks import Networks
from .support import Support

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
        from ...models.ensemble import Ensemble
        from ...models.metadata import ModelMetadata
        from ...models.results import raw_results, result_columns
        from ...models.scoring import has_level, mean_levels
        from ...models.support import outside
        from ...models.training import on_one_thread

        given, model = self.networks, ModelMetadata.read(self.metadata.path)
        dataset = JetDataset.read([file.path for file in self.files], model.inputs)
        with on_one_thread():
            ensemble = Ensemble.load(given.paths, given.settings, given.plugin)
            with running(given.plugin):
                opinion = (ensemble if given.plugin else ensemble.in_double_precision()).of(dataset)
        jets = dataset.columns
        columns = result_columns(raw_results(opinion, model.targets), model, jets) | {
            "quenching": mean_levels(model.quenching, opinion.scores.double().numpy(), jets),
            "classification": has_level(jets),
        }
        kept = jets[[name for name in jets.fields if name not in TRAINING_COLUMNS]]
        write_table(output.path(INTERNAL, "scores"), with_columns(kept, columns), "scores")
        counts = {n: int(rows.sum()) for n, rows in outside(jets, model.training_range).items()}
        return Support(
            jets=len(jets),
            ranges=model.training_range,
            outside=counts,
            has_reference=model.vacuum is not None,
        )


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
    support = results[0].value
    support["jets"] = sum(result.value["jets"] for result in results)
    support["outside"] = dict(sum((Counter(r.value["outside"]) for r in results), Counter()))
    return [result.file() for result in results], support
