"""Reading an experiment's flat ntuple, through a map of its trees and branches."""

from collections.abc import Iterator
from contextlib import contextmanager

import awkward as ak
import numpy as np

from ...core import delphes_layout
from ...core.arrays import Array, flat, jagged, offsets_of, records
from ...core.errors import BrokenFile, InputError
from ...core.identity import identify
from ...core.input_files import opened
from ...core.layouts import Layout
from ...core.reading import Reading
from ...core.schema import MAX_PARTICLES
from .base import BATCH_PARTICLES, Reader
from .checks import check_particles, too_many_particles
from .ntuple_columns import EventColumns
from .ntuple_lists import Collection
from .ntuple_presets import FittedLayout, fit_layout
from .ntuple_proposal import likely_unit, unknown_layout
from .ntuple_trees import Trees
from .ntuple_types import Lists, read_candidates, read_identified, read_particles
from .parquet import is_generators_parquet


def is_ntuple(path: str, settings: Reading) -> bool:
    """Tell whether a ROOT or parquet file is an ntuple, and not a generator's or Delphes's."""
    with opened(path) as stream:
        trees = Trees(path, stream)
        if trees.is_parquet:
            return bool(settings.layout) or not is_generators_parquet(trees.file.schema_arrow)
        if delphes_layout.TREE in trees:
            return False
        return bool(trees.classes or settings.layout or settings.keep or settings.cuts)


class NtupleReader(Reader):
    description = "an experiment's ntuple, in ROOT or parquet"
    has_passed_detector = True

    @staticmethod
    def recognise(head: bytes) -> str | None:
        return "ntuple" if head.startswith((b"root\0", b"PAR1")) else None

    def batches(self) -> Iterator[ak.Array]:
        with self._opened() as ntuple:
            yield from ntuple.batches(range(ntuple.events), check_unit=True)

    def chunk(self, rows: range) -> Iterator[ak.Array]:
        with self._opened() as ntuple:
            # The unit is judged on the whole file's pass, as a few events could mislead.
            yield from ntuple.batches(range(ntuple.events)[rows.start : rows.stop], False)

    @contextmanager
    def _opened(self) -> Iterator["OpenNtuple"]:
        for name in ("statuses", "partons", "momenta"):
            if getattr(self.settings, name):
                raise InputError(
                    f"{self.path}: the setting `{name}` cannot apply to an ntuple, whose `layout` "
                    "says what its branches mean. Remove the setting"
                )
        with opened(self.path) as stream:
            trees = Trees(self.path, stream)
            if not trees.classes:
                raise BrokenFile(f"{self.path}: the ROOT file has no tree")
            if not (fitted := fit_layout(trees, self.settings.layout or Layout(), self.note)):
                raise unknown_layout(trees)
            self.format = fitted.layout.preset or self.format
            yield OpenNtuple(trees, fitted, self)


class OpenNtuple:
    """A file in which every branch of a layout has been found."""

    def __init__(self, trees: Trees, fitted: FittedLayout, reader: Reader) -> None:
        layout = fitted.layout
        self.path, self.unit = trees.path, layout.unit
        self.candidates = [
            Collection(trees, "more_candidates" if index else "candidates", part, self.unit)
            for index, part in enumerate([layout.candidates, *layout.more_candidates])
            if part
        ]
        self.identified = {
            name: Collection(trees, f"identified.{name}", part, self.unit)
            for name, part in layout.identified.items()
        }
        self.collections = [*self.candidates, *self.identified.values()]
        self.particles = None
        if layout.particles:
            self.particles = Collection(trees, "particles", layout.particles, self.unit)
            self.collections.append(self.particles)
            if not layout.particles.pdg_id:
                reader.note("its generator particles have no PDG code, and count as charged pions")

        main = self.candidates[0]
        tree = trees[layout.events.tree] if layout.events and layout.events.tree else main.tree
        # With no tree of events, each run of rows in a table of tracks is an event.
        is_track_table = tree is main.tree and bool(main.settings.group_by)
        for collection in self.collections:
            is_alike = (collection.tree, collection.settings.group_by) == (
                main.tree,
                main.settings.group_by,
            )
            if is_track_table and not is_alike:
                raise InputError(
                    f"{self.path}: to match '{collection.tree.name}' with a table of tracks, name "
                    "the tree that has a row for each event in layout.events.tree"
                )
            collection.attach(tree)
        rows = main.rows if is_track_table else None
        self.events = len(rows.counts) if rows else tree.rows
        mapped = [tree, *(collection.tree for collection in self.collections)]
        self.columns = EventColumns(trees, mapped, rows, fitted, reader.settings, reader.note)

    def batches(self, rows: range, check_unit: bool) -> Iterator[ak.Array]:
        if not rows:
            return
        entries = [collection.entries_per_event(rows.start) for collection in self.collections]
        if max(entries) > 10 * MAX_PARTICLES:  # It is an estimate, and comes before any cut.
            raise too_many_particles(self.path)
        size = int(BATCH_PARTICLES / max(*entries, 50)) + 1
        for start in range(0, len(rows), size):
            yield self._read(rows[start : start + size], check_unit)

    def _read(self, rows: range, check_unit: bool) -> ak.Array:
        parts = {"candidates": [read_candidates(part, rows) for part in self.candidates]}
        if self.particles:
            parts = {"particles": [read_particles(self.particles, rows)]} | parts
        if self.identified:
            parts["identified"] = [
                read_identified(part, name, rows) for name, part in self.identified.items()
            ]
        lists = {name: _joined(collections) for name, collections in parts.items()}
        if check_unit:
            self._check_unit(lists["candidates"][1]["pt"])
        for offsets, columns in lists.values():
            check_particles(offsets, columns, self.path, rows.start)
        own = self.columns.read(rows)
        header = {name: own.pop(name) for name in ("event", "weight")}
        header["event_id"] = identify(*lists.get("particles", lists["candidates"]))
        return records(header | own | {name: jagged(*found) for name, found in lists.items()})

    def _check_unit(self, pt: Array) -> None:
        unit = likely_unit(pt * 1000 if self.unit == "MeV" else pt)
        if unit and unit != self.unit:
            raise InputError(
                f"{self.path}: read as {self.unit}, its candidates have a median pT of "
                f"{np.median(pt):.3g} GeV, so its momenta must be in {unit}. "
                f"Set `unit: {unit}` in the layout"
            )


def _joined(collections: list[Lists]) -> Lists:
    """Put several collections into one list for each event."""
    if len(collections) == 1:
        return collections[0]
    lists = ak.concatenate([jagged(*collection) for collection in collections], axis=1)
    return offsets_of(lists), {name: flat(lists[name]) for name in collections[0][1]}
