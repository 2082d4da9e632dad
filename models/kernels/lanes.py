"""Small matrix products, on many jets at once.

Each jet of a block has a *lane*. A *row* holds one quantity for all lanes, and the rows lie one
after another in a flat array. The innermost loops run over lanes, so the compiler turns them into
vector instructions.
"""

import numpy as np

from ...core.arrays import Array
from ...core.compiled import compiled

LANES = 128  # The jets in a block.
TILE = 4  # The products below are written out for tiles of 4 by 4 weights.

f32 = np.float32  # A bare 1.0 would make numba work in double precision, at half the speed.
Four = tuple[f32, f32, f32, f32]

# "contract" allows fused multiply-adds, and "reassoc" lets a sum over lanes be taken in parts.
fused_kernel = compiled(fastmath={"contract"})
_summing_kernel = compiled(fastmath={"contract", "reassoc"})


@fused_kernel
def add_product(matrix: Array, rows: Array, out: Array) -> None:
    """Add `matrix @ rows` to `out`. At these sizes, `np.dot` is slower."""
    for out_tile in range(len(out) // (TILE * LANES)):
        for tile in range(len(rows) // (TILE * LANES)):
            i, j = TILE * out_tile, TILE * tile
            # The tile is written out, so that its weights stay in registers for all lanes.
            w0, w1 = _four_weights(matrix, i, j), _four_weights(matrix, i + 1, j)
            w2, w3 = _four_weights(matrix, i + 2, j), _four_weights(matrix, i + 3, j)
            for lane in range(LANES):
                values = _four_rows(rows, j, lane)
                out[index(i, lane)] = _add_dot(out[index(i, lane)], w0, values)
                out[index(i + 1, lane)] = _add_dot(out[index(i + 1, lane)], w1, values)
                out[index(i + 2, lane)] = _add_dot(out[index(i + 2, lane)], w2, values)
                out[index(i + 3, lane)] = _add_dot(out[index(i + 3, lane)], w3, values)


@_summing_kernel
def add_row_products(left: Array, right: Array, matrix: Array) -> None:
    """Add `left @ right.T` to `matrix`, where both are rows, so that the sum is over lanes."""
    for left_tile in range(len(left) // (TILE * LANES)):
        for right_tile in range(len(right) // (TILE * LANES)):
            i, j = TILE * left_tile, TILE * right_tile
            s0 = s1 = s2 = s3 = (f32(0), f32(0), f32(0), f32(0))
            for lane in range(LANES):
                values = _four_rows(right, j, lane)
                s0 = _add_scaled(s0, left[index(i, lane)], values)
                s1 = _add_scaled(s1, left[index(i + 1, lane)], values)
                s2 = _add_scaled(s2, left[index(i + 2, lane)], values)
                s3 = _add_scaled(s3, left[index(i + 3, lane)], values)
            for k in range(TILE):
                matrix[i, j + k] += s0[k]
                matrix[i + 1, j + k] += s1[k]
                matrix[i + 2, j + k] += s2[k]
                matrix[i + 3, j + k] += s3[k]


@_summing_kernel
def add_row_sums(rows: Array, sums: Array) -> None:
    """Add each row's sum over lanes to `sums`."""
    for row in range(len(sums)):
        total = f32(0)
        for lane in range(LANES):
            total += rows[index(row, lane)]
        sums[row] += total


@fused_kernel
def _four_weights(matrix: Array, i: int, j: int) -> Four:
    return matrix[i, j], matrix[i, j + 1], matrix[i, j + 2], matrix[i, j + 3]


@fused_kernel
def _four_rows(rows: Array, j: int, lane: int) -> Four:
    return (
        rows[index(j, lane)],
        rows[index(j + 1, lane)],
        rows[index(j + 2, lane)],
        rows[index(j + 3, lane)],
    )


@fused_kernel
def _add_dot(total: f32, a: Four, b: Four) -> f32:
    return total + a[0] * b[0] + a[1] * b[1] + a[2] * b[2] + a[3] * b[3]


@_summing_kernel
def _add_scaled(sums: Four, factor: f32, values: Four) -> Four:
    return (
        sums[0] + factor * values[0],
        sums[1] + factor * values[1],
        sums[2] + factor * values[2],
        sums[3] + factor * values[3],
    )


@fused_kernel
def multiply(values: Array, factors: Array, out: Array) -> None:
    for k in range(len(values)):
        out[k] = values[k] * factors[k]


@fused_kernel
def index(row: int, lane: int) -> np.uint64:
    """Return a lane's index in a flat array of rows."""
    return np.uint64(row * LANES + lane)  # Unsigned, so numba need not allow for negative indices.


@fused_kernel
def whole_tiles(count: int) -> int:
    """Round `count` up to a multiple of TILE."""
    return (count + TILE - 1) // TILE * TILE


@fused_kernel
def zero_rows(layers: int, steps: int, rows: int) -> Array:
    """Return zeros that start on a 64-byte cache line, so that no vector straddles two lines."""
    size = layers * steps * rows * LANES
    memory = np.zeros(size + 16, f32)
    start = -np.int64(memory.ctypes.data) % 64 // memory.itemsize
    return memory[start : start + size].reshape(layers, steps, rows * LANES)
