"""Central PbPb events from Pythia 8's Angantyr model."""

import os
from typing import Any

import awkward as ak
import numpy as np

from ...core.arrays import Array, offsets_from
from ...core.errors import InputError, JetquenchError
from ...core.generators import Angantyr
from ...core.schema import FINAL, PARTICLE_TYPES
from ..readers.entries import Entries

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


def generate(settings: Angantyr, seed: int, events: int) -> ak.Array:
    """Run one job, and return its events."""
    pythia = _started(settings, seed)
    weights, tables = [], []
    for _ in range(events + MAX_FAILURES):
        if pythia.next():
            weights.append(pythia.infoPython().weight())
            tables.append(_kept_particles(pythia.event, settings))
        if len(tables) == events:
            break
    else:
        raise JetquenchError(f"Pythia failed on {MAX_FAILURES} events, with seed {seed}")
    header = {"event": np.arange(events), "weight": np.array(weights)}
    offsets, table = offsets_from(np.array(list(map(len, tables)))), np.concatenate(tables)
    columns = {name: table[name] for name in PARTICLE_TYPES}
    return Entries("Pythia's output", 0, header, offsets, columns).to_events()


def _started(settings: Angantyr, seed: int) -> Any:
    seeding = {"Random:setSeed": "on", "Random:seed": seed}
    for key in settings.parameters:
        if key.lower() in map(str.lower, seeding):
            raise InputError(f"parameters.{key}: jetquench sets it for each job; set the seed")
    pythia = _new_pythia()
    for key, value in (CENTRAL_PBPB | settings.parameters | seeding).items():
        if not pythia.readString(f"{key} = {value}", False):
            raise InputError(f"Pythia does not take the setting '{key} = {value}'")
    if not pythia.init():
        raise InputError(f"Pythia could not start with the settings {settings.parameters}")
    return pythia


def _new_pythia() -> Any:
    """Make Pythia read its own data files. conda's Delphes points PYTHIA8DATA at another's."""
    others = os.environ.pop("PYTHIA8DATA", None)
    try:
        import pythia8mc

        return pythia8mc.Pythia("", False)
    finally:
        if others is not None:
            os.environ["PYTHIA8DATA"] = others


def _kept_particles(event: Any, settings: Angantyr) -> Array:
    rows = [
        (p.pT(), p.eta(), p.phi(), p.m(), p.id(), FINAL)
        for p in (event[i] for i in range(event.size()))
        if p.isFinal() and p.pT() >= settings.min_pt and abs(p.eta()) < settings.max_eta
    ]
    return np.array(rows, list(PARTICLE_TYPES.items()))
