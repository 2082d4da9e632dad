"""Settings of the networks and their training."""

from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

from .physics import Level
from .section import Section

BUILT_IN = ("lstm", "particles")
BUILT_IN_TARGETS = ("energy_loss",)
Name = Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9_]{0,59}$")]

PAPER_JETS = 62_000  # About what the paper trains on; its batch sizes go with that.
TABLE_3: dict[Level, dict[str, float]] = {
    "gen": {
        "layers": 2,
        "fc1": 14,
        "fc2": 8,
        "epochs": 50,
        "batch_size": 12_000,
        "learning_rate": 0.04754,
        "decay": 0.9728,
    },
    "reco": {
        "layers": 2,
        "fc1": 14,
        "fc2": 4,
        "epochs": 50,
        "batch_size": 10_000,
        "learning_rate": 0.0416,
        "decay": 0.9810,
    },
}


class Lstm(Section):
    preset: Literal["converged", "paper"] = "converged"
    """`paper` is Table 3 as it is. `converged` adds a warm-up, and slows the dense layers."""
    layers: PositiveInt | None = None
    """LSTM layers. This and the next six default to Table 3, or to the search's best."""
    fc1: int | None = Field(default=None, gt=0, le=512)
    """LSTM units."""
    fc2: PositiveInt | None = None
    """Units of the dense layer."""
    epochs: PositiveInt | None = None
    """Passes over the training jets."""
    batch_size: PositiveInt | None = None
    """For 62,000 jets. On fewer it shrinks, so that the number of steps stays."""
    learning_rate: PositiveFloat | None = None
    """Adam's rate at the start."""
    decay: float | None = Field(default=None, gt=0, le=1)
    """Factor on the rate after each epoch."""
    dropout: float = Field(default=0.05, ge=0, lt=1)
    """Between LSTM layers."""

    def completed(self, defaults: dict[str, float]) -> Self:
        """Fill in the values that the user left open."""
        return self.changed(**{k: v for k, v in defaults.items() if getattr(self, k) is None})


class OneCycle(Section):
    epochs: PositiveInt | None = 6
    """Passes over the training jets, replicas included."""
    batch_size: PositiveInt = 128
    """Jets per step."""
    learning_rate: PositiveFloat = 0.003
    """AdamW's peak rate, in a one-cycle schedule."""
    weight_decay: NonNegativeFloat = 0.05
    """AdamW's weight decay."""
    favour_hardest: float = Field(default=10.0, ge=0, le=100)
    """A generator's weight goes with exp(this times its loss). At 0, all stay alike."""
    targets: list[Name] = Field(default=[])
    """What it estimates beside the score: `energy_loss`, or names from `custom_targets`."""


class Particles(OneCycle):
    epochs: PositiveInt | None = None
    """Passes over the training jets. By default 3, or up to 12 where the jets are few."""
    batch_size: int = Field(default=256, ge=2)
    """Jets per step."""
    learning_rate: PositiveFloat = 0.006
    """AdamW's peak rate, in a one-cycle schedule."""
    targets: list[Name] = Field(default=["energy_loss"])
    """What it estimates beside the score: `energy_loss`, or names from `custom_targets`."""
    width: PositiveInt = 48
    """Units of the per-particle layers."""
    inside_only: bool = False
    """See the jet's constituents alone, not its surroundings."""
    excess: bool = True
    """See the excess of soft particles around the jet, before the subtraction."""


class Custom(OneCycle):
    network: str
    """A `torch.nn.Module`, as `file.py:ClassName`."""


Hyperparameters = Lstm | OneCycle


def weight_file(fold: int, member: int) -> str:
    """Name the file of one of a fold's networks. Both count from 0."""
    return f"fold{fold}{f'_{member + 1}' if member else ''}.safetensors"


def training_flag(model: str) -> str:
    """Name the set of jets that a model is trained on."""
    return "learning" if model == "lstm" else "wide"


class Training(Section):
    folds: int = Field(default=5, ge=2, le=100)
    """Each jet is scored by the model that did not see its fold."""
    validation_share: float = Field(default=0.1, gt=0, le=0.5)
    """Share of the other folds' events that validates instead of training."""
    networks: int = Field(default=3, ge=1, le=20)
    """Networks for each fold. Their spread is `score_error`, which is null with only one."""
    match_pt: list[Name] | None = None
    """Models to train with both classes on one jet-pT spectrum. By default all but `lstm`."""
    generators: list[str] = Field(default=[])
    """Train on these generators alone. The others are still scored, as a test."""
    device: str = Field(default="auto", pattern=r"^(auto|cpu|mps|cuda(:\d+)?)$")
    """`auto` uses a CUDA GPU where there is one."""


class Search(Section):
    enabled: bool = False
    """Search the paper's space for the LSTM's settings, and train with the best."""
    trials: PositiveInt = 50
    """Points that Hyperopt's TPE proposes."""
    repeats: PositiveInt = 3
    """Trainings of each point."""
    parallel: PositiveInt = 5
    """Points proposed at a time. The result depends on this, but not on the worker count."""


class Learning(Section):
    """These are all the settings that `jetquench train` reads."""

    seed: int = 0
    """Every random number follows from it."""
    models: list[Name] = Field(default=["lstm"], min_length=1)
    """`lstm`, `particles`, or names from `custom_models`."""
    centrality: list[Annotated[float, Field(ge=0, le=100)]] = Field(default=[], max_length=21)
    """Edges of bins, in percent. Backgrounds, the calibration and the results go by them."""
    lstm: Lstm = Lstm()
    particles: Particles = Particles()
    custom_models: dict[Name, Custom] = Field(default={})
    custom_targets: dict[Name, str] = Field(default={})
    """Functions, as `file.py:name`, from the jets to a true value that a network may estimate."""
    training: Training = Training()
    search: Search = Search()

    @model_validator(mode="after")
    def _known_models(self) -> Self:
        known = [*BUILT_IN, *self.custom_models]
        if len({name.lower() for name in known}) < len(known):
            raise ValueError(
                "custom_models: each name must differ from the others and the built-in"
            )
        for name in [*self.models, *(self.training.match_pt or [])]:
            if name not in known:
                raise ValueError(f"no model is named '{name}'; there are {', '.join(known)}")
        for design in (self.particles, *self.custom_models.values()):
            if unknown := set(design.targets) - {*BUILT_IN_TARGETS, *self.custom_targets}:
                raise ValueError(f"no target is named '{min(unknown)}'; add it to custom_targets")
        if len(self.centrality) == 1 or self.centrality != sorted(set(self.centrality)):
            raise ValueError("centrality: expected two or more rising edges, as in [0, 10, 30]")
        if len(set(self.models)) < len(self.models):
            raise ValueError("models: a model is listed twice")
        return self

    def matches_pt(self, model: str) -> bool:
        listed = self.training.match_pt
        return model != "lstm" if listed is None else model in listed
