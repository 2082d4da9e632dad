"""Each generator's status codes give the right particles, or a refusal that names the setting."""

import awkward as ak
import numpy as np
import pyhepmc
import pytest
from helpers import DATA, DEMO_DATA, written_by_pyhepmc

from jetquench.core.errors import BrokenFile, InputError
from jetquench.sim import inspect_file, read_events

CASES = DATA / "cases"
MARTINI = {201: "particle", 301: "particle", 401: "thermal"}


def counts(path, **options):
    found = inspect_file(path, **options)
    return found["particles"], found["thermal"], round(found["sum_pt"], 3)


@pytest.fixture
def event(tmp_path):
    """Write one HepMC3 event from rows of mother, PDG code, pT and status."""

    def write(*rows, vertices="", first_id=1):
        lines = [
            f"P {id} {mother} {pdg_id} {pt} 0 0 {pt} 0 {status}\n"
            for id, (mother, pdg_id, pt, status) in enumerate(rows, first_id)
        ]
        (tmp_path / "event").write_text(
            f"HepMC::Asciiv3-START_EVENT_LISTING\nE 0 0 {len(rows)}\n{vertices}{''.join(lines)}"
            "HepMC::Asciiv3-END_EVENT_LISTING\n"
        )
        return tmp_path / "event"

    return write


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("control.hepmc", (5, 1, 416)),
        ("shower_partons.hepmc", (5, 1, 416)),
        ("parton_level.hepmc", (3, 1, 416)),
        ("status_83_91.hepmc", (4, 0, 410)),
        ("status_0.hepmc", (4, 0, 410)),
        ("status_821.hepmc", (5, 1, 416)),
        ("status_0.parquet", (5, 1, 416)),
        ("name_with_newline.hepmc", (4, 0, 410)),
        ("final_state.dat", (5, 1, 416)),
        ("cartesian.parquet", (5, 1, 416)),
        ("wake.pu14", (5, 1, 416)),
    ],
)
def test_one_event_as_each_generator_writes_it(name, expected):
    assert counts(CASES / name) == expected


def test_jetscapes_hepmc_and_its_own_final_state_agree():
    ours, theirs = (
        read_events(CASES / f"jetscape_event.{kind}.xz").particles[0] for kind in ("hepmc", "dat")
    )
    assert len(ours) == 122
    assert ak.array_equal(ours[["pdg_id", "status"]], theirs[["pdg_id", "status"]])
    np.testing.assert_allclose(ours.pt, theirs.pt, rtol=1e-5)


@pytest.mark.parametrize("name", ["parton_level.hepmc", "shower_partons.hepmc"])
def test_hepmc2s_end_vertices_say_the_same(tmp_path, name):
    with (
        pyhepmc.open(CASES / name) as old,
        pyhepmc.open(tmp_path / "2", "w", format="hepmc2") as new,
    ):
        for event in old:
            vertex = pyhepmc.GenVertex()  # HepMC2 has no place for a particle without a vertex.
            for particle in event.particles:
                if not particle.parents:
                    vertex.add_particle_out(particle)
            event.add_vertex(vertex)
            new.write(event)
    assert counts(tmp_path / "2") == counts(CASES / name)


@pytest.mark.parametrize("first", [1, 101])
def test_all_that_enter_a_vertex_have_daughters(event, first):
    rows = (0, 211, 1, 1), (0, 211, 2, 1), (-1, 211, 4, 1), (0, 211, 8, 1), (first + 3, 22, 16, 1)
    path = event(*rows, vertices=f"V -1 0 [{first},{first + 1}]\n", first_id=first)
    assert counts(path) == (2, 0, 20)


@pytest.mark.parametrize("bulk", [11, 27])
def test_bulk_hadrons_count_and_the_ends_of_showers_do_not(event, bulk):
    shower = (0, 21, 100, 12), (1, 21, 70, 11), (1, 22, 30, 11)
    hadrons = (0, 0, 0, 0), (4, 211, 70, 1), (4, 22, 30, 1), (4, 211, 1, bulk), (4, 22, 2, bulk)
    assert counts(event(*shower, *hadrons)) == (4, 0, 103)
    assert counts(event(*shower, (0, 211, 70, 1), (0, 211, 1, bulk))) == (2, 0, 71)
    assert "jets are missing" in inspect_file(event(*shower, hadrons[0], hadrons[3]))["notes"][0]


def test_old_jetscape_gave_partons_and_hadrons_the_same_codes(event):
    shower = (0, 21, 70, 0), (0, 22, 30, 0), (0, 1, 2, -1)
    hadrons = (0, 0, 0, 0), (4, 211, 70, 0), (4, 22, 30, 0), (4, 211, 2, -1)
    assert counts(event(*shower, *hadrons)) == (2, 1, 100)


@pytest.mark.parametrize(
    ("name", "statuses"),
    [("wake_6_7.hepmc", {6: "particle", 7: "thermal"}), ("status_201.hepmc", MARTINI)],
)
def test_unknown_codes_are_refused_until_the_setting_maps_them(name, statuses):
    codes = ", ".join(map(str, statuses))
    with pytest.raises(InputError, match=f"{name}.*{codes}.*`statuses") as refusal:
        inspect_file(CASES / name)
    assert not isinstance(refusal.value, BrokenFile)
    assert counts(CASES / name, statuses=statuses) == (5, 1, 416)


@pytest.mark.parametrize(
    ("name", "code"),
    [
        ("final_state.dat", -1),
        ("cartesian.parquet", -1),
        ("status_0.parquet", -1),
        ("wake.pu14", 2),
    ],
)
def test_the_setting_works_in_every_format(name, code):
    assert counts(CASES / name, statuses={code: "particle"}) == (6, 0, 418)


def test_a_delphes_file_refuses_the_setting():
    with pytest.raises(InputError, match="`statuses` cannot apply"):
        inspect_file(DEMO_DATA / "vacuum.root", statuses=MARTINI)


def test_partons_beside_hadrons(event):
    path = CASES / "status_201.hepmc"
    assert "partons are left out" in inspect_file(path, statuses=MARTINI)["notes"][0]
    assert counts(path, statuses=MARTINI, partons="keep") == (6, 1, 591)
    unclear = event((0, 21, 100, 1), (0, 2212, 1, 1))
    with pytest.raises(InputError, match="`partons: ignore`"):
        counts(unclear)
    assert counts(unclear, partons="ignore") == (1, 0, 1)
    with_beam = event((0, 2212, 0, 4), (1, 21, 100, 1), (1, 2212, 1, 1))
    assert counts(with_beam) == (2, 0, 101)


def test_history_without_daughters_is_noted_if_it_is_a_hadron(event, tmp_path):
    documented = event((0, 2212, 0, 4), (1, 21, 9, 11), (1, 11, 9, 3), (1, 211, 5, 1))
    assert (counts(documented), inspect_file(documented)["notes"]) == ((1, 0, 5), [])
    notes = inspect_file(written_by_pyhepmc(tmp_path / "pions", "hepmc3"))["notes"]
    assert "`statuses: {62: particle}`" in notes[-1]
