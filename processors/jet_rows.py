"""The stored form of a jet: its splittings, its surroundings, and the jets that it matches."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ..core.kinematics import Array, wrap
from ..core.lists import MOMENTUM, Lists
from ..core.physics import Level, Reconstruction
from ..core.schema import CHARGED, PHOTON
from ..core.tables import from_lists, nullable, numbers, with_columns
from .cones import hardest, within
from .declustering import decluster

MAX_PHOTON_SHARE = 0.8  # Where no photon was taken out, a jet that is mostly one photon is no jet.


class Found(NamedTuple):
    particles: Lists
    jets: Lists
    members: Lists  # For each jet, its rows in `particles`.


def jet_rows(
    events: pa.Table, level: Level, found: Mapping[str, Found], settings: Reconstruction
) -> pa.Table:
    """A row for each stored jet. `found` has this level, and gen and truth where they exist.

    Its `signal` has the jets of the signal alone, if those of the background must be told apart.
    """
    particles, jets, members = found[level]
    chosen = np.flatnonzero(_is_stored(found, level, numbers(events, "photon_pt"), settings))
    event, members = jets.parents[chosen], members.take(chosen)
    jet = {name: jets[name][chosen] for name in MOMENTUM}
    reach = max(settings.jets.surroundings, settings.jets.radius)

    near = within(particles.only("pt", "eta", "phi", "kind", "raw_pt"), event, jet, reach)
    owner = np.full(particles.offsets[-1], -1)
    owner[members["row"]] = members.parents
    near = near.replace(constituent=owner[near["row"]] == near.parents, phi=wrap(near["phi"]))

    # The side that faces away from the photon.
    side = np.where(wrap(numbers(events, "photon_phi")[event] - jet["phi"]) > 0, -1, 1)
    away = {"eta": jet["eta"], "phi": wrap(jet["phi"] + side * math.pi / 2)}
    gen, truth = (_match(found.get(name), event, jet, settings) for name in ("gen", "truth"))
    truth_away = away | {"eta": np.where(np.isnan(truth["pt"]), np.nan, away["eta"])}
    truth_particles = found.get("truth", found[level]).particles
    truth_particles = truth_particles.filter(truth_particles["pt"] >= settings.min_pt)
    columns = {
        "jet": jets.positions[chosen].astype(np.int16),
        **jet,
        "gen_pt": nullable(gen["pt"]),
        **{f"truth_{name}": nullable(column) for name, column in truth.items()},
        "away_phi": away["phi"],
        "splittings": from_lists(decluster(particles.gather(members.offsets, members["row"]))),
        "particles": from_lists(near.only("pt", "eta", "phi", "kind", "raw_pt", "constituent")),
        "away_tracks": from_lists(_tracks(particles, event, away, reach)),
        "truth_tracks": from_lists(_tracks(truth_particles, event, truth, reach)),
        "truth_away_tracks": from_lists(_tracks(truth_particles, event, truth_away, reach)),
    }
    return with_columns(events.take(event), columns)


def _is_stored(
    found: Mapping[str, Found], level: Level, photon_pt: Array, settings: Reconstruction
) -> Array:
    particles, jets, members = found[level]
    has_photon = jets.repeat(~np.isnan(photon_pt))
    stored = has_photon & (jets.positions == 0)
    if settings.all_jets:
        constituents = particles.only("pt", "kind").gather(members.offsets, members["row"])
        photons = constituents.filter(constituents["kind"] == PHOTON)
        wanted = ~has_photon & ~(hardest(photons)["pt"] > MAX_PHOTON_SHARE * jets["pt"])
        if "signal" in found:  # Every other background event has a jet of 40 GeV to offer.
            wanted &= ~np.isnan(_match(found["signal"], jets.parents, jets.columns, settings)["pt"])
        stored |= wanted
    return stored & (jets["pt"] >= settings.jets.min_pt)


def _match(
    reference: Found | None, event: Array, jet: Mapping[str, Array], settings: Reconstruction
) -> dict[str, Array]:
    names = ("pt", "eta", "phi")
    if reference is None:
        return {name: np.full(len(event), np.nan) for name in names}
    return hardest(within(reference.jets, event, jet, settings.jets.match_distance).only(*names))


def _tracks(particles: Lists, event: Array, axes: Mapping[str, Array], reach: float) -> Lists:
    tracks = within(particles.only("pt", "eta", "phi", "kind"), event, axes, reach)
    tracks = tracks.filter(tracks["kind"] == CHARGED)
    return tracks.only("pt", "eta").replace(phi=wrap(tracks["phi"]))
