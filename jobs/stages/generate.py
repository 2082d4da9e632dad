"""Generator jobs. Their events cost hours, so none is ever replaced, hidden or removed."""

import shutil
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from ...core.errors import require_extra
from ...core.files import digest, file_digest, seed_from
from ...core.generators import MAX_DISCARDED, Angantyr, Jewel
from ...sim.generators import discards
from ...sim.generators.discards import Tally
from ...sim.generators.jewel_parameters import Values
from ...sim.programs import find_program
from ..engine.runner import Runner
from ..engine.store import Receipt
from ..engine.task import INTERNAL, File, Output, Result, Task

HALF_OF_SEEDS = 449_999  # JEWEL multiplies its seed by 1000, and Pythia 6 takes up to 9e8.


@dataclass(frozen=True, kw_only=True)
class JewelTables(Task[Values]):
    """Its value holds the parameters that this version of JEWEL needs."""

    settings: Jewel
    executable: File

    def run(self, output: Output) -> Values:
        from ...sim.generators import jewel

        with output.workspace() as folder:
            settings = self.settings.changed(executable=str(self.executable.path))
            tables, for_version = jewel.make_tables(settings, folder)
            for table in tables:
                shutil.copyfile(table, output.path(INTERNAL, table.name))
        return for_version


@dataclass(frozen=True, kw_only=True)
class GeneratorJob(Task[int | Tally]):
    """It writes one file of particle parquet. Its value counts the events; see `events_in`."""

    is_permanent = True
    settings: Jewel | Angantyr
    seed: int
    events: int

    def input_digests(self) -> dict[str, str]:
        return super().input_digests() | {"settings": digest(self.settings.as_key())}

    def file_name(self, generator: str) -> str:
        return f"{generator}-{series_of(self.input_digests())}-{self.seed:06d}.parquet"


@dataclass(frozen=True, kw_only=True)
class JewelJob(GeneratorJob):
    settings: Jewel
    executable: File
    tables: dict[str, File] = field(default_factory=dict, compare=False)
    for_version: Values = field(default_factory=dict, compare=False)
    max_discarded: float = field(compare=False)

    def run(self, output: Output) -> Tally:
        from ...sim.generators import jewel

        with output.workspace() as folder:
            for name, table in self.tables.items():
                shutil.copyfile(table.path, folder / Path(name).name)
            settings = self.settings.changed(
                executable=str(self.executable.path), max_discarded=self.max_discarded
            )
            path = output.path(self.file_name("jewel"))
            return jewel.generate(settings, self.for_version, self.seed, self.events, path, folder)


@dataclass(frozen=True, kw_only=True)
class AngantyrJob(GeneratorJob):
    settings: Angantyr

    def run(self, output: Output) -> int:
        from ...sim.generators import angantyr
        from ...sim.writers import write_parquet

        events = angantyr.generate(self.settings, self.seed, self.events)
        write_parquet(output.path(self.file_name("angantyr")), [events])
        return len(events)


def events_in(value: int | Tally) -> int:
    return value if isinstance(value, int) else value["events"]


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
    executable, limit = File(program, file_digest(program)), physics.max_discarded
    physics = physics.changed(executable="", max_discarded=MAX_DISCARDED)
    return [
        JewelJob(
            name=name,
            settings=physics,
            executable=executable,
            seed=job_seed,
            events=events,
            max_discarded=limit,
        )
        for name, job_seed, events in _seeded_jobs(generator, physics, seed)
    ]


def generate(
    runner: Runner, jobs: list[GeneratorJob], folder: str = ""
) -> list[Result[int | Tally]]:
    if not isinstance(first := jobs[0], JewelJob):
        return runner.do("generate events", jobs, folder)
    if not all(runner.is_done(job, folder) for job in jobs):
        _check_stored_discards(runner, first, folder)  # Before hours go into more.
        task = JewelTables(
            name="JEWEL's tables", settings=first.settings, executable=first.executable
        )
        [tables] = runner.do("generate tables", [task])
        jobs = [
            replace(job, tables=tables.files, for_version=tables.value)
            for job in jobs
            if isinstance(job, JewelJob)
        ]
    results = runner.do("generate events", jobs, folder)
    _check_stored_discards(runner, first, folder)
    return results


def _check_stored_discards(runner: Runner, job: JewelJob, folder: str) -> None:
    """Judge every file of this job's sample, whichever run made it."""
    series = series_of(job.input_digests())
    tallies = {
        path: _tally_of(receipt)
        for receipt in runner.store.receipts(JewelJob.__name__)
        if receipt.kept_in == folder and not receipt.error and series_of(receipt.inputs) == series
        for path in runner.store.paths_of(receipt).values()
        if path
    }
    limit = job.max_discarded
    advice = "If an earlier jetquench made these events, move them away and run again. "
    where = f"in {runner.store.output / folder}"
    discards.check_discards([*tallies.values()], limit, discards.SAMPLE_SIGNIFICANCE, where, advice)
    for path, tally in tallies.items():  # Many good files can hide a bad one.
        discards.check_discards([tally], limit, discards.JOB_SIGNIFICANCE, f"in {path}", advice)


def _tally_of(receipt: Receipt) -> Tally:
    value: int | Tally = receipt.value
    if not isinstance(value, int):
        return value
    # The first release stored only the events written, and a digest of the number asked for.
    candidates = range(value, 100 * value + 100)
    asked = next((n for n in candidates if digest(n) == receipt.inputs["events"]), value)
    return discards.estimated_tally(asked, value)


def _seeded_jobs(
    generator: Jewel | Angantyr, physics: Jewel | Angantyr, seed: int
) -> Iterator[tuple[str, int, int]]:
    """Yield each job's name, seed and number of events."""
    kind, size = type(generator).__name__.lower(), generator.events_per_job
    first_seed = seed_from(seed, f"{kind}-{digest(physics.as_key())[:6]}", size)
    for index, start in enumerate(range(0, generator.events, size)):
        events = min(size, generator.events - start)
        # Full jobs count up, so no two share a seed. A short last job has a range of its own,
        # so that it shares no event with the full one that a later, longer run puts in its place.
        job_seed = 1 + (first_seed + index) % HALF_OF_SEEDS
        if events < size:
            job_seed = 1 + HALF_OF_SEEDS + seed_from(job_seed, events) % HALF_OF_SEEDS
        yield f"{kind} job {index}", job_seed, events
