"""What a check of the audit gives, and how a measured value is judged."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import awkward as ak

from ..core.arrays import Array, numbers
from ..core.weights import Measured

SIGMAS = 3.0
SMALL_AUC_CHANGE = 0.02
# A check that something is zero must be able to see this much.
AUC_PRECISION, CORRELATION_PRECISION, SCORE_PRECISION = 0.03, 0.1, 0.03
MIN_JETS = 10
WEIGHTED = ("weight", "event_id")  # What an error needs: the jets of one event are not independent.
Verdict = Literal["held", "failed", "undecided", "measured"]


@dataclass(frozen=True)
class Finding:
    check: str
    verdict: Verdict
    text: str
    values: dict[str, Any] = field(default_factory=dict)
    figure: str = ""  # The name of the figure that shows the values, if one does.


def columns_of(jets: ak.Array, *names: str) -> list[Array]:
    return [numbers(jets[name]) for name in names]


def near_zero(measured: Measured, margin: float, precision: float) -> Verdict:
    """Judge a value that should be zero, give or take `margin`.

    Any value agrees with zero if its error is large, so to hold, that must be within `precision`.
    """
    size, spread = abs(measured[0]), SIGMAS * measured[1]
    if size > margin + spread:
        return "failed"
    return "held" if size <= max(margin, spread) and spread <= precision else "undecided"


def positive(measured: Measured) -> Verdict:
    value, error = measured
    return (
        "held" if value > SIGMAS * error else "failed" if value < -SIGMAS * error else "undecided"
    )


def all_of(*verdicts: Verdict) -> Verdict:
    return "failed" if "failed" in verdicts else "undecided" if "undecided" in verdicts else "held"


def minus(first: Measured, second: Measured) -> Measured:
    return first[0] - second[0], math.hypot(first[1], second[1])


def measured_in(metrics: Mapping[str, Any], name: str) -> Measured:
    return metrics[name], metrics[f"{name}_error"]


def shown(measured: Measured) -> str:
    return f"{measured[0]:.3f} ± {measured[1]:.3f}"
