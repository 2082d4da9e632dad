"""Applying a correction to jets, from jetquench's own calibration or from an experiment's."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import awkward as ak
import correctionlib
import numpy as np

from ..core.arrays import Array, numbers
from ..core.errors import InputError
from ..core.physics import JetCorrection

# The names that CMS's files give to their inputs.
USUAL_INPUTS = {"JetPt": "pt", "JetEta": "eta", "JetPhi": "phi", "Rho": "rho", "JetA": "area"}


class OwnCorrection:
    """An experiment's correctionlib file. Calling it gives the factor on each jet's raw pT."""

    def __init__(self, content: Path, settings: JetCorrection, radius: float) -> None:
        self.settings, self.area = settings, math.pi * radius**2
        try:
            corrections = correctionlib.CorrectionSet.from_file(str(content))
        except (RuntimeError, ValueError, OSError) as error:
            raise InputError(f"{settings.file}: not a correctionlib file ({error})") from None
        known: dict[str, Any] = {**corrections, **corrections.compound}
        name = settings.name or (next(iter(known)) if len(known) == 1 else "")
        if name not in known:
            raise InputError(f"{settings.file}: set corrections.name to one of {', '.join(known)}")
        self.evaluator = known[name]

    def __call__(self, jets: ak.Array) -> Array:
        columns = {name: jets[name] for name in jets.fields}
        arguments = [self._input(variable, columns) for variable in self.evaluator.inputs]
        try:
            return np.broadcast_to(self.evaluator.evaluate(*arguments), len(jets))
        except (RuntimeError, ValueError, IndexError) as error:
            raise InputError(f"{self.settings.file}: cannot correct these jets ({error})") from None

    def _input(self, variable: Any, columns: Mapping[str, ak.Array]) -> object:
        given = self.settings.inputs.get(variable.name)
        if given is not None and (variable.type == "string" or not isinstance(given, str)):
            return float(given) if variable.type == "real" else given
        name = str(given or USUAL_INPUTS.get(variable.name, variable.name))
        if name == "area":
            return self.area
        if name not in columns:
            raise InputError(
                f"{self.settings.file}: needs the input '{variable.name}'. Give a column of the "
                "jets, or a value, for it in corrections.inputs"
            )
        return numbers(columns[name]).astype(float if variable.type == "real" else int)
