"""Subtraction, jets and splittings, against C++ FastJet and fjcontrib."""

import os
import subprocess
import sys

import awkward as ak
import numpy as np
import pytest
from helpers import MOMENTUM, embedded
from hypothesis import given
from hypothesis import strategies as st
from reference import run_cpp

from jetquench.core.errors import InputError
from jetquench.processors import Modulation, find_jets, soft_drop, splittings, subtract_background

needs_compiler = pytest.mark.needs("g++")


@pytest.fixture(scope="module")
def events():
    return embedded(8)


def table(records, names):
    return np.stack([np.asarray(records[name], float) for name in names], axis=1)


def on_circle(values):
    values = np.array(values, float).reshape(len(values), -1) if len(values) else np.empty((0, 4))
    return np.column_stack([values[:, :-1], np.cos(values[:, -1]), np.sin(values[:, -1])])


def assert_equals_cpp(events, radius=0.4, subtract=True, **settings):
    expected, _ = run_cpp(events, subtract, radius, **settings)
    particles, rho = ak.with_field(events, ak.local_index(events), "index"), np.zeros(len(events))
    if subtract:
        particles, rho = subtract_background(particles, **settings)
    jets = find_jets(particles, radius=radius)
    steps = splittings(jets)
    for i, event in enumerate(expected):
        assert rho[i] == pytest.approx(event["rho"], abs=1e-7)
        ours = table(particles[i], ["index", "pt", "eta", "phi"])
        theirs = sorted(p for p in event["particles"] if p[1] > 1e-9)
        np.testing.assert_allclose(on_circle(ours[ours[:, 1] > 1e-9]), on_circle(theirs), atol=1e-5)
        names = ["pt", "eta", "mass", "phi"]
        ours, theirs = (
            on_circle(table(jets[i], names)),
            on_circle([[jet[n] for n in names] for jet in event["jets"]]),
        )
        # A lone massless particle's mass is the root of a rounding error, in both programs.
        for values in (ours, theirs):
            values[values[:, 2] < 1e-3, 2] = 0
        np.testing.assert_allclose(ours, theirs, atol=1e-5)
        for found, jet in zip(steps[i], event["jets"], strict=True):
            ours = table(found, ["z", "delta_r", "kt", "mass"])
            np.testing.assert_allclose(ours, np.reshape(jet["splittings"], (-1, 4)), atol=1e-5)


@needs_compiler
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"radius": 0.2},
        {"radius": 0.8, "alpha": 0},
        {"alpha": 2, "max_distance": 0.15},
        {"ghost_area": 0.02, "max_distance": 0.7, "alpha": -0.5},
        {"max_eta": 2.2, "tile_size": 0.8},
        {"subtract": False},
    ],
    ids=str,
)
def test_embedded_events_equal_cpp(events, settings):
    assert_equals_cpp(events[:4] if settings else events, **settings)


@needs_compiler
@pytest.mark.parametrize("max_eta", [3.0, 1.7])
def test_a_given_modulation_equals_cpp(events, max_eta):
    rng = np.random.default_rng(0)
    modulation = Modulation(*(rng.normal(0, 0.2, (4, terms)) for terms in (2, 3, 3)))
    assert_equals_cpp(events[:4], modulation=modulation, max_eta=max_eta)


@needs_compiler
def test_jets_across_the_phi_seams_equal_cpp(events):
    leading = find_jets(subtract_background(events[:4])[0]).phi[:, 0]
    turned = events[:4].phi - leading + np.array([0, np.pi, -np.pi, 2 * np.pi])
    assert_equals_cpp(ak.with_field(events[:4], turned, "phi"))


@needs_compiler
@given(st.integers(0, 2**32), st.lists(st.integers(0, 700), min_size=1, max_size=3))
def test_random_events_equal_cpp(seed, counts):
    rng, size = np.random.default_rng(seed), sum(counts)
    columns = [
        rng.pareto(1.2, size).clip(0, 300) + 0.1,
        rng.uniform(-3.3, 3.3, size),
        rng.uniform(-4, 7, size),
        rng.uniform(0, 1, size),
    ]
    assert_equals_cpp(ak.unflatten(ak.zip(dict(zip(MOMENTUM, columns, strict=True))), counts))


