"""What `predict` says of jets that are not those of the paper's selection."""

import math
import shutil

import numpy as np
import pyarrow.parquet as pq
import pytest
from helpers import DATA, executable, particle, small_analysis, write_events

from jetquench.core.errors import InputError
from jetquench.jobs import predict

pytestmark = pytest.mark.filterwarnings("ignore:Jets outside")


@pytest.fixture
def scored(demo, tmp_path, scheduler):
    def scored(events, level="gen", **options):
        path = write_events(tmp_path / "own.parquet", events)
        return predict(demo, path, level=level, cluster=scheduler, **options).to_pylist()

    return scored


def photon_jet(photon_pt, jet_pt, delta_phi=math.pi):
    return [particle(photon_pt, pdg_id=22), particle(jet_pt, 0.3, delta_phi)]


def test_only_jets_of_the_papers_selection_get_a_quenching_level(scored):
    events = [
        photon_jet(250, 170),
        photon_jet(150, 171),
        photon_jet(250, 70),
        photon_jet(150, 172, 2),
    ]
    jets = scored(events)
    assert [(jet["event"], jet["photon_pt"]) for jet in jets] == [(0, 250), (1, 150), (2, 250)]
    assert [jet["classification"] for jet in jets] == [True, False, False]
    assert [jet["quenching"] is None for jet in jets] == [False, True, True]


def test_a_photon_inside_a_jet_is_no_tag(scored):
    jets = scored([[*photon_jet(90, 170), particle(80, 0.1, 0.1)]])
    assert [(jet["photon_pt"], jet["pt"] > 140) for jet in jets] == [(None, True)] * 2


@pytest.mark.parametrize(
    "level", ["gen", pytest.param("reco", marks=pytest.mark.needs("DelphesHepMC3"))]
)
def test_the_leptons_of_a_z_are_no_jets_but_one_in_a_jet_stays(scored, level):
    events = [
        [
            particle(130 + index, 0.2, 2.7, code),
            particle(60, 0.3, -2.85, -code),
            *(particle(20, 0.02 * k, 0, 22) for k in range(3)),
            particle(70, 0, 0.05, 130),
            particle(50, 0.05, 0, 13),
        ]
        for index, code in enumerate([11, 13] * 10)
    ]
    jets = scored(events, level)
    # The tracker misses an electron now and then, and the calorimeter takes it for a photon.
    assert len(jets) >= 16
    assert max(abs(jet["phi"]) for jet in jets) < 0.2
    assert np.median([jet["pt"] for jet in jets]) == pytest.approx(180, abs=20)


@pytest.mark.parametrize(
    "change",
    [
        "grooming.z_cut=0",
        "jets.radius=0.2",
        "embedding=none",
        "selection.classification.jet_min_pt=60",
    ],
)
def test_a_chain_that_the_networks_were_not_trained_on_is_refused(scored, change):
    with pytest.raises(InputError, match=f"--set {change.split('=')[0]}: .*mean nothing"):
        scored([photon_jet(250, 170)], overrides=[change])


def test_only_the_named_columns_come_back_and_the_file_has_all(scored, tmp_path):
    options = {"output": tmp_path / "scores.parquet", "columns": ["score"]}
    [jet] = scored([photon_jet(250, 170)], **options)
    assert jet == {"score": pq.read_table(options["output"])["score"][0].as_py()}
    assert "vacuum_p" in pq.read_schema(options["output"]).names
    with pytest.raises(InputError, match="no column 'scroe'"):
        scored([photon_jet(250, 170)], columns=["scroe"])


def test_a_dangling_link_is_named(demo, tmp_path):
    (link := tmp_path / "gone.root").symlink_to("nowhere")
    with pytest.raises(InputError, match="gone.root"):
        predict(demo, link)


def test_harmless_changes_are_taken(scored):
    same = ["grooming.z_cut=0.1", "chunk_size=5", "statuses.7=thermal"]
    assert scored([photon_jet(250, 170)], overrides=same) == scored([photon_jet(250, 170)])


@pytest.mark.needs("DelphesHepMC3")
def test_another_build_of_delphes_is_named(tmp_path, run, scheduler, capsys):
    out = run(small_analysis(tmp_path, levels="reco", background=None), until="train").output
    other = executable(tmp_path / "other", f'#!/bin/sh\nexec {shutil.which("DelphesHepMC3")} "$@"')
    for overrides in ({}, {"detector.executable": str(other)}):
        predict(out, DATA / "jewel_vacuum.hepmc.xz", cluster=scheduler, overrides=overrides)
        assert ("another build of Delphes" in capsys.readouterr().err) == bool(overrides)
