"""The paper's Figs. 1 to 4: the background, and the jet energy scale and resolution."""

import hist
import numpy as np

from ..core.histograms import mean_errors
from ..core.schema import MEDIUM, VACUUM
from .curves import Curve, draw
from .results import Results
from .style import FigureWriter, plain

VERSUS = {
    "pt": "Reference jet $p_T$ [GeV]",
    "eta": r"Jet $\eta$",
    "phi": r"Jet $\phi$ [rad]",
    "centrality": "Centrality [%]",
}
MIN_JETS = 5


def background(figures: FigureWriter, results: Results) -> None:
    if (histogram := results.histograms.get("background")) is None:
        return
    caption = "The background events' summed pT per unit area, against their multiplicity."
    with figures.figure("fig1_background", "Fig. 1", caption) as [[ax]]:
        x, y = histogram.axes
        mesh = ax.pcolormesh(
            x.edges, y.edges, np.ma.masked_equal(histogram.values().T, 0), cmap="cividis"
        )
        ax.figure.colorbar(mesh, ax.inset_axes([1.05, 0, 0.05, 1]), label="Events")
        ax.set(xlabel="Multiplicity", ylabel=r"$\rho = \Sigma p_T$ / area [GeV]")


def calibration(figures: FigureWriter, results: Results) -> None:
    if derived := results.metrics["calibration"]:
        _energy_scale(figures, results, derived["samples"], derived["reference"])
        _resolution(figures, results, derived["samples"], derived["reference"])


def _energy_scale(
    figures: FigureWriter, results: Results, samples: list[str], reference: str
) -> None:
    response, labels = results.histograms, results.labels
    versus_axes = {name: text for name, text in VERSUS.items() if f"both/raw/{name}" in response}
    for label, number, kind in ((MEDIUM, 2, "medium"), (VACUUM, 3, "vacuum")):
        own = {index: sample for index, sample in enumerate(samples) if labels[sample] == label}
        if not own:
            continue
        caption = (
            f"Mean reco over {reference} jet pT in the {kind} sample, before (top) and after "
            "(bottom) calibration, on jets that did not derive it. The paper corrects each sample "
            "on its own; the analysis uses one shared correction, since two would leak the label."
        )
        with figures.figure(
            f"fig{number}_scale_{kind}", f"Fig. {number}", caption, columns=len(versus_axes), rows=2
        ) as axes:
            for row, steps in zip(
                axes, ({"raw": ""}, {"own": "own", "shared": "shared"}), strict=True
            ):
                for ax, (versus, text) in zip(row, versus_axes.items(), strict=True):
                    curves = {
                        _name(kind, sample, len(own), which and f"{which} correction"): _scale(
                            response[f"{index}/{step}/{versus}"]
                        )
                        for index, sample in own.items()
                        for step, which in steps.items()
                    }
                    ax.axhspan(0.99, 1.01, color="#EEEEEE")
                    draw(ax, curves, steps=False)
                    ax.set(
                        xlabel=text,
                        ylabel=f"Scale {'before' if 'raw' in steps else 'after'} calibration",
                    )


def _resolution(
    figures: FigureWriter, results: Results, samples: list[str], reference: str
) -> None:
    response, labels = results.histograms, results.labels
    caption = (
        f"Relative width of the calibrated response. Left: against {reference} jets. Right: "
        "against truth jets. A gen jet holds the same background event as its reco jet, which "
        "hides most of its fluctuation."
    )
    with figures.figure("fig4_resolution", "Fig. 4", caption, columns=2) as [row]:
        for ax, (step, against) in zip(
            row, {"shared": reference, "truth": "truth"}.items(), strict=True
        ):
            curves = {}
            for index, sample in enumerate(samples):
                alike = sum(labels[other] == labels[sample] for other in samples)
                name = _name("medium" if labels[sample] else "vacuum", sample, alike)
                curves[name] = _width(response[f"{index}/{step}/pt"])
            draw(ax, curves, steps=False)
            ax.set(
                xlabel=f"{against.capitalize()} jet $p_T$ [GeV]",
                ylabel=f"Resolution against {against}",
                ylim=(0, None),
            )


def _name(kind: str, sample: str, alike: int, detail: str = "") -> str:
    return ",\n".join(
        filter(None, [kind.capitalize() if alike == 1 else f"“{plain(sample)}”", detail])
    )


def _scale(profile: hist.Hist) -> Curve:
    values = np.where(profile.counts() >= MIN_JETS, profile.values(), np.nan)
    return Curve(profile.axes[0].edges, values[None], mean_errors(profile))


def _width(profile: hist.Hist) -> Curve:
    scale, jets = _scale(profile), np.maximum(profile.counts(), 1)
    width = scale.errors * np.sqrt(jets) / scale.values
    return Curve(scale.edges, width[None], width / np.sqrt(2 * jets))
