"""The particles that a user gives to the public functions."""

import warnings

import awkward as ak

from ..core.lists import Lists
from ..core.schema import THERMAL


def given_particles(particles: ak.Array) -> Lists:
    """Any array is taken as it is, though in one from `read_events` status 3 is not a particle."""
    lists = Lists.from_awkward(particles)
    if "status" in lists.columns and ak.any(lists["status"] == THERMAL):
        warnings.warn(
            "Entries of status 3 are counted as particles. If they are thermal momenta, call "
            "subtract_thermal first.",
            stacklevel=3,
        )
    return lists
