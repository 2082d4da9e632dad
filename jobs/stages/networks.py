"""Training a network for each level, model and fold."""

from dataclasses import dataclass, field

from ...core.files import seed_from
from ...core.learning import TABLE_3, Hyperparameters
from ...core.physics import Level
from ...core.plugins import Plugin, running
from ..engine.task import File, Output, Task
from .analysis import Analysis
from .fitting import TrainingSet, training_set
from .search import search
from .select import select

Losses = dict[str, list[float]]  # Of training and of validation, by epoch.


@dataclass(frozen=True)
class Networks:
    """One model's networks at one level, by fold."""

    settings: Hyperparameters
    plugin: Plugin | None
    weights: list[File]
    losses: list[Losses] = field(default_factory=list, compare=False)


Fitted = dict[Level, dict[str, Networks]]


@dataclass(frozen=True, kw_only=True)
class TrainFold(Task[Losses]):
    jets: TrainingSet
    settings: Hyperparameters
    plugin: Plugin | None
    fold: int
    folder: str

    def run(self, output: Output) -> Losses:
        from ...models import networks
        from ...models.data import JetDataset
        from ...models.training import fit, on_one_thread, split

        given = self.jets
        with on_one_thread(seed_from(given.seed, self.fold)):
            network = networks.build(self.settings, self.plugin)
            paths = [file.path for file in given.files]
            jets = JetDataset.read(paths, networks.inputs_of(network), "learning").in_order()
            parts = split(jets, self.fold, given.validation_share, given.seed)
            with running(self.plugin):
                losses = fit(network, self.settings, *parts, given.match_pt, given.device)
        networks.save(network, output.path(self.folder, f"fold{self.fold}.safetensors"))
        return losses


def own_networks(analysis: Analysis) -> dict[str, Plugin]:
    """Find the code of the user's own models."""
    settings = analysis.settings
    return {
        name: Plugin.named(settings.custom_models[name].network, analysis.base)
        for name in settings.models
        if name in settings.custom_models
    }


def hyperparameters(analysis: Analysis, model: str, level: Level) -> Hyperparameters:
    settings = analysis.settings
    if model == "lstm":
        found = analysis.result(search).get(level)
        return settings.lstm.completed(found["best"] if found else TABLE_3[level])
    if model == "particles":
        return settings.particles
    return settings.custom_models[model].changed(network="")  # Its code is in the key instead.


def fit_networks(analysis: Analysis) -> Fitted:
    settings, selected = analysis.settings, analysis.result(select)
    planned = {
        (level, model): [
            TrainFold(
                name=f"{level} {model}, fold {fold}",
                jets=training_set(analysis, model, selected[level]),
                settings=hyperparameters(analysis, model, level),
                plugin=analysis.result(own_networks).get(model),
                fold=fold,
                folder=f"models/{level}/{model}",
            )
            for fold in range(settings.training.folds)
        ]
        for model in settings.models
        for level in selected
    }
    results = iter(analysis.do("train", [task for tasks in planned.values() for task in tasks]))
    fitted: Fitted = {}
    for (level, model), tasks in planned.items():
        own = [next(results) for _ in tasks]
        weights, losses = [result.file() for result in own], [result.value for result in own]
        fitted.setdefault(level, {})[model] = Networks(
            tasks[0].settings, tasks[0].plugin, weights, losses
        )
    return fitted
