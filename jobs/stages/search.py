"""Planning `search`. Every proposal and every training is a task, so none is lost or repeated."""

from collections.abc import Mapping
from statistics import fmean
from typing import Any

from ...core.files import seed_from
from ...core.physics import Level
from ..tasks import Task
from .analysis import Analysis
from .select import Sequences
from .train import Searched, fitting


def _cost(point: Mapping[str, float]) -> float:
    return point["layers"] * point["fc1"] * point["epochs"]


def search(analysis: Analysis, selected: Mapping[Level, Sequences]) -> Searched:
    settings = analysis.settings
    if not (settings.search.enabled and "lstm" in settings.models):
        return {}
    trials: dict[Level, list[dict[str, Any]]] = {level: [] for level in selected}
    for first in range(0, settings.search.trials, settings.search.parallel):
        count = min(settings.search.parallel, settings.search.trials - first)
        span = f"trials {first + 1}-{first + count}"
        asking = [
            Task(level, "search.propose", "model", {
                "history": [(trial["point"], trial["loss"]) for trial in earlier],
                "count": count,
                "seed": seed_from(settings.seed, level),
            })
            for level, earlier in trials.items()
        ]  # fmt: skip
        points = [
            (level, first + offset, point)
            for level, done in zip(trials, analysis.do(f"search for {span}", asking), strict=True)
            for offset, point in enumerate(done.result)
        ]
        # So that no worker waits long for the last.
        longest_first = sorted(points, key=lambda entry: -_cost(entry[2]))
        repeats = range(settings.search.repeats)
        tasks = [
            Task(
                f"{level} trial {index + 1}, training {repeat + 1}", "search.trial", "model",
                fitting(analysis, "lstm", selected[level]) | {
                    "design": settings.lstm.completed(point),
                    "start": seed_from(settings.seed, index, repeat),
                },
                hints={"device": settings.training.device},
            )
            for level, index, point in longest_first
            for repeat in repeats
        ]  # fmt: skip
        finished = iter(analysis.do(f"search {span}", tasks))
        found = {entry[:2]: [next(finished).result for _ in repeats] for entry in longest_first}
        for level, index, point in points:
            losses = found[level, index]
            trials[level].append({"point": point, "losses": losses, "loss": fmean(losses)})
    return {
        level: {"trials": tried, "best": min(tried, key=lambda trial: trial["loss"])["point"]}
        for level, tried in trials.items()
    }
