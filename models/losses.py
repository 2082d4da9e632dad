"""What a training minimises."""

import torch
from torch import Tensor, nn

from .estimator import Estimator
from .examples import Examples
from .targets import QUANTILES

TARGET_WEIGHT = 0.4  # Of each target's loss, beside that of the classes.
MEMORY = 0.98  # Of a generator's running loss, from one step to the next.
MAX_GENERATORS = 100


class Loss(nn.Module):
    """Generators start with equal weights. Then the hardest gets more, so it is not given up on."""

    running: Tensor

    def __init__(self, is_papers: bool, favour_hardest: float = 0.0) -> None:
        super().__init__()
        self.is_papers, self.favour_hardest = is_papers, favour_hardest
        self.register_buffer("running", torch.zeros(2, MAX_GENERATORS))  # Losses and weights.

    def forward(self, estimator: Estimator, examples: Examples, rows: Tensor) -> Tensor:
        """Return the weighted loss of each of these jets."""
        device = self.running.device
        logits, intervals = estimator.for_training(examples.jets.batch(rows.numpy(), str(device)))
        label, weight, generator, truth = (part[rows].to(device) for part in examples[1:])
        if self.is_papers:
            return weight * (logits[:, 0].sigmoid() - label) ** 2
        by_expert = nn.functional.binary_cross_entropy_with_logits(
            logits, label[:, None].expand_as(logits), reduction="none"
        )
        emphasis = self._emphasis(by_expert[:, 0].detach(), weight, generator)
        of_targets = _regression(intervals, (truth - estimator.centre) / estimator.width)
        return weight * (emphasis * by_expert[:, 0] + by_expert[:, 1:].sum(1) + of_targets)

    def _emphasis(self, loss: Tensor, weight: Tensor, generator: Tensor) -> Tensor | float:
        if not self.training:
            return 1.0
        self.running.mul_(MEMORY).index_add_(
            1, generator, torch.stack([loss, loss**0]) * weight.abs()
        )
        losses, weights = self.running
        met = weights > 0
        exponents = torch.where(met, self.favour_hardest * losses / weights, -torch.inf)
        return (exponents.softmax(0).nan_to_num() * met.sum())[generator]


def _regression(intervals: Tensor, truth: Tensor) -> Tensor:
    """Squares make the estimate the mean. The pinball loss makes each end a quantile."""
    residuals = truth.nan_to_num()[..., None] - intervals
    levels = residuals.new_tensor(QUANTILES)
    pinball = torch.maximum(levels * residuals[..., 1:], (levels - 1) * residuals[..., 1:])
    return TARGET_WEIGHT * ((residuals[..., 0] ** 2 + pinball.sum(2)) * truth.isfinite()).sum(1)
