"""Nothing finished is lost, nothing of the user's is replaced, and nothing stale is reused."""

import functools
import http.server
import json
import os
import shutil
import subprocess
import sys
import threading

import pyarrow.parquet as pq
import pytest
from helpers import DATA, ROOT, cli, digests, rows, small_analysis

from jetquench.core.errors import InputError, JetquenchError
from jetquench.core.histograms import read_histograms
from jetquench.jobs import predict
from jetquench.jobs.cleaning import clean
from jetquench.jobs.engine import showing

BINS = {"count": 10, "low": 0, "high": 10}


@pytest.fixture(scope="module")
def finished(tmp_path_factory, run):
    config = small_analysis(tmp_path_factory.mktemp("finished"))
    run(config)
    return config


@pytest.fixture
def config(finished, tmp_path, run):
    """A copy of a finished analysis. Only the reading of its inputs has to be done again."""
    shutil.copytree(finished.parent, tmp_path, dirs_exist_ok=True, copy_function=shutil.copyfile)
    assert run(tmp_path / finished.name).tasks_run == 3
    return tmp_path / finished.name


@pytest.fixture
def out(config):
    return config.parent / "out"


@pytest.mark.parametrize(
    "mistake", ["subtraction.ghost_area=0.00001", "selection.learning.jet_min_pt=5000"]
)
def test_a_refused_setting_leaves_the_folder_as_it_was(config, out, run, mistake):
    before = digests(out)
    with pytest.raises(InputError):
        run(config, overrides=[mistake, "jets.radius=0.3"])
    assert digests(out) == before
    assert run(config).tasks_run == 0


def test_going_back_to_earlier_settings_computes_nothing(config, out, run):
    before = digests(out)
    assert run(config, overrides="jets.radius=0.3").tasks_run > 10
    assert digests(out)["metrics.json"] != before["metrics.json"]
    assert run(config).tasks_run == 0
    assert digests(out) == before


def test_clean_removes_only_what_the_settings_do_not_use(config, out, run):
    run(config, until="train", overrides="jets.radius=0.3")
    run(config, until="train", overrides="jets.radius=0.5")
    shown, said = digests(out), []
    clean(config, dry_run=True, tell=said.append)
    assert any("2 results of ReconstructChunk" in line for line in said)
    size = sum(path.stat().st_size for path in out.rglob("*"))
    done = cli("clean", config)
    assert done.stdout.splitlines()[:-1] == said[:-1]
    assert sum(path.stat().st_size for path in out.rglob("*")) < size - 500_000
    assert digests(out) == shown
    assert run(config).tasks_run == 0
    assert run(config, until="train", overrides="jets.radius=0.5").tasks_run == 0
    assert run(config, until="train", overrides="jets.radius=0.3").tasks_run > 0


def test_inputs_in_the_output_folder_stay_there(config, out, run):
    inputs = digests(out / "delphes/samples/medium")
    own = {"samples.medium.files": "out/delphes/samples/medium/*.root"}
    for overrides in (own, own, {"seed": 1}):
        run(config, until="select", overrides=overrides)
        clean(config, tell=len)
        assert inputs.items() <= digests(out / "delphes/samples/medium").items()


def test_temporary_files_go_and_are_made_again_when_needed(config, out, run):
    temporary = out / ".jetquench/temporary"
    run(config, until="train")
    scores = rows(out / "scores")
    assert not list(temporary.iterdir())
    assert run(config, until="train").tasks_run == 0

    for kind in ("DetectBlock", "TrainNetwork", "ScoreJets"):  # Each reads temporary files.
        shutil.rmtree(out / ".jetquench/receipts" / kind)
    assert run(config, until="train").tasks_run > 0
    assert rows(out / "scores").equals(scores)
    assert not list(temporary.iterdir())


@pytest.mark.parametrize(
    "name", ["report.html", "metrics.json", "figures/gen/lstm/loss.png", "figures"]
)
def test_a_file_of_the_users_is_never_replaced(tmp_path, run, name):
    config = small_analysis(tmp_path, output=".")
    mine = [tmp_path / name, tmp_path / ".cache/scratch/notes", tmp_path / "jets/gen/notes"]
    for path in mine:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("mine")
    with pytest.raises(InputError, match=f"{name}: .*will not replace it"):
        run(config)
    assert [path.read_text() for path in mine] == ["mine"] * 3
    mine[0].unlink()
    assert run(config).report.exists()
    assert [path.read_text() for path in mine[1:]] == ["mine"] * 2


