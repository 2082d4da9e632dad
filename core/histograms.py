"""Sets of histograms on disk: UHI JSON, which holds any, and ROOT."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path

import hist
import numpy as np
import uhi.io.json

from .arrays import Array
from .files import digest, path_name, with_folder
from .schema import VERSIONS, check_version

Histograms = dict[str, hist.Hist]
VERSION_KEY = "jetquench_format_version"


def write_histograms(stem: Path, histograms: Mapping[str, hist.Hist], root: bool = True) -> None:
    """Write `stem`.json and, with `root`, `stem`.root."""
    # The JSON maps names to histograms and holds nothing else, so each carries the version.
    for histogram in histograms.values():
        setattr(histogram, VERSION_KEY, VERSIONS["histograms"])
    with_folder(stem).with_suffix(".json").write_text(
        json.dumps(histograms, default=_for_json, allow_nan=False)
    )
    if root:
        import uproot

        with stem.with_suffix(".root").open("w+b") as stream, uproot.recreate(stream) as file:
            file[VERSION_KEY] = str(VERSIONS["histograms"])
            file.update(dict(part for name, h in histograms.items() for part in _for_root(name, h)))


def read_histograms(path: str | Path) -> Histograms:
    """Read stored histograms.

    Args:
        path: A JSON file in a run's `histograms/`.

    Returns:
        The `hist.Hist` objects by name.
    """
    stored = json.loads(Path(path).read_bytes(), object_hook=uhi.io.json.object_hook)
    for histogram in stored.values():
        check_version("histograms", histogram["metadata"][VERSION_KEY], path)
    return {name: hist.Hist(histogram) for name, histogram in stored.items()}


def content_digest(histogram: hist.Hist) -> str:
    edges = [list(axis) for axis in histogram.axes]
    return digest([edges, histogram.view(flow=True).tobytes().hex()])


def _for_json(value: object) -> object:
    """The variance of a mean of fewer than two entries is NaN, which JSON cannot hold."""
    return uhi.io.json.default(np.nan_to_num(value) if isinstance(value, np.ndarray) else value)


def _for_root(name: str, histogram: hist.Hist) -> Iterator[tuple[str, hist.Hist]]:
    """ROOT has three axes at most, so each category becomes a folder.

    Each bin of centrality becomes a histogram of its own, beside their sum.
    """
    first = histogram.axes[0]
    if isinstance(first, hist.axis.StrCategory):
        for index, category in enumerate(first):
            folder = path_name(category).replace(";", "%3B")
            yield from _for_root(f"{name}/{folder}", histogram[{0: index}])
    elif first.name == "centrality" and histogram.ndim > 1:
        yield from _for_root(name, histogram[{0: sum}])
        for index, (low, high) in enumerate(first):
            yield from _for_root(f"{name}_{low:g}-{high:g}", histogram[{0: index}])
    elif histogram.storage_type is hist.storage.WeightedMean:
        means = hist.Hist(first, storage=hist.storage.Weight())
        view = means.view(flow=True)
        view.value, view.variance = histogram.values(flow=True), mean_errors(histogram, True) ** 2
        yield name, means
    else:
        yield name, histogram


def mean_errors(profile: hist.Hist, flow: bool = False) -> Array:
    """Return the error of each bin's mean, or 0 where a bin has fewer than two entries."""
    with np.errstate(all="ignore"):
        # hist's own `variances` divides by the sum of the weights, which suits weights of 1 alone.
        spread = profile.view(flow=flow).variance
        return np.nan_to_num(np.sqrt(spread / profile.counts(flow=flow)), posinf=0)
