"""The processor and the public functions, on NanoEvents and on the vector package's arrays."""

import awkward as ak
import numpy as np
import pytest
import vector
from coffea import processor
from coffea.nanoevents import BaseSchema, DelphesSchema, NanoEventsFactory
from helpers import DATA, MOMENTUM, embedded, rows, small_analysis, through_stock_delphes

from jetquench.core.errors import InputError
from jetquench.processors import (
    Background,
    JetProcessor,
    find_jets,
    splittings,
    subtract_background,
)
from jetquench.sim import read_events, subtract_thermal

needs_delphes = pytest.mark.needs("DelphesHepMC3")


def nanoevents(path):
    return NanoEventsFactory.from_root({str(path): "Delphes"}, schemaclass=DelphesSchema).events()


def under_runner(path, schema, jet_processor):
    runner = processor.Runner(
        processor.IterativeExecutor(status=False), schema=schema, chunksize=50
    )
    return runner({"mine": {"files": {str(path): "Delphes"}}}, jet_processor)


@pytest.fixture(scope="module")
def out(tmp_path_factory, run):
    config = small_analysis(tmp_path_factory.mktemp("coffea"), levels=["gen", "reco"])
    return run(config, until="reconstruct").output


@needs_delphes
@pytest.mark.parametrize("schema", [BaseSchema, DelphesSchema])
def test_coffeas_runner_gives_the_runs_jets_from_the_files_that_it_wrote(out, schema):
    [file] = out.glob("delphes/samples/medium/*.root")
    [(dataset, found)] = under_runner(
        file, schema, JetProcessor(background=Background(out / "background"))
    ).items()
    assert dataset == "mine"
    for level in ("gen", "reco"):
        jets, stored = found["jets"][level].value, ak.from_arrow(rows(out / f"jets/{level}/medium"))
        jets = jets[ak.argsort(jets.event_id)]
        for name in ("event", "pt", "gen_pt", "photon_isolation", "splittings"):
            assert jets[name].tolist() == stored[name].tolist()
        assert len(found["events"][level].value) == found["rho"][level, sum].value == 120
        assert found["jet_pt"][level, sum].value == len(jets)


@needs_delphes
def test_a_stock_delphes_file_gives_the_same_jets_in_every_form(tmp_path):
    through_stock_delphes(tmp_path)
    file = tmp_path / "own.root"
    expected = JetProcessor().process(read_events(file))["events"]["jets"]["reco"].value
    assert len(expected) > 100
    for schema in (BaseSchema, DelphesSchema):
        found = under_runner(file, schema, JetProcessor())["mine"]["jets"]["reco"].value
        assert (
            found[["event_id", "pt", "truth_pt"]].tolist()
            == expected[["event_id", "pt", "truth_pt"]].tolist()
        )


@needs_delphes
@pytest.mark.parametrize("collection", ["EFlowTrack", "EFlowPhoton", "EFlowNeutralHadron"])
def test_the_functions_take_nanoevents_collections(tmp_path, collection):
    through_stock_delphes(tmp_path)
    given = nanoevents(tmp_path / "own.root")[collection]
    plain = ak.zip({name: ak.materialize(given[name]) for name in MOMENTUM})
    jets, expected = (find_jets(subtract_background(p)[0], min_pt=5) for p in (given, plain))
    assert jets.pt.tolist() == expected.pt.tolist()
    assert splittings(jets).tolist() == splittings(expected).tolist()
    assert ak.count(jets.pt) > 20
    assert "PT" not in jets.constituents.fields
    assert len(jets[ak.num(jets) > 0][0].tolist())


@needs_delphes
def test_the_functions_take_the_joined_particle_flow(out):
    [file] = out.glob("delphes/samples/vacuum/*.root")
    events = nanoevents(file)
    flow = ak.concatenate(
        [events.EFlowTrack, events.EFlowPhoton, events.EFlowNeutralHadron], axis=1
    )
    assert find_jets(flow).pt.tolist() == find_jets(read_events(file).candidates).pt.tolist()


@pytest.mark.parametrize(
    "names",
    ["px py pz E", "px py pz energy", "x y z t", "px py pz M", "rho phi theta tau", "pt phi eta E"],
)
def test_any_coordinates_give_the_same_jets(names):
    events = embedded(2)
    vectors = vector.zip({name: events[name] for name in MOMENTUM})
    given = ak.zip({name: getattr(vectors, name) for name in names.split()} | {"mine": events.pt})
    for particles in (given, vector.Array(given)):
        (found, rho), (expected, expected_rho) = map(subtract_background, (particles, events))
        assert found.fields == [*MOMENTUM, "mine"]
        np.testing.assert_allclose(rho, expected_rho)
        np.testing.assert_allclose(ak.ravel(find_jets(found).pt), ak.ravel(find_jets(expected).pt))


def test_cartesian_constituents_and_thermal_momenta():
    listed = read_events(DATA / "medium.parquet").particles[:3]
    vectors = vector.zip({name: ak.values_astype(listed[name], float) for name in MOMENTUM})
    given = ak.zip({name: getattr(vectors, name) for name in ("px", "py", "pz", "E")})
    found = subtract_thermal(ak.with_field(given, listed.status, "status"))
    np.testing.assert_allclose(
        ak.sum(found.pt, axis=1), ak.sum(subtract_thermal(listed).pt, axis=1), rtol=1e-3
    )

    prongs = [
        {"px": 80.0, "py": 0.0, "pz": 0.0, "E": 80.0},
        {"px": 16.0, "py": 12.0, "pz": 0.0, "E": 20.0},
    ]
    [step] = splittings(ak.Array([{"constituents": prongs}]))[0].tolist()
    assert (step["z"], step["delta_r"]) == pytest.approx((0.2, np.arctan(0.75)))


def test_records_that_are_no_vectors_are_refused():
    with pytest.raises(InputError, match="need the fields pt, eta, phi.*they have pt, mass"):
        find_jets([[{"pt": 1.0, "mass": 0.0}]])
