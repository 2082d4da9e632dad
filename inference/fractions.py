"""The share of a sample's jets that are quenched: a template fit, and a bound that needs no model.

Both look at the score alone. The jets' pT spectrum is taken from the data, not from a generator.
"""

import itertools
from typing import NamedTuple, Self

import awkward as ak
import numpy as np
from iminuit import Minuit
from iminuit.cost import template_chi2_da
from scipy import special, stats

from ..core.arrays import Array, numbers
from ..core.weights import effective_count, error_from, mean, quantiles

MIN_JETS = 20  # Effective ones, in the data and in each template.
JETS_PER_SLICE, MAX_SLICES = 200, 5  # The fraction may change with pT, so slices are fitted apart.
JETS_PER_BIN, MIN_BINS, MAX_BINS = 30, 3, 8
# A fit is biased where the templates' difference is not much larger than its own noise. So the
# whole, each slice and each bin must bring this much chi^2 between them.
MIN_CHI2, SLICE_CHI2, BIN_CHI2 = 9, 150, 15
MATCHING_JETS, MAX_MATCHING_BINS = 25, 4
MAX_ERROR = 0.5
TOO_ALIKE = "the score tells the templates apart too little for so few jets"
CONFIDENCE = 0.95
LOWEST_SHARES = (0.1, 0.25, 0.5)  # Of the reference. The bound tries these, and pays for each.


class NoResult(Exception):
    """Its message says why there is no number."""


class Scores(NamedTuple):
    score: Array
    pt: Array
    rho: Array
    weight: Array
    event: Array

    @classmethod
    def of(cls, jets: ak.Array) -> Self:
        return cls(*(numbers(jets[name]) for name in ("score", "pt", "rho", "weight", "event_id")))

    def where(self, rows: Array) -> Self:
        return type(self)(*(column[rows] for column in self))


class Fit(NamedTuple):
    value: float  # It is not held to 0 to 1, which would bias it near both.
    error: float  # From the data's statistics, and the templates'.
    p_value: float  # That of the fit's chi^2.


def fit_fraction(data: Scores, vacuum: Scores, medium: Scores) -> Fit:
    """Fit the data's scores as a mixture of the two templates' scores."""
    _require_jets({"the data": data, "the vacuum template": vacuum, "the medium template": medium})
    data, vacuum, medium = _without_trends([data, vacuum, medium], vacuum)
    if _separation(vacuum, medium) < MIN_CHI2:
        raise NoResult(TOO_ALIKE)
    allowed = [
        effective_count(data.weight) / JETS_PER_SLICE,
        _separation(vacuum, medium) / SLICE_CHI2,
    ]
    edges = _edges(data, int(np.clip(min(allowed), 1, MAX_SLICES)))
    slices = []
    for low, high in itertools.pairwise(edges):
        own, *templates = (s.where((s.pt >= low) & (s.pt < high)) for s in (data, vacuum, medium))
        fitted = _fit_slice(own, *(_at_spectrum(template, own) for template in templates))
        slices.append([own.weight.sum() / data.weight.sum(), *fitted])
    share, value, error, chi2, freedom = np.transpose(slices)
    fit = Fit(
        value=float(share @ value),
        error=float(np.linalg.norm(share * error)),
        p_value=float(stats.chi2.sf(chi2.sum(), freedom.sum())),
    )
    if not fit.error < MAX_ERROR:
        raise NoResult(TOO_ALIKE)
    return fit


def lower_bound(data: Scores, reference: Scores) -> float:
    """Return the share of the data's jets that must be modified, at `CONFIDENCE`.

    If a share k of the jets is like the reference, then the data has at least k times the
    reference's share of low scores. So an upper limit on that ratio limits k.
    """
    _require_jets({"the data": data, "the reference": reference})
    data, reference = _without_trends([data, reference], reference)
    low, high = _edges(data, 1)
    reference = _at_spectrum(reference.where((reference.pt >= low) & (reference.pt < high)), data)
    sigmas, limits = stats.norm.isf((1 - CONFIDENCE) / len(LOWEST_SHARES)), []
    for cut in quantiles(reference.score, reference.weight, np.array(LOWEST_SHARES)):
        shares, variance = [], 0.0
        for own in (data, reference):
            jets = _independent_jets(own, own.score <= cut)
            # Half a jet keeps the limit finite, and on the safe side, where none scores so low.
            count = max(np.average(own.score <= cut, weights=own.weight), 0) * jets + 0.5
            shares.append(count / (jets + 0.5))
            variance += max(1 / count - 1 / (jets + 0.5), 0)
        limits.append(shares[0] / shares[1] * np.exp(sigmas * np.sqrt(variance)))
    return max(1 - float(min(limits)), 0.0)


