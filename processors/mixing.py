"""Choosing the events of mock data, with stated shares of the samples in each centrality bin."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ..core.arrays import Array
from ..core.errors import InputError
from ..core.identity import uniform


class Pool(NamedTuple):
    """The events that one sample has to offer."""

    event_id: Array
    weight: Array
    bin: Array  # Of centrality, that each would be embedded in. It is -1 for none of the bins.


def choose_events(
    pools: Mapping[str, Pool], shares: Mapping[str, Sequence[float]], limit: int | None, seed: int
) -> dict[str, Array]:
    """Return the identities of the chosen events, by sample. None is chosen twice.

    There are as many as the samples allow, or at most `limit`.
    """
    available = {name: _unweighted(name, pool, seed) for name, pool in pools.items()}
    bins = range(len(next(iter(shares.values()))))
    in_bin = [
        {name: pool.event_id[pool.bin == k] for name, pool in available.items()} for k in bins
    ]
    totals = np.array(
        [
            min(len(in_bin[k][name]) / share[k] for name, share in shares.items() if share[k])
            for k in bins
        ]
    )
    if not totals.all():
        raise InputError(f"A sample has no events for centrality bin {totals.argmin() + 1}")
    totals *= min(1, (limit or np.inf) / totals.sum())
    return {
        name: np.concatenate([in_bin[k][name][: round(totals[k] * share[k])] for k in bins])
        for name, share in shares.items()
    }


def _unweighted(name: str, pool: Pool, seed: int) -> Pool:
    """Data has no weights, so events are kept in proportion to theirs, and in a random order."""
    if (pool.weight < 0).any():
        raise InputError(f"Sample '{name}' has negative weights, which data cannot have")
    kept = np.flatnonzero(
        uniform(pool.event_id, seed, "unweighting") * pool.weight.max() < pool.weight
    )
    kept = kept[np.argsort(uniform(pool.event_id[kept], seed, "mock order"))]
    return Pool(*(column[kept] for column in pool))
