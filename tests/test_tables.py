"""JETSCAPE's final-state text, and the pu14 text of JetToyHI and the Hybrid model."""

import bz2
import gzip
import lzma

import awkward as ak
import numpy as np
import pytest
from helpers import DATA

from jetquench.core.config_file import expand
from jetquench.core.errors import BrokenFile, InputError
from jetquench.core.schema import MAX_PARTICLES
from jetquench.sim import inspect_file, read_events
from jetquench.sim.readers import text

JETSCAPE = (DATA / "cases/final_state.dat").read_text()
HYBRID = (DATA / "cases/wake.pu14").read_text()
ROWS = JETSCAPE.splitlines()[2:]
CLOSING = "#\tsigmaGen\t1e-9\tsigmaErr\t1e-10\n"
POLAR = "# event 0\n90 0.1 4 0.14 211 0\n50 -0.2 0.5 0.14 211 0\nend\n"
both = pytest.mark.parametrize("content", [JETSCAPE + CLOSING, HYBRID], ids=["jetscape", "pu14"])


@pytest.fixture
def saved(tmp_path):
    def saved(content):
        path = tmp_path / "events.txt"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return saved


@both
def test_the_particles_are_those_of_the_hepmc_file(saved, content):
    [event], [control] = read_events(saved(content)), read_events(DATA / "cases/control.hepmc")
    assert event.weight == 0.5
    for name in control.particles.fields:
        np.testing.assert_allclose(event.particles[name], control.particles[name], atol=1e-4)


@pytest.mark.parametrize(
    ("heading", "more", "expected"),
    [
        ("#\t0.3\tEvent7ID\t6\tpstat-EPx\tPy\tPz\tEta\tPhi", " inf 0", {"weight": 1}),
        (
            "#\tEvent\t7\tweight\t2\tEPangle\t0.3\tN_hadrons\t6\t|\tN\tpid\tstatus\tE\tPx\tPy\tPz"
            "\t|\tEta\tPhi",
            " 0.1 0.2",
            {"weight": 2},
        ),
        (
            "#\tEvent\t7\tweight\t2\tEPangle\t0.3\tN_partons\t6\tvertex_x\t1\tcentrality\t4.5",
            "",
            {"weight": 2, "vertex_x": 1, "centrality": 4.5},
        ),
    ],
)
def test_jetscapes_versions(saved, heading, more, expected):
    [event] = read_events(saved("".join([f"{heading}\n", *(f"{row}{more}\n" for row in ROWS)])))
    assert len(event.particles) == 6
    for name, value in ({"event": 7, "event_plane_angle": 0.3} | expected).items():
        assert event[name] == value


def test_a_missing_closing_line_is_noted(saved):
    assert inspect_file(saved(JETSCAPE + CLOSING))["notes"] == []
    for content in JETSCAPE, JETSCAPE + JETSCAPE + CLOSING:
        assert "no closing line" in inspect_file(saved(content))["notes"][0]


@both
@pytest.mark.parametrize(
    "change",
    [
        gzip.compress,
        bz2.compress,
        lzma.compress,
        lambda content: content.replace(b"\n", b"\r\n"),
        lambda content: b"\xef\xbb\xbf" + content.rstrip(),
    ],
)
def test_the_same_events_however_they_were_saved(saved, content, change):
    expected = read_events(saved(content))
    path = saved(change(content.encode()))
    assert ak.array_equal(read_events(path), expected)
    assert expand([path.name], path.parent) == [str(path)]  # It is no list of inputs.


@both
@pytest.mark.parametrize("size", [7, 300, 1000])
def test_reading_in_small_pieces_changes_nothing(saved, monkeypatch, content, size):
    whole = read_events(saved(content * 5))
    monkeypatch.setattr(text, "READ_BYTES", size)
    assert len(whole) == 5
    assert ak.array_equal(read_events(saved(content * 5)), whole)
    with pytest.raises(BrokenFile, match=f"line {5 * len(content.splitlines()) + 1}: "):
        read_events(saved(content * 5 + "nonsense\n"))


