"""Planning `simulate`: from the inputs to Delphes files, and the background library."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from ...core.errors import InputError
from ...core.files import digest, path_name
from ...core.physics import LEVELS, Collections, Level
from ..tasks import Stored, Task
from .analysis import Analysis
from .detector import HOW_TO_GET, Delphes, find_delphes
from .inputs import Source


@dataclass(frozen=True)
class DelphesFile:
    """One to reconstruct: the user's own, or a block that `simulate` wrote."""

    source: Source
    file: Stored
    events: int
    levels: list[Level]
    collections: Collections
    thermal_leftover: float = 0.0
    replica: int | None = None  # Set if the detector saw a background, so that it suits one alone.


@dataclass(frozen=True)
class Library:
    folder: Stored
    levels: list[Level]


@dataclass(frozen=True)
class Simulated:
    files: list[DelphesFile]
    library: Library | None
    levels: list[Level]  # Those that the analysis is done at.
    delphes: Delphes | None

    @property
    def thermal_leftover(self) -> dict[str, float]:
        """By sample: the thermal pT that found no particle to be taken from, in GeV per event."""
        by_sample: dict[str, list[DelphesFile]] = {}
        for file in self.files:
            by_sample.setdefault(str(file.source.sample), []).append(file)
        return {
            sample: sum(file.thermal_leftover for file in files)
            / sum(file.events for file in files)
            for sample, files in by_sample.items()
        }


def simulate(
    analysis: Analysis, sources: Sequence[Source],
    library: Library | None = None, card: str | None = None,
) -> Simulated:  # fmt: skip
    """`library` and `card` are an earlier run's, to treat new events as it did."""
    settings = analysis.settings
    delphes = None
    if "reco" in (settings.levels or LEVELS) and not all(source.is_delphes for source in sources):
        delphes = find_delphes(settings.detector, analysis.base, card)
    levels = _run_levels(analysis, sources, delphes)
    delphes = delphes if "reco" in levels else None
    merged = settings.embedding_mode == "before_detector"
    if background := [source for source in sources if source.sample is None]:
        files = _detect(analysis, "simulate background", background, None if merged else delphes)
        library = _library(analysis, files)
    elif not library and settings.embedding is None:
        analysis.runner.note("no background is named, so the events are used as they are")
    signal = [source for source in sources if source.sample is not None]
    files = _detect(analysis, "simulate signal", signal, delphes, library if merged else None)
    return Simulated(files, library, levels, delphes)


def common(levels: Iterable[Sequence[Level]]) -> list[Level]:
    shared = set(LEVELS).intersection(*levels)
    return [level for level in LEVELS if level in shared]


def replicas_of(analysis: Analysis, sample: str | None) -> range:
    """Only jets that train gain from more than one background."""
    trains = sample is not None and analysis.settings.samples[sample].label is not None
    return range(analysis.settings.replica_count if trains else 1)


def _run_levels(
    analysis: Analysis, sources: Sequence[Source], delphes: Delphes | None
) -> list[Level]:
    settings, runner = analysis.settings, analysis.runner
    labelled = {name for name, sample in settings.samples.items() if sample.label is not None}
    needed = [s for s in sources if s.sample is None or s.sample in (labelled or settings.samples)]
    lacking: dict[Level, str] = {}
    for source in needed:
        if not source.is_delphes:
            lacking |= {} if delphes else {"reco": HOW_TO_GET}
        elif "reco" not in source.found["levels"]:
            if source.sample or settings.embedding_mode != "before_detector":
                lacking["reco"] = f"{source.path} has no particle flow"
        elif "gen" not in source.found["levels"]:
            lacking["gen"] = f"{source.path} has no generator particles"
    if settings.embedding_mode == "before_detector" and "gen" in lacking:
        raise InputError(f"embedding: before_detector needs generator particles: {lacking['gen']}")
    if (
        lacking.get("reco") == HOW_TO_GET
        and not settings.levels
        and (runner.output / "jets/reco").exists()
    ):
        raise InputError(
            f"{runner.output} has reco results, but {HOW_TO_GET}. To drop them, set levels: gen"
        )
    levels = [level for level in common([settings.levels or LEVELS]) if level not in lacking]
    for level in common([list(lacking), settings.levels or LEVELS]):
        if settings.levels or not levels:
            raise InputError(f"The {level} level cannot be made: {lacking[level]}")
        runner.note(f"no {level} level: {lacking[level]}")
    return levels


def _detect(
    analysis: Analysis, group: str, sources: Sequence[Source],
    delphes: Delphes | None, library: Library | None = None,
) -> list[DelphesFile]:  # fmt: skip
    settings = analysis.settings
    planned: list[tuple[Source, int, int | None]] = []
    tasks = []
    for source in sources:
        first_row = 0
        for block, events in enumerate(source.found.get("blocks", [])):
            for replica in replicas_of(analysis, source.sample) if library and delphes else [None]:
                arguments = {
                    "events": source.events,
                    "block": block,
                    "fingerprint": source.events.digest,
                    "first_row": first_row,
                    "folder": f"samples/{path_name(source.sample)}"
                    if source.sample
                    else "background",
                    "seed": settings.seed,
                    "thermal": settings.thermal if source.found["thermal"] else None,
                    "min_pt": 0.0 if source.sample else settings.background.min_pt,
                }
                if delphes:
                    arguments |= vars(delphes) | {"collections": settings.detector.collections}
                if library and replica is not None:
                    arguments["background"] = draw(analysis, library, replica)
                name = f"{source.path}, block {block}"
                tasks.append(Task(name, "simulate.detect", "delphes", arguments))
                planned.append((source, events, replica))
            first_row += events
    levels: list[Level] = list(LEVELS) if delphes else ["gen"]
    files = [
        DelphesFile(
            source,
            Stored(done.file().path, task.key),
            events,
            levels,
            Collections(),
            done.result["thermal_leftover"],
            replica,
        )
        for (source, events, replica), task, done in zip(
            planned, tasks, analysis.do(group, tasks), strict=True
        )
    ]
    files += [
        DelphesFile(
            s, s.events, s.found["events"], s.found["levels"], settings.detector.collections
        )
        for s in sources
        if s.is_delphes
    ]
    return files


def draw(analysis: Analysis, library: Library, replica: int) -> dict[str, object]:
    """The arguments of a `Background`."""
    return {
        "folder": library.folder,
        "seed": analysis.settings.seed,
        "replica": analysis.first_draw + replica,
        "rotate": analysis.settings.background.rotate,
    }


def _library(analysis: Analysis, files: Sequence[DelphesFile]) -> Library:
    files = sorted(
        files, key=lambda file: file.source.events.digest
    )  # So a new name changes no draw.
    levels = common(file.levels for file in files)
    arguments = {
        "files": [(file.file, file.collections) for file in files],
        "levels": levels,
        "min_pt": analysis.settings.background.min_pt,
    }
    task = Task("the background library", "simulate.library", "library", arguments)
    [done] = analysis.do("simulate library", [task])
    content = digest({name: file.digest for name, file in done.files.items()})
    return Library(Stored(Path(done.file().path).parent, content), levels)
