"""The quenched fractions, and the unfolded distributions."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..core.arrays import Array
from ..core.files import path_name
from ..core.labels import percent_range
from ..core.systematics import in_quadrature
from .curves import Curve, draw_boxes, draw_points, draw_reference, finish_ratios
from .results import Results
from .style import LOOKS, REFERENCE_LINE, FigureWriter, Look, looks, plain

Entry = Mapping[str, Any]
VARIED = ("nominal", "all sources")
GROUPS = {
    "substructure": ("z_g", "r_g", "groomed_mass"),
    "tracks": ("xi", "profile"),
    "momentum": ("jet_pt", "x"),
}


def fractions(figures: FigureWriter, results: Results) -> None:
    caption = (
        "The share of the jets that are quenched. Bars are statistical errors. The triangles are "
        "lower bounds, at 95% confidence, which need no model of the medium. A bin with no result "
        "is marked ×."
    )
    for sample, entries in results.of_model.get("fractions", {}).items():
        heading = results.heading(samples=[sample])
        name, has_bins = f"fraction_{path_name(sample)}", bool(entries[0]["centrality"])
        with figures.figure(name, sample, caption, 2, heading=heading) as [[left, right]]:
            edges = edges_of([entry["centrality"] or (0, 1) for entry in entries])
            draw_fractions(left, edges, entries, LOOKS[0], plain(sample), in_full=True)
            left.set_xlabel("Centrality [%]" if has_bins else "All selected jets")
            left.set_xticks(edges if has_bins else [])
            for place, (entry, look) in enumerate(zip(entries, looks(), strict=False)):
                rows, label = entry["by_pt"], percent_range(entry["centrality"]) if has_bins else ""
                look = LOOKS[(place + 1) % len(LOOKS)] if has_bins else look
                offset = 0.6 * ((place + 0.5) / len(entries) - 0.5)
                draw_fractions(
                    right,
                    edges_of([row["pt"] for row in rows]),
                    rows,
                    look,
                    label,
                    not has_bins,
                    offset,
                )
            right.set_xlabel("Jet $p_T$ [GeV]")
            low, high = np.transpose([left.get_ylim(), right.get_ylim()])
            for ax in (left, right):
                ax.set(ylabel="Quenched fraction", ylim=(low.min(), high.max()))


def draw_fractions(
    ax: Any,
    edges: Array,
    entries: Sequence[Entry],
    look: Look,
    label: str,
    in_full: bool,
    offset: float = 0.0,
) -> None:
    """`offset` moves the points, as a share of their bins. `in_full` adds all but the value."""

    def column(name: str) -> Array:
        return np.array([entry.get(name) for entry in entries], float)

    x, value = edges[:-1] + (0.5 + offset) * np.diff(edges), column("value")
    ax.errorbar(x, value, column("error"), fmt=look.marker, color=look.colour, label=label)
    ax.plot(x[np.isnan(value)], np.full(np.isnan(value).sum(), -0.08), "x", color=look.colour)
    for level in (0, 1):
        ax.axhline(level, color=REFERENCE_LINE, lw=0.6, zorder=0)
    ax.set_xlim(edges[0], edges[-1])
    if not in_full:
        return
    for name, colour in (("model", REFERENCE_LINE), ("systematic", look.colour)):
        if np.isfinite(errors := column(f"{name}_error")).any():
            draw_boxes(ax, edges, value, errors, colour, f"{name.capitalize()} error")
    beside = x + 0.12 * np.diff(edges)
    ax.plot(beside, column("lower_bound"), "^", color="black", mfc="white", label="Lower bound")
    if np.isfinite(truth := column("truth")).any():
        ax.stairs(truth, edges, baseline=None, color="black", ls=":", label="The mock data's truth")


def unfolded(figures: FigureWriter, results: Results) -> None:
    caption = (
        "Distributions unfolded to truth jets. Bars are statistical errors. Boxes are the "
        "systematic ones, with that of the prior. An empty bin is left out."
    )
    references = {results.samples[sample].reference for sample in results.unfolded}
    flat = [name for name in results.own_observables if not results.labels[name].second_axis]
    groups = GROUPS | {f"own_{name}": (name,) for name in flat}
    for sample, by_name in results.unfolded.items():
        if sample in references:
            continue
        reference = results.samples[sample].reference
        reference = reference if reference in results.unfolded else None
        heading = results.heading(
            samples=filter(None, [sample, reference]), remark="Unfolded to particle level"
        )
        for group, names in groups.items():
            names = tuple(n for n in names if any(not e["problem"] for e in by_name.get(n, [])))
            if not names:
                continue
            file = f"unfolded_{path_name(sample)}_{group}"
            with figures.figure(
                file, sample, caption, len(names), ratios=bool(reference), heading=heading
            ) as axes:
                _draw_unfolded(axes, results, sample, reference, names)


def _draw_unfolded(
    axes: Any, results: Results, sample: str, reference: str | None, names: Sequence[str]
) -> None:
    ratios = [Curve(np.zeros(1), np.zeros((1, 0)), np.zeros(0))]
    for column, name in zip(axes.T, names, strict=True):
        top, bottom = column[0], column[-1]
        if reference and not (theirs := results.unfolded[reference][name][0])["problem"]:
            draw_reference(top, curve_of(theirs, theirs["edges"][0]), plain(reference))
        for entry, look in zip(results.unfolded[sample][name], looks(), strict=False):
            where = f", {percent_range(entry['centrality'])}" if entry["centrality"] else ""
            if not entry["problem"]:
                curve = curve_of(entry, entry["edges"][0])
                draw_points(top, curve, look, plain(sample) + where, VARIED)
            if reference and not entry["ratio"]["problem"]:
                ratios.append(curve_of(entry["ratio"], entry["edges"][0]).where_measured())
                draw_points(bottom, ratios[-1], look, "", VARIED)
        top.set_ylabel(results.labels[name].density)
        bottom.set_xlabel(results.labels[name].axis)
        highest = top.get_ylim()[1]
        top.set(
            **{"ylim": (highest / 2000, 1.5 * highest), "yscale": "log"}
            if name == "profile"
            else {"ylim": (0, None)}
        )
    if reference:
        finish_ratios(axes[1], ratios)
        axes[1, 0].set_ylabel(
            f"{plain(sample[:12])} over\n{plain(reference[:12])}", loc="center", size="small"
        )


def curve_of(entry: Entry, edges: Sequence[float]) -> Curve:
    """Its one variation stands for all the systematic errors together."""
    values, errors = (np.array(entry[name], float) for name in ("values", "errors"))
    varied = [values + in_quadrature(entry["systematics"])] if entry["systematics"] else []
    return Curve(np.array(edges), np.array([values, *varied]), errors)


def edges_of(bins: Sequence[Sequence[float]]) -> Array:
    return np.array([bins[0][0], *(high for _, high in bins)], float)
