"""The command line. Each command imports what it needs, so that `--help` is quick."""

import json
import re
import signal
import sys
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from ..core.errors import JetquenchError
from .engine.console import say
from .engine.start_up import collect_less

if TYPE_CHECKING:
    from ..core.generators import Angantyr, Jewel
    from .pipeline import Outcome

app = typer.Typer(
    help="Tell, jet by jet, how much the quark-gluon plasma quenched it.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
generate = typer.Typer(help="Make events in parallel, as particle parquet.", no_args_is_help=True)
app.add_typer(generate, name="generate")

Config = Annotated[Path, Argument(help="The analysis.yaml.")]
Folder = Annotated[Path, Option("--output", "-o", help="The output folder.")]
ClusterName = Annotated[
    str, Option(help="local, serial, htcondor, slurm, or a scheduler's address.")
]
WorkerCount = Annotated[int | None, Option(help="Workers; on a batch system, the most at a time.")]
Overrides = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="Change a setting; may be repeated."),
]
SkipBroken = Annotated[
    bool, Option("--skip-broken", help="Leave out unreadable inputs, and list them.")
]
Layout = Annotated[
    str | None, Option(help="An ntuple's layout: a preset's name, or a YAML file with the map.")
]
Events = Annotated[int, Option("--events", "-n", help="Events to make.")]
Seed = Annotated[int, Option(help="Every job's seed follows from it.")]


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"jetquench {version('jetquench')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    pass


@app.command()
def demo(
    output: Folder = Path("demo"),
    cluster: ClusterName = "local",
    workers: WorkerCount = None,
    overrides: Overrides = None,
) -> None:
    """Run the whole analysis on bundled Delphes files."""
    from .starters import prepare_demo

    run(prepare_demo(output), cluster=cluster, workers=workers, overrides=overrides)


@app.command()
def init(
    config: Annotated[Path, Argument(help="Where to write it.")] = Path("analysis.yaml"),
) -> None:
    """Write a commented analysis.yaml."""
    from .starters import write_template

    print(f"Wrote {write_template(config)}. Name your files in it, then: jetquench run")


@app.command()
def run(
    config: Config = Path("analysis.yaml"),
    until: Annotated[
        str, Option(metavar="STAGE", help="The last stage to run. `status` lists them.")
    ] = "report",
    cluster: ClusterName = "local",
    workers: WorkerCount = None,
    overrides: Overrides = None,
    skip_broken: SkipBroken = False,
) -> None:
    """Run what is missing or stale."""
    from . import pipeline

    outcome = pipeline.run(
        config,
        until=until,
        cluster=cluster,
        workers=workers,
        overrides=overrides or [],
        skip_broken=skip_broken,
    )
    _summarise(outcome)


@app.command()
def status(config: Config = Path("analysis.yaml"), overrides: Overrides = None) -> None:
    """Say what is done, stale or failed, and why."""
    from .status import status

    print("\n".join(status(config, overrides or [])))


@app.command()
def clean(
    config: Annotated[Path, Argument(help="The analysis.yaml, or an output folder.")] = Path(
        "analysis.yaml"
    ),
    dry_run: Annotated[bool, Option("--dry-run", help="List them, and remove nothing.")] = False,
    overrides: Overrides = None,
) -> None:
    """List, then remove, the kept results that the settings no longer use."""
    from .cleaning import clean

    clean(config, overrides or [], dry_run)


@app.command()
def inspect(
    file: Annotated[str, Argument(help="A file of events, or a URL.")],
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
    collection: Annotated[
        list[str] | None,
        Option(metavar="ROLE=NAME", help="A renamed Delphes collection, as in tracks=PFTrack."),
    ] = None,
    layout: Layout = None,
    overrides: Annotated[
        list[str] | None,
        Option("--set", metavar="KEY=VALUE", help="A sample's setting, as in statuses.6=particle."),
    ] = None,
) -> None:
    """Say what a file holds, and what it can be used for."""
    from ..core.config_file import overridden
    from ..sim import inspect_file
    from ..sim.readers.formats import UnknownLayout

    renamed = dict(pair.partition("=")[::2] for pair in collection or [])
    given = {"collections": renamed, "layout": _layout(layout)}
    try:
        found = inspect_file(file, **overridden(given, overrides or []))
    except UnknownLayout as unknown:
        if as_json:
            raise
        print(unknown)
        return
    for note in found["notes"]:
        say(f"Note: {file}: {note}")
    shown = {
        name: found[name] for name in ("format", "events", "particles", "thermal", "sum_pt", "use")
    }
    if as_json:
        print(json.dumps(shown, indent=1))
    else:
        shown["sum_pt"] = f"{shown['sum_pt']:.2f} GeV"
        print("\n".join(f"{name + ':':<11}{value}" for name, value in shown.items()))


@app.command()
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
    from .training import train

    _summarise(train(sequences, output, config, overrides or [], cluster, workers))


