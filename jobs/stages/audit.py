"""Planning `audit`. A costly check is the same pipeline with other settings, in its own folder."""

import dataclasses
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from ...core.physics import Level
from ...core.schema import VACUUM
from ..cache import Done
from ..tasks import Stored, Task
from .analysis import Analysis
from .calibrate import calibrate
from .inputs import Source
from .reconstruct import Chunk, reconstruct
from .select import Sequences, select
from .simulate import Simulated, simulate
from .train import Models, Searched, Trained, metrics_of, networks_of, score, train, write_metrics


@dataclass(frozen=True)
class Chain:
    """What the stages before training made."""

    sources: Sequence[Source]
    simulated: Simulated
    chunks: Sequence[Chunk]
    correction: Stored | None
    selected: dict[Level, Sequences]
    models: Models
    searched: Searched


def audit(
    analysis: Analysis, chain: Chain, trained: Trained,
    background: Done | None, calibration: Done | None
) -> Stored:  # fmt: skip
    """Returns metrics.json."""
    repeats = {"other_level": _other_level(analysis.within("audit/other_level"), chain, trained)}
    for check in dict.fromkeys(analysis.settings.audit):
        repeats[check] = CHECKS[check](analysis.within(f"audit/{check}"), chain, trained)
        if not repeats[check]:
            analysis.runner.note(f"the audit's {check} does not apply: {NEEDS[check]}")
    planned = [(level, name) for level, models in trained.items() for name in models]
    tasks = []
    for level, name in planned:
        found = {kind: r[level][name] for kind, r in repeats.items() if name in r.get(level, {})}
        arguments = {
            "scores": trained[level][name].scores,
            "metrics": trained[level][name].metrics,
            "others": {
                kind: {"scores": s.scores, "metrics": s.metrics} for kind, s in found.items()
            },
        }
        tasks.append(Task(f"{level} {name}", "audit.audit", "metrics", arguments))
    content: dict[str, Any] = metrics_of(trained)
    for (level, name), done in zip(planned, analysis.do("audit", tasks), strict=True):
        content[level][name]["audit"] = done.result
    content |= {
        "cutflow": {level: sequences.cutflow for level, sequences in chain.selected.items()},
        "search": chain.searched,
        "background": background and background.result,
        "calibration": calibration and calibration.result,
        "thermal_leftover": chain.simulated.thermal_leftover,
    }
    return write_metrics(analysis, "audit metrics", content).file()


def _other_level(analysis: Analysis, chain: Chain, trained: Trained) -> Trained:
    if len(trained) < 2:
        return {}
    swapped = dict(zip(trained, map(networks_of, reversed(trained.values())), strict=True))
    return score(analysis, chain.selected, swapped)


def _null_test(analysis: Analysis, chain: Chain, trained: Trained) -> Trained:
    vacuum = [c for c in chain.chunks if analysis.settings.samples[c.sample].label == VACUUM]
    selected = select(analysis, vacuum, chain.correction, label_by_lot=True)
    return train(analysis, selected, chain.models, chain.searched)


def _other_background(analysis: Analysis, chain: Chain, trained: Trained) -> Trained:
    if not chain.simulated.library:
        return {}
    unused = analysis.settings.replica_count
    analysis = dataclasses.replace(analysis.within(analysis.scope, replicas=1), first_draw=unused)
    chunks = reconstruct(analysis, simulate(analysis, chain.sources))
    selected = select(analysis, chunks, chain.correction)
    return score(
        analysis, selected, {level: networks_of(trained[level]) for level in trained}, trained
    )


def _no_thermal(analysis: Analysis, chain: Chain, trained: Trained) -> Trained:
    thermal = analysis.settings.thermal
    if not (thermal.subtract and any(source.found["thermal"] for source in chain.sources)):
        return {}
    analysis = analysis.within(analysis.scope, thermal=thermal.changed(subtract=False))
    chunks = reconstruct(analysis, simulate(analysis, chain.sources))
    correction, _ = calibrate(analysis, chunks)
    selected = select(analysis, chunks, correction)
    return train(analysis, selected, chain.models, chain.searched)


def _inside_only(analysis: Analysis, chain: Chain, trained: Trained) -> Trained:
    particles = analysis.settings.particles
    if "particles" not in chain.models or particles.inside_only:
        return {}
    analysis = analysis.within(analysis.scope, particles=particles.changed(inside_only=True))
    return train(analysis, chain.selected, {"particles": None}, {})


CHECKS: dict[str, Callable[[Analysis, Chain, Trained], Trained]] = {
    "null_test": _null_test,
    "other_background": _other_background,
    "no_thermal": _no_thermal,
    "inside_only": _inside_only,
}
NEEDS = {
    "other_background": "there is no background",
    "no_thermal": "no thermal momenta are subtracted in this run",
    "inside_only": "it needs the particles model, with the jet's surroundings",
}
