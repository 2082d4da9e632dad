"""`analysis.yaml`, as validated settings."""

import math
from typing import Literal, Self

from pydantic import Field, PositiveInt, model_validator

from .learning import Learning, Name
from .measurement import Measurement, Systematics
from .physics import (
    Calibration,
    Detector,
    Embedding,
    Grooming,
    Jets,
    Level,
    Selection,
    Subtraction,
    Thermal,
    ZBoson,
)
from .presentation import BUILT_IN_OBSERVABLES, Bins, Collision, Figures, Observable
from .samples import Background, Sample, Title
from .schema import MEDIUM, VACUUM
from .tags import TagName

Check = Literal["null_test", "other_background", "no_thermal", "inside_only"]
PARTICLE_REPLICAS = 4


class Settings(Learning):
    output: str = "out"
    """The output folder."""
    reuse: list[str] = Field(default=[])
    """Other output folders. Whatever they have finished that this run needs is not done again."""
    samples: dict[Title, Sample] = Field(min_length=1)
    background: Background = Background()
    levels: list[Level] | None = Field(default=None, min_length=1)
    """By default, those of `gen` and `reco` that the inputs and Delphes allow."""
    embedding: Embedding | None = None
    """`after_detector` by default, or `none` if no background is named."""
    replicas: int | None = Field(default=None, gt=0, le=100)
    """Backgrounds that each training jet is embedded in: 1, or 4 with the `particles` model."""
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
    measurement: Measurement = Measurement()
    systematics: Systematics = Systematics()
    audit: list[Check] = Field(default=[])
    """Checks that cost more reconstruction or training. The others always run."""
    binning: dict[str, Bins] = Field(default={})
    observables: dict[Name, Observable] = Field(default={})
    collision: Collision = Collision()
    figures: Figures = Figures()
    onnx: bool = False
    """Also export each model as ONNX. Needs the `onnx` extra."""

    @model_validator(mode="after")
    def _with_derived_defaults(self) -> Self:
        fields = vars(self)  # The section is frozen to others.
        needs_wide = self.models != ["lstm"]
        fields["selection"] = selection = self.selection.for_tag(
            self.tag, needs_wide, self.jets.min_pt
        )
        # Jets are stored from well below the cuts, so that the calibration is not biased.
        min_pt = min(self.jets.min_pt, max(selection.loosest.jet_min_pt / 2, 1))
        fields["jets"] = self.jets.with_defaults(min_pt=min_pt)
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
        if self.all_bins["profile"].all_edges[-1] > self.jets.reach:
            raise ValueError(f"binning.profile: jets.surroundings ends at {self.jets.reach:g}")
        taken = {*BUILT_IN_OBSERVABLES, "lund", "x_per_photon", "jets"}
        for name in self.observables:
            if (
                name in taken
                or name.startswith(("xi_", "profile_"))
                or name.endswith(("_jets", "_cross", "_covariance"))
            ):
                raise ValueError(f"observables: the name '{name}' is taken by a built-in one")
        for name, changes in self.systematics.subtraction.items():
            Subtraction.checked(dict(self.subtraction) | changes, f"systematics.subtraction.{name}")
        if self.systematics.background and not self.embeddings:
            raise ValueError("systematics.background: no sample is embedded")
        return self

    @model_validator(mode="after")
    def _samples_fit_together(self) -> Self:
        labelled = {n: sample for n, sample in self.samples.items() if sample.label is not None}
        generators = {sample.generator for sample in labelled.values()}
        for name, sample in labelled.items() if len(generators) > 1 else ():
            if sample.generator is None:
                raise ValueError(f"samples.{name}: other samples name a generator, so it must too")
            labels = {s.label for s in labelled.values() if s.generator == sample.generator}
            if labels != {VACUUM, MEDIUM}:
                raise ValueError(
                    f"samples.{name}: generator '{sample.generator}' needs a sample with label: 0 "
                    "and one with label: 1"
                )
        if unknown := set(self.training.generators) - generators:
            raise ValueError(f"training.generators: no labelled sample is from '{min(unknown)}'")
        if (medium := self.measurement.medium) and medium not in self.labelled(MEDIUM):
            raise ValueError(f"measurement.medium: no sample with label: 1 is named '{medium}'")
        for name, sample in self.samples.items():
            if sample.reference not in (None, *self.samples.keys() - {name}):
                raise ValueError(
                    f"samples.{name}.reference: no other sample is named '{sample.reference}'"
                )
        if len({name.casefold() for name in self.samples}) < len(self.samples):
            raise ValueError("samples: names must differ in more than their case")
        return self

    def jet_max_eta(self, covered: float) -> float:
        """A jet must lie wholly inside the range of |eta| that is covered."""
        return min(self.selection.jet_max_eta, round(covered - self.jets.radius, 6))

    def labelled(self, label: int | None) -> list[str]:
        return [name for name, sample in self.samples.items() if sample.label == label]

    @property
    def unfolded_samples(self) -> list[str]:
        unlabelled = self.labelled(None) if self.measurement.unfold else []
        return [name for name in unlabelled if self.samples[name].data]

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
