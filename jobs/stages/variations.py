"""Systematic variations, at reco, with the calibration, networks and class boundaries frozen."""

from ...core.schema import NOMINAL
from .acceptance import covered_eta
from .analysis import Analysis
from .calibrate import correction
from .networks import fit_networks
from .reconstruct import reconstruct
from .score import score
from .select import Departure, select
from .simulate import background_library, choose_detector, simulate

FROZEN = (choose_detector, background_library, simulate, covered_eta, correction, fit_networks)


def variations(analysis: Analysis) -> dict[str, Analysis]:
    """Return each variation, the nominal one first, with its jets selected and scored."""
    sizes, nominal = analysis.settings.systematics, analysis.result(score)
    asked = {
        "energy_scale_up": (sizes.energy_scale, Departure(shift=sizes.energy_scale)),
        "energy_scale_down": (sizes.energy_scale, Departure(shift=-sizes.energy_scale)),
        "energy_resolution": (sizes.energy_resolution, Departure(smear=sizes.energy_resolution)),
        "tracking": (sizes.tracking, Departure()),
    }
    varied = {NOMINAL: analysis}
    for name, (size, departure) in asked.items():
        if not size or "reco" not in nominal:
            continue
        varied[name] = variant = analysis.variant(f"variations/{name}", FROZEN, replicas=1)
        chunks = analysis.result(reconstruct)
        if name == "tracking":
            chunks = reconstruct(variant, track_loss=size)
        variant.give(reconstruct, [c for c in chunks if c.level == "reco" and c.replica == 0])
        variant.give(select, select(variant, departure))
        variant.give(score, score(variant, boundaries=nominal))
    return varied
