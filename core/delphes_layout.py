"""The one table of Delphes branch names, for every reader and writer."""

import functools
from collections.abc import Callable, Collection, Mapping

import awkward as ak
import numpy as np

from .kinematics import Array
from .lists import Lists
from .physics import Collections, Level
from .schema import CHARGED, FINAL, NEUTRAL_HADRON, PHOTON

TREE = "Delphes"
NUMBER, WEIGHT = "Event/Event.Number", "Event/Event.Weight"
IDENTITY = "Event/Event.Identity"  # Only in files that `simulate` wrote.
NEUTRINOS = (12, 14, 16)

_TOWER = {"pt": "ET", "eta": "Eta", "phi": "Phi"}
_TRACK = _TOWER | {"pt": "PT"}
_LEAVES = {
    "particles": _TRACK | {"mass": "Mass", "pdg_id": "PID", "status": "Status"},
    "tracks": _TRACK,
    "photons": _TOWER,
    "neutral_hadrons": _TOWER,
}
FLOW_KINDS = {"tracks": CHARGED, "photons": PHOTON, "neutral_hadrons": NEUTRAL_HADRON}


def branches(collections: Collections, role: str) -> dict[str, str]:
    """Column name to branch name, for one of `Collections`' fields."""
    name = getattr(collections, role)
    return {column: f"{name}/{name}.{leaf}" for column, leaf in _LEAVES[role].items()}


def levels_in(names: Collection[str], collections: Collections) -> list[Level]:
    def has(role: str) -> bool:
        return all(branch in names for branch in branches(collections, role).values())

    needs: dict[Level, Collection[str]] = {"gen": ["particles"], "reco": FLOW_KINDS}
    return [level for level, roles in needs.items() if all(map(has, roles))]


def read_collection(
    branch: Callable[[str], ak.Array], collections: Collections, role: str
) -> Lists:
    arrays = {column: branch(name) for column, name in branches(collections, role).items()}
    columns = {column: ak.to_numpy(ak.flatten(array)) for column, array in arrays.items()}
    return Lists.from_counts(ak.to_numpy(ak.num(arrays["pt"])), columns)


def read_header(
    branch: Callable[[str], ak.Array], names: Collection[str], rows: range
) -> tuple[Array, Array, Array | None]:
    """Each event's number, weight and, if the file has it, identity."""

    def first(name: str) -> Array | None:
        if name not in names:
            return None
        values = branch(name)
        return ak.to_numpy(values[:, 0]) if ak.all(ak.num(values) > 0) else None

    number, weight = first(NUMBER), first(WEIGHT)
    return (
        np.arange(rows.start, rows.stop) if number is None else number.astype(np.int64),
        np.ones(len(rows)) if weight is None else weight.astype(np.float64),
        first(IDENTITY),
    )


def is_dummy(particles: Lists) -> Array:
    """JEWEL marks each thermal momentum's direction with a pi0 of 1 keV."""
    pt = particles["pt"]
    return (particles["pdg_id"] == 111) & (pt > 0) & (pt < 2e-6) & (particles["mass"] < 1e-3)


def visible(listed: Lists) -> Lists:
    """The final state that a detector could see, with each particle's `kind`."""
    seen = ~np.isin(np.abs(listed["pdg_id"]), NEUTRINOS) & ~is_dummy(listed)
    particles = listed.filter((listed["status"] == FINAL) & seen & (listed["pt"] > 0))
    return particles.replace(kind=kinds_of(particles["pdg_id"]))


def flow_with_kinds(flow: Mapping[str, Lists]) -> Lists:
    """The three particle-flow collections as one."""
    kinds = {role: np.full(flow[role].offsets[-1], k, np.int8) for role, k in FLOW_KINDS.items()}
    return Lists.merge([flow[role].replace(kind=kind) for role, kind in kinds.items()])


def kinds_of(pdg_id: Array) -> Array:
    codes = np.unique(pdg_id)
    return np.array([_kind(code) for code in codes.tolist()], np.int8)[codes.searchsorted(pdg_id)]


@functools.cache
def _kind(pdg_id: int) -> int:
    from particle.pdgid import three_charge

    # A pi0 that was left whole stands for its two photons.
    return PHOTON if pdg_id in (22, 111) else CHARGED if three_charge(pdg_id) else NEUTRAL_HADRON
