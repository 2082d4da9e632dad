"""The jets that a background makes by itself, which count among inclusive jets.

Embedded samples drop them by matching to their signal. Samples that hold their own background
cannot, so the background's events are analysed alone, and their jets are taken off the histograms.
"""

from dataclasses import replace

from ...core.errors import InputError
from ...core.physics import JetCorrection
from ...core.settings import Sample, Settings
from .analysis import Analysis
from .calibrate import correction
from .input_checks import checked_inputs
from .networks import fit_networks
from .score import score
from .select import select
from .simulate import background_files, background_library, choose_detector, simulate

BACKGROUND = "(background)"


def samples_with_own_background(analysis: Analysis) -> list[str]:
    sources = analysis.result(checked_inputs)
    return sorted({s.sample for s in sources if s.sample and s.contents["holds_background"]})


def shared_corrections(settings: Settings, samples: list[str]) -> JetCorrection | None:
    own, *others = (settings.samples[name].corrections for name in samples)
    if any(other != own for other in others):
        raise InputError(
            f"Samples {', '.join(samples)} have different corrections, but one estimate of the "
            "background's jets is taken off them all. Analyse them in separate runs"
        )
    return own


def background_jets(analysis: Analysis) -> Analysis | None:
    """Return the analysis of the background as a sample, if some sample needs it."""
    needing = samples_with_own_background(analysis)
    if analysis.settings.tag != "none" or not needing:
        return None
    if not (files := analysis.result(background_files)):
        analysis.runner.note(
            f"no background is named, so its jets are not taken off those of {', '.join(needing)}"
        )
        return None
    own = shared_corrections(analysis.settings, needing)
    sample = Sample(files=[BACKGROUND], embedding="none", corrections=own)
    frozen = [checked_inputs, choose_detector, background_library, correction, fit_networks]
    variant = analysis.variant("background_jets", frozen, samples={BACKGROUND: sample})
    variant.give(simulate, [replace(f, source=replace(f.source, sample=BACKGROUND)) for f in files])
    variant.give(score, score(variant, boundaries=analysis.result(score)))
    return variant


def background_shares(analysis: Analysis) -> dict[str, dict[str, list[float]]]:
    """Return how much of the background's histograms to take off, by level, sample and bin."""
    shares: dict[str, dict[str, list[float]]] = {}
    variant = analysis.result(background_jets)
    for level, sequences in variant.result(select).items() if variant else ():
        theirs, ours = (
            sequences.event_weights[BACKGROUND],
            analysis.result(select)[level].event_weights,
        )
        shares[level] = {
            sample: [
                own / other if other else 0.0
                for own, other in zip(ours[sample], theirs, strict=True)
            ]
            for sample in samples_with_own_background(analysis)
            if sample in ours
        }
    return shares
