"""The stage `calibrate`. Both classes share one correction: one for each would leak the label."""

from dataclasses import dataclass
from typing import TypedDict

from ..engine.task import File, Output, Task
from .acceptance import jet_max_eta
from .analysis import Analysis
from .reconstruct import reconstruct

CORRECTION = "calibration/jet_energy_scale.json"


class Derivation(TypedDict):
    reference: str
    samples: list[str]
    jets: int


@dataclass(frozen=True)
class Calibration:
    correction: File
    response: File  # Its histograms.
    derivation: Derivation


@dataclass(frozen=True, kw_only=True)
class DeriveCorrection(Task[Derivation | None]):
    jets: dict[str, list[tuple[File, float]]]  # By sample: each file, with its normalisation.
    reference: str
    stored_pt: float
    min_pt: float
    max_eta: float
    seed: int

    def run(self, output: Output) -> Derivation | None:
        import awkward as ak

        from ...core.arrays import with_columns
        from ...core.histograms import write_histograms
        from ...core.tables import read_table
        from ...processors.calibration import JetRange
        from ...processors.response import COLUMNS, calibrate

        def read(file: File, normalisation: float) -> ak.Array:
            jets = read_table(file.path, "jets", COLUMNS)
            return with_columns(jets, {"weight": jets.weight * normalisation})

        samples = [ak.concatenate([read(*part) for part in parts]) for parts in self.jets.values()]
        wanted = JetRange(self.stored_pt, self.min_pt, self.max_eta)
        if not (calibrated := calibrate(samples, self.reference, wanted, self.seed)):
            return None
        output.path(CORRECTION).write_text(calibrated.correction)
        write_histograms(output.path("histograms", "response"), calibrated.profiles)
        return {"reference": self.reference, "samples": list(self.jets), "jets": calibrated.jets}


def calibrate(analysis: Analysis) -> Calibration | None:
    settings = analysis.settings
    reco = [c for c in analysis.result(reconstruct) if c.level == "reco" and c.replica == 0]
    if not reco or settings.calibration.reference == "none":
        return None
    jets: dict[str, list[tuple[File, float]]] = {}
    for chunk in reco:
        if chunk.is_matched and settings.samples[chunk.sample].label is not None:
            jets.setdefault(chunk.sample, []).append((chunk.jets, chunk.normalisation))
    if jets:
        reference = settings.calibration.reference
        task = DeriveCorrection(
            name="the energy scale",
            jets=jets,
            reference=reference,
            stored_pt=settings.jets.min_pt,
            min_pt=max(settings.selection.learning.jet_min_pt, settings.jets.min_pt),
            max_eta=jet_max_eta(analysis, max(chunk.max_eta for chunk in reco)),
            seed=settings.seed,
        )
        [result] = analysis.do("calibrate", [task])
        if result.value:
            response = result.file("histograms/", ".json")
            return Calibration(result.file(CORRECTION), response, result.value)
    analysis.runner.note("reco jets are uncalibrated: too few have a generator jet to match")
    return None


def correction(analysis: Analysis) -> File | None:
    calibration = analysis.result(calibrate)
    return calibration.correction if calibration else None
