"""The stage `audit`: each model's checks, and `metrics.json`."""

from dataclasses import dataclass
from typing import Any

from ...core.files import write_json
from ...core.learning import training_flag
from ...core.tags import UNQUENCHED_TAGS, TagName
from ..engine.task import File, Output, Task
from .analysis import Analysis
from .baselines import baselines
from .calibrate import calibrate
from .checks import CHECKS
from .generator_tests import Row, generator_tests
from .measure import Measured, measure, sample_facts
from .observe import observe
from .score import COLUMNS, Scored, score
from .search import search
from .select import select
from .simulate import thermal_leftover
from .train import Metrics, train

METRICS = "metrics.json"


@dataclass(frozen=True, kw_only=True)
class AuditModel(Task[dict[str, Any]]):
    """Its value has the findings, as `audit`, and each medium sample's AUC, as `by_medium`."""

    model: str
    nominal: Scored
    repeats: dict[str, Scored]  # By the name of the check.
    other_trainings: list[Row]
    gluon_samples: list[str]
    centrality: list[float]
    tag: TagName

    def run(self, output: Output) -> dict[str, Any]:
        from ...inference import audit, closure, generality

        scores, metrics = _read(self.nominal), self.nominal.metrics
        labelled = generality.with_flat_spectrum(scores, training_flag(self.model))
        supported = labelled[labelled.in_range]
        by_medium = generality.by_medium(supported)
        findings = [
            *audit.from_scores(scores, metrics, self.tag),
            closure.vacuum_is_flat(scores, metrics["reference"], self.centrality),
            *generality.vacuum_against_vacuum(
                supported, scores[scores.in_range], self.gluon_samples
            ),
        ]
        if self.other_trainings:
            on_all = {"trained_on": [], "left_out": [], "auc": by_medium}
            findings.append(generality.unseen_generators([on_all, *self.other_trainings]))
        if self.model != "lstm" and self.tag in UNQUENCHED_TAGS:
            findings.append(generality.rests_on_window(labelled))
            findings += closure.energy_loss(supported) if "energy_loss" in scores.fields else []
        for check, repeat in self.repeats.items():
            if check == "null_test":
                findings.append(audit.null_test(repeat.metrics))
            elif check == "other_background":
                findings.append(audit.other_background(scores, _read(repeat)))
            else:
                findings.append(audit.compared(check, metrics, repeat.metrics))
        return {"by_medium": by_medium, "audit": [vars(finding) for finding in findings]}


def _read(scored: Scored) -> Any:
    from ...core.thinning import read_thinned

    results = (
        "vacuum_p",
        "quenching",
        "in_range",
        "energy_loss",
        "energy_loss_low",
        "energy_loss_high",
    )
    return read_thinned(
        [scored.scores.path], [*COLUMNS, *results, "balance", "truth_pt", "scatterings"]
    )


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
            model=model,
            nominal=scored,
            other_trainings=analysis.result(generator_tests).get((level, model), []),
            gluon_samples=[n for n, s in analysis.settings.samples.items() if s.flavour],
            centrality=analysis.settings.centrality,
            repeats={c: r[level][model] for c, r in repeats.items() if model in r.get(level, {})},
            tag=analysis.settings.tag,
        )
        for level, models in analysis.result(score).items()
        for model, scored in models.items()
    }
    content: dict[Any, Any] = with_fractions(analysis.result(train), analysis.result(measure))
    for (level, model), result in zip(
        tasks, analysis.do("audit", list(tasks.values())), strict=True
    ):
        content[level][model] = content[level][model] | result.value
    background, calibration = analysis.result(observe).background, analysis.result(calibrate)
    content |= {
        "trees": baselines(analysis),
        "samples": {name: facts.kind for name, facts in sample_facts(analysis).items()},
        "cutflow": {level: jets.cutflow for level, jets in analysis.result(select).items()},
        "search": analysis.result(search),
        "background": background and background.value,
        "calibration": calibration and calibration.derivation,
        "thermal_leftover": thermal_leftover(analysis),
    }
    return write_metrics(analysis, content)


def with_fractions(metrics: Metrics, measured: Measured | None) -> Metrics:
    fitted = measured.fractions if measured else {}
    return {
        level: {
            model: own | ({"fractions": fitted[level, model]} if (level, model) in fitted else {})
            for model, own in models.items()
        }
        for level, models in metrics.items()
    }


def write_metrics(analysis: Analysis, content: dict[str, Any]) -> File:
    return analysis.do("metrics", [WriteMetrics(name=METRICS, content=content)])[0].file()
