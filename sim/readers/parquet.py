"""Particle parquet: a row per event, with a list column for each property of its particles."""

import json
from collections.abc import Collection, Iterator

import awkward as ak
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ...core.arrays import Array, offsets_from
from ...core.errors import BrokenFile, InputError
from ...core.events import is_dummy, own_column_name
from ...core.input_files import opened
from ...core.schema import FINAL, MAX_PARTICLES, PARTICLE_TYPES, THERMAL, check_version
from ...core.tables import METADATA_KEY
from .base import BATCH_PARTICLES, Reader, too_many_particles
from .entries import Entries


class ParquetReader(Reader):
    description = "particle parquet"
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
            self.with_nulls = _with_nulls(file, columns)
            leaves = [file.schema.column(i).path.split(".")[0] for i in range(len(file.schema))]
            row = 0
            for index in range(file.num_row_groups):
                group = file.metadata.row_group(index)
                per_event = group.column(leaves.index("pt")).num_values / max(group.num_rows, 1)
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
        absent = [
            n for n in ["event", weight or "weight", *PARTICLE_TYPES] if n not in schema.names
        ]
        for name in schema.names:
            if name.lower() in absent:  # Or it would pass for a column of the user's own.
                raise BrokenFile(f"{path}: the column '{name}' must be named '{name.lower()}'")
        if missing := [name for name in absent if name in PARTICLE_TYPES and name != "status"]:
            raise BrokenFile(f"{path}: not particle parquet: no column {', '.join(missing)}")
        if weight in absent:
            raise InputError(f"{path}: no weight column is named {weight!r}")
        known = ["event", weight or "weight", *PARTICLE_TYPES]
        return [
            column.name
            for column in schema
            # pandas stores its index as __index_level_0__.
            if column.name in known or (_is_number(column.type) and column.name[:2] != "__")
        ]

    def _to_events(self, table: pa.Table, first_row: int) -> ak.Array:
        columns = {name: table[name].combine_chunks() for name in table.column_names}
        rows = first_row + np.arange(len(table))
        lists = {name: columns.pop(name) for name in PARTICLE_TYPES if name in columns}
        counts = self._common_lengths(lists, rows)
        entry_rows = np.repeat(rows, counts)
        listed = {name: self._numbers(name, lists[name].flatten(), entry_rows) for name in lists}
        listed.setdefault("status", np.full(len(entry_rows), FINAL))

        header = {"event": rows, "weight": np.ones(len(rows))}
        for ours, name in {"event": "event", "weight": self.settings.weight or "weight"}.items():
            if name in columns:
                header[ours] = self._numbers(name, columns.pop(name), rows)
        for name, column in columns.items():
            if name in self.with_nulls:
                column = column.cast(pa.float64(), safe=False)
            header[own_column_name(name)] = column.to_numpy(zero_copy_only=False)
        self.shows_recoils |= bool(is_dummy(listed).any())
        entries = Entries(self.path, first_row, header, offsets_from(counts), listed)
        return entries.to_events(centres=listed["status"] == THERMAL)

    def _common_lengths(self, lists: dict[str, pa.Array], rows: Array) -> Array:
        lengths = {}
        for name, column in lists.items():
            if not hasattr(column, "value_lengths"):
                raise BrokenFile(f"{self.path}: '{name}' must hold a list for each event")
            lengths[name] = self._numbers(name, column.value_lengths(), rows).astype(np.int64)
            if (differs := lengths[name] != lengths["pt"]).any():
                row = rows[differs.argmax()]
                raise BrokenFile(f"{self.path}, row {row}: 'pt' and '{name}' differ in length")
        return lengths["pt"]

    def _numbers(self, name: str, values: pa.Array, rows: Array) -> Array:
        if values.null_count:
            row = rows[np.argmax(values.is_null())]
            raise BrokenFile(f"{self.path}, row {row}: '{name}' has a null")
        if len(values) and (values.type == pa.bool_() or not _is_number(values.type)):
            raise BrokenFile(f"{self.path}: '{name}' holds {values.type}, not numbers")
        if name in ("event", "pdg_id", "status"):
            values = values.cast(pa.int32() if name == "pdg_id" else pa.int64())
        elif values.type != pa.float32():
            values = values.cast(pa.float64())
        return values.to_numpy()


def _is_number(kind: pa.DataType) -> bool:
    return pa.types.is_integer(kind) or pa.types.is_floating(kind) or kind == pa.bool_()


def _with_nulls(file: pq.ParquetFile, columns: list[str]) -> list[str]:
    """Look through the whole file, so that a column has the same type in every batch."""
    names = [name for name in columns if name not in ("event", "weight", *PARTICLE_TYPES)]
    table = file.read(names, use_threads=False)
    return [name for name in names if table[name].null_count or table[name].type == pa.float16()]
