import math

import awkward as ak
import numpy as np
import pytest
from helpers import DATA
from hypothesis import given
from hypothesis import strategies as st

from jetquench.core.kinematics import Momenta
from jetquench.sim import read_events, subtract_thermal
from jetquench.sim.decays import PI0_MASS, decay_pi0


def plainly(event, reach):
    """Milhano and Zapp's recipe, pair by pair."""
    for p in event:
        transverse_mass = math.hypot(p["pt"], p["mass"])
        p["y"] = math.asinh(p["pt"] * math.sinh(p["eta"]) / transverse_mass)
        p["m_delta"] = transverse_mass - p["pt"]
    final, thermal = ([p for p in event if p["status"] == status] for status in (1, 3))
    pairs = [
        (math.hypot(p["y"] - t["y"], math.remainder(p["phi"] - t["phi"], math.tau)), p, t)
        for p in final
        for t in thermal
    ]
    for _, p, t in sorted((pair for pair in pairs if pair[0] < reach), key=lambda pair: pair[0]):
        for amount in ("pt", "m_delta"):
            taken = min(p[amount], t[amount])
            p[amount] -= taken
            t[amount] -= taken
    return [[p["pt"], p["y"], p["phi"], p["m_delta"]] for p in final if p["pt"] > 0]


def assert_equals_plain(events, reach=0.5):
    for found, event in zip(subtract_thermal(events, reach), events.tolist(), strict=True):
        pt, eta, phi, mass = (
            np.asarray(found[name], float) for name in ("pt", "eta", "phi", "mass")
        )
        y = np.arcsinh(pt * np.sinh(eta) / np.hypot(pt, mass))
        ours = np.column_stack([pt, y, phi, np.hypot(pt, mass) - pt])
        np.testing.assert_allclose(ours, np.reshape(plainly(event, reach), (-1, 4)), atol=1e-7)


def test_jewel_events_equal_the_plain_recipe():
    particles = read_events(DATA / "jewel_medium.hepmc.xz").particles
    assert_equals_plain(particles[particles.pt > 0])


@given(st.integers(0, 2**32), st.integers(0, 60), st.floats(0.1, 4))
def test_random_events_equal_the_plain_recipe(seed, size, reach):
    rng = np.random.default_rng(seed)
    columns = {
        "pt": rng.exponential(1, size),
        "eta": rng.normal(0, 0.5, size),
        "phi": rng.normal(np.pi, 0.7, size),
        "mass": rng.uniform(0, 1, size),
        "status": rng.choice([1, 3], size),
    }
    assert_equals_plain(ak.unflatten(ak.zip(columns), [size]), reach)


def test_pi0_decays_conserve_momentum_and_are_isotropic():
    count = 4000
    pion = {"pt": 2.0, "eta": 0.7, "phi": 1.0, "mass": 0.5, "pdg_id": 111}
    pions = ak.Array([[pion]] * count)
    photons = decay_pi0(pions, np.arange(count, dtype=np.uint64), seed=0)
    momenta = Momenta.of(photons).cartesian()
    whole = Momenta.of(ak.with_field(pions, PI0_MASS, "mass")).cartesian()
    assert ak.all(photons.pdg_id == 22)
    np.testing.assert_allclose(momenta[:, ::2] + momenta[:, 1::2], whole, rtol=1e-9)
    # An isotropic decay gives a flat share of the energy.
    assert np.std(momenta[3, ::2] / whole[3]) == pytest.approx(12**-0.5, rel=0.03)
