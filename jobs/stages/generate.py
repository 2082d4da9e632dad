"""Generator jobs. Their events cost hours, so none is ever replaced, hidden or removed."""

import shutil
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from ...core.errors import require_extra
from ...core.files import digest, file_digest, seed_from
from ...core.generators import Angantyr, Jewel
from ...sim.programs import find_program
from ..engine.runner import Runner
from ..engine.task import INTERNAL, File, Output, Result, Task

HALF_OF_SEEDS = 449_999  # JEWEL multiplies its seed by 1000, and Pythia 6 takes up to 9e8.


@dataclass(frozen=True, kw_only=True)
class JewelTables(Task[None]):
    settings: Jewel
    executable: File

    def run(self, output: Output) -> None:
        from ...sim.generators import jewel

        with output.workspace() as folder:
            settings = self.settings.changed(executable=str(self.executable.path))
            for table in jewel.make_tables(settings, folder):
                shutil.copyfile(table, output.path(INTERNAL, table.name))


@dataclass(frozen=True, kw_only=True)
class GeneratorJob(Task[int]):
    """It writes one file of particle parquet, and its value is the number of events."""

    is_permanent = True
    seed: int
    events: int

    def file_name(self, generator: str) -> str:
        return f"{generator}-{series_of(self.input_digests())}-{self.seed:06d}.parquet"


@dataclass(frozen=True, kw_only=True)
class JewelJob(GeneratorJob):
    settings: Jewel
    executable: File
    tables: dict[str, File] = field(default_factory=dict, compare=False)

    def run(self, output: Output) -> int:
        from ...sim.generators import jewel

        with output.workspace() as folder:
            for name, table in self.tables.items():
                shutil.copyfile(table.path, folder / Path(name).name)
            settings = self.settings.changed(executable=str(self.executable.path))
            path = output.path(self.file_name("jewel"))
            return jewel.generate(settings, self.seed, self.events, path, folder)


@dataclass(frozen=True, kw_only=True)
class AngantyrJob(GeneratorJob):
    settings: Angantyr

    def run(self, output: Output) -> int:
        from ...sim.generators import angantyr
        from ...sim.writers import write_parquet

        events = angantyr.generate(self.settings, self.seed, self.events)
        write_parquet(output.path(self.file_name("angantyr")), [events])
        return len(events)


def series_of(inputs: dict[str, str]) -> str:
    """Name what the jobs of one sample share, so that other events are told apart from theirs."""
    return digest([inputs["settings"], inputs.get("executable")])[:6]


def plan_jobs(generator: Jewel | Angantyr, seed: int, base: Path) -> list[GeneratorJob]:
    """Divide the events into jobs. The program's path, and the number of events, key none."""
    physics = generator.changed(events=1, events_per_job=1)
    if isinstance(physics, Angantyr):
        require_extra("angantyr", "pythia8mc", "Generating a background")
        return [
            AngantyrJob(name=name, settings=physics, seed=job_seed, events=events)
            for name, job_seed, events in _seeded_jobs(generator, physics, seed)
        ]
    program = find_program(physics.executable, base)
    executable, physics = File(program, file_digest(program)), physics.changed(executable="")
    return [
        JewelJob(name=name, settings=physics, executable=executable, seed=job_seed, events=events)
        for name, job_seed, events in _seeded_jobs(generator, physics, seed)
    ]


def generate(runner: Runner, jobs: list[GeneratorJob], folder: str = "") -> list[Result[int]]:
    missing = [job for job in jobs if not runner.is_done(job, folder)]
    if missing and isinstance(first := missing[0], JewelJob):
        task = JewelTables(
            name="JEWEL's tables", settings=first.settings, executable=first.executable
        )
        [tables] = runner.do("generate tables", [task])
        jobs = [replace(job, tables=tables.files) for job in jobs if isinstance(job, JewelJob)]
    return runner.do("generate events", jobs, folder)


def _seeded_jobs(
    generator: Jewel | Angantyr, physics: Jewel | Angantyr, seed: int
) -> Iterator[tuple[str, int, int]]:
    """Yield each job's name, seed and number of events."""
    kind, size = type(generator).__name__.lower(), generator.events_per_job
    first_seed = seed_from(seed, f"{kind}-{digest(physics.model_dump(mode='json'))[:6]}", size)
    for index, start in enumerate(range(0, generator.events, size)):
        events = min(size, generator.events - start)
        # Full jobs count up, so no two share a seed. A short last job has a range of its own,
        # so that it shares no event with the full one that a later, longer run puts in its place.
        job_seed = 1 + (first_seed + index) % HALF_OF_SEEDS
        if events < size:
            job_seed = 1 + HALF_OF_SEEDS + seed_from(job_seed, events) % HALF_OF_SEEDS
        yield f"{kind} job {index}", job_seed, events
