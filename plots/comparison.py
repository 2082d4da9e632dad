"""The figures of `jetquench compare`. Each run, or each model of a run, is one series."""

from collections.abc import Iterable, Mapping

from ..core.files import path_name
from ..core.labels import percent_range
from .centrality import main_observables
from .curves import draw_points, finish_ratios
from .learning import draw_roc
from .measurement import VARIED, curve_of, draw_fractions, edges_of
from .results import Results
from .style import FigureWriter, Heading, looks, plain

Series = Mapping[str, Results]


def roc_curves(figures: FigureWriter, models: Series) -> None:
    heading = _shared(results.heading("learning") for results in models.values())
    with figures.figure(
        "roc", "The models", "Each on its own run's learning set.", heading=heading
    ) as [[ax]]:
        draw_roc(ax, {plain(name): results.of_model for name, results in models.items()})


def fractions(figures: FigureWriter, models: Series) -> None:
    fitted = {name: results.of_model.get("fractions", {}) for name, results in models.items()}
    for sample in dict.fromkeys(sample for own in fitted.values() for sample in own):
        names = [name for name in models if sample in fitted[name]]
        heading = _shared(models[name].heading(samples=[sample]) for name in names)
        caption = (
            "The quenched fraction, with its statistical error. A bin with no result is marked ×."
        )
        with figures.figure(f"fraction_{path_name(sample)}", sample, caption, heading=heading) as [
            [ax]
        ]:
            for (place, name), look in zip(enumerate(names), looks(), strict=False):
                entries, offset = fitted[name][sample], 0.6 * ((place + 0.5) / len(names) - 0.5)
                edges = edges_of([entry["centrality"] or (0, 100) for entry in entries])
                draw_fractions(ax, edges, entries, look, plain(name), False, offset)
            ax.set(xlabel="Centrality [%]", ylabel="Quenched fraction")
            if not entries[0]["centrality"]:
                ax.set(xlabel="All selected jets", xticks=[])


def modifications(figures: FigureWriter, runs: Series) -> None:
    observables = _in_all(main_observables(results) for results in runs.values())
    heading, ratios = _shared(results.heading() for results in runs.values()), []
    caption = "The simulated medium over vacuum, for all selected jets."
    with figures.figure(
        "modification", "Modification", caption, len(observables), heading=heading
    ) as [row]:
        for ax, observable in zip(row, observables, strict=True):
            ends = []
            for (name, results), look in zip(runs.items(), looks(), strict=False):
                medium, vacuum = (
                    results.curve(observable, g) for g in (results.medium, results.vacuum)
                )
                ratios.append(medium.over(vacuum))
                draw_points(ax, ratios[-1], look, plain(name), results.variations, joined=True)
                ends += ax.get_xlim()
            label = results.labels[observable].axis
            ax.set(xlabel=label, ylabel="Medium over vacuum", xlim=(min(ends), max(ends)))
        finish_ratios(row, ratios)


def unfolded(figures: FigureWriter, runs: Series) -> None:
    observables = _in_all(main_observables(results) for results in runs.values())
    for sample in _in_all(results.unfolded for results in runs.values()):
        first = next(iter(runs.values()))
        centrality = first.unfolded[sample][observables[0]][0]["centrality"]
        heading = _shared(
            results.heading(
                samples=[sample], remark="Unfolded to particle level", centrality=centrality
            )
            for results in runs.values()
        )
        caption = (
            f"Unfolded distributions{f', at {percent_range(centrality)}' if centrality else ''}."
        )
        file = f"unfolded_{path_name(sample)}"
        with figures.figure(file, sample, caption, len(observables), heading=heading) as [row]:
            for ax, observable in zip(row, observables, strict=True):
                ends = [0.0]
                for (name, results), look in zip(runs.items(), looks(), strict=False):
                    for entry in results.unfolded[sample][observable]:
                        if entry["centrality"] == centrality and not entry["problem"]:
                            draw_points(
                                ax,
                                curve_of(entry, entry["edges"][0]),
                                look,
                                plain(name),
                                VARIED,
                                True,
                            )
                            ends += ax.get_xlim()
                label = first.labels[observable]
                ax.set(
                    xlabel=label.axis,
                    ylabel=label.density,
                    xlim=(min(ends), max(ends) or 1),
                    ylim=(0, None),
                )


def _in_all(lists: Iterable[Iterable[str]]) -> list[str]:
    first, *others = map(list, lists)
    return [name for name in first if all(name in own for own in others)]


def _shared(headings: Iterable[Heading]) -> Heading:
    """State the conditions that all series share. The legend tells the rest."""
    kinds, texts = zip(*headings, strict=True)
    shared = _in_all([part for line in lines for part in line.split(", ")] for lines in texts)
    lines = [", ".join(part for part in line.split(", ") if part in shared) for line in texts[0]]
    return Heading(" and ".join(dict.fromkeys(kinds)).capitalize(), list(filter(None, lines)))
