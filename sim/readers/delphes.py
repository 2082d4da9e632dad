"""Reading Delphes ROOT files, and of those only the branches that jetquench uses."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import awkward as ak

from ...core import delphes_layout as layout
from ...core.arrays import flat, offsets_of
from ...core.errors import BrokenFile, InputError
from ...core.events import LISTS, levels_of
from ...core.input_files import opened
from ...core.schema import MAX_PARTICLES, check_version
from .base import BATCH_PARTICLES, Reader
from .checks import check_particles, check_weights, too_many_particles


class DelphesReader(Reader):
    description = "Delphes ROOT"
    has_passed_detector = True

    @staticmethod
    def recognise(head: bytes) -> str | None:
        return "delphes" if head.startswith(b"root\0") else None

    def batches(self) -> Iterator[ak.Array]:
        with self._tree() as tree:
            yield from self._read(tree, range(tree.num_entries))

    def chunk(self, rows: range) -> Iterator[ak.Array]:
        with self._tree() as tree:
            yield from self._read(tree, rows)

    @contextmanager
    def _tree(self) -> Iterator[Any]:
        import uproot  # It is slow to import, and other formats do not need it.

        if self.settings.weight is not None:
            raise InputError(f"{self.path}: a Delphes file does not name its weights")
        for name in ("statuses", "partons"):
            if getattr(self.settings, name):
                raise InputError(
                    f"{self.path}: the setting `{name}` cannot apply to a Delphes file, whose "
                    "detector has already taken status 1 as final. Remove the setting, or give "
                    "the generator's own file"
                )
        with opened(self.path) as stream, uproot.open(stream, array_cache=None) as file:
            if file.file.fEND > stream.seek(0, os.SEEK_END):
                raise BrokenFile(f"{self.path}: the ROOT file is cut short")
            if layout.TREE not in file:
                held = ", ".join(file.keys(cycle=False)[:5]) or "nothing"
                raise BrokenFile(
                    f"{self.path}: the ROOT file has no '{layout.TREE}' tree; it holds {held}"
                )
            if layout.VERSION_KEY in file:
                check_version("delphes", int(file[layout.VERSION_KEY]), self.path)
            yield file[layout.TREE]

    def _read(self, tree: Any, rows: range) -> Iterator[ak.Array]:
        if not rows:
            return
        names = tree.keys()
        size = self._batch_size(tree, names)
        for start in range(0, len(rows), size):
            yield self._read_batch(tree, names, rows[start : start + size])

    def _batch_size(self, tree: Any, names: list[str]) -> int:
        collections = self.settings.collections
        if not (levels := layout.levels_in(names, collections)):
            held = [name for name in tree.keys(recursive=False) if not name.endswith("_size")]
            raise InputError(
                f"{self.path}: has neither '{collections.particles}' nor the three particle-flow "
                f"collections, but {', '.join(held)}. Name them in detector.collections"
            )
        largest = layout.branch_name(
            collections, "particles" if "gen" in levels else "tracks", "PT"
        )
        per_event = tree[largest].uncompressed_bytes / 4 / tree.num_entries
        if per_event > 10 * MAX_PARTICLES:  # The branch includes the history, which does not count.
            raise too_many_particles(self.path)
        return int(2 * BATCH_PARTICLES / max(per_event, 100)) + 1

    def _read_batch(self, tree: Any, names: list[str], rows: range) -> ak.Array:
        def read(name: str) -> ak.Array:
            return tree[name].array(entry_start=rows.start, entry_stop=rows.stop)

        branches = layout.DelphesBranches(read, names, rows, self.settings.collections)
        events = branches.to_events()
        self.shows_recoils |= branches.has_dummies
        check_weights(ak.to_numpy(events.weight), self.path, rows.start)
        for lists in (events[LISTS[level]] for level in levels_of(events)):
            columns = {name: flat(lists[name]) for name in lists.fields}
            check_particles(offsets_of(lists), columns, self.path, rows.start)
        return events
