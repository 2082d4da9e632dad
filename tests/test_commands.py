"""The commands, as users call them, on the demo."""

import json
import lzma
import re
import shutil
import subprocess
import sys

import awkward as ak
import correctionlib
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
import uproot
from helpers import DATA, cli, rows, small_analysis
from sklearn.metrics import roc_auc_score

from jetquench.core.errors import InputError
from jetquench.core.histograms import read_histograms
from jetquench.jobs import predict
from jetquench.jobs.pipeline import load
from jetquench.sim import read_events

LEVELS = pytest.mark.parametrize("level", ["gen", "reco"])


def scores_of(folder, level="reco"):
    return pq.read_table(folder / f"scores/{level}/lstm.parquet")


@LEVELS
def test_the_demo_finds_quenching(demo, level):
    scores = scores_of(demo, level)
    learning = scores.filter(scores["learning"])
    auc = json.loads((demo / "metrics.json").read_text())[level]["lstm"]["auc"]
    assert auc == pytest.approx(roc_auc_score(learning["label"], learning["score"]))
    assert 0.66 < auc < 0.8
    assert f"{level}: lstm AUC {auc:.3f}" in (demo / "printed.txt").read_text()
    medium = scores.filter(pc.field("classification") & (pc.field("label") == 1))
    group, x = (
        medium["quenching"].to_numpy().astype(int) // 20,
        pc.divide(medium["pt"], medium["photon_pt"]).to_numpy(),
    )
    np.testing.assert_allclose(np.bincount(group) / len(group), 0.2, atol=0.01)
    assert x[group == 0].mean() < x[group == 2].mean() < x[group == 4].mean()


def test_folds_are_the_same_at_both_levels(demo):
    both = (
        scores_of(demo, "gen")
        .select(["event_id", "fold"])
        .join(
            scores_of(demo).select(["event_id", "fold"]),
            "event_id",
            join_type="inner",
            right_suffix="_reco",
        )
    )
    assert len(both) > 2500
    assert both["fold"] == both["fold_reco"]


def test_outputs_open_in_their_own_tools(demo):
    medium = scores_of(demo).filter(pc.field("classification") & (pc.field("label") == 1))
    x = pc.divide(medium["pt"], medium["photon_pt"])
    expected = np.histogram(x, 18, (0, 1.8))[0]
    assert (
        uproot.open(demo / "histograms/reco/lstm.root")["x/medium/nominal"].values().sum(0).tolist()
        == expected.tolist()
    )
    assert (
        read_histograms(demo / "histograms/reco/lstm.json")["x"]["medium", "nominal", sum, :]
        .values()
        .tolist()
        == expected.tolist()
    )
    correction = correctionlib.CorrectionSet.from_file(
        str(demo / "calibration/jet_energy_scale.json")
    )["jet_energy_scale"]
    jets = rows(demo / "sequences/reco")
    raw = [jets[name].to_numpy() for name in ("raw_pt", "eta", "phi")]
    np.testing.assert_allclose(correction.evaluate(*raw) * raw[0], jets["pt"])


def test_the_report_stands_alone_and_follows_the_paper(demo):
    page = (demo / "report.html").read_text()
    figures = list(demo.glob("figures/**/*.png"))
    assert page.count('src="data:image/png') == page.count("src=") == len(figures)
    assert all(figure.with_suffix(".pdf").exists() for figure in figures)
    assert list(dict.fromkeys(re.findall(r"<b>Fig\. (\d)", page))) == list("123456789")
    assert re.findall(r"<b>Table (\d)", page) == list("123")


def test_a_rerun_does_nothing_and_imports_nothing_heavy(demo):
    code = (
        "import sys, atexit; atexit.register(lambda: print(*sys.modules)); from "
        "jetquench.jobs.cli import main; main()"
    )
    printed = subprocess.check_output(
        [sys.executable, "-c", code, "run", demo / "analysis.yaml"], text=True
    )
    assert "Nothing to do" in printed
    assert not {"torch", "distributed", "numba", "awkward", "matplotlib"} & set(printed.split())
    assert cli("status", demo / "analysis.yaml").stdout.count("done") == 8


