"""The commands that look at events, and make them."""

import json
import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from ..engine.console import say
from .options import ClusterName, Config, Folder, Layout, Overrides, WorkerCount, layout_from

if TYPE_CHECKING:
    from ...core.generators import Angantyr, Jewel

Events = Annotated[int, Option("--events", "-n", help="Events to make.")]
Seed = Annotated[int, Option(help="Every job's seed follows from it.")]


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
    from ...core.config_file import overridden
    from ...sim import inspect_file
    from ...sim.readers.formats import UnknownLayout

    renamed = dict(pair.partition("=")[::2] for pair in collection or [])
    given = {"collections": renamed, "layout": layout_from(layout)}
    try:
        found = inspect_file(file, **overridden(given, overrides or []))
    except UnknownLayout as unknown:
        if as_json:
            raise
        print(unknown)
        return
    for note in found["notes"]:
        say(f"Note: {file}: {note}")
    names = ["format", "events", "particles", "thermal", "sum_pt"]
    names += ["candidates", "centrality", "columns", "use"]
    if as_json:
        print(json.dumps({name: found[name] for name in names}, indent=1))
        return
    found["sum_pt"] = f"{found['sum_pt']:.2f} GeV"
    found["centrality"] = " to ".join(f"{end:g}%" for end in found["centrality"])
    found["columns"] = " ".join(found["columns"])
    left_out = [name for name in ("candidates", "centrality", "columns") if not found[name]]
    left_out += [] if "gen" in found["levels"] else ["particles", "thermal", "sum_pt"]
    print("\n".join(f"{name + ':':<12}{found[name]}" for name in names if name not in left_out))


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
    """Mix simulated samples into mock data. It is written as a HiForest."""
    from ..mocking import make_mock_data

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


def jewel(
    executable: Annotated[str, Argument(help="Your JEWEL executable.")],
    output: Folder,
    events: Events,
    medium: Annotated[bool, Option("--medium/--vacuum", help="Which kind the executable is.")],
    tag: Annotated[str, Option(help="photon, z, dijet or none.")] = "photon",
    wide: Annotated[bool, Option("--wide", help="A wide spectrum, as `particles` needs.")] = False,
    seed: Seed = 0,
    cluster: ClusterName = "local",
    workers: WorkerCount = None,
    overrides: Overrides = None,
) -> None:
    """Events from your own JEWEL, with the paper's settings."""
    from ...core.config_file import overridden
    from ...core.generators import Jewel

    given = {"executable": executable, "events": events, "medium": medium, "tag": tag, "wide": wide}
    _generate(Jewel.checked(overridden(given, overrides or [])), output, seed, cluster, workers)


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
    from ...core.config_file import overridden
    from ...core.generators import Angantyr

    given = {"events": events, "centrality": centrality and re.split("[-,:]", centrality)}
    settings = Angantyr.checked(overridden(given, overrides or []))
    _generate(settings, output, seed, cluster, workers)


def _generate(
    generator: "Jewel | Angantyr", output: Path, seed: int, cluster: str, workers: int | None
) -> None:
    from ..engine.executors import Cluster
    from ..generation import generate_into

    counts = generate_into(output, generator, seed, Cluster(cluster, workers))
    print(f"{sum(counts):,} events in {len(counts)} files: {output / '*.parquet'}")
