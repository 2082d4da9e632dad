"""What each generator's status codes mean.

Each function returns a meaning for every entry, and says UNKNOWN where it would have to guess.
`Reader.decide` then applies the user's settings, and refuses what is still unknown.
"""

from collections.abc import Mapping

import numpy as np

from ...core.arrays import Array
from ...core.schema import FINAL, HOLE, THERMAL
from .entries import Entries

# An entry is FINAL, THERMAL, or one of these.
IGNORED, UNKNOWN = 0, -1
SUSPECT = -2  # The HepMC standard says that it is not final, but it looks so. The user is told.
MEANINGS = {"particle": FINAL, "thermal": THERMAL, "ignore": IGNORED}

DECAYED, DOCUMENTATION, BEAM = 2, 3, 4  # The HepMC standard's codes, beside 1 for final.
BULK = (11, 27)  # JETSCAPE's soft hadrons, from iSS and from SMASH.
RECOMBINED = (811, 812, 821, 822)  # From JETSCAPE's hybrid hadronisation. Holes are negative.
PYTHIA_FINAL = (22, 23, 51, 52, 62, 63, *range(81, 100))  # Its colored one keeps Pythia's codes.
ABSORBED = (-11, -13, -17)  # Its partons whose momentum has gone into the fluid.
MOST_HARD_PARTONS = 6
LARGEST_CODE = 1000


def _table(meanings: Mapping[int, int]) -> Array:
    table = np.full(2 * LARGEST_CODE + 1, UNKNOWN, np.int8)
    table[np.array(list(meanings)) + LARGEST_CODE] = list(meanings.values())
    return table


def _look_up(table: Array, status: Array) -> Array:
    return table.take(status + np.int64(LARGEST_CODE), mode="clip")


JETSCAPE = _table(
    dict.fromkeys((0, 1, *BULK, *RECOMBINED, *PYTHIA_FINAL), FINAL)
    | dict.fromkeys((HOLE, *(-code for code in RECOMBINED)), THERMAL)
)
JETSCAPE_PARTONS = _table(
    dict.fromkeys((0, 1, 22, 101), FINAL) | {HOLE: THERMAL} | dict.fromkeys(ABSORBED, IGNORED)
)
HEPMC = _table(
    {1: FINAL, HOLE: THERMAL, DECAYED: IGNORED}
    | dict.fromkeys((0, DOCUMENTATION, BEAM, *range(11, 201)), SUSPECT)
)
HYBRID = _table({-2: IGNORED, 0: FINAL, 1: FINAL, 2: THERMAL, 3: THERMAL})
HYBRID_PARTONS = _table({-2: IGNORED, 0: FINAL, 3: FINAL, 4: THERMAL})
JETTOYHI = _table({-2: IGNORED, -1: IGNORED, 0: FINAL, 1: FINAL})


def is_parton(pdg_id: Array) -> Array:
    """Find the quarks, gluons and diquarks."""
    code = np.abs(pdg_id)
    found = ((code > 0) & (code <= 8)) | (code == 21)
    heavy = np.flatnonzero(code > 1000)
    found[heavy] = (code[heavy] < 6000) & (code[heavy] % 100 < 10)
    return found


def is_hadron(pdg_id: Array) -> Array:
    return (np.abs(pdg_id) > 100) & ~is_parton(pdg_id)


def jetscape_meanings(columns: Mapping[str, Array]) -> Array:
    """Read a list of JETSCAPE's final hadrons, or of its final partons."""
    status = columns["status"]
    meanings = _look_up(JETSCAPE, status)
    if (np.abs(status) > 1).any():  # Hadrons and partons agree on 0, 1 and -1.
        partons = is_parton(columns["pdg_id"])
        meanings[partons] = _look_up(JETSCAPE_PARTONS, status[partons])
    return meanings


def particle_parquet_meanings(columns: Mapping[str, Array]) -> Array:
    """Read jetquench's own codes, and JETSCAPE's where they were carried over."""
    status = columns["status"]
    meanings = np.where(status == THERMAL, np.int8(THERMAL), np.int8(FINAL))
    other = (status != FINAL) & (status != THERMAL)
    if other.any():
        meanings[other] = jetscape_meanings({n: columns[n][other] for n in ("status", "pdg_id")})
    return meanings


def hybrid_meanings(columns: Mapping[str, Array]) -> Array:
    """Read the Hybrid model's labels. A hadron with 3 is a hole, but a parton with 3 a recoil."""
    status = columns["status"]
    meanings = _look_up(HYBRID, status)
    if (status > 2).any():
        partons = is_parton(columns["pdg_id"]) & (status > 2)
        meanings[partons] = _look_up(HYBRID_PARTONS, status[partons])
    return meanings


def jettoyhi_meanings(entries: Entries) -> Array:
    """Read JetToyHI's vertex numbers: 0 is the signal, 1 the background, and -1 a hard parton."""
    status = entries.columns["status"]
    meanings = _look_up(JETTOYHI, status)
    if (negative := status == -1).any():
        # A hard scattering has few partons and no hadrons. Anything else may be thermal momenta.
        many = entries.per_entry(entries.sum_in_event(negative) > MOST_HARD_PARTONS)
        meanings[negative & (many | is_hadron(entries.columns["pdg_id"]))] = UNKNOWN
    return meanings


def hepmc_meanings(entries: Entries, has_beams: Array, in_shower: Array) -> Array:
    """Read the codes of HepMC entries that have no daughters.

    An event that `has_beams` and entries of status 1 follows the standard, in which only those are
    final. JETSCAPE writes no beams, and has codes of its own. The mask `in_shower` holds for the
    entries that may be the ends of its parton showers.
    """
    status, pdg_id = entries.columns["status"], entries.columns["pdg_id"]
    meanings = _look_up(HEPMC, status)
    if (meanings > IGNORED).all():
        return meanings
    standard = entries.per_entry(has_beams & entries.any_in_event(status == 1))
    hadron = is_hadron(pdg_id)
    meanings[standard & (meanings == SUSPECT) & ~hadron] = IGNORED
    if standard.all():
        return meanings
    own_code = ~standard & ~np.isin(status, (DECAYED, DOCUMENTATION, BEAM))
    meanings[own_code] = jetscape_meanings(entries.columns)[own_code]
    is_history = (status >= 11) & (status <= 200) & ~hadron
    photon_or_lepton = (pdg_id == 22) | ((np.abs(pdg_id) >= 11) & (np.abs(pdg_id) <= 16))
    # A shower's photon ends with status 11, and is listed again among the hadrons.
    is_history &= ~photon_or_lepton | (in_shower & (status == 11))
    meanings[own_code & (is_history | np.isin(status, ABSORBED) & ~hadron)] = IGNORED
    return meanings
