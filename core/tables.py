"""Awkward arrays on disk, as versioned parquet tables."""

import itertools
import json
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import awkward as ak
import pyarrow as pa
import pyarrow.parquet as pq

from .errors import InputError
from .files import with_folder
from .schema import VERSIONS, check_version

METADATA_KEY = b"jetquench"
ROW_GROUP = 100_000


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
    # Dictionaries and statistics cost more than they save on momenta.
    names = [name for name in ("sample", "source", "generator") if name in schema.names]
    return pq.ParquetWriter(
        with_folder(path), schema, compression="lz4", use_dictionary=names, write_statistics=names
    )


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
    """Join files into one, a part at a time, with each row group kept as it is.

    A column that some parts lack is missing in their rows.
    """
    schema = pa.unify_schemas(list(map(pq.read_schema, parts)), promote_options="permissive")
    with ExitStack() as stack:
        writer = None
        for part in parts:
            with pq.ParquetFile(part) as file:
                rows = pa.concat_tables(
                    [schema.empty_table(), file.read()], promote_options="permissive"
                )
                sizes = [file.metadata.row_group(k).num_rows for k in range(file.num_row_groups)]
            table = to_arrow(transform(from_arrow(rows)))
            writer = writer or stack.enter_context(
                table_writer(path, table.schema, kind, **metadata)
            )
            for start, size in zip(itertools.accumulate([0, *sizes]), sizes, strict=False):
                writer.write_table(table.slice(start, size).cast(writer.schema), size)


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
