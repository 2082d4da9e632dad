import json
import sys
from pathlib import Path

import awkward as ak
import numpy as np
import pytest
from helpers import DATA, cli, executable, small_analysis, stamps

from jetquench.core.config_file import overridden
from jetquench.core.errors import InputError, JetquenchError
from jetquench.core.generators import Angantyr, Jewel
from jetquench.jobs.engine.executors import Cluster
from jetquench.jobs.generation import generate_into
from jetquench.sim import inspect_file, read_events

# Replays real output, in an order that the seed sets, and notes what it was asked.
STAND_IN = f"""#!{sys.executable}
import json, lzma, pathlib, random, sys
home = pathlib.Path(__file__).parent
read = lambda name: dict(line.split() for line in open(name))
asked = read(sys.argv[1])
medium = read(asked["MEDIUMPARAMS"]) if "MEDIUMPARAMS" in asked else {{}}
tables = [pathlib.Path(asked[key]) for key in ("SPLITINTFILE", "PDFFILE", "XSECFILE")]
had_tables = all(table.exists() for table in tables)
for table in tables:
    table.touch()
if (home / "fail").exists() and asked["NEVENT"] == "1":
    pathlib.Path(asked["LOGFILE"]).write_text("error: no such PDF set")
    sys.exit(1)
with open(home / "jobs.log", "a") as log:
    print(json.dumps(asked | medium | {{"had_tables": had_tables}}), file=log)
kind = "medium" if medium else "vacuum"
text = lzma.open({str(DATA)!r} + f"/jewel_{{kind}}.hepmc.xz", "rt").read()
body, end = text.rsplit("HepMC::", 1)
head, *events = body.rstrip().split("\\nE ")
events = random.Random(asked["NJOB"]).choices(events, k=int(asked["NEVENT"]))
pathlib.Path(asked["HEPMCFILE"]).write_text("\\nE ".join([head, *events]) + "\\nHepMC::" + end)
"""


@pytest.fixture
def jewel(tmp_path):
    return executable(tmp_path / "jewel stand-in", STAND_IN)


def asked(jewel):
    return [json.loads(line) for line in jewel.with_name("jobs.log").read_text().splitlines()]


def test_jewel_gets_the_papers_settings_own_seeds_and_shared_tables(tmp_path, jewel):
    done = cli(
        "generate",
        "jewel",
        jewel,
        "--medium",
        "-n",
        7,
        "-o",
        tmp_path / "med",
        "--set",
        "events_per_job=3",
        "--set",
        "medium_parameters.TI=0.5",
    )
    assert done.returncode == 0, done.stderr
    first, *jobs = asked(jewel)
    assert not first["had_tables"]
    assert sorted(job["NEVENT"] for job in jobs) == ["1", "3", "3"]
    assert len({job["NJOB"] for job in jobs}) == 3
    wanted = {
        "PROCESS": "PPYJ",
        "SQRTS": "5020",
        "KEEPRECOILS": "T",
        "WRITESCATCEN": "T",
        "TI": "0.5",
        "had_tables": True,
    }
    assert all(wanted.items() <= job.items() for job in jobs)
    events = ak.concatenate([read_events(path) for path in (tmp_path / "med").glob("*.parquet")])
    assert len(events) == 7
    assert ak.any(events.particles.status == 3)


def test_a_failed_job_is_reported_and_only_it_is_repeated(tmp_path, jewel, scheduler):
    def generate(*overrides):
        given = {"executable": str(jewel), "events": 13, "events_per_job": 3, "medium": False}
        return generate_into(
            tmp_path / "vac", Jewel.checked(overridden(given, overrides)), 0, Cluster(scheduler)
        )

    (tmp_path / "fail").touch()
    with pytest.raises(JetquenchError, match=r"(?s)Command: .*params.dat.*no such PDF set"):
        generate()
    kept = {
        path: time for path, time in stamps(tmp_path / "vac").items() if path.suffix == ".parquet"
    }
    assert len(kept) >= 3
    (tmp_path / "fail").unlink()
    assert generate() == [3, 3, 3, 3, 1]
    assert kept.items() <= stamps(tmp_path / "vac").items()
    with pytest.raises(InputError, match="other settings"):
        generate("parameters.PTMIN=40")
    with pytest.raises(InputError, match="parameters.PTMIN"):
        generate('parameters.PTMIN="40\\nNJOB 1"')


def test_a_run_can_start_from_the_generator(tmp_path, jewel, run):
    samples = {
        name: {"label": label, "jewel": {"executable": str(jewel), "events": 20}}
        for label, name in enumerate(["vacuum", "medium"])
    }
    config = small_analysis(tmp_path, samples=samples)
    out = run(config, until="simulate").output
    thermal = {
        path.parent.name: inspect_file(path)["thermal"] > 0
        for path in out.glob("generated/samples/*/*")
    }
    assert thermal == {"vacuum": False, "medium": True}

    first = stamps(out / "generated")
    executable(jewel, STAND_IN + "# Another build.\n")
    run(config, until="simulate")
    assert cli("clean", config).returncode == 0
    assert first.items() < stamps(out / "generated").items()
    inputs = json.loads((out / "provenance.json").read_text())["inputs"]
    assert not {Path(entry["path"]) for entry in inputs} & first.keys()


def test_another_executable_neither_replaces_events_nor_mixes_with_them(tmp_path, jewel):
    def generate(events):
        options = ["--vacuum", "-n", events, "-o", tmp_path / "vac", "--cluster", "serial"]
        return cli("generate", "jewel", jewel, *options, "--set", "events_per_job=3")

    assert generate(6).returncode == 0
    before = {path: path.read_bytes() for path in (tmp_path / "vac").glob("*.parquet")}
    executable(jewel, STAND_IN + "# Another build.\n")
    refused = generate(3)
    assert refused.returncode == 2
    assert "another executable" in refused.stderr
    assert {path: path.read_bytes() for path in (tmp_path / "vac").glob("*.parquet")} == before


def test_angantyr_is_central_and_seeded(tmp_path, scheduler):
    for name in ("first", "second"):
        generate_into(tmp_path / name, Angantyr(events=2, events_per_job=1), 5, Cluster(scheduler))
    first, second = (
        ak.concatenate(
            [read_events(p).particles for p in sorted((tmp_path / name).glob("*.parquet"))]
        )
        for name in ("first", "second")
    )
    assert ak.array_equal(first, second)
    assert len(set(ak.num(first))) == 2
    assert np.all(np.abs(ak.num(first) / 6727 - 1) < 0.3)
    assert ak.mean(first.pt) == pytest.approx(1.05, rel=0.1)
    assert ak.min(first.pt) >= 0.55
