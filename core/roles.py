"""What each sample is to a measurement."""

from dataclasses import dataclass, field
from typing import Self

from .samples import Sample

KINDS = DATA, MOCK, SIMULATION = "Data", "Mock data", "Simulation"
TAG_BINS_PER_UNIT, TAG_BINS = 100, 800  # Of ln pT, from 1 GeV.


@dataclass(frozen=True)
class Roles:
    # Each medium sample, with the vacuum samples of its generator. The first gives central values.
    templates: list[tuple[str, list[str]]]
    references: dict[str, list[str]]  # Each sample that is measured, with its unquenched reference.
    pp_data: list[str]
    variations: dict[str, bool]  # Each says whether it changes the measured sample too.
    background: str  # The name under which the background's own jets are listed.
    background_shares: dict[str, list[float]]  # How much of them to take off, by sample and bin.
    # By sample, the weight of the events in each bin of the photon's or the Z's pT.
    tag_spectra: dict[str, list[float]] = field(default_factory=dict)


@dataclass(frozen=True)
class SampleFacts:
    """What figures and tables must know of a sample."""

    label: int | None
    generator: str | None
    reference: str | None
    kind: str  # One of KINDS.
    is_pp: bool  # It is pp data.

    @classmethod
    def of(cls, sample: Sample, is_mock: bool) -> Self:
        kind = MOCK if is_mock else DATA if sample.data else SIMULATION
        return cls(sample.label, sample.generator, sample.reference, kind, sample.data == "pp")
