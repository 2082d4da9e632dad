"""`analysis.yaml`, as validated settings."""

import math
from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

from .generators import Angantyr, Jewel
from .learning import Learning, Name
from .physics import (
    Calibration,
    Detector,
    Embedding,
    Grooming,
    JetCorrection,
    Jets,
    Level,
    Selection,
    Subtraction,
    Systematics,
    Thermal,
    ZBoson,
)
from .reading import ReadingOptions
from .section import Section
from .tags import TagName

Check = Literal["null_test", "other_background", "no_thermal", "inside_only"]
PARTICLE_REPLICAS = 6


class Slice(Section):
    files: list[str] = Field(min_length=1)
    """As for a sample."""
    normalisation: PositiveFloat = 1.0
    """Factor on every weight, such as cross section over number of events."""


class Sample(ReadingOptions):
    label: Literal[0, 1] | None = None
    """0 for vacuum, 1 for medium. A sample without one is scored and plotted, not trained on."""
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
        return self


class Background(ReadingOptions):
    files: list[str] = Field(default=[])
    """Heavy-ion events to embed in; as for a sample."""
    angantyr: Angantyr | None = None
    min_pt: NonNegativeFloat = 0.55
    """Cut on the background's particles, and at `gen` on the signal's too."""
    rotate: bool = True
    """Rotate and flip each use of an event. Turn it off for a card that is not symmetric."""


class Bins(Section):
    count: int = Field(gt=0, le=1000)
    """Number of equal bins."""
    low: float
    """Lower edge."""
    high: float
    """Upper edge."""

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.high <= self.low:
            raise ValueError("high must be above low")
        return self


class Observable(Section):
    function: str
    """From the selected jets to a number or a list for each, as `file.py:name`."""
    bins: Bins
    label: str | None = None
    """Axis label; Matplotlib's math text works."""


BUILT_IN_OBSERVABLES = ("score", "z_g", "r_g", "groomed_mass", "x", "imbalance", "xi", "profile")


class Figures(Section):
    label: str = "Simulation"
    """Text at the top left of every figure. With data it is "Data", or "Data and simulation"."""
    font_size: float = Field(default=13, ge=6, le=20)
    """In points."""
    dpi: int = Field(default=130, ge=50, le=600)
    """Of the PNG files."""


