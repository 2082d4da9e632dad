"""The `particles` network: two deep-sets experts, each trained to tell medium from vacuum.

One sees the whole jet with its surroundings. The other sees only the halo, outside the jet's core.
Generators disagree on what the plasma does to the core, but all of them move energy outward. So
adding the halo's opinion costs a little in a known generator, and gains in an unknown one.
"""

import torch
from torch import Tensor, nn

from ..core.learning import Particles
from ..core.schema import EXCESS_RINGS, EXCESS_SIZE
from .particle_features import (
    OWN_FEATURES,
    PARTICLE_FEATURES,
    STEP_FEATURES,
    layers,
    listed,
    summed,
    summed_steps,
)
from .scaling import Standardise

CORE_RADIUS, HALO_WEIGHT = 0.28, 0.6
CORE_EXCESS = 2 * EXCESS_SIZE // len(EXCESS_RINGS)  # The entries of the two innermost rings.
STEP_WIDTH, HALO_WIDTH = 32, 16
JET_FEATURES, CONTEXT_FEATURES = 6, 2


class ParticleNetwork(nn.Module):
    def __init__(self, settings: Particles) -> None:
        super().__init__()
        width, self.inside_only = settings.width, settings.inside_only
        self.sees_excess = settings.excess and not settings.inside_only
        features = CONTEXT_FEATURES + PARTICLE_FEATURES
        self.scale_particles, self.scale_steps = Standardise(features), Standardise(STEP_FEATURES)
        self.per_particle = layers(features, width, width, width, activation=nn.ReLU)
        self.per_step = layers(STEP_FEATURES, STEP_WIDTH, STEP_WIDTH)
        self.head = _head(
            2 * width + STEP_WIDTH + JET_FEATURES + EXCESS_SIZE,
            (128, 64),
            outputs=1 + 3 * len(settings.targets),
        )
        own = CONTEXT_FEATURES + OWN_FEATURES
        self.per_halo_particle = layers(own, HALO_WIDTH, HALO_WIDTH, activation=nn.ReLU)
        self.halo_head = _head(
            2 * HALO_WIDTH + JET_FEATURES - 1 + EXCESS_SIZE - CORE_EXCESS, (32, 32), outputs=1
        )

    def forward(self, particles: Tensor, splittings: Tensor, jet: Tensor, excess: Tensor) -> Tensor:
        """Return a row for each jet: its logit, and then three numbers for each target."""
        logits, estimates = self.by_expert(particles, splittings, jet, excess)
        return torch.cat([logits[:, :1] + HALO_WEIGHT * logits[:, 1:], estimates], 1)

    def by_expert(
        self, particles: Tensor, splittings: Tensor, jet: Tensor, excess: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Return the logits of the whole jet and of its halo, and the outputs for the targets."""
        if self.inside_only:
            particles = particles * particles[..., -1:]
        excess = excess if self.sees_excess else torch.zeros_like(excess)
        pt, eta, mass, rho = jet.unbind(1)
        log_rho = (rho + 1).log()
        own = torch.stack(
            [(mass + 1).log(), pt / 100, pt.log(), eta.abs(), log_rho, rho / 100], dim=1
        )
        rows = listed(particles, pt, eta)
        context = torch.stack([log_rho[rows.jet], rows.delta_eta * eta[rows.jet].sign()], 1)
        features = self.scale_particles(torch.cat([context, rows.features], 1))

        sums = summed(self.per_particle(features), rows.jet, rows.share, jet.shape[0])
        steps = summed_steps(splittings, self.scale_steps, self.per_step)
        whole = self.head(torch.cat([sums, steps, own, excess], 1))

        # The neighbourhoods and the jet's mass would tell of the core.
        outside = rows.distance > CORE_RADIUS
        hidden = self.per_halo_particle(features[:, : CONTEXT_FEATURES + OWN_FEATURES][outside])
        sums = summed(hidden, rows.jet[outside], rows.share[outside], jet.shape[0])
        halo = self.halo_head(torch.cat([sums, own[:, 1:], excess[:, CORE_EXCESS:]], 1))
        return torch.cat([whole[:, :1], halo], 1), whole[:, 1:]


def _head(inputs: int, hidden: tuple[int, int], outputs: int) -> nn.Sequential:
    return nn.Sequential(
        nn.BatchNorm1d(inputs),
        nn.Dropout(0.1),
        layers(inputs, *hidden),
        nn.Linear(hidden[-1], outputs),
    )