@app.command()
def predict(
    run: Annotated[Path, Argument(help="The output folder of a finished run.")],
    files: Annotated[list[str], Argument(help="Events to score: files, patterns, URLs or lists.")],
    output: Annotated[Path, Option("--output", "-o", help="The file to write.")] = Path(
        "scores.parquet"
    ),
    level: Annotated[str | None, Option(help="gen or reco. By default reco, if possible.")] = None,
    model: Annotated[str | None, Option(help="By default the run's first.")] = None,
    weight: Annotated[str | None, Option(help="The event weight's name, if not nominal.")] = None,
    layout: Layout = None,
    data: Annotated[str | None, Option(help="AA or pp, for real collisions.")] = None,
    cluster: ClusterName = "local",
    workers: WorkerCount = None,
    overrides: Overrides = None,
    skip_broken: SkipBroken = False,
) -> None:
    """Score unlabelled events with a finished run."""
    from .prediction import predict

    table = predict(
        run,
        files,
        output,
        level=level,
        model=model,
        weight=weight,
        layout=_layout(layout),
        data=data,
        cluster=cluster,
        workers=workers,
        overrides=overrides or [],
        skip_broken=skip_broken,
    )
    print(f"Scored {len(table):,} jets: {output}")


@app.command()
def mock(
    output: Annotated[Path, Option("--output", "-o", help="The ROOT file to write.")],
    shares: Annotated[
        list[str],
        Option(
            "--share",
            metavar="SAMPLE=SHARES",
            help="Its share of the events in each centrality bin, as in medium=0.8,0.5.",
        ),
    ],
    config: Config = Path("analysis.yaml"),
    pp: Annotated[bool, Option("--pp", help="Add no background.")] = False,
    events: Annotated[
        int | None, Option("--events", "-n", min=1, help="The most to write.")
    ] = None,
    cluster: ClusterName = "local",
    workers: WorkerCount = None,
    overrides: Overrides = None,
) -> None:
    """Mix simulated samples into mock data, and write that as a HiForest."""
    from .mocking import make_mock_data

    counts = make_mock_data(
        config,
        output,
        shares,
        pp=pp,
        events=events,
        overrides=overrides or [],
        cluster=cluster,
        workers=workers,
    )
    for index, (sample, count) in enumerate(counts.items()):
        print(f"{count:,} events of {sample}, marked mock_sample = {index}")
    print(f"Wrote {output}")


@generate.command()
def jewel(
    executable: Annotated[str, Argument(help="Your JEWEL executable.")],
    output: Folder,
    events: Events,
    medium: Annotated[bool, Option("--medium/--vacuum", help="Which kind the executable is.")],
    tag: Annotated[str, Option(help="photon, z, dijet or none.")] = "photon",
    seed: Seed = 0,
    cluster: ClusterName = "local",
    workers: WorkerCount = None,
    overrides: Overrides = None,
) -> None:
    """Events from your own JEWEL, with the paper's settings."""
    from ..core.config_file import overridden
    from ..core.generators import Jewel

    given = {"executable": executable, "events": events, "medium": medium, "tag": tag}
    _generate(Jewel.checked(overridden(given, overrides or [])), output, seed, cluster, workers)


@generate.command()
def angantyr(
    output: Folder,
    events: Events,
    centrality: Annotated[
        str | None, Option(metavar="LOW-HIGH", help="A range in percent, such as 0-50.")
    ] = None,
    seed: Seed = 0,
    cluster: ClusterName = "local",
    workers: WorkerCount = None,
    overrides: Overrides = None,
) -> None:
    """PbPb background events from Pythia 8. By default they are central."""
    from ..core.config_file import overridden
    from ..core.generators import Angantyr

    given = {"events": events, "centrality": centrality and re.split("[-,:]", centrality)}
    settings = Angantyr.checked(overridden(given, overrides or []))
    _generate(settings, output, seed, cluster, workers)


def _layout(option: str | None) -> Any:
    from ..core.config_file import parse_yaml, read_yaml

    if option is None:
        return None
    given = (
        read_yaml(Path(option))
        if Path(option).suffix in (".yaml", ".yml")
        else parse_yaml(option, "--layout")
    )
    # The file may hold the key too, as `inspect` proposes it.
    return given.get("layout", given) if isinstance(given, dict) else given


def _generate(
    generator: "Jewel | Angantyr", output: Path, seed: int, cluster: str, workers: int | None
) -> None:
    from .engine.executors import Cluster
    from .generation import generate_into

    counts = generate_into(output, generator, seed, Cluster(cluster, workers))
    print(f"{sum(counts):,} events in {len(counts)} files: {output / '*.parquet'}")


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
    for cause in outcome.skipped.values():
        print(f"Left out: {cause}")
    print(f"Report: {outcome.report}" if outcome.report else f"Output: {outcome.output}")


def _jet_count(sample: str, count: int, effective: float) -> str:
    worth = f" (with their weights, worth {effective:,.0f})" if effective < 0.9 * count else ""
    return f"{count:,} {sample}{worth}"


def main() -> None:
    collect_less()
    # A batch system's or a terminal's goodbye must clean up as Ctrl-C does.
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, signal.default_int_handler)
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    warnings.showwarning = lambda message, *_: say(f"Warning: {message}")
    try:
        app()
    except JetquenchError as error:
        say(f"Error: {error}")
        sys.exit(error.exit_status)
