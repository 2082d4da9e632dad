import bz2
import gzip
import io
import lzma
import os
import re

import awkward as ak
import numpy as np
import pyhepmc
import pytest
from fsspec.compression import compr
from helpers import DATA, written_by_pyhepmc
from hypothesis import given
from hypothesis import strategies as st

from jetquench.core.errors import BrokenFile, InputError
from jetquench.core.schema import MAX_PARTICLES
from jetquench.sim import inspect_file, read_events
from jetquench.sim.readers import text as text_reader
from jetquench.sim.writers import write_hepmc

JEWEL = lzma.decompress((DATA / "jewel_medium.hepmc.xz").read_bytes())
START_3 = "HepMC::Version 3.02.06\nHepMC::Asciiv3-START_EVENT_LISTING\n"


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        (tmp_path / "events.dat").write_bytes(
            content.encode() if isinstance(content, str) else content
        )
        return read_events(tmp_path / "events.dat", **options)

    return read


@pytest.mark.parametrize("format", ["hepmc2", "hepmc3"])
@pytest.mark.parametrize("unit", [pyhepmc.Units.GEV, pyhepmc.Units.MEV])
def test_agrees_with_pyhepmc(tmp_path, format, unit):
    path = written_by_pyhepmc(tmp_path / "events", format, unit)
    events = read_events(path)
    with pyhepmc.open(path) as file:
        for ours, theirs in zip(events, file, strict=True):
            theirs.set_units(pyhepmc.Units.GEV, pyhepmc.Units.MM)
            final = [p for p in theirs.particles if p.status == 1]
            assert ours.particles.pdg_id.tolist() == [p.pid for p in final]
            np.testing.assert_allclose(ours.particles.pt, [p.momentum.pt() for p in final])
            np.testing.assert_allclose(
                ours.particles.eta[:-1], [p.momentum.eta() for p in final[:-1]]
            )
            assert -np.inf < ours.particles.eta[-1] < -100
    assert events.event.tolist() == [7, 7, 7]
    assert events.weight.tolist() == [0.5, 1.5, 2.5]
    assert read_events(path, weight="pdf").weight.tolist() == [-3] * 3
    assert inspect_file(path)["format"] == format
    with pytest.raises(InputError, match="no weight is named 'other'.*'pdf'"):
        read_events(path, weight="other")


def test_jewel_keeps_thermal_momenta_and_drops_dummies_and_beams(read):
    lines = [line.split() for line in JEWEL.splitlines() if line.startswith(b"P")]
    final = [
        np.hypot(float(w[3]), float(w[4])) for w in lines if w[8] == b"1" and float(w[6]) > 1e-5
    ]
    particles = ak.flatten(read(JEWEL).particles)
    np.testing.assert_allclose(particles.pt[particles.status == 1], final)
    assert ak.sum(particles.status == 3) == sum(w[8] == b"3" for w in lines) > 0


def test_jewels_fields_may_touch_and_its_recoils_be_status_4(read):
    header = JEWEL[: JEWEL.index(b"V  ")].decode()
    rest = "  0.300000E+01  0.400000E+01  0.000000E+00  0.500000E+01  0.000000E+00 {} 0 0     0 0\n"
    text = (
        f"{header}V     -1 0 0 0 0 0 0     2 0\nP      1100443{rest.format(1)}P      2  "
        f"-211{rest.format(4)}"
    )
    particles = read(text).particles[0]
    assert (particles.pdg_id.tolist(), particles.pt.tolist()) == ([100443, -211], [5, 5])


def as_history(chosen):
    """JEWEL's file, with status 2 on the chosen particle lines."""
    lines = JEWEL.splitlines(keepends=True)
    return b"".join(
        line[:84] + b" 2" + line[86:] if line[:1] == b"P" and chosen(line) else line
        for line in lines
    )


