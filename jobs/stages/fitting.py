"""What the search and the training share."""

from dataclasses import dataclass, field

from ..engine.task import File
from .analysis import Analysis
from .select import Sequences


@dataclass(frozen=True)
class TrainingSet:
    files: list[File]
    validation_share: float
    match_pt: bool
    seed: int
    device: str = field(compare=False)


def training_set(analysis: Analysis, model: str, sequences: Sequences) -> TrainingSet:
    training = analysis.settings.training
    return TrainingSet(
        files=sequences.training,
        validation_share=training.validation_share,
        match_pt=model in training.match_pt,
        seed=analysis.settings.seed,
        device=training.device,
    )
