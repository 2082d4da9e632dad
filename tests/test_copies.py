"""An event is known by its content, so it counts once, and in one class."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from helpers import DATA, DEMO_DATA, particle, rows, small_analysis, write_events
from hypothesis import given
from hypothesis import strategies as st

from jetquench.core.errors import InputError
from jetquench.sim import copies, read_events
from jetquench.sim.writers import write_delphes, write_parquet

VACUUM = pq.read_table(DATA / "vacuum.parquet")


def selected(folder, run, files="own*", **settings):
    config = small_analysis(folder, **{"samples": {"own": {"files": files}}} | settings)
    outcome = run(config, until="select")
    return outcome.cutflow["gen"]["own"]["events"]["count"], rows(outcome.output / "sequences")


def test_a_merged_file_beside_its_parts_changes_nothing(tmp_path, run, capsys):
    pq.write_table(VACUUM[:50], tmp_path / "own_1.parquet")
    pq.write_table(VACUUM[50:], tmp_path / "own_2.parquet")
    expected = selected(tmp_path, run)
    renumbered = VACUUM.set_column(0, "event", [range(120)]).take(np.arange(120)[::-1])
    pq.write_table(renumbered, tmp_path / "own_0_merged.parquet")
    assert selected(tmp_path, run) == expected
    assert "own_0_merged.parquet: 120 of its 120 events are the same" in capsys.readouterr().err


@pytest.mark.parametrize(
    "write", [write_delphes, lambda path, events: write_parquet(path, [events])]
)
def test_overlapping_and_repeated_events_count_once(tmp_path, run, capsys, write):
    events = read_events(DEMO_DATA / "vacuum.root")[:60]
    events = events[["event", "weight", "event_id", "particles"]]
    write(tmp_path / "own_1", events[:30])
    write(tmp_path / "own_2", events[[*range(10, 60), 55, 40, 55]])
    count, jets = selected(tmp_path, run, chunk_size=7, background=None)
    assert count == 60
    assert len(set(jets["event_id"].to_pylist())) == len(jets) > 30
    assert "own_2: 23 of its 53 events" in capsys.readouterr().err


def test_events_with_no_particles_are_not_copies(tmp_path, run):
    write_events(
        tmp_path / "own.parquet", [[particle(250, phi=3, pdg_id=22), particle(150)], [], []]
    )
    assert selected(tmp_path, run, background=None)[0] == 3


def test_one_event_in_both_classes_is_refused(tmp_path, run):
    config = small_analysis(tmp_path)
    mixed = pa.concat_tables([pq.read_table(DATA / "medium.parquet"), VACUUM[7:8]])
    pq.write_table(mixed, tmp_path / "data/medium.parquet")
    with pytest.raises(
        InputError, match="medium.parquet: .*both sample 'medium' and sample 'vacuum'"
    ):
        run(config)


def test_an_event_keeps_its_identity_in_another_format_and_order(tmp_path):
    events = read_events(DATA / "jewel_medium.hepmc.xz")
    events["particles"] = events.particles[:, ::-1]
    write_parquet(tmp_path / "reversed", [events])
    assert read_events(tmp_path / "reversed").event_id.tolist() == events.event_id.tolist()
    assert len(set(read_events(DATA / "vacuum.parquet").event_id.tolist())) == 120


@given(
    st.lists(st.lists(st.integers(0, 12), max_size=9), min_size=1, max_size=4), st.integers(1, 30)
)
def test_copies_are_those_that_a_plain_loop_finds(tmp_path_factory, files, at_a_time):
    paths = [tmp_path_factory.getbasetemp() / f"identities {i}" for i in range(len(files))]
    first, expected = {}, set()
    for index, (path, identities) in enumerate(zip(paths, files, strict=True)):
        np.array(identities, np.uint64).tofile(path)
        for row, identity in enumerate(identities):
            if identity and first.setdefault(identity, (index, row)) != (index, row):
                expected.add((index, row, first[identity][0]))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(copies, "EVENTS_AT_A_TIME", at_a_time)
        assert set(zip(*copies.find_copies(paths), strict=True)) == expected
