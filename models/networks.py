"""Building, storing and applying any of the networks."""

import inspect
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import safetensors
import safetensors.torch
import torch
from torch import Tensor, nn

from ..core.arrays import Array
from ..core.errors import InputError
from ..core.learning import Hyperparameters, Lstm, Particles
from ..core.plugins import Plugin
from ..core.schema import VERSIONS, check_version
from .data import INPUTS, JetDataset
from .lstm import LstmNetwork
from .particles import ParticleNetwork

SCORING_BATCH = {False: 8192, True: 256}  # By whether the network takes particles.


def build(settings: Hyperparameters, plugin: Plugin | None = None) -> nn.Module:
    if isinstance(settings, Lstm):
        return LstmNetwork(settings)
    if isinstance(settings, Particles):
        return ParticleNetwork(settings)
    assert plugin
    kind = plugin.load()
    with plugin.running():
        if not isinstance(network := kind(), nn.Module):
            raise TypeError("it must be a torch.nn.Module")
        if not (names := inputs_of(network)) or set(names) - INPUTS.keys():
            raise TypeError(f"the parameters of its forward must be among {', '.join(INPUTS)}")
    return network


def inputs_of(network: nn.Module) -> list[str]:
    return list(inspect.signature(network.forward).parameters)


def logits(network: nn.Module, batch: dict[str, Tensor]) -> Tensor:
    output, count = network(**batch), len(next(iter(batch.values())))
    if output.numel() != count:
        raise ValueError(f"expected one logit for each of {count} jets, got {tuple(output.shape)}")
    return output.flatten()


@torch.no_grad()
def all_logits(network: nn.Module, jets: JetDataset, device: str = "cpu") -> Tensor:
    network.eval()
    size = SCORING_BATCH["particles" in jets.inputs]
    batches = (
        np.arange(start, min(start + size, len(jets))) for start in range(0, len(jets), size)
    )
    return torch.cat(
        [torch.zeros(0), *(logits(network, jets.batch(rows, device)).cpu() for rows in batches)]
    )


def scores(network: nn.Module, jets: JetDataset) -> Array:
    score = all_logits(network, jets).double().sigmoid().numpy()
    if not np.isfinite(score).all():
        raise InputError("The network gave a score that is not a number")
    return score


def save(network: nn.Module, path: Path) -> None:
    tensors = {
        name: tensor.cpu().clone().contiguous() for name, tensor in network.state_dict().items()
    }
    path.write_bytes(safetensors.torch.save(tensors, {"format_version": str(VERSIONS["model"])}))


def load_folds(
    paths: Iterable[Path], settings: Hyperparameters, plugin: Plugin | None
) -> list[nn.Module]:
    return [_loaded(build(settings, plugin), path) for path in paths]


def _loaded(network: nn.Module, path: Path) -> nn.Module:
    try:
        with safetensors.safe_open(path, "pt") as file:
            check_version("model", int(file.metadata()["format_version"]), path)
        network.load_state_dict(safetensors.torch.load_file(path))
    except (safetensors.SafetensorError, RuntimeError) as error:
        raise InputError(f"{path}: cannot be loaded ({error})") from None
    return network.eval()
