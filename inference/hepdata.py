"""Tables as a HEPData record: `submission.yaml`, with a file for each table beside it."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from ..core.labels import Conditions
from ..core.roles import SampleFacts
from .fractions import CONFIDENCE
from .tables import Table

MAX_NAME = 64  # HEPData's limit.
NOT_KNOWN = "-"


def write_record(
    folder: Path,
    tables: Sequence[Table],
    conditions: Conditions,
    samples: Mapping[str, SampleFacts],
) -> None:
    documents: list[dict[str, Any]] = [
        {"comment": "Jet quenching, jet by jet, measured with jetquench (after arXiv:2511.04005)."}
    ]
    for table in tables:
        system = "pp" if samples[table.sample].is_pp else conditions.collision.system
        qualifiers = {
            "Sample": f"{table.sample} ({samples[table.sample].kind.lower()})",
            "System": system,
            "SQRT(S)/NUCLEON": conditions.energy,
            "Centrality": table.centrality,
            "Jets": conditions.algorithm,
            "Selection": conditions.cuts("classification"),
        }
        listed = [{"name": name, "value": value} for name, value in qualifiers.items() if value]
        for title, description, content in _with_covariance(table, listed):
            number = len(documents)
            _dump([content], folder / f"table_{number}.yaml")
            documents.append(
                {
                    "name": f"{number} {title} {table.sample}"[:MAX_NAME],
                    "description": description,
                    "keywords": [
                        {"name": "cmenergies", "values": [conditions.collision.energy]},
                        {"name": "phrases", "values": ["Jet quenching", "Jet substructure"]},
                    ],
                    "data_file": f"table_{number}.yaml",
                }
            )
    _dump(documents, folder / "submission.yaml")


def _with_covariance(
    table: Table, qualifiers: list[Any]
) -> Iterator[tuple[str, str, dict[str, Any]]]:
    def variable(name: str, values: list[dict[str, Any]]) -> dict[str, Any]:
        return {"header": {"name": name}, "qualifiers": qualifiers, "values": values}

    values = [
        _value(own, {s: e[row] for s, e in table.errors.items()})
        for row, own in enumerate(table.values)
    ]
    bounds = list(map(_value, table.lower_bounds))
    beside = [variable(f"Lower bound, {CONFIDENCE:.0%} CL", bounds)] if bounds else []
    yield (
        table.name,
        table.description,
        {
            "independent_variables": [_axis(name, bins) for name, bins in table.axes.items()],
            "dependent_variables": [variable(table.quantity, values), *beside],
        },
    )
    if table.covariance:
        pairs = list(itertools.product(range(len(values)), repeat=2))
        cells = [_value(table.covariance[row][column]) for row, column in pairs]
        yield (
            f"{table.name} covariance",
            f"Statistical covariance. {table.description}",
            {
                "independent_variables": [
                    _axis(f"{name} ({side})", [bins[pair[index]] for pair in pairs])
                    for index, side in enumerate(("row", "column"))
                    for name, bins in table.axes.items()
                ],
                "dependent_variables": [variable("Covariance", cells)],
            },
        )


def _axis(name: str, bins: Sequence[tuple[float, float]]) -> dict[str, Any]:
    ends = [{"low": _rounded(low), "high": _rounded(high)} for low, high in bins]
    return {"header": {"name": name}, "values": ends}


def _value(value: float | None, errors: Mapping[str, float | None] | None = None) -> dict[str, Any]:
    if value is None:
        return {"value": NOT_KNOWN}
    listed = [
        {
            "label": source if source in ("stat", "model") else f"sys,{source}",
            "symerror": _rounded(error),
        }
        for source, error in (errors or {}).items()
        if error is not None
    ]
    # HEPData refuses errors that are all zero.
    return {"value": _rounded(value)} | ({"errors": listed} if any((errors or {}).values()) else {})


def _rounded(value: float) -> float:
    return float(f"{value:.6g}")


def _dump(documents: Sequence[Any], path: Path) -> None:
    writer = YAML(typ="safe")
    # HEPData reads YAML 1.1, in which 1e-05 is text unless it is written as 1.0e-05.
    writer.version = (1, 1)
    writer.representer.ignore_aliases = lambda data: True
    writer.dump_all(documents, path)
