"""Passing events through real Delphes."""

from importlib import resources
from pathlib import Path

import awkward as ak
import numpy as np

from ..core.arrays import jagged, offsets_from, records
from ..core.delphes_layout import FLOW_KINDS
from ..core.errors import BrokenFile
from ..core.schema import PARTICLE_TYPES
from .delphes_card import Delphes
from .programs import Program
from .readers.formats import read_events
from .writers import write_hepmc


def detect(particles: ak.Array, delphes: Delphes, seed: int, folder: Path) -> ak.Array:
    """Return the particle-flow candidates of each event. Delphes works in the empty `folder`."""
    # Delphes passes over an event with no particles; a neutrino keeps it in step.
    neutrinos = _identical(np.ones(len(particles), int), pdg_id=12)
    padded = ak.concatenate([particles[list(PARTICLE_TYPES)], neutrinos], axis=1)
    padded = ak.to_packed(ak.concatenate([primer(padded), padded]))
    number = np.arange(len(padded))
    events = records({"event": number, "weight": np.ones(len(padded)), "particles": padded})
    wanted = " ".join(getattr(delphes.collections, role) for role in FLOW_KINDS)
    overrides = resources.files(__package__).joinpath("particle_flow.tcl").read_text()

    card = f"{delphes.card}\nset RandomSeed {seed}\nset wanted {{{wanted}}}\n{overrides}"
    (folder / "card.tcl").write_text(card, "utf-8", "surrogateescape")
    write_hepmc(folder / "events.hepmc", [events])
    program = Program([str(delphes.executable), "card.tcl", "out.root", "events.hepmc"], folder)
    program.run()
    try:
        written = read_events(folder / "out.root", collections=dict(delphes.collections))
    except BrokenFile as error:  # It is not one of the user's inputs, so it is never skipped.
        raise program.failure(f"wrote a broken file ({error})") from None
    if not np.array_equal(ak.to_numpy(written.event), number):
        raise program.failure(f"wrote {len(written)} of {len(events)} events")
    return written.candidates[1:]


def primer(particles: ak.Array) -> ak.Array:
    """Make a first event, to be thrown away, with more tracks than any other has particles.

    Delphes 3.5.1's SimpleCalorimeter indexes its tracks by particle number, and crashes at random
    when that is out of bounds. The list keeps the capacity that this event gives it.
    """
    count = int(1.1 * ak.max(ak.num(particles))) + 100
    muons = _identical(np.array([count]), pdg_id=13)
    return ak.with_field(muons, ak.Array([np.linspace(-3, 3, count).tolist()]), "phi")


def _identical(counts: np.ndarray, pdg_id: int) -> ak.Array:
    values = {"pt": 5.0, "eta": 0.1, "phi": 0.0, "mass": 0.1, "pdg_id": pdg_id, "status": 1}
    return jagged(offsets_from(counts), {k: np.full(counts.sum(), v) for k, v in values.items()})
