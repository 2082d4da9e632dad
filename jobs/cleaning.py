"""`jetquench clean`: removing the kept results that the settings no longer use."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from ..core.config_file import Overrides
from ..core.errors import InputError
from .engine.cleaning import find_leftovers, remove
from .engine.runner import Runner, Unfinished
from .engine.store import STORE
from .output_folder import holding
from .pipeline import STAGES, input_paths, load, walk
from .stages.analysis import Analysis


def clean(
    target: Path,
    overrides: Overrides = (),
    dry_run: bool = False,
    tell: Callable[[str], None] = print,
) -> None:
    """`target` is an `analysis.yaml`, or an output folder, of which only what it shows is kept."""
    settings, base, output = (None, target, target) if target.is_dir() else load(target, overrides)
    if not (output / STORE).is_dir():
        raise InputError(f"{output}: keeps no results to clean")
    with holding(output) as store:
        runner, inputs = Runner(store, executor=None), set()
        if settings:
            analysis = Analysis(settings, base, runner)
            inputs = input_paths(analysis)
            with suppress(Unfinished):
                walk(analysis, STAGES)
        leftovers = find_leftovers(store, runner.used, inputs)
        for name, kind in leftovers.items():
            tell(f"{kind.size / 1e6:>10,.1f} MB  {kind.count:,} {name}")
        size = sum(kind.size for kind in leftovers.values()) / 1e6
        if not leftovers:
            tell("Nothing to remove.")
        elif dry_run:
            tell(f"Without --dry-run, these {size:,.1f} MB would be removed.")
        else:
            remove(store, leftovers)
            tell(f"Removed {size:,.1f} MB.")
