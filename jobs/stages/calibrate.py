"""Planning `calibrate`."""

from collections.abc import Sequence

from ..cache import Done
from ..tasks import Stored, Task
from .analysis import Analysis
from .reconstruct import Chunk


def calibrate(analysis: Analysis, chunks: Sequence[Chunk]) -> tuple[Stored | None, Done | None]:
    """The correction, and its task. Both classes share it: one for each would leak the label."""
    settings = analysis.settings
    reco = [chunk for chunk in chunks if chunk.level == "reco" and chunk.replica == 0]
    if not reco or settings.calibration.reference == "none":
        return None, None
    if used := [c for c in reco if c.matched and settings.samples[c.sample].label is not None]:
        arguments = {
            "jets": [(chunk.sample, chunk.jets, chunk.normalisation) for chunk in used],
            "reference": settings.calibration.reference,
            "seed": settings.seed,
        }
        task = Task("the energy scale", "calibrate.calibrate", "calibration", arguments)
        [done] = analysis.do("calibrate", [task])
        if done.files:
            return done.file("calibration/"), done
    analysis.runner.note("reco jets are uncalibrated: too few have a generator jet to match")
    return None, None
