"""Proposing the search's next points, and training at one."""

import functools
from pathlib import Path

from ...core.files import digest, stamp
from ...core.learning import Lstm
from ...models import search
from ...models.data import Jets
from ...models.lstm import LstmNetwork
from ...models.training import fit, split
from ..tasks import Output
from .train import seeded


def propose(
    output: Output, history: list[tuple[search.Point, float]], count: int, seed: int
) -> list[search.Point]:
    return search.propose(history, count, seed)


def trial(
    output: Output, files: list[Path], design: Lstm, validation_share: float,
    match_pt: bool, seed: int, start: int, device: str,
) -> float:  # fmt: skip
    parts = _split(tuple(files), digest(list(map(stamp, files))), validation_share, seed)
    with seeded(start, device):
        return min(fit(LstmNetwork(design), design, *parts, match_pt, device)["validation"])


@functools.lru_cache(maxsize=2)
def _split(
    files: tuple[Path, ...], stamps: str, validation_share: float, seed: int
) -> tuple[Jets, Jets]:
    """Read once for all of a level's trials, and again if the files change. Fold 0 stays unseen."""
    return split(Jets.read(files, ["sequence"], "learning").in_order(), 0, validation_share, seed)
