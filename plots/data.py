"""Each sample that has no label, as the detector saw it, beside its reference."""

from collections.abc import Iterator

from ..core.files import path_name
from .centrality import draw_inclusive, main_observables
from .curves import Group
from .results import Results
from .splits import HALVES_MEANING, Comparison
from .style import FigureWriter, Heading, plain


def distributions(figures: FigureWriter, results: Results) -> None:
    observables = main_observables(results)
    for prefix, compared, heading in _comparisons(results):
        sample = next(iter(compared.jets.samples))
        caption = "All selected jets, not unfolded, and their ratio to the reference."
        with figures.figure(
            f"{prefix}inclusive", sample, caption, 3, ratios=1, heading=heading
        ) as axes:
            draw_inclusive(axes, compared, observables)
        caption = (
            f"The same jets, split by the score. {HALVES_MEANING} The dashed lines are the same "
            "split of the reference, which is not quenched: they show what the cut alone does."
        )
        with figures.figure(
            f"{prefix}split", sample, caption, 3, ratios=2, heading=heading
        ) as axes:
            compared.draw(axes, observables)


def own_observables(figures: FigureWriter, results: Results) -> None:
    for prefix, compared, heading in _comparisons(results):
        compared.draw_own(figures, prefix, heading)


def _comparisons(results: Results) -> Iterator[tuple[str, Comparison, Heading]]:
    for sample in results.measured:
        title, reference = results.reference_of(sample)
        compared = Comparison(results, plain(sample), Group({sample: 1.0}), title, reference)
        heading = results.heading(samples=[sample, *reference.samples])
        yield f"sample_{path_name(sample)}_", compared, heading
