"""Training weights, the supported range and vacuum_p, on jets whose spectra are known."""

import awkward as ak
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from jetquench.core.spectra import class_weights, flat_in_tag
from jetquench.core.tables import write_table
from jetquench.core.thinning import read_thinned
from jetquench.jobs.stages.support import what_to_generate
from jetquench.models.support import inside_spectrum
from jetquench.models.vacuum import VacuumReference


def generated(size, generator="a", unit=1.0, tags=(80, 400), seed=0):
    """Events are flat in the logarithm of the tag's pT, and weighted to fall with its 4th power."""
    rng, label = np.random.default_rng(seed), np.arange(size) % 2
    tag = np.exp(rng.uniform(*np.log(tags), size))
    return ak.Array(
        {
            "generator": [generator] * size,
            "label": label,
            "photon_pt": tag,
            "pt": tag * rng.normal(0.95 - 0.15 * label, 0.1),
            "eta": rng.uniform(-2, 2, size),
            "rho": rng.uniform(50, 250, size),
            "weight": unit * (tag / 80) ** -4,
        }
    )


def test_generators_count_alike_on_a_flat_spectrum_with_matched_classes():
    jets = ak.concatenate([generated(30_000), generated(10_000, "b", unit=1e-9, seed=1)])
    flat = flat_in_tag(jets)
    shares = np.histogram(np.log(jets.photon_pt.to_numpy()), 5, weights=flat)[0] / flat.sum()
    assert shares == pytest.approx(0.2, abs=0.01)
    weight, edges = class_weights(jets, flat, match_pt=True), [80, 110, 150, 200, 300]
    for name in "ab":
        vacuum, medium = (
            np.histogram(jets.pt[own].to_numpy(), edges, weights=weight[own])[0]
            for own in (((jets.generator == name) & (jets.label == k)).to_numpy() for k in (0, 1))
        )
        assert medium == pytest.approx(vacuum, rel=0.04)
        assert weight[(jets.generator == name).to_numpy()].sum() == pytest.approx(len(jets) / 2)


@given(unit=st.floats(1e-12, 1e6), seed=st.integers(0, 9))
def test_a_generators_unit_changes_no_weight(unit, seed):
    def weights(unit):
        jets = ak.concatenate([generated(300), generated(300, "b", unit, seed=seed)])
        return class_weights(jets, flat_in_tag(jets), match_pt=True)

    np.testing.assert_allclose(weights(unit), weights(1.0), rtol=1e-8)


def test_only_jets_well_inside_every_generators_spectrum_are_supported():
    wide, narrow = generated(5000), generated(5000, "b", tags=(200, 300))
    low, high = inside_spectrum(wide)["pt"]
    assert 85 < low < 100
    assert 250 < high < 270
    ranges = inside_spectrum(ak.concatenate([wide, narrow]))
    assert ranges["pt"][0] > ranges["pt"][1]
    support = {"jets": 50, "ranges": ranges, "outside": {"pt": 50}, "has_reference": False}
    assert "too narrow a spectrum of the tag. Generate tags" in what_to_generate(
        support, "particles"
    )


def test_vacuum_p_is_uniform_in_new_jets_at_every_pt_and_rho():
    def vacuum(seed):
        """The score's mean, width and skew all change."""
        jets, rng = generated(60_000, seed=seed), np.random.default_rng(seed + 9)
        pt, rho = jets.pt.to_numpy(), jets.rho.to_numpy()
        noise = rng.normal(size=len(pt))
        logit = np.sin(pt / 60) - rho / 100 + (0.3 + rho / 400) * (noise + pt / 2000 * noise**2)
        return 1 / (1 + np.exp(-logit)), pt, rho, jets.weight.to_numpy()

    reference, (score, pt, rho, _) = VacuumReference.of(*vacuum(0)), vacuum(1)
    p = reference(*map(torch.tensor, (score, pt, rho))).numpy()
    for cell in np.unique(
        cells := np.digitize(pt, [100, 150, 250]) + 4 * np.digitize(rho, [100, 180])
    ):
        assert np.mean(p[cells == cell] < 0.2) == pytest.approx(0.2, abs=0.025)
    assert np.mean(p < 0.01) == pytest.approx(0.01, abs=0.003)
    higher = reference(*map(torch.tensor, (np.sqrt(score), pt, rho))).numpy()
    assert (higher <= p).all()
    assert VacuumReference.of(*(column[:20] for column in vacuum(0))) is None


def test_a_large_sample_is_thinned_by_event_and_keeps_its_weight(tmp_path):
    identity = np.random.default_rng(0).integers(2**63, size=10_100, dtype=np.uint64)
    columns = {
        "event_id": identity.repeat(2),
        "jet": np.arange(20_200) % 2,
        "weight": np.ones(20_200),
    }
    jets = ak.Array(columns | {"sample": ["large"] * 20_000 + ["small"] * 200})
    write_table(tmp_path / "all", jets, "scores")
    for name, part in {"first": jets[::2], "second": jets[1::2]}.items():
        write_table(tmp_path / name, part, "scores")
    found = read_thinned([tmp_path / "all"], [], limit=4000)
    assert (
        found.tolist() == read_thinned([tmp_path / "second", tmp_path / "first"], [], 4000).tolist()
    )
    large = found[found["sample"] == "large"]
    assert len(large) == pytest.approx(4000, rel=0.06)
    assert len(large) == 2 * len(np.unique(large.event_id))
    assert ak.sum(large.weight) == pytest.approx(20_000, rel=0.06)
    assert len(found) - len(large) == 200
