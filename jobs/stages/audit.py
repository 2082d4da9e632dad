"""The stage `audit`: each model's checks, and `metrics.json`."""

from dataclasses import dataclass
from typing import Any

from ...core.files import write_json
from ...core.tags import TagName
from ..engine.task import File, Output, Task
from .analysis import Analysis
from .calibrate import calibrate
from .checks import CHECKS
from .observe import observe
from .score import Scored, score
from .search import search
from .select import select
from .simulate import thermal_leftover
from .train import train

METRICS = "metrics.json"


@dataclass(frozen=True, kw_only=True)
class AuditModel(Task[list[dict[str, Any]]]):
    nominal: Scored
    repeats: dict[str, Scored]  # By the name of the check.
    tag: TagName

    def run(self, output: Output) -> list[dict[str, Any]]:
        from ...core.tables import read_table
        from ...inference import audit

        scores, metrics = read_table(self.nominal.scores.path, "scores"), self.nominal.metrics
        findings = list(audit.from_scores(scores, metrics, self.tag))
        for check, repeat in self.repeats.items():
            if check == "null_test":
                findings.append(audit.null_test(repeat.metrics))
            elif check == "other_background":
                others = read_table(repeat.scores.path, "scores")
                findings.append(audit.other_background(scores, others))
            else:
                findings.append(audit.compared(check, metrics, repeat.metrics))
        return [vars(finding) for finding in findings]


@dataclass(frozen=True, kw_only=True)
class WriteMetrics(Task[None]):
    is_quick = True
    content: dict[str, Any]

    def run(self, output: Output) -> None:
        write_json(output.path(METRICS), "metrics", self.content)


def audit(analysis: Analysis) -> File:
    """Return `metrics.json`."""
    repeats = {}
    for check in dict.fromkeys(["other_level", *analysis.settings.audit]):
        repeats[check] = CHECKS[check].repeat(analysis, f"audit/{check}")
        if not repeats[check] and CHECKS[check].needs:
            analysis.runner.note(f"the audit's {check} does not apply: {CHECKS[check].needs}")
    tasks = {
        (level, model): AuditModel(
            name=f"{level} {model}",
            nominal=scored,
            repeats={c: r[level][model] for c, r in repeats.items() if model in r.get(level, {})},
            tag=analysis.settings.tag,
        )
        for level, models in analysis.result(score).items()
        for model, scored in models.items()
    }
    content: dict[str, Any] = {level: dict(m) for level, m in analysis.result(train).items()}
    for (level, model), result in zip(
        tasks, analysis.do("audit", list(tasks.values())), strict=True
    ):
        content[level][model] = content[level][model] | {"audit": result.value}
    background, calibration = analysis.result(observe).background, analysis.result(calibrate)
    content |= {
        "cutflow": {level: jets.cutflow for level, jets in analysis.result(select).items()},
        "search": analysis.result(search),
        "background": background and background.value,
        "calibration": calibration and calibration.derivation,
        "thermal_leftover": thermal_leftover(analysis),
    }
    return write_metrics(analysis, content)


def write_metrics(analysis: Analysis, content: dict[str, Any]) -> File:
    return analysis.do("metrics", [WriteMetrics(name=METRICS, content=content)])[0].file()
