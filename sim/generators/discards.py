"""Judging whether JEWEL has discarded too many events. It does not choose them at random."""

import math
from typing import TypedDict

from ...core.errors import JetquenchError

# JEWEL shares a job's events among pp, pn, np and nn collisions, and rounds each share down.
LOST_TO_ROUNDING = 3
# In standard deviations. A sample has many jobs, and none of them may fail by chance.
SAMPLE_SIGNIFICANCE, JOB_SIGNIFICANCE = 3.0, 5.0


class Tally(TypedDict):
    events: int  # In the job's file.
    tried: int
    discarded: int


def estimated_tally(asked: int, written: int) -> Tally:
    """Count the discards that are certain, for a job whose log is not there to say."""
    tried = max(asked - LOST_TO_ROUNDING, written)
    return {"events": written, "tried": tried, "discarded": tried - written}


def check_discards(
    tallies: list[Tally], limit: float, significance: float, where: str, advice: str = ""
) -> None:
    """Stop if the share that was discarded is above `limit` by more than chance would explain."""
    tried = sum(tally["tried"] for tally in tallies)
    discarded = sum(tally["discarded"] for tally in tallies)
    if discarded <= limit * tried:
        return
    # The binomial likelihood ratio, which unlike sqrt(n) errors also holds for a few events.
    outcomes = ((discarded, limit), (tried - discarded, 1 - limit))
    log_ratio = sum(n * math.log(n / (tried * chance)) for n, chance in outcomes if n)
    if 2 * log_ratio > significance**2:
        raise JetquenchError(
            f"JEWEL discarded {discarded:,} of {tried:,} events ({discarded / tried:.1%}) {where}, "
            f"which biases the sample. {advice}To accept that, raise max_discarded from {limit:g}."
        )
