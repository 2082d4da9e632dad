"""Print the wide test of docs/models.md. It takes 20 minutes on two cores, and needs Delphes.

    python benchmarks/wide_test.py DATA WORK

DATA has wide/ (the samples below), hydjet/, vacuum/, medium/ and other/. Finished runs in WORK are
taken as they are. closure.py and particlenet.py go on from them.
"""

import json
import sys
from pathlib import Path

import awkward as ak
import numpy as np

from jetquench.core.arrays import with_columns
from jetquench.core.spectra import texts
from jetquench.core.tables import read_table
from jetquench.inference import closure, generality
from jetquench.jobs import run
from jetquench.jobs.training import train

# Each sample's generator, label and file.
SAMPLES = {
    "jewel_vacuum": ("jewel", 0, "jewel_vacuum"),
    "jewel": ("jewel", 1, "jewel_medium"),
    "pyquen_vacuum": ("pyquen", 0, "pyquen_vacuum"),
    "pyquen": ("pyquen", 1, "pyquen_medium"),
    "pyquen_wide": ("pyquen", 1, "pyquen_wide_angle"),
    "jetscape_vacuum": ("jetscape", 0, "jetscape_vacuum"),
    "jetscape": ("jetscape", 1, "jetscape_medium"),
}
MEDIA = {name: generator for name, (generator, label, _) in SAMPLES.items() if label}
GENERATORS = list(dict.fromkeys(MEDIA.values()))
CUTS = {"tag_min_pt": 80, "tag_max_pt": 450, "jet_min_pt": 100, "jet_max_pt": 250}
CENTRALITY = [0, 10, 30, 50]


def prepare(data, work):
    samples = {
        name: {"label": label, "generator": generator, "files": f"{data}/wide/{file}.parquet"}
        for name, (generator, label, file) in SAMPLES.items()
    }
    # These train nothing. closure.py makes its mock data of the first two.
    samples |= {f"window_{name}": {"files": f"{data}/{name}/*"} for name in ("vacuum", "medium")}
    dijets = f"{data}/other/jewel_dijet_vacuum.parquet"
    samples["dijets"] = {"flavour": "gluon", "jets": "all", "files": dijets}
    config = work / "analysis.yaml"
    if not (work / "out/report.html").exists():
        settings = {
            "samples": samples,
            "background": {"files": f"{data}/hydjet/*"},
            "levels": "reco",
            "centrality": CENTRALITY,
            "models": "particles",
            "selection": {"learning": CUTS, "classification": CUTS},
        }
        config.write_text(json.dumps(settings))
        run(config)
    # These take one network for each fold, which saves time and changes an AUC very little.
    choices = {f"without_{name}": set(GENERATORS) - {name} for name in GENERATORS}
    for name, generators in (choices | {"jewel_alone": {"jewel"}}).items():
        if not (work / name / "metrics.json").exists():
            chosen = {"training.generators": sorted(generators), "training.networks": 1}
            train([str(work / "out")], work / name, config, chosen)


def scores_of(folder):
    return read_table(folder / "scores/reco/particles.parquet", "scores")


def jets_under_test(folder, own_weights=False):
    jets = scores_of(folder)
    jets = jets[jets.learning & ~ak.is_none(jets.label)]
    return jets if own_weights else with_columns(jets, {"weight": np.ones(len(jets))})


def table(*titles):
    print("", "| " + " | ".join(titles) + " |", "|---" + "|--:" * (len(titles) - 1) + "|", sep="\n")


def row(*cells):
    print("|", " | ".join(f"{c:.3f}" if isinstance(c, float) else str(c) for c in cells), "|")


def print_aucs(work):
    table("Trained on", *MEDIA)
    everything = jets_under_test(work / "out")
    unseen = {
        name: generality.by_medium(jets_under_test(work / f"without_{generator}"))[name]
        for name, generator in MEDIA.items()
    }
    rows = {
        "All": generality.by_medium(everything),
        "All, the first fold alone": generality.by_medium(everything[everything.fold == 0]),
        "All but this generator": unseen,
        "JEWEL alone": generality.by_medium(jets_under_test(work / "jewel_alone")),
        "All, tested with the physical weights": generality.by_medium(
            jets_under_test(work / "out", True)
        ),
    }
    for title, found in rows.items():
        row(title, *("{:.3f} ± {:.3f}".format(*found[name]) for name in MEDIA))
    print(f"\nThe mean with each left out is {np.mean([auc for auc, _ in unseen.values()]):.4f}")


def print_energy_loss(work):
    table("Jets", "Trained on", "Correlation", "Worst fifth [GeV]", "Least cover", "Most cover")
    for name, (generator, label, _) in SAMPLES.items():
        runs = {"all": "out"} | ({"the others": f"without_{generator}"} if label else {})
        for title, folder in (runs | ({"JEWEL": "jewel_alone"} if name == "jewel" else {})).items():
            jets = jets_under_test(work / folder)
            found = closure.loss_closure(jets[texts(jets, "sample") == name])
            covered = [point["y"][0] for point in found["coverage"]]
            offset = f"{closure.largest_offset(found):+.1f}"
            row(name, title, found["correlation"][0], offset, min(covered), max(covered))


if __name__ == "__main__":
    data, work = (Path(argument).absolute() for argument in sys.argv[1:])
    work.mkdir(exist_ok=True)
    prepare(data, work)
    print_aucs(work)
    print_energy_loss(work)
    for finding in json.loads((work / "out/metrics.json").read_text())["reco"]["particles"][
        "audit"
    ]:
        print(f"\n{finding['check']}: {finding['verdict']}. {finding['text']}")
