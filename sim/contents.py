"""What is known of a file once it has been read to its end."""

from typing import TypedDict

from ..core.physics import Level


class Contents(TypedDict):
    format: str
    events: int
    particles: int
    thermal: int
    sum_pt: float  # Of the final particles, in GeV.
    levels: list[Level]  # Those that the file itself has.
    has_passed_detector: bool
    shows_recoils: bool
    weighted: bool
    holds_background: bool
    fingerprint: str  # A hash of its events, whatever the format and the compression.
    notes: list[str]  # What the user should know of how it was read.
