"""From all that a generator's file lists to the event record."""

from collections.abc import Mapping
from dataclasses import dataclass

import awkward as ak
import numpy as np

from ...core.arrays import Array, jagged, records
from ...core.events import is_dummy
from ...core.identity import identify
from ...core.kinematics import BEAM_ETA
from ...core.schema import FINAL, HOLE, PARTICLE_TYPES, THERMAL
from .base import check_particles, check_weights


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

    def to_events(self, centres: Array | bool = False, recoils: Array | bool = False) -> ak.Array:
        """Keep the final particles and the thermal momenta, under jetquench's statuses.

        Status 1 and holes mean the same everywhere. Each format knows JEWEL's scattering `centres`
        and `recoils` in its own way.
        """
        status = self.columns["status"]
        final = ((status == FINAL) | recoils) & ~is_dummy(self.columns)
        thermal = (status == HOLE) | centres
        kept = np.flatnonzero(final | thermal)
        offsets = np.searchsorted(kept, self.offsets)
        particles = {name: self.columns[name][kept] for name in PARTICLE_TYPES if name != "status"}
        particles["status"] = np.where(thermal[kept], np.int8(THERMAL), np.int8(FINAL))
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


def no_events() -> ak.Array:
    """Return an empty record, with the usual fields."""
    header = {"event": np.empty(0), "weight": np.empty(0)}
    columns = {name: np.empty(0, kind) for name, kind in PARTICLE_TYPES.items()}
    return Entries("", 0, header, np.zeros(1, np.int64), columns).to_events()
