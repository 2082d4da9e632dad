"""The output folder of a finished run, as `predict` reads it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from ..core.config_file import Overrides, overridden
from ..core.errors import InputError
from ..core.files import file_digest, read_json
from ..core.learning import Hyperparameters
from ..core.physics import LEVELS, Level
from ..core.plugins import Plugin
from ..core.settings import Settings
from .engine.task import File
from .pipeline import STAGE_NAMES
from .provenance import PROVENANCE, read_provenance
from .stages.calibrate import CORRECTION
from .stages.networks import Networks
from .stages.simulate import Library


@dataclass(frozen=True)
class FinishedRun:
    folder: Path
    provenance: dict[str, Any]
    settings: Settings

    @classmethod
    def open(cls, folder: Path, overrides: Overrides = ()) -> Self:
        if not (folder / PROVENANCE).is_file():
            raise InputError(f"{folder}: not the output folder of a finished run")
        provenance = read_provenance(folder)
        if provenance["until"] in STAGE_NAMES[: STAGE_NAMES.index("train")]:
            raise InputError(
                f"{folder}: its last run stopped at {provenance['until']}; finish it first"
            )
        given = overridden(provenance["settings"], overrides)
        return cls(folder, provenance, Settings.checked(given, str(folder / PROVENANCE)))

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
        return Library(files, [level for level in LEVELS if f"{level}.counts" in files])

    def model(self, name: str, level: Level) -> tuple[Networks, File]:
        """Return a model's networks, and its `model.json`."""
        folder, plugin = f"models/{level}/{name}", None
        metadata = self._file(f"{folder}/model.json")
        stored = read_json(metadata.path, "model")
        settings: Hyperparameters
        if custom := self.settings.custom_models.get(name):
            settings, plugin = custom, Plugin.named(custom.network, self.base)
            # A model of jetquench 0.1 knows its own file alone, which is where the digest starts.
            if not f"{plugin.own_code}:".startswith(f"{stored['network']}:"):
                raise InputError(
                    f"{plugin.path}: it, or a module that it imports, has changed since "
                    f"{self.folder} was trained with it"
                )
        else:
            settings = getattr(self.settings, name)
        folds = range(len(stored["quenching"]))
        weights = [self._file(f"{folder}/fold{fold}.safetensors") for fold in folds]
        return Networks(settings.changed(**stored["settings"]), plugin, weights), metadata

    def _file(self, name: str) -> File:
        if not (path := self.folder / name).is_file():
            raise InputError(f"{path}: no such file")
        return File(path, file_digest(path))
