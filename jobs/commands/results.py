"""The commands that use finished runs."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from .options import (
    ClusterName,
    Layout,
    ModelName,
    Overrides,
    RunFolder,
    SkipBroken,
    WorkerCount,
    layout_from,
)


def predict(
    run: RunFolder,
    files: Annotated[list[str], Argument(help="Events to score: files, patterns, URLs or lists.")],
    output: Annotated[Path, Option("--output", "-o", help="The file to write.")] = Path(
        "scores.parquet"
    ),
    level: Annotated[str | None, Option(help="gen or reco. By default reco, if possible.")] = None,
    model: ModelName = None,
    weight: Annotated[str | None, Option(help="The event weight's name, if not nominal.")] = None,
    layout: Layout = None,
    data: Annotated[str | None, Option(help="AA or pp, for real collisions.")] = None,
    cluster: ClusterName = "local",
    workers: WorkerCount = None,
    overrides: Overrides = None,
    skip_broken: SkipBroken = False,
) -> None:
    """Score unlabelled events with a finished run."""
    from ..prediction import predict

    table = predict(
        run,
        files,
        output,
        level=level,
        model=model,
        weight=weight,
        layout=layout_from(layout),
        data=data,
        cluster=cluster,
        workers=workers,
        overrides=overrides or [],
        skip_broken=skip_broken,
    )
    print(f"Scored {len(table):,} jets: {output}")
