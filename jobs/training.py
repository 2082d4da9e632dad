"""`jetquench train`: the search, the training and the scores, from exported sequences alone."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq

from ..core.arrays import numbers
from ..core.config_file import Overrides, expand, overridden, read_yaml
from ..core.errors import InputError
from ..core.files import file_digest
from ..core.input_files import is_url
from ..core.learning import Learning
from ..core.settings import Settings
from ..core.tables import read_metadata, read_table
from .engine.console import say
from .engine.executors import Cluster
from .engine.showing import refuse_foreign
from .engine.task import File
from .output_folder import show_results, working_in
from .pipeline import Outcome, check, stages, walk
from .stages.analysis import Analysis
from .stages.audit import METRICS, write_metrics
from .stages.score import Preparation, preparation
from .stages.search import search
from .stages.select import Selected, Sequences, select
from .stages.train import train as train_stage


def train(
    sequences: Sequence[str],
    output: Path,
    config: Path | None = None,
    overrides: Overrides = (),
    cluster: str = "local",
    workers: int | None = None,
) -> Outcome:
    of_a_run = Settings.model_fields.keys() - Learning.model_fields.keys()
    given = {k: v for k, v in (read_yaml(config) if config else {}).items() if k not in of_a_run}
    learning = Learning.checked(overridden(given, overrides), str(config or ""))
    selected, folds = _exported(sequences)
    if "folds" in learning.training.model_fields_set and learning.training.folds != folds:
        raise InputError(f"training.folds: these sequences were exported in {folds} folds")
    learning = learning.changed(training=learning.training.changed(folds=folds))

    paths = [file.path for sequences in selected.values() for file in sequences.reported]
    if "particles" in learning.models and not all(map(_has_excess, paths)):
        say("Note: these sequences are from before version 0.3, so `particles` sees no excess")
        learning = learning.changed(particles=learning.particles.changed(excess=False))

    base, output = config.absolute().parent if config else Path.cwd(), output.absolute()
    asked = stages(first="search", last="train")
    with working_in(output, "train", Cluster(cluster, workers, base)) as runner:
        analysis = Analysis(Settings.model_construct(samples={}, **dict(learning)), base, runner)
        analysis.give(select, selected)
        analysis.give(preparation, Preparation())
        check(analysis, asked)
        refuse_foreign(runner.store, [METRICS])
        walk(analysis, asked)
        metrics: dict[Any, Any] = analysis.result(train_stage)
        write_metrics(analysis, metrics | {"search": analysis.result(search)})
        show_results(runner, [stage.name for stage in asked], inputs=())
    return Outcome(output, metrics=metrics, tasks_run=runner.tasks_run)


def _has_excess(path: Path) -> bool:
    return "excess" in pq.read_schema(path).names


def _exported(entries: Sequence[str]) -> tuple[Selected, int]:
    """Return the files by level, and the number of folds that they were exported in."""
    paths = {path.resolve() for entry in entries for path in _parquet_files(entry)}
    selected: Selected = {}
    folds = set()
    for digest, path in {file_digest(path): path for path in sorted(paths)}.items():
        metadata = read_metadata(path, "sequences")
        folds.add(metadata["folds"])
        jets = read_table(path, "sequences", ["label", "replica"])
        sequences = selected.setdefault(metadata["level"], Sequences())
        if (numbers(jets.label) >= 0).any():
            sequences.training.append(File(path, digest))
        if (numbers(jets.replica) == 0).any():
            sequences.reported.append(File(path, digest))
    if len(folds) > 1:
        raise InputError(f"{entries[0]}: these files were exported in different numbers of folds")
    if not all(sequences.training and sequences.reported for sequences in selected.values()):
        raise InputError(f"{entries[0]}: no labelled jets, or none of replica 0")
    return dict(sorted(selected.items())), folds.pop()


def _parquet_files(entry: str) -> list[Path]:
    if is_url(entry):
        raise InputError(f"{entry}: the sequences must be local files")
    folder = Path(entry, "sequences") if Path(entry, "sequences").is_dir() else Path(entry)
    if not folder.is_dir():
        return list(map(Path, expand([entry], Path.cwd())))
    if not (files := list(folder.rglob("*.parquet"))):
        raise InputError(f"{entry}: holds no parquet file")
    return files
