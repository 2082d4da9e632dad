"""`jetquench predict`: new events, through a finished run's own reconstruction and networks."""

import os
import shutil
import tempfile
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from ..core.config_file import Overrides, expand, flattened, overridden, resolve
from ..core.errors import InputError
from ..core.files import atomic, with_folder
from ..core.physics import Embedding, Level
from ..core.reading import ReadingOptions
from ..core.settings import Sample
from ..core.tables import read_metadata, transform_tables
from ..core.tags import TERMS
from .engine.executors import Cluster
from .engine.runner import Runner
from .finished_run import FinishedRun
from .output_folder import working_in
from .stages.analysis import Analysis
from .stages.calibrate import correction
from .stages.inputs import read_inputs
from .stages.predict import predict_jets
from .stages.reconstruct import reconstruct
from .stages.select import select
from .stages.simulate import background_library, choose_detector, stored_card
from .stages.support import what_to_generate

PathLike = str | os.PathLike[str]
SAMPLE = "input"
SMALL_INPUT_BYTES = 2e6  # So little is scored before workers could start.
QUARK_JETS = (
    "the model was trained on jets opposite a {tag}, which are mostly quark jets; gluon jets can "
    "pass for quenched"
)


def predict(
    run: PathLike,
    files: PathLike | Sequence[PathLike],
    output: PathLike | None = None,
    *,
    level: str | None = None,
    model: str | None = None,
    weight: str | None = None,
    layout: str | Mapping[str, Any] | None = None,
    data: str | None = None,
    columns: Sequence[str] | None = None,
    cluster: str = "local",
    workers: int | None = None,
    overrides: Overrides = (),
    skip_broken: bool = False,
) -> pa.Table:
    """Score new events with a finished run, as `jetquench predict` does.

    Args:
        run: The run's output folder.
        files: The events: paths, patterns, URLs, or text files that list them.
        output: A parquet file to write the result to as well.
        level: `gen` or `reco`. By default it is `reco`, where that is possible.
        model: One of the run's models. By default it is the first.
        weight: The name of the event weight to take in place of the nominal one.
        layout: A preset's name, such as `hiforest`, or a map of an ntuple's trees and branches.
        data: `AA` or `pp`, for real collisions. They are never simulated, and `AA` is not embedded.
        columns: Return only these, which saves memory. The output file always has them all.
        cluster, workers, overrides, skip_broken: As for `run`. Local files of under 2 MB in all are
            scored in this process, unless `workers` is given.

    Returns:
        A pyarrow table with a row for each jet: its `score`, its `vacuum_p` and its other results.
    """
    entries = [files] if isinstance(files, str | os.PathLike) else files
    paths = expand([os.fspath(entry) for entry in entries], Path.cwd())
    # A sample's own settings for reading, such as `statuses`, apply to the new events.
    changes = overridden(
        {"weight": weight, "data": data} | ({"layout": layout} if layout else {}), overrides
    )
    own = {
        key: changes.pop(key)
        for key in [*ReadingOptions.model_fields, "data", "corrections"]
        if key in changes
    }
    sample = Sample.checked(own | {"files": paths, "jets": "all", "embedding": "none"}, "--set")
    if sample.corrections:  # Its path starts from here, and the run's from its own folder.
        sample = sample.changed(
            corrections=sample.corrections.changed(
                file=resolve(sample.corrections.file, Path.cwd())
            )
        )
    target = _checked_target(Path(output).absolute()) if output else None
    finished = FinishedRun.open(Path(run).absolute(), dict(flattened(changes)))
    model, levels = finished.results.choose(level, model)[1], finished.provenance["levels"]
    if cluster == "local" and workers is None and _are_small(paths):
        cluster = "serial"
    # The work is done beside the output, which a batch system's workers can reach.
    is_local = cluster in ("local", "serial")
    beside = with_folder(target).parent if target else None if is_local else Path.cwd()
    with (
        tempfile.TemporaryDirectory(prefix=".jetquench-", dir=beside) as folder,
        working_in(
            Path(folder), "predict", Cluster(cluster, workers, finished.base), skip_broken
        ) as runner,
    ):
        wanted = [level] if level else levels if len(levels) == 1 else None
        scores = _score(_analysis_of(finished, sample, wanted, runner), finished, model)
        if target:
            with atomic(target) as temporary:
                shutil.move(scores, temporary)
        with pq.ParquetFile(target or scores) as file:
            if unknown := set(columns or ()) - set(file.schema_arrow.names):
                raise InputError(f"The scores have no column '{min(unknown)}'")
            return file.read(columns)


