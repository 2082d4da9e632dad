"""The stored form of a jet: its splittings, its surroundings, and the jets that it matches."""

import math
from collections.abc import Mapping

import awkward as ak
import numpy as np

from ..core.arrays import (
    Array,
    flat,
    hardest,
    jagged,
    mapped,
    nullable,
    numbers,
    offsets_of,
    records,
    with_columns,
)
from ..core.kinematics import AXIS, MOMENTUM, wrap
from ..core.physics import Reconstruction
from ..core.schema import CHARGED
from .kernels.clustering import Clustering
from .kernels.cones import within
from .kernels.declustering import decluster


def listed_jets(clustering: Clustering) -> ak.Array:
    """List the jets of all events in one array, each with its rank and its event's `row`."""
    jets = clustering.jets
    rank = ak.values_astype(ak.local_index(jets, axis=1), np.int16)
    return ak.flatten(with_columns(jets, {"jet": rank, "row": np.arange(len(jets))}))


def matches(jets: ak.Array, reference: Clustering | None, settings: Reconstruction) -> ak.Array:
    """Find, for each of the listed jets, the hardest of the reference's jets that lie near it."""
    if reference is None:
        return records(dict.fromkeys(AXIS, nullable(np.full(len(jets), np.nan))))
    distance = settings.jets.match_distance
    return hardest(within(reference.jets[AXIS], numbers(jets.row), jets, distance))


def jet_rows(
    jets: ak.Array,
    particles: ak.Array,
    tag_phi: Array,
    references: Mapping[str, Clustering],
    settings: Reconstruction,
) -> dict[str, ak.Array | Array]:
    """Return the columns of the listed jets. `references` has gen and truth, where they exist."""
    event, reach = numbers(jets.row), settings.jets.reach
    near = within(particles, event, jets, reach)
    near = with_columns(near, {"phi": mapped(near.phi, wrap), "constituent": near.jet == jets.jet})

    # The cone for the pedestal lies on the side that faces away from the tag.
    phi = numbers(jets.phi)
    away_phi = wrap(phi + np.where(wrap(tag_phi - phi) > 0, -1, 1) * math.pi / 2)
    away = records({"eta": jets.eta, "phi": away_phi})
    gen, truth = (matches(jets, references.get(name), settings) for name in ("gen", "truth"))
    signal = references["truth"].particles if "truth" in references else particles
    truth_away = away.mask[~ak.is_none(truth.pt)]

    def tracks(source: ak.Array, axes: ak.Array, min_pt: float = 0) -> ak.Array:
        cone = within(source[[*AXIS, "kind"]], event, axes, reach)
        cone = with_columns(cone, {"phi": mapped(cone.phi, wrap)})
        is_track = (flat(cone.kind) == CHARGED) & (flat(cone.pt) >= min_pt)
        return ak.to_packed(cone[AXIS][jagged(offsets_of(cone), is_track)])

    lists = {
        "splittings": decluster(jets.constituents),
        "particles": near[[*AXIS, "kind", "raw_pt", "constituent"]],
        "away_tracks": tracks(particles, away),
        "truth_tracks": tracks(signal, truth, settings.min_pt),
        "truth_away_tracks": tracks(signal, truth_away, settings.min_pt),
    }
    return {
        **{name: jets[name] for name in ("jet", *MOMENTUM)},
        "gen_pt": gen.pt,
        **{f"truth_{name}": truth[name] for name in AXIS},
        "away_phi": away_phi,
        **{name: in_single_precision(column) for name, column in lists.items()},
    }


def in_single_precision(lists: ak.Array) -> ak.Array:
    """Lists take most of the disk space, and need no more digits than the input had."""
    columns = {name: flat(lists[name]) for name in lists.fields}
    floats = {name: c.astype(np.float32) for name, c in columns.items() if c.dtype.kind == "f"}
    return jagged(offsets_of(lists), columns | floats)
