"""JEWEL runs with the settings that were asked for, or the job stops and says why."""

import json
import time

import pytest
from jewel_stand_in import asked, stand_in

from jetquench.core.errors import InputError, JetquenchError
from jetquench.core.generators import Jewel
from jetquench.jobs.engine.executors import Cluster
from jetquench.jobs.generation import generate_into


def generate(jewel, **settings):
    given = {"executable": str(jewel), "events": 5, "medium": False} | settings
    return generate_into(jewel.with_name("out"), Jewel.checked(given), 0, Cluster("serial"))


@pytest.mark.parametrize(("version", "compress", "nset"), [("2.2", True, 0), ("2.4", False, None)])
def test_each_version_gets_what_it_needs(tmp_path, version, compress, nset):
    jewel = stand_in(tmp_path / "jewel", version=version)
    assert generate(jewel, events=50, parameters={"NSET": 0, "ptmin": 50}) == [48]
    job = asked(jewel)[-1]
    assert (job["COMPRESS"], job.get("NSET"), job["PTMIN"]) == (compress, nset, 50)


@pytest.mark.parametrize(
    ("tag", "process", "min_pt"), [("z", "PPZJ", 100), ("dijet", "PPJJ", 150), ("none", "PPJJ", 80)]
)
def test_the_tag_picks_the_process(tmp_path, tag, process, min_pt):
    generate(jewel := stand_in(tmp_path / "jewel"), tag=tag)
    assert (asked(jewel)[-1]["PROCESS"], asked(jewel)[-1]["PTMIN"]) == (process, min_pt)


def test_nuclear_pdfs_are_off_unless_asked_for(tmp_path):
    jewel = stand_in(tmp_path / "jewel", version="2.4", defaults={"PDFSET": 901300})
    with pytest.raises(InputError, match="PDFSET.*901300"):
        generate(jewel)
    generate(stand_in(jewel, version="2.2"))
    assert asked(jewel)[-1]["NSET"] == 0


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"parameters": {"PT_MIN": 50}}, "parameters.PT_MIN.*did you mean PTMIN"),
        ({"parameters": {"PTMIN": "fifty"}}, "parameters.PTMIN.*'fifty'"),
        ({"parameters": {"NF": 3.5}}, "parameters.NF.*'3.5'"),
        ({"parameters": {"WEIGHTED": 0}}, "parameters.WEIGHTED.*'0'"),
        ({"parameters": {"NSET": 1}}, "parameters.NSET.*no such"),
        ({"parameters": {"njob": 7}}, "parameters.NJOB.*seed"),
        ({"parameters": {"XSECFILE": "old.dat"}}, "parameters.XSECFILE"),
        ({"parameters": {"MEDIUMPARAMS": "own.dat"}}, "in medium_parameters"),
        ({"parameters": {"PTMIN": 50, "ptmin": 60}}, "PTMIN: is given twice"),
        ({"medium_parameters": {"T_I": 0.4}}, "medium_parameters.T_I.*did you mean TI"),
        ({"medium_parameters": {"TI": "hot"}}, "medium_parameters.TI.*'hot'"),
        ({"medium_parameters": {"TI": 0.4}, "medium": False}, "vacuum sample has no medium"),
        ({"tag": "z", "parameters": {"CHANNEL": "TAU"}}, "CHANNEL: expected MUON or ELEC"),
        ({"tag": "z", "parameters": {"PROCESS": "PPJJ"}}, "PROCESS: the tag 'z' needs PPZJ"),
        ({"medium": False}, "has a medium, but the sample is vacuum"),
    ],
)
def test_a_wrong_setting_stops_jewel_before_its_tables(tmp_path, settings, message):
    jewel = stand_in(tmp_path / "jewel", version="2.4", medium=True, table_seconds=30)
    start = time.monotonic()
    with pytest.raises(InputError, match=message):
        generate(jewel, **{"medium": True} | settings)
    assert time.monotonic() - start < 25


def test_the_vacuum_executable_is_refused_for_a_medium_without_recoils(tmp_path):
    jewel = stand_in(tmp_path / "jewel", medium=False)
    with pytest.raises(InputError, match="is the vacuum executable"):
        generate(jewel, medium=True, parameters={"KEEPRECOILS": False})


def test_a_job_of_one_event_gives_one(tmp_path):
    assert generate(stand_in(tmp_path / "jewel"), events=31, events_per_job=30) == [28, 1]


def test_tables_are_kept_only_if_whole_and_only_for_their_settings(tmp_path):
    jewel = stand_in(tmp_path / "jewel")
    (tmp_path / "stop").touch()
    with pytest.raises(JetquenchError, match="before its tables were whole"):
        generate(jewel, parameters={"SQRTS": 200})
    (tmp_path / "stop").unlink()
    generate(jewel, parameters={"SQRTS": 200})
    next((tmp_path / "out").glob("*.parquet")).unlink()
    generate(jewel)
    assert [job["SQRTS"] for job in asked(jewel) if not job["had_tables"]] == [200, 5020]


def test_a_job_that_discards_many_events_stops_and_stores_none(tmp_path):
    jewel = stand_in(tmp_path / "jewel", version="2.4")
    with pytest.raises(JetquenchError, match=r"discarded 39 of 98 events .* in one job"):
        generate(jewel, events=100, parameters={"COMPRESS": True})
    assert not list((tmp_path / "out").glob("*.parquet"))


def test_small_jobs_are_judged_together_and_the_limit_remakes_nothing(tmp_path):
    jewel = stand_in(tmp_path / "jewel", discards=0.17)
    assert generate(jewel, events=1, events_per_job=1) == [1]  # 3 of 18 can be chance.
    for _ in range(2):
        with pytest.raises(JetquenchError, match="discarded 12 of 72 .*max_discarded"):
            generate(jewel, events=4, events_per_job=1)
    jobs = asked(jewel)
    assert generate(jewel, events=4, events_per_job=1, max_discarded=0.2) == [1] * 4
    assert asked(jewel) == jobs


def test_files_of_the_first_release_are_judged_too(tmp_path):
    jewel = stand_in(tmp_path / "jewel")
    generate(jewel, events=100)
    [path] = tmp_path.glob("out/.jetquench/receipts/JewelJob/*.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | {"value": 60}))
    for events in (100, 5):  # The second does not ask for that file, but shares its folder.
        with pytest.raises(JetquenchError, match="discarded 37 of 97 .*move them away"):
            generate(jewel, events=events)
    next((tmp_path / "out").glob("*.parquet")).unlink()
    assert generate(jewel, events=100) == [98]
