"""A measurement's results as tables, and those as CSV."""

import csv
import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..core.labels import Label, percent_range
from ..core.systematics import by_source

Numbers = Sequence[float | None]
Entry = Mapping[str, Any]
EMPTY = "the bin is empty, in the data or in the simulation"


@dataclass(frozen=True)
class Table:
    name: str  # With `sample`, it is unique.
    sample: str
    description: str
    axes: dict[str, list[tuple[float, float]]]  # By label: the two ends of each row's bin.
    quantity: str
    values: Numbers
    errors: dict[str, Numbers]  # By source. The statistical one is `stat`.
    centrality: str = ""
    lower_bounds: Numbers = ()
    covariance: Sequence[Numbers] | None = None  # The statistical one.
    problems: Sequence[str | None] = ()


def fraction_tables(sample: str, model: str, entries: Sequence[Entry]) -> Iterator[Table]:
    def table(
        name: str, rows: Sequence[Entry], axes: dict[str, Any], centrality: str = ""
    ) -> Table:
        sources = dict.fromkeys(name for row in rows for name in row.get("systematics", {}))
        shifts = {s: [row.get("systematics", {}).get(s) for row in rows] for s in sources}
        errors = {"stat": [row["error"] for row in rows], **_by_source(shifts)}
        if any(row["model_error"] is not None for row in rows):
            errors["model"] = [row["model_error"] for row in rows]
        return Table(
            name=name,
            sample=sample,
            description=(
                f"The quenched fraction of the selected jets, from a template fit to the score of "
                f"the model {model}. It is not held to lie between 0 and 1. The lower bound needs "
                "no model of the medium. The selection is at detector level."
            ),
            axes=axes,
            quantity="Quenched fraction",
            values=[row["value"] for row in rows],
            errors=errors,
            centrality=centrality,
            lower_bounds=[row["lower_bound"] for row in rows],
            problems=[row["problem"] for row in rows],
        )

    ranges = [entry["centrality"] for entry in entries]
    yield table(f"fraction_{model}", entries, {"Centrality [%]": ranges} if ranges[0] else {})
    for entry in entries:
        axes = {"Jet $p_T$ [GeV]": [row["pt"] for row in entry["by_pt"]]}
        name = f"fraction_{model}_by_pt{_suffix(entry)}"
        yield table(name, entry["by_pt"], axes, _centrality(entry))


def distribution_tables(sample: str, name: str, label: Label, entry: Entry) -> Iterator[Table]:
    """Give an unfolded distribution in one bin of centrality, and its ratio if it has one."""
    bins = list(itertools.product(*map(itertools.pairwise, entry["edges"])))
    labels = [label.axis, label.second_axis][: len(entry["edges"])]
    versions = {"": (entry, label.density, "")}
    if divided := entry.get("ratio"):
        over = divided["reference"]
        versions["_ratio"] = (divided, f"Ratio to {over}", f", over that of {over}")
    for suffix, (own, quantity, remark) in versions.items():
        if own["problem"]:
            continue
        yield Table(
            name=f"{name}{suffix}{_suffix(entry)}",
            sample=sample,
            description=f"The distribution of {label.axis} per jet, at particle level{remark}.",
            axes={text: [ends[axis] for ends in bins] for axis, text in enumerate(labels)},
            quantity=quantity,
            values=own["values"],
            errors={"stat": own["errors"], **_by_source(own["systematics"])},
            centrality=_centrality(entry),
            covariance=own["covariance"],
            problems=[EMPTY if value is None else None for value in own["values"]],
        )


def write_csv(table: Table, stem: Path) -> None:
    """A number that is not known leaves its cell empty, and the last column says why."""
    columns: dict[str, Sequence[Any]] = {}
    for prefix, bins in zip(("", "second_"), table.axes.values(), strict=False):
        columns[f"{prefix}low"], columns[f"{prefix}high"] = zip(*bins, strict=True)
    columns |= {"value": table.values, **table.errors}
    columns |= {"lower_bound": table.lower_bounds} if table.lower_bounds else {}
    rows = zip(*columns.values(), table.problems, strict=True)
    _write_rows(stem.with_name(f"{stem.name}.csv"), [[*columns, "problem"], *rows])
    if table.covariance:
        _write_rows(stem.with_name(f"{stem.name}_covariance.csv"), table.covariance)


def _write_rows(path: Path, rows: Sequence[Sequence[Any]]) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(rows)


def _by_source(shifts: Mapping[str, Numbers]) -> dict[str, Numbers]:
    return {
        source: [None if np.isnan(error) else error for error in errors.tolist()]
        for source, errors in by_source(shifts).items()
    }


def _centrality(entry: Entry) -> str:
    return percent_range(entry["centrality"]) if entry["centrality"] else ""


def _suffix(entry: Entry) -> str:
    return "_{:g}-{:g}".format(*entry["centrality"]) if entry["centrality"] else ""
