"""Checking JEWEL's own account of a run against what it was asked to do.

JEWEL carries on past a key that it does not know and a value that it cannot read. But its log lists
every value in use, so the checks hold for any version, and for a medium of the user's own.
"""

import difflib
import math
import re
from dataclasses import dataclass
from pathlib import Path

from ...core.errors import InputError
from ...core.generators import Jewel
from ..programs import OUTPUT_LOG
from .jewel_parameters import (
    LOG,
    MEDIUM,
    WHERE_KNOWN,
    Values,
    as_fortran,
    in_capitals,
    main_parameters,
)

PROTON_PDFS = ("10042", "13100")  # CTEQ6L1 and CT14, the defaults of JEWEL 2.2 and 2.4.
NOT_IN_HYDRO = ("TI", "TAUI")  # A medium that reads its temperatures from files lacks these.


@dataclass(frozen=True)
class Log:
    printed: str  # What JEWEL wrote to the terminal.
    main: str  # Its log file, up to where the medium starts.
    medium: str  # The rest of it. The vacuum executable has no such part.

    @classmethod
    def of(cls, folder: Path) -> "Log":
        """Read as much as has been written, as JEWEL may still be running."""
        log = _whole_lines(folder / LOG)
        medium = re.search(r"^.*medium parameter", log, re.M)
        start = medium.start() if medium else len(log)
        return cls(_whole_lines(folder / OUTPUT_LOG), log[:start], log[start:])

    def check(self, jewel: Jewel) -> None:
        self._check_executable(jewel)
        given, used = in_capitals(jewel.parameters), _listed(self.main)
        for key, value in main_parameters(jewel, {}).items():
            if key in _unknown(self.printed) and (key, value) not in WHERE_KNOWN.items():
                raise _unknown_key("parameters", key, used)
        _check_values("parameters", given, used)

        given, used = in_capitals(jewel.medium_parameters), _listed(self.medium)
        for key in MEDIUM | given:
            if key in _unknown(self.medium) and (key in given or key not in NOT_IN_HYDRO):
                raise _unknown_key("medium_parameters", key, used)
        _check_values("medium_parameters", given, used)

    def for_version(self, jewel: Jewel) -> Values:
        """Return those of `WHERE_KNOWN` that this version has, and needs."""
        left_out = _unknown(self.printed)
        # Up to 2.2, compression does no harm, and it saves the longest events from being discarded.
        if re.search(r"this is JEWEL 2\.[012]\.", self.main):
            left_out.add("COMPRESS")
        # Without NSET, it is the PDF set alone that decides on nuclear effects.
        if "NSET" in left_out and "PDFSET" not in in_capitals(jewel.parameters):
            pdf = _listed(self.main).get("PDFSET")
            if pdf and pdf not in PROTON_PDFS:
                raise InputError(
                    f"parameters.PDFSET: this JEWEL's own default, {pdf}, may be a nuclear PDF; "
                    "name the set that you want, such as 13100 for the proton"
                )
        return {key: value for key, value in WHERE_KNOWN.items() if key not in left_out}

    def events_tried(self) -> int | None:
        counts = re.findall(r"number of (?:good|discarded) events: *(\d+)", self.main + self.medium)
        return sum(map(int, counts)) if len(counts) == 2 else None

    def _check_executable(self, jewel: Jewel) -> None:
        if self.medium and not jewel.medium:
            raise InputError(
                f"{jewel.executable}: has a medium, but the sample is vacuum; "
                "name the vacuum executable, such as jewel-2.2.0-vac"
            )
        # JEWEL sets up its medium before it turns to the tables.
        if jewel.medium and not self.medium and re.search("splitting (func|integ)", self.main):
            raise InputError(
                f"{jewel.executable}: is the vacuum executable, but the sample has a medium; "
                "name the medium executable, such as jewel-2.2.0-simple"
            )


def _whole_lines(path: Path) -> str:
    return path.read_text(errors="replace").rpartition("\n")[0] if path.exists() else ""


def _unknown(text: str) -> set[str]:
    return set(re.findall(r"unknown label +(\S+)", text))


def _listed(text: str) -> dict[str, str]:
    return {key: value.strip() for key, value in re.findall(r"^ *([A-Z]\w*) *=(.*)", text, re.M)}


def _unknown_key(setting: str, key: str, used: dict[str, str]) -> InputError:
    nearest = difflib.get_close_matches(key, used, 1)
    hint = f"; did you mean {nearest[0]}?" if nearest else ""
    return InputError(f"{setting}.{key}: this JEWEL has no such parameter{hint}")


def _check_values(setting: str, given: Values, used: dict[str, str]) -> None:
    for key, value in given.items():
        text = as_fortran(value)
        if key in used and not _means_the_same(text.strip(" '\""), used[key]):
            raise InputError(
                f"{setting}.{key}: JEWEL does not take '{text}', and would run with {used[key]}"
            )


def _means_the_same(given: str, used: str) -> bool:
    if used in ("T", "F"):
        return given.upper().strip(".") in (used, {"T": "TRUE", "F": "FALSE"}[used])
    try:
        # Fortran writes exponents with D too, and JEWEL's defaults are in single precision.
        return math.isclose(float(given.upper().replace("D", "E")), float(used), rel_tol=1e-6)
    except ValueError:
        return given == used
