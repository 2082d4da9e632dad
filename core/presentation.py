"""Settings of the histograms and the figures."""

from collections.abc import Sequence
from typing import Any, Literal, Self

from pydantic import Field, PositiveFloat, model_validator

from .section import Section

MAX_BINS = 1000
BUILT_IN_OBSERVABLES = ("score", "z_g", "r_g", "groomed_mass", "x", "imbalance", "xi", "profile")


class Bins(Section):
    count: int | None = Field(default=None, gt=0, le=MAX_BINS)
    """Number of equal bins."""
    low: float | None = None
    """Their lower edge."""
    high: float | None = None
    """Their upper edge."""
    edges: list[float] | None = Field(default=None, min_length=2, max_length=MAX_BINS + 1)
    """Any rising edges, in place of those three. A plain list stands for this."""

    @model_validator(mode="before")
    @classmethod
    def _from_a_list(cls, given: Any) -> Any:
        return {"edges": given} if isinstance(given, Sequence) else given

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        equal = [self.count, self.low, self.high]
        if equal.count(None) != (3 if self.edges else 0):
            raise ValueError("expected count, low and high, or else a list of edges")
        if self.all_edges != sorted(set(self.all_edges)):
            raise ValueError("the edges must rise" if self.edges else "high must be above low")
        return self

    @property
    def all_edges(self) -> list[float]:
        if self.count is None or self.low is None or self.high is None:
            return self.edges or []
        width = self.high - self.low
        return [self.low + width * k / self.count for k in range(self.count)] + [self.high]


class Observable(Section):
    function: str
    """From the selected jets to a number or a list for each, as `file.py:name`."""
    bins: Bins
    label: str | None = None
    """Axis label; Matplotlib's math text works."""
    second_bins: Bins | None = None
    """Makes it two-dimensional. The function then returns a pair of such results."""
    second_label: str | None = None
    """The label of the second axis."""

    @model_validator(mode="after")
    def _few_enough_bins(self) -> Self:
        second = len(self.second_bins.all_edges) - 1 if self.second_bins else 1
        if (len(self.bins.all_edges) - 1) * second > MAX_BINS:
            raise ValueError(f"the two axes together may have {MAX_BINS:,} bins at most")
        return self


class Collision(Section):
    system: str = Field(default="PbPb", max_length=20)
    """What collides, as figures and tables are to name it."""
    energy: PositiveFloat = 5020.0
    """The energy per pair of nucleons, in GeV, for the same."""


class Figures(Section):
    label: str | None = None
    """Text at the top left. By default each figure says whether it shows data or simulation."""
    style: Literal["ALICE", "ATLAS", "CMS", "LHCb"] | None = None
    """An experiment's mplhep style. Its name is printed only if you put it in `label`."""
    font_size: float = Field(default=13, ge=6, le=20)
    """In points."""
    dpi: int = Field(default=130, ge=50, le=600)
    """Of the PNG files."""
