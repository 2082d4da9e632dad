"""A finished run, for notebooks."""

import functools
import os
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import awkward as ak
import hist
import numpy as np
import pyarrow.compute as pc
import pyarrow.parquet as pq

from ..core.arrays import numbers, with_columns
from ..core.errors import InputError
from ..core.files import read_json
from ..core.histograms import Histograms, read_histograms
from ..core.labels import Conditions, labels_of
from ..core.physics import LEVELS
from ..core.roles import MOCK, SampleFacts
from ..core.settings import Settings
from ..core.spectra import texts
from ..core.tables import from_arrow, read_metadata, stacked
from .provenance import PROVENANCE, read_provenance

if TYPE_CHECKING:
    from ..plots.results import Results


@dataclass(frozen=True)
class Run:
    """The results in a run's output folder, as `open_run` gives them.

    Where a method takes `level`, it is `gen` or `reco`, and by default `reco` if the run has that.
    The default `model` is the run's first.

    Attributes:
        folder: The output folder.
        samples: The names of the samples.
        settings: The run's settings, with the defaults filled in, as in `settings.jets.radius`.
        metrics: All of `metrics.json`.
        provenance: All of `provenance.json`.
    """

    folder: Path
    settings: Settings
    provenance: dict[str, Any]

    @property
    def samples(self) -> list[str]:
        return list(self.settings.samples)

    @functools.cached_property
    def metrics(self) -> dict[str, Any]:
        return read_json(self.file("metrics.json"), "metrics")

    def scores(self, level: str | None = None, model: str | None = None) -> ak.Array:
        """Read the selected jets of all samples, without their particles.

        Returns:
            An awkward array with a row for each jet, and the columns of `scores/`: the jet's `pt`
            in GeV, its `sample` and `weight`, its `score`, its `vacuum_p`, and more.
        """
        return self._scores(level, model, None)

    def jets(
        self,
        level: str | None = None,
        model: str | None = None,
        *,
        sample: str | None = None,
        event: int | None = None,
    ) -> ak.Array:
        """Read the same jets with their lists, which take much more memory.

        Args:
            sample: Read only the jets of this sample.
            event: Read only the jets of the events that have this number in their file.

        Returns:
            The rows of `scores`, with `particles`, `splittings` and the other columns of
            `sequences/`.
        """
        (level, model), wanted = self.choose(level, model), pc.scalar(True)
        for name, value in (("sample", sample), ("event", event)):
            wanted &= pc.scalar(True) if value is None else pc.field(name) == value
        if not len(scores := self._scores(level, model, wanted)):
            return scores
        files = sorted((self.folder / "sequences" / level).glob("*.parquet"))
        parts = [pq.read_table(file, filters=wanted & (pc.field("replica") == 0)) for file in files]
        jets, scores = map(_in_order, (stacked([from_arrow(p) for p in parts if len(p)]), scores))
        further = [name for name in jets.fields if name not in (*scores.fields, "replica")]
        return with_columns(scores, {name: jets[name] for name in further})

    def histograms(self, level: str | None = None, model: str | None = None) -> Histograms:
        """Read the histograms.

        Returns:
            The `hist.Hist` objects by name, such as `z_g`. They hold sums of weights, and have the
            axes `dataset`, `variation`, `quenching` and `value`.
        """
        level, model = self.choose(level, model)
        return read_histograms(self.file(f"histograms/{level}/{model}.json"))

    def fractions(
        self, sample: str, level: str | None = None, model: str | None = None
    ) -> list[dict[str, Any]]:
        """Give a sample's quenched fraction.

        Args:
            sample: The name of a sample that has no label.

        Returns:
            A dict for each bin of centrality, with `value`, `error`, `systematic_error`,
            `model_error` and `lower_bound`. If there is no result, `problem` says why.
        """
        level, model = self.choose(level, model)
        if sample not in (fitted := self.metrics[level][model].get("fractions", {})):
            raise InputError(f"{self.folder}: has no fraction of '{sample}', at {level}")
        return fitted[sample]

    @functools.cached_property
    def all_unfolded(self) -> dict[str, Any]:
        """The samples of `unfolded.json`, which has the covariances and each source's shifts."""
        path = self.folder / "unfolded.json"
        return read_json(path, "unfolded")["samples"] if path.exists() else {}

    def unfolded(self, sample: str, observable: str, centrality_bin: int = 0) -> hist.Hist:
        """Give one distribution of a data sample, unfolded to truth jets.

        Args:
            sample: The name of a sample with the setting `data`.
            observable: `z_g`, `r_g`, `groomed_mass`, `jet_pt`, `x`, `xi`, `profile`, or your own.
            centrality_bin: Which bin, counting from 0.

        Returns:
            A `hist.Hist` of the density per jet, with statistical variances. A bin with no result
            is NaN. The covariance and the systematic errors are in `unfolded.json`.
        """
        entries = self.all_unfolded.get(sample, {}).get(observable, [])
        if not 0 <= centrality_bin < len(entries):
            raise InputError(
                f"{self.folder}: has no unfolded {observable} of '{sample}' in that bin"
            )
        if (entry := entries[centrality_bin])["problem"]:
            raise InputError(f"{observable} of '{sample}' is not unfolded: {entry['problem']}")
        label = labels_of(self.settings.tag, self.settings.observables)[observable]
        names = {"value": label.axis, "second_value": label.second_axis}
        axes = [
            hist.axis.Variable(edges, name=name, label=text, flow=False)
            for edges, (name, text) in zip(entry["edges"], names.items(), strict=False)
        ]
        found = hist.Hist(*axes, storage="weight", label=label.density)
        values, errors = (
            np.array(entry[n], float).reshape(found.axes.size) for n in ("values", "errors")
        )
        found.view().value, found.view().variance = values, errors**2
        return found

    def choose(self, level: str | None, model: str | None) -> tuple[str, str]:
        """Fill in the defaults, and refuse a level or a model that the run does not have."""
        levels = [own for own in LEVELS if own in self.provenance["levels"]]
        for what, asked, there in (
            ("level", level, levels),
            ("model", model, self.settings.models),
        ):
            if asked and asked not in there:
                raise InputError(
                    f"{self.folder}: has no {what} '{asked}'; it has {', '.join(there)}"
                )
        return level or levels[-1], model or self.settings.models[0]

    def for_figures(
        self, level: str, model: str, histograms: Histograms | None = None
    ) -> "Results":
        from ..plots.results import Results

        settings, stored = self.settings, self.metrics.get("samples", {})
        samples = {
            name: SampleFacts.of(sample, is_mock=stored.get(name) == MOCK)
            for name, sample in settings.samples.items()
        }
        return Results(
            metrics=self.metrics,
            histograms=histograms or {},
            unfolded=self.all_unfolded,
            samples=samples,
            background_kind="",
            labels=labels_of(settings.tag, settings.observables),
            own_observables=list(settings.observables),
            conditions=Conditions.of(settings, self.provenance["max_eta"]),
            level=level,
            model=model,
        )

    def _scores(self, level: str | None, model: str | None, wanted: Any) -> ak.Array:
        level, model = self.choose(level, model)
        read_metadata(path := self.file(f"scores/{level}/{model}.parquet"), "scores")
        return from_arrow(pq.read_table(path, filters=wanted))

    def file(self, name: str) -> Path:
        """Return the path of one of the run's files, and refuse one that is not there."""
        if not (path := self.folder / name).is_file():
            raise InputError(f"{path}: no such file; the run stopped at {self.provenance['until']}")
        return path


def open_run(folder: str | os.PathLike[str]) -> Run:
    """Open the results of `jetquench run`. Nothing is read until it is asked for.

    Args:
        folder: The run's output folder.

    Returns:
        The `Run`, which gives its jets as awkward arrays, its histograms as `hist` objects, and
        its fractions and unfolded distributions.
    """
    folder = Path(folder).absolute()
    if not (folder / PROVENANCE).is_file():
        raise InputError(f"{folder}: not the output folder of a finished run")
    provenance = read_provenance(folder)
    return Run(
        folder, Settings.checked(provenance["settings"], str(folder / PROVENANCE)), provenance
    )


def _in_order(jets: ak.Array) -> ak.Array:
    return jets[np.lexsort((numbers(jets.jet), numbers(jets.event_id), texts(jets, "sample")))]
