"""PbPb events from Pythia 8's Angantyr model."""

import os
from typing import Any

import awkward as ak
import numpy as np

from ...core.arrays import Array, offsets_from
from ...core.errors import InputError, JetquenchError
from ...core.generators import Angantyr
from ...core.schema import FINAL, PARTICLE_TYPES
from ..readers.entries import Entries
from .centrality import impact_parameter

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
# These would change what a centrality means, or weight the events.
FIXED_BY_CENTRALITY = (
    "beams:",
    "heavyion:bwidth",
    "heavyion:forceunitweight",
    "heavyion:sigfit",
    "heavyiona:",
    "heavyionb:",
    "angantyr:nucleusmodel",
    "angantyr:collisionmodel",
    "phasespace:bias",
)
MAX_FAILURES = 100


def generate(settings: Angantyr, seed: int, events: int) -> ak.Array:
    """Run one job, and return its events."""
    _check_parameters(settings)
    pythia = _new_pythia()
    aim = _aiming(pythia) if settings.centrality else None
    _start(pythia, settings, seed)
    random = np.random.default_rng(seed)
    rows, tables = [], []
    for _ in range(events + MAX_FAILURES):
        row = {}
        if aim and settings.centrality:
            row["centrality"] = random.uniform(settings.centrality[0], settings.centrality[1])
            row["impact_parameter"] = aim.length = impact_parameter(row["centrality"])
            aim.angle = random.uniform(0, 2 * np.pi)
        if pythia.next():
            # Python cannot hand Pythia a weight with the impact parameter, so Pythia's would be 0.
            rows.append({"weight": 1.0 if aim else pythia.infoPython().weight()} | row)
            tables.append(_kept_particles(pythia.event, settings))
        if len(tables) == events:
            break
    else:
        raise JetquenchError(f"Pythia failed on {MAX_FAILURES} events, with seed {seed}")
    header = {name: np.array([row[name] for row in rows]) for name in rows[0]}
    header["event"] = np.arange(events)
    offsets, table = offsets_from(np.array(list(map(len, tables)))), np.concatenate(tables)
    columns = {name: table[name] for name in PARTICLE_TYPES}
    return Entries("Pythia's output", 0, header, offsets, columns).to_events()


def _check_parameters(settings: Angantyr) -> None:
    for key in settings.parameters:
        if key.lower() in ("random:setseed", "random:seed"):
            raise InputError(f"parameters.{key}: jetquench sets it for each job; set the seed")
        if settings.centrality and key.lower().startswith(FIXED_BY_CENTRALITY):
            raise InputError(
                f"parameters.{key}: cannot go with centrality, "
                "which is defined for unweighted PbPb collisions at 5.02 TeV"
            )


def _aiming(pythia: Any) -> Any:
    """Return an object whose `length` and `angle` set the impact parameter of the next event.

    Pythia's own sampling has no lower limit, so most of its time would go into unwanted events.
    """
    import pythia8mc

    class Aim(pythia8mc.ImpactParameterGenerator):
        length = angle = 0.0

        def generate(self, weight: float) -> Any:
            x, y = self.length * np.cos(self.angle), self.length * np.sin(self.angle)
            return pythia8mc.Vec4(x, y, 0, 0)

    class Hooks(pythia8mc.HIUserHooks):
        def hasImpactParameterGenerator(self) -> bool:
            return True

        def impactParameterGenerator(self) -> Any:
            return aim

    aim = Aim()
    aim.hooks = Hooks()  # Pythia does not keep the Python object alive.
    pythia.setHIHooks(aim.hooks)
    return aim


def _start(pythia: Any, settings: Angantyr, seed: int) -> None:
    seeding = {"Random:setSeed": "on", "Random:seed": seed}
    for key, value in (CENTRAL_PBPB | settings.parameters | seeding).items():
        if not pythia.readString(f"{key} = {value}", False):
            raise InputError(f"Pythia does not take the setting '{key} = {value}'")
    if not pythia.init():
        raise InputError(f"Pythia could not start with the settings {settings.parameters}")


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
