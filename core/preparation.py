"""Calibrating and grooming stored jets, which a run and a loaded model must do alike."""

from collections.abc import Callable

import awkward as ak
import numpy as np

from .arrays import Array, numbers, with_columns
from .events import centrality_of
from .physics import Grooming
from .schema import check_version

CORRECTION_NAME = "jet_energy_scale"
Correction = Callable[[ak.Array], Array]  # From jets to the factor on the pT of each.


def factor(correction: str, jets: ak.Array) -> Array:
    """Evaluate jetquench's own calibration, which is given as correctionlib JSON."""
    import correctionlib

    evaluator = correctionlib.CorrectionSet.from_string(correction)[CORRECTION_NAME]
    check_version("calibration", evaluator.version, "the calibration")
    columns = {name: numbers(jets[name]) for name in ("pt", "eta", "phi")}
    # Events with no centrality have no background, so the most peripheral bin suits them best.
    columns["centrality"] = np.nan_to_num(centrality_of(jets), nan=100)
    return np.asarray(evaluator.evaluate(*(columns[given.name] for given in evaluator.inputs)))


def calibrated(jets: ak.Array, correction: Correction | None) -> ak.Array:
    """Correct pt and mass, and keep the old pt as `raw_pt`."""
    scale = correction(jets) if correction and len(jets) else 1.0
    return with_columns(jets, {"pt": jets.pt * scale, "mass": jets.mass * scale, "raw_pt": jets.pt})


def passing_steps(steps: ak.Array, grooming: Grooming) -> ak.Array:
    """Keep the splittings that pass soft drop."""
    return steps[steps.z > grooming.z_cut * (steps.delta_r / grooming.r0) ** grooming.beta]


def groomed(jets: ak.Array, grooming: Grooming) -> ak.Array:
    return with_columns(jets, {"sequence": passing_steps(jets.splittings, grooming)})
