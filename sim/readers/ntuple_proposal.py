"""The message for a file of no known layout: what it holds, and a guess at its map."""

import json
import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from ...core.arrays import Array
from ...core.errors import InputError
from .ntuple_presets import CMS_TYPES, HIBIN_PERCENT
from .ntuple_trees import Column, Tree, Trees

LISTED_TREES, LISTED_BRANCHES = 30, 24
SAMPLE_VALUES = 5000
MOMENTA = (("pt", "eta", "phi"), ("px", "py", "pz"))
# These match a whole name, in lower case and without its underscores.
EVENT_NAMES = {
    "number": "i?(event|evt|ev)(id|number|num|no|nr|index)?",
    "weight": "(event|evt|ev|mc|gen)?weight",
    "centrality": "(event|evt|ev)?(centrality|cent)(v0m|percentile)?|hibin",
}
RUN, PDG_ID, CHARGE = "run(number|num|no|nr|id)?", "pdg|pdgid|pdgcode|pid", "charge|chg|q"
TYPE_CODES = {"id|type": CMS_TYPES, "kind": {0: "charged", 1: "photon", 2: "neutral_hadron"}}
# These match a part of the name of a collection or of its tree.
GENERATED = re.compile("gen(?!eral)|truth|true|(?<![a-z])mc", re.IGNORECASE)
NOT_CANDIDATES = re.compile("^(jet|jt|pho|ele|mu|met)", re.IGNORECASE)


class UnknownLayout(InputError):
    """A ROOT or parquet file fits no known layout. The message proposes a map of its branches."""


def likely_unit(pt: Array) -> str | None:
    """Most candidates have a pT of 0.1 to 20 GeV, which leaves no doubt about the unit."""
    if len(pt) < 20:
        return None
    if np.mean(pt > 100) > 0.75:
        return "MeV"
    return "GeV" if np.mean((pt > 0) & (pt < 20)) > 0.5 else None


def unknown_layout(trees: Trees) -> UnknownLayout:
    lines = [f"{trees.path}: fits no known layout. It holds:"]
    for name in list(trees)[:LISTED_TREES]:
        tree = trees[name]
        lines.append(f"  {name}, {tree.rows:,} entries: {_some(tree.branches, LISTED_BRANCHES)}")
    if others := list(trees)[LISTED_TREES:]:
        lines.append(f"  and the trees {_some(others, LISTED_TREES)}")
    if trees.is_parquet:
        lines.append("A generator's particles need the lists pt, eta, phi, mass and pdg_id.")
    lines.append("For a detector's candidates, check this guess and put it in the sample:")
    return UnknownLayout("\n".join([*lines, "", *_proposal(trees)]))


def _some(names: list[str], limit: int) -> str:
    return ", ".join(names[:limit]) + (f" and {len(names) - limit} more" * (len(names) > limit))


def _proposal(trees: Trees) -> list[str]:
    found = [(trees[name], part) for name in trees for part in _collections(trees[name])]
    found.sort(key=lambda pair: _promise(*pair), reverse=True)
    generated = [pair for pair in found if _is_generated(*pair)]
    if not found:
        tree_key = "" if trees.is_parquet else "tree: TREE, "
        return ["layout:", f"  candidates: {{{tree_key}pt: BRANCH, eta: BRANCH, phi: BRANCH}}"]
    tree, candidates = next((pair for pair in found if pair not in generated), found[0])
    first, remarks = next(iter(candidates.values())), []
    sample = _sample(tree, first)
    keys = [] if sample.counts is not None else _keys(tree)
    events = _events_tree(trees, tree, keys)

    layout: dict[str, Any] = {}
    if likely_unit(np.abs(sample.values.astype(float))) == "MeV":
        layout["unit"] = "MeV"
    layout["events"] = {"tree": events.name} | _event_branches(events)
    layout["candidates"] = {"tree": tree.name} | candidates | _types(tree, candidates)
    if keys:
        layout["candidates"]["group_by"] = keys
    if "type" in layout["candidates"]:
        remarks.append("  # The meanings of the type codes are a guess.")
    elif "pdg_id" not in layout["candidates"]:
        remarks.append(
            "  # If they are not all tracks, add `type: BRANCH, types: {4: photon, ...}`."
        )
    for other, particles in generated:
        pdg_id = _beside(other, particles, PDG_ID)
        if pdg_id and (other, particles) != (tree, candidates) and other.rows == events.rows:
            layout["particles"] = {"tree": other.name} | particles | {"pdg_id": pdg_id}
            break
    lines = ["layout:"]
    for name, part in layout.items():
        if trees.is_parquet and isinstance(part, dict):
            del part["tree"]
        lines += [f"  {name}: {_yaml(part)}"] if part else []
    return lines + remarks


