"""Central PbPb events from Pythia 8's Angantyr model."""

from typing import Any

import numpy as np

from ..core.errors import InputError, JetquenchError
from ..core.generators import Angantyr
from ..core.lists import Lists
from ..core.schema import FINAL, PARTICLE_TYPES
from .events import Events

CENTRAL_PBPB = {
    "Beams:idA": 1000822080,
    "Beams:idB": 1000822080,
    "Beams:eCM": 5020,
    # The fitted sub-collision parameters at this energy: fitting them takes minutes.
    "HeavyIon:SigFitNGen": 0,
    "HeavyIon:SigFitDefPar": "2.15,17.24,0.33",
    # Impact parameters below bWidth * bWidthCut, in fm, unweighted.
    "HeavyIon:forceUnitWeight": "on",
    "HeavyIon:bWidth": 4.0,
    "HeavyIon:bWidthCut": 1.0,
    "PhaseSpace:pTHatMax": 5,
    "Print:quiet": "on",
}
MAX_FAILURES = 100


def generate(settings: Angantyr, seed: int, events: int) -> Events:
    import pythia8mc

    pythia = pythia8mc.Pythia("", False)
    seeding = {"Random:setSeed": "on", "Random:seed": seed}
    for key, value in (CENTRAL_PBPB | settings.parameters | seeding).items():
        if not pythia.readString(f"{key} = {value}", False):
            raise InputError(f"Pythia does not take the setting '{key} = {value}'")
    if not pythia.init():
        raise InputError(f"Pythia could not start with the settings {settings.parameters}")
    made: list[Events] = []
    for _ in range(events + MAX_FAILURES):
        if pythia.next():
            weight = np.array([pythia.infoPython().weight()])
            made.append(Events(np.array([len(made)]), weight, _kept(pythia.event, settings)))
        if len(made) == events:
            return Events.join(made)
    raise JetquenchError(f"Pythia failed on {MAX_FAILURES} events, with seed {seed}")


def _kept(event: Any, settings: Angantyr) -> Lists:
    rows = [
        (p.pT(), p.eta(), p.phi(), p.m(), p.id(), FINAL)
        for p in (event[i] for i in range(event.size()))
        if p.isFinal() and p.pT() >= settings.min_pt and abs(p.eta()) < settings.max_eta
    ]
    table = np.array(rows, list(PARTICLE_TYPES.items()))
    return Lists.from_counts(np.array([len(rows)]), {name: table[name] for name in PARTICLE_TYPES})
