"""From stored jets to the selected, calibrated and groomed ones, with the cutflow."""

from collections.abc import Mapping, Sequence
from typing import Any

import awkward as ak
import numpy as np
from coffea.analysis_tools import PackedSelection
from scipy.special import ndtri

from ..core.arrays import Array, nullable, numbers, with_columns
from ..core.identity import derive, uniform
from ..core.physics import Cuts, Selection
from ..core.preparation import Correction
from ..core.tags import TERMS
from .event_cuts import event_cuts
from .tags import Tag

UNFOLDING_FROM = 0.6  # Of the classification set's lowest jet pT.
# The fields of each list that grow with the jet's energy scale.
SCALED_FIELDS = {
    "splittings": ("kt", "mass"),
    "particles": ("pt", "raw_pt"),
    "away_tracks": ("pt",),
}


def with_calibrated_tag(rows: ak.Array, tag: Tag, correction: Correction | None) -> ak.Array:
    """Correct a tag that is made of jets. The rows are events or jets."""
    for start in tag.jet_columns if correction else ():
        pt = numbers(rows[f"{start}pt"]).copy()
        tagged = rows[~np.isnan(pt)]
        as_jets = with_columns(
            tagged, {name: tagged[start + name] for name in ("pt", "eta", "phi")}
        )
        pt[~np.isnan(pt)] *= correction(as_jets) if correction and len(tagged) else 1
        rows = with_columns(rows, {f"{start}pt": nullable(pt)})
    return rows


def varied(jets: ak.Array, tag: Tag, shift: float, smear: float, seed: int) -> ak.Array:
    """Scale each jet and all that is in it, as a wrong energy scale or resolution would."""

    def scale_of(rank: Array | int) -> Array:
        draws = uniform(derive(numbers(jets.event_id), rank), seed, "resolution")
        return 1 + shift + smear * ndtri(np.clip(draws, 1e-3, 1 - 1e-3))

    scale = scale_of(numbers(jets.jet))
    columns = {name: jets[name] * scale for name in ("pt", "raw_pt", "mass")}
    for rank, start in enumerate(tag.jet_columns):
        columns[f"{start}pt"] = jets[f"{start}pt"] * scale_of(rank)
    for name, fields in SCALED_FIELDS.items():
        scaled = {field: jets[name, field] * scale.astype(np.float32) for field in fields}
        columns[name] = with_columns(jets[name], scaled)
    return with_columns(jets, columns)


def jet_cuts(
    jets: ak.Array, tag: Tag, selection: Selection, sets: Mapping[str, Cuts], all_jets: bool
) -> PackedSelection:
    """Name every cut on the jets, and the sets that they make."""
    # The jets of an event with no tag were stored only if they are wanted, and face no cut on it.
    has_no_tag, pt = np.isnan(tag.column(jets, "pt")), numbers(jets.pt)
    cuts = PackedSelection()
    cuts.add("untagged", has_no_tag & (tag.name != "none"))
    cuts.add("jet", tag_passes(jets, tag, selection, selection.loosest) | all_jets)
    cuts.add("jet_eta", abs(jets.eta) < selection.jet_max_eta)
    cuts.add("back_to_back", (tag.delta_phi(jets) > selection.min_delta_phi) | has_no_tag)
    for name, own in sets.items():
        cuts.add(f"{name}_tag", tag_passes(jets, tag, selection, own) | has_no_tag)
        cuts.add(f"{name}_pt", (pt > own.jet_min_pt) & (pt < (own.jet_max_pt or np.inf)))
        cuts.add(name, cuts.all("jet", "jet_eta", "back_to_back", f"{name}_tag", f"{name}_pt"))
    cuts.add("no_splitting", ak.num(jets.sequence) == 0)
    cuts.add("no_truth_match", ak.is_none(jets.truth_pt))
    return cuts


def select(
    jets: ak.Array, tag: Tag, selection: Selection, all_jets: bool, for_unfolding: bool = False
) -> tuple[ak.Array, dict[str, Any]]:
    """Return the groomed jets that are in any set, and the count and weight after each cut."""
    sets = selection.sets
    if for_unfolding:  # Jets migrate into the classification set from both sides of its pT cuts.
        softest = UNFOLDING_FROM * selection.classification.jet_min_pt
        sets["unfolding"] = selection.classification.changed(jet_min_pt=softest, jet_max_pt=None)
    cuts = jet_cuts(jets, tag, selection, sets, all_jets)
    counted = ["learning", "classification", *(["wide"] if selection.wide else [])]
    steps = {
        "jet": cuts.all("jet"),
        "jet_eta": cuts.all("jet", "jet_eta"),
        "back_to_back": cuts.all("jet", "jet_eta", "back_to_back"),
        **{name: cuts.all(name) for name in counted},
        **{name: cuts.all("learning", name) for name in ("no_splitting", "no_truth_match")},
    }
    kept = cuts.any(*sets)
    if all_jets:
        del steps["back_to_back"]
        # A jet whose tag fails the cuts is in no set, but is still scored.
        kept |= cuts.all("jet_eta", "back_to_back") & cuts.any(*(f"{name}_pt" for name in counted))
    columns = {name: cuts.all(name) for name in (*sets, "untagged")}
    return with_columns(jets, columns | {"balance": tag.balance(jets)})[kept], _counted(jets, steps)


def event_cutflow(
    events: ak.Array, tag: Tag, selection: Selection, all_jets: bool, centrality: Sequence[float]
) -> dict[str, Any]:
    """Count the events, and those that are left after each of the event cuts and the tag's."""
    cuts, steps = event_cuts(events, centrality), {}
    for index, name in enumerate(cuts.names):
        steps[name] = passes = cuts.all(*cuts.names[: index + 1])
    if not all_jets:  # Otherwise its jets need no tag, and a step on it would say nothing of them.
        steps[tag.name] = passes & tag_passes(events, tag, selection, selection.loosest)
    if tag.name != "none":
        in_set = passes & tag_passes(events, tag, selection, selection.classification)
        steps[f"classification_{TERMS[tag.name].plural}"] = in_set
    return _counted(events, steps)


def _counted(rows: ak.Array, steps: dict[str, Array]) -> dict[str, Any]:
    weight = numbers(rows.weight)
    return {
        name: {"count": int(passed.sum()), "weight": float(weight[passed].sum())}
        for name, passed in steps.items()
    }


def tag_passes(rows: ak.Array, tag: Tag, selection: Selection, cuts: Cuts) -> Array:
    on_tag = PackedSelection()
    on_tag.add_multiple(tag.cuts(rows, selection, cuts))
    return on_tag.all()
