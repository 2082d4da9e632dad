"""Settings of the simulation, reconstruction and selection. Units are GeV and radians."""

import math
from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, model_validator

from .section import Section
from .tags import TERMS, UNQUENCHED_TAGS, TagName

Level = Literal["gen", "reco"]
LEVELS: tuple[Level, ...] = ("gen", "reco")
Embedding = Literal["after_detector", "before_detector", "none"]
BranchName = Annotated[str, Field(pattern=r"^[A-Za-z0-9_]+$")]
MAX_GHOSTS, MAX_GHOSTS_IN_REACH = 1_000_000, 20_000


class Thermal(Section):
    subtract: bool = True
    """Subtract JEWEL's thermal momenta and JETSCAPE's holes."""
    max_distance: PositiveFloat = 0.5
    """Largest dR(y, phi) between a particle and a thermal momentum."""


class Collections(Section):
    particles: BranchName = "Particle"
    """Generator particles."""
    tracks: BranchName = "EFlowTrack"
    """Particle-flow tracks."""
    photons: BranchName = "EFlowPhoton"
    """Particle-flow photons."""
    neutral_hadrons: BranchName = "EFlowNeutralHadron"
    """Particle-flow neutral hadrons."""


class Detector(Section):
    executable: str | None = None
    """Path of `DelphesHepMC3`. By default it is looked for on PATH."""
    card: str | None = None
    """Your own Delphes card, in place of the CMS card of the installed Delphes."""
    track_min_pt: NonNegativeFloat = 0.55
    """Tracking threshold of the default card."""
    track_max_eta: PositiveFloat = 2.5
    """Where the tracker ends, for the acceptance correction of track observables."""
    collections: Collections = Collections()
    """Names of the branches in your own Delphes files, or in your own card."""


class Subtraction(Section):
    max_eta: float = Field(default=3.0, gt=0, le=10)
    """Particles and photons beyond this |eta| are removed."""
    tile_size: float = Field(default=0.5, ge=0.05)
    """Side of the tiles whose median gives rho."""
    ghost_area: PositiveFloat = 0.005
    """Area of a ghost's cell."""
    max_distance: float = Field(default=0.3, gt=0, le=20)
    """Largest dR(y, phi) between a particle and a ghost."""
    alpha: float = Field(default=1.0, ge=-5, le=5)
    """Pairs are taken in order of pT^alpha dR^2."""
    flow: bool = True
    """Fit how each event's background varies with phi and eta, and subtract it so."""

    @model_validator(mode="after")
    def _few_enough_ghosts(self) -> Self:
        in_all = 4 * math.pi * self.max_eta / self.ghost_area
        in_reach = math.pi * self.max_distance**2 / self.ghost_area
        if in_all > MAX_GHOSTS or in_reach > MAX_GHOSTS_IN_REACH:
            raise ValueError(
                f"ghost_area {self.ghost_area:g} is too small: the limits are {MAX_GHOSTS:,} "
                f"ghosts in all and {MAX_GHOSTS_IN_REACH:,} within max_distance of a particle"
            )
        return self


class Jets(Section):
    radius: float = Field(default=0.4, gt=0, le=1.5)
    """Anti-kT radius."""
    min_pt: PositiveFloat = 20.0
    """Jets are stored from this raw pT: by default 20, or half of a lower cut than 40."""
    charged_only: bool = False
    """Make jets of charged particles alone, and measure rho with them."""
    surroundings: float = Field(default=1.0, gt=0, le=1.5)
    """Particles are stored out to this distance from the jet axis."""
    match_distance: PositiveFloat = 0.2
    """Largest dR to the matching `gen` or truth jet."""
    isolation_radius: PositiveFloat = 0.4
    """Cone of the photon's isolation."""

    @property
    def reach(self) -> float:
        return max(self.surroundings, self.radius)


class Grooming(Section):
    z_cut: float = Field(default=0.1, ge=0, le=0.5)
    """A splitting is kept if z > z_cut (dR / r0)^beta."""
    beta: float = 0.0
    """Angular exponent."""
    r0: PositiveFloat = 0.4
    """Angular scale."""


class Cuts(Section):
    other_names: ClassVar = {"photon_min_pt": "tag_min_pt", "photon_max_pt": "tag_max_pt"}
    tag_min_pt: NonNegativeFloat = 200.0
    """Lowest pT of the tag; also written `photon_min_pt`. For a Z it is 100, and for dijets 160."""
    tag_max_pt: PositiveFloat | None = None
    """Highest pT of the tag; also written `photon_max_pt`."""
    jet_min_pt: NonNegativeFloat = 100.0
    """Lowest jet pT; at `reco`, after calibration. For a Z and for dijets it is 60."""
    jet_max_pt: PositiveFloat | None = None
    """Highest jet pT."""


class LearningCuts(Cuts):
    tag_max_pt: PositiveFloat | None = 300.0
    """Highest pT of the tag; also written `photon_max_pt`. Other tags have none."""
    jet_min_pt: NonNegativeFloat = 40.0
    """Lowest jet pT; at `reco`, after calibration."""


