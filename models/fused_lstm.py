"""`nn.LSTM`'s arithmetic, on its own weights, compiled for narrow networks on a CPU.

Jets are sorted by length and taken in blocks, one jet to a vector lane, so that hardly any padding
is computed and a block's states stay in the cache. The backward pass works a block's states out
again, which costs less than keeping them in memory.
"""

from typing import Any

import numba
import numpy as np
import torch
from torch import Tensor, nn

from ..core.kinematics import Array
from .small_product import COLUMNS, multiply

LANES = 64
f32 = np.float32
_kernel: Any = numba.njit(cache=True, nogil=True, error_model="numpy", fastmath={"contract"})


def last_output(lstm: nn.LSTM, steps: Tensor, lengths: Tensor) -> Tensor:
    """The top layer's output at each jet's own last step, and zero for a jet with none."""
    # A layer is one matrix on (input, own output, 1).
    layers = [
        torch.cat([inputs, hidden, (bias + other_bias)[:, None]], dim=1)
        for inputs, hidden, bias, other_bias in lstm.all_weights
    ]
    dropout = lstm.dropout if lstm.training else 0.0
    seed = int(torch.randint(1 << 31, ())) if dropout else 0
    order = np.argsort(-lengths.numpy().astype(np.int16), kind="stable")
    return _LastOutput.apply(
        (steps.contiguous().numpy(), lengths.numpy(), order, dropout, seed), *layers
    )


class _LastOutput(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, batch: tuple[Any, ...], *layers: Tensor) -> Tensor:
        ctx.batch, ctx.layers = batch, tuple(layer.detach().numpy() for layer in layers)
        return torch.from_numpy(_run(*batch, *_flat(ctx.layers), np.empty((0, 0), f32))[0])

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Any:
        _, padded = _run(*ctx.batch, *_flat(ctx.layers), gradient.contiguous().numpy())
        pairs = zip(padded, ctx.layers, strict=True)
        return None, *(torch.from_numpy(d[:, : layer.shape[1]]) for d, layer in pairs)