def test_energy_above_the_beams_shows_recoils_where_nothing_else_does(tmp_path):
    bare = as_history(lambda line: line[84:86] == b" 3" or b"0.100000E-05" in line)
    (tmp_path / "bare").write_bytes(bare)
    found = inspect_file(tmp_path / "bare")
    assert (found["thermal"], found["shows_recoils"]) == (0, True)
    assert not inspect_file(DATA / "jewel_vacuum.hepmc.xz")["shows_recoils"]


def test_jewels_momentum_transfers_are_refused(read):
    centre = next(line for line in JEWEL.splitlines() if line[:1] + line[84:86] == b"P 3")
    with pytest.raises(BrokenFile, match="line 4: .*RECMODE"):
        read(JEWEL.replace(centre, centre[:70] + b" -0.100000E+01" + centre[84:]))


@pytest.mark.parametrize("format", ["hepmc2", "hepmc3"])
def test_capital_exponents_and_a_pi0_at_rest_do_not_pass_for_jewel(read, tmp_path, format):
    text = written_by_pyhepmc(tmp_path / "plain", format).read_text()
    at_rest = re.sub(r" 2112( \S+){5}", " 111" + f" {0:.16E}" * 5, text)
    assert read(at_rest).particles.pdg_id.tolist() == [[211, 211, 211, 111]] * 3


def test_holes_are_thermal_momenta_and_a_weight_may_be_absent(read):
    [event] = read(START_3 + "E 1 0 2\nU GEV MM\nP 1 0 211 1 0 0 1 0 1\nP 2 0 211 0 1 0 1 0 -1\n")
    assert (event.weight, event.particles.status.tolist()) == (1, [1, 3])


def zstd(content):
    buffer = io.BytesIO()
    with compr["zstd"](buffer, mode="wb") as file:
        file.write(content)
    return buffer.getvalue()


@pytest.mark.parametrize(
    "change",
    [
        gzip.compress,
        bz2.compress,
        lzma.compress,
        zstd,
        lambda text: text.replace(b"\n", b"\r\n"),
        lambda text: b"\xef\xbb\xbf" + text,
        lambda text: b"Program starts\n" + text + b"HepMC::IO_GenEvent-COMMENT\nEvents: 4\n",
        lambda text: text[: text.rindex(b"HepMC::")],
        lambda text: text[: text.rindex(b"HepMC::")].rstrip(),
    ],
)
def test_the_same_events_however_they_were_saved(read, change):
    assert ak.array_equal(read(change(JEWEL)), read(JEWEL))


@pytest.mark.parametrize("pack", [bytes, gzip.compress, bz2.compress, lzma.compress, zstd])
def test_files_joined_with_cat(read, tmp_path, pack):
    other = written_by_pyhepmc(tmp_path / "other", "hepmc3").read_bytes()
    assert (
        read(pack(JEWEL) + pack(other) + pack(JEWEL)).weight.tolist()
        == [1] * 4 + [0.5, 1.5, 2.5] + [1] * 4
    )


def test_reading_in_small_pieces_changes_nothing(read, monkeypatch):
    whole = read(JEWEL)
    monkeypatch.setattr(text_reader, "READ_BYTES", 1000)
    assert ak.array_equal(read(JEWEL), whole)


