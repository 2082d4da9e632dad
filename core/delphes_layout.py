"""The one table of Delphes branch names, and how those branches make the event record."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Self

import awkward as ak
import numpy as np

from .arrays import Array, flat, jagged, offsets_of, records
from .events import is_dummy
from .identity import identify
from .physics import Collections, Level
from .schema import CHARGED, FINAL, HOLE, NEUTRAL_HADRON, PHOTON, THERMAL

TREE = "Delphes"
VERSION_KEY = "jetquench_format_version"
NUMBER, WEIGHT = "Event/Event.Number", "Event/Event.Weight"
# Only the files that `simulate` writes have these.
IDENTITY, OWN_COLUMN = "Event/Event.Identity", "Event/Event.Own_"

TOWER = {"pt": "ET", "eta": "Eta", "phi": "Phi"}
TRACK = TOWER | {"pt": "PT"}
LEAVES = {
    "particles": TRACK | {"mass": "Mass", "pdg_id": "PID", "status": "Status"},
    "tracks": TRACK,
    "photons": TOWER,
    "neutral_hadrons": TOWER,
}
FLOW_KINDS = {"tracks": CHARGED, "photons": PHOTON, "neutral_hadrons": NEUTRAL_HADRON}


def branch_name(collections: Collections, role: str, leaf: str) -> str:
    """`role` is one of the fields of `Collections`, such as "tracks"."""
    name = getattr(collections, role)
    return f"{name}/{name}.{leaf}"


def levels_in(names: Collection[str], collections: Collections) -> list[Level]:
    """List the levels for which a tree with these branches has all that is needed."""

    def has(role: str) -> bool:
        return all(branch_name(collections, role, leaf) in names for leaf in LEAVES[role].values())

    needs: dict[Level, Collection[str]] = {"gen": ["particles"], "reco": FLOW_KINDS}
    return [level for level, roles in needs.items() if all(map(has, roles))]


@dataclass
class DelphesBranches:
    """Some rows of a Delphes tree, from uproot or from NanoEvents."""

    read: Callable[[str], ak.Array]
    names: Collection[str]
    rows: range
    collections: Collections
    has_dummies: bool = False  # It is known once the events are read.

    @classmethod
    def of_nanoevents(cls, events: ak.Array, collections: Collections) -> Self:
        """`BaseSchema` keeps the branches' names, and `DelphesSchema` groups them."""
        grouped = {
            f"{name}/{name}.{leaf}": (name, leaf)
            for name in ["Event", *dict(collections).values()]
            if name in events.fields
            for leaf in events[name].fields
        }

        def read(name: str) -> ak.Array:
            return ak.without_parameters(ak.materialize(events[grouped.get(name, name)]))

        start = events.metadata.get("entrystart", 0)
        rows = range(start, start + len(events))
        return cls(read, [*grouped, *events.fields], rows, collections)

    def to_events(self) -> ak.Array:
        levels, lists = levels_in(self.names, self.collections), {}
        if "gen" in levels:
            lists["particles"] = self._particles()
        if "reco" in levels:
            lists["candidates"] = ak.concatenate(list(map(self._candidates, FLOW_KINDS)), axis=1)
        number, weight, identity = map(self._per_event, (NUMBER, WEIGHT, IDENTITY))
        if identity is None:
            content = next(iter(lists.values()))
            identity = identify(offsets_of(content), {n: flat(content[n]) for n in content.fields})
        header = {
            "event": np.array(self.rows if number is None else number, np.int64),
            "weight": np.ones(len(self.rows)) if weight is None else weight.astype(np.float64),
            "event_id": identity,
        }
        own = [name for name in self.names if name.startswith(OWN_COLUMN)]
        columns = {name.removeprefix(OWN_COLUMN): self._per_event(name) for name in own}
        return records(header | columns | {name: ak.to_packed(v) for name, v in lists.items()})

    def _per_event(self, name: str) -> Array | None:
        if name not in self.names:
            return None
        values = self.read(name)
        if values.ndim == 1:
            return ak.to_numpy(values)
        return ak.to_numpy(values[:, 0]) if ak.all(ak.num(values) > 0) else None

    def _columns(self, role: str) -> tuple[Array, dict[str, Array]]:
        """Return one collection's offsets and its flat columns."""
        lists = {
            column: self.read(branch_name(self.collections, role, leaf))
            for column, leaf in LEAVES[role].items()
        }
        return offsets_of(lists["pt"]), {column: flat(values) for column, values in lists.items()}

    def _particles(self) -> ak.Array:
        offsets, columns = self._columns("particles")
        status, dummy = columns["status"], is_dummy(columns)
        thermal = status == HOLE
        if dummy.any():  # Status 3 is a thermal momentum in JEWEL alone, which its dummies betray.
            self.has_dummies = True
            from_jewel = ak.to_numpy(ak.any(jagged(offsets, dummy), axis=1))
            thermal |= (status == THERMAL) & from_jewel.repeat(np.diff(offsets))
        columns["status"] = np.where(thermal, np.int8(THERMAL), np.int8(FINAL))
        return jagged(offsets, columns)[jagged(offsets, ((status == FINAL) & ~dummy) | thermal)]

    def _candidates(self, role: str) -> ak.Array:
        offsets, columns = self._columns(role)
        columns["kind"] = np.full(offsets[-1], FLOW_KINDS[role], np.int8)
        columns["pdg_id"] = np.full(offsets[-1], 22 if role == "photons" else 0, np.int32)
        if (identified := branch_name(self.collections, role, "PID")) in self.names:
            columns["pdg_id"] = flat(self.read(identified)).astype(np.int32)
        return jagged(offsets, columns)
