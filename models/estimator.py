"""Any network, with the meaning of its outputs: a logit, and three numbers for each target."""

import inspect

import torch
from torch import Tensor, nn

from .particles import ParticleNetwork

Batch = dict[str, Tensor]


class Estimator(nn.Module):
    """A network works in units of each target's spread, which the trainer measures."""

    centre: Tensor
    width: Tensor

    def __init__(self, network: nn.Module, targets: int) -> None:
        super().__init__()
        self.network = network
        self.inputs = list(inspect.signature(network.forward).parameters)
        self.register_buffer("centre", torch.zeros(targets))
        self.register_buffer("width", torch.ones(targets))

    def forward(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """Return each jet's score, and its (target, [estimate, low, high])."""
        output = self._output(batch)
        intervals = _intervals(output[:, 1:]) * self.width[:, None] + self.centre[:, None]
        return output[:, 0].sigmoid(), intervals

    def for_training(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """Return the logits of (jet, expert), and the intervals in the network's own units."""
        if isinstance(self.network, ParticleNetwork):
            logits, rest = self.network.by_expert(**batch)
        else:
            logits, rest = self._output(batch).tensor_split([1], dim=1)
        return logits, _intervals(rest)

    def _output(self, batch: Batch) -> Tensor:
        output = self.network(**{name: batch[name] for name in self.inputs})
        count, each = batch[self.inputs[0]].shape[0], 1 + 3 * len(self.centre)
        if output.numel() != count * each:
            wanted = "one logit" if each == 1 else f"{each} outputs"
            raise ValueError(
                f"expected {wanted} for each of {count} jets, got {tuple(output.shape)}"
            )
        return output.reshape(-1, each)


def _intervals(outputs: Tensor) -> Tensor:
    """The ends are distances from the estimate, so they cannot cross it. Nor can they pull it."""
    estimate, below, above = outputs[:, 0::3], outputs[:, 1::3], outputs[:, 2::3]
    anchor, softplus = estimate.detach(), nn.functional.softplus
    return torch.stack([estimate, anchor - softplus(below), anchor + softplus(above)], 2)
