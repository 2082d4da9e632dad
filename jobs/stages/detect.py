"""Passing a generator's events through the thermal subtraction, the decays and Delphes."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, TypedDict

from ...core.files import path_name, seed_from
from ...core.physics import LEVELS, Level, Thermal
from ...core.schema import FINAL
from ...sim.delphes_card import Delphes
from ..engine.task import File, Output, Task
from .analysis import Analysis
from .source import EventFile, Source

if TYPE_CHECKING:
    import awkward as ak

    from ...processors.embedding import Background

MERGED_EVENTS = 250  # Delphes takes this many at a time, if they hold a background.
MAX_ETA = 6  # It lies past any calorimeter.


@dataclass(frozen=True)
class Draw:
    """One way to draw from the background library."""

    library: dict[str, File]
    seed: int
    replica: int
    rotate: bool
    centrality: list[float]

    def background(self) -> "Background":
        from ...processors.embedding import Background

        paths = {name: file.path for name, file in self.library.items()}
        return Background(paths, self.seed, self.replica, self.rotate, self.centrality)


@dataclass(frozen=True)
class Detected:
    """A file that is ready to be reconstructed: the user's own, or a block that was simulated."""

    source: Source
    events: EventFile
    rows: int
    max_eta: dict[str, float]  # Where the particles of each level end, and where the `tracks` do.
    thermal_leftover: float = 0.0
    draw: Draw | None = None  # The background that the detector saw, if it saw one.

    @property
    def levels(self) -> list[Level]:
        return [level for level in LEVELS if level in self.max_eta]


class BlockSummary(TypedDict):
    events: int
    fingerprint: str  # ROOT files hold their date, so their bytes would differ from run to run.
    max_eta: dict[str, float]
    thermal_leftover: float


@dataclass(frozen=True, kw_only=True)
class DetectBlock(Task[BlockSummary]):
    events: EventFile
    block: int
    first_row: int
    folder: str
    seed: int
    thermal: Thermal | None
    min_pt: float
    delphes: Delphes | None
    draw: Draw | None
    is_data: bool

    def run(self, output: Output) -> BlockSummary:
        import awkward as ak

        from ...core.arrays import with_columns
        from ...core.events import visible
        from ...core.reading import Reading
        from ...sim.blocks import without_rows
        from ...sim.inspection import FileSummary
        from ...sim.readers.parquet import ParquetReader
        from ...sim.writers import write_delphes

        block = ParquetReader(self.events.path, "parquet", Reading()).row_group(self.block)
        [events] = without_rows([block], self.events.copies, self.first_row)
        leftover = 0.0
        if self.is_data:
            candidates = visible(events, "gen")
            events = with_columns(ak.without_field(events, "particles"), {"candidates": candidates})
        else:
            particles, leftover = self._final_state(events)
            events = with_columns(events, {"particles": particles})
        if self.delphes:
            candidates = ak.concatenate(list(self._candidates(events, self.delphes, output)))
            events = with_columns(events, {"candidates": candidates})
        write_delphes(output.part("delphes", self.folder, suffix=".root"), events)
        summary = FileSummary()
        summary.add(events)
        return {
            "events": len(events),
            "fingerprint": summary.fingerprint,
            "max_eta": summary.max_eta,
            "thermal_leftover": leftover,
        }

    def temporary_inputs(self) -> list[Path]:
        return [Path(self.events.path)]

    def _final_state(self, events: "ak.Array") -> tuple["ak.Array", float]:
        """Return the particles that enter the detector, and the thermal pT that was left over."""
        import awkward as ak

        from ...core.arrays import numbers
        from ...sim.decays import decay_pi0
        from ...sim.thermal import without_thermal

        particles, leftover = events.particles, 0.0
        if self.thermal and self.thermal.subtract:
            particles, leftover = without_thermal(particles, self.thermal.max_distance)
        final = (particles.status == FINAL) & (particles.pt > 0) & (abs(particles.eta) < MAX_ETA)
        particles = decay_pi0(particles[final], numbers(events.event_id), self.seed)
        return ak.to_packed(particles[particles.pt >= self.min_pt]), leftover

    def _candidates(
        self, events: "ak.Array", delphes: Delphes, output: Output
    ) -> Iterator["ak.Array"]:
        import awkward as ak

        from ...core.arrays import numbers
        from ...core.events import centrality_of
        from ...sim.delphes import detect

        step = MERGED_EVENTS if self.draw else len(events)
        for start in range(0, len(events), step):
            part = events[start : start + step]
            seen = part.particles
            if self.draw:
                signal = seen[["pt", "eta", "phi", "mass", "pdg_id"]]
                background, identity = self.draw.background(), numbers(part.event_id)
                chosen = background.draw(identity, centrality_of(part))
                merged = background.overlay(signal, identity, "gen", chosen)
                seen = ak.with_field(merged, FINAL, "status")
            replica = self.draw and self.draw.replica
            seed = seed_from(self.seed, self.events.fingerprint, self.first_row + start, replica)
            with output.workspace() as workspace:
                yield detect(seen, delphes, seed, workspace)


def detect(
    analysis: Analysis,
    group: str,
    planned: Sequence[tuple[Source, Draw | None]],
    delphes: Delphes | None,
) -> list[Detected]:
    """Simulate each source that needs it, with its background if it has one. Pass the rest on."""
    blocks = [
        (source, task)
        for source, draw in planned
        for task in _block_tasks(analysis, source, draw, delphes)
    ]
    results = analysis.do(group, [task for _, task in blocks])
    simulated = [
        Detected(
            source=source,
            events=EventFile(str(result.file().path), result.value["fingerprint"]),
            rows=result.value["events"],
            max_eta=result.value["max_eta"],
            thermal_leftover=result.value["thermal_leftover"],
            draw=task.draw,
        )
        for (source, task), result in zip(blocks, results, strict=True)
    ]
    return simulated + [
        Detected(source, source.events, source.contents["events"], source.contents["max_eta"])
        for source, _ in planned
        if not source.blocks
    ]


def _block_tasks(
    analysis: Analysis, source: Source, draw: Draw | None, delphes: Delphes | None
) -> Iterator[DetectBlock]:
    settings, edges = analysis.settings, [0, *itertools.accumulate(source.blocks)]
    for block, (start, stop) in enumerate(itertools.pairwise(edges)):
        if source.events.are_all_copies(range(start, stop)):
            continue
        yield DetectBlock(
            name=f"{source.path}, block {block}",
            events=source.events.part(range(start, stop)),
            block=block,
            first_row=start,
            folder=f"samples/{path_name(source.sample)}" if source.sample else "background",
            seed=settings.seed,
            thermal=settings.thermal if source.contents["thermal"] else None,
            min_pt=0.0 if source.sample else settings.background.min_pt,
            delphes=None if source.has_passed_detector else delphes,
            is_data=source.has_passed_detector,
            draw=draw,
        )
