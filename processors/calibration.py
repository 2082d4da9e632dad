"""The jet energy scale: deriving the correction, and applying it."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import awkward as ak
import numpy as np
from correctionlib import schemav2

from ..core.arrays import Array, numbers, with_columns
from ..core.centrality import bin_of
from ..core.events import centrality_of
from ..core.preparation import CORRECTION_NAME, factor
from ..core.schema import VERSIONS

JETS_PER_TERM = 25
# A term stays near its start until its jets outweigh this many. It tames thinly filled regions.
PRIOR_JETS = 100

BATCH_JETS = 100_000


class JetRange(NamedTuple):
    """Says which jets the analysis is about."""

    stored_pt: float = 20.0  # Jets are stored from this raw pT.
    min_pt: float = 40.0  # The lowest cut on them.
    max_eta: float = 2.0
    centrality: Sequence[float] = ()  # The edges of its bins.


def usable(jets: ak.Array, wanted: JetRange) -> Array:
    """Find the matched jets that are so far above the threshold that it does not bias them."""
    is_central = np.abs(numbers(jets.eta)) < 1.2 * wanted.max_eta
    return (numbers(jets.reference_pt) > 1.75 * wanted.stored_pt) & is_central


def _terms(wanted: JetRange) -> tuple[list[str], list[str]]:
    """Return the smooth terms and the knots. In a formula, x is pT, y is eta and z is phi."""
    low, high = 1.25 * wanted.stored_pt, max(500, 5 * wanted.min_pt)
    log_pt = f"log(min(max(x,{low:g}),{high:g})/{6 * low:g})"
    smooth = ["1", log_pt, f"pow({log_pt},2)", f"pow({log_pt},3)", f"{log_pt}*min(y*y,6)"]
    steps = math.ceil(1.2 * wanted.max_eta / 0.3 - 1e-6)
    eta = f"min(max(y,-{0.3 * steps:.1f}),{0.3 * steps:.1f})"
    knots = [f"max(0,1-abs({eta}-({0.3 * k:.1f}))/0.3)" for k in range(-steps, steps + 1)]
    sector = math.pi / 6
    knots += [f"max(0,1-acos(cos(z-({k * sector:.6f})))/{sector:.6f})" for k in range(-6, 6)]
    return smooth, knots


def derive_correction(jets: ak.Array, wanted: JetRange) -> str | None:
    """Derive a factor on raw pT, as correctionlib JSON, or None if there are too few jets.

    The jets have pt, eta, phi, reference_pt and weight, and a centrality if there are bins of it.
    Each bin starts from the factor of all together, and leaves it as far as its own jets demand.
    """
    smooth, knots = _terms(wanted)
    terms = smooth[: len(jets) // JETS_PER_TERM] + (knots if len(jets) > 2 * PRIOR_JETS else [])
    if not terms:
        return None
    is_knot = np.isin(terms, knots)
    inclusive = _fit(jets, terms, np.zeros(len(terms)), PRIOR_JETS * is_knot)
    if not wanted.centrality:
        return _correction_set([_formula(terms, inclusive)])
    index = bin_of(centrality_of(jets), wanted.centrality)
    in_bins = [jets[index == k] for k in range(len(wanted.centrality) - 1)]
    # The overall scale is the first term, and a few jets are enough to tell it.
    prior = np.where(np.arange(len(terms)), PRIOR_JETS, 1)
    sizes = [_fit(own, terms, inclusive, prior) if len(own) else inclusive for own in in_bins]
    return _correction_set([_formula(terms, own) for own in sizes], wanted.centrality)


def _fit(jets: ak.Array, terms: list[str], start: Array, prior: Array) -> Array:
    """Return the size of each term. It stays near `start` until its jets outweigh `prior` jets.

    The factor is a sum of terms in the raw pT, eta and phi. Their sizes are solved for so that the
    mean corrected response is 1 under each term of the *reference* pT. That measures the response
    in the reference and inverts it, in one linear step; a fit in raw pT would be biased by the
    falling spectrum.
    """
    corrections = [_correction_set([term]) for term in terms]
    mean_weight = numbers(jets.weight).mean()
    matrix, target = np.diag(prior).astype(float), prior * start
    for part in (jets[first : first + BATCH_JETS] for first in range(0, len(jets), BATCH_JETS)):
        raw, reference = (
            np.stack([factor(term, at) for term in corrections])
            for at in (part, with_columns(part, {"pt": part.reference_pt}))
        )
        reference *= numbers(part.weight) / mean_weight
        matrix += reference @ (raw * numbers(part.pt / part.reference_pt)).T
        target += reference.sum(axis=1)
    return np.linalg.lstsq(matrix, target)[0]


def _formula(terms: list[str], sizes: Array) -> str:
    total = "+".join(f"({size:.8f})*{term}" for size, term in zip(sizes, terms, strict=True))
    return f"min(max({total},0.3),3)"


def _correction_set(expressions: list[str], centrality: Sequence[float] = ()) -> str:
    """There is an expression for each bin of centrality, or else just one."""
    variables = {"pt": "raw jet pT, GeV", "eta": "jet pseudorapidity", "phi": "jet azimuth"}
    formulas = [
        schemav2.Formula(
            nodetype="formula", parser="TFormula", variables=list(variables), expression=text
        )
        for text in expressions
    ]
    data: schemav2.Content = formulas[0]
    if centrality:
        variables["centrality"] = "percent"
        data = schemav2.Binning(
            nodetype="binning",
            input="centrality",
            edges=list(centrality),
            content=[*formulas],
            flow="clamp",
        )
    correction = schemav2.Correction(
        name=CORRECTION_NAME,
        version=VERSIONS["calibration"],
        inputs=[
            schemav2.Variable(name=n, type="real", description=d) for n, d in variables.items()
        ],
        output=schemav2.Variable(name="factor", type="real", description="multiplies the raw pT"),
        data=data,
    )
    corrections = schemav2.CorrectionSet(schema_version=2, corrections=[correction])
    return corrections.model_dump_json(exclude_unset=True, indent=1)
