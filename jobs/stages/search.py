"""The stage `search`. Every proposal and every training is a task, so none is lost or repeated."""

import functools
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, TypedDict

from ...core.files import seed_from
from ...core.learning import Lstm
from ...core.physics import Level
from ..engine.task import Output, Task
from .analysis import Analysis
from .fitting import TrainingSet, training_sets
from .select import select

if TYPE_CHECKING:
    from ...models.examples import FoldData

Point = dict[str, float]


class Trial(TypedDict):
    point: Point
    losses: list[float]
    loss: float


class Search(TypedDict):
    trials: list[Trial]
    best: Point


@dataclass(frozen=True, kw_only=True)
class ProposePoints(Task[list[Point]]):
    history: list[tuple[Point, float]]
    count: int
    seed: int

    def run(self, output: Output) -> list[Point]:
        from ...models.search import propose

        return propose(self.history, self.count, self.seed)


@dataclass(frozen=True, kw_only=True)
class TrainTrial(Task[float]):
    """Its value is the lowest validation loss."""

    jets: TrainingSet
    settings: Lstm
    seed: int

    def run(self, output: Output) -> float:
        from ...models.networks import build
        from ...models.training import fit, on_one_thread

        with on_one_thread(self.seed):
            history = fit(
                build(self.settings), self.settings, _read_once(self.jets), self.jets.device
            )
        return min(history["validation"])

    def temporary_inputs(self) -> list[Path]:
        return self.jets.paths


@functools.lru_cache(maxsize=2)
def _read_once(jets: TrainingSet) -> "FoldData":
    """A worker reads a level's jets once for all its trials. Fold 0 stays unseen."""
    return jets.for_fold(0)


def search(analysis: Analysis) -> dict[Level, Search]:
    settings = analysis.settings
    if not (settings.search.enabled and "lstm" in settings.models):
        return {}
    trials: dict[Level, list[Trial]] = {level: [] for level in analysis.result(select)}
    for first in range(0, settings.search.trials, settings.search.parallel):
        numbers = range(first, min(first + settings.search.parallel, settings.search.trials))
        for level, trial in _next_trials(analysis, trials, numbers):
            trials[level].append(trial)
    return {
        level: {"trials": tried, "best": min(tried, key=lambda trial: trial["loss"])["point"]}
        for level, tried in trials.items()
    }


def _next_trials(
    analysis: Analysis, earlier: dict[Level, list[Trial]], numbers: range
) -> list[tuple[Level, Trial]]:
    settings, span = analysis.settings, f"trials {numbers[0] + 1}-{numbers[-1] + 1}"
    asking = [
        ProposePoints(
            name=f"{level}, {span}",
            history=[(trial["point"], trial["loss"]) for trial in trials],
            count=len(numbers),
            seed=seed_from(settings.seed, level),
        )
        for level, trials in earlier.items()
    ]
    points = {
        (level, number): point
        for level, result in zip(earlier, analysis.do(f"search for {span}", asking), strict=True)
        for number, point in zip(numbers, result.value, strict=True)
    }
    # The longest go first, so that no worker waits long for the last.
    order = sorted(points, key=lambda trial: -_cost(points[trial]))
    repeats, sets = range(settings.search.repeats), analysis.result(training_sets)
    tasks = [
        TrainTrial(
            name=f"{level} trial {number + 1}, training {repeat + 1}",
            jets=sets[level, "lstm"],
            settings=settings.lstm.completed(points[level, number]),
            seed=seed_from(settings.seed, number, repeat),
        )
        for level, number in order
        for repeat in repeats
    ]
    results = iter(analysis.do(f"search {span}", tasks))
    losses = {trial: [next(results).value for _ in repeats] for trial in order}
    return [
        (trial[0], Trial(point=point, losses=losses[trial], loss=fmean(losses[trial])))
        for trial, point in points.items()
    ]


def _cost(point: Point) -> float:
    return point["layers"] * point["fc1"] * point["epochs"]
