"""Finding Delphes, and putting its card together."""

import os
import re
import shutil
from dataclasses import dataclass, field
from pathlib import Path

from ..core.config_file import resolve
from ..core.errors import InputError
from ..core.files import file_digest
from ..core.physics import Collections, Detector
from .programs import find_program

PROGRAM = "DelphesHepMC3"
HOW_TO_GET = f"{PROGRAM} is not on PATH: install conda-forge's delphes, or set detector.executable"
TRACKERS = [f"{kind}TrackingEfficiency" for kind in ("ChargedHadron", "Electron", "Muon")]
MAX_SOURCE_DEPTH = 10


@dataclass(frozen=True)
class Delphes:
    executable: Path = field(compare=False)
    digest: str  # Of the executable.
    card: str  # Its whole text.
    collections: Collections  # As the card names them.


def find_delphes(detector: Detector, base: Path, card: str | None = None) -> Delphes | None:
    """Return None if there is no Delphes. The text of a `card` replaces that of the settings."""
    if not (detector.executable or shutil.which(PROGRAM)):
        return None
    executable = find_program(detector.executable or PROGRAM, base)
    if card is None and detector.card:
        card = _card_text(Path(resolve(detector.card, base)))
    if card is None:
        card = _cms_card(executable, detector.track_min_pt)
    return Delphes(executable, file_digest(executable), card, detector.collections)


def _cms_card(executable: Path, track_min_pt: float) -> str:
    # Beside the program in a source build, and one folder up in conda's.
    places = [folder / "cards/delphes_card_CMS.tcl" for folder in executable.resolve().parents[:2]]
    if not (path := next(filter(Path.is_file, places), None)):
        raise InputError(f"{executable}: its CMS card is not at {places[-1]}; set detector.card")
    formulas = [f"{module}::EfficiencyFormula" for module in TRACKERS]
    cuts = [f'set {name} "(pt >= {track_min_pt}) * (${name})"' for name in formulas]
    return "\n".join([_card_text(path), *cuts])


def _card_text(path: Path, depth: int = 0, folder: Path | None = None) -> str:
    """Read a card, and write in the files that it sources, so that any change is noticed."""
    folder = folder or path.parent
    if depth > MAX_SOURCE_DEPTH:
        raise InputError(f"{path}: the Delphes card sources itself")
    try:
        text = path.read_text("utf-8-sig", "surrogateescape")
    except OSError as error:
        raise InputError(
            f"{path}: cannot read this Delphes card ({os.strerror(error.errno or 0)})"
        ) from None
    sourced = r"^[ \t]*source[ \t]+([^\s$\[]+)[ \t]*$"
    return re.sub(
        sourced,
        lambda line: _card_text(folder / line[1].strip('"{}'), depth + 1, folder),
        text,
        flags=re.M,
    )
