"""Parquet with a row per event, and a list column for each property of its particles.

There are two layouts: jetquench's own particle parquet, and that of JETSCAPE-analysis.
"""

import json
from collections.abc import Collection, Iterator
from typing import NamedTuple

import awkward as ak
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ...core.arrays import Array, offsets_from
from ...core.errors import BrokenFile, InputError
from ...core.events import is_dummy, own_column_name
from ...core.input_files import opened
from ...core.schema import FINAL, MAX_PARTICLES, PARTICLE_TYPES, check_version
from ...core.tables import METADATA_KEY
from .base import BATCH_PARTICLES, Reader
from .checks import too_many_particles
from .entries import Entries, from_energy
from .statuses import RECOMBINED, hybrid_meanings, jetscape_meanings, particle_parquet_meanings


class Layout(NamedTuple):
    """The names that a writer gives to the columns."""

    name: str
    event: str
    weight: str
    lists: tuple[str, ...]  # Of these, only `status` may be absent.


OURS = Layout("particle parquet", "event", "weight", tuple(PARTICLE_TYPES))
JETSCAPE = Layout(
    "JETSCAPE-analysis's parquet",
    "event_ID",
    "event_weight",
    ("px", "py", "pz", "E", "particle_ID", "status"),
)
INTEGERS = {
    "event": pa.int64(),
    "event_ID": pa.int64(),
    "status": pa.int64(),
    "pdg_id": pa.int32(),
    "particle_ID": pa.int32(),
}


