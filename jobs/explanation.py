"""`jetquench explain`: a page on one event's jets, or on what accounts for a sample's scores."""

import os
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import awkward as ak
import numpy as np

from ..core.arrays import Array, numbers
from ..core.errors import InputError
from ..core.files import atomic, path_name
from ..core.kinematics import wrap
from ..core.learning import training_flag
from ..core.physics import Level
from ..core.plugins import Plugin, running
from ..core.schema import EXCESS_RINGS, EXCESS_SIZE, PLAIN_OBSERVABLES
from ..core.spectra import texts
from ..core.thinning import read_thinned
from ..plots import explanation as draw
from ..plots import pages
from ..plots.style import FigureWriter
from .finished_run import FinishedRun
from .run_results import Run, open_run
from .stages.score import COLUMNS

if TYPE_CHECKING:
    from ..models.ensemble import Ensemble

MAX_JETS_ON_A_PAGE, MIN_JETS, FITTED_JETS = 8, 100, 5000
CORE_RADIUS, SOFT_PT = 0.15, 4.0


def explain(
    run: str | os.PathLike[str],
    output: str | os.PathLike[str] | None = None,
    *,
    event: int | None = None,
    sample: str | None = None,
    level: str | None = None,
    model: str | None = None,
) -> Path:
    """Write a page that explains scores, as `jetquench explain` does.

    Args:
        run: The output folder of a finished run.
        output: The page to write. By default it is named after the event or the sample.
        event: An event's own number. Without one, the page says what accounts for all the scores.
        sample: Take only this sample's jets. For all the scores, the default is the labelled ones.
        level: `gen` or `reco`. By default it is `reco`, if the run has that.
        model: One of the run's models. By default it is the first.

    Returns:
        The path of the page.
    """
    opened = open_run(run)
    level, model = opened.choose(level, model)
    if sample is not None and sample not in opened.samples:
        raise InputError(f"{run}: has no sample '{sample}'; it has {', '.join(opened.samples)}")
    subject = f"event_{event}" if event is not None else path_name(sample or "scores")
    target = Path(output or f"explain_{subject}.html")
    if target.exists() and not pages.is_own(target):
        raise InputError(
            f"{target}: exists, and is not one of jetquench's pages; name another file"
        )
    with tempfile.TemporaryDirectory() as folder:
        results = opened.for_figures(level, model)
        figures = FigureWriter(Path(folder), opened.settings.figures, f"{model}, {level}")
        content: dict[str, Any] = {"jets": [], "accounted": None, "level": level, "model": model}
        if event is None:
            figures.heading = results.heading(training_flag(model), [sample] if sample else [])
            content["title"] = f"What accounts for the score{f' of {sample}' if sample else ''}"
            content["accounted"] = _account_for(opened, level, model, sample)
            draw.accounted(figures, content["accounted"]["steps"])
        else:
            jets = _jets_of(opened, level, model, event, sample)
            networks, _ = FinishedRun.open(opened.folder).model(model, cast(Level, level))
            with networks.loaded(precise=False) as ensemble:
                for index in range(len(jets)):
                    figures.heading = results.heading(None, [jets["sample"][index]])
                    jet = jets[index : index + 1]
                    _draw_jet(figures, str(index), jet, opened, ensemble, networks.plugin)
            content |= {"title": f"Event {event}", "jets": jets.tolist()}
        shown = [
            entry
            | {"section": int(entry["name"][0]) if event is not None else 0, "model": ""}
            | {"png": Path(folder, f"{entry['name']}.png")}
            for entry in figures.entries
        ]
        page = pages.render("explanation.html", figures=shown, **content)
    try:
        with atomic(target) as temporary:
            temporary.write_text(page, "utf-8", "replace")
    except OSError as error:
        raise InputError(f"{target}: cannot write there ({error.strerror})") from None
    return target


