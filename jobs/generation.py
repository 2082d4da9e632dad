"""`jetquench generate`: events into a folder of their own."""

from pathlib import Path

from ..core.errors import InputError
from ..core.generators import Angantyr, Jewel
from .engine.executors import Cluster
from .engine.store import Store
from .output_folder import working_in
from .stages.generate import events_in, generate, plan_jobs, series_of


def generate_into(
    output: Path, generator: Jewel | Angantyr, seed: int, cluster: Cluster
) -> list[int]:
    """Return the number of events in each file of this sample."""
    jobs = plan_jobs(generator, seed, Path.cwd())
    with working_in(output.absolute(), "generate", cluster) as runner:
        earlier = _earlier_files(runner.store, series_of(jobs[0].input_digests()))
        results = generate(runner, jobs)
    if others := earlier - {name for result in results for name in result.files}:
        runner.note(f"{output} also holds {len(others)} files of independent, earlier jobs")
    return [events_in(result.value) for result in results]


def _earlier_files(store: Store, series: str) -> set[str]:
    """Refuse a folder that has events of another kind, which a pattern would mix with the new."""
    kept = [receipt for receipt in store.receipts() if receipt.kept_in is not None]
    known = {name: series_of(receipt.inputs) for receipt in kept for name in receipt.files}
    paths = sorted(store.output.glob("*-*-*.parquet"))
    for path in paths:
        if known.get(path.name, path.name.split("-")[1]) != series:
            raise InputError(
                f"{path}: was generated with other settings or another executable; "
                "name another folder"
            )
    return {path.name for path in paths}
