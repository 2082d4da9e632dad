"""The manual's three studies, in small, each to its report."""

import re

import awkward as ak
import numpy as np
import pytest
from helpers import ROOT, rows, small_analysis

from jetquench.core.arrays import records
from jetquench.core.config_file import parse_yaml
from jetquench.core.errors import InputError
from jetquench.core.histograms import read_histograms
from jetquench.core.settings import Settings
from jetquench.jobs.stages.background_jets import shared_corrections
from jetquench.sim.writers import write_parquet

Z_JET, INCLUSIVE, CHARGED = (
    parse_yaml(block, "example")
    for block in re.findall(r"(?ms)^```yaml\n(.*?)^```", (ROOT / "docs/studies.md").read_text())
)
FIELDS = ("pt", "eta", "phi", "mass", "pdg_id")


def from_pythia(count, *settings):
    import pythia8mc

    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("PYTHIA8DATA", raising=False)
        pythia = pythia8mc.Pythia("", False)
    for line in ("Print:quiet = on", "PartonLevel:MPI = off", *settings):
        assert pythia.readString(line)
    assert pythia.init()
    events = []
    while len(events) < count:
        if pythia.next():
            final = [
                p for p in (pythia.event[i] for i in range(pythia.event.size())) if p.isFinal()
            ]
            events.append([(p.pT(), p.eta(), p.phi(), p.m(), p.id()) for p in final])
    table = np.array(
        [p for event in events for p in event],
        [(n, int if n == "pdg_id" else float) for n in FIELDS],
    )
    return ak.unflatten(ak.zip({n: table[n].copy() for n in FIELDS}), list(map(len, events)))


def thermal(count, per_event, max_eta, seed):
    rng, size = np.random.default_rng(seed), (count, per_event)
    columns = {
        "pt": 0.2 + rng.gamma(2, 0.4, size),
        "eta": rng.uniform(-max_eta, max_eta, size),
        "phi": rng.uniform(-np.pi, np.pi, size),
    }
    return ak.from_regular(ak.zip(columns | {"mass": 0.14, "pdg_id": 211}))


def write(path, particles):
    columns = {"event": np.arange(len(particles)), "weight": np.ones(len(particles))}
    write_parquet(path, [records(columns | {"particles": ak.with_field(particles, 1, "status")})])


def study(folder, settings, signal):
    """The stand-in for a medium takes a fifth of the pT from all but the leptons."""
    config = small_analysis(folder, **settings)
    vacuum, medium = signal[::2], signal[1::2]
    medium["pt"] = medium.pt * ak.where(abs(medium.pdg_id) == 13, 1, 0.8)
    write(folder / "data/vacuum.parquet", vacuum)
    write(folder / "data/medium.parquet", medium)
    return config


def text_of(report):
    return " ".join(re.sub(r"<[^>]*>", "", report.read_text().partition("<body>")[2]).split())


def test_z_jet(tmp_path, run):
    process = [
        "WeakBosonAndParton:qg2gmZq = on",
        "23:onMode = off",
        "23:onIfAny = 13",
        "23:mMin = 70",
    ]
    signal = from_pythia(240, "Beams:eCM = 5020", "PhaseSpace:pTHatMin = 110", *process)
    outcome = run(study(tmp_path, Z_JET, signal))
    jets, text = ak.from_arrow(rows(outcome.output / "scores")), text_of(outcome.report)
    assert np.median(jets.z_mass.tolist()) == pytest.approx(91, abs=1.5)
    vacuum, medium = (np.median(jets.balance[jets.label == label].tolist()) for label in (0, 1))
    assert medium < vacuum - 0.08
    assert "a Z boson from 100 GeV and jets from 60 GeV" in text
    assert "opposite the Z boson" in text
    assert "photon" not in text.lower()


