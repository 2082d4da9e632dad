"""`provenance.json`: all that is needed to say how a folder was made, or to score more events."""

import platform
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from importlib import metadata
from pathlib import Path
from typing import Any

from ..core.files import digest, read_json, write_json
from .engine.task import Output, Task
from .stages.acceptance import covered_eta
from .stages.analysis import Analysis
from .stages.calibrate import CORRECTION, calibrate
from .stages.input_checks import checked_inputs
from .stages.simulate import choose_detector, thermal_leftover

PROVENANCE = "provenance.json"
PACKAGES = ("jetquench", "coffea", "awkward", "fastjet", "numba", "numpy", "torch", "distributed")


@dataclass(frozen=True, kw_only=True)
class WriteProvenance(Task[None]):
    is_quick = True
    content: dict[str, Any]
    results: str  # A digest of the keys of all that it describes.
    timings: dict[str, float] = field(compare=False)

    def run(self, output: Output) -> None:
        versions = {name: metadata.version(name) for name in PACKAGES}
        facts = {
            "finished": datetime.now(UTC).isoformat(timespec="seconds"),
            "versions": {"python": platform.python_version()} | versions,
            "timings": self.timings,
        }
        write_json(output.path(PROVENANCE), "provenance", facts | self.content)


def write_provenance(analysis: Analysis, finished: Sequence[str]) -> None:
    runner, detector = analysis.runner, analysis.result(choose_detector)
    delphes = detector.delphes
    content = {
        "until": finished[-1],
        "settings": analysis.settings.model_dump(mode="json"),
        "base": str(analysis.base),
        "levels": detector.levels,
        "max_eta": max(analysis.known.get(covered_eta, {}).values(), default=None),
        "calibrated": bool(analysis.known.get(calibrate)),
        "inputs": [
            {
                "sample": source.sample,
                "path": source.path,
                "normalisation": source.normalisation,
                "format": source.contents["format"],
                "events": source.contents["events"],
                "copies": sum(stop - start for start, stop in source.events.copies),
                "fingerprint": source.contents["fingerprint"],
            }
            for source in analysis.result(checked_inputs)
        ],
        "skipped": runner.skipped,
        "notes": runner.notes,
        "thermal_leftover": thermal_leftover(analysis),
        "delphes": delphes and {"digest": delphes.digest, "card": delphes.card},
    }
    results, timings = digest(runner.keys_of(finished)), runner.seconds_by_stage()
    task = WriteProvenance(name=PROVENANCE, content=content, results=results, timings=timings)
    runner.do("provenance", [task])


def read_provenance(run: Path) -> dict[str, Any]:
    provenance = read_json(run / PROVENANCE, "provenance")
    if "calibrated" not in provenance:
        provenance["max_eta"] = provenance["settings"]["subtraction"]["max_eta"]
        provenance["settings"]["subtraction"]["flow"] = False  # Its networks saw a flat rho.
        # Version 1 could leave the correction of earlier settings in the folder.
        provenance["calibrated"] = (
            provenance["settings"]["calibration"]["reference"] != "none"
            and not any("uncalibrated" in note for note in provenance["notes"])
            and (run / CORRECTION).exists()
        )
    return provenance