@pytest.mark.parametrize("format", ["hepmc2", "hepmc3"])
def test_a_cut_anywhere_gives_whole_events_or_an_error(read, tmp_path, format):
    text = written_by_pyhepmc(tmp_path / "whole", format).read_bytes()
    whole, refused = read(text).tolist(), 0
    for end in range(0, len(text), 3):
        try:
            found = read(text[:end]).tolist()
        except BrokenFile:
            refused += 1
        else:
            assert found == whole[: len(found)]
    assert refused > 0.9 * len(text) / 3


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (JEWEL[:30_000], r"line \d+: "),
        (gzip.compress(JEWEL)[:-2000], "cut short"),
        (zstd(JEWEL)[:-2000], "cut short"),
        (START_3 + "E 1 0 1\nP 1 0 211 nan 0 0 1 0 1\n", "line 4: .*not finite"),
        (START_3 + "E 1 0 1\nP 1 0 211 1e999 0 0 1 0 1\n", "finite"),
        (START_3 + "E 1 0 1\nW inf\nP 1 0 211 1 0 0 1 0 1\n", "weight"),
        ('<LesHouchesEvents version="3.0">', "none of these formats.*HepMC2 or HepMC3"),
        ("", "empty"),
        ("E 1 0 1\nP 1 0 211 1 0 0 1 0 1\n" + START_3, "line 1: an event outside"),
        (JEWEL.replace(b"\n", b"\r"), "CR alone"),
        (
            START_3
            + f"E 1 0 {MAX_PARTICLES + 1}\n"
            + "P 1 0 211 1 0 0 1 0 1\n" * (MAX_PARTICLES + 1),
            "limit of 200,000",
        ),
    ],
    ids=range(11),
)
def test_refusals_name_the_file_and_the_cause(read, content, message):
    with pytest.raises(BrokenFile, match=f"events.dat.*{message}"):
        read(content)


def test_a_folder_and_a_pipe_are_named_as_such(tmp_path):
    with pytest.raises(BrokenFile, match="Is a directory"):
        read_events(tmp_path)
    ends = os.pipe()
    with pytest.raises(BrokenFile, match="not a pipe"):
        read_events(f"/dev/fd/{ends[0]}")
    for end in ends:
        os.close(end)


particle = st.tuples(
    st.floats(1e-3, 5e3),
    st.floats(-8, 8),
    st.floats(-3.14, 3.14),
    st.floats(0, 10),
    st.integers(-(10**9), 10**9),
    st.sampled_from([1, 3]),
)


@given(
    st.lists(
        st.tuples(st.integers(0, 2**62), st.floats(-1e30, 1e30), st.lists(particle, max_size=6)),
        min_size=1,
        max_size=5,
    )
)
def test_what_is_written_is_read_back(tmp_path_factory, given):
    number, weight, lists = zip(*given, strict=True)
    kinds = [
        *((name, float) for name in ("pt", "eta", "phi", "mass")),
        ("pdg_id", int),
        ("status", int),
    ]
    flat = np.array([p for event in lists for p in event], kinds)
    particles = ak.unflatten(ak.zip({n: flat[n].copy() for n, _ in kinds}), list(map(len, lists)))
    path = tmp_path_factory.getbasetemp() / "round trip"
    write_hepmc(path, [ak.Array({"event": number, "weight": weight, "particles": particles})])
    back = read_events(path, partons="keep")
    assert (tuple(back.event), tuple(back.weight)) == (number, weight)
    assert ak.num(back.particles).tolist() == ak.num(particles).tolist()
    for name, _ in kinds:
        np.testing.assert_allclose(
            ak.flatten(back.particles[name]), flat[name], rtol=1e-6, atol=1e-6
        )


def test_a_listing_with_no_closing_line_is_noted(tmp_path):
    unclosed = JEWEL[: JEWEL.rindex(b"HepMC::")]
    for content, notes in (JEWEL * 2, 0), (unclosed, 1), (unclosed + JEWEL, 1):
        (tmp_path / "events").write_bytes(content)
        found = inspect_file(tmp_path / "events")["notes"]
        assert ["no closing line" in note for note in found] == [True] * notes


def test_a_weights_name_may_hold_a_line_break(read):
    text = (DATA / "cases/name_with_newline.hepmc").read_text()
    assert read(text).weight.tolist() == [0.5]
    assert read(text, weight="first\nSECOND").weight.tolist() == [0.25]
    with pytest.raises(BrokenFile, match="line 9: "):
        read(text.replace("9.00000000e+01", "x"))
    text = START_3 + "W a\\|b\\|Weight\\|c\nE 1 0 0\nW 1 2 3\n"
    with pytest.raises(InputError, match="4 names for 3 weights.*`weight: number 1`"):
        read(text)
    assert read(text, weight="number 2").weight.tolist() == [2]
