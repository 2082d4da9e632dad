"""Particle parquet: a row per event, with a list column for each property of its particles."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ..core.delphes_layout import is_dummy
from ..core.errors import BrokenFile, InputError
from ..core.formats import opened
from ..core.kinematics import Array
from ..core.lists import Lists
from ..core.schema import FINAL, MAX_PARTICLES, PARTICLE_TYPES, THERMAL, check_version
from ..core.tables import stamped, table_writer
from .events import (
    BATCH_PARTICLES,
    Events,
    checked,
    checked_weights,
    final_state,
    too_many_particles,
)

SCHEMA = pa.schema(
    [("event", pa.int64()), ("weight", pa.float64())]
    + [(name, pa.list_(pa.type_for_alias(kind))) for name, kind in PARTICLE_TYPES.items()]
)


def write_parquet(path: Path, batches: Iterable[Events]) -> None:
    """Each batch becomes a row group."""
    with table_writer(path, stamped(SCHEMA, "events")) as writer:
        for events in filter(len, batches):
            offsets = events.particles.offsets.astype(np.int32)
            lists = [
                pa.ListArray.from_arrays(offsets, events.particles[name].astype(kind))
                for name, kind in PARTICLE_TYPES.items()
            ]
            writer.write_table(pa.table([events.number, events.weight, *lists], SCHEMA))


def read_row_group(path: Path, group: int) -> Events:
    with pq.ParquetFile(path) as file:
        return _to_events(file.read_row_group(group, use_threads=False), str(path), 0, "weight")


def stream_parquet(path: str, weight_name: str | None = None) -> Iterator[Events]:
    with (
        opened(path) as stream,
        pq.ParquetFile(stream, buffer_size=1 << 20, pre_buffer=False) as file,
    ):
        weight = weight_name or "weight"
        columns = _columns(file.schema_arrow, path, weight_name)
        leaves = [file.schema.column(i).path.split(".")[0] for i in range(len(file.schema))]
        row = 0
        for index in range(file.num_row_groups):
            group = file.metadata.row_group(index)
            per_event = group.column(leaves.index("pt")).num_values / max(group.num_rows, 1)
            if per_event > MAX_PARTICLES:
                raise too_many_particles(f"{path}, from row {row}")
            size = max(int(BATCH_PARTICLES / max(per_event, 1)), 1)
            for batch in file.iter_batches(size, [index], columns, use_threads=False):
                yield _to_events(pa.table(batch), path, row, weight)
                row += len(batch)


def _columns(schema: pa.Schema, path: str, weight_name: str | None) -> list[str]:
    """Those to read."""
    if stamp := (schema.metadata or {}).get(b"jetquench"):
        if (kind := json.loads(stamp)["format"]) != "events":
            raise BrokenFile(f"{path}: this holds a run's {kind}, not particles of events")
        check_version(kind, json.loads(stamp)["format_version"], path)
    wanted = dict.fromkeys(["event", weight_name or "weight", *PARTICLE_TYPES])
    absent = [name for name in wanted if name not in schema.names]
    for name in schema.names:
        if name.lower() in absent:  # Or it would pass for an extra column.
            raise BrokenFile(f"{path}: the column '{name}' must be named '{name.lower()}'")
    if missing := [name for name in absent if name in PARTICLE_TYPES and name != "status"]:
        raise BrokenFile(f"{path}: not particle parquet: no column {', '.join(missing)}")
    if weight_name in absent:
        raise InputError(f"{path}: no weight column is named {weight_name!r}")
    return [name for name in wanted if name not in absent]


def _to_events(table: pa.Table, path: str, first_row: int, weight_name: str) -> Events:
    def numeric(name: str, values: pa.Array, rows: Array) -> Array:
        if values.null_count:
            row = first_row + rows[np.argmax(values.is_null())]
            raise BrokenFile(f"{path}, row {row}: '{name}' has a null")
        if len(values) and not (
            pa.types.is_integer(values.type) or pa.types.is_floating(values.type)
        ):
            raise BrokenFile(f"{path}: '{name}' holds {values.type}, not numbers")
        if name in ("event", "pdg_id", "status"):
            values = values.cast(pa.int32() if name == "pdg_id" else pa.int64())
        elif values.type != pa.float32():
            values = values.cast(pa.float64())
        return values.to_numpy()

    rows = np.arange(len(table))
    columns = {name: table[name].combine_chunks() for name in table.column_names}
    lengths = {}
    for name in [name for name in PARTICLE_TYPES if name in columns]:
        if not hasattr(columns[name], "value_lengths"):
            raise BrokenFile(f"{path}: '{name}' must hold a list for each event")
        lengths[name] = numeric(name, columns[name].value_lengths(), rows).astype(np.int64)
        if (differs := lengths[name] != lengths["pt"]).any():
            row = first_row + differs.argmax()
            raise BrokenFile(f"{path}, row {row}: 'pt' and '{name}' differ in length")
    listed = Lists.from_counts(lengths["pt"], {})
    parents = listed.parents
    listed = listed.replace(**{n: numeric(n, columns[n].flatten(), parents) for n in lengths})

    status = listed.columns.get("status", np.full(len(parents), FINAL))
    dummy = is_dummy(listed)
    particles = checked(final_state(listed, status, dummy, status == THERMAL), path, first_row)
    number, weight = (
        numeric(name, columns[name], rows) if name in columns else default
        for name, default in [("event", first_row + rows), (weight_name, np.ones(len(rows)))]
    )
    return Events(number, checked_weights(weight, path, first_row), particles, bool(dummy.any()))
