"""Is it quenching? Each check takes out-of-sample scores, and says in words what it found."""

from collections.abc import Iterator, Mapping
from typing import Any

import awkward as ak
import numpy as np

from ..core.arrays import Array, numbers, with_columns
from ..core.schema import CLASS_NAMES, CLASSES, MEDIUM, VACUUM
from ..core.spectra import physical
from ..core.tags import TagName
from ..core.weights import Measured, mean, pt_bins, quantiles, quenching_class
from .findings import (
    AUC_PRECISION,
    CORRELATION_PRECISION,
    MIN_JETS,
    SCORE_PRECISION,
    SMALL_AUC_CHANGE,
    WEIGHTED,
    Finding,
    Verdict,
    all_of,
    columns_of,
    measured_in,
    minus,
    near_zero,
    positive,
    shown,
)
from .metrics import auc, correlation

# The medium's own soft particles raise rho a little, so these are not held to zero.
RHO_AUC_MARGIN, RHO_CORRELATION_MARGIN = 0.02, 0.1
STABLE_CORRELATION = 0.7


def _class_of(jets: ak.Array, label: int, within: str = "learning") -> ak.Array:
    return jets[(numbers(jets.label) == label) & numbers(jets[within])]


def _learning_set(jets: ak.Array) -> ak.Array:
    return jets[(numbers(jets.label) >= 0) & numbers(jets.learning)]


def from_scores(scores: ak.Array, metrics: Mapping[str, Any], tag: TagName) -> Iterator[Finding]:
    """Run the checks that need nothing but the rows of `scores/` and their metrics."""
    scores = with_columns(scores, {"weight": physical(scores)})
    yield _beats_pt(metrics)
    yield _without_pt(metrics)
    if tag != "none":
        yield _loss_at_fixed_pt(scores)
        yield _selection_bias(scores)
    yield _same_background(scores)
    yield _no_rho_trend(scores)
    yield from _other_samples(scores)


def _beats_pt(metrics: Mapping[str, Any]) -> Finding:
    gain, baseline = measured_in(metrics, "auc_gain_over_pt"), measured_in(metrics, "auc_pt_only")
    text = f"Jet pT alone gives an AUC of {shown(baseline)}. The model adds {shown(gain)}."
    return Finding(
        "Beats jet pT alone", positive(gain), text, {"auc_pt_only": baseline, "gain": gain}
    )


def _without_pt(metrics: Mapping[str, Any]) -> Finding:
    value, error = matched = measured_in(metrics, "auc_pt_matched")
    text = f"With both classes reweighted to one jet-pT spectrum, the AUC is {shown(matched)}."
    return Finding("More than a pT meter", positive((value - 0.5, error)), text, {"auc": matched})


def _loss_at_fixed_pt(scores: ak.Array) -> Finding:
    found = {}
    for name, label in (("medium", MEDIUM), ("vacuum", VACUUM)):
        jets = _class_of(scores, label)
        jets = jets[~ak.is_none(jets.balance)]
        if len(jets) < MIN_JETS:
            return Finding(
                "Energy loss at fixed jet pT", "undecided", f"Too few {name} jets have a tag."
            )
        score, pt, x, weight, event = columns_of(jets, "score", "pt", "balance", *WEIGHTED)
        pair = [_at_fixed_pt(values, pt, weight) for values in (score, 1 - x)]
        found[name] = correlation(pair[0], pair[1], weight, event)
    text = (
        "Within bins of jet pT, the score's correlation with the imbalance is "
        f"{shown(found['medium'])} in medium and {shown(found['vacuum'])} in vacuum. "
        "A meter of energy loss makes the first positive, and larger than the second."
    )
    verdict = all_of(positive(found["medium"]), positive(minus(found["medium"], found["vacuum"])))
    return Finding("Energy loss at fixed jet pT", verdict, text, found)


def _at_fixed_pt(values: Array, pt: Array, weight: Array) -> Array:
    """Return what is left after a straight line in pT is taken off, bin by bin."""
    left, bins = values.copy(), pt_bins(pt)
    for rows in (bins == index for index in np.unique(bins)):
        line = np.stack([np.ones(rows.sum()), pt[rows]], axis=1)
        root = np.sqrt(np.abs(weight[rows]))
        left[rows] -= line @ np.linalg.lstsq(line * root[:, None], values[rows] * root)[0]
    return left


def _selection_bias(scores: ak.Array) -> Finding:
    check = "The ordering is not selection bias"
    means: dict[str, list[Any]] = {}
    for name, label in (("medium", MEDIUM), ("vacuum", VACUUM)):
        jets = _class_of(scores, label, "classification")
        x, quenching, weight, event = columns_of(jets, "balance", "quenching", *WEIGHTED)
        group = quenching_class(quenching)
        classes = [(group == index) & ~np.isnan(x) for index in range(CLASSES)]
        means[name] = [
            mean(x[r], weight[r], event[r]) if r.sum() >= MIN_JETS else None for r in classes
        ]
    # A good model leaves few vacuum jets in the most quenched classes.
    filled = [k for k in range(CLASSES) if means["medium"][k] and means["vacuum"][k]]
    if len(filled) < 2:
        return Finding(
            check,
            "undecided",
            "Too few jets fall in the classes to compare them.",
            means,
            "selection_bias",
        )
    first, last = filled[0], filled[-1]
    medium, vacuum = (minus(x[last], x[first]) for x in means.values())
    text = (
        f"From {CLASS_NAMES[first]} to {CLASS_NAMES[last]}, the mean x rises by {shown(medium)} in "
        f"medium. The same boundaries make it rise by {shown(vacuum)} in vacuum, where nothing is "
        "quenched: that much is selection."
    )
    excess = minus(medium, vacuum)
    # If vacuum shows most of the ordering, the ordering is no evidence.
    mostly_bias = positive(minus(vacuum, (medium[0] / 2, medium[1] / 2))) == "held"
    return Finding(
        check, "failed" if mostly_bias else positive(excess), text, means, "selection_bias"
    )