def test_an_edited_result_is_set_aside(config, out, run, capsys):
    (out / "report.html").write_text("my remarks")
    run(config)
    assert "Jet quenching" in (out / "report.html").read_text()
    [kept] = out.glob(".jetquench/earlier/*/report.html")
    assert kept.read_text() == "my remarks"
    assert str(kept.parent) in capsys.readouterr().err


def test_results_of_other_settings_are_never_shown_beside_new_ones(config, out, run):
    before = digests(out)
    run(config, until="select")
    assert digests(out) == before
    run(config, until="train", overrides="selection.classification.jet_min_pt=120")
    assert not {"report.html", "metrics.json", "figures", "histograms"} & {
        path.name for path in out.iterdir()
    }
    run(config, until="train", overrides="figures.label=Mine")
    assert {"report.html", "metrics.json"} & {path.name for path in out.iterdir()} == {
        "metrics.json"
    }


def test_a_first_run_that_fails_late_shows_what_it_finished(tmp_path, run):
    (tmp_path / "own.py").write_text("def broken(jets):\n    return 1 / 0\n")
    config = small_analysis(
        tmp_path, observables={"a": {"function": "own.py:broken", "bins": BINS}}
    )
    with pytest.raises(InputError, match="line 2"):
        run(config)
    assert json.loads((tmp_path / "out/provenance.json").read_text())["until"] == "train"
    assert len(rows(tmp_path / "out/scores")) > 150


@pytest.mark.parametrize("moves", [0, 5, 45])
def test_a_run_that_dies_while_it_swaps_results_loses_none(config, out, run, monkeypatch, moves):
    before = digests(out)
    run(config, overrides="seed=1")
    allowed, move = iter(range(moves)), shutil.move
    with monkeypatch.context() as patch:
        patch.setattr(showing.shutil, "move", lambda *paths: (next(allowed), move(*paths)))
        with pytest.raises((StopIteration, RuntimeError)):
            run(config)
    assert (out / "provenance.json").exists() == (moves == 0)
    assert run(config, overrides="seed=1").tasks_run == run(config).tasks_run == 0
    assert digests(out) == before


@pytest.mark.filterwarnings("ignore:Jets outside")
def test_predict_applies_no_calibration_of_other_settings(demo, tmp_path, run, scheduler):
    shutil.copytree(demo, tmp_path / "demo")
    raw = {"calibration.reference": "none", "lstm.epochs": 1}
    out = run(tmp_path / "demo/analysis.yaml", until="train", overrides=raw).output
    assert not (out / "calibration").exists()
    shutil.copytree(demo / "calibration", out / "calibration")
    found = predict(out, out / "data/vacuum.root", cluster=scheduler)
    assert found["pt"] == found["raw_pt"]


def test_an_edit_to_the_code_redoes_what_it_decides_and_no_more(tmp_path):
    package = tmp_path / "site/jetquench"
    for folder in ("core", "inference", "jobs", "models", "plots", "processors", "sim"):
        shutil.copytree(ROOT / folder, package / folder, ignore=shutil.ignore_patterns("demo_data"))
    config = small_analysis(tmp_path, background=None)

    def stages_after(name="", old="", new=""):
        if name:
            (package / name).write_text((package / name).read_text().replace(old, new))
        done = cli("run", config, "--cluster", "serial", PYTHONPATH=str(package.parent))
        assert done.returncode == 0, done.stderr
        return {line.split()[0].strip(":") for line in done.stderr.splitlines()} - {"Note"}

    assert "reconstruct" in stages_after()
    assert stages_after("plots/report.html", "Jet quenching,", "Edited,") == {"report"}
    assert "Edited," in (tmp_path / "out/report.html").read_text()
    redone = stages_after("processors/selection.py", "pt > own.", "pt > 2 * own.")
    assert "select" in redone
    assert not redone & {"simulate", "reconstruct"}
    assert min(rows(tmp_path / "out/scores")["pt"].to_pylist()) > 80


