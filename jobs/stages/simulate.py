"""The stage `simulate`: from the inputs to files that have passed the detector."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from ...core.errors import InputError
from ...core.physics import LEVELS, Level
from ...sim.delphes_card import HOW_TO_GET, Delphes, find_delphes
from ..engine.task import File, Output, Task
from .analysis import Analysis
from .detect import Detected, Draw, detect
from .input_checks import checked_inputs
from .source import EventFile, Source


@dataclass(frozen=True)
class Library:
    """The background events, ready to be drawn from."""

    files: dict[str, File]
    max_eta: dict[str, float]  # Where the particles of each level end, and where the `tracks` do.

    @property
    def levels(self) -> list[Level]:
        return [level for level in LEVELS if level in self.max_eta]


@dataclass(frozen=True)
class Detector:
    """Says which levels the analysis is done at, and with which Delphes, if it needs one."""

    levels: list[Level]
    delphes: Delphes | None


@dataclass(frozen=True, kw_only=True)
class BuildLibrary(Task[None]):
    files: list[EventFile]
    levels: list[Level]
    min_pt: float
    centrality: list[float]

    def run(self, output: Output) -> None:
        from ...processors.embedding import Background, write_library

        batches = (events for file in self.files for events in file.batches())
        folder = output.path("background")
        write_library(folder, batches, self.levels, self.min_pt)
        Background(folder, centrality=self.centrality).check_every_bin()


def simulate(analysis: Analysis) -> list[Detected]:
    """Return the samples' files. The background is made first, as Delphes may need it."""
    settings, detector = analysis.settings, analysis.result(choose_detector)
    library = analysis.result(background_library)
    if not (library or settings.embedding or settings.has_background):
        analysis.runner.note("no background is named, so the events are used as they are")
    planned: list[tuple[Source, Draw | None]] = []
    for source in analysis.result(checked_inputs):
        if source.sample is None:
            continue
        if (
            library
            and detector.delphes
            and settings.embedding_of(source.sample) == "before_detector"
        ):
            replicas = settings.replicas_of(source.sample)
            planned += [(source, draw(analysis, library, replica)) for replica in replicas]
        else:
            planned.append((source, None))
    return detect(analysis, "simulate signal", planned, detector.delphes)


def background_files(analysis: Analysis) -> list[Detected]:
    sources = [source for source in analysis.result(checked_inputs) if source.sample is None]
    is_needed_at_reco = analysis.settings.embeddings != {"before_detector"}
    delphes = analysis.result(choose_detector).delphes if is_needed_at_reco else None
    files = detect(analysis, "simulate background", [(s, None) for s in sources], delphes)
    # They are in the order of their content, so that a new name changes no draw.
    return sorted(files, key=lambda file: file.source.events.fingerprint)


def background_library(analysis: Analysis) -> Library | None:
    if not (files := analysis.result(background_files)):
        return None
    levels = common_levels(file.levels for file in files)
    task = BuildLibrary(
        name="the background library",
        files=[file.events for file in files],
        levels=levels,
        min_pt=analysis.settings.background.min_pt,
        centrality=analysis.settings.centrality,
    )
    [result] = analysis.do("simulate library", [task])
    max_eta = {level: min(file.max_eta[level] for file in files) for level in [*levels, "tracks"]}
    return Library({name.split("/")[1]: file for name, file in result.files.items()}, max_eta)


def draw(analysis: Analysis, library: Library, replica: int) -> Draw:
    settings = analysis.settings
    return Draw(
        library.files,
        settings.seed,
        analysis.first_draw + replica,
        settings.background.rotate,
        settings.centrality,
    )


def stored_card(analysis: Analysis) -> str | None:
    """A run has none. `predict` gives the text of the card that its run used."""
    return None


def choose_detector(analysis: Analysis) -> Detector:
    settings, sources = analysis.settings, analysis.result(checked_inputs)
    asked = common_levels([settings.levels or LEVELS])
    delphes = None
    if "reco" in asked and not all(source.has_passed_detector for source in sources):
        delphes = find_delphes(settings.detector, analysis.base, analysis.result(stored_card))
    lacking = _lacking_levels(analysis, sources, delphes)
    if "before_detector" in settings.embeddings and "gen" in lacking:
        raise InputError(f"embedding: before_detector needs generator particles: {lacking['gen']}")
    output = analysis.runner.store.output
    if (
        lacking.get("reco") == HOW_TO_GET
        and not settings.levels
        and (output / "jets/reco").exists()
    ):
        raise InputError(
            f"{output} has reco results, but {HOW_TO_GET}. To drop them, set levels: gen"
        )
    levels = [level for level in asked if level not in lacking]
    for level in common_levels([list(lacking), asked]):
        if settings.levels or not levels:
            raise InputError(f"The {level} level cannot be made: {lacking[level]}")
        analysis.runner.note(f"no {level} level: {lacking[level]}")
    return Detector(levels, delphes if "reco" in levels else None)


def common_levels(levels: Iterable[Sequence[Level]]) -> list[Level]:
    shared = set(LEVELS).intersection(*levels)
    return [level for level in LEVELS if level in shared]


def thermal_leftover(analysis: Analysis) -> dict[str, float]:
    """Return, by sample, the thermal pT that found no particle, in GeV per event."""
    by_sample: dict[str, list[Detected]] = {}
    for file in analysis.result(simulate):
        by_sample.setdefault(str(file.source.sample), []).append(file)
    return {
        sample: sum(file.thermal_leftover for file in files) / sum(file.rows for file in files)
        for sample, files in by_sample.items()
    }


def _lacking_levels(
    analysis: Analysis, sources: Sequence[Source], delphes: Delphes | None
) -> dict[Level, str]:
    """Say why each level cannot be made for the background and the samples that train."""
    settings = analysis.settings
    labelled = {name for name, sample in settings.samples.items() if sample.label is not None}
    needed = [s for s in sources if s.sample is None or s.sample in (labelled or settings.samples)]
    lacking: dict[Level, str] = {}
    for source in needed:
        if not source.has_passed_detector:
            lacking |= {} if delphes else {"reco": HOW_TO_GET}
        elif "reco" not in source.contents["levels"]:
            if source.sample or "after_detector" in settings.embeddings:
                lacking["reco"] = f"{source.path} has no particle flow"
        elif "gen" not in source.contents["levels"]:
            lacking["gen"] = f"{source.path} has no generator particles"
    return lacking
