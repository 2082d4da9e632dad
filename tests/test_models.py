import awkward as ak
import numpy as np
import onnxruntime
import pytest
import torch
from helpers import in_memory

from jetquench.core.arrays import with_columns
from jetquench.core.errors import InputError
from jetquench.core.learning import TABLE_3, Lstm, Particles
from jetquench.inference import metrics
from jetquench.models import blocks, networks, search, training
from jetquench.models.attribution import effects
from jetquench.models.data import INPUTS, JetDataset
from jetquench.models.description import describe
from jetquench.models.ensemble import Ensemble
from jetquench.models.examples import FoldData, Weighting
from jetquench.models.export import export_onnx
from jetquench.models.metadata import ModelMetadata
from jetquench.models.model import Model
from jetquench.models.scaling import measure_scales
from jetquench.models.targets import TARGETS
from jetquench.models.training import fit, on_one_thread

LSTM = Lstm().completed(TABLE_3["reco"])
NETWORKS = pytest.mark.parametrize(
    "settings",
    [LSTM, Particles(), Particles(inside_only=True)],
    ids=["lstm", "particles", "inside"],
)


@pytest.fixture(scope="module")
def files(demo):
    return sorted(demo.glob("sequences/reco/*"))


@pytest.fixture(scope="module")
def jets(files):
    return JetDataset.read(files, INPUTS, "learning").in_order()


def prepared(settings, jets):
    estimator = networks.build(settings).eval()
    jets = JetDataset(jets.columns, {name: jets.inputs[name] for name in estimator.inputs})
    measure_scales(estimator.network, jets.batch(np.arange(500)))
    return estimator, jets


def scores(estimator, jets):
    return Ensemble([[estimator]]).of(jets).scores[:, 0].numpy()


def fold_of(jets, fold=0, seed=0, **options):
    return FoldData([in_memory(jets)], fold, 0.15, seed, **options)


@NETWORKS
def test_a_score_depends_on_neither_padding_nor_neighbours(settings, jets):
    estimator, jets = prepared(settings, jets)
    ensemble = Ensemble([[estimator]]).in_double_precision()
    rows = np.argsort(next(iter(jets.inputs.values())).counts)[[0, 1, 500, -1]]
    alone = [ensemble.of(jets.take(np.array([row]))).scores.item() for row in rows]
    assert ensemble.of(jets).scores[rows, 0].tolist() == alone


def test_the_particle_network_ignores_order_and_mirroring(jets):
    estimator, jets = prepared(Particles(), jets)
    batch = jets.batch(np.arange(50))
    mirrored = batch | {
        "particles": batch["particles"].flip(1) * torch.tensor([1, -1, -1, 1, 1, 1]),
        "jet": batch["jet"] * torch.tensor([1, -1, 1, 1]),
    }
    torch.testing.assert_close(estimator(mirrored), estimator(batch))


def test_the_halos_expert_cannot_see_the_core(jets):
    estimator, jets = prepared(Particles(), jets)
    batch = jets.batch(np.arange(50))
    changed = {name: values.clone() for name, values in batch.items()}
    changed["particles"][changed["particles"][..., 1:3].norm(dim=2) < 0.25] = 0
    changed["excess"][:, :16] += 1
    changed["jet"][:, 2] *= 2
    before, after = (estimator.for_training(own)[0] for own in (batch, changed))
    torch.testing.assert_close(before[:, 1], after[:, 1])
    assert (before[:, 0] != after[:, 0]).all()


