"""Time the compiled LSTM beside the fastest version in plain torch that we found.

    python benchmarks/plain_lstm.py OUTPUT/sequences/gen

The compiled kernel is worth its code only while it is at least 1.5 times as fast. The plain version
sorts the jets by length, computes no padding, keeps its matrices feature-major, and can train the
search's three repeats as one batched network. These were slower: `nn.LSTM` on each length in turn,
blocks of 2,048 jets, separate products for the input and the state, and torch's own dropout.
"""

import argparse
import itertools
import math
import statistics
import time
from pathlib import Path

import numpy as np
import torch

from jetquench.core.learning import PAPER_JETS, TABLE_3, Lstm
from jetquench.models.data import JetDataset
from jetquench.models.fused_lstm import last_output
from jetquench.models.lstm import LstmNetwork
from jetquench.models.scaling import measure_scales
from jetquench.models.training import split

TIMINGS = 7
RANDOM_BITS = np.random.SFC64(0)


def dropout_mask(shape, dropout):
    """Return dropout's factors, from 16 random bits each, which is faster than torch's way."""
    size = math.prod(shape)
    numbers = RANDOM_BITS.random_raw(size // 4 + 1).view(np.uint16)[:size]
    factors = (numbers >= int(dropout * 2**16)) * np.float32(1 / (1 - dropout))
    return torch.from_numpy(factors).view(shape)


def layer_matrix(lstm, layer):
    """Return one matrix that gives a layer's gates from (input, 1, own last output)."""
    input_weight, hidden_weight, input_bias, hidden_bias = lstm.all_weights[layer]
    matrix = torch.cat([input_weight, (input_bias + hidden_bias)[:, None], hidden_weight], dim=1)
    # tanh(x) = 2 sigmoid(2x) - 1, so with doubled candidates one sigmoid serves all four gates.
    return matrix * torch.tensor([1, 1, 2, 1]).repeat_interleave(lstm.hidden_size)[:, None]


def plain_last_outputs(lstms, steps, lengths):
    """Return what `last_output` does, for several LSTMs of one size, as (LSTM, jet, unit)."""
    first, count = lstms[0], len(lstms)
    layers, units = range(first.num_layers), first.hidden_size
    matrices = [torch.stack([layer_matrix(lstm, layer) for lstm in lstms]) for layer in layers]
    order = torch.from_numpy(np.argsort(-lengths.numpy().astype(np.int16), kind="stable"))
    # How many jets reach each step. They are the first columns of every matrix.
    running = (len(lengths) - lengths.bincount().cumsum(0)).tolist()
    features = steps.index_select(0, order).permute(1, 2, 0)

    hidden, cells = {}, {}
    finished = [torch.zeros(count, units, len(lengths) - running[0])]
    for step, (jets, going_on) in enumerate(itertools.pairwise(running)):
        values, ones = features[step, :, :jets].expand(count, -1, -1), torch.ones(count, 1, jets)
        for layer, matrix in enumerate(matrices):
            if layer and first.training and first.dropout:
                values = values * dropout_mask(values.shape, first.dropout)
            if step:
                gates = matrix.bmm(torch.cat([values, ones, hidden[layer]], dim=1))
            else:
                gates = matrix[..., :-units].bmm(torch.cat([values, ones], dim=1))
            input_gate, forget_gate, candidate, output_gate = gates.sigmoid_().chunk(4, dim=1)
            cell = torch.addcmul(-input_gate, input_gate, candidate, value=2)
            if step:
                cell = torch.addcmul(cell, forget_gate, cells[layer])
            values = output_gate * (2 * (2 * cell).sigmoid_() - 1)
            hidden[layer], cells[layer] = values[..., :going_on], cell[..., :going_on]
        hidden[layers[-1]], ended = values.split([going_on, jets - going_on], dim=2)
        finished.append(ended)
    places = torch.empty_like(order).scatter_(0, order, torch.arange(len(order)))
    return torch.cat(finished[::-1], dim=2).transpose(1, 2).contiguous().index_select(1, places)


def compiled_last_outputs(lstms, steps, lengths):
    return [last_output(lstm, steps, lengths) for lstm in lstms]


class Training:
    """Trains `count` networks on the same batches, with everything around the LSTM included."""

    def __init__(self, last_outputs, count, settings, jets):
        self.last_outputs, self.jets = last_outputs, jets
        self.labels = torch.tensor(jets["label"]).float()
        self.steps_per_epoch = math.ceil(PAPER_JETS / settings.batch_size)
        self.networks = torch.nn.ModuleList(LstmNetwork(settings) for _ in range(count))
        measure_scales(self.networks[0], jets.batch(np.arange(len(jets))))
        self.optimiser = torch.optim.Adam(self.networks.train().parameters(), fused=True)

    def loss(self, rows):
        sequence = self.jets.batch(rows.numpy())["sequence"]
        steps, lengths = self.networks[0].scale(sequence), (sequence[..., 0] > 0).sum(1)
        outputs = self.last_outputs([network.lstm for network in self.networks], steps, lengths)
        total = 0
        for network, last in zip(self.networks, outputs, strict=True):
            vacuum, medium = network.head(last).unbind(1)
            total += (((medium - vacuum).sigmoid() - self.labels[rows]) ** 2).mean()
        return total

    def time_epoch(self):
        """Train for one epoch, and return the CPU seconds that it took for each network."""
        start = time.process_time()
        for rows in torch.randperm(len(self.jets)).tensor_split(self.steps_per_epoch):
            self.optimiser.zero_grad()
            self.loss(rows).backward()
            self.optimiser.step()
        return (time.process_time() - start) / len(self.networks)


def check_plain_version():
    lstms = [torch.nn.LSTM(4, 6, 3, batch_first=True) for _ in range(2)]
    batch = (lstms, torch.randn(200, 9, 4), torch.randint(10, (200,)))
    torch.testing.assert_close(list(plain_last_outputs(*batch)), compiled_last_outputs(*batch))


def compare(settings, jets):
    """Print a row of the table. The versions take turns, so that they meet the same noise."""
    trainings = [
        Training(compiled_last_outputs, 1, settings, jets),
        Training(plain_last_outputs, 1, settings, jets),
        Training(plain_last_outputs, 3, settings, jets),
    ]
    rounds = [[training.time_epoch() for training in trainings] for _ in range(1 + TIMINGS)]
    compiled, *plain = map(statistics.median, zip(*rounds[1:], strict=True))
    sizes = [f"{len(jets):,}", trainings[0].steps_per_epoch, settings.layers, settings.fc1]
    times = [f"{1000 * seconds:.0f} ms" for seconds in (compiled, *plain)]
    print("|", " | ".join(map(str, [*sizes, *times, f"{min(plain) / compiled:.2f}"])), "|")


def main():
    parser = argparse.ArgumentParser(description="Time an epoch of the compiled and plain LSTMs.")
    parser.add_argument("folder", type=Path, help="a run's sequences/gen")
    files = sorted(parser.parse_args().folder.iterdir())
    jets, _ = split(JetDataset.read(files, ["sequence"], "learning"), 0, 0.1, 0)
    torch.set_num_threads(1)
    torch.manual_seed(0)
    check_plain_version()

    print("| Jets | Steps | Layers | Units | Compiled | Plain | Plain, three at once | Ratio |")
    print("|--:|--:|--:|--:|--:|--:|--:|--:|")
    for batch_size, layers, units in itertools.product((20_000, 10_000), (2, 3, 4), (8, 14, 20)):
        settings = Lstm(batch_size=batch_size, layers=layers, fc1=units)
        compare(settings.completed(TABLE_3["gen"]), jets)
    many = jets.take(np.random.default_rng(0).integers(len(jets), size=PAPER_JETS))
    compare(Lstm().completed(TABLE_3["gen"]), many)


if __name__ == "__main__":
    main()
