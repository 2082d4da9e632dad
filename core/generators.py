"""Settings of the event generators."""

from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, field_validator

from .section import Section

MAX_DISCARDED = 0.05
JewelTag = Literal["photon", "z", "dijet", "none"]
Percent = Annotated[float, Field(ge=0, le=100)]

# One word, or one line: a user's text must not add lines to a parameter file.
Parameters = dict[
    Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9_:]*$")],
    bool | int | float | Annotated[str, Field(pattern=r"^[^\r\n]{1,60}$")],
]


class Generator(Section):
    # Settings that the first release lacked.
    added_later: ClassVar[tuple[str, ...]] = ()

    def as_key(self) -> dict[str, Any]:
        """Return what a job's key and seed are made of.

        A later setting counts only if it is changed, so that stored events stay done.
        """
        fields = type(self).model_fields
        unchanged = {key for key in self.added_later if getattr(self, key) == fields[key].default}
        return self.model_dump(mode="json", exclude=unchanged)


class Jewel(Generator):
    added_later = ("max_discarded", "tag", "wide")

    executable: str
    """Your JEWEL executable, such as `jewel-2.2.0-vac` or `jewel-2.2.0-simple`."""
    events: PositiveInt
    """Events to ask for. JEWEL makes up to three fewer in each job, and discards some."""
    tag: JewelTag = "photon"
    """What the jet recoils against. It picks JEWEL's PROCESS and PTMIN."""
    wide: bool = False
    """Make weighted events over a wide spectrum, as `particles` needs: pT-hat 80 to 400 GeV."""
    medium: bool | None = None
    """Add the medium and recoil parameters. By default, yes unless the label is 0."""
    events_per_job: PositiveInt = 1000
    """Each job has its own seed."""
    parameters: Parameters = Field(default={})
    """JEWEL parameters, on top of the paper's."""
    medium_parameters: Parameters = Field(default={})
    """The same for the medium's parameter file."""
    max_discarded: Annotated[float, Field(gt=0, le=1)] = MAX_DISCARDED
    """Stop if JEWEL discards more than this share of its events. A change remakes no event."""


class Angantyr(Generator):
    added_later = ("centrality",)

    events: PositiveInt
    """Events to make."""
    centrality: list[Percent] | None = None
    """A range in percent, such as `[10, 30]`. By default, events are as dense as the paper's."""
    events_per_job: PositiveInt = 50
    """Each job has its own seed."""
    max_eta: PositiveFloat = 3.0
    """Particles are kept inside this |eta|."""
    min_pt: NonNegativeFloat = 0.55
    """Particles are kept from this pT."""
    parameters: Parameters = Field(default={})
    """Pythia settings, on top of the defaults."""

    @field_validator("centrality")
    @classmethod
    def _rises(cls, edges: list[float] | None) -> list[float] | None:
        if edges is not None and not (len(edges) == 2 and edges[0] < edges[1]):
            raise ValueError("expected a lower and an upper edge, such as [10, 30]")
        return edges
