"""Real Delphes, and the ROOT files that users bring."""

import awkward as ak
import numpy as np
import pytest
import uproot
from helpers import (
    DATA,
    DEMO_DATA,
    cli,
    executable,
    rows,
    small_analysis,
    stock_card,
    through_stock_delphes,
)

from jetquench.core.errors import BrokenFile, InputError, JetquenchError
from jetquench.core.physics import Detector
from jetquench.sim import inspect_file, read_events
from jetquench.sim.delphes import detect
from jetquench.sim.delphes_card import find_delphes
from jetquench.sim.writers import write_delphes

needs_delphes = pytest.mark.needs("DelphesHepMC3")
BOTH = ["gen", "reco"]


def without(*branches):
    return lambda card: "\n".join(
        line
        for line in card.splitlines()
        if not any(f" {b} " in line and "add Branch" in line for b in branches)
    )


@needs_delphes
@pytest.mark.parametrize(
    ("embedding", "rho"), [("after_detector", 100), ("before_detector", 100), ("none", -1)]
)
def test_reco_jets_follow_gen_jets_in_every_embedding(tmp_path, run, embedding, rho):
    run(small_analysis(tmp_path, levels=BOTH, embedding=embedding), until="reconstruct")
    jets = rows(tmp_path / "out/jets/reco").drop_null()
    assert len(jets) > 200
    assert np.median(jets["pt"].to_numpy() / jets["gen_pt"].to_numpy()) == pytest.approx(
        1, abs=0.06
    )
    assert rho < np.median(jets["rho"]) < 2.2 * rho + 5
    for file in (tmp_path / "out/delphes/samples").rglob("*.root"):
        assert inspect_file(file)["events"] == 120  # The event that primes Delphes is gone.


@needs_delphes
def test_the_stock_cards_file_is_read_whole(tmp_path, run):
    outcome = run(small_analysis(tmp_path, **through_stock_delphes(tmp_path)), until="select")
    assert list(outcome.cutflow) == BOTH
    found, given = inspect_file(tmp_path / "own.root"), inspect_file(DATA / "vacuum.parquet")
    assert (found["format"], found["particles"]) == ("delphes", given["particles"])
    assert found["sum_pt"] == pytest.approx(given["sum_pt"])


@needs_delphes
@pytest.mark.parametrize(
    ("missing", "level", "note"),
    [("EFlowTrack", "gen", "no particle flow"), ("Particle", "reco", "uncalibrated")],
)
def test_a_file_with_one_level_says_so(tmp_path, run, capsys, missing, level, note):
    config = small_analysis(tmp_path, **through_stock_delphes(tmp_path, without(missing)))
    assert list(run(config, until="select").cutflow) == [level]
    assert note in capsys.readouterr().err
    assert note in inspect_file(tmp_path / "own.root")["use"]


@needs_delphes
def test_renamed_collections_are_a_setting(tmp_path, run):
    settings = through_stock_delphes(
        tmp_path, lambda card: card.replace(" EFlowTrack Track", " PFTrack Track")
    )
    config = small_analysis(tmp_path, **settings, detector={"collections": {"tracks": "PFTrack"}})
    assert run(config, until="select").cutflow["reco"]["own"]["learning"]["count"] > 60
    assert "gen only" in cli("inspect", tmp_path / "own.root").stdout
    named = cli("inspect", tmp_path / "own.root", "--collection", "tracks=PFTrack")
    assert "gen and reco" in named.stdout


@needs_delphes
def test_renamed_particles_are_read_from_python(tmp_path):
    through_stock_delphes(tmp_path, lambda card: card.replace(" Particle GenP", " Truth GenP"))
    assert "particles" not in read_events(tmp_path / "own.root").fields
    found = read_events(tmp_path / "own.root", collections={"particles": "Truth"}).particles
    assert ak.array_equal(found.pdg_id, read_events(DATA / "vacuum.parquet").particles.pdg_id)


@needs_delphes
def test_empty_events_and_busy_ones_with_no_tracks_pass_delphes(tmp_path):
    """Left to itself, Delphes 3.5.1 skips the first kind and crashes on the second."""
    rng, counts = np.random.default_rng(0), np.array([0, 3000, 0, 1])
    columns = {"pt": (1, 5), "eta": (-2, 2), "phi": (-3, 3), "mass": (0, 0)}
    photons = {name: rng.uniform(*ends, counts.sum()) for name, ends in columns.items()}
    photons |= {"pdg_id": np.full(counts.sum(), 22), "status": np.ones(counts.sum(), int)}
    particles, delphes = ak.unflatten(ak.zip(photons), counts), find_delphes(Detector(), tmp_path)
    candidates = detect(particles, delphes, 1, tmp_path)
    assert not ak.any(candidates.kind == 0)
    seen = ak.sum(candidates.pt[candidates.kind == 1], axis=1)
    np.testing.assert_allclose(seen[:3], [0, photons["pt"][:-1].sum(), 0], rtol=0.03)


