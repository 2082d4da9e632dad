"""Experiments' ntuples give the same candidates as a Delphes file, or one clear message.

ROOT itself wrote data/hiforest.root, from the demo's first 12 vacuum events. The macro
data/make_hiforest.C says how, and which values it gave to the other branches.
"""

import contextlib
import os

import awkward as ak
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import uproot
from helpers import DATA, DEMO_DATA

from jetquench.core.arrays import flat, offsets_of
from jetquench.core.config_file import parse_yaml
from jetquench.core.errors import BrokenFile, InputError
from jetquench.core.identity import identify
from jetquench.core.reading import Reading
from jetquench.sim import inspect_file, read_events
from jetquench.sim.hiforest_writer import write_hiforest
from jetquench.sim.readers import ntuple, ntuple_rows, ntuple_trees
from jetquench.sim.readers.formats import UnknownLayout, reader_for

FOREST = DATA / "hiforest.root"
PF, HI = "particleFlowAnalyser/pftree", "hiEvtAnalyzer/HiTree"
TRACKS, EVENTS = "PWGHF_TreeCreator/tree_Particle", "PWGHF_TreeCreator/tree_event_char"
POLAR = {"pt": "trkPt", "eta": "trkEta", "phi": "trkPhi"}
CARTESIAN = {name: f"p.{name}" for name in ("px", "py", "pz")}


@pytest.fixture(scope="module")
def delphes():
    return next(reader_for(DEMO_DATA / "vacuum.root").chunk(range(12)))


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(ntuple, "BATCH_PARTICLES", 300)
    monkeypatch.setattr(ntuple_rows, "SCAN_ROWS", 50)
    monkeypatch.setattr(ntuple_trees, "PARQUET_VALUES", 70)


def assert_same(found, expected, names=("pt", "eta", "phi", "kind")):
    assert ak.num(found).tolist() == ak.num(expected).tolist()
    for name in names:
        np.testing.assert_allclose(*(ak.flatten(a[name]) for a in (found, expected)), atol=1e-4)


def root_file(path, trees, basket=97):
    with uproot.recreate(path) as file:
        for name, branches in trees.items():
            tree = file.mktree(name, {key: ak.type(v).content for key, v in branches.items()})
            for start in range(0, len(next(iter(branches.values()))), basket):
                tree.extend({key: v[start : start + basket] for key, v in branches.items()})
    return path


def lists(candidates):
    return {branch: candidates[name] for name, branch in POLAR.items()} | {
        "trkPdgId": ak.where(candidates.kind == 2, 130, candidates.pdg_id)
    }


def table(candidates):
    number = np.repeat(np.arange(len(candidates)), ak.num(candidates))
    rows = {name: ak.flatten(values).to_numpy() for name, values in lists(candidates).items()}
    return rows | {"event_id": number, "centrality": number + 0.5}


def rntuple(folder, candidates):
    with uproot.recreate(folder / "n.root") as file:
        file["events"] = lists(candidates[:5])
        file["events"].extend(lists(candidates[5:]))
    return folder / "n.root", {"candidates": POLAR | {"pdg_id": "trkPdgId"}}


def cartesian_mev_parquet(folder, candidates):
    pt, eta, phi = (ak.values_astype(candidates[name], float) for name in POLAR)
    momenta = {"px": pt * np.cos(phi), "py": pt * np.sin(phi), "pz": pt * np.sinh(eta)}
    fields = {name: 1000 * p for name, p in momenta.items()} | {
        "pdg": lists(candidates)["trkPdgId"]
    }
    pq.write_table(pa.table({"p": ak.zip(fields).tolist()}), folder / "n.pq", row_group_size=5)
    return folder / "n.pq", {"unit": "MeV", "candidates": CARTESIAN | {"pdg_id": "p.pdg"}}


def root_table(folder, candidates):
    layout = {"candidates": POLAR | {"pdg_id": "trkPdgId", "group_by": "event_id"}}
    return root_file(folder / "n.root", {"tracks": table(candidates)}), layout


def parquet_table(folder, candidates):
    pq.write_table(pa.table(table(candidates)), folder / "n.pq", row_group_size=211)
    return folder / "n.pq", {"candidates": POLAR | {"pdg_id": "trkPdgId", "group_by": "event_id"}}


def forest(folder, candidates):
    return FOREST, "hiforest"


def written_forest(folder, candidates):
    events = ak.Array({"event": np.arange(len(candidates)), "candidates": candidates})
    write_hiforest(folder / "n.root", [events[:0], events[:5], events[5:]])
    return folder / "n.root", "hiforest"