def _yaml(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {_yaml(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_yaml, value)) + "]"
    is_plain = isinstance(value, str) and re.fullmatch(r"[A-Za-z_][\w./]*", value)
    return value if is_plain else json.dumps(value)


def _collections(tree: Tree) -> Iterator[dict[str, str]]:
    """Find three branches whose names differ only by pt, eta and phi, or by px, py and pz."""
    names = {name.lower(): name for name in tree.branches}
    for roles in MOMENTA:
        for name in names:
            for match in re.finditer(roles[0], name):
                wanted = [name[: match.start()] + role + name[match.end() :] for role in roles]
                if all(one in names for one in wanted):
                    yield {role: names[one] for role, one in zip(roles, wanted, strict=True)}


def _promise(tree: Tree, momenta: dict[str, str]) -> tuple[bool, bool, float]:
    """The candidates are likely to be the collection with the most entries."""
    first = next(iter(momenta.values()))
    is_polar = "pt" in momenta
    return not NOT_CANDIDATES.match(first), is_polar, tree.rows * tree.values_per_row(first)


def _is_generated(tree: Tree, momenta: dict[str, str]) -> bool:
    return bool(GENERATED.search(f"{tree.name} {next(iter(momenta.values()))}"))


def _sample(tree: Tree, branch: str) -> Column:
    rows = min(tree.rows, int(SAMPLE_VALUES / max(tree.values_per_row(branch), 1)) + 1)
    return tree.read(branch, range(rows)) if rows else Column(np.empty(0), np.empty(0))


def _named(tree: Tree, pattern: str) -> str | None:
    names = (name for name in tree.branches if re.fullmatch(pattern, name.lower().replace("_", "")))
    return next(names, None)


def _beside(tree: Tree, momenta: dict[str, str], pattern: str) -> str | None:
    """Find a branch that is named as the momenta are, such as trkCharge beside trkEta."""
    role, name = list(momenta.items())[1]
    before, _, after = name.lower().replace("_", "").rpartition(role)
    return _named(tree, f"{re.escape(before)}({pattern}){re.escape(after)}")


def _types(tree: Tree, momenta: dict[str, str]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for pattern, types in TYPE_CODES.items():
        if (name := _beside(tree, momenta, pattern)) and {*_sample(tree, name).values} <= {*types}:
            found = {"type": name, "types": types}
    if (name := _beside(tree, momenta, PDG_ID)) and all(abs(_sample(tree, name).values) > 10):
        found = {"pdg_id": name}
    return found | ({"charge": charge} if (charge := _beside(tree, momenta, CHARGE)) else {})


def _keys(tree: Tree) -> list[str]:
    run, number = _named(tree, RUN), _named(tree, EVENT_NAMES["number"])
    return [*filter(None, [run]), number or "EVENT_NUMBER_BRANCH"]


def _event_branches(tree: Tree) -> dict[str, Any]:
    found = {key: name for key, pattern in EVENT_NAMES.items() if (name := _named(tree, pattern))}
    is_binned = found.get("centrality", "").lower() == "hibin"
    return {**found, "centrality_step": HIBIN_PERCENT} if is_binned else found


def _events_tree(trees: Trees, candidates: Tree, keys: list[str]) -> Tree:
    """Of the trees that could have a row for each event, take the one that says most."""
    others = [trees[name] for name in trees if name != candidates.name]
    if keys:
        choices = [t for t in others if {*keys} <= {*t.branches} and not any(_collections(t))]
        choices.append(candidates)
    else:
        choices = [candidates, *(tree for tree in others if tree.rows == candidates.rows)]
    return choices[0] if keys else max(choices, key=lambda tree: len(_event_branches(tree)))
