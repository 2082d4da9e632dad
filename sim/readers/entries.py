"""From all that a generator's file lists to the event record."""

from collections.abc import Mapping
from dataclasses import dataclass

import awkward as ak
import numpy as np

from ...core.arrays import Array, jagged, records
from ...core.events import is_dummy
from ...core.identity import identify
from ...core.kinematics import BEAM_ETA, to_polar
from ...core.schema import FINAL, PARTICLE_TYPES, THERMAL
from .checks import check_particles, check_weights


@dataclass
class Entries:
    """Some events as a parser finds them: flat columns, under the generator's own statuses."""

    path: str
    first_row: int
    header: Mapping[str, Array]  # `event`, `weight`, and the events' own columns.
    offsets: Array
    columns: dict[str, Array]  # Those of `PARTICLE_TYPES`.

    def per_entry(self, per_event: Array) -> Array:
        return np.repeat(per_event, np.diff(self.offsets))

    def event_of(self, entries: Array) -> Array:
        """Return the row, in this batch, of each entry for which the mask `entries` holds."""
        return self.offsets.searchsorted(np.flatnonzero(entries), "right") - 1

    def number_of_first(self, entries: Array) -> int:
        """Return the number of the first event that has an entry for which the mask holds."""
        return int(self.header["event"][self.event_of(entries)[0]])

    def sum_in_event(self, values: Array) -> Array:
        sums = np.zeros(len(self.offsets) - 1)
        filled = np.diff(self.offsets) > 0
        sums[filled] = np.add.reduceat(values, self.offsets[:-1][filled], dtype=np.float64)
        return sums

    def any_in_event(self, entries: Array) -> Array:
        return np.diff(np.flatnonzero(entries).searchsorted(self.offsets)) > 0

    def to_events(self, meanings: Array | None = None) -> ak.Array:
        """Keep the entries that mean a final particle or a thermal momentum, and no dummies.

        `Reader.decide` gives the meanings. Without them, the statuses must be jetquench's own.
        """
        meanings = self.columns["status"] if meanings is None else meanings
        keep = ((meanings == FINAL) & ~is_dummy(self.columns)) | (meanings == THERMAL)
        kept = np.flatnonzero(keep)
        offsets = np.searchsorted(kept, self.offsets)
        particles = {name: self.columns[name][kept] for name in PARTICLE_TYPES if name != "status"}
        particles["status"] = meanings[kept].astype(np.int8, copy=False)
        eta = particles["eta"]
        along_beam = np.isinf(eta) & (particles["pt"] == 0)
        eta[along_beam] = np.copysign(BEAM_ETA, eta[along_beam])

        check_particles(offsets, particles, self.path, self.first_row)
        check_weights(self.header["weight"], self.path, self.first_row)
        header = {
            "event": self.header["event"].astype(np.int64),
            "weight": self.header["weight"].astype(np.float64),
            "event_id": identify(offsets, particles),
        }
        own = {name: column for name, column in self.header.items() if name not in header}
        return records(header | own | {"particles": jagged(offsets, particles)})


def from_cartesian(px: Array, py: Array, pz: Array) -> dict[str, Array]:
    """Return pt, eta and phi. What overflows is refused later, by `Entries.to_events`."""
    with np.errstate(over="ignore", invalid="ignore"):
        return to_polar(px, py, pz)


def from_energy(px: Array, py: Array, pz: Array, energy: Array, pdg_id: Array) -> dict[str, Array]:
    """Return all the columns but the status, for a format that gives the energy and no mass."""
    columns = from_cartesian(px, py, pz)
    with np.errstate(over="ignore", invalid="ignore"):
        mass = np.sqrt(np.maximum(energy**2 - columns["pt"] ** 2 - pz**2, 0))
    mass[pdg_id == 22] = 0  # The rounding of a hard photon's energy would give it a mass.
    return columns | {"mass": mass, "pdg_id": pdg_id}


def no_events() -> ak.Array:
    """Return an empty record, with the usual fields."""
    header = {"event": np.empty(0), "weight": np.empty(0)}
    columns = {name: np.empty(0, kind) for name, kind in PARTICLE_TYPES.items()}
    return Entries("", 0, header, np.zeros(1, np.int64), columns).to_events()
