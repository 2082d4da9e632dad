"""The stage `reconstruct`: the jet processor, on every chunk of events."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

from ...core.files import path_name
from ...core.physics import Level, Reconstruction
from ...core.tags import TERMS
from ..engine.task import File, Output, Task
from .acceptance import covered_eta
from .analysis import Analysis
from .detect import Detected, Draw
from .simulate import background_library, choose_detector, common_levels, draw, simulate
from .source import EventFile


@dataclass(frozen=True)
class Chunk:
    """The stored jets of some events, at one level."""

    name: str
    sample: str
    level: Level
    replica: int
    normalisation: float
    jets: File
    events: File
    max_eta: float  # Out to which particles were used.
    references: list[str]  # The kinds of generator jet, `gen` and `truth`, that it is matched to.


@dataclass(frozen=True, kw_only=True)
class ReconstructChunk(Task[None]):
    file: EventFile
    rows: tuple[int, int]
    source: str
    sample: str
    settings: Reconstruction
    stored_levels: list[Level]
    draw: Draw | None

    @property
    def references(self) -> list[str]:
        """A background of real collisions has no generator level, and leaves only truth jets."""
        if "gen" not in self.settings.levels:
            return []
        return (
            ["truth"] if self.draw and "gen.counts" not in self.draw.library else ["gen", "truth"]
        )

    def run(self, output: Output) -> None:
        import awkward as ak

        from ...core.tables import write_table
        from ...processors.reconstruction import JetProcessor

        processor = JetProcessor(self.settings, self.draw.background() if self.draw else None)
        batches = self.file.batches(range(*self.rows))
        found = [processor.reconstruct(events, self.source) for events in batches]
        for level in self.stored_levels:
            tables = {
                "jets": [part[level].jets for part in found],
                TERMS[self.settings.tag].plural: [part[level].events for part in found],
            }
            for folder, parts in tables.items():
                path = output.part(folder, level, path_name(self.sample))
                write_table(path, ak.concatenate(parts), "jets", level=level)


def reconstruct(
    analysis: Analysis, track_loss: float = 0.0, match: bool = True, truth: bool = False
) -> list[Chunk]:
    """With `match`, gen jets are made as the reco jets' reference, even if they are not stored.

    With `truth`, the signal's own jets are stored as gen, and nothing else is.
    """
    planned = [
        (file, task)
        for sample in sorted(analysis.settings.samples)
        for file, task in _sample_tasks(analysis, sample, track_loss, match, truth)
    ]
    results = analysis.do("reconstruct", [task for _, task in planned])
    return [
        Chunk(
            name=task.name,
            sample=task.sample,
            level=level,
            replica=task.settings.replica,
            normalisation=file.source.normalisation,
            jets=result.file(f"jets/{level}/"),
            events=result.file(f"{TERMS[task.settings.tag].plural}/{level}/"),
            max_eta=task.settings.subtraction.max_eta,
            references=task.references,
        )
        for (file, task), result in zip(planned, results, strict=True)
        for level in task.stored_levels
    ]


def _sample_tasks(
    analysis: Analysis, sample: str, track_loss: float, match: bool, truth: bool
) -> Iterator[tuple[Detected, ReconstructChunk]]:
    settings, embedding = analysis.settings, analysis.settings.embedding_of(sample)
    files = [file for file in analysis.result(simulate) if file.source.sample == sample]
    library = analysis.result(background_library) if embedding != "none" else None
    available = own_levels = common_levels(file.levels for file in files)
    if library and embedding == "after_detector":
        available = common_levels([available, library.levels])
    wanted = analysis.result(choose_detector).levels
    for level in sorted(set(wanted) - set(available)):
        analysis.runner.note(f"sample '{sample}' is left out at {level}: its files lack that level")
    if not (stored := common_levels([own_levels, ["gen"]] if truth else [available, wanted])):
        return
    narrow_sets = (settings.selection.learning, settings.selection.classification)
    all_jets = settings.takes_all_jets(sample)
    reconstruction = Reconstruction(
        embedding=embedding,
        min_pt=settings.background.min_pt,
        subtraction=settings.subtraction.changed(max_eta=analysis.result(covered_eta)[sample]),
        jets=settings.jets,
        tag=settings.tag,
        z=settings.z,
        centrality=[*settings.centrality[:1], *settings.centrality[-1:]],
        tag_min_pt=min(cuts.tag_min_pt for cuts in narrow_sets) if all_jets else 0.0,
        all_jets=all_jets,
        truth=truth,
        track_loss=track_loss,
        seed=settings.seed,
    )
    for file, replica in itertools.product(files, settings.replicas_of(sample)):
        background = draw(analysis, library, replica) if library else None
        if file.draw not in (None, background):
            continue  # The detector saw another replica's background.
        # Further replicas only train, and need no match. But where the detector saw the
        # background, only gen tells the signal's jets from the rest.
        needs_gen = (match and replica == 0) or embedding == "before_detector"
        levels = own_levels if "reco" in stored and needs_gen else stored
        for rows in _chunks(file, settings.chunk_size):
            part = f"{file.events.fingerprint[:6]} from {rows.start}, replica {replica}"
            task = ReconstructChunk(
                name=f"{file.source.path}, {part}",
                file=file.events.part(rows),
                rows=(rows.start, rows.stop),
                source=file.source.name,
                sample=sample,
                settings=reconstruction.changed(replica=replica, levels=levels),
                stored_levels=stored,
                draw=background,
            )
            yield file, task


def _chunks(file: Detected, size: int) -> Iterator[range]:
    """Divide a file evenly, and leave out the chunks that hold nothing but copies."""
    count = -(-file.rows // size)
    for start, stop in itertools.pairwise(file.rows * index // count for index in range(count + 1)):
        if not file.events.are_all_copies(range(start, stop)):
            yield range(start, stop)
