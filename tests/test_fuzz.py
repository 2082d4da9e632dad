"""Damaged input gives jetquench's own errors, or sound values. FUZZ_CASES makes the runs longer."""

import contextlib
import lzma
import os

import awkward as ak
import numpy as np
import pyarrow.parquet as pq
import pytest
from helpers import DATA, DEMO_DATA, ROOT, written_by_pyhepmc

from jetquench.core.config_file import expand
from jetquench.core.errors import InputError
from jetquench.core.events import own_columns
from jetquench.jobs.pipeline import load
from jetquench.sim import read_events
from jetquench.sim.writers import write_delphes

CASES = int(os.environ.get("FUZZ_CASES", 1000))
PIECES = b"\n| |-|e|\0|\xff|\r|\nE |\nP |\nV |\nW |nan|1e308||[|{|: |*|&a|!!|$|~|\t|'|.".split(b"|")


def readable(path, seeds, read, cases=CASES):
    """How many damaged copies of the seeds `read` took."""
    rng, count, pieces = (
        np.random.default_rng(0),
        0,
        [*PIECES, b"9" * 30, b"\nend\n", b"\n#", b'"', b","],
    )
    for case in range(cases):
        content = bytearray(seeds[rng.integers(len(seeds))])
        for _ in range(rng.integers(1, 4)):
            start = rng.integers(len(content) if case % 2 else min(len(content), 400))
            content[start : start + rng.geometric(0.3) - 1] = pieces[rng.integers(len(pieces))]
        path.write_bytes(content)
        with contextlib.suppress(InputError):
            read(path)
            count += 1
    return count


def finite_events(path):
    events = read_events(path)
    events = events[[name for name in events.fields if name not in own_columns(events)]]
    assert np.isfinite(ak.to_numpy(ak.ravel(events))).all()


def test_hepmc(tmp_path):
    seeds = [written_by_pyhepmc(tmp_path / k, k).read_bytes() for k in ("hepmc2", "hepmc3")]
    jewel = lzma.decompress((DATA / "jewel_vacuum.hepmc.xz").read_bytes())
    seeds.append(b"\nE ".join(jewel.split(b"\nE ")[:2]))
    names = "parton_level", "shower_partons", "name_with_newline"
    seeds += [(DATA / f"cases/{name}.hepmc").read_bytes() for name in names]
    assert 0 < readable(tmp_path / "damaged", seeds, finite_events) < CASES


@pytest.mark.parametrize("name", ["final_state.dat", "wake.pu14"])
def test_rows_of_numbers(tmp_path, name):
    seeds = [(DATA / "cases" / name).read_bytes() * 2]
    assert 0 < readable(tmp_path / "damaged", seeds, finite_events) < CASES


@pytest.mark.parametrize("kind", ["parquet", "jetscape", "delphes"])
def test_binary_formats(tmp_path, kind):
    if kind == "parquet":
        pq.write_table(pq.read_table(DATA / "vacuum.parquet")[:2], tmp_path / kind)
    elif kind == "jetscape":
        (tmp_path / kind).write_bytes((DATA / "cases/cartesian.parquet").read_bytes())
    else:
        events = read_events(DEMO_DATA / "vacuum.root")
        write_delphes(tmp_path / kind, ak.without_field(events[:2], "candidates"))
    seeds, cases = [(tmp_path / kind).read_bytes()], CASES // 10
    assert 0 < readable(tmp_path / "damaged", seeds, finite_events, cases) < cases


def test_settings(tmp_path):
    seeds = [(ROOT / "jobs/template.yaml").read_bytes()]
    seeds.append((DEMO_DATA / "analysis.yaml").read_bytes())
    assert 0 < readable(tmp_path / "analysis.yaml", seeds, load, CASES // 2) < CASES // 2


def test_lists_of_inputs(tmp_path):
    (tmp_path / "a b.hepmc").touch()
    seeds = [b'# Mine\na b.hepmc\n"*.hepmc"\n./a b.hepmc\n']
    listed = tmp_path / "inputs.txt"
    assert 0 < readable(listed, seeds, lambda _: expand([listed.name], tmp_path)) < CASES
