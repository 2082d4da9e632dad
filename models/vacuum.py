"""`vacuum_p`: the share of unquenched jets, of the same pT and rho, that score higher.

The mean and the width of the reference's logit are fitted as smooth functions of pT and rho. What
is left is tabulated at a few values of pT. It is all torch, so that ONNX can hold it too.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import torch
from torch import Tensor

from ..core.arrays import Array
from ..core.spectra import evened
from ..core.weights import effective_count

MIN_JETS, JETS_PER_KNOT, MAX_KNOTS, JETS_PER_RHO_TERM = 50, 150, 8, 100
# The table's steps are finer in the tails, where small values of p are told apart.
LEVELS = (1 - np.cos(np.linspace(0, np.pi, 81))) / 2
MIN_WIDTH = 0.2  # Of the mean width.
SCORE_MARGIN = 1e-6  # Scores are kept this far from 0 and 1, where the logit is infinite.


@dataclass(frozen=True)
class VacuumReference:
    knots: list[float]  # In ln pT.
    rho_scale: tuple[float, float]  # The mean and width of sqrt(rho).
    mean: list[float]  # The size of each term.
    width: list[float]
    min_width: float
    steps: list[float]  # In units of the width, from the mean.
    shares: list[list[float]]  # Of the jets between two steps, at each knot.

    @classmethod
    def of(cls, score: Array, pt: Array, rho: Array, weight: Array) -> Self | None:
        """Describe the reference's jets. It returns None if they are too few."""
        if len(pt) < MIN_JETS:
            return None
        # A factor that depends on pT alone changes nothing at a given pT.
        weight = evened(weight, pt).clip(0)
        jets = effective_count(weight)
        count = int(np.clip(jets // JETS_PER_KNOT, 2, MAX_KNOTS))
        knots = np.unique(np.quantile(np.log(pt), np.linspace(0, 1, count)))
        scale = (float(np.sqrt(rho).mean()), float(np.sqrt(rho).std()) or 1.0)
        blank = cls(knots.tolist(), scale, [], [], 0.0, [], [])
        given = [torch.tensor(values, dtype=torch.float64) for values in (score, pt, rho)]
        terms, logit = blank._terms(*given[1:]).numpy(), given[0].logit(SCORE_MARGIN).numpy()
        used = np.arange(terms.shape[1]) < len(knots) + jets // JETS_PER_RHO_TERM

        def fit(values: Array) -> Array:
            root = np.sqrt(weight)
            return np.linalg.lstsq(terms * used * root[:, None], values * root)[0]

        mean = fit(logit)
        distance = np.abs(logit - terms @ mean)
        if len(knots) < 2 or distance.max() < 1e-6:
            return None
        width, min_width = fit(distance).tolist(), float(MIN_WIDTH * distance.mean())
        fitted = replace(blank, mean=mean.tolist(), width=width, min_width=min_width)
        residual = fitted._residual(*given).numpy()
        steps = np.unique(np.quantile(residual, LEVELS).astype(np.float32)).astype(float)
        residual = residual.clip(steps[0], steps[-1])
        near = terms[:, : len(knots)].T * weight
        shares = [np.histogram(residual, steps, weights=own)[0] / own.sum() for own in near]
        return replace(fitted, steps=steps.tolist(), shares=np.array(shares).tolist())

    def __call__(self, score: Tensor, pt: Tensor, rho: Tensor) -> Tensor:
        shares = _hats(pt.log(), self.knots) @ score.new_tensor(self.shares)
        above = 1 - _ramps(self._residual(score, pt, rho), self.steps)
        return (shares * above).sum(1).clamp(0, 1)

    def _residual(self, score: Tensor, pt: Tensor, rho: Tensor) -> Tensor:
        terms = self._terms(pt, rho)
        mean, width = (terms @ terms.new_tensor(sizes) for sizes in (self.mean, self.width))
        return (score.logit(SCORE_MARGIN) - mean) / width.clamp(min=self.min_width)

    def _terms(self, pt: Tensor, rho: Tensor) -> Tensor:
        density = (rho.sqrt() - self.rho_scale[0]) / self.rho_scale[1]
        hardness = pt.log() - sum(self.knots) / len(self.knots)
        of_rho = torch.stack([density, density**2, density * hardness], 1)
        return torch.cat([_hats(pt.log(), self.knots), of_rho], 1)


def _ramps(values: Tensor, knots: list[float]) -> Tensor:
    """Say how far each value has come, from 0 to 1, through each gap between two knots."""
    starts, gaps = values.new_tensor(knots[:-1]), values.new_tensor(np.diff(knots))
    return ((values[:, None] - starts) / gaps).clamp(0, 1)


def _hats(values: Tensor, knots: list[float]) -> Tensor:
    """Share each value out between its two nearest knots."""
    ramps, ones = _ramps(values, knots), torch.ones_like(values)[:, None]
    return torch.cat([ones, ramps], 1) - torch.cat([ramps, 0 * ones], 1)
