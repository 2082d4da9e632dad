"""The output folder of a finished run, as `predict` reads it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from ..core.config_file import Overrides, differences, overridden
from ..core.errors import InputError
from ..core.files import file_digest, read_json
from ..core.learning import Hyperparameters, weight_file
from ..core.physics import LEVELS, Level
from ..core.plugins import Plugin
from ..core.settings import Settings
from .engine.task import File
from .pipeline import STAGE_NAMES
from .run_results import Run, open_run
from .stages.calibrate import CORRECTION
from .stages.networks import Networks
from .stages.simulate import Library

# None of these changes what a jet looks like to a network, or what its score means.
FREE_SETTINGS = (
    "chunk_size",
    "seed",
    "selection.learning",
    "selection.wide",
    "detector.executable",
    "detector.collections",
    "custom_models",
    "training.device",
)


@dataclass(frozen=True)
class FinishedRun:
    results: Run
    settings: Settings  # As they apply to new events.

    @classmethod
    def open(cls, folder: Path, overrides: Overrides = ()) -> Self:
        results = open_run(folder)
        provenance, trained = results.provenance, results.settings
        if provenance["until"] in STAGE_NAMES[: STAGE_NAMES.index("train")]:
            raise InputError(
                f"{folder}: its last run stopped at {provenance['until']}; finish it first"
            )
        settings = Settings.checked(overridden(provenance["settings"], overrides), "--set")
        for key in differences(trained.model_dump(), settings.model_dump()):
            if not f"{key}.".startswith(tuple(f"{free}." for free in FREE_SETTINGS)):
                raise InputError(
                    f"--set {key}: the networks and class boundaries of {folder} were made with "
                    "another value, so their scores would mean nothing. Do a run with it instead. "
                    f"`predict` can change {', '.join(FREE_SETTINGS)}"
                )
        # New events are held to the range of eta that the networks have seen.
        subtraction = settings.subtraction.changed(max_eta=provenance["max_eta"])
        return cls(results, settings.changed(subtraction=subtraction))

    @property
    def folder(self) -> Path:
        return self.results.folder

    @property
    def provenance(self) -> dict[str, Any]:
        return self.results.provenance

    @property
    def base(self) -> Path:
        return Path(self.provenance["base"])

    @property
    def correction(self) -> File | None:
        return self._file(CORRECTION) if self.provenance["calibrated"] else None

    @property
    def library(self) -> Library:
        paths = sorted(self.folder.glob("background/*"))
        # They can be large, and no result that rests on them here is kept, so they are not hashed.
        files = {path.name: File(path, path.name) for path in paths}
        self._file("background/library.json")
        return Library(
            files,
            {level: self.provenance["max_eta"] for level in LEVELS if f"{level}.counts" in files},
        )

    def model(self, name: str, level: Level) -> tuple[Networks, File]:
        """Return a model's networks, and its `model.json`."""
        folder, plugin = f"models/{level}/{name}", None
        metadata = self._file(f"{folder}/model.json")
        stored = read_json(metadata.path, "model")
        settings: Hyperparameters
        if custom := self.settings.custom_models.get(name):
            settings, plugin = custom, Plugin.named(custom.network, self.base)
            plugin.check_unchanged(stored["network"], self.folder)
        else:
            settings = getattr(self.settings, name)
        weights = [
            [
                self._file(f"{folder}/{weight_file(fold, k)}")
                for k in range(stored.get("networks", 1))
            ]
            for fold in range(len(stored["quenching"]))
        ]
        return Networks(settings.changed(**stored["settings"]), plugin, weights), metadata

    def _file(self, name: str) -> File:
        path = self.results.file(name)
        return File(path, file_digest(path))
