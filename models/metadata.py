"""`model.json`: all that a model's networks need beside their weights."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

from ..core.files import read_json, write_json
from ..core.physics import Level
from .quenching import QuantileMap
from .support import Ranges
from .vacuum import VacuumReference


@dataclass(frozen=True)
class ModelMetadata:
    """The fields with defaults are those that format 1 lacks."""

    model: str
    level: Level
    settings: dict[str, Any]
    network: str | None  # The digest of the code, for a user's own network.
    inputs: dict[str, tuple[str, ...]]
    training_range: Ranges
    quenching: list[QuantileMap]  # By fold.
    networks: int = 1  # In each fold.
    targets: list[str] = field(default_factory=list)
    vacuum: VacuumReference | None = None
    vacuum_samples: list[str] = field(default_factory=list)
    vacuum_range: Ranges = field(default_factory=dict)
    grooming: dict[str, float] | None = None  # It is None if the model was not made by a run.
    correction: str | None = None  # The run's calibration, as correctionlib JSON.

    @classmethod
    def read(cls, path: Path) -> Self:
        stored = read_json(path, "model")
        stored["quenching"] = [QuantileMap(**steps) for steps in stored["quenching"]]
        if stored.get("vacuum"):
            stored["vacuum"] = VacuumReference(**stored["vacuum"])
        return cls(**stored)

    def write(self, path: Path) -> None:
        write_json(path, "model", asdict(self), indent=None)
