"""The stages in order, from an `analysis.yaml` to the report."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..core.config_file import Overrides, overridden, read_yaml, resolve
from ..core.errors import InputError
from ..core.schema import MEDIUM, NOMINAL, VACUUM
from ..core.settings import Settings
from .cluster_choice import Cluster
from .provenance import write_provenance
from .runner import Runner
from .stages import audit, observe, report, train
from .stages.analysis import Analysis
from .stages.calibrate import calibrate
from .stages.inputs import Source, read_inputs
from .stages.reconstruct import reconstruct
from .stages.search import search
from .stages.select import require_jets, select
from .stages.simulate import Simulated, simulate

STAGES = (
    "simulate", "reconstruct", "calibrate", "select",
    "search", "train", "observe", "audit", "report",
)  # fmt: skip


@dataclass
class Outcome:
    """What a run got to."""

    output: Path
    sources: list[Source] = field(default_factory=list, repr=False)
    simulated: Simulated | None = field(default=None, repr=False)
    cutflow: dict[str, Any] = field(default_factory=dict, repr=False)  # By level, sample and step.
    metrics: dict[str, Any] = field(default_factory=dict, repr=False)  # By level and model.
    skipped: dict[str, str] = field(default_factory=dict)
    report: Path | None = None
    tasks_run: int = 0


def load(config: Path, overrides: Overrides = ()) -> tuple[Settings, Path, Path]:
    """The settings, the folder that their paths start from, and the output folder."""
    if not config.exists():
        raise InputError(f"{config}: no such file; 'jetquench init' writes one")
    settings = Settings.checked(overridden(read_yaml(config), overrides), str(config))
    base = config.absolute().parent
    return settings, base, Path(resolve(settings.output, base))


def run(
    config: str | Path, *, until: str = "report", cluster: str = "local",
    workers: int | None = None, overrides: Overrides = (), skip_broken: bool = False,
) -> Outcome:  # fmt: skip
    """Do what is missing or stale, as `jetquench run` does."""
    if until not in STAGES:
        raise InputError(f"--until {until}: the stages are {', '.join(STAGES)}")
    settings, base, output = load(Path(config), overrides)
    labels = {sample.label for sample in settings.samples.values()}
    if not {VACUUM, MEDIUM} <= labels and STAGES.index(until) > STAGES.index("select"):
        raise InputError(f"{config}: training needs a sample with label: 0 and one with label: 1")
    runner = Runner(output, Cluster(cluster, workers, base), skip_broken)
    analysis = Analysis(settings, base, runner)
    with runner.locked("run"):
        outcome = run_stages(analysis, until)
        if until == STAGES[-1]:
            runner.remove_unvisited()
        write_provenance(analysis, outcome.sources, outcome.simulated, until)
    outcome.skipped, outcome.tasks_run = runner.skipped, runner.tasks_run
    return outcome


def run_stages(analysis: Analysis, until: str) -> Outcome:
    outcome = Outcome(analysis.runner.output)
    for stage in _stages(analysis, outcome):
        if stage == until:
            break
    return outcome


def _stages(analysis: Analysis, outcome: Outcome) -> Iterable[str]:
    """Yields each stage's name when it is done."""
    # First what can be refused at once.
    models, observables = train.named_models(analysis), observe.named_observables(analysis)

    outcome.sources = read_inputs(analysis)
    outcome.simulated = simulated = simulate(analysis, outcome.sources)
    yield "simulate"
    chunks = reconstruct(analysis, simulated)
    yield "reconstruct"
    correction, calibration = calibrate(analysis, chunks)
    yield "calibrate"
    selected = select(analysis, chunks, correction)
    require_jets(analysis, selected)
    outcome.cutflow = {level: sequences.cutflow for level, sequences in selected.items()}
    yield "select"
    searched = search(analysis, selected)
    yield "search"
    trained = train.train(analysis, selected, models, searched)
    outcome.metrics = train.metrics_of(trained)
    yield "train"
    varied = observe.variations(analysis, simulated, chunks, correction, trained)
    histograms = observe.observe(analysis, {NOMINAL: (selected, trained)} | varied, observables)
    background = observe.background(analysis, simulated)
    yield "observe"
    chain = audit.Chain(outcome.sources, simulated, chunks, correction, selected, models, searched)
    metrics = audit.audit(analysis, chain, trained, background, calibration)
    yield "audit"
    outcome.report = report.report(analysis, metrics, histograms, background, calibration)
    yield "report"
