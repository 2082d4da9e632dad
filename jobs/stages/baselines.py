"""The headline table's baseline: boosted trees on plain observables."""

from dataclasses import dataclass
from typing import Any

from ...core.learning import training_flag
from ...core.schema import PLAIN_OBSERVABLES
from ..engine.task import File, Output, Task
from .analysis import Analysis
from .score import COLUMNS, score


@dataclass(frozen=True, kw_only=True)
class TrainTrees(Task[dict[str, Any]]):
    """The trees are trained on one set, and weighted as the networks of that set are."""

    scores: File
    flag: str

    def run(self, output: Output) -> dict[str, Any]:
        import awkward as ak

        from ...core.thinning import read_thinned
        from ...inference.baselines import scored_by_trees
        from ...inference.generality import by_medium, with_flat_spectrum
        from ...inference.metrics import summary

        jets = read_thinned([self.scores.path], [*COLUMNS, *PLAIN_OBSERVABLES, "in_range"])
        if self.flag == "learning":
            return summary(scored_by_trees(jets[jets.learning & ~ak.is_none(jets.label)], False))
        jets = scored_by_trees(with_flat_spectrum(jets, self.flag), match_pt=True)
        return {"by_medium": by_medium(jets[jets.in_range])}


def baselines(analysis: Analysis) -> dict[str, dict[str, Any]]:
    """Return the trees' metrics, by level."""
    tasks = {
        (level, flag): TrainTrees(name=f"{level}, {flag} set", scores=scored.scores, flag=flag)
        for level, models in analysis.result(score).items()
        for model, scored in models.items()
        for flag in ("learning", training_flag(model))
    }
    found: dict[str, dict[str, Any]] = {}
    results = analysis.do("audit trees", list(tasks.values()))
    for (level, _), result in zip(tasks, results, strict=True):
        found[level] = found.get(level, {}) | result.value
    return found
