"""What the `particles` network works out from its inputs, before any of its layers.

It uses distances alone, so a mirroring in phi or eta changes nothing. Each particle is told how
crowded its neighbourhood is, at three scales; that gives what a transformer would learn, at a
fraction of the cost.
"""

import itertools
from typing import NamedTuple

import torch
from torch import Tensor, nn

from ..core.schema import CHARGED, PHOTON

NEIGHBOURHOODS = (0.06, 0.16, 0.4)
OWN_FEATURES = 11  # Those of a particle that do not depend on its neighbours. They come first.
PARTICLE_FEATURES, STEP_FEATURES = OWN_FEATURES + 2 * len(NEIGHBOURHOODS), 6
GROUP_JETS = 32
TYPICAL_PARTICLES, TYPICAL_STEPS = 20, 5  # Divide the sums, to keep them near 1.


class Listed(NamedTuple):
    """Has a row for each particle of a batch, with the padding left out."""

    features: Tensor
    jet: Tensor  # Its jet's place in the batch.
    share: Tensor  # Of its jet's pT.
    distance: Tensor  # From the jet's axis.
    delta_eta: Tensor


def listed(particles: Tensor, jet_pt: Tensor, jet_eta: Tensor) -> Listed:
    real = particles[..., 0] > 0
    jet = real.nonzero()[:, 0]
    pt, delta_eta, delta_phi, kind, raw_pt, constituent = particles[real].unbind(1)
    distance, log_pt = (delta_eta**2 + delta_phi**2).sqrt(), _log(pt)
    features = [
        log_pt,
        log_pt - jet_pt[jet].log(),
        _log(raw_pt),
        (raw_pt - pt).clamp(0, 5),
        distance,
        _log(distance),
        delta_eta.abs() - delta_phi.abs(),
        (jet_eta[jet] + delta_eta).abs(),
        (kind == CHARGED).to(pt.dtype),
        (kind == PHOTON).to(pt.dtype),
        constituent,
    ]
    near = _log(_neighbourhoods_in_groups(particles)[real]).unbind(1)
    features += [*(near_pt - log_pt for near_pt in near[::2]), *near[1::2]]
    return Listed(torch.stack(features, 1), jet, pt / jet_pt[jet], distance, delta_eta)


def summed(hidden: Tensor, jet: Tensor, share: Tensor, jets: int) -> Tensor:
    """Sum each jet's rows twice: by count, which hears the soft particles, and by momentum."""
    sums = [_sum_by_jet(rows, jet, jets) for rows in (hidden, hidden * share[:, None])]
    return torch.cat([sums[0] / TYPICAL_PARTICLES, sums[1]], 1)


def summed_steps(splittings: Tensor, scale: nn.Module, per_step: nn.Module) -> Tensor:
    real = splittings[..., 0] > 0
    steps = splittings[real]
    hidden = per_step(scale(torch.cat([(steps + 1e-3).log(), steps[:, :2]], 1)))
    return _sum_by_jet(hidden, real.nonzero()[:, 0], splittings.shape[0]) / TYPICAL_STEPS


def layers(*sizes: int, activation: type[nn.Module] = nn.SiLU) -> nn.Sequential:
    pairs = ((nn.Linear(*size), activation()) for size in itertools.pairwise(sizes))
    return nn.Sequential(*itertools.chain(*pairs))


def _sum_by_jet(rows: Tensor, jet: Tensor, jets: int) -> Tensor:
    sums = rows.new_zeros(jets, rows.shape[1])
    return sums.scatter_add(0, jet[:, None].expand_as(rows), rows)


def _neighbourhoods_in_groups(particles: Tensor) -> Tensor:
    """The cost goes with the padded length squared, so jets of like length are taken together."""
    if torch.jit.is_tracing() or not particles.is_cpu:
        return _neighbourhoods(particles)
    lengths = ((particles[..., 0] > 0) * torch.arange(1, particles.shape[1] + 1)).amax(1)
    near = particles.new_zeros(*particles.shape[:2], 2 * len(NEIGHBOURHOODS))
    for jets in lengths.argsort().split(GROUP_JETS):
        length = lengths[jets[-1]]
        near[jets, :length] = _neighbourhoods(particles[jets, :length])
    return near


def _neighbourhoods(particles: Tensor) -> Tensor:
    """Sum the pT and the count near each particle, weighted by 1 - (distance / reach)^2."""
    pt, eta, phi = particles[..., :3].permute(2, 0, 1).contiguous().unbind(0)
    squared = (eta[:, :, None] - eta[:, None]).square() + (phi[:, :, None] - phi[:, None]).square()
    amounts = torch.stack([pt, (pt > 0).to(pt.dtype)], 1)
    sums = [amounts @ (reach**2 - squared).relu() / reach**2 for reach in NEIGHBOURHOODS]
    return torch.cat(sums, 1).transpose(1, 2)


def _log(values: Tensor) -> Tensor:
    return (values + 0.01).log()
