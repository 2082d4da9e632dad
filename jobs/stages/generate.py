"""Planning the generator jobs. Their events cost hours, so none is ever removed as stale."""

import os
import shutil
from pathlib import Path

from ...core.config_file import resolve
from ...core.errors import InputError, require_extra
from ...core.files import digest, file_digest, seed_from
from ...core.generators import Angantyr, Jewel
from ..cache import Done
from ..runner import Runner
from ..tasks import Stored, Task

HALF_OF_SEEDS = 449_999  # JEWEL multiplies its seed by 1000, and Pythia 6 takes up to 9e8.


def find_program(name: str, base: Path) -> Stored:
    path = resolve(name, base)
    found = path if os.path.lexists(path) or os.sep in name else shutil.which(name)
    if not (found and Path(found).is_file() and os.access(found, os.X_OK)):
        raise InputError(f"{found or name}: no such program, or it is not executable")
    return Stored(os.path.abspath(found), file_digest(Path(found)))  # noqa: PTH100


def generate(
    runner: Runner, generator: Jewel | Angantyr, seed: int, base: Path,
    folder: str = "", alone: bool = False,
) -> list[Done]:  # fmt: skip
    """`alone` refuses a folder with events of other settings, which a pattern would mix in."""
    physics = generator.changed(events=1, events_per_job=1)
    arguments: dict[str, object] = {"settings": physics}
    kind = type(generator).__name__.lower()
    if isinstance(physics, Jewel):
        executable = find_program(physics.executable, base)
        physics = physics.changed(executable="")
        arguments = {"settings": physics, "executable": executable}
        task = Task("JEWEL's tables", "generate.jewel_tables", "events", arguments, folder)
        [tables] = runner.do("generate tables", [task], keep_stale=True)
        arguments = arguments | {"tables": list(tables.files.values())}
    else:
        require_extra("angantyr", "pythia8mc", "Generating a background")
    # In the files' names, so that events of other settings are told apart.
    series = f"{kind}-{digest(physics.model_dump(mode='json'))[:6]}"
    files = (runner.output / folder).glob("*-*-*.parquet") if alone else ()
    if other := next((path for path in files if not path.name.startswith(series)), None):
        raise InputError(f"{other}: was generated with other settings; name another folder")
    tasks = []
    for index, start in enumerate(range(0, generator.events, generator.events_per_job)):
        events = min(generator.events_per_job, generator.events - start)
        # Full jobs count up, so no two share a seed. A short last job has a range of its own,
        # so that it shares no event with the full one that a later, longer run puts in its place.
        job_seed = 1 + (seed_from(seed, series, generator.events_per_job) + index) % HALF_OF_SEEDS
        if events < generator.events_per_job:
            job_seed = 1 + HALF_OF_SEEDS + seed_from(job_seed, events) % HALF_OF_SEEDS
        job = {"name": f"{series}-{job_seed:06d}.parquet", "seed": job_seed, "events": events}
        tasks.append(
            Task(f"{kind} job {index}", f"generate.{kind}", "events", arguments | job, folder)
        )
    return runner.do("generate events", tasks, keep_stale=True)
