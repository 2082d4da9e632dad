"""Reading enough jets for a fit or a check, in memory that does not grow with the samples."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

import awkward as ak
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from .arrays import Array, numbers
from .identity import uniform
from .tables import from_arrow, read_metadata

MAX_JETS = 100_000  # Of each sample. With so many, an AUC or a mean response is known to 0.001.


def read_thinned(
    paths: Sequence[Path], columns: Collection[str], limit: float = MAX_JETS
) -> ak.Array:
    """Read those of these columns that files of scores have, for up to about `limit` jets a sample.

    Whole events are drawn, by their identity, and their weights are raised to stand for the rest.
    The jets come in an order that neither chunks nor the names of files change.
    """
    counts: Counter[str] = Counter()
    for batch in _batches(paths, ["sample"]):
        counts.update(
            {c["values"]: c["counts"] for c in batch["sample"].value_counts().to_pylist()}
        )
    tables = []
    for batch in _batches(paths, {"sample", "event_id", "jet", "weight", *columns}):
        samples = batch["sample"].combine_chunks().dictionary_encode()
        shares = np.array([min(limit / counts[name], 1) for name in samples.dictionary.to_pylist()])
        share = shares[samples.indices.to_numpy()]
        weight = pa.array(batch["weight"].to_numpy() / share)
        batch = batch.set_column(batch.column_names.index("weight"), "weight", weight)
        tables.append(batch.filter(is_drawn(batch["event_id"].to_numpy(), share)))
    jets = from_arrow(pa.concat_tables(tables, promote_options="permissive"))
    return ak.to_packed(jets[np.lexsort((numbers(jets.jet), numbers(jets.event_id)))])


def is_drawn(event_id: Array, share: Array | float) -> Array:
    return uniform(event_id, 0, "thinning") < share


def _batches(paths: Sequence[Path], columns: Collection[str]) -> Iterator[pa.Table]:
    for path in paths:
        read_metadata(path, "scores")
        with pq.ParquetFile(path) as file:
            names = [name for name in file.schema_arrow.names if name in columns]
            for batch in file.iter_batches(columns=names, use_threads=False):
                yield pa.table(batch)
