"""The LSTM's training and search, beside a plain padded `nn.LSTM`. Needs the whole run's output."""

import json
import math
import time

import numpy as np
import torch
from helpers import JETQUENCH, in_memory
from measure import Cost, of_call, of_command, on_cores, row

from jetquench.core.learning import PAPER_JETS, TABLE_3, Lstm
from jetquench.models.data import JetDataset
from jetquench.models.examples import FoldData
from jetquench.models.lstm import LstmNetwork
from jetquench.models.networks import build
from jetquench.models.training import fit

EPOCHS = 5


def plain_seconds(settings, jets, steps, epochs):
    """The textbook loop, on tensors that were padded beforehand, with no validation."""
    network = LstmNetwork(settings)
    network.fused = False
    sequence, label = (
        jets.batch(np.arange(len(jets)))["sequence"],
        torch.tensor(jets["label"]).float(),
    )
    optimiser = torch.optim.Adam(network.parameters(), settings.learning_rate)
    start = time.perf_counter()
    for _ in range(epochs):
        for rows in torch.randperm(len(jets)).tensor_split(steps):
            optimiser.zero_grad()
            ((network(sequence[rows]).sigmoid() - label[rows]) ** 2).mean().backward()
            optimiser.step()
    return time.perf_counter() - start


def training_part(jets):
    return jets.take(FoldData([in_memory(jets)], 0, 0.1, 0).parts(0)[0].jets["row"])


def exported(work):
    folder = work / "whole/out/sequences/gen"
    jets = JetDataset.read(sorted(folder.iterdir()), ["sequence"], "learning")
    return folder, jets, training_part(jets)


def epoch(files, work):
    _, everything, training = exported(work)
    count = round(PAPER_JETS * len(everything) / len(training))
    repeated = everything.take(np.random.default_rng(0).integers(len(everything), size=count))
    data = FoldData([in_memory(repeated)], 0, 0.1, 0)
    jets = training_part(repeated)
    settings = Lstm(preset="paper", epochs=EPOCHS).completed(TABLE_3["gen"])
    torch.set_num_threads(1)
    with on_cores(1):
        cost = of_call(lambda: fit(build(settings), settings, data))
        peer = plain_seconds(settings, jets, math.ceil(PAPER_JETS / settings.batch_size), EPOCHS)
    row(
        "An epoch of Table 3's LSTM",
        "62,000 jets, 1 core",
        Cost(cost.seconds / EPOCHS, cost.peak),
        "padded `nn.LSTM`",
        peer / EPOCHS,
    )


def search(files, work):
    folder, _, training = exported(work)
    with on_cores(2):
        cost = of_command(
            JETQUENCH, "train", folder, "-o", work / "search", "--set", "search.enabled=true"
        )
        trials = json.loads((work / "search/metrics.json").read_text())["search"]["gen"]["trials"]
        torch.set_num_threads(2)
        seconds = []
        for trial in trials:  # One epoch at every point, scaled to its epochs and trainings.
            settings = Lstm().completed(trial["point"])
            steps = math.ceil(PAPER_JETS / settings.batch_size)
            seconds.append(
                plain_seconds(settings, training, steps, 1) * settings.epochs * len(trial["losses"])
            )
    row(
        "The search, and the final training",
        f"{len(training):,} jets, 2 cores",
        cost,
        "150 padded trainings",
        sum(seconds),
    )
