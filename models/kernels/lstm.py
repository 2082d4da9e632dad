"""The forward and backward passes of the LSTM.

The jets are sorted by length and taken in blocks, so that hardly any padding is computed and a
block's numbers stay in the CPU's cache. `lanes.py` says how a block is laid out.

A name that starts with `d_` is the derivative of the loss with respect to that quantity.
"""

from typing import NamedTuple

import numpy as np

from ...core.arrays import Array
from .lanes import (
    LANES,
    add_product,
    add_row_products,
    add_row_sums,
    f32,
    fused_kernel,
    index,
    multiply,
    whole_tiles,
    zero_rows,
)


class Batch(NamedTuple):
    """The jets of one call, and what decides their dropout masks."""

    steps: Array  # (jet, step, feature)
    lengths: Array
    order: Array  # The jets' indices, longest first.
    dropout: float
    seed: int


class Weights(NamedTuple):
    """The parameters of all layers, or their gradients."""

    # (layer, gate, input). A layer's inputs are the values from below, then its own last output.
    matrices: Array
    biases: Array  # (layer, gate)


class _States(NamedTuple):
    """What the forward pass works out for one block. Each array is (layer, step, rows)."""

    inputs: Array  # A step writes its output into the next step's inputs.
    gates: Array
    cells: Array  # The cell states before each step.
    masks: Array  # Dropout's factors on the outputs that go to the layer above.


class _Gradients(NamedTuple):
    """What the backward pass works out for one block, one layer at a time."""

    inputs: Array  # For the current step only.
    cells: Array  # For the current step only.
    # (step, rows). A layer finds its outputs' gradients here, and leaves those for the one below.
    between_layers: Array
    weights: Weights  # These add up over all blocks.


@fused_kernel
def forward_pass(batch: Batch, weights: Weights) -> Array:
    """Return each jet's last output, as (jet, unit)."""
    top, units = len(weights.biases) - 1, _units(weights)
    first_row = _rows_from_below(batch, weights, top)
    states = _new_states(batch, weights)
    last = np.empty((len(batch.order), units), f32)
    for start in range(0, len(batch.order), LANES):
        _forward_block(batch, weights, states, start)
        for lane, jet in enumerate(batch.order[start : start + LANES]):
            for unit in range(units):
                last[jet, unit] = states.inputs[
                    top, batch.lengths[jet], index(first_row + unit, lane)
                ]
    return last


@fused_kernel
def backward_pass(batch: Batch, weights: Weights, d_last: Array, d_steps: Array) -> Weights:
    """Return the weights' gradients, and fill `d_steps` unless it is empty."""
    layers, _, columns = weights.matrices.shape
    _, longest, features = batch.steps.shape
    units = _units(weights)
    states = _new_states(batch, weights)
    gradients = _Gradients(
        inputs=zero_rows(1, 1, columns)[0, 0],
        cells=zero_rows(1, 1, units)[0, 0],
        between_layers=zero_rows(1, longest, max(features, units))[0],
        weights=Weights(np.zeros_like(weights.matrices), np.zeros_like(weights.biases)),
    )
    between = gradients.between_layers
    for start in range(0, len(batch.order), LANES):
        # Working the states out again saves keeping those of all blocks in memory.
        length = _forward_block(batch, weights, states, start)
        jets = batch.order[start : start + LANES]

        # The loss depends on each jet's last step alone, so padding gets a gradient of zero.
        between[:length].fill(0)
        for lane, jet in enumerate(jets):
            if batch.lengths[jet] > 0:
                for unit in range(units):
                    between[batch.lengths[jet] - 1, index(unit, lane)] = d_last[jet, unit]

        for layer in range(layers - 1, -1, -1):
            _backward_layer(batch, weights, states, gradients, layer, length)

        if len(d_steps) > 0:
            for lane, jet in enumerate(jets):
                for step in range(batch.lengths[jet]):
                    for feature in range(features):
                        d_steps[jet, step, feature] = between[step, index(feature, lane)]
    return gradients.weights


