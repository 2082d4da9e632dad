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
# One word of Tcl: in braces, in quotes, or bare.
WORD = r'\{(?:[^{}\n]|\{[^{}\n]*\})*\}|"(?:\\.|[^"\\\n])*"|(?:\\.|[^\s;}\\])+'
SOURCED = re.compile(rf"^[ \t]*source[ \t]+({WORD})[ \t]*(?:;[ \t]*(?:#.*)?)?$", re.M)
# The first branch passes over comments. The second has the parameters that Delphes opens as files.
NAMED_FILE = re.compile(
    r"(?:^|;)[ \t]*#.*|(?P<set>\bset[ \t]+(?:[\w:]*::)?"
    rf"(?:PileUp|BeamLine|Config|\w+Resolution)File[ \t]+)(?P<word>{WORD})",
    re.M,
)


@dataclass(frozen=True)
class Delphes:
    executable: Path = field(compare=False)
    digest: str  # Of the executable.
    card: str  # Its whole text.
    collections: Collections  # As the card names them.
    files: tuple[str | None, ...] = ()  # The digests of the files that the card names.


def find_delphes(detector: Detector, base: Path, card: str | None = None) -> Delphes | None:
    """Return None if there is no Delphes. The text of a `card` replaces that of the settings."""
    if not (detector.executable or shutil.which(PROGRAM)):
        return None
    executable = find_program(detector.executable or PROGRAM, base)
    folder = base
    if card is None and detector.card:
        path = Path(resolve(detector.card, base))
        card, folder = _card_text(path), path.parent
    if card is None:
        card = _cms_card(executable, detector.track_min_pt)
    card, paths = _with_full_paths(card, folder)
    files = tuple(map(_digest_if_readable, paths))
    return Delphes(executable, file_digest(executable), card, detector.collections, files)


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

    def written_in(line: re.Match[str]) -> str:
        name = _plain_text(line[1])
        return line[0] if name is None else _card_text(folder / name, depth + 1, folder)

    return SOURCED.sub(written_in, text)


def _with_full_paths(card: str, folder: Path) -> tuple[str, list[Path]]:
    """Name the card's files by their full paths, as Delphes runs in another folder."""
    paths = []

    def in_full(found: re.Match[str]) -> str:
        if not found["set"]:
            return found[0]
        if (name := _plain_text(found["word"])) is None:
            raise InputError(
                f"The Delphes card has '{found[0]}': write the path out, without Tcl's variables "
                "or commands, so that jetquench can find the file and notice a change to it"
            )
        if "://" in name:  # ROOT opens remote files itself.
            return found[0]
        paths.append((folder / name).absolute())
        return found["set"] + _as_word(str(paths[-1]))

    return NAMED_FILE.sub(in_full, card), paths


def _digest_if_readable(path: Path) -> str | None:
    """A module that never runs needs no file, and Delphes itself names one that it misses."""
    try:
        return file_digest(path)
    except OSError:
        return None


def _plain_text(word: str) -> str | None:
    """Return what a word of Tcl stands for, or None if that takes a variable or a command."""
    if word.startswith("{"):
        return word[1:-1]
    if re.search(r"[$\[]", re.sub(r"\\.", "", word)):
        return None
    word = word[1:-1] if word.startswith('"') else word
    return re.sub(r"\\(.)", lambda escape: escape[1].replace("n", "\n"), word)


def _as_word(text: str) -> str:
    return re.sub(r'[\s"$;\[\]{}\\]', lambda special: "\\" + special[0].replace("\n", "n"), text)
