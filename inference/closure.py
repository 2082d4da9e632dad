"""Do a jet's results mean what they say? These checks hold them against known truths."""

import itertools
from collections.abc import Collection, Iterator, Sequence
from typing import Any

import awkward as ak
import numpy as np

from ..core.arrays import Array, numbers
from ..core.events import centrality_of
from ..core.schema import MEDIUM, VACUUM
from ..core.spectra import flattened, physical, tag_pt, texts
from ..core.weights import Measured, mean
from .findings import (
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
from .metrics import rank_correlation_at_fixed_pt

SIGNAL_P, SHARE_MARGIN, SHARE_PRECISION = 0.2, 0.03, 0.06
LOSS_MARGIN = 5.0  # GeV
COVERAGE, COVERAGE_MARGIN = 0.68, 0.04
PT_BINS, MIN_JETS = 4, 100
Point = dict[str, Any]  # A mean `y` and its error, at the mean `x` of a bin.


def vacuum_is_flat(
    scores: ak.Array, reference: Collection[str], centrality: Sequence[float]
) -> Finding:
    check = "Unquenched jets score alike at any pT and centrality"
    jets = scores[np.isin(texts(scores, "sample"), list(reference)) & ~ak.is_none(scores.vacuum_p)]
    if len(jets) < MIN_JETS:
        return Finding(check, "undecided", "Too few unquenched jets have a vacuum_p.")
    pt, rho, p, event = columns_of(jets, "pt", "rho", "vacuum_p", "event_id")
    weight, is_signal = physical(jets), p < SIGNAL_P
    found = {"pt": _profile(pt, is_signal, flattened(weight, pt), event, _quantiles(pt, PT_BINS))}
    if centrality and np.isfinite(own := centrality_of(jets)).any():
        found["centrality"] = _profile(own, is_signal, weight, event, centrality)
    else:
        found["rho"] = _profile(rho, is_signal, weight, event, _quantiles(rho, 3))
    points = [point["y"] for own in found.values() for point in own]
    text = (
        f"In bins of pT and of {list(found)[1]}, from {min(points)[0]:.3f} to {max(points)[0]:.3f} "
        f"of the reference's jets have vacuum_p < {SIGNAL_P}. It should be {SIGNAL_P}."
    )
    verdict = _all_near(points, SIGNAL_P, SHARE_MARGIN, SHARE_PRECISION)
    return Finding(check, verdict, text, found, "flatness")


def loss_closure(jets: ak.Array) -> dict[str, Any]:
    """Compare `energy_loss` with the tag's pT minus the jet's. Too few jets give nothing."""
    jets = jets[~np.isnan(numbers(jets.energy_loss) + tag_pt(jets))]
    if len(jets) < MIN_JETS:
        return {}
    names = ("energy_loss", "energy_loss_low", "energy_loss_high", "pt", *WEIGHTED)
    estimate, low, high, pt, weight, event = columns_of(jets, *names)
    truth = tag_pt(jets) - pt
    is_covered = (low < truth) & (truth < high)
    return {
        "correlation": rank_correlation_at_fixed_pt(estimate, truth, jets),
        "fifths": _profile(estimate, truth, weight, event, _quantiles(estimate, 5)),
        "coverage": _profile(pt, is_covered, weight, event, _quantiles(pt, PT_BINS)),
    }


def energy_loss(jets: ak.Array) -> Iterator[Finding]:
    """The jets are labelled, and weighted to the flat spectrum that the estimate assumes."""
    check, label = "energy_loss is the tag's pT minus the jet's", numbers(jets.label)
    medium, vacuum = (loss_closure(jets[label == value]) for value in (MEDIUM, VACUUM))
    if not (medium and vacuum):
        yield Finding(check, "undecided", "Too few jets have both a tag and an estimate.")
        return
    sample = texts(jets, "sample")
    each = {name: loss_closure(jets[sample == name]) for name in np.unique(sample[label == MEDIUM])}
    values = {
        "medium": medium,
        "vacuum": vacuum,
        "samples": {str(n): c for n, c in each.items() if c},
    }
    offsets = [minus(point["y"], (point["x"], 0)) for point in medium["fifths"]]
    covered = [point["y"] for point in medium["coverage"]]
    text = (
        f"At fixed jet pT, the two have a rank correlation of {shown(medium['correlation'])} in "
        f"medium, and of {shown(vacuum['correlation'])} in vacuum, where all loss is ordinary "
        f"radiation. In fifths of the estimate, the medium's true mean is at most "
        f"{max(abs(value) for value, _ in offsets):.1f} GeV from it. The 68% interval covers "
        f"{min(covered)[0]:.0%} to {max(covered)[0]:.0%}, by pT."
    )
    if len(values["samples"]) > 1:
        worst = {name: largest_offset(own) for name, own in values["samples"].items()}
        name = max(worst, key=lambda name: abs(worst[name]))
        text += f" Taken alone, {name} is furthest off, by {worst[name]:+.1f} GeV."
    verdict = all_of(
        positive(medium["correlation"]),
        _all_near(offsets, 0, LOSS_MARGIN, 2 * LOSS_MARGIN),
        _all_near(covered, COVERAGE, COVERAGE_MARGIN, 2 * COVERAGE_MARGIN),
    )
    yield Finding(check, verdict, text, values, "energy_loss")
    if "scatterings" in jets.fields:
        yield from _scatterings(jets[~ak.is_none(jets.energy_loss)])


def largest_offset(closure: dict[str, Any]) -> float:
    """Return the true loss minus the estimate, in the fifth where they differ most."""
    return max((point["y"][0] - point["x"] for point in closure["fifths"]), key=abs)


def _scatterings(jets: ak.Array) -> Iterator[Finding]:
    """In JEWEL, the number of scatterings is a truth that owes nothing to the tag."""
    label, counts = columns_of(jets, "label", "scatterings")
    medium = jets[(label == MEDIUM) & ~np.isnan(counts)]
    vacuum = jets[(label == VACUUM) & np.isin(texts(jets, "generator"), texts(medium, "generator"))]
    if min(len(medium), len(vacuum)) < MIN_JETS:
        return
    counts, weight, event = columns_of(medium, "scatterings", *WEIGHTED)
    found: dict[str, Any] = {
        name: {
            "correlation": rank_correlation_at_fixed_pt(numbers(medium[name]), counts, medium),
            "medium": _profile(counts, numbers(medium[name]), weight, event, _quantiles(counts, 5)),
            "vacuum": mean(*columns_of(vacuum, name, *WEIGHTED)),
        }
        for name in ("energy_loss", "score")
    }
    loss, score = (own["correlation"] for own in found.values())
    text = (
        f"At fixed jet pT, the number of scatterings has a rank correlation of {shown(loss)} with "
        f"energy_loss, and of {shown(score)} with the score."
    )
    yield Finding("More scatterings, more loss", positive(loss), text, found, "scatterings")


def _quantiles(values: Array, bins: int) -> list[float]:
    return np.quantile(values, np.linspace(0, 1, bins + 1)).tolist()


def _profile(
    x: Array, y: Array, weight: Array, event: Array, edges: Sequence[float]
) -> list[Point]:
    points = []
    for low, high in itertools.pairwise([*edges[:-1], np.inf]):
        rows = (x >= low) & (x < high)
        if rows.sum() > 1 and weight[rows].sum() > 0:
            centre = float(np.average(x[rows], weights=weight[rows]))
            points.append({"x": centre, "y": mean(y[rows], weight[rows], event[rows])})
    return points


def _all_near(
    values: Sequence[Measured], expected: float, margin: float, precision: float
) -> Verdict:
    """Bins with too few jets to tell decide nothing, unless all are so."""
    verdicts = {near_zero(minus(value, (expected, 0)), margin, precision) for value in values}
    return "failed" if "failed" in verdicts else "held" if "held" in verdicts else "undecided"