@fused_kernel
def _forward_block(batch: Batch, weights: Weights, states: _States, start: int) -> int:
    """Fill `states` for the block that begins at `start`, and return its longest jet's length."""
    jets = batch.order[start : start + LANES]
    length, features = batch.lengths[jets[0]], batch.steps.shape[2]
    layers, units = len(weights.biases), _units(weights)
    for step in range(length):
        states.inputs[0, step, : features * LANES].fill(0)
    for lane, jet in enumerate(jets):
        for step in range(batch.lengths[jet]):
            for feature in range(features):
                states.inputs[0, step, index(feature, lane)] = batch.steps[jet, step, feature]

    for layer in range(layers):
        below = _rows_from_below(batch, weights, layer)
        for step in range(length):
            gates = states.gates[layer, step]
            for row in range(4 * units):
                bias = weights.biases[layer, row]
                for lane in range(LANES):
                    gates[index(row, lane)] = bias
            inputs = states.inputs[layer, step, : _used_rows(below, units, step) * LANES]
            add_product(weights.matrices[layer], inputs, gates)

            output = states.inputs[layer, step + 1, below * LANES : (below + units) * LANES]
            _cell_forward(gates, states.cells[layer, step], states.cells[layer, step + 1], output)

            if layer + 1 < layers:
                mask = states.masks[layer, step]
                if batch.dropout > 0:
                    place = (start * layers + layer) * batch.steps.shape[1] + step
                    _draw_mask(mask, batch.dropout, (batch.seed << 32) + place)
                multiply(output, mask, states.inputs[layer + 1, step])
    return length


@fused_kernel
def _backward_layer(
    batch: Batch,
    weights: Weights,
    states: _States,
    gradients: _Gradients,
    layer: int,
    length: int,
) -> None:
    """Take the gradients back through one layer, from the block's last step to its first."""
    below, units = _rows_from_below(batch, weights, layer), _units(weights)
    d_inputs = gradients.inputs
    d_inputs.fill(0)
    gradients.cells.fill(0)
    for step in range(length - 1, -1, -1):
        # A step's output went both to the next step and to the layer above.
        d_output, d_between = d_inputs[below * LANES :], gradients.between_layers[step]
        for k in range(units * LANES):
            d_output[k] += d_between[k]
        d_gates, cells = states.gates[layer, step], states.cells[layer]
        _cell_backward(d_gates, cells[step], cells[step + 1], d_output, gradients.cells)

        used = _used_rows(below, units, step) * LANES
        add_row_sums(d_gates, gradients.weights.biases[layer])
        add_row_products(
            d_gates, states.inputs[layer, step, :used], gradients.weights.matrices[layer]
        )
        d_inputs.fill(0)
        add_product(weights.matrices[layer].T, d_gates, d_inputs[:used])

        if layer > 0:
            multiply(d_inputs[: below * LANES], states.masks[layer - 1, step], d_between)
        else:
            for k in range(below * LANES):
                d_between[k] = d_inputs[k]


@fused_kernel
def _cell_forward(gates: Array, old_cell: Array, cell: Array, output: Array) -> None:
    """Apply the gates' activations in place, and fill `cell` and `output`."""
    size = len(cell)
    input_gate, forget_gate, candidate, output_gate = _split_gates(gates)
    for gate in (input_gate, forget_gate, output_gate):
        for k in range(size):
            gate[k] = f32(0.5) + f32(0.5) * _tanh(f32(0.5) * gate[k])  # This is the sigmoid.
    for k in range(size):
        candidate[k] = _tanh(candidate[k])
    for k in range(size):
        cell[k] = forget_gate[k] * old_cell[k] + input_gate[k] * candidate[k]
    for k in range(size):
        output[k] = output_gate[k] * _tanh(cell[k])