def _are_small(paths: Sequence[str]) -> bool:
    are_files = all(Path(path).is_file() for path in paths)
    return are_files and sum(map(os.path.getsize, paths)) < SMALL_INPUT_BYTES


def _checked_target(path: Path) -> Path:
    """The output may replace an earlier prediction, but nothing else."""
    if path.exists():
        try:
            is_prediction = "notes" in read_metadata(path, "scores")
        except InputError:
            is_prediction = False
        if not is_prediction and (path.is_dir() or path.stat().st_size):
            raise InputError(f"{path}: exists, and is not an earlier prediction; name another file")
    if not os.access(next(filter(Path.exists, path.parents)), os.W_OK):
        raise InputError(f"{path}: cannot write there")
    return path


def _analysis_of(
    run: FinishedRun, sample: Sample, levels: list[str] | None, runner: Runner
) -> Analysis:
    """Set up the run's own stages for the new events, with what the run stored."""
    background = run.settings.background.changed(files=[], angantyr=None)
    measurement = run.settings.measurement.changed(unfold=False)
    settings = run.settings.changed(
        samples={SAMPLE: sample}, background=background, levels=levels, measurement=measurement
    )
    analysis = Analysis(settings, run.base, runner)
    embedding = _embedding(analysis, run)
    samples = {SAMPLE: sample.changed(embedding=embedding)}
    analysis = analysis.variant("", [read_inputs], samples=samples, embedding=embedding)
    analysis.give(background_library, None if embedding == "none" else run.library)
    analysis.give(stored_card, (run.provenance["delphes"] or {}).get("card"))
    analysis.give(correction, run.correction)
    detector = analysis.result(choose_detector)
    stored = run.provenance["delphes"]
    if detector.delphes and stored and detector.delphes.digest != stored["digest"]:
        runner.note(f"{detector.delphes.executable} is another build of Delphes than the run's")
    elif detector.delphes and not stored:
        runner.note(
            "the run's files came from another Delphes, whose card may differ from this one"
        )
    analysis.give(choose_detector, replace(detector, levels=detector.levels[-1:]))
    analysis.give(reconstruct, reconstruct(analysis, match=False))
    return analysis


def _embedding(analysis: Analysis, run: FinishedRun) -> Embedding:
    sources = analysis.result(read_inputs)
    for cause in analysis.runner.skipped.values():
        analysis.runner.note(f"left out: {cause}")
    has_own = {source.contents["holds_background"] for source in sources}
    if len(has_own) > 1:
        raise InputError(
            "Some of the files hold a heavy-ion background and some do not; score them apart"
        )
    # pp data that holds a background is refused later.
    is_pp = analysis.settings.samples[SAMPLE].data == "pp"
    if (has_own.pop() and not is_pp) or not run.settings.embeddings:
        return "none"
    embedding = min(run.settings.embeddings)
    if embedding == "before_detector" and any(source.has_passed_detector for source in sources):
        raise InputError(f"{run.folder}: embeds before the detector, so it needs generator files")
    analysis.runner.note("the events hold no background, so they are embedded in the run's")
    return embedding


def _score(analysis: Analysis, run: FinishedRun, model: str) -> Path:
    level: Level = analysis.result(choose_detector).levels[0]
    files, runner = analysis.settings.samples[SAMPLE].files, analysis.runner
    if not (selected := analysis.result(select)[level].reported):
        named = files[0] if len(files) == 1 else "these files"
        raise InputError(f"No jet of {named} passes the run's selection")
    networks, metadata = run.model(model, level)
    tag = analysis.settings.tag
    caveat = QUARK_JETS.format(tag=TERMS[tag].word) if tag in ("photon", "z") else ""
    notes = list(filter(None, [caveat, *runner.notes]))
    parts, support = predict_jets(analysis, selected, networks, metadata)
    runner.note("; ".join(filter(None, [f"scored with {model} at {level}", caveat])))
    if advice := what_to_generate(support, model):
        runner.note(advice)
    if outside := {name: count for name, count in support["outside"].items() if count}:
        counts = ", ".join(f"{count:,} in {name}" for name, count in outside.items())
        warnings.warn(
            f"Jets outside the training range: {counts}. See the column in_range.", stacklevel=3
        )
    path = runner.store.scratch / "scores.parquet"
    said = {"level": level, "model": model, "notes": notes, "outside": outside}
    transform_tables([part.path for part in parts], lambda jets: jets, path, "scores", **said)
    return path
