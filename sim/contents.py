"""What is known of a file once it has been read to its end."""

from typing import TypedDict

from ..core.physics import Level


class Contents(TypedDict):
    format: str
    events: int
    particles: int
    thermal: int
    candidates: int  # What the detector reconstructed.
    sum_pt: float  # Of the final particles, in GeV.
    levels: list[Level]  # Those that the file itself has.
    has_passed_detector: bool
    shows_recoils: bool
    has_particles: bool  # Of the generator's or of the detector's.
    columns: list[str]  # The events' own.
    is_unweighted: bool  # Every weight is 1.
    mean_weight: float  # Of their sizes.
    lightest_weight: float
    soft_density: float  # The soft pT per event and unit area, in GeV.
    holds_background: bool
    centrality: list[float]  # The lowest and the highest, or nothing if no event has one.
    max_eta: dict[str, float]  # Where the particles of each level end, and where the `tracks` do.
    covers_all_phi: bool
    fingerprint: str  # A hash of its events, whatever the format and the compression.
    notes: list[str]  # What the user should know of how it was read.
