"""A sample's distributions in each bin of centrality, over those of its reference."""

import itertools
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ..core.labels import percent_range
from .curves import draw_points, draw_reference, finish_ratios
from .quenching import medium_and_vacuum
from .results import Results
from .splits import Comparison
from .style import FigureWriter, looks


def main_observables(results: Results) -> list[str]:
    return ["z_g", "r_g", "jet_pt" if results.conditions.tag == "none" else "x"]


def draw_inclusive(axes: Any, compared: Comparison, observables: Sequence[str]) -> None:
    """Each bin of centrality is divided by the reference in the same bin."""
    results, ratios = compared.results, []
    ranges = list(itertools.pairwise(results.conditions.centrality))
    bins: dict[int | None, str] = {k: f", {percent_range(ends)}" for k, ends in enumerate(ranges)}
    for (top, bottom), name in zip(axes.T, observables, strict=True):
        draw_reference(top, results.curve(name, compared.reference), compared.reference_title)
        for (index, text), look in zip((bins or {None: ""}).items(), looks(), strict=False):
            own, reference = (
                results.curve(name, replace(group, centrality=index))
                for group in (compared.jets, compared.reference)
            )
            ratios.append(own.over(reference))
            draw_points(top, own, look, compared.title + text, results.variations)
            draw_points(bottom, ratios[-1], look, "", results.variations)
        top.set(ylabel=results.labels[name].density, ylim=(0, None))
        bottom.set_xlabel(results.labels[name].axis)
    title = f"{compared.title[:12]} over\n{compared.reference_title[:12]}"
    axes[1, 0].set_ylabel(title, loc="center", size="small")
    finish_ratios(axes[1], ratios)


def by_centrality(figures: FigureWriter, results: Results) -> None:
    if not results.conditions.centrality:
        return
    caption = (
        "The simulated medium in each bin of centrality, over vacuum in the same bin. Only the "
        "background changes from bin to bin, unless the samples have a centrality of their own."
    )
    with figures.figure("centrality", "By centrality", caption, columns=3, ratios=1) as axes:
        draw_inclusive(axes, medium_and_vacuum(results), main_observables(results))
