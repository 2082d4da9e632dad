"""Writing the event record as a CMS HiForest, in the layout that is made from miniAOD."""

from collections.abc import Iterable
from pathlib import Path

import awkward as ak
import numpy as np

from ..core.arrays import Array, flat, jagged, numbers, offsets_of
from ..core.files import with_folder
from ..core.schema import CANDIDATE_TYPES, CHARGED, PHOTON
from .readers.ntuple_presets import CMS_CANDIDATES, CMS_EVENTS, HIBIN_PERCENT

BASKET_CANDIDATES = 100_000  # A reader must decompress whole baskets, so they are kept small.
NOT_BRANCHES = ("event", "evt", "weight", "event_id", "centrality")


def write_hiforest(path: Path, batches: Iterable[ak.Array]) -> None:
    """Write the candidates and the events' own columns, a batch at a time.

    The file says no more than CMS's data do. It has no weights, no generator particles and no
    hadron's species, and it gives the centrality in half percents.
    """
    import uproot  # It is slow to import, and other formats do not need it.

    with (
        with_folder(path).open("w+b") as stream,
        uproot.recreate(stream, compression=uproot.ZSTD(1)) as file,
    ):
        trees = {}

        def extend(events: ak.Array) -> None:
            content = {CMS_EVENTS: _event_branches(events), CMS_CANDIDATES: _pf_branches(events)}
            for name, branches in content.items():
                if name not in trees:
                    trees[name] = file.mktree(
                        name,
                        {key: ak.type(values).content for key, values in branches.items()},
                        counter_name=lambda _: "nPF",
                        field_name=lambda _, field: field,
                    )
                if len(events):
                    trees[name].extend(branches)

        for events in filter(len, batches):
            per_event = offsets_of(events.candidates)[-1] / len(events)
            size = int(BASKET_CANDIDATES / max(per_event, 1)) + 1
            for start in range(0, len(events), size):
                extend(events[start : start + size])
        if not trees:
            columns = {name: np.empty(0, kind) for name, kind in CANDIDATE_TYPES.items()}
            candidates = jagged(np.zeros(1, np.int64), columns)
            extend(ak.Array({"event": np.empty(0, np.int64), "candidates": candidates}))


def _event_branches(events: ak.Array) -> dict[str, Array]:
    count = len(events)
    percent = (
        numbers(events.centrality) if "centrality" in events.fields else np.full(count, np.nan)
    )
    bins = np.minimum(percent // HIBIN_PERCENT, 100 / HIBIN_PERCENT - 1)
    branches: dict[str, Array] = {
        "run": np.ones(count, np.uint32),
        "lumi": np.ones(count, np.uint32),
        "evt": numbers(events.event).astype(np.uint64),
        "vz": np.zeros(count, np.float32),
        "hiBin": np.where(percent >= 0, bins, -1).astype(np.int32),
    }
    own = [name for name in events.fields if name not in NOT_BRANCHES and events[name].ndim == 1]
    return branches | {name: numbers(events[name]) for name in own}


def _pf_branches(events: ak.Array) -> dict[str, ak.Array]:
    candidates = events.candidates
    pt, eta, phi = (flat(candidates[name]).astype(np.float32) for name in ("pt", "eta", "phi"))
    kind, pdg_id = flat(candidates.kind), flat(candidates.pdg_id)
    species = np.abs(pdg_id)
    track_type = np.select([species == 11, species == 13], [2, 3], 1)
    columns = {
        "pfId": np.select([kind == CHARGED, kind == PHOTON], [track_type, 4], 5).astype(np.int32),
        # A lepton's code has the opposite sign to its charge. It is 0 where the code is unknown.
        "pfCharge": (np.sign(pdg_id) * (kind == CHARGED) * np.where(track_type > 1, -1, 1)).astype(
            np.int32
        ),
        "pfPt": pt,
        "pfEta": eta,
        "pfPhi": phi,
        "pfE": pt * np.cosh(eta),
        "pfM": np.zeros_like(pt),  # Candidates are taken as massless.
    }
    return {"pf": jagged(offsets_of(candidates), columns)}
