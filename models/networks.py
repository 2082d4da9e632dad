"""Building, storing and loading any of the networks."""

from pathlib import Path

import safetensors
import safetensors.torch
from torch import nn

from ..core.errors import InputError
from ..core.learning import Hyperparameters, Lstm, Particles
from ..core.plugins import Plugin
from ..core.schema import VERSIONS, check_version
from .data import INPUTS
from .estimator import Estimator
from .particles import ParticleNetwork
from .particles_version_1 import FirstParticleNetwork

TARGET_SCALES = "jetquench_targets."  # In a file, this sets them apart from the network's tensors.


def build(settings: Hyperparameters, plugin: Plugin | None = None) -> Estimator:
    if isinstance(settings, Lstm):
        from .lstm import LstmNetwork  # Its kernels are slow to import.

        return Estimator(LstmNetwork(settings), targets=0)
    if isinstance(settings, Particles):
        return Estimator(ParticleNetwork(settings), len(settings.targets))
    assert plugin
    kind = plugin.load()
    with plugin.running():
        if not isinstance(network := kind(), nn.Module):
            raise TypeError("it must be a torch.nn.Module")
        estimator = Estimator(network, len(settings.targets))
        if not estimator.inputs or set(estimator.inputs) - INPUTS.keys():
            raise TypeError(f"the parameters of its forward must be among {', '.join(INPUTS)}")
    return estimator


def save(estimator: Estimator, path: Path) -> None:
    tensors = estimator.network.state_dict()
    if len(estimator.centre):
        own = estimator.named_buffers(recurse=False)
        tensors |= {TARGET_SCALES + name: tensor for name, tensor in own}
    tensors = {name: tensor.cpu().clone().contiguous() for name, tensor in tensors.items()}
    path.write_bytes(safetensors.torch.save(tensors, {"format_version": str(VERSIONS["model"])}))


def load(path: Path, settings: Hyperparameters, plugin: Plugin | None = None) -> Estimator:
    try:
        with safetensors.safe_open(path, "pt") as file:
            version = int(file.metadata()["format_version"])
        check_version("model", version, path)
        if version == 1 and isinstance(settings, Particles):
            estimator = Estimator(FirstParticleNetwork(settings), targets=0)
        else:
            estimator = build(settings, plugin)
        tensors = safetensors.torch.load_file(path)
        for name, scale in estimator.named_buffers(recurse=False):
            scale.copy_(tensors.pop(TARGET_SCALES + name, scale))
        estimator.network.load_state_dict(tensors)
    except (safetensors.SafetensorError, RuntimeError, FileNotFoundError) as error:
        raise InputError(f"{path}: cannot be loaded ({error})") from None
    return estimator.eval()
