"""The paper's Figs. 5 to 9, and their like, for one model at one level."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..core.errors import InputError
from ..core.schema import CLASS_NAMES
from ..core.tags import TERMS
from .curves import Curve, Group, draw, draw_ratios
from .learning import draw_roc
from .results import Results
from .style import FigureWriter

XI = r"$\xi = \ln(1/z)$"
AXES = {
    "z_g": ("$z_g$", r"$1/N_{jet}\ dN/dz_g$"),
    "r_g": ("$R_g$", r"$1/N_{jet}\ dN/dR_g$"),
    "groomed_mass": ("$m_g$ [GeV]", r"$1/N_{jet}\ dN/dm_g$ [1/GeV]"),
    "score": ("Score", r"$1/N_{jet}\ dN/d(score)$"),
    "jet_pt": ("Jet $p_T$ [GeV]", r"$1/N_{jet}\ dN/dp_T$ [1/GeV]"),
    "xi": (XI, r"$1/N_{jet}\ dN_{track}/d\xi$"),
    "profile": ("$r$", "$P(r)$ [GeV]"),
}
TRACK_FIGURES = {
    "xi": (
        "fig8_fragmentation",
        "Fig. 8",
        "Fragmentation function of the tracks within R of the axis",
    ),
    "profile": (
        "fig9_profile",
        "Fig. 9",
        "Track momentum per jet and unit r, by distance from the axis",
    ),
}
INDEPENDENT = "An independent test only for a model that did not see the tracks."


def panel(
    axes: Any, results: Results, name: str, groups: Mapping[str, Group], labels: tuple[str, str]
) -> None:
    """Draw one observable, over its ratios to the reference."""
    groups, references = results.with_references(groups)
    curves = results.curves(name, groups)
    draw(axes[0], curves, results.variations)
    draw_ratios(axes[1], curves, references, results.variations)
    axes[0].set_ylabel(labels[1])
    axes[1].set_xlabel(labels[0])
    if name.startswith("profile") and any((curve.values > 0).any() for curve in curves.values()):
        axes[0].set_yscale("log")


def output_and_roc(figures: FigureWriter, results: Results) -> None:
    caption = (
        "Left: the model's output for jets that it never saw, in the learning set. Right: the "
        "share of medium jets against the share of vacuum jets that pass a cut on it, beside a "
        "cut on jet pT alone."
    )
    with figures.figure("fig5_output", "Fig. 5", caption, columns=2) as [[left, right]]:
        draw(left, results.curves("score", results.groups({})), results.variations)
        left.set(xlabel=AXES["score"][0], ylabel=AXES["score"][1], ylim=(0, None))
        draw_roc(right, {"Model": results.of_model})


def substructure(figures: FigureWriter, results: Results) -> None:
    caption = (
        "Momentum share, angle and mass of the first splitting that passes soft drop, for the 40% "
        "of medium jets that score highest, the other 60%, and vacuum. "
        "Below: each over its reference, by default vacuum."
    )
    groups = results.groups(
        {"Medium, top 40%": slice(0, 2), "Medium, bottom 60%": slice(2, None)}, False
    )
    with figures.figure("fig6_substructure", "Fig. 6", caption, columns=3, ratio=True) as axes:
        for column, name in zip(axes.T, ("z_g", "r_g", "groomed_mass"), strict=True):
            panel(column, results, name, groups, AXES[name])


def imbalance(figures: FigureWriter, results: Results) -> None:
    if results.tag == "none":
        caption = "Jet pT in five equal classes of medium jets; Q0-20 scores highest."
        with figures.figure("jet_pt", "Jet pT", caption, ratio=True) as axes:
            panel(axes[:, 0], results, "jet_pt", results.by_class, AXES["jet_pt"])
        return
    terms = TERMS[results.tag]
    labels = {
        "x": (terms.x_label, r"$1/N_{jet}\ dN/dx$"),
        "imbalance": (terms.imbalance_label, "Density per jet"),
    }
    caption = (
        f"The balance against the {terms.word}, and the imbalance, in five equal classes of medium "
        "jets; Q0-20 scores highest. Any measure of jet pT orders these classes too: see the audit."
    )
    with figures.figure("fig7_imbalance", "Fig. 7", caption, columns=2, ratio=True) as axes:
        for column, name in zip(axes.T, labels, strict=True):
            panel(column, results, name, results.by_class, labels[name])

    caption = (
        f"As Fig. 7, per {terms.word}. The classes add up to the medium sample, and jets quenched "
        "below the cut are missed."
    )
    curves, step = {}, f"classification_{terms.plural}"
    for title, group in results.by_class.items():
        tags = sum(results.cutflow[sample][step]["weight"] for sample in group.samples)
        curves[title] = Curve.per_jet(results.histograms, "x", group, per=tags)
    with figures.figure(f"x_per_{results.tag}", f"Imbalance per {terms.word}", caption) as [[ax]]:
        draw(ax, curves, results.variations)
        ax.set(xlabel=terms.x_label, ylabel=rf"$1/N_{{{terms.symbol}}}\ dN/dx$", ylim=(0, None))


def tracks(figures: FigureWriter, results: Results) -> None:
    for name, (file, title, what) in TRACK_FIGURES.items():
        caption = (
            f"{what}. Left: as in the paper. Middle: with the tracks of a cone 90° away taken off, "
            "and the tracker's edge corrected for. Right: the same for the matching truth jets, "
            f"which have no background. Tracking efficiency is not corrected for. {INDEPENDENT}"
        )
        versions = {"": "As measured", "_corrected": "Pedestal subtracted", "_truth": "Truth"}
        with figures.figure(
            file, title, caption, columns=3, ratio=True, remark=INDEPENDENT
        ) as axes:
            for column, (suffix, version) in zip(axes.T, versions.items(), strict=True):
                panel(column, results, name + suffix, results.by_class, AXES[name])
                column[0].text(0.5, 0.93, version, ha="center", transform=column[0].transAxes)
            low, high = np.transpose(
                [ax.get_ylim() for ax in axes[0] if ax.get_yscale() == axes[0, 0].get_yscale()]
            )
            for ax in axes[0]:
                ax.set_ylim(max(low.min(), 1e-3 * high.max()), high.max() * 1.15)


def lund_planes(figures: FigureWriter, results: Results) -> None:
    caption = "Ungroomed primary splittings per jet and unit area, for each class and for vacuum."
    lund, jets = results.histograms["lund"], results.histograms["z_g_jets"]
    x, y = lund.axes[-2:]
    groups = {name: results.by_class[name] for name in [*CLASS_NAMES, "Vacuum"]}
    planes = {
        name: group.total(lund)[0] / (group.total(jets)[0] or 1) / (x.widths[0] * y.widths[0])
        for name, group in groups.items()
    }
    top = max(plane.max() for plane in planes.values()) or 1
    with figures.figure("lund", "Lund planes", caption, columns=3, rows=2) as axes:
        for ax, (name, plane) in zip(axes.flat, planes.items(), strict=True):
            mesh = ax.pcolormesh(x.edges, y.edges, plane.T, vmin=0, vmax=top, cmap="cividis")
            ax.text(0.96, 0.9, name, color="white", ha="right", transform=ax.transAxes)
            ax.set(xlabel=r"$\ln(1/\Delta R)$", ylabel=r"$\ln(k_T / GeV)$")
        ax.figure.colorbar(
            mesh, axes[0, -1].inset_axes([1.05, 0, 0.05, 1]), label="Density per jet"
        )


def own_observables(figures: FigureWriter, results: Results) -> None:
    caption = "An observable of this analysis's own, by quenching class, with ratios below."
    for name, label in results.own_labels.items():
        try:
            with figures.figure(f"own_{name}", name, caption, ratio=True) as axes:
                panel(axes[:, 0], results, name, results.by_class, (label, "Density per jet"))
        except ValueError as error:  # Matplotlib could not parse the label's math.
            raise InputError(f"observables.{name}.label: {str(error).strip()}") from None
