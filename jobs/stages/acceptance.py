"""The range of eta that the events really cover, which may be less than the settings allow."""

from ...core.errors import InputError
from .analysis import Analysis
from .detect import Detected
from .simulate import background_library, choose_detector, simulate


def covered_eta(analysis: Analysis) -> dict[str, float]:
    """Return, by sample, the |eta| out to which particles are used."""
    settings, files = analysis.settings, analysis.result(simulate)
    library = analysis.result(background_library)
    levels: list[str] = [*analysis.result(choose_detector).levels]
    if settings.jets.charged_only and "reco" in levels:
        levels.append("tracks")

    def edge(own: list[Detected]) -> float:
        return min(
            (f.max_eta[level] for f in own for level in levels if level in f.max_eta), default=99
        )

    # The classes are treated alike, so that a network cannot read the label from an edge.
    labelled = [f for f in files if settings.samples[str(f.source.sample)].label is not None]
    shared = min(settings.subtraction.max_eta, edge(labelled))
    if library:
        shared = min(shared, *(library.max_eta.get(level, shared) for level in levels))
    covered = {}
    for sample in settings.samples:
        covered[sample] = min(shared, edge([f for f in files if f.source.sample == sample]))
        if covered[sample] <= settings.jets.radius:
            raise InputError(
                f"Sample '{sample}' or its background covers only |eta| < {covered[sample]:g} on "
                f"both sides, which leaves no room for a jet of radius {settings.jets.radius:g}"
            )
    for value in sorted(set(covered.values()) - {settings.subtraction.max_eta}):
        names = ", ".join(f"'{name}'" for name in covered if covered[name] == value)
        analysis.runner.note(
            f"the events of {names}, or their background, end at |eta| = {value:g}, so rho is "
            f"measured inside that, and jets within {settings.jet_max_eta(value):g}"
        )
    return covered
