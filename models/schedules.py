"""How many steps a training takes, and at what rates."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import nn

from ..core.learning import PAPER_JETS, Hyperparameters, Lstm, OneCycle

WARM_UP_EPOCHS, HEAD_RATE_SHARE = 5, 0.1
MIN_EPOCHS, MAX_EPOCHS, ENOUGH_STEPS = 3, 12, 600  # Where `epochs` is left open.


class Schedule(NamedTuple):
    epochs: int
    steps: list[int]  # For each block.
    optimiser: torch.optim.Optimizer
    rates: torch.optim.lr_scheduler.LRScheduler


def schedule_for(network: nn.Module, settings: Hyperparameters, jets: Sequence[int]) -> Schedule:
    """`jets` counts the training jets in each block."""
    if isinstance(settings, Lstm):
        return _papers(network, settings, jets)
    return _one_cycle(network, settings, jets)


def _papers(network: nn.Module, settings: Any, jets: Sequence[int]) -> Schedule:
    steps = [min(math.ceil(max(own, PAPER_JETS) / settings.batch_size), own) for own in jets]
    # At the paper's rate, the few ReLUs can all switch off for good.
    gentle = settings.preset == "converged"
    head_rate = settings.learning_rate * (HEAD_RATE_SHARE if gentle else 1)
    groups = [
        {"params": network.get_submodule("lstm").parameters(), "lr": settings.learning_rate},
        {"params": network.get_submodule("head").parameters(), "lr": head_rate},
    ]
    optimiser, per_epoch = torch.optim.Adam(groups, fused=True), sum(steps)
    warm_up = WARM_UP_EPOCHS * per_epoch if gentle else 1
    rates = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min(1, (step + 1) / warm_up) * settings.decay ** (step // per_epoch)
    )
    return Schedule(settings.epochs, steps, optimiser, rates)


def _one_cycle(network: nn.Module, settings: OneCycle, jets: Sequence[int]) -> Schedule:
    steps = [max(own // settings.batch_size, 1) for own in jets]
    enough = math.ceil(ENOUGH_STEPS / sum(steps))
    epochs = settings.epochs or min(max(enough, MIN_EPOCHS), MAX_EPOCHS)
    optimiser = torch.optim.AdamW(
        network.parameters(), weight_decay=settings.weight_decay, fused=True
    )
    rates = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, settings.learning_rate, total_steps=sum(steps) * epochs + 10, pct_start=0.15
    )
    return Schedule(epochs, steps, optimiser, rates)
