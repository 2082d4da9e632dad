"""From histograms to curves with errors, and drawing those."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import hist
import mplhep
import numpy as np

from ..core.arrays import Array
from ..core.histograms import Histograms
from .style import looks

MAX_RATIO = 4.0


@dataclass(frozen=True)
class Group:
    """Some samples' jets, in some quenching classes or, by default, in any or none."""

    samples: Sequence[str]
    classes: slice | None = None
    centrality: int | None = None  # The index of one bin.

    def total(self, histogram: hist.Hist, part: str = "value") -> Array:
        """Sum over the group. The result is indexed by variation, and then by bin."""
        rows = [index for index, sample in enumerate(histogram.axes[0]) if sample in self.samples]
        cells = np.asarray(histogram.view(flow=True)[part])[rows]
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
            variance = group.total(main, "variance")[0]
            if per is None:
                # The number of jets fluctuates together with the contents.
                variance += mean[0] ** 2 * group.total(jets, "variance")[0]
                variance -= 2 * mean[0] * group.total(cross)[0]
            errors = np.sqrt(variance.clip(0)) / np.abs(total[0])
        return cls(edges, mean / np.diff(edges), errors / np.diff(edges))

    @property
    def values(self) -> Array:
        return self.varied[0]

    def over(self, other: Self) -> Self:
        """Divide by a curve that is statistically independent. A variation moves both."""
        with np.errstate(all="ignore"):
            ratio = self.varied / np.where(other.varied > 0, other.varied, np.nan)
            errors = np.hypot(self.errors, ratio[0] * other.errors) / np.abs(other.values)
        return type(self)(self.edges, ratio, errors)

    def band(self, variations: Sequence[str]) -> Array:
        """Add each source's largest shift in quadrature."""
        shifts: dict[str, Array] = {}
        for name, values in zip(variations[1:], self.varied[1:], strict=True):
            source = name.removesuffix("_up").removesuffix("_down")
            shifts[source] = np.fmax(shifts.get(source, 0), np.abs(values - self.values))
        return np.sqrt(sum(shift**2 for shift in shifts.values()))


def draw(
    ax: Any,
    curves: Mapping[str, Curve],
    variations: Sequence[str] = (),
    skip: Collection[str] = (),
    steps: bool = True,
) -> None:
    for place, ((name, curve), (colour, marker)) in enumerate(
        zip(curves.items(), looks(list(curves)), strict=True)
    ):
        if name in skip:
            continue
        if steps:
            mplhep.histplot(
                curve.values,
                curve.edges,
                yerr=False,
                edges=False,
                ax=ax,
                color=colour,
                lw=0.8,
                flow="none",
            )
        # Spread over the bin, so that error bars do not hide each other.
        offset = 0.6 * np.diff(curve.edges).min() * ((place + 0.5) / len(curves) - 0.5)
        x = (curve.edges[:-1] + curve.edges[1:]) / 2 + offset
        ax.vlines(x, curve.values - curve.errors, curve.values + curve.errors, colour, lw=0.9)
        ax.plot(x, curve.values, marker, color=colour, label=name)
        if len(variations) > 1:
            band = curve.band(variations)
            low, high = (
                np.append(edge, edge[-1]) for edge in (curve.values - band, curve.values + band)
            )
            ax.fill_between(curve.edges, low, high, step="post", color=colour, alpha=0.2, lw=0)
    edges = next(iter(curves.values())).edges
    ax.set_xlim(edges[0], edges[-1])


def draw_ratios(
    ax: Any, curves: Mapping[str, Curve], references: Mapping[str, str], variations: Sequence[str]
) -> None:
    """`references` names, for each curve but the references themselves, the one to divide it by."""
    ratios = {
        name: curve.over(curves[references.get(name, name)]) for name, curve in curves.items()
    }
    draw(ax, ratios, variations, skip=curves.keys() - references.keys(), steps=False)
    ax.axhline(1, color="black", lw=0.6)
    # Points that are mostly error do not set the range.
    known = np.concatenate([r.values[r.errors < 0.4 * np.abs(r.values)] for r in ratios.values()])
    high = known.max(initial=1.2)
    if high > MAX_RATIO:
        low = max(0.7 * np.abs(known).min(), 0.01)
        ticks = [0.01, 0.1, 1, 10, 100] if high > 50 * low else [0.1, 0.2, 0.5, 1, 2, 5, 10, 20]
        ax.set_yscale("log")
        ax.set_yticks(ticks, map("{:g}".format, ticks))
        ax.set_ylim(low, 1.4 * high)
        ax.minorticks_off()
    else:
        ax.set_ylim(max(known.min(initial=0.8) - 0.2, 0), 1.12 * high)
    is_vacuum = set(references.values()) == {"Vacuum"}
    ax.set_ylabel("÷ vacuum" if is_vacuum else "÷ reference", loc="center")
