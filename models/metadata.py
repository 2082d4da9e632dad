"""`model.json`: all that a model's networks need beside their weights."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

from ..core.files import read_json, write_json
from ..core.physics import Level
from .quenching import QuantileMap


@dataclass(frozen=True)
class ModelMetadata:
    model: str
    level: Level
    settings: dict[str, Any]
    network: str | None  # The digest of the code, for a user's own network.
    inputs: dict[str, tuple[str, ...]]
    training_range: dict[str, tuple[float, float]]
    quenching: list[QuantileMap]  # By fold.

    @classmethod
    def read(cls, path: Path) -> Self:
        stored = read_json(path, "model")
        stored["quenching"] = [QuantileMap(**steps) for steps in stored["quenching"]]
        return cls(**stored)

    def write(self, path: Path) -> None:
        write_json(path, "model", asdict(self), indent=None)