def test_inclusive_jets_with_the_backgrounds_taken_off(tmp_path, run):
    signal = from_pythia(360, "Beams:eCM = 5020", "HardQCD:all = on", "PhaseSpace:pTHatMin = 70")
    signal = signal[(signal.pt > 0.55) & (abs(signal.eta) < 1.2)]
    config = study(tmp_path, INCLUSIVE | {"subtraction": {"max_eta": 1.2}}, signal[:240])
    write(tmp_path / "data/background.parquet", thermal(300, 3500, 1.2, seed=1))
    # The same signal twice: embedded by the run, and as data that holds its own background.
    write(tmp_path / "signal.parquet", signal[240:])
    background = thermal(120, 3500, 1.2, seed=2)
    write(tmp_path / "own.parquet", ak.concatenate([signal[240:], background], axis=1))
    samples = {
        "samples.signal.files": "signal.parquet",
        "samples.own": {"files": "own.parquet", "embedding": "none"},
    }
    # This background has no hard particles, so its jets are softer than a real one's.
    softer = {f"selection.{name}.jet_min_pt": 15 for name in ("learning", "classification")}
    outcome = run(config, overrides=samples | softer)
    counts = read_histograms(outcome.output / "histograms/gen/lstm.json")["jet_pt_jets"]
    signal, own = (counts[name, "nominal", sum] for name in ("signal", "own"))
    found = outcome.cutflow["gen"]["own"]["classification"]["count"]
    assert found > 1.8 * signal.value
    assert own.value == pytest.approx(signal.value, abs=2.5 * (own.variance - signal.value) ** 0.5)
    text = text_of(outcome.report)
    assert "are taken off the histograms of own" in text
    assert "photon" not in text.lower()
    assert "Δφ" not in text


def test_charged_jets_at_200_gev(tmp_path, run):
    signal = from_pythia(400, "Beams:eCM = 200", "HardQCD:all = on", "PhaseSpace:pTHatMin = 40")
    config = study(tmp_path, CHARGED, signal)
    write(tmp_path / "data/background.parquet", thermal(20, 900, 0.9, seed=1))
    outcome = run(config)
    jets = ak.from_arrow(rows(outcome.output / "sequences"))
    assert 20 < ak.min(jets.pt) < ak.max(jets.pt) < 60
    assert ak.max(abs(jets.eta)) < 0.5
    assert ak.all(jets.particles.kind == 0)
    assert ak.mean(jets.rho) == pytest.approx(900 / (1.8 * 2 * np.pi), rel=0.06)
    histograms = read_histograms(outcome.output / "histograms/gen/lstm.json")
    assert histograms["jet_pt"].axes["value"].edges[[0, -1]].tolist() == [20, 60]
    assert histograms["groomed_mass"].axes["value"].edges[-1] == 12
    text = text_of(outcome.report)
    assert "of charged particles, and have |η| &lt; 0.5." in text
    assert "jets from 20 to 60 GeV" in text


def test_dijets(tmp_path, run):
    signal = from_pythia(160, "Beams:eCM = 5020", "HardQCD:all = on", "PhaseSpace:pTHatMin = 230")
    outcome = run(study(tmp_path, {"tag": "dijet"}, signal))
    jets, text = ak.from_arrow(rows(outcome.output / "scores")), text_of(outcome.report)
    pairs = jets[jets.classification]
    assert ak.sum(pairs.jet == 0) == ak.sum(pairs.jet == 1) > 60
    assert 0.6 < ak.mean(pairs.balance) < ak.max(pairs.balance) <= 1
    assert "a leading jet from 160 GeV and jets from 60 GeV" in text
    assert "photon" not in text.lower()


def test_inclusive_samples_with_other_corrections_cannot_share_a_background(tmp_path):
    own = {"files": "own.root", "data": "AA"}
    samples = {"first": own, "second": own | {"corrections": {"file": "jec.json"}}}
    settings = Settings.checked({"samples": samples, "tag": "none"})
    with pytest.raises(InputError, match="first, second have different corrections"):
        shared_corrections(settings, list(samples))
    assert shared_corrections(settings, ["second"]).file == "jec.json"
