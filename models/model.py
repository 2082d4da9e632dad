"""A stored model, for scoring jets in memory."""

import functools
import os
from dataclasses import dataclass
from pathlib import Path

import awkward as ak
import numpy as np

from ..core.arrays import nullable, numbers, records, with_columns
from ..core.errors import InputError
from ..core.learning import BUILT_IN, Hyperparameters, Lstm, OneCycle, Particles, weight_file
from ..core.physics import Grooming
from ..core.plugins import Plugin, running
from ..core.preparation import calibrated, factor, groomed
from .data import INPUTS, JetDataset
from .ensemble import Ensemble
from .metadata import ModelMetadata
from .results import raw_results, result_columns
from .targets import columns_of


@dataclass(frozen=True)
class Model:
    """A trained model, as `load_model` gives it. Call it with jets to score them."""

    metadata: ModelMetadata
    ensemble: Ensemble
    plugin: Plugin | None = None

    def __call__(self, jets: ak.Array) -> ak.Array:
        """Score jets, with the mean of all the model's networks.

        Args:
            jets: A row for each jet. Those of `JetProcessor` or `jets/` are first calibrated and
                groomed as in the model's run. Those of `sequences/` are taken as they are.

        Returns:
            A record for each jet, with `score`, `vacuum_p`, `score_error` and `in_range`. Each of
            the model's targets adds three fields, such as `energy_loss`, `energy_loss_low` and
            `energy_loss_high`, in GeV. All but `score` are missing where `in_range` is false.
        """
        if not len(jets):
            names = ["vacuum_p", "score_error", *columns_of(self.metadata.targets)]
            empty = dict.fromkeys(names, nullable(np.zeros(0)))
            return records({"score": np.zeros(0), **empty, "in_range": np.zeros(0, bool)})
        jets = self._prepared(jets)
        with running(self.plugin):
            opinion = self.ensemble.of(JetDataset.of(jets, self.ensemble.inputs))
        raw = raw_results(opinion, self.metadata.targets)
        return records(result_columns(raw, self.metadata, jets))

    def _prepared(self, jets: ak.Array) -> ak.Array:
        model = self.metadata
        lists = {"splittings" if name == "sequence" else name for name in model.inputs} - {"jet"}
        lists -= set() if model.settings.get("excess", True) else {"excess"}
        if jets.ndim != 1 or (lacking := {*INPUTS["jet"], "phi", *lists} - set(jets.fields)):
            what = "are in lists" if jets.ndim != 1 else f"lack '{min(lacking)}'"
            raise InputError(f"The jets {what}; give the rows of JetProcessor, jets/ or sequences/")
        if "raw_pt" in jets.fields:
            return jets
        if model.grooming is None:
            raise InputError(
                "This model does not know its run's calibration, so it takes only the jets of "
                "sequences/. A model from 'jetquench run', version 0.3 or later, does"
            )
        correction = functools.partial(factor, model.correction) if model.correction else None
        jets = with_columns(jets, {"pt": numbers(jets.pt)})
        return groomed(calibrated(jets, correction), Grooming(**model.grooming))


def load_model(
    folder: str | os.PathLike[str],
    *,
    level: str | None = None,
    model: str | None = None,
    network: str | None = None,
) -> Model:
    """Load a trained model, to score jets in memory.

    Args:
        folder: A model's folder, such as `out/models/reco/particles`, or a run's output folder.
        level: For a run's folder: `gen` or `reco`. By default it is `reco`, if the run has that.
        model: For a run's folder: the model's name. It is needed if there are several.
        network: For a model of your own: its class, as `file.py:ClassName`.

    Returns:
        The `Model`. Call it with jets.
    """
    folder = _model_folder(Path(folder), level, model)
    metadata, plugin = ModelMetadata.read(folder / "model.json"), None
    if metadata.model not in BUILT_IN:
        if not network:
            raise InputError(f"{folder}: is your own network; name it, as network='file.py:Class'")
        plugin = Plugin.named(network, Path.cwd())
        plugin.check_unchanged(metadata.network, folder)
    kind = {"lstm": Lstm, "particles": Particles}.get(metadata.model, OneCycle)
    known = {name: value for name, value in metadata.settings.items() if name != "network"}
    settings: Hyperparameters = kind.checked(known, str(folder))  # type: ignore[attr-defined]
    files = [
        [folder / weight_file(fold, member) for member in range(metadata.networks)]
        for fold in range(len(metadata.quenching))
    ]
    return Model(metadata, Ensemble.load(files, settings, plugin), plugin)


def _model_folder(folder: Path, level: str | None, model: str | None) -> Path:
    if (folder / "model.json").is_file():
        return folder
    level = level or ("reco" if (folder / "models/reco").is_dir() else "gen")
    found = {
        path.parent.name: path.parent for path in (folder / "models" / level).glob("*/model.json")
    }
    if not found:
        raise InputError(f"{folder}: is neither a model's folder nor a run with a model at {level}")
    if model is None and len(found) == 1:
        return found.popitem()[1]
    if model not in found:
        raise InputError(f"{folder}: name one of its models, as in model='{min(found)}'")
    return found[model]
