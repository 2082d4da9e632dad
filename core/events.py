"""The event record, which every reader gives and every processor takes.

It is an awkward array with a record for each event:

- `event` and `weight`, as the file gives them, and `event_id`, a hash of the event's content.
- The event's own columns, such as `centrality`, under their own names.
- `particles`, the generator's final particles and thermal momenta, if the file has them.
- `candidates`, what the detector reconstructed, if the file has that.
- `identified`, the experiment's own photons and leptons, if the file has them.

`core/schema.py` lists the fields of `particles` and `candidates`.
"""

import functools
import re
from collections.abc import Callable, Mapping

import awkward as ak
import numpy as np

from .arrays import Array, flat, jagged, numbers, offsets_of, with_columns
from .centrality import known
from .physics import Level
from .schema import CHARGED, FINAL, NEUTRAL_HADRON, PHOTON

LISTS: dict[Level, str] = {"gen": "particles", "reco": "candidates"}
HEADER = ("event", "weight", "event_id")
IDENTIFIED = "identified"
NEUTRINOS = (12, 14, 16)
# Jets carry their event's own columns, so those must keep clear of the names of a jet's.
JET_COLUMN = re.compile(
    "source|sample|replica|rho|jet|pt|raw_pt|eta|phi|mass|gen_pt|splittings|sequence|label|fold|"
    "learning|classification|wide|unfolding|generator|untagged|balance|excess|"
    "score|score_error|quenching|in_range|vacuum_p|energy_loss(_low|_high)?|"
    "jet_(girth|ptd|multiplicity|leading_share)|(truth|away|photon|dijet)_.*|z_(pt|eta|phi|mass)"
)


def own_column_name(name: str) -> str:
    """Return the name under which one of a file's own columns is passed on."""
    name = re.sub(r"\W", "_", name, flags=re.ASCII)
    is_taken = name in (*HEADER, *LISTS.values(), IDENTIFIED) or JET_COLUMN.fullmatch(name)
    return f"own_{name}" if is_taken else name


def own_columns(events: ak.Array) -> list[str]:
    return [name for name in events.fields if name not in (*HEADER, *LISTS.values(), IDENTIFIED)]


def centrality_of(events: ak.Array) -> Array:
    """Return each event's centrality in percent, or NaN where it is not known."""
    if "centrality" not in events.fields:
        return np.full(len(events), np.nan)
    return known(numbers(events.centrality))


def levels_of(events: ak.Array) -> list[Level]:
    return [level for level, name in LISTS.items() if name in events.fields]


def visible(events: ak.Array, level: Level) -> ak.Array:
    """Return what a detector could see at this level, with each particle's `kind`."""
    if level == "reco":
        return events.candidates
    particles = events.particles
    pdg_id = flat(particles.pdg_id)
    seen = (flat(particles.status) == FINAL) & (flat(particles.pt) > 0)
    seen &= ~np.isin(np.abs(pdg_id), NEUTRINOS)
    offsets = offsets_of(particles)
    particles = with_columns(particles, {"kind": jagged(offsets, kinds_of(pdg_id))})
    return ak.to_packed(particles[jagged(offsets, seen)])


def is_dummy(entries: ak.Array | Mapping[str, Array]) -> Array:
    """Find JEWEL's dummies: it marks each thermal momentum's direction with a pi0 of 1 keV."""
    pt = entries["pt"]
    return (entries["pdg_id"] == 111) & (pt > 0) & (pt < 2e-6) & (entries["mass"] < 1e-3)


def kinds_of(pdg_id: Array) -> Array:
    return _by_code(_kind, pdg_id, np.int8)


def masses_of(pdg_id: Array) -> Array:
    """Return the masses in GeV. An unknown particle is massless."""
    return _by_code(_mass, pdg_id, np.float32)


def _by_code(look_up: Callable[[int], float], pdg_id: Array, kind: type) -> Array:
    codes = np.unique(pdg_id)
    return np.array(list(map(look_up, codes.tolist())), kind)[codes.searchsorted(pdg_id)]


@functools.cache
def _mass(pdg_id: int) -> float:
    from particle import InvalidParticle, Particle, ParticleNotFound

    try:
        return (Particle.from_pdgid(abs(pdg_id)).mass or 0) / 1000
    except (InvalidParticle, ParticleNotFound):
        return 0


@functools.cache
def _kind(pdg_id: int) -> int:
    from particle.pdgid import three_charge

    # A pi0 that was left whole stands for its two photons.
    return PHOTON if pdg_id in (22, 111) else CHARGED if three_charge(pdg_id) else NEUTRAL_HADRON
