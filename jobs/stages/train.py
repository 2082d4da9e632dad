"""The stage `train`: the networks, every jet's score and, if asked for, ONNX files."""

from dataclasses import dataclass
from typing import Any

from ...core.errors import InputError, require_extra
from ...core.physics import Level
from ...core.plugins import running
from ...core.schema import MEDIUM, VACUUM
from ..engine.task import File, Output, Task
from .analysis import Analysis
from .fitting import own_networks, own_targets
from .networks import Networks, fit_networks
from .score import score
from .support import what_to_generate

Metrics = dict[Level, dict[str, Any]]  # By level and model.


@dataclass(frozen=True, kw_only=True)
class ExportOnnx(Task[None]):
    networks: Networks
    metadata: File
    folder: str

    def run(self, output: Output) -> None:
        from ...models.export import export_onnx
        from ...models.metadata import ModelMetadata

        given, model = self.networks, ModelMetadata.read(self.metadata.path)
        with given.loaded(precise=False) as ensemble, running(given.plugin):
            export_onnx(ensemble, model, output.path(self.folder, "model.onnx"))


def check_training(analysis: Analysis) -> None:
    """Refuse at once what would otherwise fail after the reconstruction."""
    settings = analysis.settings
    labels = {sample.label for sample in settings.samples.values()}
    if settings.samples and not {VACUUM, MEDIUM} <= labels:
        raise InputError("Training needs a sample with label: 0 and one with label: 1")
    if settings.onnx:
        require_extra("onnx", "onnx", "Exporting ONNX")
    analysis.result(own_networks)
    analysis.result(own_targets)


def train(analysis: Analysis) -> Metrics:
    fitted, scores = analysis.result(fit_networks), analysis.result(score)
    for level, models in scores.items():
        for model, scored in models.items():
            if advice := what_to_generate(scored.metrics["support"], model):
                analysis.runner.note(f"at {level}, {advice}")
    if analysis.settings.onnx:
        tasks = [
            ExportOnnx(
                name=f"{level} {model}",
                networks=networks,
                metadata=scores[level][model].metadata,
                folder=f"models/{level}/{model}",
            )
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
