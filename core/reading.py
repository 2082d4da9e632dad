"""Settings that say how a file is to be read."""

from typing import Literal

from pydantic import Field

from .physics import Collections
from .section import Section


class ReadingOptions(Section):
    """A sample and the background each have these."""

    weight: str | None = None
    """Name of the event weight to use, in place of the nominal one."""
    statuses: dict[int, Literal["particle", "thermal", "ignore"]] = Field(default={})
    """What the generator's status codes mean, as in `{6: particle, 7: thermal}`."""
    partons: Literal["keep", "ignore"] | None = None
    """Whether final partons count. By default they do, unless their hadrons are listed too."""
    momenta: Literal["px_py_pz", "pt_eta_phi"] | None = None
    """What the first three columns of a pu14 file hold, where their values leave it open."""

    def reading(self, collections: Collections) -> "Reading":
        options = {name: getattr(self, name) for name in ReadingOptions.model_fields}
        return Reading(**options, collections=collections)


class Reading(ReadingOptions):
    """These are all the settings that a reader takes."""

    collections: Collections = Collections()
