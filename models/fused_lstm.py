"""`nn.LSTM`'s arithmetic on its own weights, compiled for narrow networks on a CPU.

With 8 to 20 units, torch spends most of its time on padding and on moving intermediate results
through memory. `benchmarks/plain_lstm.py` measures what the compiled passes gain over plain torch.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.autograd.function import once_differentiable

from .kernels.lanes import whole_tiles
from .kernels.lstm import Batch, Weights, backward_pass, forward_pass


def last_output(lstm: nn.LSTM, steps: Tensor, lengths: Tensor) -> Tensor:
    """Return the top layer's output at each jet's last step, or zeros for a jet with no steps.

    `steps` is a padded float32 tensor of (jet, step, feature), and `lengths` counts each jet's real
    steps. Gradients reach both `steps` and the parameters of `lstm`, which must have biases, one
    direction and no projection.
    """
    # The kernels do not check their indices.
    if steps.shape[2:] != (lstm.input_size,) or lengths.shape != steps.shape[:1]:
        raise ValueError(f"expected one length and {lstm.input_size} features for each jet")
    if len(lengths) and not 0 <= lengths.min() <= lengths.max() <= steps.shape[1]:
        raise ValueError(f"lengths must be between 0 and {steps.shape[1]}")

    # Columns of zeros give all layers one shape, which is a whole number of tiles.
    units = lstm.hidden_size
    columns = whole_tiles(max(lstm.input_size, units) + units)
    matrices, biases = [], []
    for input_weight, hidden_weight, input_bias, hidden_bias in lstm.all_weights:
        zeros = input_weight.new_zeros(4 * units, columns - input_weight.shape[1] - units)
        matrices.append(torch.cat([input_weight, hidden_weight, zeros], dim=1))
        biases.append(input_bias + hidden_bias)
    dropout = float(lstm.dropout) if lstm.training else 0.0
    return _LastOutput.apply(steps, torch.stack(matrices), torch.stack(biases), lengths, dropout)


class _LastOutput(torch.autograd.Function):
    """Connects the two compiled passes to torch's automatic differentiation."""

    @staticmethod
    def forward(
        ctx: Any, steps: Tensor, matrices: Tensor, biases: Tensor, lengths: Tensor, dropout: float
    ) -> Tensor:
        seed = int(torch.randint(1 << 31, ())) if dropout else 0
        counts = lengths.numpy().astype(np.int64)
        # NumPy sorts small integer types much faster.
        small = counts.astype(np.min_scalar_type(steps.shape[1]))
        order = np.argsort(small, kind="stable")[::-1].copy()
        ctx.save_for_backward(steps)
        ctx.batch = Batch(steps.contiguous().numpy(), counts, order, dropout, seed)
        ctx.weights = Weights(matrices.numpy(), biases.numpy())
        return torch.from_numpy(forward_pass(ctx.batch, ctx.weights))

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_last: Tensor) -> tuple[Tensor | None, ...]:
        [steps] = ctx.saved_tensors  # torch raises an error here if they were changed meanwhile.
        wanted = ctx.needs_input_grad[0]
        d_steps = torch.zeros(steps.shape if wanted else (0, 0, 0), dtype=torch.float32)
        d_weights = backward_pass(
            ctx.batch, ctx.weights, d_last.contiguous().numpy(), d_steps.numpy()
        )
        return d_steps if wanted else None, *map(torch.from_numpy, d_weights), None, None
