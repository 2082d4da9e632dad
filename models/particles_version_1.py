"""The `particles` network of model format 1. It is kept so that stored models go on scoring."""

import torch
from torch import Tensor, nn

from ..core.learning import Particles
from .particle_features import (
    PARTICLE_FEATURES,
    STEP_FEATURES,
    layers,
    listed,
    summed,
    summed_steps,
)
from .scaling import Standardise

STEP_WIDTH, JET_FEATURES = 32, 4


class FirstParticleNetwork(nn.Module):
    def __init__(self, settings: Particles) -> None:
        super().__init__()
        width, self.inside_only = settings.width, settings.inside_only
        self.per_particle = layers(PARTICLE_FEATURES, width, width, width)
        self.per_step = layers(STEP_FEATURES, STEP_WIDTH, STEP_WIDTH)
        self.scale_particles = Standardise(PARTICLE_FEATURES)
        self.scale_steps = Standardise(STEP_FEATURES)
        self.scale_jet = Standardise(JET_FEATURES)
        inputs = 2 * width + STEP_WIDTH + JET_FEATURES
        self.head = nn.Sequential(nn.Dropout(0.1), layers(inputs, 128, 64), nn.Linear(64, 1))

    def forward(self, particles: Tensor, splittings: Tensor, jet: Tensor) -> Tensor:
        if self.inside_only:
            particles = particles * particles[..., -1:]
        pt, eta, mass, _ = jet.unbind(1)
        rows = listed(particles, pt, eta)
        hidden = self.per_particle(self.scale_particles(rows.features))
        parts = [
            summed(hidden, rows.jet, rows.share, jet.shape[0]),
            summed_steps(splittings, self.scale_steps, self.per_step),
            self.scale_jet(torch.stack([pt, pt.log(), eta.abs(), (mass + 1).log()], 1)),
        ]
        return self.head(torch.cat(parts, 1))
