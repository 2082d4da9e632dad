import numpy as np
import onnxruntime
import pytest
import torch

from jetquench.core.errors import InputError
from jetquench.core.learning import TABLE_3, Lstm, Particles
from jetquench.inference import metrics
from jetquench.models import networks, search
from jetquench.models.data import INPUTS, JetDataset
from jetquench.models.export import export_onnx
from jetquench.models.scaling import measure_scales
from jetquench.models.training import fit, split

LSTM = Lstm().completed(TABLE_3["reco"])
NETWORKS = pytest.mark.parametrize(
    "settings",
    [LSTM, Particles(), Particles(inside_only=True)],
    ids=["lstm", "particles", "inside"],
)


@pytest.fixture(scope="module")
def jets(demo):
    return JetDataset.read(sorted(demo.glob("sequences/reco/*")), INPUTS, "learning").in_order()


def prepared(settings, jets):
    network = networks.build(settings)
    jets = JetDataset(
        jets.columns, {name: jets.inputs[name] for name in networks.inputs_of(network)}
    )
    measure_scales(network, jets.batch(np.arange(500)))
    return network, jets


@NETWORKS
def test_a_score_depends_on_neither_padding_nor_neighbours(settings, jets):
    network, jets = prepared(settings, jets)
    rows = np.argsort(np.diff(next(iter(jets.inputs.values()))[0])[:, 0])[[0, 1, 500, -1]]
    alone = [networks.scores(network, jets.take(np.array([row])))[0] for row in rows]
    np.testing.assert_allclose(networks.scores(network, jets)[rows], alone, atol=1e-6)


def test_the_particle_network_ignores_order_and_mirroring(jets):
    network, jets = prepared(Particles(), jets)
    batch = jets.batch(np.arange(50))
    mirrored = batch | {
        "particles": batch["particles"].flip(1) * torch.tensor([1, -1, -1, 1, 1, 1]),
        "jet": batch["jet"] * torch.tensor([1, -1, 1, 1]),
    }
    torch.testing.assert_close(network(**mirrored), network(**batch))


@NETWORKS
def test_onnxruntime_gives_torchs_scores(settings, jets, tmp_path):
    (first, _), (second, jets) = prepared(settings, jets), prepared(settings, jets)
    expected = (networks.scores(first, jets) + networks.scores(second, jets)) / 2
    export_onnx([first, second], tmp_path / "model.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    for rows in (np.arange(700), np.array([3])):
        [found] = session.run(
            None, {name: tensor.numpy() for name, tensor in jets.batch(rows).items()}
        )
        np.testing.assert_allclose(found, expected[rows], atol=1e-5)


def test_no_event_is_on_two_sides_of_a_split(jets):
    training, validation = split(jets, 2, 0.1, seed=0)
    held_out = set(jets["event_id"][jets["fold"] == 2])
    parts = [set(training["event_id"]), set(validation["event_id"]), held_out]
    assert sum(map(len, parts)) == len(set().union(*parts)) == len(jets)
    with pytest.raises(InputError, match="Too few jets"):
        split(jets.take(np.arange(4)), 0, 0.1, seed=0)


@pytest.mark.parametrize("seed", range(4))
def test_the_lstm_learns_from_any_start(jets, seed):
    torch.manual_seed(seed)
    network, own = prepared(LSTM, jets)
    fit(network, LSTM, *split(own, 0, 0.1, seed))
    scores = networks.scores(network, own)
    assert metrics.auc(scores, own["label"].astype(int), own["weight"])[0] > 0.7
    assert len(np.unique(scores)) > 0.9 * len(scores)


def test_matching_pt_in_training_weakens_the_pt_meter(jets):
    def pt_correlation(match_pt):
        torch.manual_seed(0)
        settings = Particles(epochs=6)
        network, own = prepared(settings, jets)
        fit(network, settings, *split(own, 0, 0.2, seed=0), match_pt)
        scores = networks.scores(network, own)
        assert metrics.auc(scores, own["label"].astype(int), own["weight"])[0] > 0.6
        return abs(np.corrcoef(scores, own["pt"])[0, 1])

    assert pt_correlation(True) < 0.5 * pt_correlation(False)


def test_the_search_stays_in_the_papers_space_and_learns():
    history = []
    for _ in range(10):
        history += [
            (point, abs(point["decay"] - 0.98)) for point in search.propose(history, 5, seed=3)
        ]
    points, losses = zip(*history, strict=True)
    for name, (low, high, step) in search.WHOLE.items():
        assert {point[name] for point in points} == set(range(low, high + 1, step))
    assert len({point["learning_rate"] for point in points}) == 50
    assert np.mean(losses[20:]) < 0.75 * 0.036  # What random points give.
    assert search.propose(history[:30], 5, seed=3) == list(points[30:35])
