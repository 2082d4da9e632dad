"""The audit holds on sound scores, and catches planted faults."""

import json

import awkward as ak
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from helpers import DATA, small_analysis

from jetquench.inference import audit, metrics


def verdicts(score_of, size=8000):
    rng = np.random.default_rng(0)
    label, photon = np.arange(size) % 2, rng.uniform(200, 300, size)
    loss = label * rng.uniform(0, 0.4, size)
    jets = {
        "label": label,
        "event_id": np.arange(size),
        "fold": label * 0,
        "photon_pt": photon,
        "pt": photon * (1 - loss) * rng.normal(0.9, 0.15, size),
        "rho": rng.normal(170, 15, size),
        "weight": np.ones(size),
        "sample": label.astype(str).tolist(),
        "learning": np.ones(size, bool),
        "classification": np.ones(size, bool),
    }
    jets["balance"] = jets["pt"] / photon
    score = score_of(loss + rng.normal(0, 0.1, size), jets)
    jets |= {"score": score, "quenching": 100 * (score[label == 1] > score[:, None]).mean(axis=1)}
    summary = metrics.summary(ak.Array(jets))
    return {
        finding.check: finding.verdict
        for finding in audit.from_scores(ak.Array(jets), summary, "photon")
    }


def test_a_true_meter_of_energy_loss_passes():
    assert set(verdicts(lambda loss, jets: loss).values()) == {"held"}


def test_a_pt_meter_does_not():
    found = verdicts(lambda loss, jets: -jets["pt"])
    assert "held" not in (
        found["Beats jet pT alone"],
        found["More than a pT meter"],
        found["Energy loss at fixed jet pT"],
    )
    assert found["The ordering is not selection bias"] == "failed"


def test_a_score_that_follows_rho_is_caught():
    assert verdicts(lambda loss, jets: loss + jets["rho"] / 200)["No trend with rho"] == "failed"


def test_a_null_test_that_finds_something_fails():
    assert audit.null_test({"auc": 0.56, "auc_error": 0.01}).verdict == "failed"


def test_a_check_that_could_not_have_failed_does_not_hold():
    found = verdicts(lambda loss, jets: loss, size=200)
    assert found["No trend with rho"] == found["Both classes have one background"] == "undecided"
    assert audit.null_test({"auc": 0.52, "auc_error": 0.05}).verdict == "undecided"
    assert audit.null_test({"auc": 0.505, "auc_error": 0.005}).verdict == "held"
    imprecise = {"auc": 0.7, "auc_error": 0.04}
    assert audit.compared("no_thermal", imprecise, imprecise).verdict == "undecided"


def test_a_second_jet_that_repeats_the_first_shrinks_no_error():
    rng, label = np.random.default_rng(0), np.arange(600) % 2
    columns = {"label": label, "score": rng.normal(label), "pt": rng.normal(150 - 9 * label, 30)}
    jets = ak.zip(columns | {"weight": 1.0, "fold": 0, "event_id": np.arange(600)})
    once, twice = metrics.summary(jets), metrics.summary(ak.concatenate([jets, jets]))
    for name in ("auc", "auc_gain_over_pt", "rejection_at_50"):
        assert twice[f"{name}_error"] == pytest.approx(once[f"{name}_error"])


def test_a_background_for_each_class_is_caught_through_the_whole_chain(tmp_path, run):
    config = small_analysis(tmp_path, background=None)
    backgrounds = sorted(
        pq.read_table(DATA / "background.parquet").to_pylist(), key=lambda event: sum(event["pt"])
    )
    for name, own in {"vacuum": backgrounds[:3], "medium": backgrounds[3:]}.items():
        events = pq.read_table(DATA / f"{name}.parquet").to_pylist()
        merged = [
            {k: v + own[i % 3][k] if isinstance(v, list) else v for k, v in event.items()}
            for i, event in enumerate(events)
        ]
        pq.write_table(pa.Table.from_pylist(merged), tmp_path / f"data/{name}.parquet")
    run(config, until="audit")
    findings = json.loads((tmp_path / "out/metrics.json").read_text())["gen"]["lstm"]["audit"]
    assert {f["check"]: f["verdict"] for f in findings}[
        "Both classes have one background"
    ] == "failed"
