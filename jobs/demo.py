"""The demo, in two halves: the paper's analysis, and a measurement on mock data."""

import os
from collections.abc import Iterator
from importlib import resources
from pathlib import Path
from typing import Any

from ..core.config_file import Overrides
from ..core.errors import InputError
from .mocking import make_mock_data
from .pipeline import Outcome, run
from .starters import write_new

DEMO_MARK = "# The jetquench demo."
# Where the bundled settings go. All other files go to data/.
PLACES = {
    "analysis.yaml": "analysis.yaml",
    "measurement.yaml": "measurement/analysis.yaml",
    "mock.yaml": "measurement/mock.yaml",
}
MOCK_SHARES = {"pbpb": ["medium=0.65", "vacuum=0.35"], "pp": ["pp=1"]}


def run_demo(
    folder: str | os.PathLike[str] = "demo", *, cluster: str = "local", workers: int | None = None
) -> list[Outcome]:
    """Run the paper's analysis on bundled events, and then a measurement on mock data.

    Args:
        folder: Where the events, the settings and the results go.
        cluster, workers: As for `run`.

    Returns:
        The `Outcome` of each half.
    """
    return list(halves(Path(folder), cluster=cluster, workers=workers))


def halves(folder: Path, overrides: Overrides = (), **cluster: Any) -> Iterator[Outcome]:
    """Files that are there already stay, so that the demo's settings can be edited and rerun."""
    config = folder / "analysis.yaml"
    if config.exists() and DEMO_MARK not in config.read_text(errors="replace"):
        raise InputError(
            f"{config}: is another analysis; give the demo a folder of its own with -o"
        )
    for file in resources.files(__package__).joinpath("demo_data").iterdir():
        if not (target := folder / PLACES.get(file.name, f"data/{file.name}")).exists():
            write_new(target, file.read_bytes())
    yield run(config, overrides=overrides, **cluster)
    for name, shares in MOCK_SHARES.items():
        if not (path := folder / "measurement" / f"{name}.root").exists():
            # It is one task, which would spend most of its time waiting for workers.
            make_mock_data(
                folder / PLACES["mock.yaml"], path, shares, pp=name == "pp", cluster="serial"
            )
    yield run(folder / PLACES["measurement.yaml"], overrides=overrides, **cluster)
