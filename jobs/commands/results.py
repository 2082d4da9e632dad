"""The commands that use finished runs."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from .options import (
    ClusterName,
    Folder,
    Layout,
    LevelName,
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
    level: LevelName = None,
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
        columns=["score"],
        cluster=cluster,
        workers=workers,
        overrides=overrides or [],
        skip_broken=skip_broken,
    )
    print(f"Scored {len(table):,} jets: {output}")


def explain(
    run: RunFolder,
    event: Annotated[int | None, Option(help="An event's own number.")] = None,
    sample: Annotated[str | None, Option(help="Take only this sample's jets.")] = None,
    output: Annotated[Path | None, Option("--output", "-o", help="The page to write.")] = None,
    level: LevelName = None,
    model: ModelName = None,
) -> None:
    """Show what raised a jet's score. With no --event, show what accounts for all the scores."""
    from ..explanation import explain

    print(f"Wrote {explain(run, output, event=event, sample=sample, level=level, model=model)}")


def compare(
    runs: Annotated[list[Path], Argument(help="The output folders of finished runs.")],
    output: Folder = Path("comparison"),
    level: LevelName = None,
) -> None:
    """Put runs, and their models, side by side."""
    from ..comparison import compare

    page, lines = compare(runs, output, level=level)
    print("\n".join([*lines, f"Comparison: {page}"]))
