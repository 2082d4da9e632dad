"""Settings that map an ntuple's trees and branches onto events, and cuts on its branches.

Whatever is left unset here is taken from the preset, if there is one.
"""

from typing import Any, Literal, Self

from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from .section import Section

Preset = Literal["hiforest", "alice"]
CandidateType = Literal["charged", "electron", "muon", "photon", "neutral_hadron", "ignore"]


class Cut(Section):
    """A condition on a branch. With no condition given, the branch must not be zero."""

    branch: list[str] = Field(default=[])
    """By default, the cut's name. With several, or with a `*`, it is enough that one passes."""
    min: float | None = None
    """The lowest value that passes."""
    max: float | None = None
    """The highest value that passes."""
    equals: int | None = None
    """The one value that passes."""
    bits: PositiveInt | None = None
    """A mask, of which at least one bit must be set."""

    @model_validator(mode="before")
    @classmethod
    def _from_short_form(cls, given: Any) -> Any:
        """Text names a branch, a number is the value that passes, and two numbers are a range."""
        if isinstance(given, int | float):
            return {"equals": given}
        if isinstance(given, str):
            return {"branch": given}
        if not isinstance(given, list | tuple):
            return given
        if given and all(isinstance(item, str) for item in given):
            return {"branch": given}
        if len(given) != 2:
            raise ValueError("a range is two numbers, as in [-15, 15]")
        return {"min": given[0], "max": given[1]}

    @model_validator(mode="after")
    def _can_pass(self) -> Self:
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError("min is above max, so nothing could pass")
        if self.bits is not None and self.bits >= 1 << 64:
            raise ValueError("a mask has at most 64 bits")
        return self


class EventBranches(Section):
    """These branches hold one number for each event."""

    tree: str | None = None
    """The tree with a row for each event. By default, it is the candidates' tree."""
    number: str | None = None
    """The event's number. By default, events are counted from 0."""
    weight: str | None = None
    """The event's weight. By default, it is 1."""
    centrality: str | None = None
    """The centrality, in percent. A negative value means that it is unknown."""
    centrality_step: PositiveFloat | None = None
    """If that branch counts bins, their width in percent. Each event gets its bin's centre."""


class ListBranches(Section):
    """These branches hold a list of momenta for each event, or a row for each momentum."""

    tree: str | None = None
    """The tree, with its folder. It may be left out if only one tree has these branches."""
    group_by: list[str] = Field(default=[])
    """For a tree with a row for each track: the branches that together tell its event."""
    pt: str | None = None
    """Give `pt`, `eta` and `phi`, or else `px`, `py` and `pz`."""
    eta: str | None = None
    phi: str | None = None
    px: str | None = None
    py: str | None = None
    pz: str | None = None
    cuts: dict[str, Cut] = Field(default={})
    """Only the entries that pass these are read, as in `{trkChi2: {max: 4}}`."""

    @model_validator(mode="after")
    def _has_one_kind_of_momenta(self) -> Self:
        if (self.pt or self.eta or self.phi) and self.is_cartesian:
            raise ValueError("give pt, eta and phi, or px, py and pz, but not both")
        return self

    @property
    def is_cartesian(self) -> bool:
        return bool(self.px or self.py or self.pz)

    @property
    def momenta(self) -> dict[str, str | None]:
        names = ("px", "py", "pz") if self.is_cartesian else ("pt", "eta", "phi")
        return {name: getattr(self, name) for name in names}


class IdentifiedBranches(ListBranches):
    """These are the photons, electrons or muons that the experiment has identified."""

    charge: str | None = None
    """The electric charge, which gives a lepton's PDG code its sign."""


class CandidateBranches(IdentifiedBranches):
    """These are what the detector reconstructed."""

    type: str | None = None
    """A branch of the experiment's own type codes, which `types` explains."""
    types: dict[int, CandidateType] = Field(default={})
    """What each code means: charged, electron, muon, photon, neutral_hadron or ignore."""
    pdg_id: str | None = None
    """A branch of PDG codes, in place of `type`."""
    all_are: CandidateType | None = None
    """The type of them all, in place of `type`. With none of the three, all are charged."""

    @model_validator(mode="after")
    def _has_one_source_of_types(self) -> Self:
        if sum(map(bool, (self.type, self.pdg_id, self.all_are))) > 1:
            raise ValueError("give only one of type, pdg_id and all_are")
        return self


class ParticleBranches(ListBranches):
    """These are the generator's particles, in an experiment's own simulation."""

    pdg_id: str | None = None
    """The PDG code. Without it, all are taken as charged pions."""
    mass: str | None = None
    """Without it, the mass follows from the PDG code."""
    status: str | None = None
    """If it is given, only the particles of status 1 are read."""


class Layout(Section):
    """Where an ntuple keeps its events. A preset's name alone stands for `{preset: NAME}`."""

    preset: Preset | None = None
    """The known layout to start from. The other keys change parts of it."""
    unit: Literal["GeV", "MeV"] = "GeV"
    """Of the momenta and masses."""
    events: EventBranches | None = None
    candidates: CandidateBranches | None = None
    more_candidates: list[CandidateBranches] = Field(default=[])
    """Further collections, such as calorimeter clusters beside tracks."""
    particles: ParticleBranches | None = None
    identified: dict[Literal["photon", "electron", "muon"], IdentifiedBranches] = Field(default={})
    """The experiment's own `photon`, `electron` or `muon` collections."""
    without: list[Literal["particles", "weight", "centrality"]] = Field(default=[])
    """The parts of the preset to leave unread: `particles`, `weight` or `centrality`."""

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, given: Any) -> Any:
        return {"preset": given} if isinstance(given, str) else given
