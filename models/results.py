"""What each jet is given. A run, `predict`, `load_model` and ONNX all take it from here."""

import awkward as ak
import numpy as np
import torch
from torch import Tensor

from ..core.arrays import Array, nullable, numbers
from .data import INPUTS
from .ensemble import Opinion
from .metadata import ModelMetadata
from .support import Ranges, inside
from .targets import columns_of


def raw_results(opinion: Opinion, targets: list[str]) -> dict[str, Tensor]:
    """Name what the networks said, before it is known where that holds."""
    estimates = dict(zip(columns_of(targets), opinion.estimates.T, strict=True)) if targets else {}
    return {"score": opinion.scores.mean(1), "score_error": opinion.spread, **estimates}


def supported_results(
    raw: dict[str, Tensor], model: ModelMetadata, jet: Tensor
) -> dict[str, Tensor]:
    """Add `vacuum_p`. Where the samples do not support a jet, all but its score become NaN."""
    own, score = dict(zip(INPUTS["jet"], jet.unbind(1), strict=True)), raw["score"]

    def only_within(ranges: Ranges, values: Tensor) -> Tensor:
        for name, (low, high) in ranges.items():
            values = torch.where((own[name] >= low) & (own[name] <= high), values, torch.nan)
        return values

    vacuum_p = score * torch.nan
    if model.vacuum:
        pt, rho = (own[name].to(score.dtype).expand_as(score) for name in ("pt", "rho"))
        vacuum_p = only_within(model.vacuum_range, model.vacuum(score, pt, rho))
    found = {name: values for name, values in raw.items() if name != "score"}
    found = {"vacuum_p": vacuum_p} | found
    return {"score": score} | {n: only_within(model.training_range, v) for n, v in found.items()}


def result_columns(
    raw: dict[str, Tensor], model: ModelMetadata, jets: ak.Array
) -> dict[str, Array | ak.Array]:
    """Do the same for a table of jets, where what is not supported is null."""
    jet = np.stack([numbers(jets[name]) for name in INPUTS["jet"]], axis=1, dtype=np.float32)
    precise = {name: values.double() for name, values in raw.items()}
    found = supported_results(precise, model, torch.from_numpy(jet))
    rounded = {name: values.float().double().numpy() for name, values in found.items()}
    score, applies = rounded.pop("score"), is_meant_for(jets, model.model)
    columns = {name: nullable(np.where(applies, v, np.nan)) for name, v in rounded.items()}
    return {"score": score, **columns, "in_range": inside(jets, model.training_range)}


def is_meant_for(jets: ak.Array, model: str) -> Array:
    """The LSTM learns the tag's window, so it speaks only for jets that pass the same selection."""
    if model != "lstm" or "untagged" not in jets.fields:
        return np.full(len(jets), True)
    return numbers((jets.learning | jets.classification) & ~jets.untagged)
