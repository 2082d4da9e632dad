"""Finding the input files, reading each once, and refusing what would give wrong physics."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...core.config_file import expand
from ...core.errors import InputError
from ...core.files import path_name, stamp
from ...core.formats import file_system, is_url
from ...core.generators import Angantyr, Jewel
from ...core.schema import VACUUM
from ..tasks import Stored, Task
from .analysis import Analysis
from .generate import generate


@dataclass(frozen=True)
class Source:
    """An input file that was read to its end."""

    sample: str | None  # None for the background.
    path: str
    normalisation: float
    found: dict[str, Any]  # As from `inspect_file`.
    events: Stored  # A Delphes file itself; any other, as particle parquet.

    @property
    def name(self) -> str:
        return self.path.rsplit("/", 1)[-1]

    @property
    def is_delphes(self) -> bool:
        return self.found["format"] == "delphes"


def read_inputs(analysis: Analysis) -> list[Source]:
    """Each file that has events, once, in an order that its folder does not change."""
    settings = analysis.settings
    listed = list(_listed(analysis))  # Before any generator runs, so that a typo fails at once.
    listed += _generated(analysis)
    tasks = []
    for sample, path, _ in listed:
        arguments = {
            "path": path,
            "file": _version(path),
            "weight": settings.samples[sample].weight if sample else None,
            "collections": settings.detector.collections,
        }
        tasks.append(Task(path, "simulate.survey", "events", arguments))

    sources = []
    for entry, done in zip(listed, analysis.attempt("simulate reading", tasks), strict=True):
        if done and not done.result["events"]:
            analysis.runner.note(f"{entry[1]} has no events")
        elif done:
            path = str(done.file().path) if done.files else entry[1]
            sources.append(Source(*entry, done.result, Stored(path, done.result["fingerprint"])))
    sources.sort(key=lambda source: (source.sample or "", source.name, source.events.digest))
    sources = _each_once(sources, analysis)
    for source in sources:
        _check_physics(source, analysis)
    present = {source.sample for source in sources}
    for sample, path, _ in listed:
        if sample not in present:
            raise InputError(f"{path}: gives no events, nor does another file of {_role(sample)}")
    return sources


def _listed(analysis: Analysis) -> Iterator[tuple[str | None, str, float]]:
    settings = analysis.settings
    groups: list[tuple[str | None, list[str], float]] = []
    for name, sample in settings.samples.items():
        groups += [(name, sample.files, 1.0)]
        groups += [(name, part.files, part.normalisation) for part in sample.slices]
    if settings.embedding_mode != "none":
        groups.append((None, settings.background.files, 1.0))
    for owner, files, normalisation in groups:
        try:
            yield from ((owner, path, normalisation) for path in expand(files, analysis.base))
        except InputError as error:
            raise InputError(f"{error} (in the files of {_role(owner)})") from None


def _generated(analysis: Analysis) -> Iterator[tuple[str | None, str, float]]:
    settings = analysis.settings
    generators: dict[str | None, Jewel | Angantyr] = {}
    for name, sample in settings.samples.items():
        if jewel := sample.jewel:
            medium = sample.label != VACUUM if jewel.medium is None else jewel.medium
            generators[name] = jewel.changed(medium=medium)
    if settings.background.angantyr and settings.embedding_mode != "none":
        generators[None] = settings.background.angantyr
    for owner, generator in generators.items():
        folder = f"generated/samples/{path_name(owner)}" if owner else "generated/background"
        for done in generate(analysis.runner, generator, settings.seed, analysis.base, folder):
            yield owner, str(done.file().path), 1.0


def _version(path: str) -> object:
    """What changes when the file does. A file that cannot be reached is left to its reader."""
    try:
        if not is_url(path):
            return stamp(Path(path))
        system, name = file_system(path)
        return system.ukey(name)
    except OSError:
        return None


def _each_once(sources: list[Source], analysis: Analysis) -> list[Source]:
    samples = analysis.settings.samples
    kept: dict[tuple[str | None, str], Source] = {}
    trained_on: dict[str, Source] = {}
    for source in sources:
        first = kept.setdefault((source.sample, source.events.digest), source)
        if first.normalisation != source.normalisation:
            raise InputError(
                f"{source.path}: its events are in two slices of {_role(source.sample)}"
            )
        if first.path != source.path:
            analysis.runner.note(
                f"{source.path} has the same events as {first.path}; they count once"
            )
        if source.sample is None or samples[source.sample].label is not None:
            other = trained_on.setdefault(source.events.digest, source)
            if other.sample != source.sample:
                copy = "" if other.path == source.path else f" (as {other.path})"
                raise InputError(
                    f"{source.path}: its events are in both {_role(source.sample)} "
                    f"and {_role(other.sample)}{copy}"
                )
    return list(kept.values())


def _check_physics(source: Source, analysis: Analysis) -> None:
    settings, found = analysis.settings, source.found
    if source.sample is None:
        if found["weighted"]:
            analysis.runner.note("background events are drawn evenly, whatever their weights")
        return
    if settings.thermal.subtract:
        advice = "To use the events unsubtracted, set thermal.subtract: false"
        if source.is_delphes and (found["shows_recoils"] or found["thermal"]):
            raise InputError(
                f"{source.path}: went through Delphes with its thermal momenta not subtracted. "
                f"Give the generator's file instead. {advice}"
            )
        if found["shows_recoils"] and not found["thermal"]:
            raise InputError(
                f"{source.path}: has JEWEL's recoils but not their thermal momenta. "
                f"Generate it with WRITESCATCEN T. {advice}"
            )
    if found["holds_background"] and settings.embedding_mode != "none":
        raise InputError(
            f"{source.path}: its events already hold a heavy-ion background; set embedding: none"
        )
    if source.is_delphes and settings.embedding_mode == "before_detector":
        raise InputError(
            f"{source.path}: has passed Delphes, so it cannot be embedded before_detector"
        )


def _role(sample: str | None) -> str:
    return "the background" if sample is None else f"sample '{sample}'"
