"""Distributions split by the score, each beside the same split of unquenched jets.

A cut on a score changes a distribution even where nothing is quenched. So what the reference shows
under the same cut is selection bias, and only the difference from that is an effect of the medium.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from matplotlib.colors import LogNorm

from ..core.arrays import Array
from ..core.errors import InputError
from ..core.schema import CLASS_NAMES
from .curves import Group, draw_outline, draw_points, draw_reference, finish_ratios
from .results import Results
from .style import CLASS_LOOKS, LOOKS, Look

Split = Mapping[str, tuple[slice, Look]]
HALVES: Split = {"high score": (slice(0, 2), LOOKS[0]), "low score": (slice(2, None), LOOKS[1])}
CLASSES: Split = {name: (slice(k, k + 1), CLASS_LOOKS[k]) for k, name in enumerate(CLASS_NAMES)}
HALVES_MEANING = "A high score is one that the top 40% of simulated medium jets reach."
MAX_PLANE_RATIO = 4.0


@dataclass(frozen=True)
class Comparison:
    results: Results
    title: str
    jets: Group
    reference_title: str
    reference: Group

    def draw(self, axes: Any, observables: Sequence[str], split: Split = HALVES) -> None:
        """Draw a column for each observable. Both rows of ratios are to the whole reference."""
        results, ratios, is_crowded = self.results, [], len(split) > 2
        for (top, middle, bottom), name in zip(axes.T, observables, strict=True):
            whole = results.curve(name, self.reference)
            draw_reference(top, whole, f"{self.reference_title}, all")
            for part, (classes, look) in split.items():
                own, same = (
                    results.curve(name, replace(g, classes=classes))
                    for g in (self.jets, self.reference)
                )
                ratios += [own.over(whole), same.over(whole)]
                draw_points(top, own, look, f"{self.title}, {part}", results.variations, is_crowded)
                draw_points(middle, ratios[-2], look, "", results.variations, is_crowded)
                label = f"{self.reference_title}, {part}"
                draw_outline(bottom, ratios[-1], look, label)
                if not is_crowded:
                    draw_outline(top, same, look, label)
            labels = results.labels.get(name) or results.labels[name.rpartition("_")[0]]
            top.set_ylabel(labels.density)
            top.set_ylim(0, None)
            bottom.set_xlabel(labels.axis)
        for ax, title in zip(axes[1:, 0], (self.title, self.reference_title), strict=True):
            ax.set_ylabel(
                f"{title[:12]} over\nall {self.reference_title[:12]}", loc="center", size="small"
            )
        finish_ratios(axes[1:].flat, ratios)

    def draw_planes(self, axes: Any, name: str, jets: str, labels: tuple[str, str]) -> None:
        """Draw three densities in two dimensions, and below them three ratios."""
        histogram, counts = self.results.histograms[name], self.results.histograms[jets]
        x, y = histogram.axes[-2:]
        high, areas = HALVES["high score"][0], np.outer(x.widths, y.widths)

        def density(group: Group) -> tuple[Array, Array]:
            """Return the density, and where it is known to a third of itself."""
            sums, squares = group.total(histogram)[0], group.total(histogram, "variance", 2)[0]
            return sums / (group.total(counts)[0] or 1) / areas, sums**2 > 9 * squares

        whole = f"{self.reference_title}, all"
        groups = {
            f"{self.title}, all": self.jets,
            f"{self.title}, high score": replace(self.jets, classes=high),
            f"{self.reference_title}, high score": replace(self.reference, classes=high),
        }
        (reference, is_known), planes = density(self.reference), list(map(density, groups.values()))
        top = max(plane.max() for plane, _ in planes) or 1
        for (upper, lower), title, (plane, own) in zip(axes.T, groups, planes, strict=True):
            shown = np.ma.masked_equal(plane, 0).T
            densities = upper.pcolormesh(x.edges, y.edges, shown, vmin=0, vmax=top, cmap="cividis")
            ratio = np.ma.array(plane / np.where(is_known, reference, 1), mask=~(own & is_known)).T
            scale = LogNorm(1 / MAX_PLANE_RATIO, MAX_PLANE_RATIO)
            ratios = lower.pcolormesh(x.edges, y.edges, ratio, norm=scale, cmap="coolwarm")
            for ax, text in ((upper, title), (lower, f"{title} / {whole}")):
                box = {"fc": "white", "ec": "none", "alpha": 0.8, "pad": 1.5}
                ax.text(
                    0.97, 0.91, text, ha="right", size="small", transform=ax.transAxes, bbox=box
                )
                ax.set(xlabel=labels[0], ylabel=labels[1])
        upper.figure.colorbar(
            densities, upper.inset_axes([1.05, 0, 0.05, 1]), label="Density per jet"
        )
        bar = lower.figure.colorbar(
            ratios, lower.inset_axes([1.05, 0, 0.05, 1]), label="Ratio", extend="both"
        )
        bar.set_ticks([0.25, 0.5, 1, 2, 4], labels=["0.25", "0.5", "1", "2", "4"])
        bar.minorticks_off()

    def draw_own(self, figures: Any, prefix: str, heading: Any) -> None:
        """Draw a figure for each of the user's observables."""
        caption = f"An observable of this analysis's own, split by the score. {HALVES_MEANING}"
        for name in self.results.own_observables:
            label = self.results.labels[name]
            layout = {"columns": 3, "rows": 2} if label.second_axis else {"ratios": 2}
            try:
                with figures.figure(
                    f"{prefix}own_{name}", name, caption, **layout, heading=heading
                ) as axes:
                    if label.second_axis:
                        self.draw_planes(
                            axes, name, f"{name}_jets", (label.axis, label.second_axis)
                        )
                    else:
                        self.draw(axes, [name])
            except ValueError as error:  # Matplotlib could not parse the label's math.
                raise InputError(f"observables.{name}.label: {str(error).strip()}") from None
