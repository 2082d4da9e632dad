"""`model.json`: all that a model's networks need beside their weights."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

from ..core.files import read_json, write_json
from ..core.physics import Level
from .quenching import Scale


@dataclass(frozen=True)
class Card:
    model: str
    level: Level
    settings: dict[str, Any]
    network: str | None  # The digest of a user's own.
    inputs: dict[str, tuple[str, ...]]
    training_range: dict[str, tuple[float, float]]
    quenching: list[Scale]  # By fold.

    @classmethod
    def read(cls, path: Path) -> Self:
        stored = read_json(path, "model")
        stored["quenching"] = [Scale(**scale) for scale in stored["quenching"]]
        return cls(**stored)

    def write(self, path: Path) -> None:
        write_json(path, "model", asdict(self), indent=None)
