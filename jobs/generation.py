"""`jetquench generate`: events into a folder of their own."""

from pathlib import Path
from typing import Any

from ..core.config_file import Overrides, overridden
from ..core.generators import Angantyr, Jewel
from .cluster_choice import Cluster
from .runner import Runner
from .stages.generate import generate


def generate_into(
    output: Path, kind: str, given: dict[str, Any], overrides: Overrides,
    seed: int, cluster: str, workers: int | None,
) -> list[int]:  # fmt: skip
    """The number of events in each file of this series."""
    generator = (Jewel if kind == "jewel" else Angantyr).checked(overridden(given, overrides))
    runner = Runner(output.absolute(), Cluster(cluster, workers))
    with runner.locked("generate"):
        finished = generate(runner, generator, seed, Path.cwd(), alone=True)
    ours = {name for done in finished for name in done.files}
    if earlier := [path for path in output.glob(f"{kind}-*.parquet") if path.name not in ours]:
        runner.note(f"{output} also holds {len(earlier)} files of independent, earlier jobs")
    return [done.result for done in finished]
