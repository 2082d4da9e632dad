"""The list of readers, and the choice of one for a file."""

import os
from collections.abc import Mapping
from typing import Any

import awkward as ak

from ...core.errors import BrokenFile, InputError
from ...core.input_files import opened
from ...core.reading import Reading
from .base import Reader
from .delphes import DelphesReader
from .entries import no_events
from .hepmc import HepMCReader
from .jetscape import JetscapeReader
from .ntuple import NtupleReader, is_ntuple
from .ntuple_proposal import UnknownLayout
from .parquet import ParquetReader
from .pu14 import Pu14Reader

__all__ = ["READERS", "UnknownLayout", "read_events", "reader_for"]

READERS: list[type[Reader]] = [
    NtupleReader,
    ParquetReader,
    DelphesReader,
    HepMCReader,
    JetscapeReader,
    Pu14Reader,
]
HEAD_BYTES = 1 << 16


def reader_for(path: str | os.PathLike[str], settings: Reading | None = None) -> Reader:
    """Tell the file's format by its content, not its name."""
    path, settings = os.fspath(path), settings or Reading()
    with opened(path) as file:
        head = file.read(HEAD_BYTES)
    for reader in READERS:
        if not (name := reader.recognise(head)):
            continue
        if reader is not NtupleReader:
            _refuse_ntuple_settings(path, name, settings)
        elif not is_ntuple(path, settings):  # Delphes files and particle parquet start alike.
            continue
        return reader(path, name, settings)
    if not head.strip():
        raise BrokenFile(f"{path}: the file is empty")
    known = "; ".join(reader.description for reader in READERS)
    raise BrokenFile(
        f"{path}: starts with {head.lstrip()[:30]!r}, which is none of these formats: {known}"
    )


def _refuse_ntuple_settings(path: str, format: str, settings: Reading) -> None:
    for name in ("layout", "keep", "cuts"):
        if getattr(settings, name):
            raise InputError(
                f"{path}: the setting `{name}` is for an experiment's ntuple, and cannot apply to "
                f"this {format} file. Remove the setting"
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
        options: A sample's other settings for reading, such as `statuses`, or an ntuple's
            `layout`, `keep` and `cuts`.

    Returns:
        A record for each event, with `event`, `weight`, `event_id`, the file's own columns, and
        whichever of these lists the file has. `particles` are the generator's: pt, eta, phi and
        mass in GeV and radians, pdg_id, and status, which is 1 for a final particle and 3 for a
        thermal momentum. `candidates` are the detector's: pt, eta, phi, kind and pdg_id.
        An ntuple's cuts drop no event: each adds a column `passes_NAME`.
    """
    settings = Reading.checked({"weight": weight, "collections": collections, **options})
    batches = list(reader_for(path, settings).batches()) or [no_events()]
    return batches[0] if len(batches) == 1 else ak.concatenate(batches)
