"""Training jets in shuffled blocks on disk, so that only one block is in memory at a time.

A jet's block, and its place there, follow from its identity. So neither depends on the files.
"""

import itertools
import math
import uuid
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import safetensors.numpy

from ..core.arrays import numbers
from ..core.files import with_folder
from ..core.identity import derive, uniform
from ..core.schema import BLOCK_SUFFIXES
from ..core.tables import number_columns, read_table, write_table
from .data import Features, JetDataset

BLOCK_JETS = {False: 250_000, True: 50_000}  # By whether the network takes particles.
MAX_PILES = 16  # Jets are dealt into so many at a time, and a large pile is then dealt again.
UNUSED = ("classification", "unfolding")


class Block(NamedTuple):
    columns_file: Path
    inputs_file: Path

    @classmethod
    def write(cls, jets: JetDataset, stem: Path) -> Self:
        block, arrays = cls(*(stem.with_suffix(suffix) for suffix in BLOCK_SUFFIXES)), {}
        write_table(block.columns_file, jets.columns, "sequences")
        for name, features in jets.inputs.items():
            arrays[f"{name}.spans"], arrays[name] = features.packed()
        safetensors.numpy.save_file(arrays, with_folder(block.inputs_file))
        return block

    def inputs(self) -> dict[str, Features]:
        stored = safetensors.numpy.load_file(self.inputs_file, backend="pread")
        names = [name for name in stored if not name.endswith(".spans")]
        return {name: Features(stored[f"{name}.spans"], stored[name]) for name in names}

    def jets(self) -> JetDataset:
        return JetDataset(read_table(self.columns_file, "sequences"), self.inputs())


def write_blocks(files: Sequence[Path], inputs: Collection[str], flag: str, folder: Path) -> int:
    """Deal out the labelled jets that have this `flag`, and return the number of blocks."""
    size = BLOCK_JETS["particles" in inputs]
    blocks = max(math.ceil(sum(_count(file, flag) for file in files) / size), 1)

    def read(file: Path) -> JetDataset:
        jets = JetDataset.read([file], inputs, flag)
        # A training must not depend on the cuts of the sets that it does not use.
        names = [name for name in jets.columns.fields if name not in UNUSED]
        return JetDataset(jets.columns[names], jets.inputs)

    def deal(parts: Iterable[JetDataset], first: int, last: int) -> None:
        """Write the blocks from `first` up to `last`, all of whose jets are in `parts`."""
        if last - first == 1:
            Block.write(JetDataset.joined(list(parts)).in_order(), folder / str(first))
            return
        edges = np.unique(np.linspace(first, last, MAX_PILES + 1).astype(int)).tolist()
        piles: dict[tuple[int, int], list[Block]] = {ends: [] for ends in itertools.pairwise(edges)}
        for jets in _gathered(parts, size):
            place = uniform(derive(jets["event_id"], jets["replica"]), 0, "block") * blocks
            for (low, high), pile in piles.items():
                own = jets.take(np.flatnonzero((place >= low) & (place < high)))
                pile.append(Block.write(own, folder / uuid.uuid4().hex))
        del jets, own
        for ends, pile in piles.items():
            deal(map(_taken, pile), *ends)

    deal(map(read, files), 0, blocks)
    return blocks


def _taken(piece: Block) -> JetDataset:
    jets = piece.jets()
    for file in piece:
        file.unlink()
    return jets


def _count(file: Path, flag: str) -> int:
    flag = flag if flag in number_columns(file) else "learning"
    return int(numbers(read_table(file, "sequences", [flag])[flag]).sum())


def _gathered(parts: Iterable[JetDataset], size: int) -> Iterator[JetDataset]:
    """Join the parts into groups of about `size` jets."""
    waiting: list[JetDataset] = []
    for part in parts:
        waiting.append(part)
        if sum(map(len, waiting)) >= size:
            group, waiting = JetDataset.joined(waiting), []
            yield group
    if waiting:
        yield JetDataset.joined(waiting)