@needs_compiler
@pytest.mark.parametrize("alpha", [-3, 1, 5])
def test_a_dense_jet_and_particles_of_almost_no_pt_equal_cpp(events, alpha):
    """The first makes more pairs than their list holds at first, and the second many rounds."""
    rng, few = np.random.default_rng(0), events[:1, ::12]
    few = ak.with_field(few, ak.where(ak.local_index(few) % 5 == 0, 1e-6 * few.pt, few.pt), "pt")
    columns = [rng.uniform(0.02, 0.03, 600), *rng.normal(0, 0.003, (2, 600)), np.zeros(600)]
    jet = ak.zip(dict(zip(MOMENTUM, columns, strict=True)))[None]
    settings = {"alpha": alpha, "max_distance": 1.0, "ghost_area": 0.002}
    assert_equals_cpp(ak.concatenate([few, jet], axis=1), **settings)


@needs_compiler
def test_empty_and_one_particle_events_equal_cpp(events):
    lone = ak.Array([[{"pt": 50.0, "eta": 0.3, "phi": 1.0, "mass": 0.0}]])
    assert_equals_cpp(ak.concatenate([events[:1, :0], lone, events[:1], events[:1, :0]]))
    assert len(splittings(find_jets(subtract_background(events[:0])[0]))) == 0


@pytest.mark.parametrize("pick", [slice(2, 5), [5, 0, 5], np.arange(8) % 3 == 1])
def test_sliced_and_reordered_events_keep_their_own_particles(events, pick):
    particles, _ = subtract_background(events)
    assert ak.array_equal(subtract_background(events[pick])[0], particles[pick])
    jets = find_jets(particles)
    assert find_jets(particles[pick]).pt.tolist() == jets.pt[pick].tolist()
    assert splittings(jets[pick]).tolist() == splittings(jets)[pick].tolist()


def test_missing_events_and_particles_count_as_absent(events):
    masked = ak.mask(ak.mask(events[:3], events[:3].pt > 0.7), [True, False, True])
    found = find_jets(subtract_background(masked)[0]).pt.tolist()
    expected = find_jets(subtract_background(events[:3][events[:3].pt > 0.7])[0]).pt.tolist()
    assert found == [expected[0], [], expected[2]]


def test_one_jet_alone_has_the_splittings_that_it_has_among_others():
    jets = find_jets(embedded(2))
    assert splittings(jets[1, 2]).tolist() == splittings(jets)[1, 2].tolist() != []


@pytest.mark.parametrize("function", [find_jets, subtract_background])
def test_thermal_momenta_that_are_left_in_are_refused(function):
    with pytest.raises(InputError, match="subtract_thermal first"):
        function([[{"pt": 30.0, "eta": 0.0, "phi": 0.0, "mass": 0.0, "status": 3}]])


@pytest.mark.parametrize("function", [subtract_background, find_jets])
@pytest.mark.parametrize("name", MOMENTUM)
def test_nan_is_an_error(function, name):
    with pytest.raises(InputError, match=f"event 0 .* {name} is nan"):
        function(ak.Array([[dict.fromkeys(MOMENTUM, 1.0) | {name: np.nan}]]))


def test_a_two_prong_jet_by_hand():
    prongs = [
        {"pt": pt, "eta": 0.0, "phi": phi, "mass": 0.0} for pt, phi in [(80.0, 0.0), (20.0, 0.2)]
    ]
    steps = splittings(find_jets(ak.Array([prongs])))
    mass = np.sqrt(2 * 80 * 20 * (1 - np.cos(0.2)))
    assert steps[0, 0].tolist() == [
        pytest.approx({"z": 0.2, "delta_r": 0.2, "kt": 4, "mass": mass})
    ]
    assert len(soft_drop(steps, z_cut=0.3)[0, 0]) == 0
    assert len(soft_drop(steps, z_cut=0.3, beta=1)[0, 0]) == 1


def test_a_second_process_compiles_nothing(events):
    subtract_background(events)
    code = (
        "import awkward as ak; from jetquench.processors import subtract_background as s;"
        "s(ak.Array([[dict(pt=1., eta=0., phi=0., mass=0.1)]]))"
    )
    environment = os.environ | {"NUMBA_DEBUG_CACHE": "1"}
    for _ in range(2):
        log = subprocess.check_output([sys.executable, "-c", code], env=environment, text=True)
    assert "data loaded" in log
    assert "data saved" not in log
