"""Opening an output folder for a command, and showing its results there."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from ..core.errors import InputError
from .engine.console import say
from .engine.executors import Cluster
from .engine.folder import executor_for, locked
from .engine.runner import Runner
from .engine.showing import show
from .engine.store import Store
from .version_1 import take_over


@contextmanager
def working_in(
    output: Path, command: str, cluster: Cluster, skip_broken: bool = False
) -> Iterator[Runner]:
    """Hold the folder, and give a runner whose workers are stopped afterwards."""
    with holding(output) as store:
        # Each command hides what it does not make, so two must not share a folder.
        if (owner := store.manifest.command) not in ("", command):
            raise InputError(
                f"{output}: holds the output of 'jetquench {owner}'; name another folder"
            )
        store.save_manifest(replace(store.manifest, command=command))
        with executor_for(cluster, store) as executor:
            yield Runner(store, executor, skip_broken)
        if aside := store.set_aside:
            say(
                f"Note: {len(aside):,} files were edited, damaged, or made by jetquench 0.1, and "
                f"had to make way. They are kept in {store.aside_folder}"
            )


@contextmanager
def holding(output: Path) -> Iterator[Store]:
    store = Store(output)
    with locked(store):
        yield _taken_over(store)


def looking_at(output: Path) -> Runner:
    """Return a runner that changes nothing, and so needs no lock."""
    return Runner(_taken_over(Store(output)), executor=None)


def opened(output: Path) -> Store:
    """Open another run's store, to read from it. A folder that has none gives an empty one."""
    store = Store(output)
    store.read_manifest()
    return store


def show_results(runner: Runner, stages: Sequence[str], inputs: Collection[Path]) -> None:
    show(runner.store, runner.files_to_show(stages), runner.keys_of(stages), inputs)


def _taken_over(store: Store) -> Store:
    if not store.read_manifest():
        take_over(store)
    return store
