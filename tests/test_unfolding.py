"""Unfolding, against PyUnfold and against a truth that is known."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyunfold import iterative_unfold

from jetquench.inference.measured_distributions import ratio
from jetquench.inference.unfolding import Binned, Shape, Simulation, bayes_steps, unfold

PT_EDGES, BINS = [80, 100, 130, 170], 5
SHAPE = Shape(np.array([False, False, True, True, True]), BINS)


@given(seed=st.integers(0, 1000), cells=st.integers(2, 8), iterations=st.integers(1, 6))
def test_each_iteration_equals_pyunfolds(seed, cells, iterations):
    rng = np.random.default_rng(seed)
    response = rng.uniform(1, 20, (cells, cells)) + 100 * np.eye(cells)
    truth, measured = response.sum(0) * rng.uniform(1, 2, cells), rng.uniform(50, 500, cells)
    purity = rng.uniform(0.5, 1, cells)
    steps = bayes_steps(
        measured[None], response[None], truth[None], (response.sum(1) / purity)[None]
    )
    [found] = list(itertools.islice(steps, iterations))[-1]
    chances = response / truth
    expected = iterative_unfold(
        data=measured * purity,
        data_err=np.ones(cells),
        response=chances,
        response_err=0 * chances,
        efficiencies=chances.sum(0),
        efficiencies_err=np.zeros(cells),
        prior=truth / truth.sum(),
        ts_stopping=1e-300,
        max_iter=iterations,
    )
    np.testing.assert_allclose(found, expected["unfolded"], rtol=1e-9)


def simulated(rng, count, power=3.0, slope=0.0, as_tracks=False):
    """A tenth of the jets are missed, as many are fakes, and a third of the tracks are lost."""
    pt = 60 * (1 + rng.pareto(power, count))
    value = rng.beta(2 + slope, 2 + 200 / pt)
    event, seen = rng.integers(2**62, size=count), np.flatnonzero(rng.uniform(size=count) > 0.1)
    reco_pt, reco_value = (
        pt[seen] * rng.normal(0.97, 0.12, len(seen)),
        value[seen] + rng.normal(0.04, 0.08, len(seen)),
    )
    is_fake = rng.uniform(size=len(seen)) < 0.1
    reco_value[is_fake] = rng.uniform(size=is_fake.sum())

    def binned(rows, pt, value):
        bins = np.where((value > 0) & (value < 1), value * BINS, BINS).astype(int)
        return Binned(event[rows], np.ones(len(pt)), np.digitize(pt, PT_EDGES), bins)

    truth, reco = binned(slice(None), pt, value), binned(seen, reco_pt, reco_value)
    if as_tracks:
        tracks = rng.poisson(np.outer(pt / 40, np.arange(1, BINS + 1) ** slope))
        truth, reco = (
            truth._replace(value=tracks),
            reco._replace(value=rng.binomial(tracks[seen], 2 / 3)),
        )
    return Simulation(reco, truth, np.where(is_fake, -1, seen))


@pytest.mark.parametrize("as_tracks", [False, True])
def test_another_spectrum_and_shape_come_back_within_their_errors(as_tracks):
    rng, pulls, deviations = np.random.default_rng(0), [], []
    truth = simulated(rng, 2_000_000, 4.5, 0.3, as_tracks).truth  # It stands for the distribution.
    values = truth.value[SHAPE.in_set[truth.pt_bin]]
    expected = values.mean(0) if as_tracks else np.bincount(values)[:BINS] / len(values)
    filled = expected > 0.1 * expected.sum()
    for _ in range(10):
        data = simulated(rng, 60_000, 4.5, 0.3, as_tracks).reco
        found = unfold(data, simulated(rng, 60_000, as_tracks=as_tracks), SHAPE)
        pulls.append(((found.values - expected) / np.sqrt(found.covariance.diagonal()))[filled])
        deviations.append((found.values / expected - 1)[filled])
    assert np.abs(np.mean(deviations, axis=0)).max() < 0.04
    assert 0.6 < np.sqrt(np.mean(np.square(pulls))) < 1.5


def test_a_source_that_moves_both_sides_cancels_in_the_ratio():
    def entry(values, **shifts):
        covariance = np.diag(0.01 * np.array(values, float) ** 2).tolist()
        return {"problem": None, "values": values, "covariance": covariance, "systematics": shifts}

    found = ratio(
        entry([2, 3, 1], scale=[0.2, 0.3, 0], own=[0.4, 0, 0]),
        entry([4, 1, None], scale=[0.4, 0.1, 0]),
    )
    assert found["values"] == [0.5, 3, None]
    assert found["errors"][:2] == pytest.approx([0.5 * 0.02**0.5, 3 * 0.02**0.5])
    assert found["systematics"]["scale"][:2] == pytest.approx([0, 0])
    assert found["systematics"]["own"][0] == pytest.approx(0.1)
