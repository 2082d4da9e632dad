"""`jetquench train`: the search, the training and the scores, from exported sequences alone."""

from collections.abc import Sequence
from pathlib import Path

import pyarrow.parquet as pq

from ..core.config_file import Overrides, expand, overridden, read_yaml
from ..core.errors import InputError
from ..core.files import file_digest
from ..core.formats import is_url
from ..core.learning import Learning
from ..core.physics import Level
from ..core.settings import Settings
from ..core.tables import read_stamp
from .cluster_choice import Cluster
from .pipeline import Outcome
from .runner import Runner
from .stages import train as stage
from .stages.analysis import Analysis
from .stages.search import search
from .stages.select import Sequences
from .tasks import Stored


def train(
    sequences: Sequence[str], output: Path, config: Path | None = None,
    overrides: Overrides = (), cluster: str = "local", workers: int | None = None,
) -> Outcome:  # fmt: skip
    of_a_run = Settings.model_fields.keys() - Learning.model_fields.keys()
    given = {
        key: value
        for key, value in (read_yaml(config) if config else {}).items()
        if key not in of_a_run
    }
    learning = Learning.checked(overridden(given, overrides), str(config or ""))
    selected, folds = _exported(sequences)
    if "folds" in learning.training.model_fields_set and learning.training.folds != folds:
        raise InputError(f"training.folds: these sequences were exported in {folds} folds")
    learning = learning.changed(training=learning.training.changed(folds=folds))

    base = config.absolute().parent if config else Path.cwd()
    runner = Runner(output.absolute(), Cluster(cluster, workers, base))
    analysis = Analysis(Settings.model_construct(samples={}, **dict(learning)), base, runner)
    models = stage.named_models(analysis)
    with runner.locked("train"):
        searched = search(analysis, selected)
        metrics = stage.metrics_of(stage.train(analysis, selected, models, searched))
        stage.write_metrics(analysis, "train metrics", metrics | {"search": searched})
        runner.remove_unvisited()
    return Outcome(runner.output, metrics=metrics, tasks_run=runner.tasks_run)


def _exported(entries: Sequence[str]) -> tuple[dict[Level, Sequences], int]:
    paths: set[Path] = set()
    for entry in entries:
        if is_url(entry):
            raise InputError(f"{entry}: the sequences must be local files")
        folder = Path(entry, "sequences") if Path(entry, "sequences").is_dir() else Path(entry)
        found = (
            folder.rglob("*.parquet") if folder.is_dir() else map(Path, expand([entry], Path.cwd()))
        )
        if not (files := {path.resolve() for path in found}):
            raise InputError(f"{entry}: holds no parquet file")
        paths |= files
    selected: dict[Level, Sequences] = {}
    folds = set()
    for digest, path in {file_digest(path): path for path in sorted(paths)}.items():
        stamp = read_stamp(path, "sequences")
        folds.add(stamp["folds"])
        first = pq.ParquetFile(path).read(["label", "replica"])[:1].to_pylist()
        sequences = selected.setdefault(stamp["level"], Sequences([], [], {}))
        sequences.training.extend(Stored(path, digest) for jet in first if jet["label"] is not None)
        sequences.reported.extend(Stored(path, digest) for jet in first if jet["replica"] == 0)
    if len(folds) > 1:
        raise InputError(f"{entries[0]}: these files were exported in different numbers of folds")
    if not all(sequences.training and sequences.reported for sequences in selected.values()):
        raise InputError(f"{entries[0]}: no labelled jets, or none of replica 0")
    return dict(sorted(selected.items())), folds.pop()
