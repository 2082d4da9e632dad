"""Each measured sample's quenched fraction, by centrality and pT, with all its errors."""

import contextlib
import itertools
from collections.abc import Sequence
from typing import Any

import awkward as ak
import numpy as np

from ..core.arrays import numbers
from ..core.schema import MOCK_LABEL, NOMINAL
from ..core.systematics import in_quadrature
from .fractions import Fit, NoResult, Scores, fit_fraction, lower_bound
from .samples import Range, Samples

Entry = dict[str, Any]
NUMBERS = ("value", "error", "systematic_error", "model_error", "lower_bound", "p_value")


def all_fractions(samples: Samples, pt_edges: Sequence[float]) -> dict[str, list[Entry]]:
    """The samples hold the jets of the classification set, with their scores."""
    return {
        name: [
            {"centrality": centrality}
            | _entry(samples, name, centrality, (0, np.inf))
            | {
                "by_pt": [
                    {"pt": ends} | _entry(samples, name, centrality, ends)
                    for ends in itertools.pairwise(pt_edges)
                ]
            }
            for centrality in samples.ranges
        ]
        for name in samples.roles.references
    }


def _entry(samples: Samples, name: str, centrality: Range, pt: tuple[float, float]) -> Entry:
    """A number that cannot be had is None, and `problem` says why."""

    def inside(jets: ak.Array) -> ak.Array:
        return jets[(jets.pt >= pt[0]) & (jets.pt < pt[1])]

    def fit(medium: str, vacuum: list[str], variation: str = NOMINAL) -> Fit:
        parts = [samples.like(name, names, centrality, variation) for names in (vacuum, [medium])]
        data = samples.measured(name, centrality, variation)
        return fit_fraction(*(Scores.of(inside(jets)) for jets in (data, *parts)))

    def value_or_none(*arguments: Any) -> float | None:
        with contextlib.suppress(NoResult):
            return fit(*arguments).value
        return None

    data, (central, *others) = inside(samples.measured(name, centrality)), samples.roles.templates
    entry: Entry = {"jets": int(ak.sum(data.weight > 0)), **dict.fromkeys(NUMBERS), "problem": None}
    if MOCK_LABEL in data.fields and len(own := data[data.weight > 0]):
        truth = float(np.average(numbers(own[MOCK_LABEL]), weights=numbers(own.weight)))
        entry |= {} if np.isnan(truth) else {"truth": truth}
    with contextlib.suppress(NoResult):
        reference = inside(samples.like(name, samples.roles.references[name], centrality))
        entry["lower_bound"] = lower_bound(Scores.of(data), Scores.of(reference))
    try:
        entry |= fit(*central)._asdict()
    except NoResult as cause:
        return entry | {"problem": str(cause)}

    value = entry["value"]
    varied = {variation: value_or_none(*central, variation) for variation in samples.variations}
    shifts = {key: None if found is None else found - value for key, found in varied.items()}
    by_medium = {central[0]: value} | {own[0]: value_or_none(*own) for own in others}
    if shifts and None not in shifts.values():
        entry["systematic_error"] = float(in_quadrature(shifts))
    if others and None not in by_medium.values():
        entry["model_error"] = max(abs(found - value) for found in by_medium.values())
    return entry | {"systematics": shifts, "by_medium": by_medium}
