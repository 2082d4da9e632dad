"""Planning `reconstruct`."""

import itertools
from dataclasses import dataclass
from pathlib import Path

from ...core.physics import Level, Reconstruction
from ..tasks import Stored, Task
from .analysis import Analysis
from .simulate import DelphesFile, Simulated, common, draw, replicas_of


@dataclass(frozen=True)
class Chunk:
    """The stored jets of some events, at one level."""

    name: str
    sample: str
    level: Level
    replica: int
    normalisation: float
    jets: Stored
    photons: Stored
    matched: bool  # To jets of generator particles.


def reconstruct(
    analysis: Analysis, simulated: Simulated, track_loss: float = 0.0, match: bool = True
) -> list[Chunk]:
    """With `match`, gen jets are made as the reco jets' reference, even if not asked for."""
    # Where the detector saw the background, only gen tells the signal's jets from the rest.
    needs_gen = match or analysis.settings.embedding_mode == "before_detector"
    planned = []
    for sample in sorted(analysis.settings.samples):
        files = [file for file in simulated.files if file.source.sample == sample]
        available = common(file.levels for file in files)
        if simulated.library and analysis.settings.embedding_mode == "after_detector":
            available = common([available, simulated.library.levels])
        levels = common([available, simulated.levels])
        for level in sorted(set(simulated.levels) - set(levels)):
            analysis.runner.note(
                f"sample '{sample}' is left out at {level}: its files lack that level"
            )
        made = available if needs_gen and "reco" in levels else levels
        for file in files if levels else ():
            replicas = replicas_of(analysis, sample) if file.replica is None else [file.replica]
            for replica in replicas:
                tasks = _tasks(analysis, simulated, file, replica, made, levels, track_loss)
                planned += [
                    (file.source, sample, replica, levels, "gen" in made, task) for task in tasks
                ]

    finished = analysis.do("reconstruct", [entry[-1] for entry in planned])
    return [
        Chunk(
            task.name, sample, level, replica, source.normalisation,
            done.file(f"jets/{level}/"), done.file(f"photons/{level}/"), matched,
        )
        for (source, sample, replica, levels, matched, task), done
        in zip(planned, finished, strict=True)
        for level in levels
    ]  # fmt: skip


def _tasks(
    analysis: Analysis, simulated: Simulated, file: DelphesFile, replica: int,
    made: list[Level], levels: list[Level], track_loss: float,
) -> list[Task]:  # fmt: skip
    settings, sample = analysis.settings, file.source.sample
    assert sample
    all_jets = settings.samples[sample].jets == "all"
    reconstruction = Reconstruction(
        levels=made,
        collections=file.collections,
        embedding=settings.embedding_mode,
        min_pt=settings.background.min_pt,
        subtraction=settings.subtraction,
        jets=settings.jets,
        photon_min_pt=settings.selection.photon_min_pt if all_jets else 0.0,
        all_jets=all_jets,
        track_loss=track_loss,
        seed=settings.seed,
        replica=replica,
    )
    arguments = dict(reconstruction) | {
        "file": file.file,
        "fingerprint": file.source.events.digest,
        "source": file.source.name,
        "sample": sample,
        "stored_levels": levels,
        "background": simulated.library and draw(analysis, simulated.library, replica),
    }
    count = -(-file.events // settings.chunk_size)
    edges = [file.events * index // count for index in range(count + 1)]
    return [
        Task(
            f"{file.source.path}, {Path(file.file.path).stem[:6]} from {start}, replica {replica}",
            "reconstruct.reconstruct", "jets", arguments | {"events": (start, stop)},
        )
        for start, stop in itertools.pairwise(edges)
    ]  # fmt: skip