def _fit_slice(data: Scores, vacuum: Scores, medium: Scores) -> tuple[float, float, float, int]:
    """Return the fraction, its error, the chi^2 and the degrees of freedom."""
    fewest = min(effective_count(own.weight) for own in (data, vacuum, medium))
    allowed = [fewest / JETS_PER_BIN, _separation(vacuum, medium) / BIN_CHI2]
    bins = int(np.clip(min(allowed), MIN_BINS, MAX_BINS))
    # Bins that the data fills equally keep the fit away from empty ones, even near 0 and 1.
    cuts = np.unique(quantiles(data.score, data.weight, np.arange(1, bins) / bins))

    def shares(own: Scores) -> tuple[Array, Array]:
        """Give each bin's share of the jets, and the variance of that."""
        index, weight = np.searchsorted(cuts, own.score), own.weight / own.weight.sum()
        clumping = effective_count(weight) / _independent_jets(own, index)
        found = (np.bincount(index, w, len(cuts) + 1) for w in (weight, clumping * weight**2))
        return next(found).clip(0), next(found)

    (observed, variance), (first, of_first), (second, of_second) = map(
        shares, (data, vacuum, medium)
    )
    jets, filled = 1 / variance.sum(), first + second > 0

    def chi2(fraction: float) -> float:
        expected = ((1 - fraction) * first + fraction * second).clip(1e-6)
        spread = (1 - fraction) ** 2 * of_first + fraction**2 * of_second + 1e-12
        return template_chi2_da(
            jets * observed[filled], jets * expected[filled], jets**2 * spread[filled]
        )

    # The means give a first value. Far outside 0 to 1, the chi^2 has false minima.
    means = [own @ np.arange(len(own)) for own in (observed, first, second)]
    start = np.clip((means[0] - means[1]) / (means[2] - means[1] or 1), 0, 1)
    minuit = Minuit(chi2, fraction=start)
    minuit.limits["fraction"], minuit.errors["fraction"] = (-4, 5), 0.05
    if not minuit.migrad().hesse().valid or minuit.fmin.has_parameters_at_limit:
        raise NoResult("the fit did not converge")
    return minuit.values[0], minuit.errors[0], chi2(minuit.values[0]), max(filled.sum() - 2, 1)


def _separation(vacuum: Scores, medium: Scores) -> float:
    """Return the chi^2 between the templates' mean scores."""
    (first, of_first), (second, of_second) = (
        mean(s.score, s.weight, s.event) for s in (vacuum, medium)
    )
    return (second - first) ** 2 / (of_first**2 + of_second**2 or 1)


def _without_trends(samples: list[Scores], unquenched: Scores) -> list[Scores]:
    """Take the logit, less its slopes in pT and rho. Small mismatches in those then do no harm."""

    def terms(own: Scores) -> tuple[Array, Array]:
        score = own.score.clip(1e-6, 1 - 1e-6)
        columns = [np.ones(len(score)), np.log(own.pt), np.sqrt(own.rho)]
        return np.stack(columns, axis=1), special.logit(score)

    (basis, logit), root = terms(unquenched), np.sqrt(np.abs(unquenched.weight))
    sizes = np.linalg.lstsq(basis * root[:, None], logit * root)[0]
    return [own._replace(score=terms(own)[1] - terms(own)[0] @ sizes) for own in samples]


def _at_spectrum(template: Scores, data: Scores) -> Scores:
    """Reweight the template to the data's spectrum of pT, with a sum of 1."""
    if len(template.pt) < MIN_JETS:
        raise NoResult("too few simulated or reference jets have the data's pT")
    count = min(len(template.pt), len(data.pt)) // MATCHING_JETS
    edges = _edges(data, int(np.clip(count, 1, MAX_MATCHING_BINS)))[1:-1]
    places = [np.searchsorted(edges, own.pt, side="right") for own in (template, data)]
    own, wanted = (
        np.bincount(place, jets.weight, len(edges) + 1)
        for place, jets in zip(places, (template, data), strict=True)
    )
    if not (own > 0).all():
        raise NoResult("too few simulated or reference jets have the data's pT")
    return template._replace(weight=template.weight * (wanted / wanted.sum() / own)[places[0]])


def _edges(data: Scores, bins: int) -> Array:
    """Divide the data's range of pT into equally full bins."""
    inner = quantiles(data.pt, data.weight, np.arange(1, bins) / bins)
    return np.unique([data.pt.min(), *inner, np.nextafter(data.pt.max(), np.inf)])


def _independent_jets(jets: Scores, values: Array) -> float:
    """Count how many unweighted jets, each from its own event, would give as good a mean."""
    influence = jets.weight * (values - np.average(values, weights=jets.weight))
    clumping = (error_from(influence, jets.event) / (error_from(influence) or 1)) ** 2
    return effective_count(jets.weight) / max(clumping, 1)


def _require_jets(samples: dict[str, Scores]) -> None:
    for name, own in samples.items():
        if not own.weight.sum() > 0:
            raise NoResult(f"{name} has no jets")
        if effective_count(own.weight) < MIN_JETS:
            raise NoResult(f"{name} has fewer than {MIN_JETS} effective jets")