@fused_kernel
def _cell_backward(
    gates: Array, old_cell: Array, cell: Array, d_output: Array, d_cell: Array
) -> None:
    """Replace each gate by the gradient of its argument, and `d_cell` by that of `old_cell`."""
    size, one = len(cell), f32(1)
    input_gate, forget_gate, candidate, output_gate = _split_gates(gates)
    # The derivative of a sigmoid s is s (1 - s), and that of a tanh t is 1 - t².
    for k in range(size):
        tanh_cell = _tanh(cell[k])
        d_tanh_cell = d_output[k] * output_gate[k]
        d_cell[k] += d_tanh_cell * (one - tanh_cell * tanh_cell)
        output_gate[k] = d_tanh_cell * tanh_cell * (one - output_gate[k])
    for k in range(size):
        d_candidate = d_cell[k] * input_gate[k]
        input_gate[k] = d_candidate * candidate[k] * (one - input_gate[k])
        candidate[k] = d_candidate * (one - candidate[k] * candidate[k])
    for k in range(size):
        d_cell[k] *= forget_gate[k]
        forget_gate[k] = d_cell[k] * old_cell[k] * (one - forget_gate[k])


@fused_kernel
def _split_gates(gates: Array) -> tuple[Array, Array, Array, Array]:
    """Return the four kinds of gate, which torch stores one after another."""
    size = len(gates) // 4
    return gates[:size], gates[size : 2 * size], gates[2 * size : 3 * size], gates[3 * size :]


@fused_kernel
def _tanh(x: f32) -> f32:
    """Return tanh(x) to single precision. A call of `math.tanh` would not be vectorised."""
    # p / q is Lambert's continued fraction for tanh(x / 2). The last line doubles the argument.
    half = min(max(x, f32(-9)), f32(9)) * f32(0.5)
    square = half * half
    p = half * (f32(135135) + square * (f32(17325) + square * (f32(378) + square)))
    q = f32(135135) + square * (f32(62370) + square * (f32(3150) + square * f32(28)))
    return f32(2) * p * q / (p * p + q * q)


@fused_kernel
def _draw_mask(mask: Array, dropout: float, key: int) -> None:
    """Fill `mask` with dropout's factors. They are hashes of `key`, so both passes get the same."""
    u32 = np.uint32
    start = u32(np.uint64(key) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(32))
    threshold, scale = u32(dropout * 2.0**32), f32(1 / (1 - dropout))
    for k in range(len(mask)):
        mixed = u32(u32(start + u32(k)) * u32(0x85EBCA6B))
        mixed = u32(u32(mixed ^ (mixed >> u32(15))) * u32(0xC2B2AE35))
        mixed = u32(u32(mixed ^ (mixed >> u32(13))) * u32(0x85EBCA6B))
        mask[k] = scale if mixed >= threshold else f32(0)


@fused_kernel
def _units(weights: Weights) -> int:
    return weights.biases.shape[1] // 4


@fused_kernel
def _rows_from_below(batch: Batch, weights: Weights, layer: int) -> int:
    """Return how many of a layer's inputs are the jet's features, or the lower layer's outputs."""
    return batch.steps.shape[2] if layer == 0 else _units(weights)


@fused_kernel
def _used_rows(below: int, units: int, step: int) -> int:
    """Return how many input rows count at a step. The first step has no earlier output to use."""
    return whole_tiles(below + units if step > 0 else below)


@fused_kernel
def _new_states(batch: Batch, weights: Weights) -> _States:
    layers, gates, columns = weights.matrices.shape
    longest, units = batch.steps.shape[1], _units(weights)
    masks = zero_rows(layers - 1, longest, units)
    masks.fill(1)
    return _States(
        inputs=zero_rows(layers, longest + 1, columns),
        gates=zero_rows(layers, longest, gates),
        cells=zero_rows(layers, longest + 1, units),
        masks=masks,
    )
