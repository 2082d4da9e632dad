"""The paper's Figs. 1 to 4: the background, and the jet energy scale and resolution."""

from itertools import product

import hist
import numpy as np
from matplotlib.ticker import MaxNLocator

from ..core.histograms import mean_errors
from ..core.schema import MEDIUM, VACUUM
from .curves import Curve, draw_points
from .results import Results
from .style import REFERENCE_FILL, FigureWriter, looks, plain

VERSUS = {
    "pt": "Reference jet $p_T$ [GeV]",
    "eta": r"Jet $\eta$",
    "phi": r"Jet $\phi$ [rad]",
    "centrality": "Centrality [%]",
}
MIN_JETS = 5
MATCHED = "All jets that match a generator jet"


def background(figures: FigureWriter, results: Results) -> None:
    if (histogram := results.histograms.get("background")) is None:
        return
    caption = "The background events' summed pT per unit area, against their multiplicity."
    heading = results.heading(None)._replace(kind=results.background_kind)
    with figures.figure("fig1_background", "Fig. 1", caption, heading=heading) as [[ax]]:
        (x, y), counts = histogram.axes, np.ma.masked_equal(histogram.values().T, 0)
        mesh = ax.pcolormesh(x.edges, y.edges, counts, cmap="cividis", vmin=0)
        place = ax.inset_axes([1.05, 0, 0.05, 1])
        ax.figure.colorbar(mesh, place, label="Events", ticks=MaxNLocator(5, integer=True))
        ax.set(xlabel="Multiplicity", ylabel=r"$\rho = \Sigma p_T$ / area [GeV]")


def calibration(figures: FigureWriter, results: Results) -> None:
    if derived := results.metrics["calibration"]:
        _energy_scale(figures, results, derived["samples"], derived["reference"])
        _resolution(figures, results, derived["samples"], derived["reference"])


def _energy_scale(
    figures: FigureWriter, results: Results, samples: list[str], reference: str
) -> None:
    response = results.histograms
    versus_axes = {name: text for name, text in VERSUS.items() if f"both/raw/{name}" in response}
    for label, number, kind in ((MEDIUM, 2, "medium"), (VACUUM, 3, "vacuum")):
        own = {k: name for k, name in enumerate(samples) if results.samples[name].label == label}
        if not own:
            continue
        caption = (
            f"Mean reco over {reference} jet pT in the {kind} sample, before (top) and after "
            "(bottom) calibration, on jets that did not derive it. The paper corrects each sample "
            "on its own; the analysis uses one shared correction, since two would leak the label."
        )
        # Several samples, each with two corrections, would be too many to read.
        after = (
            {"shared": "shared correction", "own": "own correction"}
            if len(own) == 1
            else {"shared": ""}
        )
        name, heading = f"fig{number}_scale_{kind}", results.heading(None, own.values(), MATCHED)
        with figures.figure(
            name, f"Fig. {number}", caption, len(versus_axes), 2, heading=heading
        ) as axes:
            ends = [0.95, 1.05]
            for row, steps in zip(axes, ({"raw": ""}, after), strict=True):
                for ax, (versus, text) in zip(row, versus_axes.items(), strict=True):
                    ax.axhspan(0.99, 1.01, color=REFERENCE_FILL, label="Within 1% of 1")
                    for ((index, sample), (step, which)), look in zip(
                        product(own.items(), steps.items()), looks(), strict=False
                    ):
                        curve = _scale(response[f"{index}/{step}/{versus}"])
                        title = _name(kind, sample, len(own), which) if steps is after else ""
                        draw_points(ax, curve, look, title)
                        ends += list(
                            curve.values[np.isfinite(curve.values) & (curve.errors < 0.05)]
                        )
                    ax.set(
                        xlabel=text,
                        ylabel=f"Scale {'after' if steps is after else 'before'} calibration",
                    )
            for ax in axes.flat:
                ax.set_ylim(min(ends) - 0.03, max(ends) + 0.03)


def _resolution(
    figures: FigureWriter, results: Results, samples: list[str], reference: str
) -> None:
    response, labels = results.histograms, {name: results.samples[name].label for name in samples}
    caption = (
        f"Relative width of the calibrated response. Left: against {reference} jets. Right: "
        "against truth jets. A gen jet holds the same background event as its reco jet, which "
        "hides most of its fluctuation."
    )
    with figures.figure(
        "fig4_resolution", "Fig. 4", caption, 2, heading=results.heading(None, samples, MATCHED)
    ) as [row]:
        for ax, (step, against) in zip(
            row, {"shared": reference, "truth": "truth"}.items(), strict=True
        ):
            for (index, sample), look in zip(enumerate(samples), looks(), strict=False):
                alike = sum(labels[other] == labels[sample] for other in samples)
                name = _name("medium" if labels[sample] else "vacuum", sample, alike)
                draw_points(ax, _width(response[f"{index}/{step}/pt"]), look, name)
            ax.set(
                xlabel=f"{against.capitalize()} jet $p_T$ [GeV]",
                ylabel=f"Resolution against {against}",
                ylim=(0, None),
            )


def _name(kind: str, sample: str, alike: int, detail: str = "") -> str:
    return ",\n".join(filter(None, [kind.capitalize() if alike == 1 else plain(sample), detail]))


def _scale(profile: hist.Hist) -> Curve:
    values = np.where(profile.counts() >= MIN_JETS, profile.values(), np.nan)
    return Curve(profile.axes[0].edges, values[None], mean_errors(profile))


def _width(profile: hist.Hist) -> Curve:
    scale, jets = _scale(profile), np.maximum(profile.counts(), 1)
    width = scale.errors * np.sqrt(jets) / scale.values
    return Curve(scale.edges, width[None], width / np.sqrt(2 * jets))
