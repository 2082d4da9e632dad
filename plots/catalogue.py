"""The list of figures."""

from collections.abc import Callable
from typing import Literal, NamedTuple

from . import audit, centrality, data, detector, learning, measurement, quenching
from .results import Results
from .style import FigureWriter


class Drawing(NamedTuple):
    """A function that draws one or more figures. It draws none if the run has nothing for it."""

    draw: Callable[[FigureWriter, Results], None]
    section: str  # Where `report.html` shows them.
    for_each: Literal["run", "level", "model"]
    # For a model, the observables that it reads, where "own" stands for the user's. For the run,
    # the name of a file in `histograms/`, or "unfolded".
    # It is drawn again only if these change.
    reads: tuple[str, ...] = ()


# The slowest come first, so that no worker waits long for the last.
DRAWINGS = [
    Drawing(detector.calibration, "calibration", "run", ("response",)),
    Drawing(measurement.unfolded, "unfolded", "run", ("unfolded",)),
    Drawing(quenching.tracks, "tracks", "model", ("xi", "profile")),
    Drawing(data.distributions, "data", "model", ("z_g", "r_g", "x", "jet_pt")),
    Drawing(quenching.imbalance, "imbalance", "model", ("x", "jet_pt")),
    Drawing(quenching.substructure, "substructure", "model", ("z_g", "r_g", "groomed_mass")),
    Drawing(centrality.by_centrality, "centrality", "model", ("z_g", "r_g", "x", "jet_pt")),
    Drawing(quenching.lund_planes, "lund", "model", ("lund", "z_g_jets")),
    Drawing(quenching.output_and_roc, "output", "model", ("score",)),
    Drawing(quenching.own_observables, "own", "model", ("own",)),
    Drawing(data.own_observables, "data", "model", ("own",)),
    Drawing(measurement.fractions, "fractions", "model"),
    Drawing(audit.selection_bias, "bias", "model"),
    Drawing(audit.checks, "audit", "model"),
    Drawing(learning.losses, "loss", "model"),
    Drawing(detector.background, "background", "run", ("background",)),
    Drawing(learning.comparison, "comparison", "level"),
    Drawing(learning.search_history, "search", "level"),
]
