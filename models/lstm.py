"""The paper's classifier: an LSTM that reads a jet's splittings, then two dense layers."""

import torch
from torch import Tensor, nn

from ..core.learning import Lstm
from ..core.schema import STEP
from .fused_lstm import last_output
from .scaling import Standardise


class LstmNetwork(nn.Module):
    """Tells medium jets from vacuum jets by their sequences of splittings.

    On a CPU, the LSTM runs through the compiled code in `fused_lstm`. Set `fused = False` to use
    torch's own `nn.LSTM` on the same weights, as ONNX export and second derivatives need.
    """

    def __init__(self, settings: Lstm) -> None:
        super().__init__()
        assert settings.layers
        assert settings.fc1
        assert settings.fc2
        dropout = settings.dropout if settings.layers > 1 else 0.0
        self.scale = Standardise(len(STEP))
        self.lstm = nn.LSTM(
            len(STEP), settings.fc1, settings.layers, batch_first=True, dropout=dropout
        )
        dense, output = nn.Linear(settings.fc1, settings.fc2), nn.Linear(settings.fc2, 2)
        self.head = nn.Sequential(dense, nn.ReLU(), output)
        # A jet that switches all of the few ReLUs off gives no gradient. So the ReLUs start in
        # pairs with opposite weights, of which at least one is on, and neither class is favoured.
        with torch.no_grad():
            pairs = settings.fc2 // 2
            dense.weight[pairs : 2 * pairs] = -dense.weight[:pairs]
            dense.bias.fill_(0.3)
            output.weight[:, pairs : 2 * pairs] = -output.weight[:, :pairs]
            output.bias.zero_()
        self.fused = True

    def forward(self, sequence: Tensor) -> Tensor:
        """Return a logit for each jet. Its sigmoid is the medium output of the paper's softmax.

        `sequence` is (jet, step, feature), padded with zeros after each jet's last splitting.
        """
        real = sequence[..., 0] > 0  # A real splitting has z > 0.
        steps, lengths = self.scale(sequence, real), real.sum(1)
        if self.fused and steps.is_cpu and steps.dtype == torch.float32:
            last = last_output(self.lstm, steps, lengths)
        else:
            is_last = torch.arange(1, steps.shape[1] + 1, device=steps.device) == lengths[:, None]
            last = (self.lstm(steps)[0] * is_last[..., None]).sum(1)
        vacuum, medium = self.head(last).unbind(1)
        return medium - vacuum
