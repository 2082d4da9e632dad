"""Settings of what is measured in data, and of its systematic errors."""

from typing import Self

from pydantic import Field, PositiveFloat, model_validator

from .learning import Name
from .samples import Background
from .section import Section


class Measurement(Section):
    medium: str | None = None
    """The medium sample that gives the central values. By default it is the first."""
    jet_pt: list[PositiveFloat] = Field(default=[], max_length=21)
    """Edges of the fraction's pT bins. By default they are 1, 1.3, 1.7 and 2.5 times the cut."""
    unfold: bool = True
    """Unfold the distributions of data to truth jets."""

    @model_validator(mode="after")
    def _rising(self) -> Self:
        if len(self.jet_pt) == 1 or self.jet_pt != sorted(set(self.jet_pt)):
            raise ValueError("jet_pt: expected two or more rising edges, as in [100, 150, 250]")
        return self


class Systematics(Section):
    energy_scale: float = Field(default=0.0, ge=0, lt=0.5)
    """Relative shift of the jet energy scale, up and down."""
    energy_resolution: float = Field(default=0.0, ge=0, le=0.3)
    """Extra relative smearing of each jet."""
    tracking: float = Field(default=0.0, ge=0, lt=1)
    """Share of tracks lost. This one reconstructs `reco` a second time, as the next two do."""
    subtraction: dict[Name, dict[str, bool | float]] = Field(default={})
    """Other settings of the subtraction, by any name, as in `{near: {max_distance: 0.25}}`."""
    background: Background | None = None
    """Another background to embed in. It has the keys of `background`."""
