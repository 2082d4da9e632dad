"""Passing events through real Delphes."""

from importlib import resources
from pathlib import Path

import numpy as np

from ..core.delphes_layout import FLOW_KINDS
from ..core.errors import BrokenFile
from ..core.lists import Lists
from ..core.physics import Collections
from .delphes_files import Flow, stream_delphes
from .events import Events
from .hepmc_writer import write_hepmc
from .programs import Program


def detect(
    particles: Lists, executable: str, card: str, collections: Collections, seed: int, folder: Path
) -> Flow:
    """The particle-flow candidates of each event. `card` is text, and `folder` an empty one."""
    # Delphes passes over an event with no particles; a neutrino keeps it in step.
    neutrinos = _identical(np.ones(len(particles), int), pdg_id=12)
    padded = Lists.merge([particles.only(*neutrinos.columns), neutrinos])
    padded = Lists.stack([primer(padded), padded])
    events = Events(np.arange(len(padded)), np.ones(len(padded)), padded)
    wanted = " ".join(getattr(collections, role) for role in FLOW_KINDS)
    overrides = resources.files(__package__).joinpath("particle_flow.tcl").read_text()

    card = f"{card}\nset RandomSeed {seed}\nset wanted {{{wanted}}}\n{overrides}"
    (folder / "card.tcl").write_text(card, "utf-8", "surrogateescape")
    write_hepmc(folder / "events.hepmc", [events])
    delphes = Program([executable, "card.tcl", "detected.root", "events.hepmc"], folder)
    delphes.run()
    try:
        batches = list(stream_delphes(str(folder / "detected.root"), collections))
    except BrokenFile as error:  # Not one of the user's inputs, so never to be skipped.
        raise delphes.failure(f"wrote a broken file ({error})") from None
    written = Events.join([batch.events for batch in batches])
    if not np.array_equal(written.number, events.number):
        raise delphes.failure(f"wrote {len(written)} of {len(events)} events")
    flow = {role: Lists.stack([batch.flow[role] for batch in batches]) for role in FLOW_KINDS}
    return {role: lists.slice(slice(1, None)) for role, lists in flow.items()}


def primer(particles: Lists) -> Lists:
    """A first event, thrown away, with more tracks than any other has particles.

    Delphes 3.5.1's SimpleCalorimeter indexes its tracks by particle number, and crashes at random
    when that is out of bounds. The list keeps the capacity that this event gives it.
    """
    muons = _identical(np.array([int(1.1 * particles.counts.max()) + 100]), pdg_id=13)
    return muons.replace(phi=np.linspace(-3, 3, muons.offsets[-1]))


def _identical(counts: np.ndarray, pdg_id: int) -> Lists:
    values = {"pt": 5.0, "eta": 0.1, "phi": 0.0, "mass": 0.1, "pdg_id": pdg_id, "status": 1}
    return Lists.from_counts(counts, {k: np.full(counts.sum(), v) for k, v in values.items()})