@NETWORKS
def test_onnxruntime_gives_torchs_results(settings, jets, files, tmp_path):
    ensemble = Ensemble([[prepared(settings, jets)[0] for _ in range(2)]], settings is LSTM)
    name, targets = ("lstm", []) if settings is LSTM else ("particles", ["energy_loss"])
    scored = with_columns(jets.columns, {"score": ensemble.of(jets).scores[:, 0].numpy()})
    described = describe(scored, name, 1, []) | {"targets": targets}
    described["training_range"]["pt"] = (150, 250)
    described |= describe(scored, "lstm", 1, []) | {"training_range": described["training_range"]}
    metadata = ModelMetadata(
        "any", "reco", {}, None, {n: INPUTS[n] for n in ensemble.inputs}, **described
    )
    rows = ak.from_parquet(files[0])
    expected, own = Model(metadata, ensemble)(rows), JetDataset.of(rows, [*ensemble.inputs, "jet"])
    assert 0.3 < ak.mean(ak.is_none(expected.vacuum_p)) < 0.7

    export_onnx(ensemble, metadata, tmp_path / "model.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    names = [output.name for output in session.get_outputs()]
    assert names == [name for name in expected.fields if name != "in_range"]
    for chosen in (np.arange(400), np.array([3])):
        inputs = {name: tensor.numpy() for name, tensor in own.batch(chosen).items()}
        for name, found in zip(names, session.run(None, inputs), strict=True):
            wanted = ak.fill_none(expected[name], np.nan).to_numpy()[chosen]
            np.testing.assert_allclose(found, wanted, atol=2e-3 if name == "vacuum_p" else 1e-5)
    if settings is LSTM:  # Its score needs the sequence alone.
        [found] = session.run(["score"], {"sequence": own.batch(np.arange(9))["sequence"].numpy()})
        np.testing.assert_allclose(found, expected.score[:9], atol=1e-5)


def test_no_event_is_on_two_sides_of_a_split(jets):
    parts = [set(jets["event_id"][examples.jets["row"]]) for examples in fold_of(jets, 2).parts(0)]
    parts.append(set(jets["event_id"][jets["fold"] == 2]))
    assert sum(map(len, parts)) == len(set().union(*parts)) == len(jets)
    with pytest.raises(InputError, match="Too few jets"):
        fold_of(jets.take(np.arange(4))).parts(0)


@pytest.mark.parametrize("piles", [16, 3, 2])
def test_blocks_hold_every_jet_once_whatever_the_files_order(
    files, jets, tmp_path, monkeypatch, piles
):
    monkeypatch.setitem(blocks.BLOCK_JETS, True, 700)

    def written(name, order):
        count = blocks.write_blocks(order, INPUTS, "learning", tmp_path / name)
        paths = sorted((tmp_path / name).iterdir())
        assert len(paths) == 2 * count
        monkeypatch.setattr(blocks, "MAX_PILES", piles)
        return [blocks.Block(*paths[2 * k : 2 * k + 2]).jets() for k in range(count)]

    first, second = written("first", files), written("second", files[::-1])
    assert len(first) == 4
    assert max(map(len, first)) < 1.15 * min(map(len, first))
    assert [own["event_id"].tolist() for own in first] == [
        own["event_id"].tolist() for own in second
    ]
    rows = np.arange(len(jets))
    torch.testing.assert_close(JetDataset.joined(first).in_order().batch(rows), jets.batch(rows))


@pytest.mark.parametrize(
    "settings", [LSTM.changed(epochs=3), Particles(epochs=3)], ids=["lstm", "particles"]
)
def test_a_stopped_training_goes_on_from_its_epoch(settings, jets, tmp_path, monkeypatch):
    monkeypatch.setattr(training, "CHECKPOINT_SECONDS", 0)
    train_epoch, epochs = training._train_epoch, []

    def trained(stop_at=None):
        def counted(*arguments):
            if arguments[-1] == stop_at:
                raise KeyboardInterrupt
            epochs.append(arguments[-1])
            return train_epoch(*arguments)

        monkeypatch.setattr(training, "_train_epoch", counted)
        with on_one_thread():
            estimator, own = prepared(settings, jets)
            halves = [in_memory(own.take(np.arange(k, 1200, 2))) for k in range(2)]
            targets = {} if isinstance(settings, Lstm) else TARGETS
            data = FoldData(halves, 0, 0.15, 0, targets=targets)
            return fit(estimator, settings, data, checkpoint=tmp_path / "state"), scores(
                estimator, own
            )

    with pytest.raises(KeyboardInterrupt):
        trained(stop_at=2)
    history, resumed = trained()
    assert epochs == [0, 1, 2]
    (tmp_path / "state").unlink()
    unbroken = trained()
    assert (history, resumed.tolist()) == (unbroken[0], unbroken[1].tolist())


@pytest.mark.parametrize("seed", range(4))
def test_the_lstm_learns_from_any_start(jets, seed):
    torch.manual_seed(seed)
    estimator, own = prepared(LSTM, jets)
    fit(estimator, LSTM, fold_of(own, seed=seed))
    found = scores(estimator, own)
    assert metrics.auc(found, own["label"].astype(int), own["weight"])[0] > 0.7
    assert len(np.unique(found)) > 0.9 * len(found)


def test_matching_pt_weakens_the_pt_meter_and_the_interval_covers(jets):
    def pt_correlation(match_pt):
        with on_one_thread():
            settings = Particles(epochs=6, batch_size=128)
            estimator, own = prepared(settings, jets)
            fit(
                estimator,
                settings,
                fold_of(own, weighting=Weighting(False, match_pt), targets=TARGETS),
            )
            opinion = Ensemble([[estimator]]).of(own)
        found = opinion.scores[:, 0].numpy()
        assert metrics.auc(found, own["label"].astype(int), own["weight"])[0] > 0.6
        unseen = (own["fold"] == 0) & (own["label"] == 1)
        (estimate, low, high), loss = (
            opinion.estimates.numpy()[unseen].T,
            (own["photon_pt"] - own["pt"])[unseen],
        )
        assert np.corrcoef(estimate, loss)[0, 1] > 0.7
        assert np.mean((low < loss) & (loss < high)) == pytest.approx(0.68, abs=0.13)
        return abs(np.corrcoef(found, own["pt"])[0, 1])

    assert pt_correlation(True) < 0.5 * pt_correlation(False)


def test_a_particles_effect_is_what_it_adds_to_the_logit(jets):
    class SumOfPt(torch.nn.Module):
        def forward(self, particles):
            return particles[..., 0].sum(1) / 100

    jet = JetDataset(jets.columns, {"particles": jets.inputs["particles"]}).take(np.array([7]))
    pt = jet.inputs["particles"].packed().rows[:, 0]
    ensemble = Ensemble([[networks.Estimator(SumOfPt(), 0)]] * 5)
    found = effects(ensemble, jet, "particles", np.eye(len(pt), dtype=bool))
    np.testing.assert_allclose(found, pt / 100, atol=1e-4)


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
