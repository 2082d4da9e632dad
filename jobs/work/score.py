"""Scoring jets: a run's own, each by the network that never saw it, and new ones by all folds."""

from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import torch

from ...core.errors import InputError
from ...core.learning import Design
from ...core.physics import Level
from ...core.plugins import Plugin, blaming
from ...core.schema import MEDIUM
from ...core.tables import stamped, table_writer, with_columns, write_table
from ...models import metrics, networks
from ...models.card import Card
from ...models.data import INPUTS, Jets
from ...models.quenching import Scale
from ..tasks import Output

RANGES = ("pt", "eta", "rho")  # Of the training jets, stored to warn about others.
PREDICTED = [
    "source", "event", "jet", "weight", "pt", "eta", "phi", "mass", "rho", "photon_pt",
    "classification",
]  # fmt: skip


def score(
    output: Output, files: list[Path], design: Design, plugin: Plugin | None,
    weights: list[Path], level: Level, name: str, card: Path | None,
) -> dict[str, Any]:  # fmt: skip
    """Returns the metrics. Without a `card`, it sets the class boundaries and writes one."""
    torch.set_num_threads(1)
    by_fold = networks.load_folds(weights, design, plugin)
    stored = Jets.read(files, networks.inputs_of(by_fold[0]))
    # Rounding depends on a jet's place in its batch, so the order must not depend on the files.
    order = stored.canonical_order()
    jets, scores, quenching = stored.take(order), np.empty(len(stored)), np.empty(len(stored))
    folds = [np.flatnonzero(jets["fold"] == fold) for fold in range(len(by_fold))]
    for rows, network in zip(folds, by_fold, strict=True):
        with blaming(plugin):
            scores[rows] = networks.scores(network, jets.take(rows))

    learning = jets["learning"] & (jets["label"] >= 0)
    if card:
        model = Card.read(card)
    else:
        model = Card(
            name, level, design.model_dump(mode="json"), plugin.digest if plugin else None,
            inputs={n: INPUTS[n] for n in jets.inputs},
            training_range={n: _range(jets[n][learning]) for n in RANGES},
            quenching=[_scale(jets, scores, fold) for fold in range(len(by_fold))],
        )  # fmt: skip
        model.write(output.path("models", level, name, "model.json"))
    for rows, scale in zip(folds, model.quenching, strict=True):
        quenching[rows] = scale(scores[rows])

    back = np.argsort(order)
    table = with_columns(
        stored.table.drop_columns("replica"), {"score": scores[back], "quenching": quenching[back]}
    )
    _write_by_file(output.path("scores", level, f"{name}.parquet"), table, files, model)
    label, weight, pt, fold = (jets[n][learning] for n in ("label", "weight", "pt", "fold"))
    return metrics.summary(scores[learning], label.astype(int), weight, pt, fold)


def predict(
    output: Output, files: list[Path], design: Design, plugin: Plugin | None,
    weights: list[Path], card: Path, notes: list[str],
) -> dict[str, int]:  # fmt: skip
    """Returns how many jets lie outside the training range, by variable."""
    model, by_fold = Card.read(card), networks.load_folds(weights, design, plugin)
    outside: Counter[str] = Counter()
    tables = []
    for file in files:
        jets = Jets.read([file], model.inputs)
        with blaming(plugin):
            scores = [networks.scores(network, jets) for network in by_fold]
        quenching = [scale(s) for scale, s in zip(model.quenching, scores, strict=True)]
        beyond = {
            n: (jets[n] < low) | (jets[n] > high) for n, (low, high) in model.training_range.items()
        }
        outside += Counter({name: int(rows.sum()) for name, rows in beyond.items()})
        columns = {
            "score": np.mean(scores, axis=0),
            "quenching": np.mean(quenching, axis=0),
            "in_range": ~np.any(list(beyond.values()), axis=0),
        }
        tables.append(with_columns(jets.table.select(PREDICTED), columns))
    stamp = {"level": model.level, "model": model.model, "notes": notes, "outside": outside}
    write_table(output.path("scores.parquet"), pa.concat_tables(tables), "scores", **stamp)
    return dict(outside)


def _range(values: np.ndarray) -> tuple[float, float]:
    return float(values.min()), float(values.max())


def _scale(jets: Jets, scores: np.ndarray, fold: int) -> Scale:
    rows = jets["classification"] & (jets["label"] == MEDIUM) & (jets["fold"] == fold)
    if not jets["weight"][rows].sum() > 0:
        raise InputError(f"Too few jets: fold {fold} has no medium jet in the classification set")
    return Scale.of(scores[rows], jets["weight"][rows])


def _write_by_file(path: Path, table: pa.Table, files: list[Path], model: Card) -> None:
    """A row group for each file of sequences, which is how `observe` pairs them."""
    schema = stamped(table.schema, "scores", level=model.level, model=model.model)
    with table_writer(path, schema) as writer:
        for file in files:
            count = pq.read_metadata(file).num_rows
            writer.write_table(table[:count], row_group_size=count)
            table = table[count:]
