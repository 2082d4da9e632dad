"""How the training and the search went."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .results import Results
from .style import OTHER_LOOKS, FigureWriter

DASHES = ("-", "--", "-.", (0, (5, 1, 1, 1, 1, 1)))


def draw_roc(ax: Any, models: Mapping[str, Mapping[str, Any]]) -> None:
    for index, (name, metrics) in enumerate(models.items()):
        efficiency = np.linspace(0, 1, len(metrics["roc"]))
        colour, dashes = OTHER_LOOKS[index % len(OTHER_LOOKS)][0], DASHES[index % len(DASHES)]
        ax.plot(
            metrics["roc"],
            efficiency,
            color=colour,
            ls=dashes,
            label=_labelled(name, metrics, "auc"),
        )
    label = _labelled("Jet $p_T$ alone", metrics, "auc_pt_only")
    ax.plot(metrics["roc_pt_only"], efficiency, ":", color="#555555", label=label)
    ax.plot([0, 1], [0, 1], color="#BBBBBB", lw=0.6)
    ax.set(xlabel="Vacuum efficiency", ylabel="Medium efficiency", xlim=(0, 1), ylim=(0, 1))


def _labelled(name: str, metrics: Mapping[str, Any], key: str) -> str:
    return f"{name}\nAUC {metrics[key]:.3f} ± {metrics[f'{key}_error']:.3f}"


def comparison(figures: FigureWriter, results: Results) -> None:
    level, models = results.level, results.metrics[results.level]
    if len(models) < 2:
        return
    caption = f"Every model's ROC curve at {level}, on the learning set."
    with figures.figure(f"roc_{level}", f"The models at {level}", caption) as [[ax]]:
        draw_roc(ax, models)


def losses(figures: FigureWriter, results: Results) -> None:
    caption = (
        "The loss by epoch, a line for each fold. The epoch with the lowest validation loss is "
        "kept."
    )
    with figures.figure("loss", "Loss", caption) as [[ax]]:
        for history in results.of_model["losses"]:
            for (name, values), (colour, _), dashes in zip(
                history.items(), OTHER_LOOKS, DASHES, strict=False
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
    with figures.figure(f"search_{level}", f"The search at {level}", caption) as [[ax]]:
        ax.vlines(number, found.min(axis=1), found.max(axis=1), OTHER_LOOKS[0][0], lw=0.8)
        ax.plot(number, mean, "o", color=OTHER_LOOKS[0][0], label="Trial")
        ax.step(
            number,
            np.minimum.accumulate(mean),
            where="post",
            color=OTHER_LOOKS[1][0],
            label="Best so far",
        )
        ax.set(xlabel="Trial", ylabel="Validation loss")
