"""Settings that say how a file is to be read."""

from typing import Literal

from pydantic import Field

from .layouts import Cut, Layout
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
    layout: Layout | None = None
    """For an ntuple: `hiforest`, `alice`, or a map of trees and branches. See ntuples.md."""
    keep: list[str] = Field(default=[])
    """An ntuple's branches, with one number for each event, to pass on to the jets and scores."""
    cuts: dict[str, Cut | None] = Field(default={})
    """An ntuple's event cuts, as in `{trigger: HLT_Photon40_v1, vz: [-15, 15]}`."""

    def reading(self, collections: Collections) -> "Reading":
        options = {name: getattr(self, name) for name in ReadingOptions.model_fields}
        return Reading(**options, collections=collections)


class Reading(ReadingOptions):
    """These are all the settings that a reader takes."""

    collections: Collections = Collections()
