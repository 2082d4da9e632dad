"""Planning `select`, and adding up its cutflow."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from ...core.errors import InputError
from ...core.physics import Cuts, Level
from ..tasks import Stored, Task
from .analysis import Analysis
from .reconstruct import Chunk

Cutflow = dict[str, dict[str, dict[str, Any]]]  # By sample, then by step: count and weight.


@dataclass(frozen=True)
class Sequences:
    """The selected jets of one level."""

    training: list[Stored]  # Files with labelled jets, of any replica.
    reported: list[Stored]  # Files with jets of replica 0.
    cutflow: Cutflow


def select(
    analysis: Analysis, chunks: Sequence[Chunk], correction: Stored | None, **changes: Any
) -> dict[Level, Sequences]:
    """`changes` are further arguments of the task: a shift, a smearing, or labels by lot."""
    settings = analysis.settings
    tasks = []
    for chunk in chunks:
        sample = settings.samples[chunk.sample]
        arguments = {
            "jets": chunk.jets,
            "photons": chunk.photons,
            "level": chunk.level,
            "sample": chunk.sample,
            "label": sample.label,
            "all_jets": sample.jets == "all",
            "normalisation": chunk.normalisation,
            "correction": correction if chunk.level == "reco" else None,
            "selection": settings.selection,
            "grooming": settings.grooming,
            "folds": settings.training.folds,
            "seed": settings.seed,
        }
        tasks.append(
            Task(f"{chunk.name}, {chunk.level}", "select.select", "sequences", arguments | changes)
        )

    selected: dict[Level, Sequences] = {}
    for chunk, task, done in zip(chunks, tasks, analysis.do("select", tasks), strict=True):
        sequences = selected.setdefault(chunk.level, Sequences([], [], {}))
        if settings.samples[chunk.sample].label is not None:
            sequences.training.extend(Stored(f.path, _learning(task)) for f in done.files.values())
        if chunk.replica == 0:
            sequences.reported.extend(done.files.values())
            steps = sequences.cutflow.setdefault(chunk.sample, {})
            for step, passed in done.result.items():
                steps[step] = {
                    k: value + steps.get(step, {}).get(k, 0) for k, value in passed.items()
                }
    return selected


def _learning(task: Task) -> str:
    """Stands for the learning set alone, so that a new classification cut trains nothing again."""
    selection = task.arguments["selection"].changed(classification=Cuts())
    return replace(task, arguments=task.arguments | {"selection": selection}).key


def require_jets(analysis: Analysis, selected: dict[Level, Sequences]) -> None:
    for level, sequences in selected.items():
        for sample, steps in sequences.cutflow.items():
            counts = {step: passed["count"] for step, passed in steps.items()}
            passing = [counts["learning"], counts["classification"]]
            if not (any if analysis.settings.samples[sample].label is None else all)(passing):
                raise InputError(
                    f"No jet of sample '{sample}' passes the selection at {level}: of "
                    f"{counts['events']:,} events, {counts['photon']:,} have the photon, "
                    f"{counts['back_to_back']:,} a jet opposite it, {passing[0]:,} are in the "
                    f"learning set and {passing[1]:,} in the classification set"
                )
