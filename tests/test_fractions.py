"""The quenched fraction and its bound, in pseudo-experiments whose truth is known."""

import awkward as ak
import numpy as np
import pytest

from jetquench.core.roles import Roles
from jetquench.inference.fractions import NoResult, Scores, fit_fraction, lower_bound
from jetquench.inference.measured_fractions import all_fractions
from jetquench.inference.samples import Samples
from jetquench.inference.tag_spectra import spectrum_factor


def jets(rng, count, fraction, shift=1.0, power=5.0):
    """Medium jets are softer, and the score falls with pT, as the LSTM's does."""
    is_medium = rng.uniform(size=count) < fraction
    pt = 100 * (1 + rng.pareto(power + 2 * is_medium, count)).clip(max=4)
    logit = rng.normal(shift * is_medium - 3 * np.log(pt / 120))
    columns = [1 / (1 + np.exp(-logit)), pt, rng.uniform(100, 200, count), np.ones(count)]
    return Scores(*columns, rng.integers(2**62, size=count))


@pytest.mark.parametrize("truth", [0, 0.4, 1])
def test_the_fit_is_unbiased_and_its_error_and_the_bound_hold(truth):
    rng, fits, bounds = np.random.default_rng(0), [], []
    for _ in range(120):
        # The templates have another spectrum, and as few jets as the data.
        data, vacuum, medium = (
            jets(rng, 800, truth),
            jets(rng, 1000, 0, power=3),
            jets(rng, 1000, 1, power=2),
        )
        fits.append(fit_fraction(data, vacuum, medium))
        bounds.append(lower_bound(data, vacuum))
    value, error, p_value = np.transpose(fits)
    assert value.mean() == pytest.approx(truth, abs=0.02)
    assert ((value - truth) / error).std() == pytest.approx(1, abs=0.17)
    assert 0.35 < p_value.mean() < 0.65
    assert np.mean(np.array(bounds) > truth) <= 0.07
    assert np.mean(bounds) >= 0.25 * truth


def test_a_second_jet_that_repeats_the_first_shrinks_no_error():
    rng = np.random.default_rng(0)
    samples = [jets(rng, 3000, fraction) for fraction in (0.5, 0, 1)]
    doubled = [Scores(*(np.tile(column, 2) for column in own)) for own in samples]
    assert fit_fraction(*doubled).error == pytest.approx(fit_fraction(*samples).error, rel=0.03)


def test_a_fit_that_cannot_be_made_gives_no_number():
    rng = np.random.default_rng(0)
    data, vacuum, medium = (jets(rng, 500, fraction) for fraction in (0.5, 0, 1))
    with pytest.raises(NoResult, match="the data has no jets"):
        fit_fraction(data.where(slice(0)), vacuum, medium)
    with pytest.raises(NoResult, match="too little|did not converge"):
        fit_fraction(data, vacuum, vacuum)
    with pytest.raises(NoResult, match="the data's pT"):
        fit_fraction(data, vacuum, medium._replace(pt=medium.pt + 500))


def table(samples, centrality=5.0):
    return ak.concatenate(
        [
            ak.Array(
                own._asdict()
                | {"event_id": own.event, "sample": [name] * len(own.pt)}
                | {"centrality": np.full(len(own.pt), centrality)}
            )
            for name, own in samples.items()
        ]
    )


def test_variations_and_other_media_give_their_own_errors():
    rng = np.random.default_rng(0)
    samples = {
        "data": jets(rng, 20_000, 0.5),
        "vacuum": jets(rng, 20_000, 0),
        "medium": jets(rng, 20_000, 1),
        "stronger": jets(rng, 20_000, 1, shift=1.5),
    }
    higher = {name: own._replace(score=own.score**0.9) for name, own in samples.items()}
    templates = [("medium", ["vacuum"]), ("stronger", ["vacuum"])]
    roles = Roles(templates, {"data": ["vacuum"]}, [], {"detector": False, "choice": True}, "", {})
    varied = {"nominal": table(samples), "detector": table(higher), "choice": table(higher)}
    central, empty = all_fractions(Samples(varied, roles, [0, 10, 30]), [100, 150, 400])["data"]
    assert central["value"] == pytest.approx(0.5, abs=0.03)
    # Templates that score higher leave less to quenching. A choice that data shares cancels.
    assert central["systematics"]["detector"] < -0.08
    assert abs(central["systematics"]["choice"]) < 0.01
    assert central["model_error"] == pytest.approx(0.2, abs=0.04)
    soft, hard = (entry["value"] for entry in central["by_pt"])
    assert soft > hard + 0.1
    assert (empty["value"], empty["lower_bound"], empty["problem"]) == (
        None,
        None,
        "the data has no jets",
    )


def test_the_backgrounds_own_jets_are_taken_off():
    rng = np.random.default_rng(0)
    signal, fakes = jets(rng, 10_000, 0.3), jets(rng, 4000, 1, shift=2)
    data = Scores(*map(np.append, signal, fakes))
    nominal = table({"data": data, "vacuum": jets(rng, 20_000, 0), "medium": jets(rng, 20_000, 1)})
    varied = {"nominal": nominal, "fakes": table({"fakes": jets(rng, 16_000, 1, shift=2)})}
    roles = Roles([("medium", ["vacuum"])], {"data": ["vacuum"]}, [], {}, "fakes", {"data": [0.25]})
    [entry] = all_fractions(Samples(varied, roles, []), [])["data"]
    assert entry["value"] == pytest.approx(0.3, abs=0.04)


def test_templates_take_the_datas_spectrum_of_the_tag():
    pt = np.exp((np.arange(800) + 0.5) / 100)
    simulated, data = (pt**power * (pt > 80) * (pt < 400) for power in (0, -4))
    reweighted = simulated * spectrum_factor(data, simulated)(pt)
    np.testing.assert_allclose(reweighted / reweighted.sum(), data / data.sum(), rtol=0.01)
    with pytest.raises(NoResult, match="data's tags start only at 20[01] GeV"):
        spectrum_factor(data * (pt > 200), simulated)
    with pytest.raises(NoResult, match="simulation's tags start only at 20[012] GeV"):
        spectrum_factor(data, simulated * (pt > 200))
