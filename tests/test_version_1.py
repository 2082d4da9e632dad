"""What jetquench 0.1 stored still opens, whole.

`version_1.tar.xz` was made by commit 00186ca: a run at reco up to its audit, with its inputs; what
`predict` then gave for `medium.root`; and a folder of `generate jewel`, with its stand-in program.
"""

import json
import tarfile

import numpy as np
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from helpers import DATA, cli, digests, rows

from jetquench.core.histograms import read_histograms
from jetquench.jobs import open_run, predict
from jetquench.jobs.status import status
from jetquench.jobs.training import train
from jetquench.models import load_model

pytestmark = pytest.mark.filterwarnings("ignore:Jets outside")


@pytest.fixture
def stored(tmp_path):
    with tarfile.open(DATA / "version_1.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path


def predicted(stored, run_folder, model, scheduler):
    moved = {"custom_models.own.network": f"{stored}/own.py:Linear"}
    return predict(
        run_folder, stored / "medium.root", model=model, cluster=scheduler, overrides=moved
    )


@pytest.mark.parametrize("model", ["lstm", "particles", "own"])
def test_predict_gives_the_stored_runs_scores(stored, scheduler, model):
    found = predicted(stored, stored / "out", model, scheduler)
    expected = pq.read_table(stored / f"predicted/{model}.parquet")
    # Events with a softer photon than the cut's now have their tag, and so other jets.
    found, expected = (jets.filter(pc.field("photon_pt") > 200) for jets in (found, expected))
    assert found["event"] == expected["event"]
    assert len(found) > 30
    for name in ("pt", "rho", "score"):
        np.testing.assert_allclose(found[name], expected[name], rtol=1e-5)


def test_a_correction_that_other_settings_left_behind_is_not_applied(stored, scheduler):
    provenance = json.loads((stored / "out/provenance.json").read_text())
    provenance["settings"]["calibration"]["reference"] = "none"
    (stored / "out/provenance.json").write_text(json.dumps(provenance))
    found = predicted(stored, stored / "out", "lstm", scheduler)
    assert found["pt"] == found["raw_pt"]


def test_train_reads_the_stored_sequences(stored, scheduler):
    train([str(stored / "out")], stored / "trained", stored / "analysis.yaml", cluster=scheduler)
    found, expected = (
        pq.read_table(stored / f"{folder}/scores/reco/lstm.parquet").sort_by("event_id")
        for folder in ("trained", "out")
    )
    for name in ("event_id", "label", "fold", "pt", "photon_pt"):
        assert found[name] == expected[name]
    assert len(set(found["score"].to_pylist())) > 0.9 * len(found)
    assert len(pq.read_table(stored / "trained/scores/reco/particles.parquet")) == len(expected)


def test_the_stored_histograms_open(stored):
    scores = read_histograms(stored / "out/histograms/reco/lstm.json")["score"]
    assert (
        scores.sum().value
        == json.loads((stored / "out/metrics.json").read_text())["reco"]["lstm"]["jets"]
    )


def test_a_run_gives_the_same_jets_and_keeps_the_old_results_whole(stored, run, scheduler):
    out = stored / "out"
    before, jets = digests(out), rows(out / "sequences")
    assert "not run" in status(stored / "analysis.yaml")[0]
    assert digests(out) == before
    run(
        stored / "analysis.yaml",
        until="select",
        overrides=["subtraction.flow=false", "models=lstm"],
    )
    for name in ("pt", "truth_pt", "fold", "photon_isolation"):
        np.testing.assert_allclose(rows(out / "sequences")[name], jets[name], atol=1e-6)
    assert not (out / "models").exists()
    [earlier] = out.glob(".jetquench/earlier/*")
    assert digests(earlier) == before
    assert len(predicted(stored, earlier, "lstm", scheduler)) > 30


def test_generated_events_stay_and_count_as_done(stored):
    before = digests(stored / "generated")
    done = cli("generate", "jewel", "./jewel", "--vacuum", "-n", 6, "-o", "generated", cwd=stored)
    assert done.stdout.startswith("6 events in 1 files"), done.stderr
    assert cli("clean", stored / "generated").returncode == 0
    assert digests(stored / "generated") == before
    assert not (stored / "jobs.log").exists()


def test_a_stored_run_opens_in_a_notebook_and_its_models_load(stored):
    jets = open_run(stored / "out").jets(model="particles")
    assert len(jets.particles) == len(pq.read_table(stored / "out/scores/reco/particles.parquet"))
    for name in ("lstm", "particles"):
        found = load_model(stored / "out", model=name)(jets)
        assert 0 < min(found.score) < max(found.score) < 1
        assert found.vacuum_p.tolist() == [None] * len(jets)
