"""The list of stages, and a run through them from an `analysis.yaml` to the report."""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..core.config_file import Overrides, overridden, read_yaml, resolve
from ..core.errors import InputError, JetquenchError
from ..core.input_files import is_url
from ..core.settings import Settings
from .engine.executors import Cluster
from .engine.runner import Unfinished
from .engine.showing import hides_nothing, refuse_foreign
from .engine.store import Store
from .output_folder import opened, show_results, working_in
from .provenance import PROVENANCE, write_provenance
from .stages.analysis import Analysis
from .stages.audit import METRICS, audit, with_fractions
from .stages.calibrate import calibrate
from .stages.inputs import listed_files
from .stages.measure import measure
from .stages.observe import observe, own_observables
from .stages.reconstruct import reconstruct
from .stages.report import REPORT, report
from .stages.search import search
from .stages.select import own_corrections, select, select_some
from .stages.simulate import simulate
from .stages.train import check_training, train


@dataclass(frozen=True)
class Stage:
    name: str
    step: Callable[[Analysis], object]
    # It is called before any stage starts, to refuse at once what would otherwise fail late.
    check: Callable[[Analysis], object] = lambda analysis: None
    writes: tuple[str, ...] = ()  # Its files whose names a user's own might well have.


STAGES = [
    Stage("simulate", simulate, writes=(PROVENANCE,)),
    Stage("reconstruct", reconstruct),
    Stage("calibrate", calibrate),
    Stage("select", select_some, own_corrections),
    Stage("search", search, check_training),
    Stage("train", train),
    Stage("observe", observe, own_observables),
    Stage("measure", measure),
    Stage("audit", audit, writes=(METRICS,)),
    Stage("report", report, writes=(REPORT,)),
]
STAGE_NAMES = [stage.name for stage in STAGES]


@dataclass
class Outcome:
    """What a run got to. A result is empty if the run stopped before its stage.

    Attributes:
        output: The output folder.
        cutflow: By level, sample and cut: the `count` and the `weight` of what passes.
        effective_jets: By level and sample: how many unweighted jets the learning set is worth.
        metrics: By level and model: the AUCs, the fractions, and the other measures of
            `metrics.json`.
        skipped: Why each unreadable input was left out.
        report: The path of `report.html`, or None.
        tasks_run: How many tasks had to be done. It is 0 if all was up to date.
    """

    output: Path
    cutflow: dict[str, Any] = field(default_factory=dict, repr=False)
    effective_jets: dict[str, Any] = field(default_factory=dict, repr=False)
    metrics: dict[Any, Any] = field(default_factory=dict, repr=False)
    skipped: dict[str, str] = field(default_factory=dict)
    report: Path | None = None
    tasks_run: int = 0


def run(
    config: str | os.PathLike[str],
    *,
    until: str = STAGE_NAMES[-1],
    cluster: str = "local",
    workers: int | None = None,
    overrides: Overrides = (),
    skip_broken: bool = False,
) -> Outcome:
    """Do what is missing or stale, as `jetquench run` does.

    Args:
        config: The `analysis.yaml`.
        until: The last stage to run: `simulate`, `reconstruct`, `calibrate`, `select`, `search`,
            `train`, `observe`, `measure`, `audit` or `report`.
        cluster: `local`, `serial`, `htcondor`, `slurm`, or the address of a Dask scheduler.
        workers: How many to start; on a batch system, the most at a time.
        overrides: Changes to the settings, as `"a.b=value"` or as `{"a.b": value}`.
        skip_broken: Whether to leave out unreadable inputs, and list them.

    Returns:
        The `Outcome`, with the cutflow, the metrics, and the path of the report.
    """
    if until not in STAGE_NAMES:
        raise InputError(f"--until {until}: the stages are {', '.join(STAGE_NAMES)}")
    settings, base, output = load(Path(config), overrides)
    asked = stages(last=until)
    with working_in(output, "run", Cluster(cluster, workers, base), skip_broken) as runner:
        runner.store.others = reused_stores(settings, base)
        analysis = Analysis(settings, base, runner)
        check(analysis, asked)
        try:
            walk(analysis, asked)
        except JetquenchError:
            with suppress(JetquenchError, OSError):  # The first error is the one to report.
                _show_finished(analysis, only_if_harmless=True)
            raise
        # Later stages that still hold for these settings stay in view.
        with runner.only_looking(), suppress(Unfinished, InputError):
            walk(analysis, STAGES[len(asked) :])
        _show_finished(analysis)
    selected, known = analysis.known.get(select, {}), analysis.known
    return Outcome(
        output=output,
        cutflow={level: sequences.cutflow for level, sequences in selected.items()},
        effective_jets={level: jets.effective_jets for level, jets in selected.items()},
        metrics=with_fractions(known.get(train, {}), known.get(measure)),
        skipped=runner.skipped,
        report=output / REPORT if report in known else None,
        tasks_run=runner.tasks_run,
    )


def load(config: Path, overrides: Overrides = ()) -> tuple[Settings, Path, Path]:
    """Return the settings, the folder that their paths start from, and the output folder."""
    if not config.exists():
        raise InputError(f"{config}: no such file; 'jetquench init' writes one")
    settings = Settings.checked(overridden(read_yaml(config), overrides), str(config))
    base = config.absolute().parent
    return settings, base, Path(resolve(settings.output, base))


def reused_stores(settings: Settings, base: Path) -> list[Store]:
    return [opened(Path(resolve(folder, base))) for folder in settings.reuse]


def stages(first: str = STAGE_NAMES[0], last: str = STAGE_NAMES[-1]) -> list[Stage]:
    return STAGES[STAGE_NAMES.index(first) : STAGE_NAMES.index(last) + 1]


def check(analysis: Analysis, asked: Sequence[Stage]) -> None:
    for stage in asked:
        analysis.result(stage.check)
        refuse_foreign(analysis.runner.store, stage.writes)


def walk(analysis: Analysis, asked: Sequence[Stage]) -> None:
    for stage in asked:
        analysis.runner.stage = stage.name
        analysis.result(stage.step)
        analysis.runner.remove_temporary_files()


def input_paths(analysis: Analysis) -> set[Path]:
    paths = [entry.path for entry in analysis.result(listed_files)]
    return {Path(path).resolve() for path in paths if not is_url(path)}


def _show_finished(analysis: Analysis, only_if_harmless: bool = False) -> None:
    """After a failure, the finished stages are shown only if no earlier result must make way."""
    runner = analysis.runner
    finished = [stage.name for stage in STAGES if stage.step in analysis.known]
    if not finished:
        return
    if only_if_harmless and not hides_nothing(runner.store, runner.files_to_show(finished)):
        return
    runner.stage = finished[-1]
    write_provenance(analysis, finished)
    show_results(runner, finished, input_paths(analysis))
