"""Training jets in shuffled blocks on disk, so that only one block is in memory at a time.

A jet's block, and its place there, follow from its identity. So neither depends on the files.
"""

import math
from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path

import numpy as np
import safetensors.numpy

from ..core.arrays import numbers
from ..core.identity import derive, uniform
from ..core.tables import number_columns, read_table, write_table
from .data import Features, JetDataset

BLOCK_JETS = {False: 250_000, True: 50_000}  # By whether the network takes particles.
UNUSED = ("classification", "unfolding")
SUFFIXES = (".parquet", ".safetensors")  # A block's columns, and its inputs.


def write_blocks(
    files: Sequence[Path],
    inputs: Collection[str],
    flag: str,
    stem_of: Callable[[int], Path],
    workspace: Path,
) -> int:
    """Deal out the labelled jets that have this `flag`, and return the number of blocks."""
    size = BLOCK_JETS["particles" in inputs]
    counts = [_count(file, flag) for file in files]
    blocks = max(math.ceil(sum(counts) / size), 1)
    pieces: list[list[Path]] = [[] for _ in range(blocks)]
    for number, group in enumerate(_groups(files, counts, size)):
        jets = JetDataset.read(group, inputs, flag)
        # A training must not depend on the cuts of the sets that it does not use.
        jets = JetDataset(
            jets.columns[[n for n in jets.columns.fields if n not in UNUSED]], jets.inputs
        )
        lot = uniform(derive(jets["event_id"], jets["replica"]), 0, "block")
        for block, own in enumerate(pieces):
            own.append(workspace / f"{number}-{block}")
            _write(jets.take(np.flatnonzero((lot * blocks).astype(int) == block)), own[-1])
    for block, own in enumerate(pieces):
        parts = [read_block(*(stem.with_suffix(suffix) for suffix in SUFFIXES)) for stem in own]
        _write(JetDataset.joined(parts).in_order(), stem_of(block))
    return blocks


def read_block(columns: Path, inputs: Path) -> JetDataset:
    stored = safetensors.numpy.load_file(inputs, backend="pread")
    names = [name for name in stored if not name.endswith(".spans")]
    features = {name: Features(stored[f"{name}.spans"], stored[name]) for name in names}
    return JetDataset(read_table(columns, "sequences"), features)


def _write(jets: JetDataset, stem: Path) -> None:
    write_table(stem.with_suffix(SUFFIXES[0]), jets.columns, "sequences")
    arrays = {}
    for name, features in jets.inputs.items():
        arrays[f"{name}.spans"], arrays[name] = features.packed()
    safetensors.numpy.save_file(arrays, stem.with_suffix(SUFFIXES[1]))


def _count(file: Path, flag: str) -> int:
    flag = flag if flag in number_columns(file) else "learning"
    return int(numbers(read_table(file, "sequences", [flag])[flag]).sum())


def _groups(files: Sequence[Path], counts: Sequence[int], size: int) -> Iterator[list[Path]]:
    """Gather the files into groups of about `size` jets."""
    group_of = np.cumsum(counts) // size
    for number in np.unique(group_of):
        yield [file for file, own in zip(files, group_of, strict=True) if own == number]
