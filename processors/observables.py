"""The paper's observables. Each gives, for selected jets, a value or a list of them per jet."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import awkward as ak
import numpy as np

from ..core.arrays import Array, flat, numbers, records, with_columns
from ..core.kinematics import wrap
from ..core.schema import CHARGED
from .tags import Tag


class TrackLimits(NamedTuple):
    radius: float  # Of the jet.
    tracker_eta: Array  # Where the tracks of each jet's event end.
    truth_eta: Array  # Where its truth particles end.


@dataclass(frozen=True)
class Entries:
    """One observable fills `amount` at `value`, for the jet in row `jet`."""

    jet: Array
    value: Array
    amount: Array | float = 1.0
    counted: Array | bool = True  # The jets that it is normalised to.
    is_list: bool = False  # A jet can have many entries, as of its tracks.
    second_value: Array | None = None  # For an observable of two dimensions.

    def minus(self, other: "Entries", times: float) -> "Entries":
        return Entries(
            np.concatenate([self.jet, other.jet]),
            np.concatenate([self.value, other.value]),
            np.concatenate([self.amount, -times * other.amount]),
            is_list=True,
        )


def entries_of(values: ak.Array | tuple[ak.Array, ...], jets: int, dimensions: int = 1) -> Entries:
    """Make entries from a number or a list for each jet, or from a pair of those.

    A missing value fills nothing.
    """
    parts = list(map(ak.Array, values if isinstance(values, tuple) else [values]))
    if len(parts) != dimensions:
        raise ValueError(
            "it must return a pair of arrays if it has second_bins, and else one array"
        )
    for part in parts:
        if len(part) != jets or part.ndim > 2 or part.fields:
            raise ValueError(
                f"expected a number or a list for each of {jets} jets, got {part.type}"
            )
    columns = ak.broadcast_arrays(np.arange(jets), *parts)
    present = ak.drop_none(ak.zip(columns, optiontype_outside_record=True))
    jet, value, *second = (ak.to_numpy(ak.ravel(own)).astype(float) for own in ak.unzip(present))
    is_list = columns[0].ndim == 2
    return Entries(jet.astype(int), value, is_list=is_list, second_value=next(iter(second), None))


def paper_observables(
    jets: ak.Array, tag: Tag, limits: TrackLimits
) -> Iterator[tuple[str, Entries]]:
    """Yield each observable by name. Up to any `_corrected` or `_truth`, that is its binning's."""
    first = ak.firsts(jets.sequence)
    for name, feature in {"z_g": "z", "r_g": "delta_r", "groomed_mass": "mass"}.items():
        yield name, Entries(np.arange(len(jets)), numbers(first[feature]))

    x = numbers(jets.balance)
    yield "jet_pt", Entries(np.arange(len(jets)), numbers(jets.pt))
    yield "x", Entries(np.arange(len(jets)), x, counted=~np.isnan(x))
    yield "imbalance", Entries(np.arange(len(jets)), tag.imbalance(x), counted=~np.isnan(x))

    def corrected(
        near: ak.Array, axis: ak.Array, away: ak.Array, max_eta: Array
    ) -> dict[str, Entries]:
        # The cone's near half would catch the jet's own halo, so its far half counts twice.
        away = away[abs(wrap(away.phi - jets.phi)) > math.pi / 2]
        away_axis = with_columns(axis, {"eta": jets.eta, "phi": jets.away_phi})
        pedestal = _track_entries(away, away_axis, limits.radius, max_eta)
        found = _track_entries(near, axis, limits.radius, max_eta)
        return {name: entries.minus(pedestal[name], times=2) for name, entries in found.items()}

    axis = jets[["pt", "eta", "phi"]]
    tracks = jets.particles[jets.particles.kind == CHARGED]
    yield from _track_entries(tracks, axis, limits.radius, np.full(len(jets), np.inf)).items()
    for name, entries in corrected(tracks, axis, jets.away_tracks, limits.tracker_eta).items():
        yield f"{name}_corrected", entries
    truth = records({name: numbers(jets[f"truth_{name}"]) for name in axis.fields})
    of_truth = corrected(jets.truth_tracks, truth, jets.truth_away_tracks, limits.truth_eta)
    for name, entries in of_truth.items():
        yield f"{name}_truth", replace(entries, counted=~np.isnan(numbers(truth.pt)))


def _track_entries(
    tracks: ak.Array, axis: ak.Array, radius: float, max_eta: Array
) -> dict[str, Entries]:
    """Fill Eqs. 4 and 5. Each track stands in for the part of its ring beyond `max_eta`."""
    tracks = tracks[abs(tracks.eta) < max_eta]
    jet = np.repeat(np.arange(len(tracks)), ak.num(tracks).to_numpy())
    pt, eta, phi = (flat(tracks[name]).astype(float) for name in ("pt", "eta", "phi"))
    jet_pt, jet_eta, jet_phi = (numbers(axis[name])[jet] for name in ("pt", "eta", "phi"))
    delta_phi = wrap(phi - jet_phi)
    r = np.hypot(eta - jet_eta, delta_phi)
    room = (max_eta[jet] - np.abs(jet_eta)) / np.maximum(r, 1e-9)
    share_inside = 1 - np.arccos(room.clip(-0.99, 1)) / math.pi
    along_axis = pt * (np.cos(delta_phi) + np.sinh(eta) * np.sinh(jet_eta)) / np.cosh(jet_eta)
    z = along_axis / (jet_pt * np.cosh(jet_eta))
    in_jet = (r < radius) & (z > 0)
    return {
        "xi": Entries(jet[in_jet], -np.log(z[in_jet]), 1 / share_inside[in_jet], is_list=True),
        "profile": Entries(jet, r, pt / share_inside, is_list=True),
    }
