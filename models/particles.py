"""A deep-sets network over the particles in and around a jet, and its ungroomed splittings.

It sees sums over particles and only distances, so neither their order nor a mirroring in eta or
phi changes a score. Each particle is told how crowded its neighbourhood is, at three scales; that
gives what a transformer would learn, at a fraction of the cost.
"""

import itertools

import torch
from torch import Tensor, nn

from ..core.learning import Particles
from ..core.schema import CHARGED, PHOTON
from .scaling import Standardise

NEIGHBOURHOODS = (0.06, 0.16, 0.4)
PARTICLE_FEATURES, STEP_FEATURES, JET_FEATURES = 11 + 2 * len(NEIGHBOURHOODS), 6, 4
STEP_WIDTH, GROUP_JETS = 32, 12
TYPICAL_PARTICLES, TYPICAL_STEPS = 20, 5  # Divide the sums, to keep them near 1.


class ParticleNetwork(nn.Module):
    def __init__(self, settings: Particles) -> None:
        super().__init__()
        width, self.inside_only = settings.width, settings.inside_only
        self.per_particle = _layers(PARTICLE_FEATURES, width, width, width)
        self.per_step = _layers(STEP_FEATURES, STEP_WIDTH, STEP_WIDTH)
        self.scale_particles = Standardise(PARTICLE_FEATURES)
        self.scale_steps = Standardise(STEP_FEATURES)
        self.scale_jet = Standardise(JET_FEATURES)
        summed = 2 * width + STEP_WIDTH + JET_FEATURES
        self.head = nn.Sequential(nn.Dropout(0.1), _layers(summed, 128, 64), nn.Linear(64, 1))

    def forward(self, particles: Tensor, splittings: Tensor, jet: Tensor) -> Tensor:
        # rho is left out: it would only help by reading the medium's share of the background.
        pt, eta, mass, _ = jet.unbind(1)
        own = self.scale_jet(torch.stack([pt, pt.log(), eta.abs(), (mass + 1).log()], 1))
        parts = [self._sum_particles(particles, pt, eta), self._sum_steps(splittings), own]
        return self.head(torch.cat(parts, 1))

    def _sum_particles(self, particles: Tensor, jet_pt: Tensor, jet_eta: Tensor) -> Tensor:
        """Sum twice: by count, which hears the soft particles, and by momentum."""
        if self.inside_only:
            particles = particles * particles[..., -1:]
        real = particles[..., 0] > 0
        jet = real.nonzero()[:, 0]
        pt, delta_eta, delta_phi, kind, raw_pt, constituent = particles[real].unbind(1)
        share, r = pt / jet_pt[jet], (delta_eta**2 + delta_phi**2).sqrt()
        features = [
            _log(pt),
            _log(pt) - jet_pt[jet].log(),
            _log(raw_pt),
            (raw_pt - pt).clamp(0, 5),
            r,
            _log(r),
            delta_eta.abs() - delta_phi.abs(),
            (jet_eta[jet] + delta_eta).abs(),
            (kind == CHARGED).float(),
            (kind == PHOTON).float(),
            constituent,
        ]
        near = _log(_neighbourhoods_in_groups(particles)[real]).unbind(1)
        features += [*(near_pt - _log(pt) for near_pt in near[::2]), *near[1::2]]
        hidden = self.per_particle(self.scale_particles(torch.stack(features, 1)))
        both = torch.cat([hidden / TYPICAL_PARTICLES, hidden * share[:, None]], 1)
        sums = both.new_zeros(particles.shape[0], both.shape[1])
        return sums.scatter_add(0, jet[:, None].expand_as(both), both)

    def _sum_steps(self, splittings: Tensor) -> Tensor:
        real = splittings[..., 0] > 0
        features = torch.cat([(splittings + 1e-3).log(), splittings[..., :2]], -1)
        return (self.per_step(self.scale_steps(features, real)) * real[..., None]).sum(
            1
        ) / TYPICAL_STEPS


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
    amounts = torch.stack([pt, (pt > 0).float()], 1)
    sums = [amounts @ (reach**2 - squared).relu() / reach**2 for reach in NEIGHBOURHOODS]
    return torch.cat(sums, 1).transpose(1, 2)


def _log(values: Tensor) -> Tensor:
    return (values + 0.01).log()


def _layers(*sizes: int) -> nn.Sequential:
    pairs = ((nn.Linear(*size), nn.SiLU()) for size in itertools.pairwise(sizes))
    return nn.Sequential(*itertools.chain(*pairs))