def _flat(layers: tuple[Array, ...]) -> tuple[Array, Array]:
    """The first layer and a stack of the rest, so that one compilation serves every depth."""
    gates = len(layers[0])
    return layers[0], np.array(layers[1:], f32).reshape(-1, gates, gates // 2 + 1)


@_kernel
def _run(
    steps: Array, lengths: Array, order: Array, dropout: float, seed: int,
    first: Array, rest: Array, d_last: Array,
) -> tuple[Array, Array]:  # fmt: skip
    """The outputs and, if the outputs' gradient `d_last` is given, the layers' gradients."""
    depth, units, (_, longest, features) = len(rest) + 1, len(first) // 4, steps.shape
    last = np.zeros((len(order), units), f32)
    # What each layer's matrix multiplies, at each step. Step t writes its output into step t + 1.
    given = np.zeros((depth, longest + 1, max(features, units) + units + 1, LANES), f32)
    gates = np.empty((depth, longest, 4 * units, LANES), f32)
    cells = np.zeros((depth, longest + 1, units * LANES), f32)
    kept = np.ones((depth, longest, units * LANES), f32)
    d_output = np.empty((longest, units * LANES), f32)
    d_given, d_cell = np.empty_like(given[0, 0]), np.empty_like(cells[0, 0])
    by_lane = np.zeros((LANES, _padded(given.shape[2])), f32)
    d_layers = np.zeros((depth, 4 * units, by_lane.shape[1]), f32)
    given[0, :, features + units], given[1:, :, 2 * units] = 1, 1

    for start in range(0, len(order), LANES):
        jets = order[start : start + LANES]
        length = lengths[jets[0]]
        for lane, jet in enumerate(jets):
            for t in range(length):
                for feature in range(features):
                    given[0, t, feature, lane] = steps[jet, t, feature]

        for layer in range(depth):
            matrix, width = (rest[layer - 1], units) if layer else (first, features)
            for t in range(length):
                multiply(matrix, given[layer, t, : width + units + 1], gates[layer, t], False)
                output = given[layer, t + 1, width : width + units].ravel()
                _step(gates[layer, t].ravel(), cells[layer, t], cells[layer, t + 1], output)
                if layer + 1 < depth:
                    if dropout:
                        _draw(kept[layer, t], dropout, seed + ((start * 64 + layer) * 4096 + t))
                    np.multiply(output, kept[layer, t], given[layer + 1, t, :units].ravel())
        top = units if depth > 1 else features
        for lane, jet in enumerate(jets):
            for unit in range(units):
                last[jet, unit] = given[depth - 1, lengths[jet], top + unit, lane]
        if not len(d_last):
            continue

        d_output[:length] = 0
        for lane, jet in enumerate(jets):
            for unit in range(units if lengths[jet] else 0):
                d_output[lengths[jet] - 1, unit * LANES + lane] = d_last[jet, unit]
        for layer in range(depth - 1, -1, -1):
            matrix, width = (rest[layer - 1], units) if layer else (first, features)
            columns = _padded(width + units + 1)
            d_given[:], d_cell[:] = 0, 0
            d_later = d_given[width : width + units].ravel()
            for t in range(length - 1, -1, -1):
                d_gates = gates[layer, t]
                _step_back(
                    d_gates.ravel(),
                    cells[layer, t],
                    cells[layer, t + 1],
                    d_output[t],
                    d_later,
                    d_cell,
                )
                _transpose(given[layer, t, : width + units + 1], by_lane)
                multiply(d_gates, by_lane[:, :columns], d_layers[layer, :, :columns], True)
                # Nothing comes before the first step.
                wanted = width + units if t else width * (layer > 0)
                multiply(matrix.T, d_gates, d_given[:wanted], False)
                if layer:
                    np.multiply(d_given[:units].ravel(), kept[layer - 1, t], d_output[t])
    return last, d_layers


@_kernel
def _padded(columns: int) -> int:
    return -(-columns // COLUMNS) * COLUMNS


@_kernel
def _transpose(rows: Array, out: Array) -> None:
    for lane in range(LANES):
        for row in range(len(rows)):
            out[lane, row] = rows[row, lane]


@_kernel
def _step(gates: Array, before: Array, cell: Array, output: Array) -> None:
    """Activates the gates in place. They are in torch's order: input, forget, new, output."""
    size = len(cell)
    for part in range(4):
        gate = gates[part * size : (part + 1) * size]
        # A sigmoid is a tanh of half the argument, halved and lifted.
        scale, lift = (f32(1), f32(0)) if part == 2 else (f32(0.5), f32(0.5))
        for k in range(size):
            gate[k] = lift + scale * _tanh(scale * gate[k])
    enter, forget, new, leave = gates[:size], gates[size:], gates[2 * size :], gates[3 * size :]
    for k in range(size):
        cell[k] = forget[k] * before[k] + enter[k] * new[k]
    for k in range(size):
        output[k] = leave[k] * _tanh(cell[k])


@_kernel
def _step_back(
    gates: Array, before: Array, cell: Array, d_output: Array, d_later: Array, d_cell: Array
) -> None:
    """Replaces the gates by their arguments' gradients, and `d_cell` by the previous step's."""
    size, one = len(cell), f32(1)
    enter, forget, new, leave = gates[:size], gates[size:], gates[2 * size :], gates[3 * size :]
    for k in range(size):
        squashed, d_hidden = _tanh(cell[k]), (d_output[k] + d_later[k]) * leave[k]
        d_cell[k] += d_hidden * (one - squashed * squashed)
        leave[k] = d_hidden * squashed * (one - leave[k])
    for k in range(size):
        passed = d_cell[k] * enter[k]
        enter[k], new[k] = passed * new[k] * (one - enter[k]), passed * (one - new[k] * new[k])
    for k in range(size):
        d_cell[k] *= forget[k]
        forget[k] = d_cell[k] * before[k] * (one - forget[k])


@_kernel
def _tanh(x: np.float32) -> np.float32:
    """Lambert's continued fraction at x / 2, then the doubling formula. Unlike libm's, it
    vectorises; it is as exact as single precision."""
    half = min(max(x, f32(-9)), f32(9)) * f32(0.5)
    square = half * half
    p = half * (f32(135135) + square * (f32(17325) + square * (f32(378) + square)))
    q = f32(135135) + square * (f32(62370) + square * (f32(3150) + square * f32(28)))
    return f32(2) * p * q / (p * p + q * q)


@_kernel
def _draw(kept: Array, dropout: float, place: int) -> None:
    """A dropout mask that follows from its place alone, so both passes get the same."""
    u32 = np.uint32
    start = u32(np.uint64(place) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(32))
    threshold, scale = u32(dropout * 2.0**32), f32(1 / (1 - dropout))
    for k in range(len(kept)):
        mixed = u32(u32(start + u32(k)) * u32(0x85EBCA6B))
        mixed = u32(u32(mixed ^ (mixed >> u32(15))) * u32(0xC2B2AE35))
        mixed = u32(u32(mixed ^ (mixed >> u32(13))) * u32(0x85EBCA6B))
        kept[k] = scale if mixed >= threshold else f32(0)
