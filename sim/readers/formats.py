"""The list of readers, and the choice of one for a file."""

import os
from collections.abc import Mapping
from typing import Any

import awkward as ak

from ...core.errors import BrokenFile
from ...core.input_files import opened
from ...core.reading import Reading
from .base import Reader
from .delphes import DelphesReader
from .entries import no_events
from .hepmc import HepMCReader
from .jetscape import JetscapeReader
from .parquet import ParquetReader
from .pu14 import Pu14Reader

READERS: list[type[Reader]] = [
    ParquetReader,
    DelphesReader,
    HepMCReader,
    JetscapeReader,
    Pu14Reader,
]
HEAD_BYTES = 1 << 16


def reader_for(path: str | os.PathLike[str], settings: Reading | None = None) -> Reader:
    """Tell the file's format by its content, not its name."""
    path = os.fspath(path)
    with opened(path) as file:
        head = file.read(HEAD_BYTES)
    for reader in READERS:
        if name := reader.recognise(head):
            return reader(path, name, settings or Reading())
    if not head.strip():
        raise BrokenFile(f"{path}: the file is empty")
    known = "; ".join(reader.description for reader in READERS)
    raise BrokenFile(
        f"{path}: starts with {head.lstrip()[:30]!r}, which is none of these formats: {known}"
    )


def read_events(
    path: str | os.PathLike[str],
    weight: str | None = None,
    collections: Mapping[str, str] | None = None,
    **options: Any,
) -> ak.Array:
    """Read all the events of a file or URL into memory.

    Args:
        path: A file in any of the formats that jetquench reads.
        weight: The name of the event weight to take in place of the nominal one.
        collections: The names of renamed Delphes branches, as in `detector.collections`.
        options: A sample's other settings for reading, such as `statuses`.

    Returns:
        A record for each event, with `event`, `weight`, `event_id`, the file's own columns, and
        whichever of these lists the file has. `particles` are the generator's: pt, eta, phi and
        mass in GeV and radians, pdg_id, and status, which is 1 for a final particle and 3 for a
        thermal momentum. `candidates` are the detector's: pt, eta, phi, kind and pdg_id.
    """
    settings = Reading.checked({"weight": weight, "collections": collections, **options})
    batches = list(reader_for(path, settings).batches()) or [no_events()]
    return batches[0] if len(batches) == 1 else ak.concatenate(batches)
