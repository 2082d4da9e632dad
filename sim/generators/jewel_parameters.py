"""What goes into JEWEL's two parameter files."""

from collections.abc import Mapping
from pathlib import Path

from ...core.errors import InputError
from ...core.generators import Jewel, JewelTag

Values = dict[str, bool | int | float | str]

PROCESSES: dict[JewelTag, Values] = {
    # The paper generates from PTMIN 40, where few events pass its 200 GeV photon cut.
    "photon": {"PROCESS": "PPYJ", "PTMIN": 185.0},
    "z": {"PROCESS": "PPZJ", "PTMIN": 100.0, "CHANNEL": "MUON"},
    "dijet": {"PROCESS": "PPJJ", "PTMIN": 150.0},
    "none": {"PROCESS": "PPJJ", "PTMIN": 80.0},
}
CHANNELS = ("MUON", "ELEC")  # With any other word, JEWEL closes every decay of the Z.
COLLISIONS: Values = {"SQRTS": 5020, "PTMAX": -1.0, "ETAMAX": 3.1, "WEIGHTED": False}
# With this exponent, events are about flat in the logarithm of pT-hat.
WIDE: Values = {"PTMIN": 80.0, "PTMAX": 400.0, "WEIGHTED": True, "WEXPO": 4.5}
RECOILS: Values = {"KEEPRECOILS": True, "WRITESCATCEN": True, "WRITEDUMMIES": True}
MEDIUM: Values = {"TI": 0.59, "TAUI": 0.4, "CENTRMIN": 0.0, "CENTRMAX": 10.0, "SIGMANN": 6.76}
# NSET 0 turns the nuclear PDFs off, so that the medium is all that differs between classes.
# With COMPRESS T, JEWEL 2.4 discards 40% of photon-jet events, most with a forward photon.
WHERE_KNOWN: Values = {"NSET": 0, "COMPRESS": False}

MAIN_FILE, MEDIUM_FILE, LOG, EVENTS = "params.dat", "medium.dat", "jewel.log", "events.hepmc"
TABLES = {"SPLITINTFILE": "splitint.dat", "PDFFILE": "pdfs.dat", "XSECFILE": "xsecs.dat"}
FILES = TABLES | {"LOGFILE": LOG, "HEPMCFILE": EVENTS}
OWNED = {
    "NEVENT": "set events instead",
    "NJOB": "set the seed instead",
    "MEDIUMPARAMS": "put the file's values in medium_parameters instead",
} | dict.fromkeys(FILES, "leave it out")


def in_capitals(given: Mapping[str, bool | int | float | str]) -> Values:
    return {key.upper(): value for key, value in given.items()}


def main_parameters(jewel: Jewel, for_version: Values) -> Values:
    """Return the physics in the main file. `for_version` is what this JEWEL needs of its own."""
    recoils = RECOILS if jewel.medium else {}
    process = PROCESSES[jewel.tag] | COLLISIONS | (WIDE if jewel.wide else {})
    return process | for_version | recoils | in_capitals(jewel.parameters)


def check_settings(jewel: Jewel) -> None:
    """Refuse what would have no effect, whichever version of JEWEL runs."""
    for setting in ("parameters", "medium_parameters"):
        keys = [key.upper() for key in getattr(jewel, setting)]
        for key in keys:
            if keys.count(key) > 1:
                raise InputError(f"{setting}.{key}: is given twice")
            if key in OWNED:
                raise InputError(f"{setting}.{key}: jetquench sets it for each job; {OWNED[key]}")
    if jewel.medium_parameters and not jewel.medium:
        raise InputError("medium_parameters: a vacuum sample has no medium; leave them out")
    given, process = in_capitals(jewel.parameters), str(PROCESSES[jewel.tag]["PROCESS"])
    if given.get("CHANNEL", "MUON") not in CHANNELS:
        raise InputError(f"parameters.CHANNEL: expected {' or '.join(CHANNELS)}")
    # The last letter only picks quark or gluon jets. Under the default tag, any process can be had.
    if jewel.tag != "photon" and str(given.get("PROCESS", process))[:3] != process[:3]:
        raise InputError(f"parameters.PROCESS: the tag '{jewel.tag}' needs {process}; leave it out")


def write_files(jewel: Jewel, for_version: Values, seed: int, events: int, folder: Path) -> None:
    job: Values = {"NEVENT": events, "NJOB": seed, **FILES}
    if jewel.medium:
        job["MEDIUMPARAMS"] = MEDIUM_FILE
        _write(folder / MEDIUM_FILE, MEDIUM | in_capitals(jewel.medium_parameters))
    _write(folder / MAIN_FILE, main_parameters(jewel, for_version) | job)


def as_fortran(value: bool | int | float | str) -> str:
    return ("T" if value else "F") if isinstance(value, bool) else str(value)


def _write(path: Path, parameters: Values) -> None:
    path.write_text("".join(f"{key} {as_fortran(value)}\n" for key, value in parameters.items()))
