"""Driving the user's JEWEL executable, with the paper's settings."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ...core.errors import BrokenFile
from ...core.generators import Jewel
from ..inspection import FileSummary
from ..programs import Program
from ..readers.formats import reader_for
from ..writers import write_parquet

# The paper generates from PTMIN 40, where few events pass its 200 GeV photon cut.
PHOTON_JET = {
    "PROCESS": "PPYJ",
    "SQRTS": 5020,
    "PTMIN": 185.0,
    "PTMAX": -1.0,
    "ETAMAX": 3.1,
    "WEIGHTED": False,
}
RECOILS = {
    "KEEPRECOILS": True,
    "WRITESCATCEN": True,
    "WRITEDUMMIES": True,
    "MEDIUMPARAMS": "medium.dat",
}
MEDIUM = {"TI": 0.59, "TAUI": 0.4, "CENTRMIN": 0.0, "CENTRMAX": 10.0, "SIGMANN": 6.76}
TABLES = {"SPLITINTFILE": "splitint.dat", "PDFFILE": "pdfs.dat", "XSECFILE": "xsecs.dat"}
TABLE_EVENTS = 10


def make_tables(jewel: Jewel, folder: Path) -> list[Path]:
    """Let one short job integrate the tables, so that parallel jobs do not race on them."""
    _prepare(jewel, folder, seed=1, events=TABLE_EVENTS).run()
    return [folder / name for name in TABLES.values() if (folder / name).exists()]


def generate(jewel: Jewel, seed: int, events: int, output: Path, folder: Path) -> int:
    """Run one job into particle parquet, and return how many events it gave.

    JEWEL cuts paths at 80 characters and at blanks, so the job runs in a `folder` of its own,
    which holds the tables.
    """
    program = _prepare(jewel, folder, seed, events)
    program.run()
    summary, hepmc = FileSummary(), folder / "events.hepmc"
    try:
        write_parquet(output, summary.counting(reader_for(hepmc).batches()))
    except BrokenFile as error:
        raise program.failure(f"wrote no whole events file ({error})") from None
    with hepmc.open("rb") as file:
        file.seek(max(hepmc.stat().st_size - 100, 0))
        finished = b"END_EVENT_LISTING" in file.read()
    # Fortran's STOP exits with status 0, whatever the reason.
    if not (finished and summary.events):
        raise program.failure(f"stopped after {summary.events} of {events} events")
    if jewel.medium and _parameters(jewel)["KEEPRECOILS"] is True and not summary.thermal:
        raise program.failure("wrote no thermal momenta: is it the vacuum executable?")
    return summary.events


def _parameters(jewel: Jewel) -> dict[str, Any]:
    given = {key.upper(): value for key, value in jewel.parameters.items()}
    # NSET 0 turns the nuclear PDFs off, so that the medium is all that differs between classes.
    return PHOTON_JET | {"NSET": 0} | (RECOILS if jewel.medium else {}) | given


def _prepare(jewel: Jewel, folder: Path, seed: int, events: int) -> Program:
    job = {"NEVENT": events, "NJOB": seed, "LOGFILE": "jewel.log", "HEPMCFILE": "events.hepmc"}
    _write_parameters(folder / "params.dat", _parameters(jewel) | TABLES | job)
    if jewel.medium:
        given = {key.upper(): value for key, value in jewel.medium_parameters.items()}
        _write_parameters(folder / "medium.dat", MEDIUM | given)
    return Program([jewel.executable, "params.dat"], folder)


def _write_parameters(path: Path, parameters: Mapping[str, Any]) -> None:
    def fortran(value: Any) -> str:
        return ("T" if value else "F") if isinstance(value, bool) else str(value)

    path.write_text("".join(f"{key} {fortran(value)}\n" for key, value in parameters.items()))
