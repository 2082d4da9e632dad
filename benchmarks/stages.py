"""The stages, through the command line, with start-up and I/O."""

import json
import shutil
import statistics
import sys
from pathlib import Path

import awkward as ak
from functions import uncut_background
from helpers import DATA, JETQUENCH, small_analysis
from measure import Cost, fact, middle, of_command, on_cores, row
from reference import run_cpp

from jetquench.core.events import visible
from jetquench.processors import Background, background_modulation
from jetquench.sim import read_events
from jetquench.sim.delphes import primer
from jetquench.sim.writers import write_hepmc

CPP_EVENTS = 50  # Of each sample, at each level. All of them would take the C++ half an hour.
FIXED_SIZE = {"background", "models", "histograms", "figures", "report.html"}


def analysis(folder, files):
    folder.mkdir(exist_ok=True)
    samples = {
        name: {"label": label, "files": list(map(str, files[name]))}
        for label, name in enumerate(["vacuum", "medium"])
    }
    settings = {
        "samples": samples,
        "background": {"files": list(map(str, files["background"]))},
        "levels": ["gen", "reco"],
    }
    (folder / "analysis.yaml").write_text(json.dumps(settings))
    return lambda *options: of_command(JETQUENCH, "run", *options, cwd=folder)


def provenance(output):
    return json.loads((output / "provenance.json").read_text())


def signal_events(folder):
    return sum(
        source["events"] for source in provenance(folder / "out")["inputs"] if source["sample"]
    )


def by_stage(output):
    for stage, seconds in provenance(output)["timings"].items():
        row(f"… of which `{stage}`", "", Cost(seconds / 2))  # Two workers share the tasks.


def disk(folder):
    """All that the run keeps, but for the files that are as large for any number of events."""
    out, events = folder / "out", signal_events(folder)
    sizes = {path: path.stat().st_size for path in out.rglob("*") if path.is_file()}
    grows = [path for path in sizes if not FIXED_SIZE & set(path.relative_to(out).parts)]
    fixed = sum(sizes.values()) - sum(sizes[path] for path in grows)
    fact("Disk, for any number of events", "", f"{fixed / 1e6:.0f} MB")
    for name in ("", "delphes", "jets", "sequences"):
        size = sum(sizes[path] for path in grows if path.is_relative_to(out / name))
        what = f"… of which `{name}/`" if name else "Disk, for each event"
        fact(what, f"{events:,} events, both levels", f"{size / events / 1e3:.1f} kB")


def warm_up(work):
    """Compile the kernels, which happens only once after an installation."""
    of_command(JETQUENCH, "run", small_analysis(work / "warm", levels=["gen", "reco"]))
    of_command(JETQUENCH, "predict", "out", DATA / "jewel_medium.hepmc.xz", cwd=work / "warm")


def whole_run(files, work):
    run = analysis(folder := work / "whole", files)
    with on_cores(2):
        first = run()
        given = f"{signal_events(folder):,} events, 2 cores"
        row("`run`, all stages", given, first)
        by_stage(folder / "out")
        disk(folder)
        torch = min(of_command(sys.executable, "-c", "import torch").seconds for _ in range(3))
        row("`run`, nothing to do", given, run(), "`import torch`", torch)
        style, bins = (
            ["--set", "figures.label=Preliminary"],
            ["--set", "binning.x={count: 12, low: 0, high: 1.8}"],
        )
        row("`run`, new style", given, run(*style), "the first run", first.seconds)
        row("`run`, new binning", given, run(*style, *bins), "the first run", first.seconds)
        row("`status`", given, of_command(JETQUENCH, "status", cwd=folder))
        row("`clean`", given, of_command(JETQUENCH, "clean", cwd=folder))
        row("`demo`", "2 cores", of_command(JETQUENCH, "demo", cwd=work))
        by_stage(work / "demo/measurement")


def heavy_stages(files, work):
    run = analysis(folder := work / "heavy", {name: paths[:2] for name, paths in files.items()})

    def until(stage, workers, *changes):
        shutil.rmtree(folder / "out/.jetquench/receipts/ReconstructChunk", ignore_errors=True)
        options = [word for change in changes for word in ("--set", change)]
        return run("--until", stage, "--workers", workers, *options)

    with on_cores(1):
        cost, events = until("simulate", 1), signal_events(folder)
        given = f"{events:,} events and the background, 1 core"
        row("`simulate`", given, cost, "Delphes, stock card", stock_delphes(folder))
        alone = middle([until("reconstruct", 1) for _ in range(3)])
        peer = events * statistics.median(cpp_per_event(folder) for _ in range(3))
        row("`reconstruct`", f"{events:,} events, 1 core", alone, "the C++ loop", peer)
    with on_cores(2):
        pair, many = until("reconstruct", 2), until("reconstruct", 2, "replicas=5")
        row("`reconstruct`", f"{events:,} events, 2 workers", pair, "1 core", alone.seconds)
        given = f"{5 * events:,} events, 2 workers"
        row("`reconstruct`", given, many, f"5 runs of {events:,}", 5 * pair.seconds)
    uncut = f"background={{files: {json.dumps(str(uncut_background(work)))}, min_pt: 0}}"
    others = {
        "flat ρ": ("subtraction.flow=false", {"flowing": False}),
        "R = 0.2": ("jets.radius=0.2", {"radius": 0.2}),
        "R = 0.8": ("jets.radius=0.8", {"radius": 0.8}),
        "background with no pT cut": (uncut, {"min_pt": 0}),
        "no background": ("embedding=none", {"embedded": False}),
    }
    for name, (change, options) in others.items():
        until("simulate", 2, change)
        with on_cores(1):
            cost, peer = until("reconstruct", 1, change), events * cpp_per_event(folder, **options)
        row("`reconstruct`", f"{events:,} events, 1 core, {name}", cost, "the C++ loop", peer)


def stock_delphes(folder):
    """On the particles that `simulate` gave it, written out beforehand. Unprimed, it crashes."""
    files = sorted(folder.glob("out/delphes/**/*.root"))
    batches = list(map(read_events, files))
    muons = primer(ak.concatenate([events.particles for events in batches]))
    first = ak.Array({"event": [0], "weight": [1.0], "particles": muons})
    write_hepmc(folder / "events.hepmc", [first, *batches])
    card = Path(shutil.which("DelphesHepMC3")).resolve().parents[1] / "cards/delphes_card_CMS.tcl"
    return of_command("DelphesHepMC3", card, "stock.root", "events.hepmc", cwd=folder).seconds


def cpp_per_event(folder, radius=0.4, min_pt=0.55, embedded=True, flowing=True):
    """Both levels, without reading or writing. The C++ is given the flow, and does not fit it."""
    background, seconds = Background(folder / "out/background"), []
    for sample in ("vacuum", "medium"):
        events = read_events(next(folder.glob(f"out/delphes/samples/{sample}/*")))[:CPP_EVENTS]
        gen = visible(events, "gen")
        for level, signal in {"gen": gen[gen.pt >= min_pt], "reco": events.candidates}.items():
            signal = signal[["pt", "eta", "phi"]]
            if embedded:
                signal = background.overlay(signal, events.event_id.to_numpy(), level)
            massless = ak.with_field(signal, 0.0, "mass")
            flow = background_modulation(massless) if flowing else None
            cpp = run_cpp(massless, radius=radius, modulation=flow)[1]
            seconds.append(sum(value for name, value in cpp.items() if name.endswith("_s")))
    return sum(seconds) / (2 * CPP_EVENTS)
