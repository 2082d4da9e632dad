"""The audit's trainings on some of the generators, each tested on them all.

One network is trained for each choice, without the first fold. It is tested on that fold of the
generators that it saw, and on all jets of the others.
"""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ...core.physics import Level
from ...core.plugins import running
from ..engine.task import INTERNAL, File, Output, Task
from .analysis import Analysis
from .fitting import TrainingSet
from .networks import Networks, TrainNetwork, training_task
from .score import score

Row = dict[str, Any]


@dataclass(frozen=True, kw_only=True)
class TestNetwork(Task[Row]):
    jets: TrainingSet
    networks: Networks
    metadata: File  # Of the model that saw all generators, whose ranges are used.

    def run(self, output: Output) -> Row:
        import numpy as np

        from ...core.arrays import numbers, with_columns
        from ...core.schema import MEDIUM
        from ...core.spectra import generator_of, texts
        from ...core.tables import stacked
        from ...core.thinning import MAX_JETS
        from ...inference.closure import loss_closure
        from ...inference.generality import by_medium, with_flat_spectrum
        from ...models.metadata import ModelMetadata
        from ...models.results import raw_results
        from ...models.support import inside

        given, parts = self.networks, []
        with given.loaded(precise=False) as ensemble:
            for stored in self.jets.for_fold(0).blocks:
                block = stored.jets()
                is_unseen = ~np.isin(generator_of(block.columns), self.jets.generators)
                is_new = (block["replica"] == 0) & (is_unseen | (block["fold"] == 0))
                block = block.take(np.flatnonzero(is_new))
                with running(given.plugin):
                    raw = raw_results(ensemble.of(block), given.targets)
                parts.append(with_columns(block.columns, {n: v.numpy() for n, v in raw.items()}))
                if sum(map(len, parts)) > MAX_JETS:
                    break
        jets = with_flat_spectrum(stacked(parts), "wide")
        jets = jets[inside(jets, ModelMetadata.read(self.metadata.path).training_range)]
        is_unseen = ~np.isin(generator_of(jets), self.jets.generators)
        sample = texts(jets, "sample")
        left_out = np.unique(sample[is_unseen & (numbers(jets.label) == MEDIUM)]).tolist()
        estimated = left_out if "energy_loss" in given.targets else []
        return {
            "trained_on": self.jets.generators,
            "left_out": left_out,
            "auc": by_medium(jets),
            "energy_loss": {name: loss_closure(jets[sample == name]) for name in estimated},
        }

    def temporary_inputs(self) -> list[Path]:
        return self.jets.paths


def generator_tests(analysis: Analysis) -> dict[tuple[Level, str], list[Row]]:
    """Train on all generators but one, and on each alone. The paper's LSTM is left out."""
    settings = analysis.settings
    names = sorted({s.generator or "" for s in settings.samples.values() if s.label is not None})
    if len(names) < 2 or settings.training.generators:
        return {}
    all_but_one = [tuple(other for other in names if other != name) for name in names]
    choices = list(dict.fromkeys([*all_but_one, *((name,) for name in names)]))
    trainings: dict[tuple[Level, str, tuple[str, ...]], TrainNetwork] = {}
    for level, models in analysis.result(score).items():
        for model in sorted(models.keys() - {"lstm"}):
            task = training_task(analysis, level, model, fold=0, member=0)
            for choice in choices:
                trainings[level, model, choice] = replace(
                    task,
                    name=f"{level} {model}, on {', '.join(choice)}",
                    jets=replace(task.jets, generators=choice),
                    folder=INTERNAL,
                )
    trained = analysis.do("audit generators", list(trainings.values()))
    tests = [
        TestNetwork(
            name=task.name,
            jets=task.jets,
            networks=Networks(task.settings, task.plugin, [[result.file()]]),
            metadata=analysis.result(score)[level][model].metadata,
        )
        for ((level, model, _), task), result in zip(trainings.items(), trained, strict=True)
    ]
    rows: dict[tuple[Level, str], list[Row]] = {}
    results = analysis.do("audit generator tests", tests)
    for (level, model, choice), result in zip(trainings, results, strict=True):
        row = result.value | {"is_one_left_out": choice in all_but_one}
        rows.setdefault((level, model), []).append(row)
    return rows
