"""A model as one ONNX file: its folds' mean score, with the input scaling inside."""

import warnings
from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor, nn

from ..core.schema import VERSIONS
from .data import INPUTS
from .lstm import LstmNetwork
from .networks import inputs_of


class _MeanScore(nn.Module):
    def __init__(self, networks: Sequence[nn.Module]) -> None:
        super().__init__()
        self.networks = nn.ModuleList(networks)

    def forward(self, *inputs: Tensor) -> Tensor:
        return torch.stack(
            [network(*inputs).flatten().sigmoid() for network in self.networks]
        ).mean(0)


def export_onnx(networks: Sequence[nn.Module], path: Path) -> None:
    import onnx

    for network in networks:
        if isinstance(network, LstmNetwork):
            network.fused = False
    names = inputs_of(networks[0])
    axes = {name: {0: "jets"} | ({} if name == "jet" else {1: f"{name}_length"}) for name in names}
    example = tuple(
        torch.rand(*(2, 3)[: len(axes[name])], len(INPUTS[name])) + 0.1 for name in names
    )
    with warnings.catch_warnings(action="ignore"):
        # The tracing exporter: torch.export fixes an LSTM's length at the example's.
        torch.onnx.export(
            _MeanScore(networks).eval(),
            example,
            path,
            dynamo=False,
            input_names=names,
            output_names=["score"],
            dynamic_axes=axes | {"score": {0: "jets"}},
        )
    model = onnx.load(path)
    model.model_version = VERSIONS["model"]
    onnx.helper.set_model_props(model, {name: " ".join(INPUTS[name]) for name in names})
    onnx.save(model, path)
