"""A model as one ONNX file: all its networks, the input scaling, and each jet's results."""

import warnings
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from ..core.schema import VERSIONS
from .data import INPUTS, PER_JET
from .ensemble import Ensemble
from .lstm import LstmNetwork
from .metadata import ModelMetadata
from .results import raw_results, supported_results


class _Results(nn.Module):
    def __init__(self, ensemble: Ensemble, model: ModelMetadata) -> None:
        super().__init__()
        self.ensemble, self.model = ensemble, model
        self.inputs = list(dict.fromkeys([*ensemble.inputs, "jet"]))

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        return tuple(self.by_name(*inputs).values())

    def by_name(self, *inputs: Tensor) -> dict[str, Tensor]:
        batch = dict(zip(self.inputs, inputs, strict=True))
        raw = raw_results(self.ensemble(batch), self.model.targets)
        return supported_results(raw, self.model, batch["jet"])


def export_onnx(ensemble: Ensemble, model: ModelMetadata, path: Path) -> None:
    import onnx

    for network in ensemble.modules():
        if isinstance(network, LstmNetwork):
            network.fused = False
    results = _Results(ensemble, model).eval()
    names = results.inputs
    axes = {n: {0: "jets"} | ({} if n in PER_JET else {1: f"{n}_length"}) for n in names}
    is_optional = "jet" not in ensemble.inputs  # The score alone can then be had without it.
    if is_optional:
        axes["jet"] = {0: "jets_or_1"}
    example = tuple(torch.rand(*(2, 3)[: len(axes[n])], len(INPUTS[n])) + 0.3 for n in names)
    outputs = list(results.by_name(*example))
    with warnings.catch_warnings(action="ignore"):
        # The tracing exporter: torch.export fixes an LSTM's length at the example's.
        torch.onnx.export(
            results,
            example,
            path,
            dynamo=False,
            input_names=names,
            output_names=outputs,
            dynamic_axes=axes | {name: {0: "jets"} for name in outputs},
        )
    exported = onnx.load(path)
    if is_optional:
        unknown = np.full((1, len(INPUTS["jet"])), np.nan, np.float32)
        exported.graph.initializer.append(onnx.numpy_helper.from_array(unknown, "jet"))
    exported.model_version = VERSIONS["model"]
    onnx.helper.set_model_props(exported, {name: " ".join(INPUTS[name]) for name in names})
    onnx.save(exported, path)