def _same_background(scores: ak.Array) -> Finding:
    rho, label, weight, event = columns_of(_learning_set(scores), "rho", "label", *WEIGHTED)
    value, error = found = auc(rho, label.astype(int), weight, event)
    verdict = near_zero((value - 0.5, error), RHO_AUC_MARGIN, AUC_PRECISION)
    meaning = "It should be 0.5."
    if verdict == "failed":
        meaning = "The classes differ in their background, which a model can read as the label."
    text = f"The event's rho alone gives an AUC of {shown(found)}. {meaning}"
    return Finding("Both classes have one background", verdict, text, {"auc": found})


def _no_rho_trend(scores: ak.Array) -> Finding:
    found = {}
    for name, label in (("medium", MEDIUM), ("vacuum", VACUUM)):
        found[name] = correlation(*columns_of(_class_of(scores, label), "score", "rho", *WEIGHTED))
    verdict = near_zero(found["vacuum"], RHO_CORRELATION_MARGIN, CORRELATION_PRECISION)
    text = (
        f"The score's correlation with rho is {shown(found['vacuum'])} in vacuum and "
        f"{shown(found['medium'])} in medium."
    )
    return Finding("No trend with rho", verdict, text, found)


def _other_samples(scores: ak.Array) -> Iterator[Finding]:
    def quenched_share(jets: ak.Array) -> Measured | None:
        score, weight, event = columns_of(jets, "score", *WEIGHTED)
        return mean(score > threshold, weight, event) if len(jets) else None

    score, weight = columns_of(_class_of(scores, MEDIUM, "classification"), "score", "weight")
    threshold = quantiles(score, weight, 0.6)
    vacuum = quenched_share(_class_of(scores, VACUUM, "classification"))
    unlabelled = scores[ak.is_none(scores.label) & scores.classification]
    for sample in sorted(set(unlabelled["sample"].tolist())):
        share = quenched_share(unlabelled[unlabelled["sample"] == sample])
        if share and vacuum:
            text = (
                f"A share of {shown(share)} of its jets scores as high as the top 40% of medium "
                f"jets do, against {shown(vacuum)} of vacuum jets."
            )
            yield Finding(
                f"Sample '{sample}'", "measured", text, {"share": share, "vacuum": vacuum}
            )


def null_test(metrics: Mapping[str, Any]) -> Finding:
    value, error = found = measured_in(metrics, "auc")
    text = (
        f"Trained on vacuum jets labelled by lot, the model reaches an AUC of {shown(found)}. It "
        "should be 0.5."
    )
    verdict = near_zero((value - 0.5, error), 0, AUC_PRECISION)
    return Finding("Vacuum against vacuum", verdict, text, {"auc": found})


def other_background(scores: ak.Array, others: ak.Array) -> Finding:
    """A jet is the same if its event is, and it has a truth jet in both."""
    pair = [
        jets[(numbers(jets.jet) == 0) & (numbers(jets.truth_pt) > 0)]
        for jets in map(_learning_set, (scores, others))
    ]
    identities = [numbers(jets.event_id) for jets in pair]
    _, *rows = np.intersect1d(identities[0], identities[1], return_indices=True)
    first, weight = columns_of(pair[0][rows[0]], "score", "weight")
    second = numbers(pair[1][rows[1]].score)
    check = "Stable in other background events"
    if len(first) < MIN_JETS:
        return Finding(check, "undecided", "Too few jets are found in both.")
    value, error = agreement = correlation(first, second, weight)
    shift = mean(second - first, weight)
    verdict = all_of(
        positive((value - STABLE_CORRELATION, error)), near_zero(shift, 0, SCORE_PRECISION)
    )
    text = (
        "The same jets' scores in other background events have a correlation of "
        f"{shown(agreement)} with these (stable means above {STABLE_CORRELATION}), and move by "
        f"{shown(shift)} on average."
    )
    return Finding(check, verdict, text, {"correlation": agreement, "shift": shift})


def compared(kind: str, metrics: Mapping[str, Any], others: Mapping[str, Any]) -> Finding:
    """The two AUCs share their events, so the error of their difference is an upper bound."""
    check, setting = {
        "other_level": ("What the detector costs", "With the networks trained at the other level"),
        "no_thermal": (
            "Little change without the thermal subtraction",
            "Without the thermal subtraction",
        ),
        "inside_only": ("Particles inside the jet only", "Trained on the jet's constituents alone"),
    }[kind]
    found, nominal = measured_in(others, "auc"), measured_in(metrics, "auc")
    change, error = minus(found, nominal)
    verdict: Verdict = "measured"
    if kind == "no_thermal":
        verdict = near_zero((change, error), SMALL_AUC_CHANGE, AUC_PRECISION)
    return Finding(
        check,
        verdict,
        f"{setting}, the AUC is {shown(found)}, against {shown(nominal)}.",
        {"auc": found},
    )
