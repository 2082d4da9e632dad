"""Settings of the event generators."""

from typing import Annotated

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from .section import Section

# One word, or one line: a user's text must not add lines to a parameter file.
Parameters = dict[
    Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9_:]*$")],
    bool | int | float | Annotated[str, Field(pattern=r"^[^\r\n]{1,60}$")],
]


class Jewel(Section):
    executable: str
    """Your JEWEL executable, such as `jewel-2.2.0-vac` or `jewel-2.2.0-simple`."""
    events: PositiveInt
    """Events to ask for. JEWEL discards some."""
    medium: bool | None = None
    """Add the medium and recoil parameters. By default, yes unless the label is 0."""
    events_per_job: PositiveInt = 1000
    """Each job has its own seed."""
    parameters: Parameters = Field(default={})
    """JEWEL parameters, on top of the paper's."""
    medium_parameters: Parameters = Field(default={})
    """The same for the medium's parameter file."""


class Angantyr(Section):
    events: PositiveInt
    """Events to make."""
    events_per_job: PositiveInt = 50
    """Each job has its own seed."""
    max_eta: PositiveFloat = 3.0
    """Particles are kept inside this |eta|."""
    min_pt: NonNegativeFloat = 0.55
    """Particles are kept from this pT."""
    parameters: Parameters = Field(default={})
    """Pythia settings, on top of the defaults."""
