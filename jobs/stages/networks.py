"""Training the networks of each level, model and fold."""

import functools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...core.files import seed_from
from ...core.learning import TABLE_3, Hyperparameters, Lstm, weight_file
from ...core.physics import Level
from ...core.plugins import Plugin, running
from ..engine.task import File, Output, Task
from .analysis import Analysis
from .fitting import TrainingSet, own_networks, own_targets, training_sets
from .search import search

if TYPE_CHECKING:
    from ...models.ensemble import Ensemble

Losses = dict[str, list[float]]  # Of training and of validation, by epoch.


@dataclass(frozen=True)
class Networks:
    """One model's networks at one level."""

    settings: Hyperparameters
    plugin: Plugin | None
    weights: list[list[File]]  # By fold.
    losses: list[Losses] = field(default_factory=list, compare=False)  # Of each fold's first.

    @contextmanager
    def loaded(self, precise: bool = True) -> Iterator["Ensemble"]:
        """Give them ready to apply, on one thread. With `precise`, built-in ones take doubles."""
        from ...models.ensemble import Ensemble
        from ...models.training import on_one_thread

        with on_one_thread():
            paths = [[file.path for file in fold] for fold in self.weights]
            ensemble = Ensemble.load(paths, self.settings, self.plugin)
            yield ensemble.in_double_precision() if precise and not self.plugin else ensemble

    @property
    def targets(self) -> list[str]:
        return [] if isinstance(self.settings, Lstm) else self.settings.targets


Fitted = dict[Level, dict[str, Networks]]


@dataclass(frozen=True, kw_only=True)
class TrainNetwork(Task[Losses]):
    jets: TrainingSet
    settings: Hyperparameters
    plugin: Plugin | None
    targets: dict[str, Plugin | None]  # A built-in one has no plugin.
    fold: int
    member: int  # Which of the fold's networks it is.
    folder: str

    def run(self, output: Output) -> Losses:
        from ...models import networks
        from ...models.targets import TARGETS
        from ...models.training import fit, on_one_thread

        targets: dict[str, Callable[[Any], Any]] = {
            name: functools.partial(_own_truth, own) if own else TARGETS[name]
            for name, own in self.targets.items()
        }
        place = [self.fold, self.member] if self.member else [self.fold]
        with on_one_thread(seed_from(self.jets.seed, *place)):
            estimator = networks.build(self.settings, self.plugin)
            data = self.jets.for_fold(self.fold, targets)
            with running(self.plugin):
                losses = fit(estimator, self.settings, data, self.jets.device, output.checkpoint)
        networks.save(estimator, output.path(self.folder, weight_file(self.fold, self.member)))
        return losses

    def temporary_inputs(self) -> list[Path]:
        return self.jets.paths


def _own_truth(plugin: Plugin, jets: Any) -> Any:
    import awkward as ak

    from ...core.arrays import numbers

    function = plugin.load()
    with plugin.running():
        return numbers(ak.Array(function(jets))).astype(float).reshape(len(jets))


def hyperparameters(analysis: Analysis, model: str, level: Level) -> Hyperparameters:
    settings = analysis.settings
    if model == "lstm":
        found = analysis.result(search).get(level)
        return settings.lstm.completed(found["best"] if found else TABLE_3[level])
    if model == "particles":
        return settings.particles
    return settings.custom_models[model].changed(network="")  # Its code is in the key instead.


def training_task(
    analysis: Analysis, level: Level, model: str, fold: int, member: int
) -> TrainNetwork:
    settings = hyperparameters(analysis, model, level)
    targets = [] if isinstance(settings, Lstm) else settings.targets
    return TrainNetwork(
        name=f"{level} {model}, fold {fold}, network {member + 1}",
        jets=analysis.result(training_sets)[level, model],
        settings=settings,
        plugin=analysis.result(own_networks).get(model),
        targets={name: analysis.result(own_targets).get(name) for name in targets},
        fold=fold,
        member=member,
        folder=f"models/{level}/{model}",
    )


def fit_networks(analysis: Analysis) -> Fitted:
    training = analysis.settings.training
    planned = {
        (level, model): [
            [training_task(analysis, level, model, fold, k) for k in range(training.networks)]
            for fold in range(training.folds)
        ]
        for level, model in analysis.result(training_sets)
    }
    tasks = [task for folds in planned.values() for fold in folds for task in fold]
    results = iter(analysis.do("train", tasks))
    fitted: Fitted = {}
    for (level, model), folds in planned.items():
        own = [[next(results) for _ in fold] for fold in folds]
        fitted.setdefault(level, {})[model] = Networks(
            settings=folds[0][0].settings,
            plugin=folds[0][0].plugin,
            weights=[[result.file() for result in fold] for fold in own],
            losses=[fold[0].value for fold in own],
        )
    return fitted
