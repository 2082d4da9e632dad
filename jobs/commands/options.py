"""The arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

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
RunFolder = Annotated[Path, Argument(help="The output folder of a finished run.")]
LevelName = Annotated[str | None, Option(help="gen or reco. By default reco, if possible.")]
ModelName = Annotated[str | None, Option(help="By default the run's first.")]


def layout_from(option: str | None) -> Any:
    from ...core.config_file import parse_yaml, read_yaml

    if option is None:
        return None
    given = (
        read_yaml(Path(option))
        if Path(option).suffix in (".yaml", ".yml")
        else parse_yaml(option, "--layout")
    )
    # The file may hold the key too, as `inspect` proposes it.
    return given.get("layout", given) if isinstance(given, dict) else given
