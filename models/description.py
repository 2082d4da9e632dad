"""Setting a model's ranges and its vacuum reference, from its jets' out-of-sample scores."""

from collections.abc import Collection
from typing import Any

import awkward as ak
import numpy as np

from ..core.arrays import numbers
from ..core.learning import training_flag
from ..core.schema import VACUUM
from ..core.spectra import physical, texts
from .results import is_meant_for
from .scoring import quantile_maps
from .support import inside, inside_spectrum, ranges_of
from .vacuum import VacuumReference


def describe(jets: ak.Array, model: str, folds: int, pp_data: Collection[str]) -> dict[str, Any]:
    """Return the fields of `ModelMetadata` that follow from the scores."""
    trained_on = jets[jets[training_flag(model)] & ~ak.is_none(jets.label)]
    ranges = ranges_of(trained_on) if model == "lstm" else inside_spectrum(trained_on)
    found = {"training_range": ranges, "quenching": quantile_maps(jets, folds)}
    jets = jets[inside(jets, ranges) & is_meant_for(jets, model)]
    samples = texts(jets, "sample")
    # Simulated vacuum serves where there is no pp data, or too little.
    for chosen in (np.isin(samples, list(pp_data)), numbers(jets.label) == VACUUM):
        own = jets[chosen]
        columns = (numbers(own[name]) for name in ("score", "pt", "rho"))
        if vacuum := VacuumReference.of(*columns, physical(own)):  # type: ignore[call-arg]
            names = np.unique(samples[chosen]).tolist()
            return found | {
                "vacuum": vacuum,
                "vacuum_samples": names,
                "vacuum_range": ranges_of(own),
            }
    return found
