"""What a run found, in plain sentences, for the top of its report."""

from collections.abc import Iterator, Mapping
from typing import Any

from ..core.labels import percent_range
from ..core.physics import LEVELS
from ..core.roles import SampleFacts

Metrics = Mapping[str, Any]


def main_level(metrics: Metrics) -> str:
    return [level for level in LEVELS if level in metrics][-1]


def findings(metrics: Metrics, samples: Mapping[str, SampleFacts]) -> Iterator[str]:
    level = main_level(metrics)
    models, trees = metrics[level], metrics["trees"][level]
    # Of the models' fractions, the most precise is given.
    for sample in next(iter(models.values())).get("fractions", {}):
        name = min(
            models, key=lambda name: sum(e["error"] or 1 for e in models[name]["fractions"][sample])
        )
        for entry in models[name]["fractions"][sample]:
            yield _fraction(f"{sample} ({samples[sample].kind.lower()})", name, entry)
    for name, model in models.items():
        yield (
            f"At {level}, {name} tells medium from vacuum jets with an AUC of {model['auc']:.3f}, "
            f"and of {model['auc_pt_matched']:.3f} at equal jet pT. Boosted trees on six plain "
            f"observables reach {trees['auc']:.3f} and {trees['auc_pt_matched']:.3f}. Jet pT alone "
            f"gives {model['auc_pt_only']:.3f}."
        )
        for finding in model["audit"]:
            if unseen := finding["values"].get("unseen"):
                known = [model["by_medium"][sample][0] for sample in unseen]
                values = [value for value, _ in unseen.values()]
                yield (
                    f"Over the whole spectrum and at equal jet pT, {name} reaches {min(known):.2f} "
                    f"to {max(known):.2f} in the generators that it was trained on. In one that is "
                    f"left out of the training, it reaches {min(values):.2f} to {max(values):.2f}."
                )


def failures(metrics: Metrics, unfolded: Metrics) -> Iterator[str]:
    level = main_level(metrics)
    for name, model in metrics[level].items():
        for finding in model["audit"]:
            if finding["verdict"] == "failed":
                yield f"For {name}, the check “{finding['check']}” failed. {finding['text']}"
    for sample, by_name in unfolded.items():
        problems: dict[str, list[str]] = {}
        for name, entries in by_name.items():
            for entry in (entry for entry in entries if entry["problem"]):
                problems.setdefault(f"{_where(entry)}, as {entry['problem']}", []).append(name)
        for problem, names in problems.items():
            yield f"In {sample}, {', '.join(names)} could not be unfolded{problem}."


def _fraction(sample: str, model: str, entry: Metrics) -> str:
    start = f"In {sample}{_where(entry)}"
    if entry["problem"]:
        return f"{start}, no quenched fraction could be fitted: {entry['problem']}."
    errors = {
        "stat.": entry["error"],
        "syst.": entry["systematic_error"],
        "model": entry["model_error"],
    }
    listed = "".join(
        f" ± {error:.2f} ({kind})" for kind, error in errors.items() if error is not None
    )
    text = f"{start}, {model} finds a quenched fraction of {entry['value']:.2f}{listed}."
    if entry["lower_bound"]:
        text += f" With no model of the medium, it is at least {entry['lower_bound']:.2f}."
    if entry["p_value"] < 0.001:
        text += " The templates do not describe its scores, so the fit's errors are too small."
    return text + (f" The truth is {entry['truth']:.2f}." if "truth" in entry else "")


def _where(entry: Metrics) -> str:
    return f" at {percent_range(entry['centrality'])}" if entry["centrality"] else ""
