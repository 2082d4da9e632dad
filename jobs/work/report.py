"""Drawing one part of the figures, and writing the page."""

import threading
from pathlib import Path
from typing import Any

from ...core.errors import InputError
from ...core.files import read_json
from ...core.histograms import read_histograms
from ...core.settings import Figures
from ...plots import detector, learning, quenching
from ...plots.report import render
from ...plots.style import Album
from ..tasks import Output

OF_A_MODEL = {
    "output": quenching.output_and_roc,
    "substructure": quenching.substructure,
    "imbalance": quenching.imbalance,
    "tracks": quenching.tracks,
    "lund": quenching.lund_planes,
}
# Matplotlib's style is global, and a user's workers may have threads.
_ONE_AT_A_TIME = threading.Lock()


def figures(
    output: Output, part: str, metrics: Path, labels: dict[str, int | None], style: Figures,
    level: str = "", model: str = "", histograms: Path | None = None,
    names: list[str] | None = None, own: dict[str, str] | None = None,
) -> list[dict[str, str]]:  # fmt: skip
    found = read_json(metrics, "metrics")
    stored = read_histograms(histograms) if histograms else {}
    stored = stored if names is None else {name: stored[name] for name in names}
    folder = output.folder.joinpath("figures", *([level, model] if model else []))
    album = Album(folder, style, ", ".join(filter(None, [model, level])))
    with _ONE_AT_A_TIME:
        if part == "background":
            detector.background(album, stored["background"])
        elif part == "calibration":
            for draw in (detector.energy_scale, detector.resolution):
                draw(album, stored, found[part]["samples"], labels, found[part]["reference"])
        elif part == "comparison":
            learning.comparison(album, level, found[level])
        elif part == "search":
            learning.search_history(album, level, found[part][level])
        elif part == "loss":
            learning.losses(album, found[level][model])
        else:
            results = quenching.Results(
                stored, found[level][model], labels, found["cutflow"][level]
            )
            if part in OF_A_MODEL:
                OF_A_MODEL[part](album, results)
            for name, label in (own or {}).items():
                try:
                    quenching.own_observable(album, results, name, label)
                except ValueError as error:  # Matplotlib could not parse the label's math.
                    raise InputError(f"observables.{name}.label: {str(error).strip()}") from None
    return album.entries


def page(output: Output, metrics: Path, **content: Any) -> None:
    output.path("report.html").write_text(
        render(read_json(metrics, "metrics"), **content), "utf-8", "replace"
    )
