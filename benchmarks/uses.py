"""What is done with a finished run, by command and from Python. Needs the whole run's output."""

import json
import shutil

import torch
from helpers import DATA, JETQUENCH
from measure import middle, of_call, of_command, on_cores, row
from stages import signal_events

from jetquench.jobs import open_run, predict
from jetquench.models import load_model
from jetquench.processors import Background, JetProcessor
from jetquench.sim import inspect_file, read_events


def commands(files, work):
    folder, demo = work / "whole", work / "demo"

    def timed(*arguments):
        return of_command(JETQUENCH, *arguments, cwd=folder)

    with on_cores(2):
        for path, turns in ((DATA / "jewel_vacuum.hepmc.xz", 5), (files["vacuum"][0], 1)):
            cost = middle([timed("predict", "out", path) for _ in range(turns)])
            row("`predict`", f"{inspect_file(path)['events']:,} events", cost)
        for run in (demo, folder / "out"):
            scores = open_run(run).scores()
            given = f"a run of {len(scores):,} jets"
            row("`explain --event`", given, timed("explain", run, "--event", scores.event[0]))
            row("`explain`", given, timed("explain", run))
            row("`train`", given, timed("train", run / "sequences/reco", "-o", work / "trained"))
            shutil.rmtree(work / "trained")
        row("`compare`", "those two runs", timed("compare", "out", demo))
        scan = ["--scan", "selection.classification.jet_min_pt=110,130"]
        row("`run --scan`, two cuts", f"{signal_events(folder):,} events", timed("run", *scan))
        for count in (100, 5000):
            shares = ["--share", "medium=0.6", "--share", "vacuum=0.4"]
            cost = timed("mock", "-o", f"mock_{count}.root", "-n", count, *shares)
            row("`mock`", f"{count:,} events", cost)
            data = json.dumps({"data": "AA", "files": f"mock_{count}.root"})
            changes = [f"samples.pbpb={data}", f"output={count}", "reuse=[out]", "levels=reco"]
            cost = timed("run", *(word for change in changes for word in ("--set", change)))
            row("`run`, with data added", f"{count:,} events", cost)
        row("`--help`", "", timed("--help"))


def functions(files, work):
    out = work / "whole/out"
    torch.set_num_threads(1)
    with on_cores(1):
        for opened in map(open_run, (work / "demo", out)):
            given = f"{len(opened.scores()):,} jets"
            for name in ("scores", "jets", "histograms"):
                row(f"`Run.{name}`", given, of_call(getattr(opened, name)))
        jets, model = open_run(out).jets(), load_model(out)
        for count in (10, len(jets)):
            row("A model from `load_model`", f"{count:,} jets", of_call(model, jets[:count]))
        few = DATA / "jewel_vacuum.hepmc.xz"
        row("`predict`, from Python", "6 events", of_call(predict, out, few))
        events = read_events(next(out.glob("delphes/samples/vacuum/*")))
        processor = JetProcessor(background=Background(out / "background"))
        for count in (5, 500):
            row("`JetProcessor`", f"{count} events", of_call(processor.process, events[:count]))
