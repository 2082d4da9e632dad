"""The experiments' own layouts, and how one is fitted to a file and to the user's changes."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from ...core.errors import InputError
from ...core.layouts import Cut, Layout
from ...core.schema import MOCK_LABEL
from .ntuple_trees import PARQUET_TABLE, Trees

Part = dict[str, Any]  # One section of a `Layout`, as it would be typed.


@dataclass(frozen=True)
class KnownLayout:
    preset: str
    candidates: Part
    events: Part
    columns: tuple[str, ...]  # Of the events' tree. They are kept where the file has them.
    particles: Part = field(default_factory=dict)
    identified: dict[str, Part] = field(default_factory=dict)  # Read only if the user asks.
    cuts: dict[str, Cut] = field(default_factory=dict)


def _polar(tree: str, pt: str, eta: str, phi: str, **others: Any) -> Part:
    return {"tree": tree, "pt": pt, "eta": eta, "phi": phi, **others}


# 6 and 7 are the hadronic and the electromagnetic deposits in the forward calorimeter.
CMS_TYPES = {
    1: "charged",
    2: "electron",
    3: "muon",
    4: "photon",
    5: "neutral_hadron",
    6: "neutral_hadron",
    7: "photon",
}
CMS_CANDIDATES, CMS_EVENTS = "particleFlowAnalyser/pftree", "hiEvtAnalyzer/HiTree"
CMS_IDENTIFIED = "ggHiNtuplizer/EventTree"
HIBIN_PERCENT = 0.5
ALICE_KEYS = ["run_number", "ev_id", "ev_id_ext"]
ALICE_MOMENTA = ("ParticlePt", "ParticleEta", "ParticlePhi")


def _hiforest(tree: str) -> KnownLayout:
    return KnownLayout(
        "hiforest",
        candidates=_polar(
            tree, "pfPt", "pfEta", "pfPhi", type="pfId", types=CMS_TYPES, charge="pfCharge"
        ),
        events={
            "tree": CMS_EVENTS,
            "number": "evt",
            "weight": "weight",
            "centrality": "hiBin",
            "centrality_step": HIBIN_PERCENT,
        },
        columns=("run", "lumi", "evt", "vz", "pthat", MOCK_LABEL),
        particles=_polar("HiGenParticleAna/hi", "pt", "eta", "phi", pdg_id="pdg", status="sta"),
        identified={
            "photon": _polar(CMS_IDENTIFIED, "phoEt", "phoEta", "phoPhi"),
            "electron": _polar(CMS_IDENTIFIED, "elePt", "eleEta", "elePhi", charge="eleCharge"),
            "muon": _polar(CMS_IDENTIFIED, "muPt", "muEta", "muPhi", charge="muCharge"),
        },
    )


KNOWN_LAYOUTS = [
    _hiforest(CMS_CANDIDATES),
    _hiforest("pfcandAnalyzer/pfTree"),
    KnownLayout(
        "alice",
        candidates=_polar("PWGHF_TreeCreator/tree_Particle", *ALICE_MOMENTA, group_by=ALICE_KEYS),
        events={
            "tree": "PWGHF_TreeCreator/tree_event_char",
            "number": "ev_id",
            "centrality": "centrality",
        },
        columns=(*ALICE_KEYS, "z_vtx_reco"),
        particles=_polar(
            "PWGHF_TreeCreator/tree_Particle_gen",
            *ALICE_MOMENTA,
            group_by=ALICE_KEYS,
            pdg_id="ParticlePID",
        ),
        cuts={"is_ev_rej": Cut(equals=0)},
    ),
    KnownLayout(
        "alice",
        candidates=_polar("eventTree", "track_data_pt", "track_data_eta", "track_data_phi"),
        events={"tree": "eventTree", "centrality": "centrality"},
        columns=("run_number",),
    ),
]
# A preset's branch for one of these is read only if the file has it.
OPTIONAL = ("number", "weight", "centrality", "charge", "status", "pdg_id")
# Setting a key on the left puts the preset's keys on the right out of use.
REPLACES = {
    "px": ("pt", "eta", "phi"),
    "pdg_id": ("type", "types"),
    "all_are": ("type", "types"),
    "centrality": ("centrality_step",),
}


@dataclass(frozen=True)
class FittedLayout:
    """A layout of which every branch must be in the file, with what else its preset brings."""

    layout: Layout
    columns: list[str] = field(default_factory=list)
    cuts: dict[str, Cut] = field(default_factory=dict)


def fit_layout(trees: Trees, given: Layout, note: Callable[[str], None]) -> FittedLayout | None:
    """Fill the user's layout in from its preset. Give None if nothing says where candidates are."""
    if not given.preset and given.candidates and any(given.candidates.momenta.values()):
        return FittedLayout(given)
    if not (known := _choose(trees, given)):
        return None
    changes = given.model_dump(exclude_defaults=True)
    events = _changed(trees, known.events, changes.get("events", {}), optional_tree=True)
    layout: Part = changes | {
        "preset": known.preset,
        "candidates": _changed(trees, known.candidates, changes.get("candidates", {})),
        "events": {key: value for key, value in events.items() if key not in given.without},
        "identified": {
            name: _changed(trees, known.identified.get(name, {}), part)
            for name, part in changes.get("identified", {}).items()
        },
    }
    has_particles = known.particles.get("pt") in _branches(trees, known.particles.get("tree"))
    if given.particles or (has_particles and "particles" not in given.without):
        layout["particles"] = _changed(trees, known.particles, changes.get("particles", {}))

    present = _branches(trees, events.get("tree", layout["candidates"].get("tree")))
    for name in known.cuts.keys() - present:
        note(f"it has no branch '{name}', so the preset's cut on that is not made")
    return FittedLayout(
        Layout.checked(layout, f"{trees.path}: layout"),
        [name for name in known.columns if name in present],
        {name: cut for name, cut in known.cuts.items() if name in present},
    )