MAPPED = [rntuple, cartesian_mev_parquet, root_table, parquet_table]


@pytest.mark.parametrize("make", [forest, written_forest, *MAPPED])
def test_every_layout_gives_the_candidates_of_the_delphes_file(tmp_path, delphes, make):
    path, layout = make(tmp_path, delphes.candidates)
    events = read_events(path, layout=layout)
    assert_same(events.candidates, delphes.candidates)
    assert events.candidates.type.content == delphes.candidates.type.content
    for code in (11, 13, 22):
        assert ak.all(
            (abs(events.candidates.pdg_id) == code) == (abs(delphes.candidates.pdg_id) == code)
        )
    reader = reader_for(path, Reading.checked({"layout": layout}))
    for rows in (range(7, 12), range(1), range(4, 6)):
        chunk = ak.concatenate(list(reader.chunk(rows)))
        assert ak.array_equal(chunk, events[rows.start : rows.stop], equal_nan=True)


def own_kinds(folder, candidates):
    pq.write_table(
        pa.table({n: candidates[n].tolist() for n in candidates.fields}), folder / "n.pq"
    )
    return folder / "n.pq", None


def renamed_forest(folder, candidates):
    with uproot.open(FOREST) as file, uproot.recreate(folder / "n.root") as renamed:
        for name, tree in {"pf": PF, "header": HI, "gen": "HiGenParticleAna/hi"}.items():
            renamed[name] = file[tree].arrays()
    return folder / "n.root", None


@pytest.mark.parametrize("make", [*MAPPED, own_kinds, renamed_forest])
def test_the_proposed_map_can_be_pasted(tmp_path, delphes, make):
    path, _ = make(tmp_path, delphes.candidates)
    with pytest.raises(
        UnknownLayout, match=r"n\.\w+: fits no known layout.*\n.* entries: "
    ) as error:
        inspect_file(path)
    proposal = parse_yaml(str(error.value).split("\n\n")[1], "the proposal")
    assert_same(read_events(path, **proposal).candidates, delphes.candidates)


def test_a_hiforest_is_recognised_with_its_columns_and_particles(delphes):
    events = read_events(FOREST)
    assert inspect_file(FOREST)["format"] == "hiforest"
    assert events.event.tolist() == events.evt.tolist() == [5_000_000_000 + i for i in range(12)]
    np.testing.assert_equal(events.centrality[:3].to_numpy(), [np.nan, 5.25, 10.25])
    assert (events.run[5], events.lumi[5], events.vz[5], events.weight[5]) == (326500, 2, 0, 0.5)
    particles = {name: flat(delphes.particles[name]) for name in delphes.particles.fields}
    assert events.event_id.tolist() == identify(offsets_of(delphes.particles), particles).tolist()
    assert_same(events.particles, delphes.particles, ["pt", "eta", "phi", "pdg_id", "status"])
    assert ak.all(abs(events.particles.mass - delphes.particles.mass) < 0.01)


def test_a_preset_can_be_changed_and_survives_json():
    photons = {"photon": {"cuts": {"phoHoverE": {"max": 0.1}}}}
    layout = {"preset": "hiforest", "without": ["particles", "weight"], "identified": photons}
    layout["candidates"] = {"types": {"5": "ignore"}, "cuts": {"pfEta": [-1, 1]}}
    cuts = {
        "trigger": "HLT_HIGEDPhoton40_v*",
        "either": ["HLT_HIGEDPhoton40_v1", "pprimaryVertexFilter"],
        "vz": [-12, 12],
        "good": {"branch": "skimanalysis/HltTree/pprimaryVertexFilter", "equals": 1},
        "lumi": {"bits": 2},
    }
    settings = Reading.checked({"layout": layout, "cuts": cuts, "keep": ["hiBin", "weight"]})
    again = Reading.checked(settings.model_dump(mode="json"))
    assert again == settings
    events, rows = ak.concatenate(list(reader_for(FOREST, again).batches())), np.arange(12)
    assert "particles" not in events.fields
    assert (events.weight[1], events.own_weight[1], events.hiBin[1]) == (1, 0.5, 10)
    assert events.identified[3].tolist() == [{"pt": 103, "eta": 0.5, "phi": 1, "pdg_id": 22}]
    whole = read_events(FOREST).candidates
    assert_same(events.candidates, whole[(whole.kind != 2) & (abs(whole.eta) <= 1)])
    expected = [rows % 2 == 1, rows >= 0, abs(rows - 5) <= 3, rows != 3, rows >= 4]
    for name, passed in zip(cuts, expected, strict=True):
        assert events[f"passes_{name}"].tolist() == passed.tolist()


