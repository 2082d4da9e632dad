"""Settling what each entry means: the user's settings come first, and nothing is guessed."""

from collections.abc import Callable

import numpy as np

from ...core.arrays import Array
from ...core.errors import InputError
from ...core.events import is_dummy
from ...core.reading import Reading
from ...core.schema import FINAL
from .entries import Entries
from .statuses import BULK, IGNORED, MEANINGS, SUSPECT, UNKNOWN, is_hadron, is_parton

Note = Callable[[str], None]
# Hadrons carry about the pT of the partons that they came from, and surely this share of it.
HADRONS_SHARE = 0.5


def apply_statuses(
    entries: Entries, meanings: Array, settings: Reading, note: Note, code: str
) -> None:
    """Change `meanings` as the settings say, and refuse those that stay unknown.

    `code` is the format's word for a status.
    """
    status = entries.columns["status"]
    for value, meaning in settings.statuses.items():
        meanings[status == value] = MEANINGS[meaning]
    if settings.partons == "ignore":
        meanings[is_parton(entries.columns["pdg_id"])] = IGNORED
    if meanings.min(initial=IGNORED) >= IGNORED:
        return
    # Beams and dummies reach no jet, whatever their code.
    harmless = (entries.columns["pt"] == 0) | is_dummy(entries.columns)
    meanings[(meanings < IGNORED) & harmless] = IGNORED
    if (unknown := meanings == UNKNOWN).any():
        codes = np.unique(status[unknown]).tolist()[:10]
        example = ", ".join(f"{value}: ..." for value in codes)
        raise InputError(
            f"{entries.path}: event {entries.number_of_first(unknown)} has final entries whose "
            f"{code} means different things in different generators, or nothing that is known: "
            f"{', '.join(map(str, codes))}. Say what they are with the setting "
            f"`statuses: {{{example}}}`, where each is particle, thermal (to be subtracted) or "
            "ignore"
        )
    suspect = meanings == SUSPECT
    for value in np.unique(status[suspect]).tolist():
        note(
            f"entries of status {value} have no daughters, but are left out, since that is not a "
            f"final status in HepMC. If they are final, set `statuses: {{{value}: particle}}`"
        )
    meanings[suspect] = IGNORED


def drop_hadronised_partons(
    entries: Entries, meanings: Array, trusted: Array | bool, note: Note
) -> None:
    """Leave out the partons of events that also list the hadrons made from them.

    Where an entry is `trusted`, its generator gives status 1 only to what is final, so such a
    hadron beside partons is a beam's remnant.
    """
    status, pdg_id, pt = (entries.columns[name] for name in ("status", "pdg_id", "pt"))
    partons, final = is_parton(pdg_id), meanings == FINAL
    if not (partons & final).any():
        return
    hadrons = final & is_hadron(pdg_id) & ~np.isin(status, BULK) & ~is_dummy(entries.columns)
    hadrons &= ~(trusted & np.isin(status, (1, 4)))
    has_both = entries.any_in_event(hadrons) & entries.any_in_event(partons & final)
    if not has_both.any():
        return
    hadron_pt = entries.sum_in_event(np.where(hadrons, pt, 0))
    parton_pt = entries.sum_in_event(np.where(partons & final, pt, 0))
    # A few partons beside far more hadrons may as well be final, as may the reverse.
    alike = (hadron_pt > HADRONS_SHARE * parton_pt) & (parton_pt > HADRONS_SHARE**3 * hadron_pt)
    if (unclear := entries.per_entry(has_both & ~alike) & partons & final).any():
        raise InputError(
            f"{entries.path}: event {entries.number_of_first(unclear)} lists both hadrons and "
            f"partons of status {status[unclear][0]} as final. If the hadrons were made from those "
            "partons, set `partons: ignore`, and otherwise `partons: keep`"
        )
    meanings[entries.per_entry(has_both) & partons] = IGNORED
    note("its partons are left out, since it lists their hadrons too. `partons: keep` keeps both")
