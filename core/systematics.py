"""From the shifts that variations cause to systematic errors."""

from collections.abc import Mapping
from typing import Any

import numpy as np


def by_source(shifts: Mapping[str, Any]) -> dict[str, Any]:
    """Give each source the larger of its shifts up and down. A shift may be an array."""
    errors: dict[str, Any] = {}
    for name, shift in shifts.items():
        source = name.removesuffix("_up").removesuffix("_down")
        errors[source] = np.maximum(errors.get(source, 0), np.abs(np.array(shift, float)))
    return errors


def in_quadrature(shifts: Mapping[str, Any]) -> Any:
    return np.sqrt(sum(error**2 for error in by_source(shifts).values()))