@both
def test_a_cut_anywhere_gives_whole_events_or_an_error(saved, content):
    whole, refused = read_events(saved(content * 2)).tolist(), 0
    for end in range(len(content), 2 * len(content)):
        try:
            found = read_events(saved((content * 2)[:end])).tolist()
        except BrokenFile:
            refused += 1
        else:
            assert found == whole[: len(found)]
    assert refused > 0.7 * len(content)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (JETSCAPE.replace("9.00000000e+01", "nan"), "line 4: .*not finite"),
        (JETSCAPE.replace("1 211 0", "1 211.5 0"), "line 4: column 2"),
        (JETSCAPE.replace("1 211 0", "211 0"), "line 4: .*a row must hold"),
        (JETSCAPE.replace("hadrons\t6", "hadrons\t7"), "line 2: .*6 of the 7"),
        (JETSCAPE.replace("E\tPx", "Px\tE"), "line 1: the columns"),
        (JETSCAPE + CLOSING + ROWS[0] + "\n", "line 10: .*no event"),
        (HYBRID.replace("end\n", "") + HYBRID, "line 1: .*no 'end'"),
        (HYBRID.replace(" 211 1", " 211"), "line 8: a row must hold"),
        (HYBRID.replace("\n", "\r"), "line 1: .*CR alone"),
        (HYBRID.replace("0.5 cross", "inf cross"), "line 1: .*weight"),
        (HYBRID + POLAR.replace("90", "-90"), "line 11: .*weight is missing"),
        ("# event 0\n" + "-1 0 0 0 22 0\n" * (MAX_PARTICLES + 1) + "end\n", "limit of 200,000"),
    ],
    ids=range(12),
)
def test_refusals_name_the_line_and_the_cause(saved, content, message):
    with pytest.raises(BrokenFile, match=f"events.txt.*{message}"):
        read_events(saved(content))


def test_polar_columns_are_read_only_when_the_setting_says_so(saved):
    among_others = POLAR.replace("90", "-90") + POLAR.replace("end", "1 1 1 0 22 0\n" * 30 + "end")
    for content in POLAR, among_others:
        with pytest.raises(InputError, match="`momenta: pt_eta_phi`") as refusal:
            read_events(saved(content))
        assert not isinstance(refusal.value, BrokenFile)
    particles = read_events(saved(POLAR), momenta="pt_eta_phi").particles[0]
    assert (particles.pt.tolist(), particles.eta.tolist()) == ([90, 50], [0.1, -0.2])
    assert particles.phi[0] == pytest.approx(4 - 2 * np.pi)
    assert read_events(saved(POLAR), momenta="px_py_pz").particles.pt[0, 0] > 90
    with pytest.raises(InputError, match="line 4: these numbers are not pT"):
        read_events(saved(HYBRID), momenta="pt_eta_phi")


def labelled(weights, *entries):
    rows = "".join(f"-1 0 0 0 {pdg_id} {label}\n" for pdg_id, label in entries)
    return f"# event 0\n{weights}\n{rows}end\n"


def test_jettoyhis_vertex_numbers_are_not_the_hybrid_models_labels(saved):
    toy = labelled("weight 2 pthat 120\nweight 3", (21, -1), (21, -2), (211, 0), (321, 1))
    [event] = read_events(saved(toy))
    assert (event.weight, event.pthat, event.particles.pdg_id.tolist()) == (6, 120, [211, 321])
    for entries in [(211, 2)], [(21, -1)] * 20:  # Pile-up, and thermal momenta.
        with pytest.raises(InputError, match="label .*`statuses"):
            read_events(saved(labelled("weight 1", *entries)))
    hybrid = labelled("weight 1 cross 2 X 0 Y 0", (211, 2), (211, 3), (21, 3), (21, 4))
    assert read_events(saved(hybrid)).particles.status.tolist() == [[3, 3, 1, 3]]
    assert read_events(saved(hybrid), weight="cross").weight.tolist() == [2]


def test_pu14_needs_neither_headings_nor_labels(saved):
    events = read_events(saved("-3 4 0 0 22\nend\n" * 2))
    assert (events.event.tolist(), events.particles.pt.tolist()) == ([0, 1], [[5], [5]])