def test_train_alone_gives_the_runs_scores(demo, tmp_path, scheduler):
    shutil.copytree(demo / "sequences/reco", tmp_path / "exported")
    done = cli("train", "exported", "-o", "trained", "--cluster", scheduler, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert rows(tmp_path / "trained/scores") == rows(demo / "scores/reco")
    assert json.loads((tmp_path / "trained/metrics.json").read_text())["reco"]["lstm"]["auc"] > 0.66


def test_predict_treats_events_as_the_run_did(demo, tmp_path, scheduler):
    done = cli(
        "predict",
        demo,
        demo / "data/medium.root",
        "-o",
        tmp_path / "new.parquet",
        "--cluster",
        scheduler,
    )
    assert done.returncode == 0, done.stderr
    assert "quark jets" in done.stderr
    new = pq.read_table(tmp_path / "new.parquet")
    assert new["score_error"].null_count <= new["vacuum_p"].null_count < 0.2 * len(new)
    new = new.select(["pt", "score", "quenching"])
    both = new.join(
        scores_of(demo).select(["pt", "score", "quenching"]),
        "pt",
        join_type="inner",
        right_suffix="_run",
    )
    assert len(both) > 1300
    assert np.corrcoef(both["score"], both["score_run"])[0, 1] > 0.85
    both = both.drop_null()
    assert np.corrcoef(both["quenching"], both["quenching_run"])[0, 1] > 0.8


def test_predict_scores_every_jet_where_there_is_no_photon(demo, tmp_path, scheduler):
    events = pq.read_table(DATA / "vacuum.parquet")[:30].to_pylist()
    for event in events:  # Make the photon a second jet.
        event["pdg_id"] = [211 if code == 22 else code for code in event["pdg_id"]]
    pq.write_table(
        pq.read_table(DATA / "vacuum.parquet").from_pylist(events), tmp_path / "dijets.parquet"
    )
    with pytest.warns(UserWarning, match="training range"):
        found = predict(demo, tmp_path / "dijets.parquet", level="gen", cluster=scheduler)
    assert len(found) > 55
    assert found["photon_pt"].null_count == found["quenching"].null_count == len(found)
    assert not any(found["classification"].to_pylist())
    with pytest.raises(InputError, match="not an earlier prediction"):
        predict(demo, tmp_path / "dijets.parquet", tmp_path / "dijets.parquet")


@pytest.mark.filterwarnings("ignore:Jets outside")
@pytest.mark.parametrize(
    "level", ["gen", pytest.param("reco", marks=pytest.mark.needs("DelphesHepMC3"))]
)
def test_predict_scores_no_jet_of_the_background_that_it_adds(demo, tmp_path, scheduler, level):
    pion = {"pt": 150.0, "eta": 0.5, "phi": 1.0, "mass": 0.14, "pdg_id": 211}
    events = {name: [[value]] * 20 + [[]] * 80 for name, value in pion.items()}
    events["pt"][:20] = [[150.0 + index] for index in range(20)]
    pq.write_table(pa.table(events), tmp_path / "pions.parquet")
    (tmp_path / "cut.hepmc").write_text("HepMC::Asciiv3-START_EVENT_LISTING\nE 1 0 5\n")
    found = predict(demo, tmp_path / "*", level=level, cluster=scheduler, skip_broken=True)
    assert found["event"].to_pylist() == list(range(20))
    np.testing.assert_allclose(found["phi"], 1, atol=0.1)


def test_predict_reads_hepmc_with_a_named_weight(demo, tmp_path, scheduler):
    text = lzma.decompress((DATA / "jewel_vacuum.hepmc.xz").read_bytes())
    text = re.sub(rb"(?m)^(E .*) 1 +\S+$", rb"\1 2 1.0 0.25", text)
    (tmp_path / "two.hepmc").write_bytes(re.sub(rb"(?m)^N .*", b'N 2 "0" "other"', text))
    found = predict(demo, tmp_path / "two.hepmc", level="gen", weight="other", cluster=scheduler)
    assert set(found["weight"].to_pylist()) == {0.25}


@pytest.mark.parametrize(
    ("module", "change", "extra"),
    [
        ("onnx", "onnx=true", "onnx"),
        ("pythia8mc", "background={angantyr: {events: 1}}", "angantyr"),
        ("fsspec_xrootd", "background.files=root://127.0.0.1//a.root", "xrootd"),
    ],
)
def test_a_missing_extra_is_named(tmp_path, monkeypatch, run, module, change, extra):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(InputError, match=f"needs the '{extra}' extra"):
        run(small_analysis(tmp_path), overrides=[change])


def test_init_writes_valid_settings_and_never_overwrites(tmp_path):
    assert cli("init", cwd=tmp_path).returncode == 0
    config = tmp_path / "analysis.yaml"
    plain = load(config)[0]
    optional = config.read_text().partition("every setting.\n")[2]
    config.write_text(config.read_text() + re.sub(r"(?m)^# ", "", optional))
    assert load(config)[0].changed(levels=None).model_dump() == plain.model_dump()
    assert cli("init", cwd=tmp_path).returncode == cli("demo", "-o", tmp_path).returncode == 2


def test_inspect_prints_json():
    found = json.loads(cli("inspect", DATA / "jewel_medium.hepmc.xz", "--json").stdout)
    assert (found["format"], found["events"]) == ("hepmc2", 4)
    assert found["thermal"] > 0


def test_inspect_says_what_an_ntuple_holds(demo):
    for name, use in {"pbpb": "data: AA", "pp": "data: pp"}.items():
        path = demo / f"measurement/{name}.root"
        printed = cli("inspect", path).stdout
        assert f"candidates: {len(ak.flatten(read_events(path).candidates))}\n" in printed
        assert use in printed
        assert "thermal" not in printed


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("samples.medium.files=gone.hepmc", "gone.hepmc: no such file"),
        ("samples.medium.files=gone/*", "matches no file"),
        ("chunksize=5", "did you mean 'chunk_size'"),
        ("levels=[gen, reco]", "DelphesHepMC3 is not on PATH"),
        ("selection.learning.jet_min_pt=5000", "No jet of sample"),
        ("samples.medium.label=0", "label: 1"),
    ],
)
def test_bad_input_gives_one_message_and_status_2(tmp_path, scheduler, change, message):
    done = cli("run", small_analysis(tmp_path), "--set", change, "--cluster", scheduler, PATH="")
    assert done.returncode == 2
    assert message in done.stderr.splitlines()[-1]
    assert "Traceback" not in done.stderr
