"""Systematic variations, at reco, with the networks and class boundaries frozen."""

from ...core.schema import NOMINAL
from .acceptance import covered_eta
from .analysis import Analysis
from .calibrate import correction
from .networks import fit_networks
from .reconstruct import Chunk, reconstruct
from .score import score
from .select import NOMINAL_SELECTION, Departure, select
from .simulate import background_library, choose_detector, simulate

EVENTS = (choose_detector, background_library, simulate, covered_eta)
SUBTRACTION = "subtraction_"


def changes_data(variation: str) -> bool:
    """The subtraction is a choice, which data shares. The rest is what simulation may get wrong."""
    return variation.startswith(SUBTRACTION)


def variations(analysis: Analysis) -> dict[str, Analysis]:
    """Return each variation, the nominal one first, with its jets selected and scored."""
    settings, nominal = analysis.settings, analysis.result(score)
    sizes, varied = settings.systematics, {NOMINAL: analysis}
    if "reco" not in nominal:
        return varied

    def start(name: str, *frozen: object, **changes: object) -> Analysis:
        kept = [fit_networks, *frozen]
        varied[name] = analysis.variant(f"variations/{name}", kept, replicas=1, **changes)  # type: ignore[arg-type]
        return varied[name]

    def finish(
        variant: Analysis, chunks: list[Chunk], departure: Departure = NOMINAL_SELECTION
    ) -> None:
        variant.give(reconstruct, [c for c in chunks if c.level == "reco" and c.replica == 0])
        variant.give(select, select(variant, departure))
        variant.give(score, score(variant, boundaries=nominal))

    scalings = {
        "energy_scale_up": Departure(shift=sizes.energy_scale),
        "energy_scale_down": Departure(shift=-sizes.energy_scale),
        "energy_resolution": Departure(smear=sizes.energy_resolution),
    }
    for name, departure in scalings.items():
        if departure.shift or departure.smear:
            finish(start(name, *EVENTS, correction), analysis.result(reconstruct), departure)
    if sizes.tracking:
        variant = start("tracking", *EVENTS, correction)
        finish(variant, reconstruct(variant, track_loss=sizes.tracking))
    for name, changes in sizes.subtraction.items():
        # Another subtraction has another energy scale, so its calibration is derived again.
        subtraction = type(settings.subtraction).checked(dict(settings.subtraction) | changes)
        variant = start(SUBTRACTION + name, *EVENTS[:-1], subtraction=subtraction)
        finish(variant, reconstruct(variant))
    if sizes.background:
        variant = start("background", correction, background=sizes.background)
        finish(variant, reconstruct(variant))
    return varied
