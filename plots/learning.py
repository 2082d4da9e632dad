"""How the training and the search went."""

import itertools
from collections.abc import Mapping
from typing import Any

import numpy as np

from ..core.learning import training_flag
from .results import Results
from .style import LOOKS, FigureWriter

DASHES = ("-", "--", "-.", (0, (5, 1, 1, 1, 1, 1)))


def draw_roc(
    ax: Any, models: Mapping[str, Mapping[str, Any]], trees: Mapping[str, Any] | None = None
) -> None:
    """With the metrics of the `trees`, both baselines are drawn too."""
    styles = zip(itertools.cycle([*LOOKS[1:], LOOKS[0]]), itertools.cycle(DASHES))
    for (name, metrics), (look, dashes) in zip(models.items(), styles, strict=False):
        efficiency, label = np.linspace(0, 1, len(metrics["roc"])), _labelled(name, metrics, "auc")
        ax.plot(metrics["roc"], efficiency, color=look.colour, ls=dashes, label=label)
    if trees:
        ax.plot(
            trees["roc"],
            efficiency,
            color="black",
            lw=0.8,
            label=_labelled("Boosted trees", trees, "auc"),
        )
        label = _labelled("Jet $p_T$ alone", trees, "auc_pt_only")
        ax.plot(trees["roc_pt_only"], efficiency, ":", color="#555555", label=label)
    ax.plot([0, 1], [0, 1], color="#BBBBBB", lw=0.6)
    ax.set(xlabel="Vacuum efficiency", ylabel="Medium efficiency", xlim=(0, 1), ylim=(0, 1))


def _labelled(name: str, metrics: Mapping[str, Any], key: str) -> str:
    return f"{name}\nAUC {metrics[key]:.3f} ± {metrics[f'{key}_error']:.3f}"


def comparison(figures: FigureWriter, results: Results) -> None:
    level, models = results.level, results.metrics[results.level]
    if len(models) < 2:
        return
    caption = f"Every model's ROC curve at {level}, on the learning set."
    with figures.figure(
        f"roc_{level}", f"The models at {level}", caption, heading=results.heading("learning")
    ) as [[ax]]:
        draw_roc(ax, models, results.metrics["trees"][level])


def losses(figures: FigureWriter, results: Results) -> None:
    caption = (
        "The loss by epoch, a line for each fold's first network. The epoch with the lowest "
        "validation loss is kept."
    )
    with figures.figure(
        "loss", "Loss", caption, heading=results.heading(training_flag(results.model))
    ) as [[ax]]:
        for history in results.of_model["losses"]:
            for (name, values), (colour, _), dashes in zip(
                history.items(), LOOKS, DASHES, strict=False
            ):
                ax.plot(
                    range(1, len(values) + 1),
                    values,
                    color=colour,
                    ls=dashes,
                    lw=0.8,
                    label=name.capitalize(),
                )
        ax.set(xlabel="Epoch", ylabel="Loss")
        ax.xaxis.get_major_locator().set_params(integer=True)


def search_history(figures: FigureWriter, results: Results) -> None:
    level = results.level
    if not (search := results.metrics["search"].get(level)):
        return
    caption = (
        f"Each trial's mean validation loss at {level}, with the range of its trainings, and the "
        "best so far."
    )
    found = np.array([trial["losses"] for trial in search["trials"]])
    number, mean = np.arange(1, len(found) + 1), found.mean(axis=1)
    with figures.figure(
        f"search_{level}", f"The search at {level}", caption, heading=results.heading("learning")
    ) as [[ax]]:
        ax.vlines(number, found.min(axis=1), found.max(axis=1), LOOKS[0][0], lw=0.8)
        ax.plot(number, mean, "o", color=LOOKS[0][0], label="Trial")
        ax.step(
            number,
            np.minimum.accumulate(mean),
            where="post",
            color=LOOKS[1][0],
            label="Best so far",
        )
        ax.set(xlabel="Trial", ylabel="Validation loss")
