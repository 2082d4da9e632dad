"""Awkward arrays on disk, as versioned parquet tables."""

import bisect
import itertools
import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import awkward as ak
import pyarrow as pa
import pyarrow.parquet as pq

from .errors import InputError
from .files import with_folder
from .schema import VERSIONS, check_version

METADATA_KEY = b"jetquench"
ROW_GROUP = 50_000


def to_arrow(rows: ak.Array) -> pa.Table:
    """Every column is declared nullable, so that all files of one kind have the same schema."""
    table = ak.to_arrow_table(rows, string_to32=True, extensionarray=False)
    return pa.table(table.columns, table.column_names)


def from_arrow(table: pa.Table) -> ak.Array:
    """Arrow calls every field nullable; only those that do hold a null stay so."""

    def plain(layout: Any, continuation: Any, **_: Any) -> Any:
        if layout.is_option and not layout.mask_as_bool(valid_when=False).any():
            return continuation().project()
        return None

    return ak.transform(plain, ak.from_arrow(table.combine_chunks()))


def table_writer(path: Path, schema: pa.Schema, kind: str, **metadata: Any) -> pq.ParquetWriter:
    """Open a file that says which `kind` of table it holds, in which version of the format."""
    described = {"format": kind, "format_version": VERSIONS[kind], **metadata}
    schema = schema.with_metadata({METADATA_KEY: json.dumps(described)})
    # Dictionaries and statistics cost more than they save on momenta. A float's first byte varies
    # little, so floats compress better when their bytes are stored apart.
    names = [name for name in ("sample", "source", "generator") if name in schema.names]
    return pq.ParquetWriter(
        with_folder(path),
        schema,
        compression="zstd",
        use_dictionary=names,
        write_statistics=names,
        use_byte_stream_split=[path for field in schema for path in _float_leaves(field)],
    )


def _float_leaves(field: pa.Field) -> list[str]:
    """List the floats in a column, by the paths that parquet gives them."""
    kind = field.type
    if pa.types.is_struct(kind):
        return [f"{field.name}.{path}" for part in kind for path in _float_leaves(part)]
    if pa.types.is_nested(kind):
        inner = _float_leaves(kind.value_field.with_name("element"))
        return [f"{field.name}.list.{path}" for path in inner]
    return [field.name] if pa.types.is_floating(kind) else []


def write_table(path: Path, rows: ak.Array, kind: str, **metadata: Any) -> None:
    table = to_arrow(rows)
    with table_writer(path, table.schema, kind, **metadata) as writer:
        writer.write_table(table, row_group_size=ROW_GROUP)


def transform_tables(
    parts: Sequence[Path],
    transform: Callable[[ak.Array], ak.Array],
    path: Path,
    kind: str,
    **metadata: Any,
) -> None:
    """Join files into one, a part at a time. A column that some lack is missing in their rows."""
    schema = pa.unify_schemas(list(map(pq.read_schema, parts)), promote_options="permissive")

    def transformed(part: Path) -> pa.Table:
        with pq.ParquetFile(part) as file:
            tables = [schema.empty_table(), file.read(use_threads=False)]
        rows = pa.concat_tables(tables, promote_options="permissive")
        return to_arrow(transform(from_arrow(rows)))

    waiting = transformed(parts[0])
    with table_writer(path, waiting.schema, kind, **metadata) as writer:
        for part in parts[1:]:
            waiting = pa.concat_tables([waiting, transformed(part).cast(waiting.schema)])
            if whole_groups := len(waiting) // ROW_GROUP * ROW_GROUP:
                writer.write_table(waiting[:whole_groups], ROW_GROUP)
                waiting = waiting[whole_groups:]
        if len(waiting):
            writer.write_table(waiting, ROW_GROUP)


def read_rows(path: Path, columns: Sequence[str], rows: range) -> pa.Table:
    """Read some rows of a large file, and only the row groups that hold them."""
    with pq.ParquetFile(path) as file:
        sizes = [file.metadata.row_group(k).num_rows for k in range(file.num_row_groups)]
        starts = [0, *itertools.accumulate(sizes)]
        groups = range(bisect.bisect(starts, rows.start) - 1, bisect.bisect_left(starts, rows.stop))
        table = file.read_row_groups(groups, columns, use_threads=False)
    return table.slice(rows.start - starts[groups.start], len(rows))


def read_metadata(path: Path, kind: str) -> dict[str, Any]:
    """Return what `table_writer` noted. A file of another kind, or a newer version, is refused."""
    try:
        metadata = json.loads((pq.read_schema(path).metadata or {}).get(METADATA_KEY, "{}"))
    except (pa.ArrowInvalid, OSError) as error:
        raise InputError(f"{path}: cannot be read as parquet ({error})") from error
    if metadata.get("format") != kind:
        raise InputError(f"{path}: not a jetquench {kind} file")
    check_version(kind, metadata["format_version"], path)
    return metadata


def read_table(path: Path, kind: str, columns: Sequence[str] | None = None) -> ak.Array:
    read_metadata(path, kind)
    with pq.ParquetFile(path) as file:
        return from_arrow(file.read(columns, use_threads=False))


def number_columns(path: Path) -> list[str]:
    """List the table's columns that hold one value in each row, and not a list."""
    return [field.name for field in pq.read_schema(path) if not pa.types.is_nested(field.type)]


def stacked(tables: Sequence[ak.Array]) -> ak.Array:
    """Put tables one after another. A column that some of them lack is missing in their rows."""
    if len({tuple(table.fields) for table in tables}) == 1:
        return ak.concatenate(tables)
    return from_arrow(pa.concat_tables(map(to_arrow, tables), promote_options="permissive"))
