"""A network that only remembers the jets that it has met shows which network scored which jet."""

import numpy as np
import pytest
from helpers import DATA, rows, small_analysis

from jetquench.jobs import predict

MEMORY = """
import torch

class Memory(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.unused = torch.nn.Parameter(torch.zeros(1))
        self.register_buffer("met", torch.zeros(2000))

    def forward(self, jet):
        known = torch.isin(jet[:, 0], self.met)
        self.met.copy_(torch.cat([jet[:, 0], self.met])[:2000])
        return 40 * known.float() - 20 + 0 * self.unused
"""


@pytest.mark.filterwarnings("ignore:Jets outside")
def test_no_jet_is_scored_by_a_network_that_trained_or_validated_on_it(tmp_path, run, scheduler):
    (tmp_path / "memory.py").write_text(MEMORY)
    config = small_analysis(
        tmp_path,
        models="memory",
        custom_models={"memory": {"network": "memory.py:Memory", "epochs": 1}},
        training={"folds": 4, "networks": 2, "validation_share": 0.3},
    )
    out = run(config, until="train").output
    scores = rows(out / "scores")
    assert len(scores) > 150
    np.testing.assert_allclose(scores["score"], 0, atol=1e-6)
    # The memory works: three of the four networks know each jet of the learning set.
    again = predict(out, DATA / "vacuum.parquet", cluster=scheduler).to_pylist()
    known = [jet["score"] for jet in again if 200 < (jet["photon_pt"] or 0) < 300]
    assert len(known) > 60
    np.testing.assert_allclose(known, 0.75, atol=1e-6)