class ParquetReader(Reader):
    description = "particle parquet; JETSCAPE-analysis's parquet"
    layout = OURS
    from_hybrid = False  # JETSCAPE-analysis converts the Hybrid model's files too.
    with_nulls: Collection[str] = ()  # The events' own columns in which a null becomes NaN.

    @staticmethod
    def recognise(head: bytes) -> str | None:
        return "parquet" if head.startswith(b"PAR1") else None

    def batches(self) -> Iterator[ak.Array]:
        with (
            opened(self.path) as stream,
            pq.ParquetFile(stream, buffer_size=1 << 20, pre_buffer=False) as file,
        ):
            columns = self._columns_to_read(file.schema_arrow)
            self.with_nulls = _with_nulls(file, columns, self.layout)
            leaves = [file.schema.column(i).path.split(".")[0] for i in range(len(file.schema))]
            row = 0
            for index in range(file.num_row_groups):
                group = file.metadata.row_group(index)
                values = group.column(leaves.index(self.layout.lists[0])).num_values
                per_event = values / max(group.num_rows, 1)
                if per_event > MAX_PARTICLES:
                    raise too_many_particles(f"{self.path}, from row {row}")
                size = max(int(BATCH_PARTICLES / max(per_event, 1)), 1)
                for batch in file.iter_batches(size, [index], columns, use_threads=False):
                    yield self._to_events(pa.table(batch), row)
                    row += len(batch)

    def row_group(self, index: int) -> ak.Array:
        """Read one of the batches that `write_parquet` was given."""
        with pq.ParquetFile(self.path) as file:
            return self._to_events(file.read_row_group(index, use_threads=False), 0)

    def _columns_to_read(self, schema: pa.Schema) -> list[str]:
        path, weight = self.path, self.settings.weight
        if described := (schema.metadata or {}).get(METADATA_KEY):
            if (kind := json.loads(described)["format"]) != "events":
                raise BrokenFile(f"{path}: this holds a run's {kind}, not particles of events")
            check_version(kind, json.loads(described)["format_version"], path)
        if "particle_ID" in schema.names and "pdg_id" not in schema.names:
            self.layout = JETSCAPE
        layout = self.layout
        known = [layout.event, weight or layout.weight, *layout.lists]
        # A plain `weight` beside JETSCAPE-analysis's columns is meant as the weight, too.
        if not weight and layout.weight not in schema.names and "weight" in schema.names:
            self.layout, known[1] = layout._replace(weight="weight"), "weight"
        absent = {name.lower(): name for name in known if name not in schema.names}
        for name in schema.names:
            if right := absent.get(name.lower()):  # Or it would pass for the user's own column.
                raise BrokenFile(f"{path}: the column '{name}' must be named '{right}'")
        if missing := [name for name in layout.lists if name not in (*schema.names, "status")]:
            raise BrokenFile(f"{path}: not {layout.name}: no column {', '.join(missing)}")
        if weight in absent.values():
            raise InputError(f"{path}: no weight column is named {weight!r}")
        return [
            column.name
            for column in schema
            # pandas stores its index as __index_level_0__.
            if column.name in known or (_is_number(column.type) and column.name[:2] != "__")
        ]

    def _to_events(self, table: pa.Table, first_row: int) -> ak.Array:
        columns = {name: table[name].combine_chunks() for name in table.column_names}
        rows = first_row + np.arange(len(table))
        lists = {name: columns.pop(name) for name in self.layout.lists if name in columns}
        counts = self._common_lengths(lists, rows)
        entry_rows = np.repeat(rows, counts)
        listed = {name: self._numbers(name, lists[name].flatten(), entry_rows) for name in lists}
        listed.setdefault("status", np.full(len(entry_rows), FINAL))

        header = {"event": rows, "weight": np.ones(len(rows))}
        names = {"event": self.layout.event, "weight": self.settings.weight or self.layout.weight}
        for ours, name in names.items():
            if name in columns:
                header[ours] = self._numbers(name, columns.pop(name), rows)
        for name, column in columns.items():
            if name in self.with_nulls:
                column = column.cast(pa.float64(), safe=False)
            header[own_column_name(name)] = column.to_numpy(zero_copy_only=False)
        entries = Entries(self.path, first_row, header, offsets_from(counts), listed)
        if self.layout.lists == OURS.lists:
            meanings = self.decide(entries, particle_parquet_meanings(listed), trusted=True)
        else:
            is_one_byte = "status" in lists and lists["status"].type.value_type == pa.int8()
            meanings = self._convert_jetscape(entries, is_one_byte)
        self.shows_recoils |= bool(is_dummy(entries.columns).any())
        return entries.to_events(meanings)

    def _convert_jetscape(self, entries: Entries, is_one_byte: bool) -> Array:
        """Give the entries jetquench's columns, and return what each entry means."""
        listed = entries.columns
        px, py, pz, energy = (listed[name].astype(np.float64) for name in JETSCAPE.lists[:4])
        status = listed["status"].copy()
        if is_one_byte:  # The converter keeps one byte of each status, so 821 has become 53.
            for code in (*RECOMBINED, *(-code for code in RECOMBINED)):
                status[status == np.array(code).astype(np.int8)] = code
        entries.columns = from_energy(px, py, pz, energy, listed["particle_ID"])
        entries.columns["status"] = status
        self.from_hybrid |= bool((status == -2).any())  # Its hard partons, which JETSCAPE lacks.
        meanings_of = hybrid_meanings if self.from_hybrid else jetscape_meanings
        return self.decide(entries, meanings_of(entries.columns))

    def _common_lengths(self, lists: dict[str, pa.Array], rows: Array) -> Array:
        lengths, first = {}, self.layout.lists[0]
        for name, column in lists.items():
            if not hasattr(column, "value_lengths"):
                raise BrokenFile(f"{self.path}: '{name}' must hold a list for each event")
            lengths[name] = self._numbers(name, column.value_lengths(), rows).astype(np.int64)
            if (differs := lengths[name] != lengths[first]).any():
                row = rows[differs.argmax()]
                raise BrokenFile(f"{self.path}, row {row}: '{first}' and '{name}' differ in length")
        return lengths[first]

    def _numbers(self, name: str, values: pa.Array, rows: Array) -> Array:
        if values.null_count:
            row = rows[np.argmax(values.is_null())]
            raise BrokenFile(f"{self.path}, row {row}: '{name}' has a null")
        if len(values) and (values.type == pa.bool_() or not _is_number(values.type)):
            raise BrokenFile(f"{self.path}: '{name}' holds {values.type}, not numbers")
        if name in INTEGERS:
            values = values.cast(INTEGERS[name])
        elif values.type != pa.float32():
            values = values.cast(pa.float64())
        return values.to_numpy()


def is_generators_parquet(schema: pa.Schema) -> bool:
    """Tell whether the columns are meant as one of these layouts, even if some are wrong."""
    if METADATA_KEY in (schema.metadata or {}):
        return True
    lists = {column.name.lower() for column in schema if pa.types.is_nested(column.type)}
    return "particle_id" in lists or {"pdg_id", "mass"} <= lists


def _is_number(kind: pa.DataType) -> bool:
    return pa.types.is_integer(kind) or pa.types.is_floating(kind) or kind == pa.bool_()


def _with_nulls(file: pq.ParquetFile, columns: list[str], layout: Layout) -> list[str]:
    """Look through the whole file, so that a column has the same type in every batch."""
    names = [name for name in columns if name not in (layout.event, layout.weight, *layout.lists)]
    table = file.read(names, use_threads=False)
    return [name for name in names if table[name].null_count or table[name].type == pa.float16()]
