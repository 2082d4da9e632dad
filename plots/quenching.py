"""The paper's Figs. 5 to 9, and their like, for one model at one level."""

from dataclasses import replace

from ..core.tags import TERMS
from .curves import Curve, draw_outline, draw_points, draw_reference, finish_ratios
from .learning import draw_roc
from .results import Results
from .splits import CLASSES, HALVES_MEANING, Comparison
from .style import LOOKS, FigureWriter, Look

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
RATIOS = (
    "The ratios are to all vacuum jets. The lowest row is what the same cuts do to vacuum jets."
)


def medium_and_vacuum(results: Results) -> Comparison:
    return Comparison(results, "Medium", results.medium, "Vacuum", results.vacuum)


def output_and_roc(figures: FigureWriter, results: Results) -> None:
    caption = (
        "Left: the model's output for jets that it never saw. Right: the share of medium jets "
        "against the share of vacuum jets that pass a cut on it, beside two baselines."
    )
    heading, label = results.heading("learning"), results.labels["score"]
    with figures.figure("fig5_output", "Fig. 5", caption, 2, heading=heading) as [[left, right]]:
        draw_reference(left, results.curve("score", results.vacuum), "Vacuum")
        draw_points(
            left, results.curve("score", results.medium), LOOKS[0], "Medium", results.variations
        )
        left.set(xlabel=label.axis, ylabel=label.density, ylim=(0, None))
        draw_roc(right, {"Model": results.of_model}, results.metrics["trees"][results.level])


def substructure(figures: FigureWriter, results: Results) -> None:
    caption = (
        "Momentum share, angle and mass of the first splitting that passes soft drop. "
        f"{HALVES_MEANING} {RATIOS}"
    )
    with figures.figure("fig6_substructure", "Fig. 6", caption, columns=3, ratios=2) as axes:
        medium_and_vacuum(results).draw(axes, ["z_g", "r_g", "groomed_mass"])


def imbalance(figures: FigureWriter, results: Results) -> None:
    tag, terms = results.conditions.tag, TERMS[results.conditions.tag]
    name, file, title = (
        ("jet_pt", "jet_pt", "Jet pT") if tag == "none" else ("x", "fig7_imbalance", "Fig. 7")
    )
    caption = (
        f"{'Jet pT' if tag == 'none' else f'The balance against the {terms.word}'}, in five equal "
        "classes of medium jets; Q0-20 scores highest. The dashed lines are vacuum jets with the "
        "same scores. They meet no medium, so as much as they move is selection bias."
    )
    with figures.figure(file, title, caption, columns=3, rows=2) as axes:
        parts = {**CLASSES, "All jets": (None, Look("#000000", "o"))}
        for ax, (part, (classes, look)) in zip(axes.flat, parts.items(), strict=True):
            medium, vacuum = (
                results.curve(name, replace(g, classes=classes))
                for g in (results.medium, results.vacuum)
            )
            draw_reference(ax, results.curve(name, results.vacuum), "Vacuum, all")
            draw_points(ax, medium, look, "" if classes else "Medium", results.variations)
            draw_outline(ax, vacuum, look, "" if classes else "Vacuum, same class")
            ax.text(0.96, 0.9, part, ha="right", transform=ax.transAxes)
            ax.set(xlabel=results.labels[name].axis, ylabel=results.labels[name].density)
        top = max(ax.get_ylim()[1] for ax in axes.flat)
        for ax in axes.flat:
            ax.set_ylim(0, min(top, 2.5 * axes.flat[-1].get_ylim()[1]))
    if tag != "none":
        _per_tag(figures, results)


def _per_tag(figures: FigureWriter, results: Results) -> None:
    tag, terms = results.conditions.tag, TERMS[results.conditions.tag]
    caption = (
        f"The balance per {terms.word} instead of per jet. The medium's area is smaller, as jets "
        "that fall below the cut are missed."
    )
    curves, step = [], f"classification_{terms.plural}"
    for group in (results.medium, results.vacuum):
        tags = sum(
            k * results.cutflow[sample][step]["weight"] for sample, k in group.samples.items()
        )
        curves.append(Curve.per_jet(results.histograms, "x", group, per=tags))
    (medium, vacuum), title = curves, f"Balance per {terms.word}"
    with figures.figure(f"x_per_{tag}", title, caption, ratios=1) as [[top], [bottom]]:
        draw_reference(top, vacuum, "Vacuum")
        draw_points(top, medium, LOOKS[0], "Medium", results.variations)
        draw_points(bottom, medium.over(vacuum), LOOKS[0], "", results.variations)
        finish_ratios([bottom], [medium.over(vacuum)])
        top.set(ylabel=rf"$1/N_{{{terms.symbol}}}\ dN/dx$", ylim=(0, None))
        bottom.set_xlabel(terms.x_label)
        bottom.set_ylabel("Medium over\nvacuum", loc="center", size="small")


def tracks(figures: FigureWriter, results: Results) -> None:
    versions = {"": "As measured", "_corrected": "Pedestal subtracted", "_truth": "Truth"}
    for name, (file, title, what) in TRACK_FIGURES.items():
        caption = (
            f"{what}. Left: as in the paper. Middle: with the tracks of a cone 90° away taken off, "
            "and the tracker's edge corrected for, but not its efficiency. Right: the same for the "
            f"matching truth jets, which have no background. {RATIOS} {INDEPENDENT}"
        )
        heading = results.heading(remark=INDEPENDENT)
        with figures.figure(file, title, caption, 3, ratios=2, heading=heading) as axes:
            medium_and_vacuum(results).draw(axes, [name + suffix for suffix in versions], CLASSES)
            top = max(ax.get_ylim()[1] for ax in axes[0])
            for ax, version in zip(axes[0], versions.values(), strict=True):
                ax.text(0.5, 0.91, version, ha="center", transform=ax.transAxes)
                if name == "profile":
                    ax.set(ylim=(top / 1000, 1.5 * top), yscale="log")
                else:
                    ax.set_ylim(0, 1.15 * top)


def lund_planes(figures: FigureWriter, results: Results) -> None:
    caption = (
        "Ungroomed primary splittings per jet and unit area, and below their ratios to all "
        f"vacuum jets. {HALVES_MEANING} A ratio is blank where few splittings make it."
    )
    with figures.figure("lund", "Lund planes", caption, columns=3, rows=2) as axes:
        labels = (r"$\ln(1/\Delta R)$", r"$\ln(k_T / GeV)$")
        medium_and_vacuum(results).draw_planes(axes, "lund", "z_g_jets", labels)


def own_observables(figures: FigureWriter, results: Results) -> None:
    medium_and_vacuum(results).draw_own(figures, "", results.heading())
