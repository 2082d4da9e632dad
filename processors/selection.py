"""From stored jets to the selected, calibrated and groomed ones, with the cutflow."""

from typing import Any

import awkward as ak
import numpy as np
from coffea.analysis_tools import PackedSelection
from scipy.special import ndtri

from ..core.arrays import Array, numbers, with_columns
from ..core.identity import derive, uniform
from ..core.kinematics import wrap
from ..core.physics import Cuts, Grooming, Selection
from .calibration import factor
from .jets import soft_drop
from .tags import Tag

SETS = ("learning", "classification")
# The fields of each list that grow with the jet's energy scale.
SCALED_FIELDS = {
    "splittings": ("kt", "mass"),
    "particles": ("pt", "raw_pt"),
    "away_tracks": ("pt",),
}


def calibrated(jets: ak.Array, correction: str | None) -> ak.Array:
    """Apply a correctionlib correction to pt and mass, and keep the old pt as `raw_pt`."""
    scale = factor(correction, jets) if correction and len(jets) else 1.0
    return with_columns(jets, {"pt": jets.pt * scale, "mass": jets.mass * scale, "raw_pt": jets.pt})


def varied(jets: ak.Array, shift: float, smear: float, seed: int) -> ak.Array:
    """Scale each jet and all that is in it, as a wrong energy scale or resolution would."""
    identity = derive(numbers(jets.event_id), numbers(jets.jet))
    draws = np.clip(uniform(identity, seed, "resolution"), 1e-3, 1 - 1e-3)
    scale = 1 + shift + smear * ndtri(draws)
    columns = {name: jets[name] * scale for name in ("pt", "raw_pt", "mass")}
    for name, fields in SCALED_FIELDS.items():
        scaled = {field: jets[name, field] * scale.astype(np.float32) for field in fields}
        columns[name] = with_columns(jets[name], scaled)
    return with_columns(jets, columns)


def groomed(jets: ak.Array, grooming: Grooming) -> ak.Array:
    return with_columns(jets, {"sequence": soft_drop(jets.splittings, **dict(grooming))})


def jet_cuts(jets: ak.Array, tag: Tag, selection: Selection, all_jets: bool) -> PackedSelection:
    """Name every cut on the jets, and the two sets that they make."""
    # The jets of an event with no tag were stored only if they are wanted, and face no cut on it.
    untagged = ak.is_none(tag.column(jets, "pt")).to_numpy()
    delta_phi = np.abs(wrap(numbers(tag.column(jets, "phi")) - numbers(jets.phi)))
    cuts = PackedSelection()
    cuts.add("untagged", untagged)
    cuts.add("jet", _tag_passes(jets, tag, selection, selection.loosest) | all_jets)
    cuts.add("jet_eta", abs(jets.eta) < selection.jet_max_eta)
    cuts.add("back_to_back", (delta_phi > selection.min_delta_phi) | untagged)
    for name in SETS:
        own: Cuts = getattr(selection, name)
        cuts.add(f"{name}_tag", _tag_passes(jets, tag, selection, own) | untagged)
        cuts.add(f"{name}_pt", jets.pt > own.jet_min_pt)
        cuts.add(name, cuts.all("jet", "jet_eta", "back_to_back", f"{name}_tag", f"{name}_pt"))
    cuts.add("no_splitting", ak.num(jets.sequence) == 0)
    cuts.add("no_truth_match", ak.is_none(jets.truth_pt))
    return cuts


def select(
    jets: ak.Array, events: ak.Array, tag: Tag, selection: Selection, all_jets: bool
) -> tuple[ak.Array, dict[str, Any]]:
    """Return the groomed jets that are in either set, and the count and weight after each cut."""
    cuts = jet_cuts(jets, tag, selection, all_jets)
    event_steps = {
        "events": np.ones(len(events), bool),
        tag.name: _tag_passes(events, tag, selection, selection.loosest),
        f"classification_{tag.name}s": _tag_passes(
            events, tag, selection, selection.classification
        ),
    }
    jet_steps = {
        "jet": cuts.all("jet"),
        "jet_eta": cuts.all("jet", "jet_eta"),
        "back_to_back": cuts.all("jet", "jet_eta", "back_to_back"),
        **{name: cuts.all(name) for name in SETS},
        **{name: cuts.all("learning", name) for name in ("no_splitting", "no_truth_match")},
    }
    if all_jets:  # These jets need no tag, so the steps on it would say nothing of them.
        del event_steps[tag.name], jet_steps["back_to_back"]
    cutflow = {
        name: {"count": int(passed.sum()), "weight": float(numbers(rows.weight)[passed].sum())}
        for rows, steps in ((events, event_steps), (jets, jet_steps))
        for name, passed in steps.items()
    }
    kept = cuts.any(*SETS)
    if all_jets:  # A jet whose tag fails the cuts is in neither set, but is still scored.
        kept |= cuts.all("jet_eta", "back_to_back") & cuts.any(*(f"{name}_pt" for name in SETS))
    return with_columns(jets, {name: cuts.all(name) for name in (*SETS, "untagged")})[kept], cutflow


def _tag_passes(rows: ak.Array, tag: Tag, selection: Selection, cuts: Cuts) -> Array:
    on_tag = PackedSelection()
    on_tag.add_multiple(tag.cuts(rows, selection, cuts))
    return on_tag.all()
