"""The manual's examples."""

import re
import runpy
import shlex
import shutil
import sys
import types
import warnings
from importlib import import_module

import awkward as ak
import nbclient
import nbformat
import numpy as np
import pytest
import typer.main
from helpers import DATA, ROOT, cli, rows, small_analysis

from jetquench.core.arrays import flat, offsets_of
from jetquench.core.config_file import parse_yaml, read_yaml
from jetquench.core.physics import Reconstruction
from jetquench.core.settings import Settings
from jetquench.jobs import pipeline
from jetquench.jobs.cli import app
from jetquench.plots import catalogue
from jetquench.processors import JetProcessor
from jetquench.processors.tags import TAGS
from jetquench.sim import read_events
from jetquench.sim.readers import formats

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
TUTORIAL = ROOT / "docs/tutorial.ipynb"


def blocks(language, pages=PAGES):
    return [
        b
        for page in pages
        for b in re.findall(rf"(?ms)^```{language}\n(.*?)^```", page.read_text())
    ]


@pytest.mark.parametrize("name", ["settings_page.py", "api_page.py"])
def test_a_generated_page_is_current(name):
    script = runpy.run_path(ROOT / "scripts" / name)
    assert script["PAGE"].read_text() == script["page"]()


@pytest.mark.parametrize("block", blocks("yaml"), ids=lambda block: block.split()[0])
def test_settings_are_valid(block):
    given = parse_yaml(block, "example")
    if "jobqueue" in given:
        assert given.keys() <= read_yaml(ROOT / "dask_config.yaml").keys()
    else:
        assert Settings.checked({"samples": {"a": {"files": "a"}}} | given)


@pytest.mark.parametrize(
    "line",
    [
        line
        for block in blocks("sh")
        for line in block.splitlines()
        if line.startswith("jetquench ")
    ],
)
def test_commands_parse(line):
    command, words = typer.main.get_command(app), shlex.split(line, comments=True)[1:]
    while hasattr(command, "commands"):
        command = command.commands[words.pop(0)]
    assert command.make_context("jetquench", words).params


def test_the_first_steps_run(tmp_path, scheduler):
    def follow(block):
        for line in block.splitlines():
            _, command, *words = shlex.split(line, comments=True)
            done = cli(
                command, *words, *["--cluster", scheduler] * (command == "run"), cwd=tmp_path
            )
            assert done.returncode == 0, done.stderr
        (tmp_path / "analysis.yaml").unlink()
        return done

    for name in ("vacuum", "medium", "background"):
        (tmp_path / "data" / name).mkdir(parents=True)
        shutil.copy(DATA / f"{name}.parquet", tmp_path / "data" / name)
    shutil.copy(DATA / "jewel_medium.hepmc.xz", tmp_path / "medium.hepmc.gz")
    manual, readme = (
        next(block for block in blocks("sh", [ROOT / page]) if "jetquench init" in block)
        for page in ("docs/data.md", "README.md")
    )
    assert re.search("report +done", follow(manual).stdout)
    stages = {line.split(":")[0] for line in follow(readme).stderr.splitlines()}
    assert "select" in stages
    assert not stages & {"reconstruct", "train"}


def test_links_lead_somewhere():
    for page in [*PAGES, ROOT / "CHANGELOG.md", TUTORIAL]:
        for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / (path or page.name)
            assert target.exists(), f"{page.name}: {path}"
            assert not anchor or anchor in anchors(target), f"{page.name}: {path}#{anchor}"


def anchors(page):
    titles = re.findall(r"(?m)^#+ (.*)", page.read_text().lower())
    return [re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in titles]


def test_the_tutorial_runs_and_finds_the_fraction(tmp_path, demo):
    shutil.copytree(demo, tmp_path / "demo")
    notebook = nbformat.read(TUTORIAL, 4)
    nbclient.execute(notebook, cwd=tmp_path, timeout=600)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    printed = "".join(output.get("text", "") for output in outputs)
    for title in ("Fitted", "Above 120 GeV"):
        found = re.search(rf"{title}: (\S+) ± (\S+)\nTrue: +(\S+)", printed)
        fitted, error, truth = map(float, found.groups())
        assert abs(fitted - truth) < 3 * error < 1
    assert any("image/png" in output.get("data", {}) for output in outputs)


def test_the_own_observable_and_network_run(tmp_path, run):
    own = {}
    for block in blocks("python"):
        if name := re.match(r"# (\w+\.py)\n", block):
            (tmp_path / name[1]).write_text(block)
            own |= parse_yaml(next(b for b in blocks("yaml") if f"{name[1]}:" in b), "example")
    assert "girth" in own["observables"]
    assert (
        list(run(small_analysis(tmp_path, **own), until="observe").metrics["gen"]) == own["models"]
    )


def test_the_architecture_pages_additions_work_together(tmp_path, monkeypatch):
    modules = ["core.input_files", "core.tables", "sim.readers.base", "sim.readers.entries"]
    modules += ["processors.tags.base", "jobs.stages.select", "plots.curves"]
    added = types.ModuleType("added")
    for module in modules:
        vars(added).update(
            {k: v for k, v in vars(import_module(f"jetquench.{module}")).items() if k[0] != "_"}
        )
    added.__file__ = __file__
    monkeypatch.setitem(sys.modules, "added", added)
    exec("\n".join(blocks("python", [ROOT / "docs/architecture.md"])), vars(added))
    monkeypatch.setattr(formats, "READERS", [*formats.READERS, added.NumpyReader])
    monkeypatch.setattr(
        pipeline, "STAGES", [*pipeline.STAGES, pipeline.Stage("count", added.count)]
    )
    monkeypatch.setattr(pipeline, "STAGE_NAMES", [stage.name for stage in pipeline.STAGES])
    monkeypatch.setattr(
        catalogue, "DRAWINGS", [catalogue.Drawing(added.soft_tracks, "tracks", "model", ("xi",))]
    )

    config, events = small_analysis(tmp_path), read_events(DATA / "vacuum.parquet")
    columns = {name: flat(events.particles[name]) for name in events.particles.fields}
    with (tmp_path / "data/vacuum.parquet").open("wb") as file:
        np.savez(
            file,
            event=np.asarray(events.event),
            weight=np.asarray(events.weight),
            offsets=offsets_of(events.particles),
            **columns,
        )
    out = pipeline.run(config, until="count", cluster="serial").output
    assert int((out / "count.txt").read_text()) == len(rows(out / "scores")) > 150
    assert "Soft tracks" in (out / "report.html").read_text()

    monkeypatch.setitem(TAGS, "pion", added.PionTag())
    processor = JetProcessor(Reconstruction().changed(tag="pion"))
    pions = events.particles[abs(events.particles.pdg_id) == 211]
    found = processor.reconstruct(events, "vacuum")["gen"].events
    assert found.pion_pt.tolist() == ak.max(pions.pt, axis=1).tolist()


def test_the_python_page_runs(tmp_path, demo, monkeypatch):
    shutil.copy(DATA / "jewel_medium.hepmc.xz", tmp_path / "medium.hepmc.xz")
    (tmp_path / "demo").symlink_to(demo)
    monkeypatch.chdir(tmp_path)
    names = {}
    with warnings.catch_warnings(action="ignore"):
        exec("\n".join(blocks("python", [ROOT / "docs/python.md"])), names)
    assert len(names["groomed"]) == 4
    assert len(names["scored"]) > 0
