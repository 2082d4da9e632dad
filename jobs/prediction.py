"""`jetquench predict`: new events, through a finished run's own reconstruction and networks."""

import os
import tempfile
import warnings
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from ..core.config_file import Overrides, expand, overridden
from ..core.errors import InputError
from ..core.files import atomic, file_digest, fresh, read_json
from ..core.physics import LEVELS
from ..core.plugins import Plugin
from ..core.settings import Sample, Settings
from ..core.tables import read_stamp
from .cluster_choice import Cluster
from .pipeline import STAGES
from .runner import PROVENANCE, Runner
from .stages.analysis import Analysis
from .stages.inputs import read_inputs
from .stages.reconstruct import reconstruct
from .stages.select import select
from .stages.simulate import Library, simulate
from .stages.train import design_of
from .tasks import Stored, Task

SAMPLE = "input"
QUARK_JETS = (
    "the model was trained on jets opposite a photon, which are mostly quark jets; gluon jets can "
    "pass for quenched"
)


def predict(
    run: str | os.PathLike[str], files: str | os.PathLike[str] | Sequence[str | os.PathLike[str]],
    output: str | os.PathLike[str] | None = None, *,
    level: str | None = None, model: str | None = None, weight: str | None = None,
    cluster: str = "local", workers: int | None = None, overrides: Overrides = (),
    skip_broken: bool = False,
) -> pa.Table:  # fmt: skip
    """A row for each jet, with the folds' mean `score` and `quenching`. Written to `output` too."""
    run = Path(run).absolute()
    entries = [files] if isinstance(files, str | os.PathLike) else files
    paths = expand([os.fspath(entry) for entry in entries], Path.cwd())
    sample = Sample(files=paths, weight=weight, jets="all")
    target = _target(Path(output).absolute()) if output else None
    if not (run / PROVENANCE).is_file() or not (run / "models").is_dir():
        raise InputError(f"{run}: not the output folder of a finished run")
    provenance = read_json(run / PROVENANCE, "provenance")
    if provenance["until"] in STAGES[: STAGES.index("train")]:
        raise InputError(f"{run}: its last run stopped at {provenance['until']}; finish it first")
    settings = Settings.checked(
        overridden(provenance["settings"], overrides), str(run / PROVENANCE)
    )
    model = model or settings.models[0]
    for what, asked, there in (
        ("model", model, settings.models),
        ("level", level, provenance["levels"]),
    ):
        if asked and asked not in there:
            raise InputError(f"{run}: has no {what} '{asked}'; it has {', '.join(there)}")

    base = Path(provenance["base"])
    # Beside the output, which a batch system's workers can reach.
    beside = fresh(target).parent if target else None if cluster == "local" else Path.cwd()
    with tempfile.TemporaryDirectory(prefix=".jetquench-", dir=beside) as folder:
        runner = Runner(Path(folder), Cluster(cluster, workers, base), skip_broken)
        with runner.locked("run"):
            analysis = Analysis(settings, base, runner)
            scores = _predict(analysis, run, provenance, sample, level, model)
            table = pq.read_table(scores)
            if target:
                with atomic(target) as temporary:
                    scores.replace(temporary)
    return table


def _target(path: Path) -> Path:
    """It may replace an earlier prediction, but nothing else."""
    if path.exists():
        try:
            predicted = "notes" in read_stamp(path, "scores")
        except InputError:
            predicted = False
        if not predicted and (path.is_dir() or path.stat().st_size):
            raise InputError(f"{path}: exists, and is not an earlier prediction; name another file")
    if not os.access(next(filter(Path.exists, path.parents)), os.W_OK):
        raise InputError(f"{path}: cannot write there")
    return path


def _predict(
    analysis: Analysis, run: Path, provenance: dict[str, Any],
    sample: Sample, level: str | None, model: str
) -> Path:  # fmt: skip
    settings, runner = analysis.settings, analysis.runner
    samples = {SAMPLE: sample}
    sources = read_inputs(analysis.within("", samples=samples, embedding="none"))
    for cause in runner.skipped.values():
        runner.note(f"left out: {cause}")
    has_own = {source.found["holds_background"] for source in sources}
    if len(has_own) > 1:
        raise InputError(
            "Some of the files hold a heavy-ion background and some do not; score them apart"
        )
    embedding = "none" if has_own.pop() else settings.embedding_mode
    library = None
    if embedding != "none":
        levels = [at for at in LEVELS if (run / "background" / f"{at}.counts").exists()]
        library = Library(Stored(run / "background", "the run's"), levels)
        runner.note("the events hold no background, so they are embedded in the run's")
    if embedding == "before_detector" and any(source.is_delphes for source in sources):
        raise InputError(f"{run}: embeds before the detector, so it needs generator files")

    wanted = [level] if level else provenance["levels"] if len(provenance["levels"]) == 1 else None
    analysis = analysis.within("", samples=samples, embedding=embedding, levels=wanted)
    simulated = simulate(analysis, sources, library, (provenance["delphes"] or {}).get("card"))
    at = simulated.levels[-1]
    chunks = reconstruct(analysis, replace(simulated, levels=[at]), match=False)
    correction = run / "calibration/jet_energy_scale.json"
    selected = select(analysis, chunks, _stored(correction) if correction.exists() else None)
    if not selected[at].reported:
        named = sample.files[0] if len(sample.files) == 1 else "these files"
        raise InputError(f"No jet of {named} passes the run's selection")

    folder = run / "models" / at / model
    card, plugin = read_json(folder / "model.json", "model"), None
    if model in settings.custom_models:
        plugin = Plugin.named(settings.custom_models[model].network, analysis.base)
        if plugin.digest != card["network"]:
            raise InputError(f"{plugin.path}: has changed since {run} was trained with it")
    arguments = {
        "files": selected[at].reported,
        "design": design_of(analysis, model, at, {}).changed(**card["settings"]),
        "plugin": plugin,
        "weights": [
            _stored(folder / f"fold{fold}.safetensors") for fold in range(len(card["quenching"]))
        ],
        "card": _stored(folder / "model.json"),
        "notes": [QUARK_JETS, *runner.notes],
    }
    [done] = analysis.do("predict", [Task(model, "score.predict", "scores", arguments)])
    runner.note(f"scored with {model} at {at}; {QUARK_JETS}")
    if outside := done.result:
        counts = ", ".join(f"{count:,} in {name}" for name, count in outside.items())
        warnings.warn(
            f"Jets outside the training range: {counts}. See the column in_range.", stacklevel=3
        )
    return Path(done.file().path)


def _stored(path: Path) -> Stored:
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    return Stored(path, file_digest(path))
