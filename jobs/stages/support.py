"""Telling the user for which jets a model has no results, and what would mend that."""

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING, TypedDict

if TYPE_CHECKING:
    import awkward as ak

    from ...models.metadata import ModelMetadata

NOTABLE_SHARE = 0.02


class Support(TypedDict):
    """Counts the jets of the classification set, or those given to `predict`."""

    jets: int
    ranges: dict[str, tuple[float, float]]
    outside: dict[str, int]  # By the variable that is out of range.
    has_reference: bool


def support_of(jets: "ak.Array", model: "ModelMetadata") -> Support:
    from ...models.support import outside

    counts = {name: int(rows.sum()) for name, rows in outside(jets, model.training_range).items()}
    return Support(
        jets=len(jets),
        ranges=model.training_range,
        outside=counts,
        has_reference=model.vacuum is not None,
    )


def added_up(parts: Sequence[Support]) -> Support:
    outside: Counter[str] = Counter()
    for part in parts:
        outside.update(part["outside"])
    return parts[0] | {"jets": sum(part["jets"] for part in parts), "outside": dict(outside)}


def what_to_generate(support: Support, model: str) -> str:
    """Return a note, or nothing if all but a few jets have their results."""
    parts, limit = [], NOTABLE_SHARE * support["jets"]
    low, high = support["ranges"]["pt"]
    if (count := support["outside"].get("pt", 0)) > limit:
        span = f"support jets from {low:.0f} to {high:.0f} GeV"
        span = span if low < high else "have too narrow a spectrum of the tag"
        parts.append(
            f"{count:,} for their pT, as the samples {span}. Generate tags from 0.8 "
            "times the lowest jet pT that you need to 1.6 times the highest; 'generate jewel "
            "--wide' covers jets of 100 to 250 GeV"
        )
    low, high = support["ranges"]["rho"]
    if (count := support["outside"].get("rho", 0)) > limit:
        parts.append(
            f"{count:,} for their rho, as the samples support {max(low, 0):.0f} to {high:.0f} GeV. "
            "Embed them in a background that has every centrality; 'generate angantyr "
            "--centrality' makes one"
        )
    if parts:
        return (
            f"{model} gives some of {support['jets']:,} jets only a score, and null for the other "
            f"results: {'; and '.join(parts)}"
        )
    if not support["has_reference"]:
        return f"{model} gives no vacuum_p, as it has too few unquenched jets to compare with"
    return ""
