"""What a run would do, found by planning it with a runner that does nothing."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from ..core.config_file import Overrides
from .cache import Done, Receipt
from .pipeline import STAGES, load, run_stages
from .runner import Runner
from .stages.analysis import Analysis
from .tasks import Task

MAX_FAILURES_SHOWN = 20


class _Blocked(Exception):
    """Later stages depend on work that is not done."""


class _Planner(Runner):
    def __init__(self, output: Path) -> None:
        super().__init__(output, cluster=None)
        self.lines: dict[str, list[str]] = {}
        self.done: Counter[str] = Counter()

    def attempt(
        self, group: str, tasks: Sequence[Task], keep_stale: bool = False, inputs: bool = True
    ) -> list[Done | None]:
        self.stage = group.split()[0].replace("generate", "simulate")
        # A variation or an audit repeats early stages for a later one.
        if "(" in group:
            self.stage = "audit" if self.done["observe"] else "observe"
        return super().attempt(group, tasks, keep_stale, inputs)

    def _update(
        self, group: str, pending: list[tuple[Task, str]], stale: dict[str, Receipt],
        total: int, inputs: bool,
    ) -> None:  # fmt: skip
        self.done[self.stage] += total - len(pending)
        if not pending:
            return
        failed = [f"{task.name}: {why}" for task, why in pending if why.startswith("failed")]
        reasons = Counter(why for _, why in pending if not why.startswith("failed"))
        state = "failed" if failed else "not run" if set(reasons) == {"not run yet"} else "stale"
        self.lines.setdefault(self.stage, []).extend(
            [
                f"{state}: {len(pending)} of {total} tasks of '{group}' to do",
                *(f"{count} {why}" for why, count in reasons.most_common(5)),
                *failed[:MAX_FAILURES_SHOWN],
            ]
        )
        # A run with --skip-broken goes on past unreadable files, and so does this.
        if not inputs or reasons or len(failed) == total:
            raise _Blocked


def status(config: Path, overrides: Overrides = ()) -> list[str]:
    settings, base, output = load(config, overrides)
    planner, blocked = _Planner(output), True
    with suppress(_Blocked):
        run_stages(Analysis(settings, base, planner), STAGES[-1])
        blocked = False
    lines = []
    for stage in STAGES:
        if stage in planner.lines:
            first, *details = planner.lines[stage]
        elif blocked and STAGES.index(stage) > STAGES.index(planner.stage):
            first, details = f"waits for {planner.stage}", []
        else:
            count = planner.done[stage]
            first, details = f"done ({count} task{'s' * (count != 1)})" if count else "off", []
        lines += [f"{stage:<12}{first}", *(f"{'':<14}{line}" for line in details)]
    return lines