class Settings(Learning):
    output: str = "out"
    """The output folder."""
    samples: dict[Annotated[str, Field(min_length=1, max_length=60)], Sample] = Field(min_length=1)
    background: Background = Background()
    levels: list[Level] | None = Field(default=None, min_length=1)
    """By default, those of `gen` and `reco` that the inputs and Delphes allow."""
    embedding: Embedding | None = None
    """`after_detector` by default, or `none` if no background is named."""
    replicas: int | None = Field(default=None, gt=0, le=100)
    """Backgrounds that each training jet is embedded in: 1, or 6 with the `particles` model."""
    chunk_size: PositiveInt = 1000
    """Events per task. No result depends on it."""
    tag: TagName = "photon"
    """What the jet recoils against."""
    z: ZBoson = ZBoson()
    thermal: Thermal = Thermal()
    detector: Detector = Detector()
    subtraction: Subtraction = Subtraction()
    jets: Jets = Jets()
    grooming: Grooming = Grooming()
    selection: Selection = Selection()
    calibration: Calibration = Calibration()
    systematics: Systematics = Systematics()
    audit: list[Check] = Field(default=[])
    """Checks that cost more reconstruction or training. The others always run."""
    binning: dict[str, Bins] = Field(default={})
    observables: dict[Name, Observable] = Field(default={})
    figures: Figures = Figures()
    onnx: bool = False
    """Also export each model as ONNX. Needs the `onnx` extra."""

    @model_validator(mode="after")
    def _with_derived_defaults(self) -> Self:
        fields = vars(self)  # The section is frozen to others.
        fields["selection"] = selection = self.selection.for_tag(self.tag)
        # Jets are stored from well below the cuts, so that the calibration is not biased.
        min_pt = min(self.jets.min_pt, max(selection.loosest.jet_min_pt / 2, 1))
        fields["jets"] = self.jets.with_defaults(min_pt=min_pt)
        if any(sample.data for sample in self.samples.values()):
            is_all_data = all(sample.data for sample in self.samples.values())
            label = "Data" if is_all_data else "Data and simulation"
            fields["figures"] = self.figures.with_defaults(label=label)
        return self

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.embeddings and not self.has_background:
            raise ValueError(
                f"embedding: {min(self.embeddings)} needs a background; name its files"
            )
        if (self.replicas or 1) > 1 and not self.embeddings:
            raise ValueError("replicas needs a background to embed in")
        if self.selection.loosest.jet_min_pt < self.jets.min_pt:
            raise ValueError(f"selection: jets are stored from jets.min_pt = {self.jets.min_pt:g}")
        if unknown := self.binning.keys() - self.all_bins.keys():
            raise ValueError(f"binning: no '{min(unknown)}'; there are {', '.join(self.all_bins)}")
        if self.all_bins["profile"].high > self.jets.reach:
            raise ValueError(f"binning.profile: jets.surroundings ends at {self.jets.reach:g}")
        taken = {*BUILT_IN_OBSERVABLES, "lund", "x_per_photon", "jets"}
        for name in self.observables:
            if (
                name in taken
                or name.startswith(("xi_", "profile_"))
                or name.endswith(("_jets", "_cross", "_covariance"))
            ):
                raise ValueError(f"observables: the name '{name}' is taken by a built-in one")
        for name, sample in self.samples.items():
            if sample.reference is not None and sample.reference not in self.samples.keys() - {
                name
            }:
                raise ValueError(
                    f"samples.{name}.reference: no other sample is named '{sample.reference}'"
                )
        if len({name.casefold() for name in self.samples}) < len(self.samples):
            raise ValueError("samples: names must differ in more than their case")
        return self

    @property
    def has_background(self) -> bool:
        return bool(self.background.files or self.background.angantyr)

    def embedding_of(self, sample: str) -> Embedding:
        own = self.samples[sample]
        default: Embedding = "after_detector" if self.has_background else "none"
        embedding = "none" if own.data == "AA" else own.embedding or self.embedding or default
        return "after_detector" if own.data and embedding == "before_detector" else embedding

    def takes_all_jets(self, sample: str) -> bool:
        return self.tag == "none" or self.samples[sample].jets == "all"

    @property
    def uses_background(self) -> bool:
        """Inclusive jets need it to estimate its own jets, even where nothing is embedded."""
        return self.has_background and bool(self.embeddings or self.tag == "none")

    @property
    def embeddings(self) -> set[Embedding]:
        """The ways in which samples are embedded. It is empty if none is."""
        return set(map(self.embedding_of, self.samples)) - {"none"}

    @property
    def replica_count(self) -> int:
        gains = "particles" in self.models and self.embeddings
        return self.replicas or (PARTICLE_REPLICAS if gains else 1)

    def replicas_of(self, sample: str) -> range:
        """Only jets that are embedded and train gain from more than one background."""
        gains = self.samples[sample].label is not None and self.embedding_of(sample) != "none"
        return range(self.replica_count if gains else 1)

    @property
    def all_bins(self) -> dict[str, Bins]:
        """The defaults are the paper's, scaled to the jets of these settings."""
        radius, grooming = self.jets.radius, self.grooming
        cuts = self.selection.classification
        lowest_pt = max(cuts.jet_min_pt, self.jets.min_pt)
        hardness = lowest_pt / 100
        lowest_z = min(grooming.z_cut, 0.45) if grooming.beta <= 0 else 0.0
        ranges = {
            "score": (25, 0, 1),
            "z_g": (8, lowest_z, 0.5),
            "r_g": (10, 0, radius),
            "groomed_mass": (12, 0, round(150 * radius * hardness, 1)),
            "jet_pt": (10, lowest_pt, cuts.jet_max_pt or 3.5 * lowest_pt),
            "x": (10, 0, 1) if self.tag == "dijet" else (18, 0, 1.8),
            "imbalance": (10, 0, 1) if self.tag == "dijet" else (18, -0.8, 1),
            "xi": (12, 0, round(6 + math.log(hardness), 1)),
            "profile": (10, 0, self.jets.reach),
        }
        defaults = {k: Bins(count=n, low=low, high=high) for k, (n, low, high) in ranges.items()}
        return defaults | self.binning
