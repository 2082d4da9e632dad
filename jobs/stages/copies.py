"""Counting an event once, however many files hold it.

Copies would otherwise count twice, and a network could score an event that it had trained on.
"""

from dataclasses import dataclass, replace
from typing import TypedDict

from ...core.errors import InputError
from ..engine.task import File, Output, Task
from .analysis import Analysis
from .source import Rows, Source


class Repeats(TypedDict):
    """Describes the events of one file that an earlier file, or an earlier row, has too."""

    file: int
    rows: Rows
    count: int
    original_files: list[int]


@dataclass(frozen=True, kw_only=True)
class FindCopies(Task[list[Repeats]]):
    identities: list[File]

    def run(self, output: Output) -> list[Repeats]:
        import numpy as np

        from ...sim.copies import as_ranges, find_copies

        copies, found = find_copies([file.path for file in self.identities]), []
        for file in np.unique(copies.file).tolist():
            own = copies.file == file
            originals = np.unique(copies.original_file[own]).tolist()
            rows = as_ranges(copies.row[own])
            found.append(
                Repeats(file=file, rows=rows, count=int(own.sum()), original_files=originals)
            )
        return found


def without_copies(analysis: Analysis, sources: list[Source]) -> list[Source]:
    """Mark the rows to leave out, and drop the files that have nothing new."""
    samples = analysis.settings.samples
    # The smaller file keeps an event, so a merged file added beside its parts changes nothing.
    sources = sorted(sources, key=lambda s: (s.contents["events"], s.events.fingerprint, s.path))
    # A sample with no label may share events with others: it is not trained on.
    trains = [s for s in sources if s.sample is None or samples[s.sample].label is not None]
    unlabelled = [name for name, sample in samples.items() if sample.label is None]
    groups = [trains, *([s for s in sources if s.sample == name] for name in unlabelled)]
    groups = list(filter(None, groups))
    tasks = [
        FindCopies(name=f"the copies in {group[0].role}", identities=[s.identities for s in group])
        for group in groups
    ]
    kept = []
    for group, result in zip(groups, analysis.runner.do("simulate copies", tasks), strict=True):
        by_file = {repeats["file"]: repeats for repeats in result.value}
        for index, source in enumerate(group):
            if repeats := by_file.get(index):
                _report(analysis, source, [group[i] for i in repeats["original_files"]], repeats)
                source = replace(source, events=replace(source.events, copies=repeats["rows"]))
            is_twin = index and group[index - 1].events.fingerprint == source.events.fingerprint
            if not (repeats and (is_twin or repeats["count"] == source.contents["events"])):
                kept.append(source)
    return kept


def _report(analysis: Analysis, source: Source, originals: list[Source], repeats: Repeats) -> None:
    count = f"{repeats['count']:,} of its {source.contents['events']:,} events"
    for original in originals:
        elsewhere = "" if original.path == source.path else f" (as {original.path})"
        if original.sample != source.sample:
            raise InputError(
                f"{source.path}: has events that are in both {source.role} and "
                f"{original.role}{elsewhere}"
            )
        if original.normalisation != source.normalisation:
            raise InputError(
                f"{source.path}: has events that are in two slices of {source.role}{elsewhere}"
            )
    if originals[0] is source:
        analysis.runner.note(f"{source.path}: {count} are copies of earlier ones; each counts once")
    elif originals[0].path != source.path:
        others = f" and {len(originals) - 1} more" if len(originals) > 1 else ""
        analysis.runner.note(
            f"{source.path}: {count} are the same events as in {originals[0].path}{others}; "
            "each copy counts once"
        )
