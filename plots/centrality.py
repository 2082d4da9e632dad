"""Each sample in each bin of centrality."""

import itertools
from dataclasses import replace

from ..core.tags import TERMS
from .quenching import AXES, panel
from .results import Results
from .style import FigureWriter

PANELS_PER_FIGURE = 3


def by_centrality(figures: FigureWriter, results: Results) -> None:
    if "centrality" not in results.histograms["score"].axes.name:
        return
    edges, terms = results.histograms["score"].axes["centrality"].edges, TERMS[results.tag]
    bins = list(enumerate(itertools.pairwise(edges)))
    observables = {"score": ("The score", AXES["score"])}
    if results.tag == "none":
        observables["jet_pt"] = ("Jet pT", AXES["jet_pt"])
    else:
        observables["x"] = ("The balance", (terms.x_label, r"$1/N_{jet}\ dN/dx$"))
    for name, (what, labels) in observables.items():
        caption = f"{what} in each bin of centrality. Below: each sample over its reference."
        for first in range(0, len(bins), PANELS_PER_FIGURE):
            shown = bins[first : first + PANELS_PER_FIGURE]
            file = f"centrality_{name}_{first // PANELS_PER_FIGURE + 1}"
            with figures.figure(file, "By centrality", caption, len(shown), ratio=True) as axes:
                for column, (index, (low, high)) in zip(axes.T, shown, strict=True):
                    groups = {
                        t: replace(g, centrality=index) for t, g in results.groups({}).items()
                    }
                    panel(column, results, name, groups, labels)
                    column[0].set_ylim(0, 1.15 * column[0].get_ylim()[1])
                    title = f"{low:g}–{high:g}%"
                    column[0].text(0.5, 0.92, title, ha="center", transform=column[0].transAxes)