@needs_delphes
def test_an_own_card_is_used_and_a_change_to_it_noticed(tmp_path, run):
    card = tmp_path / "my card.tcl"
    card.write_text(stock_card().read_text())
    config = small_analysis(tmp_path, levels=BOTH, background=None, detector={"card": card.name})
    counts = []
    for efficiency in (1, 0):
        card.write_text(
            f"{stock_card().read_text()}\nset ChargedHadronTrackingEfficiency::EfficiencyFormula "
            f"{efficiency}"
        )
        run(config, until="simulate")
        [file] = (tmp_path / "out/delphes/samples/vacuum").glob("*.root")
        counts.append(ak.sum(read_events(file).candidates.kind == 0))
    assert counts[0] > 20 * counts[1]


@pytest.mark.parametrize("ending", ["exit 3", "kill -SEGV $$", "exit 0"])
def test_a_failing_delphes_is_reported_with_its_command_and_log(tmp_path, run, ending):
    executable(tmp_path / "delphes", f"#!/bin/sh\necho 'last words'\n{ending}\n")
    (tmp_path / "card.tcl").write_text("")
    config = small_analysis(
        tmp_path, levels=BOTH, detector={"executable": "./delphes", "card": "card.tcl"}
    )
    with pytest.raises(
        JetquenchError, match=r"(?s)Command: .*delphes card.tcl.*last words"
    ) as caught:
        run(config, skip_broken=True)
    assert caught.value.exit_status == 1
    assert len(list(tmp_path.glob("out/.jetquench/receipts/ReadInput/*"))) == 3


@pytest.fixture
def demo_part():
    whole = read_events(DEMO_DATA / "vacuum.root")
    return lambda count: whole[:count]


def test_weights_are_read_and_an_empty_tree_passed_over(tmp_path, run, demo_part):
    good = demo_part(50)
    good["weight"] = 0.25
    write_delphes(tmp_path / "a.root", good)
    write_delphes(tmp_path / "b.root", demo_part(0))
    config = small_analysis(tmp_path, samples={"own": {"files": "*.root"}}, background=None)
    assert run(config, until="select").cutflow["gen"]["own"]["events"] == {
        "count": 50,
        "weight": 12.5,
    }


@pytest.mark.parametrize("damage", ["cut short", "empty", "no 'Delphes' tree"])
def test_a_broken_root_file_stops_the_run_or_is_listed(tmp_path, run, demo_part, damage):
    write_delphes(tmp_path / "good.root", demo_part(50))
    with uproot.recreate(tmp_path / "bad.root") as file:
        file["other"] = "text"
    if "tree" not in damage:
        (tmp_path / "bad.root").write_bytes(
            (tmp_path / "good.root").read_bytes()[: 0 if damage == "empty" else 30_000]
        )
    config = small_analysis(tmp_path, samples={"own": {"files": "*.root"}}, background=None)
    with pytest.raises(BrokenFile, match=f"bad.root.*{damage}"):
        run(config, until="select")
    outcome = run(config, until="select", skip_broken=True)
    assert list(outcome.skipped) == [str(tmp_path / "bad.root")]
    assert outcome.cutflow["gen"]["own"]["events"]["count"] == 50
    assert "bad.root" in (tmp_path / "out/provenance.json").read_text()


def test_a_background_in_the_particle_flow_alone_is_refused(tmp_path, run, demo_part):
    busy = read_events(DEMO_DATA / "background.root").candidates
    write_delphes(tmp_path / "own.root", ak.with_field(demo_part(len(busy)), busy, "candidates"))
    with pytest.raises(InputError, match="own.root: its events already hold"):
        run(small_analysis(tmp_path, samples={"own": {"files": "own.root"}}), until="select")


def test_a_delphes_file_cannot_be_embedded_before_the_detector(tmp_path, run, demo_part):
    write_delphes(tmp_path / "own.root", demo_part(5))
    with pytest.raises(InputError, match="own.root: has passed Delphes"):
        run(
            small_analysis(
                tmp_path, samples={"own": {"files": "own.root"}}, embedding="before_detector"
            ),
            until="select",
        )
