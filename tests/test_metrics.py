import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from jetquench.core import weights
from jetquench.inference import metrics
from jetquench.models.quenching import QuantileMap


def toy(seed, size=600):
    rng = np.random.default_rng(seed)
    label = np.arange(size) % 2
    return (rng.normal(size=size) + label).round(1), label, rng.exponential(size=size)


@given(st.integers(0, 2**32), st.integers(2, 300))
def test_auc_equals_scikit_learns(seed, size):
    score, label, weight = toy(seed, size)
    assert metrics.auc(score, label, weight)[0] == pytest.approx(
        roc_auc_score(label, score, sample_weight=weight)
    )


@pytest.mark.parametrize("measure", [metrics.auc, metrics.rejection_at_50])
def test_errors_match_the_spread_of_repeats(measure):
    values, errors = np.transpose([measure(*toy(seed, 4000)) for seed in range(300)])
    assert errors.mean() == pytest.approx(values.std(), rel=0.15)


def test_rejection_by_hand():
    score, label = np.array([9, 8, 2, 1, 8.5, 0.5, 0.4, 0.3]), np.array([1, 1, 1, 1, 0, 0, 0, 0])
    assert metrics.rejection_at_50(score, label, np.ones(8))[0] == 4


def test_matching_the_spectra_removes_a_pt_meter():
    pt, label, weight = toy(0, 20_000)
    assert metrics.auc(pt, label, weight)[0] > 0.7
    assert metrics.auc(pt, label, weights.pt_matched(label, weight, pt))[0] == pytest.approx(
        0.5, abs=0.005
    )


def test_quenching_is_the_weighted_share_that_scores_higher():
    scale = QuantileMap.of(np.array([0.2, 0.9, 0.5]), np.array([1, 1, 2.0]))
    assert scale(np.array([0.0, 0.2, 0.3, 0.5, 0.9, 1.0])).tolist() == [100, 75, 75, 25, 0, 0]
