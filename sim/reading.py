"""One way in for every format."""

import os
from collections.abc import Iterator, Mapping

import awkward as ak

from ..core.errors import InputError
from ..core.formats import Format, format_of
from ..core.physics import Collections
from .events import Events
from .hepmc import stream_hepmc
from .parquet import stream_parquet


def format_with(path: str, weight: str | None) -> Format:
    if (kind := format_of(path)) == "delphes" and weight is not None:
        raise InputError(f"{path}: a Delphes file does not name its weights")
    return kind


def stream_events(
    path: str, weight: str | None = None, collections: Collections | None = None
) -> Iterator[Events]:
    kind = format_with(path, weight)
    if kind != "delphes":
        return (stream_parquet if kind == "parquet" else stream_hepmc)(path, weight)
    from .delphes_files import levels_of, stream_delphes  # uproot is slow to import.

    collections = collections or Collections()
    if levels_of(path, collections) == ["reco"]:
        raise InputError(f"{path}: no generator particles ('{collections.particles}') to read")
    return (batch.events for batch in stream_delphes(path, collections))


def read_events(
    path: str | os.PathLike[str], weight: str | None = None,
    collections: Mapping[str, str] | None = None,
) -> ak.Array:  # fmt: skip
    """All the events of a HepMC, particle parquet or Delphes file, or URL.

    Each has `event`, `weight` and `particles` (pt, eta, phi, mass, pdg_id, status), in GeV.
    Status is 1 for a final particle and 3 for a thermal momentum. `weight` names a weight to take
    in place of the nominal one. `collections` is as the setting `detector.collections`.
    """
    names = Collections.checked(collections, "collections")
    return Events.join(list(stream_events(os.fspath(path), weight, names))).to_awkward()
