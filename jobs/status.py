"""What a run would do, found by walking the stages with a runner that only looks."""

from collections import Counter
from pathlib import Path

from ..core.config_file import Overrides
from .engine.runner import Runner, Unfinished
from .engine.store import Receipt
from .output_folder import looking_at
from .pipeline import STAGE_NAMES, STAGES, load, walk
from .stages.analysis import Analysis

MAX_FAILURES_SHOWN, MAX_REASONS_SHOWN = 20, 5
NOT_RUN = "not run yet"


def status(config: Path, overrides: Overrides = ()) -> list[str]:
    settings, base, output = load(config, overrides)
    runner = looking_at(output)
    said: dict[str, list[str]] = {}
    try:
        walk(Analysis(settings, base, runner), STAGES)
    except Unfinished as unfinished:
        said[runner.stage] = _describe(runner, unfinished)
        for later in STAGE_NAMES[STAGE_NAMES.index(runner.stage) + 1 :]:
            said[later] = [f"waits for {runner.stage}"]
    if runner.skipped:
        causes = list(runner.skipped.values())
        summary = f"failed: {len(causes)} of the inputs cannot be read"
        said["simulate"] = [summary, *causes[:MAX_FAILURES_SHOWN], *said.get("simulate", [])]
    done, lines = Counter(used.stage for used in runner.used.values()), []
    for stage in STAGE_NAMES:
        state = f"done ({done[stage]} task{'s' * (done[stage] != 1)})" if done[stage] else "off"
        first, *details = said.get(stage, [state])
        lines += [f"{stage:<12}{first}", *(f"{'':<14}{line}" for line in details)]
    return lines


def _describe(runner: Runner, unfinished: Unfinished) -> list[str]:
    shown_keys, earlier = set(runner.store.manifest.keys), {}
    for receipt in runner.store.receipts(unfinished.pending[0].kind):
        if receipt.name not in earlier or receipt.key in shown_keys:
            earlier[receipt.name] = receipt
    failed: list[str] = []
    reasons: Counter[str] = Counter()
    for blank in unfinished.pending:
        own = runner.store.receipt(blank.kind, blank.key)
        if own and own.error:
            failed.append(f"{blank.name}: failed: {own.error}")
        elif own:
            lost = [name for name, path in runner.store.paths_of(own).items() if not path]
            reasons[f"{lost[0]} is damaged or missing"] += 1
        else:
            reasons[_change(blank, earlier.get(blank.name))] += 1
    state = "failed" if failed else "not run" if set(reasons) == {NOT_RUN} else "stale"
    count = f"{len(unfinished.pending)} of {unfinished.total} tasks"
    return [
        f"{state}: {count} of '{unfinished.group}' to do",
        *(f"{count} {why}" for why, count in reasons.most_common(MAX_REASONS_SHOWN)),
        *failed[:MAX_FAILURES_SHOWN],
    ]


def _change(blank: Receipt, earlier: Receipt | None) -> str:
    if not earlier:
        return NOT_RUN
    changed = [name for name, value in blank.inputs.items() if earlier.inputs.get(name) != value]
    return f"changed: {', '.join(changed)}" if changed else NOT_RUN
