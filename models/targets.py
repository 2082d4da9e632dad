"""What a network can estimate beside the score. To add one, write a function and list it here."""

from collections.abc import Callable

import awkward as ak

from ..core.arrays import Array, numbers
from ..core.spectra import tag_pt

Target = Callable[[ak.Array], Array]  # From the jets' columns to each one's true value, or NaN.
QUANTILES = (0.16, 0.84)  # The ends of the interval.


def energy_loss(jets: ak.Array) -> Array:
    return tag_pt(jets) - numbers(jets.pt)


TARGETS: dict[str, Target] = {"energy_loss": energy_loss}


def columns_of(targets: list[str]) -> list[str]:
    return [f"{name}{part}" for name in targets for part in ("", "_low", "_high")]
