"""Settings that say which events are analysed."""

from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, model_validator

from .generators import Angantyr, Jewel
from .physics import Embedding, JetCorrection
from .reading import ReadingOptions
from .section import Section

Title = Annotated[str, Field(min_length=1, max_length=60)]


class Slice(Section):
    files: list[str] = Field(min_length=1)
    """As for a sample."""
    normalisation: PositiveFloat = 1.0
    """Factor on every weight, such as cross section over number of events."""


class Sample(ReadingOptions):
    label: Literal[0, 1] | None = None
    """0 for vacuum, 1 for medium. A sample without one is scored and plotted, not trained on."""
    generator: Title | None = None
    """Any name. It pairs a medium with its own vacuum, where samples come from several."""
    flavour: Literal["gluon"] | None = None
    """Marks unquenched gluon jets with no label, such as vacuum dijets, for the audit."""
    data: Literal["AA", "pp"] | None = None
    """Real collisions, which are never simulated. `pp` is embedded, and `AA` never is."""
    reference: str | None = None
    """The sample that its ratios are taken to. By default it is the samples with label 0."""
    files: list[str] = Field(default=[])
    """Paths, patterns, URLs, or text files that list them."""
    slices: list[Slice] = Field(default=[])
    """Groups of files with a normalisation each, such as pT-hat slices."""
    jewel: Jewel | None = None
    jets: Literal["recoil", "all"] = "recoil"
    """`all` also takes every jet of the events that have no hard photon, as for dijets."""
    embedding: Embedding | None = None
    """How this sample is embedded, if not as the others are. `none` suits events that hold their
    own background."""
    corrections: JetCorrection | None = None

    @model_validator(mode="after")
    def _has_events(self) -> Self:
        if not (self.files or self.slices or self.jewel):
            raise ValueError("a sample needs 'files', 'slices' or 'jewel'")
        if self.data == "AA" and self.embedding not in (None, "none"):
            raise ValueError("AA data holds its own background, and is never embedded")
        if self.data and (self.jewel or self.embedding == "before_detector"):
            raise ValueError("data has passed a real detector, and is never generated or simulated")
        if self.flavour and self.label is not None:
            raise ValueError("a sample with a flavour is compared, not trained on; drop its label")
        return self


class Background(ReadingOptions):
    files: list[str] = Field(default=[])
    """Heavy-ion events to embed in; as for a sample."""
    angantyr: Angantyr | None = None
    min_pt: NonNegativeFloat = 0.55
    """Cut on the background's particles, and at `gen` on the signal's too."""
    rotate: bool = True
    """Rotate and flip each use of an event. Turn it off for a card that is not symmetric."""
