"""From stored jets to the selected, calibrated and groomed ones, with the cutflow."""

import functools
from typing import Any

import numpy as np
import pyarrow as pa
from scipy.special import ndtri

from ..core.identity import derive, uniform
from ..core.kinematics import Array, wrap
from ..core.physics import Cuts, Grooming, Selection
from ..core.tables import from_lists, numbers, to_lists, with_columns
from .calibration import factor
from .declustering import survives

SETS = ("learning", "classification")
MOMENTA = {
    "splittings": ("kt", "mass"),
    "particles": ("pt", "raw_pt"),
    "away_tracks": ("pt",),
}


def calibrated(jets: pa.Table, correction: str | None) -> pa.Table:
    raw = {name: numbers(jets, name) for name in ("pt", "eta", "phi")}
    scale = factor(correction, raw) if correction and len(jets) else 1.0
    scaled = {name: numbers(jets, name) * scale for name in ("pt", "mass")}
    return with_columns(jets, scaled | {"raw_pt": raw["pt"]})


def varied(jets: pa.Table, shift: float, smear: float, seed: int) -> pa.Table:
    """Scale each jet and all that is in it, as a wrong energy scale or resolution would."""
    identity = derive(numbers(jets, "event_id"), numbers(jets, "jet"))
    draws = np.clip(uniform(identity, seed, "resolution"), 1e-3, 1 - 1e-3)
    scale = 1 + shift + smear * ndtri(draws)
    columns = {name: numbers(jets, name) * scale for name in ("pt", "raw_pt", "mass")}
    for name, fields in MOMENTA.items():
        lists = to_lists(jets[name])
        columns[name] = from_lists(
            lists.replace(**{f: lists[f] * lists.repeat(scale) for f in fields})
        )
    return with_columns(jets, columns)


def select(
    jets: pa.Table, events: pa.Table, selection: Selection, grooming: Grooming, all_jets: bool
) -> tuple[pa.Table, dict[str, Any]]:
    """The jets in either set, and the count and summed weight after each cut."""
    column = functools.partial(numbers, jets)
    # An event with no photon has its jets stored only if they are wanted.
    no_photon = np.isnan(column("photon_pt"))
    stored = _has_photon(jets, selection, selection.photon_min_pt) | no_photon
    central = stored & (np.abs(column("eta")) < selection.jet_max_eta)
    delta_phi = np.abs(wrap(np.nan_to_num(column("photon_phi")) - column("phi")))
    recoiling = central & ((delta_phi > selection.min_delta_phi) | no_photon)
    sets = {}
    for name in SETS:
        cuts: Cuts = getattr(selection, name)
        photon = _has_photon(jets, selection, cuts.photon_min_pt, cuts.photon_max_pt) | no_photon
        sets[name] = recoiling & photon & (column("pt") > cuts.jet_min_pt)

    cuts = selection.classification
    event_steps = {
        "events": np.ones(len(events), bool),
        "photon": _has_photon(events, selection, selection.photon_min_pt) | all_jets,
        "classification_photons": _has_photon(
            events, selection, cuts.photon_min_pt, cuts.photon_max_pt
        ),
    }
    steps = to_lists(jets["splittings"])
    sequence = steps.filter(survives(steps, grooming))
    jet_steps = {
        "jet": stored,
        "jet_eta": central,
        "back_to_back": recoiling,
        **sets,
        "no_splitting": sets["learning"] & (sequence.counts == 0),
        "no_truth_match": sets["learning"] & np.isnan(column("truth_pt")),
    }
    cutflow = {
        name: {"count": int(passed.sum()), "weight": float(numbers(table, "weight")[passed].sum())}
        for table, named in ((events, event_steps), (jets, jet_steps))
        for name, passed in named.items()
    }
    jets = with_columns(jets, sets | {"sequence": from_lists(sequence)})
    return jets.filter(sets["learning"] | sets["classification"]), cutflow


def _has_photon(
    table: pa.Table, selection: Selection, low: float, high: float | None = None
) -> Array:
    pt = numbers(table, "photon_pt")
    passed = (pt > low) & (pt < (high or np.inf))
    if selection.photon_max_eta is not None:
        passed &= np.abs(numbers(table, "photon_eta")) < selection.photon_max_eta
    if selection.photon_max_isolation is not None:
        passed &= numbers(table, "photon_isolation") < selection.photon_max_isolation
    return passed
