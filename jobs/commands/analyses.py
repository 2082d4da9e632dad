"""The commands that start, run and tidy an analysis."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from .options import ClusterName, Config, Folder, Overrides, SkipBroken, WorkerCount

if TYPE_CHECKING:
    from ..pipeline import Outcome


def demo(
    output: Folder = Path("demo"),
    cluster: ClusterName = "local",
    workers: WorkerCount = None,
    overrides: Overrides = None,
) -> None:
    """Analyse bundled events. It does the paper's analysis, and then measures mock data."""
    from ..demo import halves

    for outcome in halves(output, overrides or [], cluster=cluster, workers=workers):
        _summarise(outcome)


def init(
    config: Annotated[Path, Argument(help="Where to write it.")] = Path("analysis.yaml"),
) -> None:
    """Write a commented analysis.yaml."""
    from ..starters import write_template

    print(f"Wrote {write_template(config)}. Name your files in it, then: jetquench run")


def run(
    config: Config = Path("analysis.yaml"),
    until: Annotated[
        str, Option(metavar="STAGE", help="The last stage to run. `status` lists them.")
    ] = "report",
    cluster: ClusterName = "local",
    workers: WorkerCount = None,
    overrides: Overrides = None,
    skip_broken: SkipBroken = False,
    scan: Annotated[
        str | None,
        Option(metavar="KEY=A,B", help="Run for each value of a setting, and compare the runs."),
    ] = None,
) -> None:
    """Run what is missing or stale."""
    from .. import comparison, pipeline

    options: dict[str, Any] = {
        "until": until,
        "cluster": cluster,
        "workers": workers,
        "overrides": overrides or [],
        "skip_broken": skip_broken,
    }
    if scan is None:
        _summarise(pipeline.run(config, **options))
        return
    outcomes = comparison.scan(config, scan, **options)
    for outcome in outcomes:
        _summarise(outcome)
    if all(outcome.report for outcome in outcomes):
        folders = [outcome.output for outcome in outcomes]
        print(f"Comparison: {comparison.compare(folders, folders[0].with_name('comparison'))[0]}")


def status(config: Config = Path("analysis.yaml"), overrides: Overrides = None) -> None:
    """Say what is done, stale or failed, and why."""
    from ..status import status

    print("\n".join(status(config, overrides or [])))


def clean(
    config: Annotated[Path, Argument(help="The analysis.yaml, or an output folder.")] = Path(
        "analysis.yaml"
    ),
    dry_run: Annotated[bool, Option("--dry-run", help="List them, and remove nothing.")] = False,
    overrides: Overrides = None,
) -> None:
    """Remove the results that the settings no longer use."""
    from ..cleaning import clean

    clean(config, overrides or [], dry_run)


def train(
    sequences: Annotated[
        list[str], Argument(help="A run's sequences/ folder, one level's, or files.")
    ],
    output: Folder,
    config: Annotated[Path | None, Option(help="An analysis.yaml, for its model settings.")] = None,
    cluster: ClusterName = "local",
    workers: WorkerCount = None,
    overrides: Overrides = None,
) -> None:
    """Train and score from exported sequences alone."""
    from ..training import train

    _summarise(train(sequences, output, config, overrides or [], cluster, workers))


def _summarise(outcome: "Outcome") -> None:
    if not outcome.tasks_run:
        print("Nothing to do: all is up to date.")
    for level in outcome.cutflow or outcome.metrics:
        if samples := outcome.cutflow.get(level):
            counts = (
                _jet_count(name, steps["learning"]["count"], outcome.effective_jets[level][name])
                for name, steps in samples.items()
            )
            print(f"{level}: {', '.join(counts)} jets in the learning set")
        for model, metrics in outcome.metrics.get(level, {}).items():
            print(f"{level}: {model} AUC {metrics['auc']:.3f} ± {metrics['auc_error']:.3f}")
            for sample, entries in metrics.get("fractions", {}).items():
                for entry in entries:
                    print(f"{level}: {model} fraction of {sample}{_fraction(entry)}")
    for cause in outcome.skipped.values():
        print(f"Left out: {cause}")
    print(f"Report: {outcome.report}" if outcome.report else f"Output: {outcome.output}")


def _jet_count(sample: str, count: int, effective: float) -> str:
    worth = f" (with their weights, worth {effective:,.0f})" if effective < 0.9 * count else ""
    return f"{count:,} {sample}{worth}"


def _fraction(entry: dict[str, Any]) -> str:
    where = " at {:g}-{:g}%".format(*entry["centrality"]) if entry["centrality"] else ""
    if entry["problem"]:
        return f"{where}: none ({entry['problem']})"
    truth = f" (the mock data's truth is {entry['truth']:.2f})" if "truth" in entry else ""
    return f"{where}: {entry['value']:.2f} ± {entry['error']:.2f}{truth}"
