"""`particles` beside weaver-core's ParticleNet, on the same jets and the same core.

    pip install --no-deps weaver-core
    python benchmarks/particlenet.py WORK   # After wide_test.py.

Each is trained for four epochs, by the same loop, on one replica of the wide JEWEL jets, and tested
on every replica of the fold that it never saw. ParticleNet has its class's default size, which is
the smaller of the two that Qu and Gouskos (2020) give.
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import torch
from weaver.nn.model.ParticleNet import ParticleNet
from wide_test import row, table

from jetquench.core.arrays import with_columns
from jetquench.core.learning import OneCycle, Particles
from jetquench.core.spectra import generator_of
from jetquench.inference.metrics import matched_auc
from jetquench.models.blocks import Block
from jetquench.models.data import INPUTS, JetDataset
from jetquench.models.ensemble import Ensemble
from jetquench.models.estimator import Estimator
from jetquench.models.examples import FoldData, Weighting
from jetquench.models.networks import build
from jetquench.models.training import fit, on_one_thread

EPOCHS = 4


class Peer(torch.nn.Module):
    """It gets the usual features of a particle, with the jet's pT, eta and rho beside them."""

    def __init__(self):
        super().__init__()
        self.network = ParticleNet(input_dims=12, num_classes=1)

    def forward(self, particles, jet):
        particles = torch.nn.functional.pad(particles, (0, 0, 0, max(17 - particles.shape[1], 0)))
        pt, eta, phi, kind, raw_pt, inside = particles.unbind(2)
        jet_pt, jet_eta, _, rho = (column[:, None].expand_as(pt) for column in jet.unbind(1))
        logs = [(x + 0.01).log() for x in (pt, raw_pt, jet_pt, rho, torch.hypot(eta, phi))]
        features = [*logs, pt / jet_pt, eta, phi, kind == 0, kind == 1, inside, jet_eta.abs()]
        return self.network(torch.stack([eta, phi], 1), torch.stack(features, 1), (pt > 0)[:, None])


def main(work):
    files = sorted((work / "out/sequences/reco").iterdir())
    jets = JetDataset.read(files, INPUTS, "wide").in_order()
    jets = jets.take(np.flatnonzero(generator_of(jets.columns) == "jewel"))
    training = jets.take(np.flatnonzero(jets["replica"] == 0))
    test = jets.take(np.flatnonzero((jets["fold"] == 0) & jets["learning"]))
    own, peers = {"epochs": EPOCHS, "targets": []}, OneCycle(epochs=EPOCHS)
    contenders = {
        "Warm-up": (Particles(epochs=1, targets=[]), build),
        "`particles`": (Particles(**own), build),
        "`particles`, with no `excess`": (Particles(**own, excess=False), build),
        "ParticleNet": (peers, lambda _: Estimator(Peer(), 0)),
    }
    table("Network", "AUC", "Its error", "Time [s]")
    for name, (settings, make) in contenders.items():
        with on_one_thread(), tempfile.TemporaryDirectory() as folder:
            network = make(settings)
            first, unseen = (
                JetDataset(j.columns, {n: j.inputs[n] for n in network.inputs})
                for j in (training, test)
            )
            block = Block.write(first, Path(folder, "block"))
            start = time.perf_counter()
            fit(network, settings, FoldData([block], 0, 0.1, 0, Weighting(True, True)))
            seconds = time.perf_counter() - start
            score = Ensemble([[network]]).of(unseen).scores[:, 0].numpy()
        auc = matched_auc(
            with_columns(test.columns, {"score": score, "weight": np.ones(len(test))})
        )
        if name != "Warm-up":
            row(name, *auc, f"{seconds:.1f}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
