"""The stage `train`: the networks, every jet's score and, if asked for, ONNX files."""

from dataclasses import dataclass
from typing import Any

from ...core.errors import InputError, require_extra
from ...core.plugins import running
from ...core.schema import MEDIUM, VACUUM
from ..engine.task import Output, Task
from .analysis import Analysis
from .networks import Networks, fit_networks, own_networks
from .score import score

Metrics = dict[str, dict[str, Any]]  # By level and model.


@dataclass(frozen=True, kw_only=True)
class ExportOnnx(Task[None]):
    networks: Networks
    folder: str

    def run(self, output: Output) -> None:
        from ...models.export import export_onnx
        from ...models.networks import load_folds
        from ...models.training import on_one_thread

        given = self.networks
        with on_one_thread(), running(given.plugin):
            by_fold = load_folds(
                [file.path for file in given.weights], given.settings, given.plugin
            )
            export_onnx(by_fold, output.path(self.folder, "model.onnx"))


def check_training(analysis: Analysis) -> None:
    """Refuse at once what would otherwise fail after the reconstruction."""
    settings = analysis.settings
    labels = {sample.label for sample in settings.samples.values()}
    if settings.samples and not {VACUUM, MEDIUM} <= labels:
        raise InputError("Training needs a sample with label: 0 and one with label: 1")
    if settings.onnx:
        require_extra("onnx", "onnx", "Exporting ONNX")
    analysis.result(own_networks)


def train(analysis: Analysis) -> Metrics:
    fitted, scores = analysis.result(fit_networks), analysis.result(score)
    if analysis.settings.onnx:
        tasks = [
            ExportOnnx(name=f"{level} {model}", networks=networks, folder=f"models/{level}/{model}")
            for level, models in fitted.items()
            for model, networks in models.items()
        ]
        analysis.do("train export", tasks)
    return {
        level: {
            model: scores[level][model].metrics
            | {"settings": networks.settings.model_dump(mode="json"), "losses": networks.losses}
            for model, networks in models.items()
        }
        for level, models in fitted.items()
    }
