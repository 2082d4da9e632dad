"""Joining each event's particles with those of the background event that it drew."""

from collections.abc import Mapping
from typing import NamedTuple

import awkward as ak
import numpy as np

from ...core.arrays import Array, flat, jagged, offsets_from, offsets_of
from ...core.compiled import kernel


class Draws(NamedTuple):
    """Says, for each signal event, which rows of the library it gets and how they are moved."""

    starts: Array
    stops: Array
    eta_sign: Array
    phi_shift: Array


def overlay(signal: ak.Array, library: Mapping[str, Array], draws: Draws) -> ak.Array:
    """List each event's signal particles and then its background's, with floats as float64."""
    signal_offsets = offsets_of(signal)
    offsets = offsets_from(np.diff(signal_offsets) + draws.stops - draws.starts)
    ones, zeros = np.ones(len(signal)), np.zeros(len(signal))
    moves = {"eta": (draws.eta_sign, zeros), "phi": (ones, draws.phi_shift)}
    columns = {}
    for name in signal.fields:
        kind = np.float64 if library[name].dtype.kind == "f" else library[name].dtype
        columns[name] = np.empty(offsets[-1], kind)
        own = (signal_offsets, flat(signal[name]).astype(kind))
        _join(columns[name], own, library[name], draws, moves.get(name, (ones, zeros)))
    return jagged(offsets, columns)


@kernel
def _join(
    joined: Array,
    signal: tuple[Array, Array],
    library: Array,
    draws: Draws,
    move: tuple[Array, Array],
) -> None:
    """Fill one column. Each background value is multiplied and shifted as `move` says."""
    (offsets, values), (factors, shifts) = signal, move
    at = 0
    for event in range(len(factors)):
        for value in values[offsets[event] : offsets[event + 1]]:
            joined[at] = value
            at += 1
        source, target = library[draws.starts[event] : draws.stops[event]], joined[at:]
        factor, shift = factors[event], shifts[event]
        for i in range(len(source)):
            target[i] = source[i] * factor + shift
        at += len(source)
