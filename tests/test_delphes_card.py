"""The files that a Delphes card names."""

import lzma
import subprocess

import awkward as ak
import pytest
from helpers import DATA, executable, stock_card

from jetquench.core.errors import InputError
from jetquench.core.physics import Detector
from jetquench.sim import read_events
from jetquench.sim.delphes import detect
from jetquench.sim.delphes_card import find_delphes

PILE_UP = """
module PileUpMerger PileUpMerger {
  set InputArray Delphes/stableParticles
  set ParticleOutputArray stableParticles
  set PileUpFile MinBias.pileup
  set MeanPileUp 10
  set VertexDistributionFormula {exp(-(t/1e-10)^2/2)*exp(-(z/0.05)^2/2)}
}
set ParticlePropagator::InputArray PileUpMerger/stableParticles
set ExecutionPath [concat PileUpMerger $ExecutionPath]
"""


def found(folder, text, stored=None):
    executable(folder / "delphes", "#!/bin/sh\n")
    (folder / "cards").mkdir(exist_ok=True)
    (folder / "cards/card.tcl").write_text(text)
    return find_delphes(Detector(card="cards/card.tcl", executable="./delphes"), folder, stored)


@pytest.mark.parametrize(
    "text",
    [
        "set PileUpFile {a $b}",
        'module Hector H { set BeamLineFile "a \\$b" }',
        "set Smearing::D0ResolutionFile a\\ \\$b; # A comment.",
        "source {a $b}",
    ],
)
def test_a_change_to_a_named_file_is_noticed(tmp_path, text):
    (file := tmp_path / "cards/a $b").parent.mkdir()
    file.write_text("1")
    first = found(tmp_path, text)
    assert found(tmp_path, "", stored=first.card) == first
    file.write_text("2")
    assert found(tmp_path, text) != first


def test_a_path_that_only_tcl_knows_is_refused_unless_in_a_comment(tmp_path):
    text = "set PileUpFile $folder/a.pileup"
    assert found(tmp_path, f"  # {text}").card == f"  # {text}"
    with pytest.raises(InputError, match="write the path out"):
        found(tmp_path, text)


@pytest.mark.needs("DelphesHepMC3")
def test_delphes_finds_the_pile_up_beside_its_card(tmp_path):
    cards, work = tmp_path / 'my {cards $x [y] "é;\\n', tmp_path / "work"
    cards.mkdir()
    work.mkdir()
    events = read_events(DATA / "vacuum.parquet")[:5]
    (cards / "card.tcl").write_text(stock_card().read_text() + PILE_UP)
    subprocess.run(
        ["hepmc2pileup", "MinBias.pileup"],
        input=lzma.decompress((DATA / "jewel_vacuum.hepmc.xz").read_bytes()),
        cwd=cards,
        capture_output=True,
        check=True,
    )
    delphes = find_delphes(Detector(card=str(cards / "card.tcl")), tmp_path)
    candidates = detect(events.particles, delphes, 1, work)
    assert ak.sum(candidates.pt) > 2 * ak.sum(events.particles.pt)
