"""The compiled LSTM must behave as torch's `nn.LSTM` does."""

import math

import pytest
import torch
from hypothesis import example, given
from hypothesis import strategies as st

from jetquench.core.learning import TABLE_3, Lstm
from jetquench.models.fused_lstm import last_output
from jetquench.models.kernels.lanes import LANES
from jetquench.models.lstm import LstmNetwork

LONGEST = 9


def seeded_lstm(features=4, units=6, layers=2, dropout=0.0):
    torch.manual_seed(units)
    return torch.nn.LSTM(features, units, layers, batch_first=True, dropout=dropout)


def random_jets(count, features=4):
    steps = 3 * torch.randn(count, LONGEST, features)
    return steps.requires_grad_(), torch.randint(LONGEST + 1, (count,))


def torch_last_output(lstm, steps, lengths):
    return lstm(steps)[0][torch.arange(len(lengths)), lengths - 1] * (lengths > 0)[:, None]


@given(st.integers(1, 9), st.integers(1, 21), st.integers(1, 4), st.integers(1, 3 * LANES))
@example(features=4, units=14, layers=2, count=LANES)
@example(features=4, units=20, layers=4, count=2 * LANES + 1)
def test_outputs_and_all_gradients_equal_torchs(features, units, layers, count):
    lstm = seeded_lstm(features, units, layers)
    steps, lengths = random_jets(count, features)
    d_last = torch.randn(count, units)
    found, expected = last_output(lstm, steps, lengths), torch_last_output(lstm, steps, lengths)
    torch.testing.assert_close(found, expected, atol=2e-6, rtol=1e-5)
    d_steps, *d_weights = torch.autograd.grad(found, [steps, *lstm.parameters()], d_last)
    torchs = torch.autograd.grad(expected, [steps, *lstm.parameters()], d_last)
    torch.testing.assert_close(d_steps, torchs[0], atol=2e-6, rtol=1e-4)
    torch.testing.assert_close(d_weights, torchs[1:], atol=1e-4, rtol=1e-4)


@given(st.integers(1, 4), st.integers(1, 20))
def test_the_network_gives_the_same_logits_and_input_gradients_either_way(layers, units):
    torch.manual_seed(units)
    network = LstmNetwork(Lstm(layers=layers, fc1=units).completed(TABLE_3["gen"])).eval()
    network.scale.mean.fill_(0.5)
    network.scale.width.fill_(0.3)
    real = torch.arange(LONGEST) < torch.randint(LONGEST + 1, (50, 1))
    sequence = ((0.01 + torch.rand(50, LONGEST, 4)) * real[..., None]).requires_grad_()
    results = []
    for network.fused in (True, False):
        logits = network(sequence)
        results.append((logits, *torch.autograd.grad(logits.sum(), sequence)))
    torch.testing.assert_close(*results, atol=1e-6, rtol=1e-4)


def test_a_network_in_double_precision_works():
    network = LstmNetwork(Lstm().completed(TABLE_3["gen"])).eval()
    sequence = 0.01 + torch.rand(5, 3, 4)
    expected = network(sequence).double()
    torch.testing.assert_close(network.double()(sequence.double()), expected, atol=1e-6, rtol=0)


def test_saturated_gates_equal_torchs():
    lstm = seeded_lstm()
    steps, lengths = 1e12 * torch.randn(50, LONGEST, 4), torch.full((50,), LONGEST)
    expected = torch_last_output(lstm, steps, lengths)
    torch.testing.assert_close(last_output(lstm, steps, lengths), expected)


def test_a_jet_that_is_not_a_number_spoils_only_its_own_output():
    lstm = seeded_lstm(features=3, units=5)
    steps, lengths = torch.randn(3 * LANES, LONGEST, 3), torch.full((3 * LANES,), LONGEST)
    steps[LANES, 2] = math.nan
    spoiled = last_output(lstm, steps, lengths).isnan().any(1)
    assert spoiled.nonzero().flatten().tolist() == [LANES]


def test_what_the_padding_holds_does_not_matter():
    lstm = seeded_lstm()
    steps, lengths = random_jets(50)
    padding = torch.arange(LONGEST) >= lengths[:, None]
    gradients = [
        torch.autograd.grad(last_output(lstm, padded, lengths).sum(), [steps, *lstm.parameters()])
        for padded in (steps, steps.masked_fill(padding[..., None], math.nan))
    ]
    torch.testing.assert_close(*gradients, atol=0, rtol=0)


@pytest.mark.parametrize(("count", "longest"), [(0, 3), (5, 3), (5, 0)])
def test_jets_without_steps_give_zeros(count, longest):
    lstm = seeded_lstm()
    output = last_output(lstm, torch.randn(count, longest, 4), torch.zeros(count, dtype=int))
    assert torch.equal(output, torch.zeros(count, 6))
    output.sum().backward()
    assert not any(parameter.grad.any() for parameter in lstm.parameters())


@pytest.mark.parametrize(
    ("features", "lengths", "message"),
    [
        (5, [1, 1], "4 features"),
        (4, [1, 1, 1], "one length"),
        (4, [1, 4], "between 0 and 3"),
        (4, [-1, 1], "between 0 and 3"),
    ],
)
def test_shapes_that_do_not_fit_are_refused(features, lengths, message):
    with pytest.raises(ValueError, match=message):
        last_output(seeded_lstm(), torch.randn(2, 3, features), torch.tensor(lengths))


def test_dropout_gives_torchs_mean_and_spread_and_only_in_training():
    lstm = seeded_lstm(layers=3, dropout=0.3)
    steps, lengths = torch.randn(1, 3, 4).repeat(8000, 1, 1), torch.full((8000,), 3)
    found, expected = last_output(lstm, steps, lengths), torch_last_output(lstm, steps, lengths)
    torch.testing.assert_close(found.mean(0), expected.mean(0), atol=1e-3, rtol=0)
    torch.testing.assert_close(found.std(0), expected.std(0), atol=0, rtol=0.05)
    # Each jet, and each call, has masks of its own.
    assert len(found.unique(dim=0)) > 0.99 * len(found)
    assert not torch.equal(found, last_output(lstm, steps, lengths))
    lstm.eval()
    expected = torch_last_output(lstm, steps, lengths)
    torch.testing.assert_close(last_output(lstm, steps, lengths), expected)


def test_gradients_with_dropout_equal_finite_differences():
    lstm = seeded_lstm(layers=3, dropout=0.3)
    steps, lengths = random_jets(2 * LANES)

    def loss():
        torch.manual_seed(0)  # The same masks each time.
        return last_output(lstm, steps, lengths).double().sum()

    for tensor in (steps, lstm.weight_ih_l0, lstm.weight_hh_l1):
        [gradient] = torch.autograd.grad(loss(), tensor)
        shift = 0.01 * gradient / gradient.norm()
        with torch.no_grad():
            tensor += shift
            above = loss()
            tensor -= 2 * shift
            slope = (above - loss()) / 0.02
        assert float(slope) == pytest.approx(float(gradient.norm()), rel=0.01)
