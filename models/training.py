"""Fitting one network, for one fold."""

import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch

from ..core.errors import InputError
from ..core.files import atomic
from ..core.learning import Hyperparameters, Lstm
from .estimator import Estimator
from .examples import Examples, FoldData
from .losses import Loss
from .scaling import measure_scales
from .schedules import Schedule, schedule_for

SCALING_JETS = 4096
CHECKPOINT_SECONDS = 5.0  # Epochs that are shorter share a checkpoint.
History = dict[str, list[float]]  # The losses of training and of validation, by epoch.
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


def fit(
    estimator: Estimator,
    settings: Hyperparameters,
    data: FoldData,
    device: str = "cpu",
    checkpoint: Path | None = None,
) -> History:
    """Train, keep the epoch with the lowest validation loss, and return the losses of all.

    Its random numbers are torch's. With a `checkpoint`, a training that was stopped goes on from
    its last epoch, and ends as it would have without the stop.
    """
    device = _device(device)
    sizes = [len(data.parts(block)[0].label) for block in range(len(data.blocks))]
    _measure_units(estimator.to(device), data.parts(len(sizes) - 1)[0], device)
    schedule = schedule_for(estimator.network, settings, sizes)
    loss = Loss(True) if isinstance(settings, Lstm) else Loss(False, settings.favour_hardest)
    stateful: list[Any] = [estimator, loss.to(device), schedule.optimiser, schedule.rates]

    history: History = {"training": [], "validation": []}
    best, saved_at = estimator.state_dict(), time.monotonic()
    if checkpoint and checkpoint.exists():
        history, best, random_state, states = torch.load(checkpoint, "cpu", weights_only=True)
        torch.set_rng_state(random_state)
        for part, state in zip(stateful, states, strict=True):
            part.load_state_dict(state)
    for epoch in range(len(history["training"]), schedule.epochs):
        history["training"].append(_train_epoch(estimator, loss, data, schedule, epoch))
        if not math.isfinite(history["training"][-1]):
            raise InputError(f"The training diverged in epoch {epoch + 1}; lower learning_rate")
        history["validation"].append(_validation_loss(estimator, loss, data))
        if history["validation"][-1] == min(history["validation"]):
            best = {name: tensor.clone() for name, tensor in estimator.state_dict().items()}
        if checkpoint and time.monotonic() - saved_at >= CHECKPOINT_SECONDS:
            states = [part.state_dict() for part in stateful]
            with atomic(checkpoint) as temporary:
                torch.save([history, best, torch.get_rng_state(), states], temporary)
            saved_at = time.monotonic()
    estimator.load_state_dict(best)
    estimator.cpu().eval()
    return history


def _device(asked: str) -> str:
    if asked == "auto":
        return "cuda" if torch.cuda.is_available() else "cpu"
    if asked.startswith("cuda") and not torch.cuda.is_available():
        raise InputError(f"training.device: {asked}, but torch finds no GPU")
    return asked


def _measure_units(estimator: Estimator, examples: Examples, device: str) -> None:
    """A target that no jet has a true value of gets the centre NaN, and so gives no estimates."""
    rows = torch.randperm(len(examples.label))[:SCALING_JETS].numpy()
    measure_scales(estimator.network, examples.jets.batch(rows, device))
    for index, truth in enumerate(examples.truth.T):
        known = truth[truth.isfinite()]
        estimator.centre[index] = known.mean()
        estimator.width[index] = known.std() if len(known.unique()) > 1 else 1


def _train_epoch(
    estimator: Estimator, loss: Loss, data: FoldData, schedule: Schedule, epoch: int
) -> float:
    estimator.train()
    loss.train()
    total = torch.zeros((), device=loss.running.device)
    for block in np.random.default_rng([data.seed % 2**32, epoch]).permutation(len(data.blocks)):
        count = len(data.parts(block)[0].label)
        for rows in torch.randperm(count).tensor_split(schedule.steps[block]):
            value = loss(estimator, data.parts(block)[0], rows).mean()
            schedule.optimiser.zero_grad()
            value.backward()
            schedule.optimiser.step()
            schedule.rates.step()
            total += value.detach()
    return float(total) / sum(schedule.steps)


@torch.no_grad()
def _validation_loss(estimator: Estimator, loss: Loss, data: FoldData) -> float:
    estimator.eval()
    loss.eval()
    losses = [
        loss(estimator, data.parts(block)[1], torch.from_numpy(rows))
        for block in range(len(data.blocks))
        for rows in data.parts(block)[1].jets.scoring_batches()
    ]
    return float(torch.cat(losses).mean())
