"""The audit's checks, as figures."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..core.learning import training_flag
from ..core.schema import CLASS_NAMES
from ..core.tags import TERMS
from .results import Results
from .style import LOOKS, REFERENCE_FILL, REFERENCE_LINE, FigureWriter, Heading, Look, looks, plain

VACUUM_LOOK = Look(REFERENCE_LINE, "s")
AXES = {"pt": "Jet $p_T$ [GeV]", "centrality": "Centrality [%]", "rho": r"$\rho$ [GeV]"}


def selection_bias(figures: FigureWriter, results: Results) -> None:
    caption = (
        "The mean balance in each class. The paper takes the medium's trend for energy loss. "
        "Vacuum jets with the same scores meet no medium, so their trend is selection bias."
    )
    for means in results.finding("selection_bias"):
        with figures.figure("selection_bias", "Selection bias", caption) as [[ax]]:
            for name, look in (("medium", LOOKS[0]), ("vacuum", VACUUM_LOOK)):
                points = [{"x": k, "y": mean} for k, mean in enumerate(means[name]) if mean]
                _draw(ax, points, look, name.capitalize())
            ax.set_xticks(range(len(CLASS_NAMES)), CLASS_NAMES, size="small")
            ax.set(xlim=(-0.4, 4.4), xlabel="Class, from the highest scores to the lowest")
            ax.set_ylabel(f"Mean of {TERMS[results.conditions.tag].x_label}")


def checks(figures: FigureWriter, results: Results) -> None:
    for draw in (generators, unquenched, flatness, energy_loss, scatterings, window):
        draw(figures, results)


def generators(figures: FigureWriter, results: Results) -> None:
    caption = (
        "The pT-matched AUC of each medium against its own vacuum, by what the network was trained "
        "on. A framed cell is a generator that it never saw. Only the first row is the model's own "
        "ensemble; each other row is one network."
    )
    for found in results.finding("generators"):
        rows, samples = found["rows"], list(found["rows"][0]["auc"])
        values = np.array([[(row["auc"].get(s) or [np.nan])[0] for s in samples] for row in rows])
        with figures.figure(
            "generators", "Other generators", caption, heading=_heading(results)
        ) as [[ax]]:
            ax.imshow(values, cmap="Blues", vmin=0.5, vmax=0.95, aspect="auto")
            for (row, column), value in np.ndenumerate(values):
                is_unseen = samples[column] in rows[row]["left_out"]
                frame = {"fc": "none", "ec": LOOKS[0].colour, "pad": 2} if is_unseen else None
                text = "–" if np.isnan(value) else f"{value:.2f}"
                ax.text(column, row, text, ha="center", va="center", bbox=frame)
            trained = [plain(" + ".join(row["trained_on"])) or "all" for row in rows]
            ax.set_yticks(range(len(rows)), [f"trained on {t}" for t in trained], size="x-small")
            ax.set_xticks(range(len(samples)), map(plain, samples), size="x-small")
            ax.yaxis.tick_right()
            ax.tick_params(which="both", length=0)
            ax.set_xlabel("Tested on")


def unquenched(figures: FigureWriter, results: Results) -> None:
    caption = (
        "Where unquenched jets of other generators, or gluon jets, fall in vacuum_p. If the score "
        "saw only quenching, every fifth would hold 0.2 of them."
    )
    if not (findings := results.finding("unquenched")):
        return
    series = {
        f"Vacuum of {found['against']}": next(iter(found["samples"].values()))["others"]
        for found in findings
        if "against" in found
    }
    for found in findings:
        kind = "Vacuum of" if "against" in found else "Gluon jets of"
        series |= {f"{kind} {name}": own["vacuum_p"] for name, own in found["samples"].items()}
    with figures.figure(
        "unquenched", "Other unquenched jets", caption, heading=_heading(results)
    ) as [[ax]]:
        ax.axhline(0.2, color=REFERENCE_LINE, lw=0.7)
        for (name, shares), look in zip(series.items(), looks(), strict=False):
            _draw(
                ax, [{"x": (k + 0.5) / 5, "y": y} for k, y in enumerate(shares)], look, plain(name)
            )
        ax.set(xlabel="vacuum_p", ylabel="Share of the jets", xlim=(0, 1), ylim=(0, None))


def flatness(figures: FigureWriter, results: Results) -> None:
    caption = (
        "The share of the reference's jets that have vacuum_p < 0.2. It should be 0.2 everywhere."
    )
    for found in results.finding("flatness"):
        heading = _heading(results, results.of_model["reference"])
        with figures.figure("flatness", "Flatness", caption, len(found), heading=heading) as [row]:
            for ax, (name, points) in zip(row, found.items(), strict=True):
                ax.axhspan(0.17, 0.23, color=REFERENCE_FILL, label="0.20 ± 0.03")
                _draw(ax, points, LOOKS[1], "Unquenched jets")
                ax.set(xlabel=AXES[name], ylabel="Share with vacuum_p < 0.2", ylim=(0, 0.4))


def energy_loss(figures: FigureWriter, results: Results) -> None:
    caption = (
        "Left: the true loss in fifths of the estimate. The estimate assumes a medium, so vacuum "
        "jets lie below it; their rise is ordinary radiation. Right: how often the interval holds "
        "the true loss."
    )
    for found in results.finding("energy_loss"):
        with figures.figure(
            "energy_loss", "Energy loss", caption, 2, heading=_heading(results)
        ) as [[left, right]]:
            right.axhspan(0.64, 0.72, color=REFERENCE_FILL, label="68 ± 4%")
            own = [
                (plain(name), closure, look)
                for (name, closure), look in zip(found["samples"].items(), looks(), strict=False)
            ]
            for name, closure, look in [*own, ("Vacuum", found["vacuum"], VACUUM_LOOK)]:
                _draw(left, closure["fifths"], look, name)
                _draw(right, closure["coverage"], look, name)
            ends = left.get_xlim()
            left.plot(ends, ends, ":", color="black", lw=0.8, label="Equal")
            left.set(xlabel="Mean energy_loss [GeV]", ylabel="Mean tag $p_T$ − jet $p_T$ [GeV]")
            right.set(xlabel=AXES["pt"], ylabel="Share inside the interval", ylim=(0.3, 0.9))


def scatterings(figures: FigureWriter, results: Results) -> None:
    caption = "The mean estimate and the mean score, against the generator's count of scatterings."
    for found in results.finding("scatterings"):
        with figures.figure(
            "scatterings", "Scatterings", caption, 2, heading=_heading(results)
        ) as [row]:
            for ax, own, label in zip(
                row, found.values(), ("energy_loss [GeV]", "score"), strict=True
            ):
                _draw(ax, own["medium"], LOOKS[0], "Medium")
                _draw(ax, [{"x": 0, "y": own["vacuum"]}], VACUUM_LOOK, "Vacuum")
                ax.set(xlabel="Scatterings in the event", ylabel=f"Mean {label}")


def window(figures: FigureWriter, results: Results) -> None:
    caption = (
        "The pT-matched AUC for all tags, inside the paper's window, and with both classes on one "
        "spectrum of the balance too. The last owes nothing to the imbalance."
    )
    for found in results.finding("window"):
        with figures.figure(
            "window", "The tag's window", caption, heading=results.heading("wide")
        ) as [[ax]]:
            for place, ((name, auc), look) in enumerate(
                zip(found["auc"].items(), looks(), strict=False)
            ):
                ax.bar(place, auc[0] - 0.5, 0.6, 0.5, yerr=auc[1], color=look.colour, label=name)
            ax.set(xticks=[], ylabel="AUC, $p_T$-matched", ylim=(0.5, 1))


def _heading(results: Results, samples: Sequence[str] = ()) -> Heading:
    low, high = results.of_model["support"]["ranges"]["pt"]
    remark = (
        "" if results.model == "lstm" else f"Supported jets: {low:.0f} < $p_T$ < {high:.0f} GeV"
    )
    return results.heading(training_flag(results.model), samples, remark)


def _draw(ax: Any, points: Sequence[Mapping[str, Any]], look: Look, label: str) -> None:
    x, (y, error) = [p["x"] for p in points], np.reshape([p["y"] for p in points], (-1, 2)).T
    ax.errorbar(x, y, error, fmt=f"{look.marker}-", color=look.colour, lw=1, label=label)
