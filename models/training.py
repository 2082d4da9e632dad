"""Fitting one network, for one fold."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ..core.errors import InputError
from ..core.identity import uniform
from ..core.kinematics import Array
from ..core.learning import PAPER_JETS, Design, Lstm, Recipe
from ..core.schema import MEDIUM, VACUUM
from .data import Jets
from .metrics import balanced, pt_matched
from .networks import all_logits, logits
from .scaling import measure_scales

SCALING_JETS = 4096
WARM_UP_EPOCHS, HEAD_RATE_SHARE = 5, 0.1
Loss = Callable[[Tensor, Tensor], Tensor]


def split(jets: Jets, fold: int, validation_share: float, seed: int) -> tuple[Jets, Jets]:
    """The jets outside this fold, divided by generator event into training and validation."""
    validates = uniform(jets["event_id"], seed, f"validation {fold}") < validation_share
    outside = jets["fold"] != fold
    parts = (
        jets.take(np.flatnonzero(outside & ~validates)),
        jets.take(np.flatnonzero(outside & validates)),
    )
    for part, use in zip(parts, ("train", "validate"), strict=True):
        for label, name in ((VACUUM, "vacuum"), (MEDIUM, "medium")):
            if not part["weight"][part["label"] == label].sum() > 0:
                count = (jets["label"] == label).sum()
                raise InputError(
                    f"Too few jets to train on: of {count:,} {name} jets in the learning set, "
                    f"none (or no positive weight) is left to {use} fold {fold}"
                )
    return parts


def fit(
    network: nn.Module, design: Design, training: Jets, validation: Jets,
    match_pt: bool = False, device: str = "cpu",
) -> dict[str, list[float]]:  # fmt: skip
    """Keeps the epoch with the lowest validation loss, and returns the losses of all.

    Its random numbers are torch's.
    """
    if device == "auto":
        device = "cuda" if torch.cuda.is_available() else "cpu"
    network.to(device)
    measure_scales(
        network, training.batch(torch.randperm(len(training))[:SCALING_JETS].numpy(), device)
    )
    plan = _paper_plan if isinstance(design, Lstm) else _one_cycle_plan
    steps, loss_of, optimiser, schedule = plan(network, design, len(training))
    label, weight = (tensor.to(device) for tensor in _targets(training, match_pt))
    validation_label, validation_weight = _targets(validation, match_pt)

    history: dict[str, list[float]] = {"training": [], "validation": []}
    best = network.state_dict()
    assert design.epochs
    for epoch in range(design.epochs):
        network.train()
        total = torch.zeros((), device=device)
        for rows in torch.randperm(len(training)).tensor_split(steps):
            output = logits(network, training.batch(rows.numpy(), device))
            loss = (weight[rows] * loss_of(output, label[rows])).mean()
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            schedule.step()
            total += loss.detach()
        history["training"].append(float(total) / steps)
        if not math.isfinite(total):
            raise InputError(f"The training diverged in epoch {epoch + 1}; lower learning_rate")
        losses = loss_of(all_logits(network, validation, device), validation_label)
        history["validation"].append(float((validation_weight * losses).mean()))
        if history["validation"][-1] == min(history["validation"]):
            best = {name: tensor.clone() for name, tensor in network.state_dict().items()}
    network.load_state_dict(best)
    network.cpu().eval()
    return history


def _targets(jets: Jets, match_pt: bool) -> tuple[Tensor, Tensor]:
    label: Array = jets["label"].astype(int)
    weight = (
        pt_matched(label, jets["weight"], jets["pt"])
        if match_pt
        else balanced(label, jets["weight"])
    )
    return torch.tensor(label).float(), torch.tensor(weight).float()


def _paper_plan(network: nn.Module, design: Any, jets: int) -> tuple[int, Loss, Any, Any]:
    steps = min(math.ceil(max(jets, PAPER_JETS) / design.batch_size), jets)
    # At the paper's rate, the few ReLUs can all switch off for good.
    gentle = design.preset == "converged"
    head_rate = design.learning_rate * (HEAD_RATE_SHARE if gentle else 1)
    groups = [
        {"params": network.get_submodule("lstm").parameters(), "lr": design.learning_rate},
        {"params": network.get_submodule("head").parameters(), "lr": head_rate},
    ]
    optimiser = torch.optim.Adam(groups, fused=True)
    warm_up = WARM_UP_EPOCHS * steps if gentle else 1
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min(1, (step + 1) / warm_up) * design.decay ** (step // steps)
    )
    return steps, lambda logit, label: (logit.sigmoid() - label) ** 2, optimiser, schedule


def _one_cycle_plan(network: nn.Module, design: Any, jets: int) -> tuple[int, Loss, Any, Any]:
    recipe: Recipe = design
    steps = math.ceil(jets / recipe.batch_size)
    optimiser = torch.optim.AdamW(
        network.parameters(), weight_decay=recipe.weight_decay, fused=True
    )
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, recipe.learning_rate, total_steps=steps * recipe.epochs + 10, pct_start=0.15
    )
    return steps, nn.BCEWithLogitsLoss(reduction="none"), optimiser, schedule
