"""Backgrounds that are narrow, weighted or no backgrounds at all, and weights that do not mix."""

import re

import awkward as ak
import numpy as np
import pyarrow.parquet as pq
import pytest
from helpers import DATA, MOMENTUM, cli, particle, rows, small_analysis, stock_card, write_events

from jetquench.core.errors import InputError
from jetquench.processors import Background, subtract_background
from jetquench.sim import inspect_file, read_events
from jetquench.sim.writers import write_parquet

BACKGROUND = read_events(DATA / "background.parquet")
OWN = {"own": {"files": "own.parquet"}}


def write_background(folder, keep):
    events = ak.with_field(BACKGROUND, BACKGROUND.particles[keep], "particles")
    write_parquet(folder / "data/background.parquet", [events])


def photon_jets(folder, jet_etas):
    events = [
        [particle(250 + i, pdg_id=22), particle(150, eta, np.pi)] for i, eta in enumerate(jet_etas)
    ]
    write_events(folder / "own.parquet", events)


@pytest.mark.parametrize(("low", "high"), [(-0.9, 0.9), (-1.4, 1.4), (-1.1, 3)])
def test_a_narrow_background_gives_the_right_rho_and_acceptance(tmp_path, run, low, high):
    config, eta = small_analysis(tmp_path, samples=OWN), BACKGROUND.particles.eta
    write_background(tmp_path, (eta > low) & (eta < high))
    photon_jets(tmp_path, [0.2] * 40 + [-low - 0.45] * 5 + [-low - 0.35] * 5)
    jets = rows(run(config, until="select").output / "sequences")
    assert sorted(jets["event"].to_pylist()) == list(range(45))
    whole_rho = subtract_background(BACKGROUND.particles)[1].mean()
    assert np.mean(jets["rho"]) == pytest.approx(whole_rho, rel=0.1)
    assert np.mean(jets["pt"]) == pytest.approx(155, abs=10)


def test_the_function_finds_the_edge_too():
    narrow = BACKGROUND.particles[abs(BACKGROUND.particles.eta) < 1.4][MOMENTUM]
    found, expected = subtract_background(narrow)[1], subtract_background(narrow, max_eta=1.4)[1]
    assert found.tolist() == expected.tolist()
    assert found.min() > 120


@pytest.mark.needs("DelphesHepMC3")
def test_a_narrow_detector_is_found(tmp_path, run, capsys):
    narrow = "ChargedHadronTrackingEfficiency ElectronTrackingEfficiency MuonTrackingEfficiency"
    lines = [f"set {name}::EfficiencyFormula {{abs(eta) < 1.5}}" for name in narrow.split()]
    towers = " ".join(f"{eta / 2} {{-3.15 -2 -1 0 1 2 3.15}}" for eta in range(-3, 4))
    lines += [f"set {name}::EtaPhiBins {{{towers}}}" for name in ("ECal", "HCal")]
    (tmp_path / "card.tcl").write_text("\n".join([stock_card().read_text(), *lines]))
    photon_jets(tmp_path, [0.2] * 10)
    config = small_analysis(tmp_path, samples=OWN, levels="reco", detector={"card": "card.tcl"})
    assert np.mean(rows(run(config, until="reconstruct").output / "photons")["rho"]) > 90
    assert re.search(r"end at \|eta\| = 1.(45|5),", capsys.readouterr().err)


def test_a_few_jets_are_not_taken_for_an_edge(tmp_path):
    events = read_events(DATA / "medium.parquet")
    for index in range(40):
        write_parquet(tmp_path / "one", [events[index : index + 1]])
        assert inspect_file(tmp_path / "one")["max_eta"]["gen"] >= 3


@pytest.mark.parametrize(
    ("keep", "message"),
    [
        (BACKGROUND.particles.eta > 0.5, "no room for a jet"),
        (BACKGROUND.particles.phi > -1, "does not cover all of phi"),
        (ak.local_index(BACKGROUND.particles.pt) % 50 == 0, "no heavy-ion background"),
        (BACKGROUND.particles.pt < 0, "no final particles"),
    ],
)
def test_a_background_that_cannot_serve_is_refused(tmp_path, run, keep, message):
    config = small_analysis(tmp_path)
    write_background(tmp_path, keep)
    with pytest.raises(InputError, match=message):
        run(config, until="reconstruct")


def test_a_file_with_no_particles_is_no_sample(tmp_path):
    assert inspect_file(write_events(tmp_path / "none", [[], []]))["use"].startswith("nothing")


def test_a_background_in_one_class_alone_is_refused(tmp_path, run):
    config = small_analysis(tmp_path)
    own = {"samples.medium.files": "data/background.parquet", "embedding": "none"}
    with pytest.raises(InputError, match="vacuum.parquet: has no heavy-ion background"):
        run(config, overrides=own)


def test_background_events_are_drawn_by_their_weights(tmp_path, run):
    config, weight = small_analysis(tmp_path), np.array([0, 1, 0, 3, 0, 4]) * 1e-7
    write_parquet(
        tmp_path / "data/background.parquet", [ak.with_field(BACKGROUND, weight, "weight")]
    )
    library = Background(str(run(config, until="simulate").output / "background"))
    nothing = BACKGROUND.particles[np.zeros(4000, int)][:, :0][["pt"]]
    drawn = ak.num(library.overlay(nothing, np.arange(4000, dtype=np.uint64), "gen")).to_numpy()
    shares = [np.mean(drawn == count) for count in ak.num(library.events("gen"))]
    np.testing.assert_allclose(shares, weight / weight.sum(), atol=0.02)


def test_a_file_with_no_weights_beside_tiny_ones_is_refused(tmp_path, run):
    config, table = small_analysis(tmp_path), pq.read_table(DATA / "vacuum.parquet")
    pq.write_table(table[:16].drop_columns("weight"), tmp_path / "data/vacuum.parquet")
    tiny = table[16:].set_column(1, "weight", [[1e-9] * 104])
    pq.write_table(tiny, tmp_path / "data/vacuum_2.parquet")
    with pytest.raises(InputError, match="vacuum.parquet: has no weights.*1e-09.*normalisation"):
        run(config)


def test_the_summary_says_what_uneven_weights_leave(tmp_path, scheduler):
    events = [[particle(250 + i, pdg_id=22), particle(150, 0, np.pi)] for i in range(20)]
    write_events(tmp_path / "own.parquet", events, weight=[5.0] * 4 + [1e-9] * 16)
    config = small_analysis(tmp_path, samples=OWN, background=None)
    done = cli("run", config, "--until", "select", "--cluster", scheduler)
    assert "20 own (with their weights, worth 4) jets" in done.stdout


def test_a_sample_of_all_jets_is_plotted_with_no_level_and_no_photon_cut(tmp_path, run):
    events = [[particle(150 + i), particle(140, 0.5, 2)] for i in range(30)]
    write_events(tmp_path / "own.parquet", events)
    config = small_analysis(tmp_path)
    outcome = run(config, overrides={"samples.dijets": {"files": "own.parquet", "jets": "all"}})
    steps = outcome.cutflow["gen"]["dijets"]
    assert not {"photon", "back_to_back"} & steps.keys()
    assert steps["classification"]["count"] > 55
    scores = rows(outcome.output / "scores").to_pylist()
    assert {jet["quenching"] is None for jet in scores if jet["sample"] == "dijets"} == {True}
    assert "no cut" in outcome.report.read_text()
