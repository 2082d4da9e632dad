"""The figures of `jetquench explain`."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.colors import CenteredNorm
from matplotlib.patches import Circle

from ..core.arrays import Array
from .style import LOOKS, REFERENCE_FILL, REFERENCE_LINE, FigureWriter

EFFECT = "Effect on the logit"


class Points(NamedTuple):
    x: Array
    y: Array
    size: Array
    effect: Array  # It is NaN for what the network does not see.


def jet(
    figures: FigureWriter,
    name: str,
    particles: Points,
    splittings: Points,
    parts: Mapping[str, float],
    radii: tuple[float, float],
) -> None:
    """`radii` are the jet's, and that of its stored surroundings."""
    caption = (
        "Left: the particles after the subtraction, with areas that grow with their pT. The circle "
        "is the jet's cone. Right: its primary splittings. Red ones raised the score, blue ones "
        "lowered it, and the network does not see grey ones."
    )
    largest = np.nanmax(np.abs([*particles.effect, *splittings.effect, 0.01]))
    with figures.figure(name, "The jet", caption, columns=2) as [[left, right]]:
        for ax, points in ((left, particles), (right, splittings)):
            seen, style = (
                np.isfinite(points.effect),
                {"edgecolors": REFERENCE_LINE, "linewidths": 0.4},
            )
            ax.scatter(*(column[~seen] for column in points[:3]), REFERENCE_FILL, **style)
            scale = CenteredNorm(halfrange=largest)
            dots = ax.scatter(
                *(column[seen] for column in points), norm=scale, cmap="RdBu_r", **style
            )
        left.add_patch(Circle((0, 0), radii[0], fill=False, color=REFERENCE_LINE, ls="--"))
        reach = (-1.05 * radii[1], 1.05 * radii[1])
        left.set(
            xlabel=r"$\Delta\eta$", ylabel=r"$\Delta\phi$", xlim=reach, ylim=reach, aspect="equal"
        )
        right.set(xlabel=r"$\ln(1/\Delta R)$", ylabel=r"$\ln(k_T / GeV)$")
        right.figure.colorbar(dots, right.inset_axes([1.05, 0, 0.05, 1]), label=EFFECT)
    if parts:
        caption = (
            "How far the logit falls when a whole part is taken away. The effects do not add up."
        )
        with figures.figure(f"{name}_parts", "What raised the score", caption) as [[ax]]:
            colours = [LOOKS[int(effect < 0)].colour for effect in parts.values()]
            ax.barh(list(parts), list(parts.values()), color=colours)
            ax.axvline(0, color=REFERENCE_LINE, lw=0.7)
            _names_on_the_right(ax, EFFECT)


def accounted(figures: FigureWriter, steps: Sequence[Mapping[str, Any]]) -> None:
    caption = (
        "The share of the logit's variance that boosted trees predict: from each observable alone "
        "(points), and from it with all those above it (bars)."
    )
    with figures.figure("accounted", "What accounts for the score", caption) as [[ax]]:
        names = [step["name"] for step in steps]
        ax.barh(
            names, [step["together"] for step in steps], color=REFERENCE_FILL, ec=REFERENCE_LINE
        )
        ax.plot([step["alone"] for step in steps], names, "o", color=LOOKS[0].colour)
        ax.set_xlim(-0.03, 1)
        _names_on_the_right(ax, "Share of the variance")


def _names_on_the_right(ax: Any, label: str) -> None:
    ax.invert_yaxis()
    ax.yaxis.tick_right()
    ax.tick_params("y", which="both", length=0, labelsize="small")
    ax.set_xlabel(label)
