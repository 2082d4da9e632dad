"""Training one fold, and exporting a model."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import torch

from ...core.errors import InputError
from ...core.learning import Design
from ...core.plugins import Plugin, blaming
from ...models import networks
from ...models.data import Jets
from ...models.training import fit, split
from ..tasks import Output

_ONE_AT_A_TIME = threading.Lock()


@contextmanager
def seeded(seed: int, device: str) -> Iterator[None]:
    """torch has one generator for a process, and a user's own workers may have many threads."""
    if device.startswith("cuda") and not torch.cuda.is_available():
        raise InputError(f"training.device: {device}, but torch finds no GPU")
    with _ONE_AT_A_TIME:
        torch.set_num_threads(1)
        torch.manual_seed(seed)
        yield


def train(
    output: Output, files: list[Path], design: Design, plugin: Plugin | None, fold: int,
    validation_share: float, match_pt: bool, seed: int, start: int, folder: str, device: str,
) -> dict[str, list[float]]:  # fmt: skip
    with seeded(start, device):
        network = networks.build(design, plugin)
        jets = Jets.read(files, networks.inputs_of(network), "learning").in_order()
        parts = split(jets, fold, validation_share, seed)
        with blaming(plugin):
            history = fit(network, design, *parts, match_pt, device)
    networks.save(network, output.path(folder, f"fold{fold}.safetensors"))
    return history


def export(
    output: Output, design: Design, plugin: Plugin | None, weights: list[Path], folder: str
) -> None:
    from ...models.export import export_onnx

    by_fold = networks.load_folds(weights, design, plugin)
    with blaming(plugin):
        export_onnx(by_fold, output.path(folder, "model.onnx"))
