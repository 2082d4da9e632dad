"""Planning `train`: a network for each level, model and fold, then every jet's score."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ...core.errors import require_extra
from ...core.files import seed_from
from ...core.learning import TABLE_3, Design
from ...core.physics import Level
from ...core.plugins import Plugin
from ..cache import Done
from ..tasks import Stored, Task
from .analysis import Analysis
from .select import Sequences

Models = dict[str, Plugin | None]
Searched = Mapping[Level, dict[str, Any]]


@dataclass(frozen=True)
class Networks:
    """A model's networks at one level, by fold."""

    name: str
    design: Design
    plugin: Plugin | None
    weights: list[Stored]
    histories: list[dict[str, list[float]]]

    @property
    def arguments(self) -> dict[str, Any]:
        return {"design": self.design, "plugin": self.plugin, "weights": self.weights}


@dataclass(frozen=True)
class Scored:
    networks: Networks
    scores: Stored
    card: Stored  # model.json, which holds the class boundaries.
    metrics: dict[str, Any]


Trained = dict[Level, dict[str, Scored]]


def named_models(analysis: Analysis) -> Models:
    """Refuses at once what would otherwise fail after the training."""
    if analysis.settings.onnx:
        require_extra("onnx", "onnx", "Exporting ONNX")
    custom = analysis.settings.custom_models
    return {
        name: Plugin.named(custom[name].network, analysis.base) if name in custom else None
        for name in analysis.settings.models
    }


def design_of(analysis: Analysis, name: str, level: Level, searched: Searched) -> Design:
    settings = analysis.settings
    if name == "lstm":
        return settings.lstm.completed(
            searched[level]["best"] if level in searched else TABLE_3[level]
        )
    if name == "particles":
        return settings.particles
    return settings.custom_models[name].changed(network="")  # The file's content is in the key.


def fitting(analysis: Analysis, name: str, sequences: Sequences) -> dict[str, Any]:
    """The arguments that the search and the training share."""
    training = analysis.settings.training
    return {
        "files": sequences.training,
        "validation_share": training.validation_share,
        "match_pt": name in training.match_pt,
        "seed": analysis.settings.seed,
    }


def train(
    analysis: Analysis, selected: Mapping[Level, Sequences], models: Models, searched: Searched
) -> Trained:
    settings = analysis.settings
    designs = {
        (level, n): design_of(analysis, n, level, searched) for n in models for level in selected
    }
    folds = range(settings.training.folds)
    tasks = [
        Task(
            f"{level} {name}, fold {fold}", "train.train", "model",
            fitting(analysis, name, selected[level]) | {
                "design": design, "plugin": models[name], "fold": fold,
                "start": seed_from(settings.seed, fold), "folder": f"models/{level}/{name}",
            },
            hints={"device": settings.training.device},
        )
        for (level, name), design in designs.items()
        for fold in folds
    ]  # fmt: skip
    finished = iter(analysis.do("train", tasks))
    networks: dict[Level, list[Networks]] = {}
    for (level, name), design in designs.items():
        own = [next(finished) for _ in folds]
        weights, histories = [done.file() for done in own], [done.result for done in own]
        networks.setdefault(level, []).append(
            Networks(name, design, models[name], weights, histories)
        )
    trained = score(analysis, selected, networks)
    if settings.onnx and not analysis.scope:
        exports = [
            Task(
                f"{level} {n.name}",
                "train.export",
                "model",
                n.arguments | {"folder": f"models/{level}/{n.name}"},
            )
            for level, of_level in networks.items()
            for n in of_level
        ]
        analysis.do("train export", exports)
    return trained


def score(
    analysis: Analysis, selected: Mapping[Level, Sequences],
    networks: Mapping[Level, Sequence[Networks]], frozen: Trained | None = None,
) -> Trained:  # fmt: skip
    """With `frozen`, the class boundaries are that run's."""
    planned = [(level, n) for level in selected for n in networks[level]]
    tasks = [
        Task(
            f"{level} {n.name}", "score.score", "scores",
            n.arguments | {
                "files": selected[level].reported, "level": level, "name": n.name,
                "card": frozen and frozen[level][n.name].card,
            },
        )
        for level, n in planned
    ]  # fmt: skip
    trained: Trained = {}
    for (level, n), done in zip(planned, analysis.do("train scores", tasks), strict=True):
        card = frozen[level][n.name].card if frozen else done.file("models/")
        trained.setdefault(level, {})[n.name] = Scored(n, done.file("scores/"), card, done.result)
    return trained


def networks_of(scored: Mapping[str, Scored]) -> list[Networks]:
    return [model.networks for model in scored.values()]


def metrics_of(trained: Trained) -> dict[str, dict[str, Any]]:
    return {
        level: {
            name: model.metrics | {
                "settings": model.networks.design.model_dump(mode="json"),
                "losses": model.networks.histories,
            }
            for name, model in models.items()
        }
        for level, models in trained.items()
    }  # fmt: skip


def write_metrics(analysis: Analysis, group: str, content: dict[str, Any]) -> Done:
    task = Task("metrics.json", "audit.write_metrics", "metrics", {"content": content})
    return analysis.do(group, [task])[0]