def alice(path, track_events, listed=(1, 2, 3, 4)):
    def keys(numbers):
        return {"run_number": np.full(len(numbers), 9), "ev_id": np.array(numbers)}

    values = np.arange(1.0, len(track_events) + 1)
    tracks = {"ParticlePt": values, "ParticleEta": values / 9, "ParticlePhi": values}
    events = {"centrality": np.array([5.0, 200, -1, 40]), "is_ev_rej": np.array([0, 8, 0, 0])}
    return root_file(path, {TRACKS: keys(track_events) | tracks, EVENTS: keys(listed) | events}, 3)


def test_alice_tracks_join_their_events_in_any_order(tmp_path):
    path = alice(tmp_path / "a.root", [3, 3, 3, 3, 1, 1])
    events = read_events(path)
    assert events.candidates.pt.tolist() == [[5, 6], [], [1, 2, 3, 4], []]
    assert events.event.tolist() == [1, 2, 3, 4]
    assert events.passes_is_ev_rej.tolist() == [True, False, True, True]
    np.testing.assert_equal(events.centrality.to_numpy(), [5, np.nan, np.nan, 40])
    assert "passes_is_ev_rej" not in read_events(path, cuts={"is_ev_rej": None}).fields
    assert next(reader_for(path).chunk(range(3, 4))).candidates.tolist() == [[]]


@pytest.mark.parametrize(
    ("tracks", "listed", "message"),
    [
        ([1, 2, 1], (1, 2, 3, 4), "ev_id 1, in row 2 .* came before"),
        ([1, 2], (1, 2, 2, 4), "ev_id 2, in row 2 of .*event_char', came before"),
        ([1, 7], (1, 2, 3, 4), "ev_id 7, .* is not in '.*event_char'"),
    ],
)
def test_tracks_that_cannot_be_joined_are_refused(tmp_path, tracks, listed, message):
    with pytest.raises(InputError, match=f"a.root: .*{message}"):
        read_events(alice(tmp_path / "a.root", tracks, listed))


def test_a_table_is_scanned_once_and_only_mapped_branches_are_read(tmp_path, delphes, monkeypatch):
    path, layout = root_table(tmp_path, delphes.candidates)
    read_events(path, layout=layout)
    read, asked = ntuple_trees.TTree.read, []
    monkeypatch.setattr(
        ntuple_trees.TTree, "read", lambda *given: asked.append(given[1:]) or read(*given)
    )
    (last,) = reader_for(path, Reading.checked({"layout": layout})).chunk(range(11, 12))
    assert {name for name, _ in asked} == {*POLAR.values(), "trkPdgId"}
    assert {len(rows) for _, rows in asked} == {len(last.candidates[0])}
    root_table(tmp_path, delphes.candidates[:3])
    assert len(read_events(path, layout=layout)) == 3
    assert read_events(path, layout=layout, keep="centrality").centrality[2] == 2.5
    with pytest.raises(InputError, match="'trkPt' differs between the tracks"):
        read_events(path, layout=layout, keep="trkPt")


def test_the_newer_alice_tree_and_a_second_collection(tmp_path):
    one, two = ak.Array([[1.0], []]), ak.Array([[2.0], [3.0]])
    tree = {f"track_data_{name}": one for name in POLAR} | {"centrality": np.array([3.0, 4])}
    path = root_file(tmp_path / "a.root", {"eventTree": tree, "calo": {"x": two}})
    clusters = dict.fromkeys(POLAR, "x") | {"all_are": "photon"}
    events = read_events(path, layout={"preset": "alice", "more_candidates": clusters})
    assert events.candidates.pdg_id.tolist() == [[0, 22], [22]]
    assert events.centrality.tolist() == [3, 4]


def small_forest(path, tree=PF, events=2, **changes):
    ones = ak.Array([[1.0] * 30] * 2)
    branches = {"pfPt": ones, "pfEta": ones, "pfPhi": ones, "pfId": ak.Array([[2, 3, 1] * 10] * 2)}
    for name, value in changes.items():
        branches[name] = ones * value if isinstance(value, int) else value
    branches = {name: values for name, values in branches.items() if values is not None}
    return root_file(path, {tree: branches, HI: {"hiBin": np.full(events, 150)}})


