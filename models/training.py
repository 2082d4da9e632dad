"""Fitting one network, for one fold."""

import math
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ..core.arrays import Array
from ..core.errors import InputError
from ..core.identity import uniform
from ..core.learning import PAPER_JETS, Hyperparameters, Lstm
from ..core.schema import MEDIUM, VACUUM
from ..core.weights import balanced, pt_matched
from .data import JetDataset
from .networks import all_logits, logits
from .scaling import measure_scales

SCALING_JETS = 4096
WARM_UP_EPOCHS, HEAD_RATE_SHARE = 5, 0.1
Loss = Callable[[Tensor, Tensor], Tensor]
_ONE_AT_A_TIME = threading.Lock()


@contextmanager
def on_one_thread(seed: int = 0) -> Iterator[None]:
    """Make torch repeatable inside, and leave it as it was.

    It has one generator for a process, and a user's own workers may have many threads.
    """
    threads = torch.get_num_threads()
    with _ONE_AT_A_TIME, torch.random.fork_rng(devices=[]):
        torch.set_num_threads(1)
        torch.manual_seed(seed)
        try:
            yield
        finally:
            torch.set_num_threads(threads)


def split(
    jets: JetDataset, fold: int, validation_share: float, seed: int
) -> tuple[JetDataset, JetDataset]:
    """Divide the jets outside this fold, by generator event, into training and validation."""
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
    network: nn.Module,
    settings: Hyperparameters,
    training: JetDataset,
    validation: JetDataset,
    match_pt: bool = False,
    device: str = "cpu",
) -> dict[str, list[float]]:
    """Train, keep the epoch with the lowest validation loss, and return the losses of all.

    Its random numbers are torch's.
    """
    if device == "auto":
        device = "cuda" if torch.cuda.is_available() else "cpu"
    if device.startswith("cuda") and not torch.cuda.is_available():
        raise InputError(f"training.device: {device}, but torch finds no GPU")
    network.to(device)
    measure_scales(
        network, training.batch(torch.randperm(len(training))[:SCALING_JETS].numpy(), device)
    )
    plan = _paper_plan if isinstance(settings, Lstm) else _one_cycle_plan
    steps, loss_of, optimiser, schedule = plan(network, settings, len(training))
    label, weight = (tensor.to(device) for tensor in _targets(training, match_pt))
    validation_label, validation_weight = _targets(validation, match_pt)

    history: dict[str, list[float]] = {"training": [], "validation": []}
    best = network.state_dict()
    assert settings.epochs
    for epoch in range(settings.epochs):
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


def _targets(jets: JetDataset, match_pt: bool) -> tuple[Tensor, Tensor]:
    label: Array = jets["label"].astype(int)
    weight = (
        pt_matched(label, jets["weight"], jets["pt"])
        if match_pt
        else balanced(label, jets["weight"])
    )
    return torch.tensor(label).float(), torch.tensor(weight).float()


def _paper_plan(network: nn.Module, settings: Any, jets: int) -> tuple[int, Loss, Any, Any]:
    steps = min(math.ceil(max(jets, PAPER_JETS) / settings.batch_size), jets)
    # At the paper's rate, the few ReLUs can all switch off for good.
    gentle = settings.preset == "converged"
    head_rate = settings.learning_rate * (HEAD_RATE_SHARE if gentle else 1)
    groups = [
        {"params": network.get_submodule("lstm").parameters(), "lr": settings.learning_rate},
        {"params": network.get_submodule("head").parameters(), "lr": head_rate},
    ]
    optimiser = torch.optim.Adam(groups, fused=True)
    warm_up = WARM_UP_EPOCHS * steps if gentle else 1
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min(1, (step + 1) / warm_up) * settings.decay ** (step // steps)
    )
    return steps, lambda logit, label: (logit.sigmoid() - label) ** 2, optimiser, schedule


def _one_cycle_plan(network: nn.Module, settings: Any, jets: int) -> tuple[int, Loss, Any, Any]:
    steps = math.ceil(jets / settings.batch_size)
    optimiser = torch.optim.AdamW(
        network.parameters(), weight_decay=settings.weight_decay, fused=True
    )
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, settings.learning_rate, total_steps=steps * settings.epochs + 10, pct_start=0.15
    )
    return steps, nn.BCEWithLogitsLoss(reduction="none"), optimiser, schedule
