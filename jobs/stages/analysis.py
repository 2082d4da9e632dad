"""What every stage is given: the settings, the runner, and the results of the other stages."""

import dataclasses
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self, TypeVar

from ...core.settings import Settings
from ..engine.runner import Runner
from ..engine.task import Result, Task

Value = TypeVar("Value")


@dataclass(frozen=True)
class Analysis:
    settings: Settings
    base: Path  # Paths in the settings are relative to it.
    runner: Runner
    folder: str = ""  # Where a variation or an audit is shown, under the output folder.
    first_draw: int = 0  # Replica r is embedded in draw first_draw + r of the background.
    known: dict[Callable[..., Any], Any] = field(default_factory=dict)

    def result(self, step: Callable[["Analysis"], Value]) -> Value:
        """Return what a stage, or a step of one, gives. It is worked out on first use."""
        if step not in self.known:
            self.known[step] = step(self)
        return self.known[step]

    def give(self, step: Callable[["Analysis"], Value], value: Value) -> None:
        """Supply a step's result from elsewhere, such as an earlier run."""
        self.known[step] = value

    def variant(
        self, folder: str, keeping: Iterable[Callable[["Analysis"], Any]], **changes: Any
    ) -> Self:
        """Start the same analysis with some settings changed, from the results of some steps.

        It shares every task that the changes leave alone.
        """
        known = {step: self.result(step) for step in keeping}
        settings = self.settings.changed(**changes)
        return dataclasses.replace(self, settings=settings, folder=folder, known=known)

    def do(self, group: str, tasks: Sequence[Task[Value]]) -> list[Result[Value]]:
        title = f"{group} ({Path(self.folder).name})" if self.folder else group
        return self.runner.do(title, tasks, self.folder)
