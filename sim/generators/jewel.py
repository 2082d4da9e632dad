"""Running the user's JEWEL executable.

JEWEL cuts paths at 80 characters and at blanks, so each job runs in a `folder` of its own.
"""

from collections.abc import Iterable
from pathlib import Path

import awkward as ak
import numpy as np

from ...core.errors import BrokenFile
from ...core.generators import Jewel
from ..inspection import FileSummary
from ..programs import Program
from ..readers.formats import reader_for
from ..writers import write_parquet
from .discards import JOB_SIGNIFICANCE, Tally, check_discards, estimated_tally
from .jewel_log import Log
from .jewel_parameters import (
    EVENTS,
    MAIN_FILE,
    TABLES,
    WHERE_KNOWN,
    Values,
    check_settings,
    main_parameters,
    write_files,
)

FEWEST_EVENTS = 20  # Asked for only a few, JEWEL can round them all away.


def make_tables(jewel: Jewel, folder: Path) -> tuple[list[Path], Values]:
    """Check the settings and integrate the tables, once for all jobs, so that they do not race.

    Returns:
        The tables, and the parameters that this version of JEWEL needs.
    """
    check_settings(jewel)
    write_files(jewel, WHERE_KNOWN, seed=1, events=0, folder=folder)
    # Unbuffered, the log shows a wrong parameter at once, and not after the integration.
    program = Program([jewel.executable, MAIN_FILE], folder, {"GFORTRAN_UNBUFFERED_ALL": "y"})
    program.run(watch=lambda: Log.of(folder).check(jewel))
    if not _has_finished(folder):  # Half a table must not be stored.
        raise program.failure("stopped before its tables were whole")
    tables = [folder / name for name in TABLES.values() if (folder / name).exists()]
    return tables, Log.of(folder).for_version(jewel)


def generate(
    jewel: Jewel, for_version: Values, seed: int, events: int, output: Path, folder: Path
) -> Tally:
    """Run one job into particle parquet. The `folder` holds the tables."""
    asked = max(events, FEWEST_EVENTS)
    write_files(jewel, for_version, seed, asked, folder)
    program = Program([jewel.executable, MAIN_FILE], folder)
    program.run()
    if not _has_finished(folder):
        raise program.failure(f"stopped before it had made its {asked} events")
    summary = FileSummary()
    try:
        batches: Iterable[ak.Array] = summary.counting(reader_for(folder / EVENTS).batches())
        write_parquet(output, _some_of(batches, events, seed) if events < asked else batches)
    except BrokenFile as error:
        raise program.failure(f"wrote no whole events file ({error})") from None
    if not summary.events:
        raise program.failure(f"wrote none of its {asked} events")
    keeps_recoils = main_parameters(jewel, for_version).get("KEEPRECOILS") is True
    if jewel.medium and keeps_recoils and not summary.thermal:
        raise program.failure("wrote no thermal momenta: is it the vacuum executable?")

    tried = Log.of(folder).events_tried() or estimated_tally(asked, summary.events)["tried"]
    tally = Tally(events=min(events, summary.events), tried=tried, discarded=tried - summary.events)
    check_discards([tally], jewel.max_discarded, JOB_SIGNIFICANCE, "in one job")
    return tally


def _has_finished(folder: Path) -> bool:
    """Look for the closing line, as Fortran's STOP exits with status 0, whatever the reason."""
    if not (hepmc := folder / EVENTS).exists():
        return False
    with hepmc.open("rb") as file:
        file.seek(max(hepmc.stat().st_size - 100, 0))
        return b"END_EVENT_LISTING" in file.read()


def _some_of(batches: Iterable[ak.Array], count: int, seed: int) -> list[ak.Array]:
    """Choose events at random, as JEWEL writes all of its pp collisions first."""
    if not (whole := list(filter(len, batches))):
        return []
    events = ak.concatenate(whole)
    chosen = np.random.default_rng(seed).permutation(len(events))[:count]
    return [ak.to_packed(events[np.sort(chosen)])]
