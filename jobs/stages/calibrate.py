"""The stage `calibrate`. Both classes share one correction: one for each would leak the label."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypedDict

from ..engine.task import File, Output, Task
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
    centrality: list[float]
    seed: int

    def run(self, output: Output) -> Derivation | None:
        import awkward as ak
        import pyarrow.parquet as pq

        from ...core.arrays import numbers, with_columns
        from ...core.events import centrality_of
        from ...core.histograms import write_histograms
        from ...core.tables import number_columns, read_table
        from ...core.thinning import MAX_JETS, is_drawn
        from ...processors.calibration import JetRange
        from ...processors.response import COLUMNS, calibrate

        def read(parts: list[tuple[File, float]]) -> Iterator[ak.Array]:
            share = MAX_JETS / max(sum(pq.read_metadata(f.path).num_rows for f, _ in parts), 1)
            for file, normalisation in parts:
                names = [n for n in number_columns(file.path) if n in (*COLUMNS, "centrality")]
                jets = read_table(file.path, "jets", names)
                weight, centrality = jets.weight * normalisation, centrality_of(jets)
                jets = with_columns(jets[COLUMNS], {"weight": weight, "centrality": centrality})
                yield ak.to_packed(jets[is_drawn(numbers(jets.event_id), share)])

        samples = [ak.concatenate(list(read(parts))) for parts in self.jets.values()]
        wanted = JetRange(self.stored_pt, self.min_pt, self.max_eta, self.centrality)
        if not (calibrated := calibrate(samples, self.reference, wanted, self.seed)):
            return None
        output.path(CORRECTION).write_text(calibrated.correction)
        write_histograms(output.path("histograms", "response"), calibrated.profiles)
        return {"reference": self.reference, "samples": list(self.jets), "jets": calibrated.jets}


def calibrate(analysis: Analysis) -> Calibration | None:
    settings = analysis.settings
    reco = [c for c in analysis.result(reconstruct) if c.level == "reco" and c.replica == 0]
    reco = [chunk for chunk in reco if not settings.samples[chunk.sample].corrections]
    if not reco or (reference := settings.calibration.reference) == "none":
        return None
    matched = [c for c in reco if c.references and settings.samples[c.sample].label is not None]
    if matched and not any(reference in chunk.references for chunk in matched):
        analysis.runner.note(
            "the background has no generator level, so reco is calibrated to truth"
        )
        reference = "truth"
    jets: dict[str, list[tuple[File, float]]] = {}
    for chunk in matched:
        jets.setdefault(chunk.sample, []).append((chunk.jets, chunk.normalisation))
    if jets:
        task = DeriveCorrection(
            name="the energy scale",
            jets=jets,
            reference=reference,
            stored_pt=settings.jets.min_pt,
            min_pt=max(settings.selection.loosest.jet_min_pt, settings.jets.min_pt),
            max_eta=settings.jet_max_eta(max(chunk.max_eta for chunk in reco)),
            centrality=settings.centrality,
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
