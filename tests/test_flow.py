"""A background that flows and varies with eta, made here with known coefficients."""

import awkward as ak
import numpy as np
import pytest
from helpers import rows, small_analysis

from jetquench.core.errors import InputError
from jetquench.processors import Modulation, background_modulation, find_jets, subtract_background
from jetquench.sim.writers import write_parquet

EVENTS, JET_PT = 60, 150


def toy(v2=0.0, v3=0.0, fall=0.0, jet_phi=0.0, jet_eta=0.0):
    """The event planes are at phi = 0, and the density falls by `fall` from eta = 0 to 3."""
    rng, size = np.random.default_rng(1), (EVENTS, 9000)
    eta, phi = rng.uniform(-3, 3, size), rng.uniform(-np.pi, np.pi, size)
    density = (1 + 2 * v2 * np.cos(2 * phi) + 2 * v3 * np.cos(3 * phi)) * (1 - fall * eta**2 / 9)
    soft = ak.from_regular(ak.zip({"pt": rng.gamma(2, 0.5, size), "eta": eta, "phi": phi}))
    jet = ak.Array([[{"pt": JET_PT, "eta": jet_eta, "phi": jet_phi}]] * EVENTS)
    return ak.concatenate([jet, soft[ak.from_regular(rng.uniform(0, 1.5, size) < density)]], axis=1)


def jet_pt(events, **settings):
    return find_jets(subtract_background(events, **settings)[0], min_pt=80).pt[:, 0].to_numpy()


def test_the_fit_finds_the_flow_beside_a_hard_jet():
    events, plane = toy(v2=0.12, v3=0.06, jet_phi=np.pi / 2), 0.4
    fitted = background_modulation(ak.with_field(events, events.phi + plane, "phi"))
    flow = (fitted.cosines + 1j * fitted.sines).mean(axis=0) / 2
    expected = [0.12, 0.06, 0] * np.exp(1j * plane * np.array([2, 3, 4]))
    np.testing.assert_allclose(flow, expected, atol=0.007)


def test_jets_in_and_out_of_the_plane_agree():
    inside, outside = toy(v2=0.12), toy(v2=0.12, jet_phi=np.pi / 2)
    assert jet_pt(inside).mean() - jet_pt(outside).mean() > 25
    assert abs(jet_pt(inside, flow=True).mean() - jet_pt(outside, flow=True).mean()) < 4


def test_central_and_forward_jets_agree():
    central, forward = toy(fall=0.5), toy(fall=0.5, jet_eta=2.2)
    assert jet_pt(central).mean() - jet_pt(forward).mean() > 18
    assert abs(jet_pt(central, flow=True).mean() - jet_pt(forward, flow=True).mean()) < 4


def test_a_flat_background_is_left_nearly_flat_and_events_do_not_affect_each_other():
    events = toy()
    with_flow = jet_pt(events, flow=True)
    assert np.median(np.abs(with_flow - jet_pt(events))) < 0.5
    assert jet_pt(events[7:9], flow=True).tolist() == with_flow[7:9].tolist()


def test_a_modulation_of_the_wrong_shape_is_refused():
    with pytest.raises(InputError, match="shapes"):
        subtract_background(toy(), Modulation.flat(3))


def test_a_run_subtracts_the_flow_by_default(tmp_path, run):
    particles = toy(v2=0.12)
    for name, value in {"mass": 0.0, "pdg_id": 211, "status": 1}.items():
        particles[name] = value
    events = ak.Array({"event": range(EVENTS), "weight": [1.0] * EVENTS, "particles": particles})
    write_parquet(tmp_path / "own.parquet", [events])
    samples = {"own": {"files": "own.parquet"}}
    config = small_analysis(tmp_path, samples=samples, tag="none", background={"min_pt": 0})
    assert np.mean(rows(run(config, until="select").output / "sequences")["pt"]) == pytest.approx(
        JET_PT, abs=4
    )