def _branches(trees: Trees, tree: str | None) -> list[str]:
    """A parquet file's one table stands in for all of a preset's trees."""
    name = PARQUET_TABLE if trees.is_parquet else tree
    return trees[name].branches if name and name in trees else []


def _choose(trees: Trees, given: Layout) -> KnownLayout | None:
    choices = [known for known in KNOWN_LAYOUTS if given.preset in (None, known.preset)]
    own_tree = given.candidates.tree if given.candidates else None
    for known in choices:
        if known.candidates["pt"] in _branches(trees, own_tree or known.candidates["tree"]):
            return known
    if not given.preset:
        return None
    for known in choices:  # The message for a missing branch will then say more.
        if known.candidates["tree"] in trees:
            return known
    if own_tree or trees.is_parquet:
        return choices[0]
    raise InputError(
        f"{trees.path}: the layout '{given.preset}' needs the tree "
        f"{' or '.join(known.candidates['tree'] for known in choices)}, but the file has "
        f"{', '.join(trees)}. Name yours in layout.candidates.tree, or inspect the file with no "
        "layout"
    )


def _changed(trees: Trees, preset: Part, changes: Part, optional_tree: bool = False) -> Part:
    """Return a part of a preset, without what the file lacks and with the user's changes."""
    part = dict(preset)
    present = _branches(trees, changes.get("tree", part.get("tree")))
    unused = [key for key in OPTIONAL if part.get(key) not in present]
    for key, replaced in REPLACES.items():
        if key in changes and changes[key] != part.get(key):
            unused += replaced
    if trees.is_parquet or (optional_tree and not present):
        unused.append("tree")
    if "ev_id_ext" not in present and "group_by" in part:  # Older ALICE trees lack it.
        part["group_by"] = ALICE_KEYS[:2]
    part = {key: value for key, value in part.items() if key not in unused}
    if "types" in part:
        changes = changes | {"types": part["types"] | changes.get("types", {})}
    return part | changes
