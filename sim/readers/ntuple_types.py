"""From an ntuple's type codes to the candidates, particles and identified objects of the record."""

import numpy as np

from ...core.arrays import Array
from ...core.errors import InputError
from ...core.events import kinds_of, masses_of
from ...core.layouts import CandidateBranches
from ...core.schema import CHARGED, FINAL, NEUTRAL_HADRON, PHOTON
from .ntuple_branches import whole_numbers
from .ntuple_lists import Collection, selected

Lists = tuple[Array, dict[str, Array]]  # The offsets, and the flat columns.

IGNORED = -1
KIND_AND_PDG_ID = {
    "charged": (CHARGED, 0),
    "electron": (CHARGED, 11),
    "muon": (CHARGED, 13),
    "photon": (PHOTON, 22),
    "neutral_hadron": (NEUTRAL_HADRON, 0),
    "ignore": (IGNORED, 0),
}


def read_candidates(collection: Collection, events: range) -> Lists:
    settings = collection.settings
    assert isinstance(settings, CandidateBranches)
    offsets, columns = collection.read(events)
    if settings.type:
        kind, pdg_id = _from_type_codes(collection, settings, columns["type"])
    elif settings.pdg_id:
        kind, pdg_id = _from_pdg_codes(collection, columns["pdg_id"])
    else:
        one_kind, one_code = KIND_AND_PDG_ID[settings.all_are or "charged"]
        kind = np.full(offsets[-1], one_kind, np.int8)
        pdg_id = np.full(offsets[-1], one_code, np.int32)
        if settings.charge and not settings.all_are:
            kind[columns["charge"] == 0] = NEUTRAL_HADRON
    candidates = _momenta(columns) | {"kind": kind, "pdg_id": _signed(pdg_id, columns)}
    return selected(offsets, candidates, kind != IGNORED)


def read_identified(collection: Collection, name: str, events: range) -> Lists:
    offsets, columns = collection.read(events)
    pdg_id = np.full(offsets[-1], KIND_AND_PDG_ID[name][1], np.int32)
    return offsets, _momenta(columns) | {"pdg_id": _signed(pdg_id, columns)}


def read_particles(collection: Collection, events: range) -> Lists:
    offsets, columns = collection.read(events)
    if "status" in columns:
        offsets, columns = selected(offsets, columns, columns["status"] == FINAL)
    pdg_id = np.full(offsets[-1], 211, np.int32)
    if "pdg_id" in columns:
        pdg_id = whole_numbers(columns["pdg_id"], collection.branches["pdg_id"]).astype(np.int32)
    if (mass := columns.get("mass")) is None:
        mass = masses_of(pdg_id)
    status = np.full(offsets[-1], FINAL, np.int8)
    return offsets, _momenta(columns) | {"mass": mass, "pdg_id": pdg_id, "status": status}


def _momenta(columns: dict[str, Array]) -> dict[str, Array]:
    return {name: columns[name] for name in ("pt", "eta", "phi")}


def _signed(pdg_id: Array, columns: dict[str, Array]) -> Array:
    """A positive lepton has a negative code."""
    if "charge" not in columns:
        return pdg_id
    is_lepton = (pdg_id == 11) | (pdg_id == 13)
    return np.where(is_lepton & (columns["charge"] > 0), -pdg_id, pdg_id)


def _from_type_codes(
    collection: Collection, settings: CandidateBranches, codes: Array
) -> tuple[Array, Array]:
    codes = whole_numbers(codes, collection.branches["type"])
    # Each candidate's place in the table, counted from 1. That leaves 0 for an unknown code.
    places = np.zeros(len(codes), np.uint16)
    for place, code in enumerate(settings.types, 1):
        places += (codes == code) * np.uint16(place)
    if not places.all():
        code = codes[places.argmin()]
        raise InputError(
            f"{collection.path}: '{settings.type}' has the unknown type code {code}. Say what it "
            f"is in layout.candidates.types, as in {{{code}: ignore}}; the choices are "
            f"{', '.join(KIND_AND_PDG_ID)}"
        )
    table = np.array([KIND_AND_PDG_ID[name] for name in ["ignore", *settings.types.values()]])
    return table[:, 0].astype(np.int8).take(places), table[:, 1].astype(np.int32).take(places)


def _from_pdg_codes(collection: Collection, codes: Array) -> tuple[Array, Array]:
    branch = collection.branches["pdg_id"]
    pdg_id = whole_numbers(codes, branch).astype(np.int32)
    if (is_unseen := np.abs(pdg_id) < 11).any():  # No detector sees a quark.
        raise InputError(
            f"{collection.path}: '{branch.name}' has the unknown type code "
            f"{pdg_id[is_unseen.argmax()]}, which is no PDG code of a candidate. Map the branch as "
            "`type`, and explain its codes in `types`"
        )
    return kinds_of(pdg_id), pdg_id
