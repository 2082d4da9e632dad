"""From histograms to curves with errors, and drawing those."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import hist
import numpy as np
from matplotlib.ticker import NullLocator

from ..core.arrays import Array
from ..core.histograms import Histograms
from ..core.systematics import in_quadrature
from .style import REFERENCE_FILL, REFERENCE_LINE, Look

RATIO_TICKS = {
    5: [0.5, 0.7, 1, 1.4, 2],
    30: [0.1, 0.2, 0.5, 1, 2, 5, 10],
    np.inf: [0.1, 0.3, 1, 3, 10, 30],
}


@dataclass(frozen=True)
class Group:
    """Some samples' jets, in some quenching classes or, by default, in any or none."""

    samples: Mapping[str, float]  # Each with the factor on its weights.
    classes: slice | None = None
    centrality: int | None = None  # The index of one bin.

    def total(self, histogram: hist.Hist, part: str = "value", power: int = 1) -> Array:
        """Sum over the group. The result is indexed by variation, and then by bin.

        `power` is that of the weights in what is summed.
        """
        factors = np.array([self.samples.get(sample, 0) for sample in histogram.axes[0]]) ** power
        cells = (np.asarray(histogram.view(flow=True)[part]).T * factors).T
        if "centrality" in histogram.axes.name:
            # Jets with no centrality, which lie in the underflow, go with every bin.
            bins = slice(None) if self.centrality is None else [0, self.centrality + 1]
            cells = cells[:, :, bins].sum(axis=2)
        if self.classes:
            cells = cells[:, :, 1:-1][:, :, self.classes]
        total = cells.sum(axis=(0, 2))
        return total[(slice(None), *[slice(1, -1)] * (total.ndim - 1))]


@dataclass(frozen=True)
class Curve:
    edges: Array
    varied: Array  # By variation; the first is nominal.
    errors: Array

    @classmethod
    def per_jet(
        cls, histograms: Histograms, name: str, group: Group, per: float | None = None
    ) -> Self:
        """Work out the density per jet, or per `per`, such as a sum of the tags' weights."""
        main, cross, jets = (histograms[name + suffix] for suffix in ("", "_cross", "_jets"))
        edges = main.axes[-1].edges
        with np.errstate(all="ignore"):
            total = group.total(jets)[:, None] if per is None else np.array([[per]])
            mean = group.total(main) / total
            variance = group.total(main, "variance", 2)[0]
            if per is None:
                # The number of jets fluctuates together with the contents.
                variance += mean[0] ** 2 * group.total(jets, "variance", 2)[0]
                variance -= 2 * mean[0] * group.total(cross, power=2)[0]
            errors = np.sqrt(variance.clip(0)) / np.abs(total[0])
        mean = np.where(mean[0] == 0, np.nan, mean)  # An empty bin is not drawn.
        return cls(edges, mean / np.diff(edges), errors / np.diff(edges))

    @property
    def values(self) -> Array:
        return self.varied[0]

    def over(self, other: Self) -> Self:
        """Divide by a curve that is statistically independent. A variation moves both."""
        with np.errstate(all="ignore"):
            ratio = self.varied / np.where(other.varied > 0, other.varied, np.nan)
            errors = np.hypot(self.errors, ratio[0] * other.errors) / np.abs(other.values)
        return type(self)(self.edges, ratio, errors).where_measured()

    def where_measured(self) -> Self:
        """Leave out the points that are smaller than their error."""
        varied = np.where(self.errors < self.values, self.varied, np.nan)
        return type(self)(self.edges, varied, self.errors)

    def band(self, variations: Sequence[str]) -> Array:
        """Add each source's largest shift in quadrature."""
        shifts = np.nan_to_num(self.varied[1:] - self.values)
        return in_quadrature(dict(zip(variations[1:], shifts, strict=False)))


def draw_points(
    ax: Any,
    curve: Curve,
    look: Look,
    label: str = "",
    variations: Sequence[str] = (),
    joined: bool = False,
) -> None:
    """Bars are statistical errors, and boxes are systematic ones."""
    centres, values = (curve.edges[:-1] + curve.edges[1:]) / 2, curve.values
    if len(curve.varied) > 1:
        draw_boxes(ax, curve.edges, values, curve.band(variations), look.colour)
    ax.vlines(centres, values - curve.errors, values + curve.errors, look.colour, lw=1)
    ax.plot(centres, values, look.marker + "-" * joined, color=look.colour, lw=0.9, label=label)
    ax.set_xlim(curve.edges[0], curve.edges[-1])


def draw_boxes(
    ax: Any, edges: Array, values: Array, errors: Array, colour: str, label: str = ""
) -> None:
    gaps = 0.2 * np.diff(edges)
    x = np.column_stack([edges[:-1] + gaps, edges[1:] - gaps, edges[1:]]).ravel()
    low, high = (np.repeat(values + sign * errors, 3) for sign in (-1, 1))
    inside = np.arange(len(x)) % 3 < 2
    ax.fill_between(x, low, high, where=inside, color=colour, alpha=0.25, lw=0, label=label)


def draw_reference(ax: Any, curve: Curve, label: str) -> None:
    values = np.nan_to_num(curve.values)
    ax.stairs(
        values,
        curve.edges,
        fill=True,
        fc=REFERENCE_FILL,
        ec=REFERENCE_LINE,
        lw=0.8,
        label=label,
        zorder=0,
    )
    centres = (curve.edges[:-1] + curve.edges[1:]) / 2
    ax.vlines(centres, values - curve.errors, values + curve.errors, REFERENCE_LINE, lw=0.5)
    ax.set_xlim(curve.edges[0], curve.edges[-1])


def draw_outline(ax: Any, curve: Curve, look: Look, label: str = "") -> None:
    """This is how unquenched jets are drawn, beside the same split of the others."""
    centres = (curve.edges[:-1] + curve.edges[1:]) / 2
    ax.stairs(
        curve.values, curve.edges, baseline=None, color=look.colour, ls="--", lw=1.1, label=label
    )
    low, high = curve.values - curve.errors, curve.values + curve.errors
    ax.vlines(centres, low, high, look.colour, lw=0.6, alpha=0.5)


def finish_ratios(axes: Iterable[Any], ratios: Iterable[Curve]) -> None:
    """Put all of a figure's ratios on one logarithmic scale, on which 2 and 1/2 look alike."""
    # Points that are mostly error do not set the range.
    known = np.concatenate([r.values[r.errors < 0.35 * r.values] for r in ratios])
    low, high = max(known.min(initial=0.75), 0.04) / 1.25, min(known.max(initial=1.35), 40) * 1.25
    ticks = next(own for span, own in RATIO_TICKS.items() if high / low < span)
    ticks = [tick for tick in ticks if 1.05 * low < tick < high / 1.05]
    for ax in axes:
        ax.axhline(1, color=REFERENCE_LINE, lw=0.7, zorder=0)
        ax.set_yscale("log")
        ax.set_yticks(ticks, map("{:g}".format, ticks))
        ax.yaxis.set_minor_locator(NullLocator())
        ax.set_ylim(low, high)
