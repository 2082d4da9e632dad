"""The audit's repeats of the analysis. Each is the same stages, with something changed."""

import dataclasses
from collections.abc import Callable
from typing import NamedTuple

from ...core.schema import VACUUM
from .analysis import Analysis
from .calibrate import correction
from .fitting import own_networks
from .input_checks import checked_inputs
from .networks import fit_networks
from .reconstruct import reconstruct
from .score import Scores, score
from .search import search
from .select import Departure, select
from .simulate import background_library, choose_detector

INPUTS = (checked_inputs, choose_detector, own_networks, search)


class Check(NamedTuple):
    repeat: Callable[[Analysis, str], Scores]  # It is given its folder, and may return nothing.
    needs: str = ""  # What is said where it does not apply.


def other_level(analysis: Analysis, folder: str) -> Scores:
    fitted = analysis.result(fit_networks)
    if len(fitted) < 2:
        return {}
    variant = analysis.variant(folder, [select])
    variant.give(fit_networks, dict(zip(fitted, reversed(fitted.values()), strict=True)))
    return score(variant)


def null_test(analysis: Analysis, folder: str) -> Scores:
    samples, chunks = analysis.settings.samples, analysis.result(reconstruct)
    variant = analysis.variant(folder, [*INPUTS, correction])
    variant.give(reconstruct, [c for c in chunks if samples[c.sample].label == VACUUM])
    variant.give(select, select(variant, Departure(label_by_lot=True)))
    return score(variant)


def other_background(analysis: Analysis, folder: str) -> Scores:
    if not analysis.result(background_library):
        return {}
    frozen = [*INPUTS, background_library, correction, fit_networks]
    variant = analysis.variant(folder, frozen, replicas=1)
    variant = dataclasses.replace(variant, first_draw=analysis.settings.replica_count)
    return score(variant, boundaries=analysis.result(score))


def no_thermal(analysis: Analysis, folder: str) -> Scores:
    thermal, sources = analysis.settings.thermal, analysis.result(checked_inputs)
    if not (thermal.subtract and any(source.contents["thermal"] for source in sources)):
        return {}
    return score(analysis.variant(folder, INPUTS, thermal=thermal.changed(subtract=False)))


def inside_only(analysis: Analysis, folder: str) -> Scores:
    particles = analysis.settings.particles
    if "particles" not in analysis.settings.models or particles.inside_only:
        return {}
    particles = particles.changed(inside_only=True)
    return score(analysis.variant(folder, [select], models=["particles"], particles=particles))


CHECKS = {
    "other_level": Check(other_level),
    "null_test": Check(null_test),
    "other_background": Check(other_background, "there is no background"),
    "no_thermal": Check(no_thermal, "no thermal momenta are subtracted in this run"),
    "inside_only": Check(inside_only, "it needs the particles model, with the jet's surroundings"),
}