def test_a_process_that_holds_older_code_files_nothing(config, run, monkeypatch):
    monkeypatch.setattr("jetquench.jobs.engine.job._code_as_loaded", lambda module: {})
    with pytest.raises(JetquenchError, match="has loaded other code"):
        run(config, cluster="serial", overrides="seed=5")


def test_an_edit_to_a_module_that_an_observable_imports_is_noticed(config, out, run):
    folder = config.parent
    (folder / "own.py").write_text(
        "from helpers import value\n\ndef constant(jets):\n"
        "    from tools.more import extra\n    return 0 * jets.pt + value + extra\n"
    )
    (folder / "tools").mkdir()
    for value, extra in [(1, 0), (2, 0), (2, 3)]:
        (folder / "helpers.py").write_text(f"value = {value}.5")
        (folder / "tools/more.py").write_text(f"extra = {extra}")
        own = {"observables.constant": {"function": "own.py:constant", "bins": BINS}}
        run(config, until="observe", overrides=own)
        filled = read_histograms(out / "histograms/gen/lstm.json")["constant"].project("value")
        assert filled.values().nonzero()[0].tolist() == [value + extra]


def test_an_observable_cannot_change_the_jets_that_others_see(config, out, run):
    (config.parent / "own.py").write_text(
        "import numpy as np\n\ndef meddle(jets):\n    np.asarray(jets.weight)[:] = 7\n"
        "    jets['splittings'] = jets.splittings[:, :0]\n    jets['weight'] = 3.0\n"
        "    return jets.eta\n"
    )
    before = read_histograms(out / "histograms/gen/lstm.json")
    run(
        config,
        until="observe",
        overrides={"observables.a": {"function": "own.py:meddle", "bins": BINS}},
    )
    after = read_histograms(out / "histograms/gen/lstm.json")
    assert {name: after[name] for name in before} == before


@pytest.mark.parametrize("says_when", [True, False])
def test_a_replaced_http_input_is_noticed(tmp_path, run, says_when):
    class Handler(http.server.SimpleHTTPRequestHandler):
        def send_header(self, keyword, value):
            if says_when or keyword != "Last-Modified":
                super().send_header(keyword, value)

        def log_message(self, *_):
            pass

    def summed_weight():
        outcome = run(config, until="select")
        return outcome.cutflow["gen"]["own"]["events"]["weight"], outcome.tasks_run

    def serve(weight):
        table = pq.read_table(DATA / "vacuum.parquet")[:20]
        pq.write_table(table.set_column(1, "weight", [[weight] * 20]), tmp_path / "served.parquet")
        os.utime(tmp_path / "served.parquet", (weight * 1e8,) * 2)

    handler = functools.partial(Handler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/served.parquet"
        config = small_analysis(tmp_path, samples={"own": {"files": url}}, background=None)
        serve(1.0)
        assert summed_weight()[0] == 20
        assert summed_weight() == (20, 0 if says_when else 1)
        serve(2.0)
        assert summed_weight()[0] == 40
        server.shutdown()


@pytest.mark.parametrize("cluster", ["local", "serial"])
def test_a_library_call_leaves_the_callers_process_alone(tmp_path, cluster):
    """The script has no main guard, so a worker that imported it would run it again."""
    script = f"""
import os, sys, threading
from jetquench.jobs import run

def state():
    return sys.modules["__main__"], dict(os.environ) if watch_variables else None

def watch():
    while not over.wait(0.01):
        seen.append(state() == before)

print("started")
watch_variables, variables = {cluster == "local"}, dict(os.environ)
before, seen, over = state(), [], threading.Event()
threading.Thread(target=watch).start()
try:
    run({str(small_analysis(tmp_path))!r}, until="train", cluster={cluster!r})
finally:
    over.set()
print(all(seen), len(seen) > 10, variables == dict(os.environ))
"""
    (tmp_path / "script.py").write_text(script)
    variables = {"PATH": os.environ["PATH"], "HOME": str(tmp_path)}
    printed = subprocess.check_output([sys.executable, tmp_path / "script.py"], env=variables)
    assert printed.split() == [b"started", b"True", b"True", b"True"]
