"""What the search and the training share: each model's jets, shuffled into blocks."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from ...core.learning import TABLE_3, Hyperparameters, Lstm, OneCycle, Particles, training_flag
from ...core.physics import Level
from ...core.plugins import Plugin
from ...core.schema import BLOCK_SUFFIXES
from ..engine.task import TEMPORARY, File, Output, Task
from .analysis import Analysis
from .select import select

if TYPE_CHECKING:
    from ...models.examples import FoldData
    from ...models.targets import Target


@dataclass(frozen=True)
class TrainingSet:
    blocks: tuple[tuple[File, ...], ...]  # The files of each.
    validation_share: float
    flatten: bool
    match_pt: bool
    generators: tuple[str, ...]
    seed: int
    device: str = field(compare=False)

    @property
    def paths(self) -> list[Path]:
        return [file.path for block in self.blocks for file in block]

    def for_fold(self, fold: int, targets: "Mapping[str, Target] | None" = None) -> "FoldData":
        from ...models.blocks import Block
        from ...models.examples import FoldData, Weighting

        return FoldData(
            blocks=[Block(*(file.path for file in own)) for own in self.blocks],
            fold=fold,
            validation_share=self.validation_share,
            seed=self.seed,
            weighting=Weighting(self.flatten, self.match_pt),
            generators=self.generators,
            targets=targets or {},
        )


@dataclass(frozen=True, kw_only=True)
class ShuffleJets(Task[int]):
    """Its value is the number of blocks."""

    files: list[File]
    flag: str
    settings: Hyperparameters  # With `plugin`, they say which inputs the network takes.
    plugin: Plugin | None

    def run(self, output: Output) -> int:
        from ...models.blocks import write_blocks
        from ...models.networks import build
        from ...models.training import on_one_thread

        with on_one_thread():
            inputs = build(self.settings, self.plugin).inputs
        paths = [file.path for file in self.files]
        return write_blocks(paths, inputs, self.flag, output.path(TEMPORARY))


def own_networks(analysis: Analysis) -> dict[str, Plugin]:
    """Find the code of the user's own models."""
    settings = analysis.settings
    return {
        name: Plugin.named(settings.custom_models[name].network, analysis.base)
        for name in settings.models
        if name in settings.custom_models
    }


def own_targets(analysis: Analysis) -> dict[str, Plugin]:
    targets = analysis.settings.custom_targets.items()
    return {name: Plugin.named(function, analysis.base) for name, function in targets}


def training_sets(analysis: Analysis) -> dict[tuple[Level, str], TrainingSet]:
    settings, training = analysis.settings, analysis.settings.training
    defaults: dict[str, Hyperparameters] = {
        "lstm": Lstm().completed(TABLE_3["gen"]),
        "particles": Particles(),
    }
    tasks = {
        (level, model): ShuffleJets(
            name=f"{level} {model}",
            files=sorted(sequences.training, key=lambda file: file.digest),
            flag=training_flag(model),
            settings=defaults.get(model, OneCycle()),
            plugin=analysis.result(own_networks).get(model),
        )
        for level, sequences in analysis.result(select).items()
        for model in settings.models
    }
    results = analysis.do("train shuffle", list(tasks.values()))
    return {
        (level, model): TrainingSet(
            blocks=tuple(
                tuple(result.files[f"{TEMPORARY}/{block}{suffix}"] for suffix in BLOCK_SUFFIXES)
                for block in range(result.value)
            ),
            validation_share=training.validation_share,
            flatten=model != "lstm",
            match_pt=settings.matches_pt(model),
            generators=tuple(sorted(training.generators)),
            seed=settings.seed,
            device=training.device,
        )
        for (level, model), result in zip(tasks, results, strict=True)
    }
