import json
import os
from pathlib import Path

import awkward as ak
import numpy as np
import pytest
from helpers import cli, small_analysis, stamps
from jewel_stand_in import asked, stand_in

from jetquench.core.config_file import overridden
from jetquench.core.errors import InputError, JetquenchError
from jetquench.core.generators import Angantyr, Jewel
from jetquench.jobs.engine.executors import Cluster
from jetquench.jobs.generation import generate_into
from jetquench.jobs.stages.generate import plan_jobs
from jetquench.sim import inspect_file, read_events
from jetquench.sim.generators import angantyr
from jetquench.sim.generators.centrality import impact_parameter


@pytest.fixture
def jewel(tmp_path):
    return stand_in(tmp_path / "jewel stand-in")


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
    assert len({job["NJOB"] for job in jobs}) == 3
    wanted = {
        "PROCESS": "PPYJ",
        "SQRTS": 5020,
        "KEEPRECOILS": True,
        "WRITESCATCEN": True,
        "TI": 0.5,
        "had_tables": True,
    }
    assert all(wanted.items() <= job.items() for job in jobs)
    events = ak.concatenate([read_events(path) for path in (tmp_path / "med").glob("*.parquet")])
    assert len(events) == 7
    assert ak.any(events.particles.status == 3)


def test_one_option_makes_a_wide_weighted_spectrum(tmp_path, jewel, scheduler):
    options = ["--vacuum", "--wide", "-n", 3, "-o", tmp_path / "wide", "--cluster", scheduler]
    done = cli("generate", "jewel", jewel, *options)
    assert done.returncode == 0, done.stderr
    wanted = {"PTMIN": 80, "PTMAX": 400, "WEIGHTED": True, "WEXPO": 4.5}
    assert wanted.items() <= asked(jewel)[-1].items()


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
    stand_in(jewel, version="2.4")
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
    stand_in(jewel, version="2.4")
    refused = generate(3)
    assert refused.returncode == 2
    assert "another executable" in refused.stderr
    assert {path: path.read_bytes() for path in (tmp_path / "vac").glob("*.parquet")} == before


def test_angantyr_reads_its_own_data_files_and_owns_its_seed(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHIA8DATA", str(tmp_path))
    # With no data files, Pythia would refuse the first setting, and not this one.
    with pytest.raises(InputError, match="'Beams:energy = 1'"):
        angantyr.generate(Angantyr(events=1, parameters={"Beams:energy": 1}), 1, 1)
    assert os.environ["PYTHIA8DATA"] == str(tmp_path)
    with pytest.raises(InputError, match="random:seed: jetquench sets it"):
        angantyr.generate(Angantyr(events=1, parameters={"random:seed": 1}), 1, 1)


@pytest.mark.parametrize(
    ("settings", "seed", "series"),
    [
        (Jewel(executable="jewel", events=6, medium=False), 663082, "331674"),
        (Angantyr(events=6), 499136, "a56dc3"),
    ],
)
def test_later_settings_leave_the_first_releases_seeds_and_keys(tmp_path, settings, seed, series):
    stand_in(tmp_path / "jewel")
    [job] = plan_jobs(settings, 0, tmp_path)
    assert (job.seed, job.input_digests()["settings"][:6]) == (seed, series)
    change = {"tag": "z"} if isinstance(settings, Jewel) else {"centrality": [10, 30]}
    [other] = plan_jobs(settings.changed(**change), 0, tmp_path)
    assert other.seed != seed
    assert other.input_digests()["settings"][:6] != series


def test_centrality_is_the_share_of_the_cross_section():
    # Up to 60%, every pair of nuclei collides, so the share is that of a disc. 1 b is 100 fm^2.
    for percent in (0, 10, 30, 60):
        disc = np.pi * impact_parameter(percent) ** 2
        assert disc == pytest.approx(7.3 * percent, rel=0.01)
    assert 16 < impact_parameter(99) < impact_parameter(100) < 20


def test_angantyr_thins_out_with_centrality():
    events = angantyr.generate(Angantyr(events=30, centrality=[45, 90]), 1, 30)
    assert 45 <= min(events.centrality) < 55 < 80 < max(events.centrality) <= 90
    assert events.impact_parameter.tolist() == list(map(impact_parameter, events.centrality))
    assert set(events.weight) == {1}
    counts = ak.num(events.particles)
    assert 200 < ak.mean(counts[events.centrality < 60]) < 1500
    assert ak.mean(counts[events.centrality > 75]) < 150


@pytest.mark.parametrize("edges", [[30, 10], [10], 10, [0, 10, 30], [90, 110]])
def test_centrality_must_be_a_range(edges):
    with pytest.raises(InputError, match="centrality"):
        Angantyr.checked({"events": 1, "centrality": edges})


def test_centrality_is_refused_for_other_beams():
    with pytest.raises(InputError, match="Beams:eCM: cannot go with centrality"):
        angantyr.generate(
            Angantyr(events=1, centrality=[0, 5], parameters={"Beams:eCM": 200}), 1, 1
        )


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
