"""Refusing inputs that would give wrong physics."""

from collections.abc import Sequence

from ...core.errors import InputError
from ...core.schema import MAX_SIGNAL_RHO
from .analysis import Analysis
from .inputs import read_inputs
from .source import Source

MAX_WEIGHT_RATIO = 100  # Between a file with no weights and one with them.


def checked_inputs(analysis: Analysis) -> list[Source]:
    sources, samples = analysis.result(read_inputs), analysis.settings.samples
    for source in sources:
        if source.contents["holds_background"] and not source.contents["covers_all_phi"]:
            raise InputError(f"{source.path}: its background does not cover all of phi, as it must")
        if source.sample is None:
            _check_background(source)
        else:
            _check_recoils(source, analysis)
            _check_embedding(source, source.sample, analysis)
    _check_centrality(sources, analysis)
    labels = {n: (s.label, s.generator) for n, s in samples.items() if s.label is not None}
    # One generator's samples of a class are pooled, so their weights must be in one unit too.
    pools: dict[object, list[Source]] = {}
    for source in sources:
        pools.setdefault(labels.get(source.sample or "", source.role), []).append(source)
    for pool in pools.values():
        _check_weights(pool)
    _check_same_background([source for source in sources if source.sample in labels], analysis)
    return sources


def _check_background(source: Source) -> None:
    contents = source.contents
    # A file that gives each event's centrality may well be peripheral.
    if contents["soft_density"] < MAX_SIGNAL_RHO / 2 and not contents["centrality"]:
        raise InputError(
            f"{source.path}: has {contents['soft_density']:.1f} GeV of soft pT per unit area, as "
            "pp events do, so it is no heavy-ion background"
        )
    if contents["lightest_weight"] < 0 or contents["mean_weight"] == 0:
        raise InputError(
            f"{source.path}: background events are drawn by their weights, which must be positive. "
            "background.weight names another"
        )


def _check_recoils(source: Source, analysis: Analysis) -> None:
    if not analysis.settings.thermal.subtract:
        return
    shows_recoils, thermal = source.contents["shows_recoils"], source.contents["thermal"]
    advice = "To use the events unsubtracted, set thermal.subtract: false"
    if source.has_passed_detector and (shows_recoils or thermal):
        raise InputError(
            f"{source.path}: went through Delphes with its thermal momenta not subtracted. "
            f"Give the generator's file instead. {advice}"
        )
    if shows_recoils and not thermal:
        raise InputError(
            f"{source.path}: has JEWEL's recoils but not their thermal momenta. "
            f"Generate it with WRITESCATCEN T. {advice}"
        )


def _check_embedding(source: Source, sample: str, analysis: Analysis) -> None:
    embedding = analysis.settings.embedding_of(sample)
    if source.contents["holds_background"] and analysis.settings.samples[sample].data == "pp":
        raise InputError(
            f"{source.path}: its events have a centrality or a heavy-ion background, "
            f"but {source.role} is declared as data: pp"
        )
    if source.contents["holds_background"] and embedding != "none":
        raise InputError(
            f"{source.path}: its events already hold a heavy-ion background; "
            f"set data: AA for {source.role}, or embedding: none if it is simulated"
        )
    if source.has_passed_detector and embedding == "before_detector":
        raise InputError(
            f"{source.path}: has passed Delphes, so it cannot be embedded before_detector"
        )


def _check_centrality(sources: Sequence[Source], analysis: Analysis) -> None:
    if not (edges := analysis.settings.centrality):
        return
    by_role: dict[str, list[float]] = {}
    for source in sources:
        by_role.setdefault(source.role, []).extend(source.contents["centrality"])
        if (source.sample is None or source.contents["holds_background"]) and not source.contents[
            "centrality"
        ]:
            raise InputError(
                f"{source.path}: has no centrality, which the setting `centrality` needs"
            )
    for role, ends in by_role.items():
        if ends and (max(ends) < edges[0] or min(ends) >= edges[-1]):
            raise InputError(
                f"The centrality of {role} is {min(ends):g}-{max(ends):g}%, which is outside the "
                f"bins, {edges[0]:g}-{edges[-1]:g}%"
            )


def _check_weights(pool: Sequence[Source]) -> None:
    """A file with no weights counts as if each were 1, which may drown the others, or vanish."""
    plain = [s for s in pool if s.contents["is_unweighted"] and s.normalisation == 1]
    for source in pool if plain else ():
        typical = source.contents["mean_weight"] * source.normalisation
        if not 1 / MAX_WEIGHT_RATIO < typical < MAX_WEIGHT_RATIO:
            raise InputError(
                f"{plain[0].path}: has no weights, beside weights of about {typical:.1g} in "
                f"{source.path}. Put the files in `slices`, each with its `normalisation`"
            )


def _check_same_background(labelled: Sequence[Source], analysis: Analysis) -> None:
    """A network would otherwise read the label from the background."""
    settings, with_one, with_none = analysis.settings, [], []
    for source in labelled:
        is_embedded = settings.embedding_of(str(source.sample)) != "none"
        if is_embedded or source.contents["holds_background"]:
            with_one.append(source)
        else:
            with_none.append(source)
    if with_one and with_none:
        raise InputError(
            f"{with_none[0].path}: has no heavy-ion background, while {with_one[0].role} has one. "
            f"Name a background for {with_none[0].role}, and set embedding: none only for samples "
            "that hold their own"
        )
