"""Does the score hold beyond the samples that it was trained on?

These checks ask about other generators, other kinds of jet, and other spectra of the tag.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

import awkward as ak
import numpy as np

from ..core.arrays import numbers, repeated, with_columns
from ..core.schema import MEDIUM, VACUUM
from ..core.spectra import flat_in_tag, generator_of, tag_pt, texts
from ..core.tags import TERMS
from ..core.weights import Measured, mean, pt_bins, pt_matched
from .findings import (
    AUC_PRECISION,
    MIN_JETS,
    SMALL_AUC_CHANGE,
    WEIGHTED,
    Finding,
    Verdict,
    all_of,
    columns_of,
    minus,
    near_zero,
    positive,
    shown,
)
from .metrics import auc, matched_auc

PAPER_WINDOW = (TERMS["photon"].min_pt, TERMS["photon"].learning_max_pt or np.inf)


def with_flat_spectrum(scores: ak.Array, flag: str) -> ak.Array:
    """Return the labelled jets of one set, weighted to a flat spectrum as in the training."""
    jets = scores[scores[flag] & ~ak.is_none(scores.label)]
    return with_columns(jets, {"weight": flat_in_tag(jets)}) if len(jets) else jets


def by_medium(jets: ak.Array) -> dict[str, Measured | None]:
    """Give each medium sample's pT-matched AUC against its own generator's vacuum."""
    sample, generator, label = texts(jets, "sample"), generator_of(jets), numbers(jets.label)
    found = {}
    for name in np.unique(sample[label == MEDIUM]).tolist():
        is_its_vacuum = (label == VACUUM) & (generator == generator[sample == name][0])
        found[name] = matched_auc(jets[(sample == name) | is_its_vacuum])
    return found


def unseen_generators(rows: Sequence[Mapping[str, Any]]) -> Finding:
    """Each row has `trained_on`, `left_out`, and the `auc` of each medium sample. One has all."""
    check, values = "Holds in a generator that it never saw", {"rows": rows}
    known = rows[0]["auc"]
    unseen = {
        sample: row["auc"][sample]
        for row in rows
        for sample in row["left_out"]
        if row["is_one_left_out"] and row["auc"].get(sample) and known.get(sample)
    }
    if not unseen:
        return Finding(check, "undecided", "Too few jets lie in the supported range.", values)
    changes = "; ".join(f"{s} from {known[s][0]:.3f} to {shown(a)}" for s, a in unseen.items())
    text = (
        f"With its generator left out of the training, a medium's pT-matched AUC goes: {changes}."
    )
    verdict = all_of(*(positive(minus(found, (0.5, 0))) for found in unseen.values()))
    return Finding(check, verdict, text, values | {"unseen": unseen}, "generators")


def vacuum_against_vacuum(
    jets: ak.Array, others: ak.Array, gluons: Collection[str]
) -> Iterator[Finding]:
    """Compare unquenched jets with the first generator's vacuum, which are mostly quark jets."""
    vacuum = jets[numbers(jets.label) == VACUUM]
    generator = generator_of(vacuum)
    first, *rest = np.unique(generator).tolist() or [""]
    quarks = vacuum[generator == first]
    compared = {name: _against(vacuum[generator == name], quarks) for name in rest}
    if compared := {name: found for name, found in compared.items() if found}:
        shifts = [minus(found["auc"], (0.5, 0)) for found in compared.values()]
        listed = ", ".join(f"{name} {shown(found['auc'])}" for name, found in compared.items())
        yield Finding(
            "One generator's vacuum is like another's",
            all_of(*(near_zero(shift, SMALL_AUC_CHANGE, AUC_PRECISION) for shift in shifts)),
            f"Against the vacuum of {first}, the AUC should be 0.5. It is: {listed}.",
            {"against": first, "samples": compared},
            "unquenched",
        )
    for name in gluons:
        check = f"The gluon jets of '{name}' do not pass for quenched"
        if not (found := _against(others[texts(others, "sample") == name], vacuum)):
            yield Finding(check, "undecided", "Too few of them lie in the supported range.")
            continue
        text = (
            f"Against vacuum jets opposite a tag, which are mostly quark jets, they give an AUC of "
            f"{shown(found['auc'])}. It should be 0.5. If it is not, compare data only with a "
            "reference of the same kind of jets."
        )
        verdict = near_zero(minus(found["auc"], (0.5, 0)), SMALL_AUC_CHANGE, AUC_PRECISION)
        yield Finding(check, verdict, text, {"samples": {name: found}}, "unquenched")


def _against(jets: ak.Array, others: ak.Array) -> dict[str, Any]:
    """Give the pT-matched AUC, and the distribution of `vacuum_p` of both."""
    if min(len(jets), len(others)) < MIN_JETS:
        return {}
    names = ["score", "pt", "vacuum_p", *WEIGHTED]
    both = ak.concatenate([others[names], jets[names]])
    label = np.arange(len(both)) >= len(others)
    both = with_columns(both, {"label": label, "generator": repeated("", len(both))})
    return {"auc": matched_auc(both), "vacuum_p": _fifths(jets), "others": _fifths(others)}


def _fifths(jets: ak.Array) -> list[Measured]:
    jets = jets[~ak.is_none(jets.vacuum_p)]
    p, weight, event = columns_of(jets, "vacuum_p", *WEIGHTED)
    fifth = np.minimum(5 * p, 4).astype(int)
    return [mean(fifth == k, weight, event) for k in range(5)] if len(jets) else []


def rests_on_window(jets: ak.Array) -> Finding:
    """In a narrow window of the tag, a soft vacuum jet must have radiated hard, and that shows."""
    check = "Does not rest on the tag's window"
    jets = jets[(jets.in_range | jets.classification) & ~np.isnan(tag_pt(jets))]
    tag = tag_pt(jets)
    found = {
        "All tags": matched_auc(jets),
        "Tags of {:g} to {:g} GeV".format(*PAPER_WINDOW): matched_auc(
            jets[(tag > PAPER_WINDOW[0]) & (tag < PAPER_WINDOW[1])]
        ),
    }
    if not found["All tags"]:
        return Finding(check, "undecided", "Too few jets have a tag.")
    label, generator = numbers(jets.label).astype(int), generator_of(jets)
    weight, pt = columns_of(jets, "weight", "pt")
    # Matching in pT within bins of the balance leaves the imbalance nothing to tell.
    cell = pt_bins(pt / tag) // 4 + 100 * np.unique(generator, return_inverse=True)[1]
    doubly = np.zeros(len(jets))
    for rows in (cell == index for index in np.unique(cell)):
        if ((sums := np.bincount(label[rows], weight[rows], 2)) > 0).all():
            own = pt_matched(label[rows], weight[rows], pt[rows])
            doubly[rows] = own / own.sum() * sums.prod() / sums.sum()
    if doubly.any():
        found["Balance matched too"] = auc(
            numbers(jets.score), label, doubly, numbers(jets.event_id)
        )
    known = {name: value for name, value in found.items() if value}
    supported = float(np.mean(numbers(jets.in_range)))
    listed = " ".join(f"{name}: {shown(value)}." for name, value in known.items())
    text = (
        f"{supported:.0%} of the jets lie well inside the spectrum of the tags. The score of the "
        f"others rests on where that ends. These are the pT-matched AUCs. {listed}"
    )
    verdict: Verdict = "measured" if supported > 0.5 else "failed"
    return Finding(check, verdict, text, {"auc": known, "supported": supported}, "window")