def _account_for(run: Run, level: str, model: str, sample: str | None) -> dict[str, Any]:
    from ..inference.explanation import account_for_score

    path = run.folder / "scores" / level / f"{model}.parquet"
    jets = read_thinned([path], [*COLUMNS, *PLAIN_OBSERVABLES, "in_range"], FITTED_JETS)
    if "jet_girth" not in jets.fields:
        raise InputError(
            f"{path}: is from before version 0.3, and has no plain observables; run again"
        )
    chosen = texts(jets, "sample") == sample if sample else ~np.isnan(numbers(jets.label))
    jets = jets[chosen & numbers(jets[training_flag(model)])]
    # Where most jets are supported, the few others would only blur the picture.
    jets = jets[jets.in_range] if 2 * ak.sum(jets.in_range) > len(jets) else jets
    if len(jets) < MIN_JETS:
        raise InputError(f"{path}: has only {len(jets)} such jets, and {MIN_JETS} are needed")
    return account_for_score(jets)


def _jets_of(run: Run, level: str, model: str, event: int, sample: str | None) -> ak.Array:
    jets = run.jets(level, model, sample=sample, event=event)
    if not len(jets):
        where = f" of sample '{sample}'" if sample else ""
        raise InputError(
            f"{run.folder}: has no selected jet in an event {event}{where}, at {level}"
        )
    if len(jets) > MAX_JETS_ON_A_PAGE:
        if sample is None and len(set(jets["sample"].tolist())) > 1:
            raise InputError(
                f"{run.folder}: {len(jets)} jets are from an event {event}; name a --sample"
            )
        return jets[:MAX_JETS_ON_A_PAGE]
    return jets


def _draw_jet(
    figures: FigureWriter,
    name: str,
    jet: ak.Array,
    run: Run,
    ensemble: "Ensemble",
    plugin: Plugin | None,
) -> None:
    from ..models.attribution import effects
    from ..models.data import JetDataset

    dataset, radius = JetDataset.of(jet, ensemble.inputs), run.settings.jets.radius

    def effects_of(part: str, removed: Array) -> Array:
        if part not in ensemble.inputs or not removed.size:
            return np.full(len(removed), np.nan)
        with running(plugin):
            return effects(ensemble, dataset, part, removed)

    [particles], [steps], [groomed] = jet.particles, jet.splittings, jet.sequence
    pt, eta = numbers(particles.pt), numbers(particles.eta) - jet.eta[0]
    phi = wrap(numbers(particles.phi) - jet.phi[0])
    of_steps = effects_of("splittings", np.eye(len(steps), dtype=bool))
    if "splittings" not in ensemble.inputs:
        survives = np.isin(numbers(steps.kt), numbers(groomed.kt))
        of_steps[survives] = effects_of("sequence", np.eye(len(groomed), dtype=bool))
    distance = np.hypot(eta, phi)
    ring = np.repeat(EXCESS_RINGS, EXCESS_SIZE // len(EXCESS_RINGS))
    masks = {
        "Soft particles in the cone": ("particles", (distance < radius) & (pt < SOFT_PT)),
        "Hard particles off the core": (
            "particles",
            (distance > CORE_RADIUS) & (distance < radius) & (pt >= SOFT_PT),
        ),
        "Particles outside the cone": ("particles", distance >= radius),
        "Soft excess, r < 0.45": ("excess", ring <= 0.45),
        "Soft excess, r > 0.45": ("excess", ring > 0.45),
        "First groomed splitting": ("sequence", np.arange(len(groomed)) == 0),
        "Later groomed splittings": ("sequence", np.arange(len(groomed)) > 0),
        "All splittings": ("splittings", np.ones(len(steps), bool)),
    }
    parts = {title: effects_of(part, mask[None])[0] for title, (part, mask) in masks.items()}
    lund = [np.log(numbers(values).clip(1e-6)) for values in (steps.delta_r, steps.kt)]
    draw.jet(
        figures,
        name,
        draw.Points(
            eta, phi, 8 + 25 * np.sqrt(pt), effects_of("particles", np.eye(len(pt), dtype=bool))
        ),
        draw.Points(-lund[0], lund[1], np.full(len(steps), 70), of_steps),
        {title: effect for title, effect in parts.items() if np.isfinite(effect)},
        (radius, run.settings.jets.reach),
    )