def test_an_older_forest_with_charges_gives_signed_leptons(tmp_path):
    charge = ak.Array([[1, -1, 1] * 10] * 2)
    path = small_forest(tmp_path / "f.root", "pfcandAnalyzer/pfTree", pfCharge=charge)
    assert read_events(path).candidates.pdg_id[0, :3].tolist() == [-11, 13, 0]


@pytest.mark.parametrize(
    ("changes", "options", "message"),
    [
        ({"pfEta": None}, {}, "pftree' has no branch 'pfEta'"),
        ({"events": 3}, {}, "unequal length.*has 3 entries.*has 2"),
        ({"pfId": 9}, {}, "'pfId' has the unknown type code 9"),
        ({"pfPhi": ak.Array([[1.0] * 30, []])}, {}, "row 1: .*'pfPhi' differ in length"),
        ({"pfPt": 900}, {}, "Set `unit: MeV`"),
        ({}, {"layout": {"unit": "MeV"}}, "Set `unit: GeV`"),
        ({"pfPhi": 170}, {}, "not in radians"),
        ({"pfPt": -1}, {}, "row 0: a particle's pt is -1"),
        ({}, {"layout": "alice"}, "needs the tree PWGHF"),
        ({}, {"layout": {"candidates": {"pdg_id": "pfId"}}}, "no PDG code"),
        ({}, {"keep": "hibin"}, "did you mean 'hiBin'"),
        ({}, {"keep": "pfPt"}, "holds lists"),
        ({}, {"cuts": {"trigger": "HLT_*"}}, "no tree has a branch 'HLT_"),
        ({}, {"cuts": {"vz": None}}, "the cut 'vz' is empty"),
        ({}, {"weight": "weight"}, "no tree has a branch 'weight'"),
        ({}, {"statuses": {1: "ignore"}}, "cannot apply to an ntuple"),
        (
            {},
            {
                "layout": {
                    "candidates": {"pt": "pfPt", "eta": "pfEta", "phi": "pfPhi"},
                    "events": {"centrality": "hiBin"},
                }
            },
            "beyond 100%",
        ),
    ],
)
def test_a_mistake_gives_one_message(tmp_path, changes, options, message):
    with pytest.raises(InputError, match=f"f.root.*{message}") as error:
        read_events(small_forest(tmp_path / "f.root", **changes), **options)
    assert "damaged" not in str(error.value)


@pytest.mark.parametrize("path", [DEMO_DATA / "vacuum.root", DATA / "jewel_vacuum.hepmc.xz"])
@pytest.mark.parametrize("option", [{"layout": "hiforest"}, {"keep": "a"}, {"cuts": {"a": 1}}])
def test_other_formats_refuse_the_settings(path, option):
    with pytest.raises(InputError, match="is for an experiment's ntuple"):
        read_events(path, **option)


@pytest.mark.parametrize("layout", [None, "hiforest"])
def test_a_root_file_with_no_tree_is_broken(tmp_path, layout):
    with uproot.recreate(tmp_path / "f.root") as file:
        file["other"] = "text"
    with pytest.raises(BrokenFile, match="has no.* tree"):
        read_events(tmp_path / "f.root", layout=layout)


def test_a_written_hiforest_keeps_the_events_columns(tmp_path, delphes):
    events = delphes[:4]
    events["centrality"], events["share"] = [0, 29.9, 100, np.nan], [1, 2, 3, 4]
    write_hiforest(tmp_path / "f.root", [events])
    read = read_events(tmp_path / "f.root", keep="share")
    np.testing.assert_equal(read.centrality.to_numpy(), [0.25, 29.75, 99.75, np.nan])
    assert read.share.tolist() == [1, 2, 3, 4]
    assert read.event.tolist() == events.event.tolist()
    write_hiforest(tmp_path / "f.root", [])
    assert inspect_file(tmp_path / "f.root")["events"] == 0


@pytest.mark.parametrize("make", [forest, *MAPPED])
def test_damaged_bytes_give_a_message_or_sound_values(tmp_path, delphes, make):
    path, layout = make(tmp_path, delphes.candidates[:6])
    seed, rng = np.frombuffer(path.read_bytes(), np.uint8), np.random.default_rng(0)
    for _ in range(int(os.environ.get("FUZZ_CASES", 1000)) // 50):
        content = seed.copy()
        content[rng.integers(len(seed), size=3)] = rng.integers(256, size=3)
        (tmp_path / "damaged").write_bytes(content.tobytes())
        with contextlib.suppress(InputError):
            events = read_events(tmp_path / "damaged", layout=layout)
            if len(events):
                assert np.isfinite(ak.ravel(events.candidates).to_numpy()).all()
