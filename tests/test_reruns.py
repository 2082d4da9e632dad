"""A rerun does what a change needs and no more, and ends as a fresh run would."""

import json
import shutil

import filelock
import pyarrow.parquet as pq
import pytest
from helpers import DATA, rows, small_analysis, stamps

from jetquench.core.errors import InputError
from jetquench.jobs.status import status
from jetquench.jobs.training import train


@pytest.fixture
def config(tmp_path, run):
    config = small_analysis(tmp_path)
    run(config, until="train")
    return config


def redone(run, config, *overrides):
    """The top folders in which a rerun writes."""
    out = config.parent / "out"
    before = stamps(out)
    run(config, until="train", overrides=overrides)
    changed = {path.relative_to(out).parts[0] for path, _ in stamps(out).items() - before.items()}
    return changed - {".jetquench", "provenance.json"}


def test_a_change_redoes_only_what_depends_on_it(config, run):
    training = {"models", "scores"}
    assert redone(run, config) == set()
    assert redone(run, config, "lstm.epochs=3") == training
    assert redone(run, config, "selection.learning.jet_min_pt=120") == {"sequences", *training}
    assert redone(run, config, "jets.radius=0.3") == {"jets", "photons", "sequences", *training}
    before = rows(config.parent / "out/scores")
    assert run(config, until="train").tasks_run == 0
    assert run(config, until="train", overrides="jets.radius=0.3").tasks_run == 0
    assert rows(config.parent / "out/scores") == before


def test_a_new_classification_cut_keeps_the_networks_that_a_fresh_run_trains(config, run, tmp_path):
    cut = {"selection.classification": {"jet_min_pt": 30, "photon_min_pt": 190}}
    before = stamps(tmp_path / "out/models")
    run(config, until="train", overrides=cut)
    changed = {path.name for path, _ in stamps(tmp_path / "out/models").items() - before.items()}
    assert changed == {"model.json"}
    run(config, until="train", overrides=cut | {"output": "fresh"})
    assert rows(tmp_path / "out/scores") == rows(tmp_path / "fresh/scores")


def test_a_new_binning_redraws_only_its_figures(config, run, tmp_path):
    run(config)
    before = stamps(tmp_path / "out/figures")
    # Filling and adding the histograms, one drawing, and the page.
    assert run(config, overrides=["binning.xi={count: 4, low: 0, high: 6}"]).tasks_run == 4
    changed = {path.stem for path, _ in stamps(tmp_path / "out/figures").items() - before.items()}
    assert changed == {"fig8_fragmentation"}


def test_results_do_not_depend_on_chunks_order_folder_or_repeats(config, run, tmp_path):
    (elsewhere := tmp_path / "else where").mkdir()
    samples = {
        "medium": {"label": 1, "files": ["data/medium.parquet", "data/../data/medium.parquet"]},
        "vacuum": {"label": 0, "files": ["data/vacuum.parquet"]},
    }
    run(small_analysis(elsewhere, samples=samples, chunk_size=17), until="train")
    for kind in ("jets", "sequences", "scores"):
        assert rows(elsewhere / "out" / kind) == rows(tmp_path / "out" / kind)


def test_an_added_file_costs_its_own_events_and_a_removed_one_leaves_nothing(config, run, tmp_path):
    jets = tmp_path / "out/jets"
    before, table = stamps(jets), rows(jets)
    extra = shutil.copy(DATA / "jewel_vacuum.hepmc.xz", tmp_path / "data/vacuum_more.parquet")
    run(config, until="train")
    assert len(stamps(jets).items() - before.items()) == 1
    assert "vacuum_more.parquet" in rows(tmp_path / "out/scores")["source"].to_pylist()
    extra.unlink()
    (jets / "gen/vacuum/notes.txt").write_text("mine")
    run(config, until="train")
    assert rows(jets) == table
    assert "vacuum_more.parquet" not in rows(tmp_path / "out/scores")["source"].to_pylist()
    assert (jets / "gen/vacuum/notes.txt").read_text() == "mine"


def test_a_changed_input_is_noticed_and_a_touched_one_only_read(config, run, tmp_path):
    file = tmp_path / "data/vacuum.parquet"
    file.touch()
    assert run(config, until="train").tasks_run == 1
    pq.write_table(pq.read_table(file)[:90], file)
    assert run(config, until="select").cutflow["gen"]["vacuum"]["events"]["count"] == 90


def test_damaged_outputs_are_redone(config, run, tmp_path):
    out = tmp_path / "out"
    expected = rows(out / "jets")
    file = next((out / "jets").rglob("*.parquet"))
    file.write_bytes(file.read_bytes()[:500] + b"\xff" * 8 + file.read_bytes()[508:])
    assert any("is damaged" in line for line in status(config))
    (out / "models/gen/lstm/fold0.safetensors").unlink()
    next((out / ".jetquench/receipts/SelectJets").iterdir()).write_text("{")
    assert redone(run, config) == {"jets", "models"}
    assert rows(out / "jets") == expected


def test_status_says_what_is_stale_or_failed_and_why(config, run, tmp_path):
    def said(*overrides):
        return " ".join(" ".join(status(config, overrides)).split())

    assert "train done" in said()
    assert "observe not run" in said()
    assert "select stale: 2 of 2 tasks of 'select' to do 2 changed: grooming" in said(
        "grooming.z_cut=0.2"
    )
    (tmp_path / "data/medium_2.parquet").write_text("PAR1")
    with pytest.raises(InputError):
        run(config)
    assert "simulate failed" in said()
    assert "medium_2.parquet: cannot be read" in said()


def test_a_second_run_keeps_out_of_a_busy_folder(config, run, tmp_path):
    with (
        filelock.FileLock(tmp_path / "out/.jetquench/lock"),
        pytest.raises(InputError, match="another jetquench"),
    ):
        run(config)


def test_the_search_rereads_sequences_that_were_replaced(config, scheduler, tmp_path):
    def losses():
        search = {"search": {"enabled": True, "trials": 1, "repeats": 4}, "lstm.epochs": 2}
        train([str(folder)], tmp_path / "trained", config, search, scheduler)
        metrics = json.loads((tmp_path / "trained/metrics.json").read_text())
        return metrics["search"]["gen"]["trials"][0]["losses"]

    folder = tmp_path / "out/sequences/gen"
    before = losses()
    for path in folder.iterdir():
        pq.write_table(pq.read_table(path)[5:], path)
    assert not set(before) & set(losses())


def test_the_search_resumes_without_losing_or_repeating_a_trial(config, run, tmp_path):
    def trials():
        receipts = (tmp_path / "out/.jetquench/receipts").glob("TrainTrial/*.json")
        return {path: json.loads(path.read_text())["value"] for path in receipts}

    search = "search={enabled: true, trials: 4, repeats: 2, parallel: 2}"
    run(config, until="search", overrides=[search])
    whole = trials()
    for path in sorted(whole)[-3:]:
        path.unlink()
    assert (
        run(config, until="search", overrides=[search]).tasks_run == 4
    )  # One more shuffles the jets again.
    assert trials() == whole
    assert len(set(whole.values())) == 8
    run(config, until="audit", overrides=[search])
    metrics = json.loads((tmp_path / "out/metrics.json").read_text())
    best = min(metrics["search"]["gen"]["trials"], key=lambda trial: trial["loss"])["point"]
    assert metrics["gen"]["lstm"]["settings"]["learning_rate"] == best["learning_rate"]