class WideCuts(LearningCuts):
    tag_min_pt: NonNegativeFloat = 70.0
    """Lowest pT of a photon or Z. By default it is never above the learning set's."""
    tag_max_pt: PositiveFloat | None = None
    """Highest pT of the tag."""
    jet_min_pt: NonNegativeFloat = 40.0
    """Lowest jet pT. By default it is never above the learning set's either."""


class ZBoson(Section):
    min_mass: NonNegativeFloat = 60.0
    """Lowest mass of the pair of leptons."""
    max_mass: PositiveFloat = 120.0
    """Highest mass of the pair."""
    lepton_min_pt: NonNegativeFloat = 20.0
    """Lowest pT of each lepton."""
    lepton_max_eta: PositiveFloat = 2.4
    """Largest |eta| of each lepton."""


class JetCorrection(Section):
    file: str
    """A correctionlib file, which gives a factor on the raw jet pT."""
    name: str | None = None
    """Which of its corrections, or compound corrections, if it has several."""
    inputs: dict[str, int | float | str] = Field(default={})
    """A column of the jets, or a value, for each input whose name does not tell."""


class Selection(Section):
    other_names: ClassVar = {"photon_max_eta": "tag_max_eta"}
    jet_max_eta: PositiveFloat = 2.0
    """Largest jet |eta|."""
    min_delta_phi: float = Field(default=7 * math.pi / 8, ge=0, lt=math.pi)
    """Least angle between tag and jet: 7 pi / 8."""
    tag_max_eta: PositiveFloat | None = None
    """A tighter cut on the tag's |eta|; also written `photon_max_eta`."""
    photon_max_isolation: float | None = None
    """Most pT in the photon's isolation cone, after rho times its area is taken off."""
    learning: LearningCuts = LearningCuts()
    """The set that the LSTM is trained on, and on which all models are compared."""
    wide: WideCuts | None = None
    """The set that all other models are trained on. It is made if there is such a model."""
    classification: Cuts = Cuts()
    """The set that defines the quenching classes, and fills the observables."""

    def for_tag(self, tag: TagName, needs_wide: bool = False, stored_pt: float = 0.0) -> Self:
        """Fill in the cuts that the user left open, for jets that are stored from `stored_pt`."""
        terms = TERMS[tag]
        learning = self.learning.with_defaults(
            tag_min_pt=terms.min_pt, tag_max_pt=terms.learning_max_pt
        )
        classification = self.classification.with_defaults(
            tag_min_pt=terms.min_pt, jet_min_pt=terms.classification_jet_min_pt
        )
        sets: dict[str, Cuts] = {"learning": learning, "classification": classification}
        if self.wide or needs_wide:
            lowest = WideCuts().tag_min_pt if tag in UNQUENCHED_TAGS else math.inf
            sets["wide"] = (self.wide or WideCuts()).with_defaults(
                tag_min_pt=min(lowest, learning.tag_min_pt),
                jet_min_pt=min(max(WideCuts().jet_min_pt, 2 * stored_pt), learning.jet_min_pt),
            )
        for name, cuts in sets.items():
            for what in ("tag", "jet"):
                low, high = getattr(cuts, f"{what}_min_pt"), getattr(cuts, f"{what}_max_pt")
                if high is not None and high <= low:
                    raise ValueError(
                        f"selection.{name}: the {what}'s highest pT, {high:g}, must be above "
                        f"its lowest, {low:g}"
                    )
        return self.changed(**sets)

    @property
    def sets(self) -> dict[str, Cuts]:
        """The cuts of each set. With no model that needs a wide set, that is the learning set."""
        wide = self.wide or self.learning
        return {"learning": self.learning, "classification": self.classification, "wide": wide}

    @property
    def loosest(self) -> Cuts:
        """The cuts that a jet of any set passes."""
        sets = self.sets.values()
        return Cuts(
            tag_min_pt=min(cuts.tag_min_pt for cuts in sets),
            jet_min_pt=min(cuts.jet_min_pt for cuts in sets),
        )


class Calibration(Section):
    reference: Literal["gen", "truth", "none"] = "gen"
    """The jets that `reco` is calibrated to; `none` leaves it raw."""


class Reconstruction(Section):
    """The settings of a `JetProcessor`. Each has the default that it has in a run.

    Attributes:
        levels: Which of `gen` and `reco` to reconstruct.
        subtraction, jets, z, tag, embedding, seed: The settings of these names in `analysis.yaml`.
        collections: The names of the Delphes branches, as in `detector.collections`.
        min_pt: The lowest pT of a signal particle at `gen`, in GeV.
    """

    levels: list[Level] = Field(default=["gen", "reco"])
    collections: Collections = Collections()
    embedding: Embedding = "after_detector"
    min_pt: NonNegativeFloat = 0.55
    subtraction: Subtraction = Subtraction()
    jets: Jets = Jets()
    tag: TagName = "photon"
    z: ZBoson = ZBoson()
    centrality: list[float] = Field(default=[])
    """Events whose own centrality is outside the first and the last of these are left empty."""
    tag_min_pt: NonNegativeFloat = 0.0
    """A softer tag must be isolated. Otherwise it stays in its event, which then has no tag."""
    all_jets: bool = False
    """Store every jet of an event that has no tag."""
    truth: bool = False
    """Store the signal's own jets as `gen`, with no background and no subtraction."""
    track_loss: float = 0.0
    seed: int = 0
    replica: int = 0
