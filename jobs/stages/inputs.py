"""Finding the input files, and reading each once."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, TypedDict

from ...core.config_file import expand
from ...core.errors import InputError
from ...core.files import path_name
from ...core.generators import Angantyr, Jewel
from ...core.input_files import version_of
from ...core.reading import Reading
from ...core.schema import VACUUM
from ...sim.contents import Contents
from ..engine.task import INTERNAL, TEMPORARY, Output, Task
from .analysis import Analysis
from .copies import without_copies
from .generate import generate, plan_jobs
from .source import EventFile, Source, role_of

# Delphes draws its numbers in sequence, so blocks are fixed: no setting may change them.
BLOCK_EVENTS, BLOCK_PARTICLES = 4000, 1_500_000
IDENTITIES = f"{INTERNAL}/identities"


class Listed(NamedTuple):
    sample: str | None
    path: str
    normalisation: float = 1.0


class Survey(TypedDict):
    contents: Contents
    blocks: list[int]


@dataclass(frozen=True, kw_only=True)
class ReadInput(Task[Survey]):
    """Reads a file to its end. A generator's file is copied to parquet, in blocks."""

    path: str
    version: object
    reading: Reading

    def run(self, output: Output) -> Survey:
        import awkward as ak

        from ...sim.blocks import in_blocks
        from ...sim.inspection import FileSummary
        from ...sim.readers.formats import reader_for
        from ...sim.writers import write_parquet

        reader, summary, sizes = reader_for(self.path, self.reading), FileSummary(), []

        def noted(batches: Iterator[ak.Array]) -> Iterator[ak.Array]:
            with output.path(IDENTITIES).open("wb") as identities:
                for events in summary.counting(batches):
                    identities.write(ak.to_numpy(events.event_id).tobytes())
                    sizes.append(len(events))
                    yield events

        if reader.has_passed_detector:
            for _ in noted(reader.batches()):
                pass
            return {"contents": summary.contents(reader), "blocks": []}
        copy = output.path(TEMPORARY, "particles.parquet")
        write_parquet(copy, noted(in_blocks(reader.batches(), BLOCK_EVENTS, BLOCK_PARTICLES)))
        return {"contents": summary.contents(reader), "blocks": sizes}


def listed_files(analysis: Analysis) -> list[Listed]:
    """List the files that the settings name, with patterns and lists expanded."""
    settings = analysis.settings
    groups: list[tuple[str | None, list[str], float]] = []
    for name, sample in settings.samples.items():
        groups += [(name, sample.files, 1.0)]
        groups += [(name, part.files, part.normalisation) for part in sample.slices]
    if settings.uses_background:
        groups.append((None, settings.background.files, 1.0))
    listed = []
    for owner, files, normalisation in groups:
        try:
            listed += [Listed(owner, path, normalisation) for path in expand(files, analysis.base)]
        except InputError as error:
            raise InputError(f"{error} (in the files of {role_of(owner)})") from None
    return listed


def read_inputs(analysis: Analysis) -> list[Source]:
    """Return each file that has events of its own, in an order that its folder does not change."""
    settings = analysis.settings
    # The named files come before any generator runs, so that a typo fails at once.
    listed = [*analysis.result(listed_files), *_generated(analysis)]
    tasks = []
    for sample, path, _ in listed:
        options = settings.samples[sample] if sample else settings.background
        reading = options.reading(settings.detector.collections)
        tasks.append(ReadInput(name=path, path=path, version=version_of(path), reading=reading))

    sources = []
    results = analysis.runner.attempt("simulate reading", tasks)
    for entry, task, result in zip(listed, tasks, results, strict=True):
        if not result:
            continue
        contents, blocks = result.value["contents"], result.value["blocks"]
        for note in contents["notes"]:
            analysis.runner.note(f"{entry.path}: {note}")
        if not contents["events"]:
            analysis.runner.note(f"{entry.path} has no events")
            continue
        if not contents["has_particles"]:
            raise InputError(f"{entry.path}: its events have no final particles")
        events = EventFile(entry.path, contents["fingerprint"], task.reading)
        if blocks:
            events = EventFile(str(result.file(TEMPORARY).path), contents["fingerprint"])
        if entry.sample and (data := settings.samples[entry.sample].data):
            contents = _as_data(contents, data)
        sources.append(Source(*entry, contents, events, blocks, result.file(IDENTITIES)))
    present = {source.sample for source in sources}
    for sample, path, _ in listed:
        if sample not in present:
            raise InputError(f"{path}: gives no events, nor does another file of {role_of(sample)}")
    sources = without_copies(analysis, sources)
    return sorted(sources, key=lambda s: (s.sample or "", s.name, s.events.fingerprint))


def _as_data(contents: Contents, collision: str) -> Contents:
    """Whatever the format calls them, the particles of real collisions are a detector's."""
    contents = contents.copy()
    if not contents["has_passed_detector"]:
        contents["levels"] = ["reco"]
    contents["has_passed_detector"] = True
    contents["holds_background"] |= collision == "AA" or bool(contents["centrality"])
    return contents


def _generated(analysis: Analysis) -> Iterator[Listed]:
    settings = analysis.settings
    generators: dict[str | None, Jewel | Angantyr] = {}
    for name, sample in settings.samples.items():
        if jewel := sample.jewel:
            medium = sample.label != VACUUM if jewel.medium is None else jewel.medium
            generators[name] = jewel.changed(medium=medium).with_defaults(tag=settings.tag)
    if settings.background.angantyr and settings.uses_background:
        generators[None] = settings.background.angantyr
    planned = {owner: plan_jobs(g, settings.seed, analysis.base) for owner, g in generators.items()}
    for owner, jobs in planned.items():
        folder = f"generated/samples/{path_name(owner)}" if owner else "generated/background"
        for result in generate(analysis.runner, jobs, folder):
            yield Listed(owner, str(result.file().path))
