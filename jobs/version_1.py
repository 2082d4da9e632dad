"""Taking over an output folder whose receipts are at version 1, as jetquench 0.1 left them.

Generated events stay where they are, and go on counting as done. Other results were made by
other code, so they stay in view until their successors exist, and are then set aside whole.
"""

import contextlib
from pathlib import Path
from typing import Any

from ..core.errors import InputError
from ..core.files import read_json
from .engine.runner import permanent_receipt
from .engine.store import UNKNOWN, Manifest, Store, Stored
from .provenance import PROVENANCE
from .stages.generate import AngantyrJob, JewelJob

GENERATOR_INPUTS = ("seed", "events", "settings", "executable")


def take_over(store: Store) -> None:
    cache = store.output / ".cache"
    paths = sorted(cache.glob("receipts/*/*.json")) if (cache / "command").is_file() else []
    receipts = {path: receipt for path in paths if (receipt := _read(path))}
    if not receipts:
        return
    files: dict[str, Stored] = {}
    for path, receipt in receipts.items():
        names = [n for n in receipt["files"] if ".." not in Path(n).parts and n[:1] != "/"]
        if path.parent.name != "generate events":
            files |= dict.fromkeys(names, UNKNOWN)
        elif names and not receipt["error"] and (store.output / names[0]).is_file():
            _keep_generated(store, receipt, store.output / names[0])
    command = (cache / "command").read_text(errors="replace")
    store.save_manifest(Manifest(command, files | {PROVENANCE: UNKNOWN}))
    if store.is_writable:
        for path in [*receipts, cache / "command", cache / "lock"]:
            path.unlink(missing_ok=True)
        for folder in [*{path.parent for path in receipts}, cache / "receipts", cache]:
            with contextlib.suppress(OSError):  # It holds something else too.
                folder.rmdir()


def _read(path: Path) -> dict[str, Any] | None:
    try:
        receipt = read_json(path, "receipt")
    except InputError:
        return None
    return receipt if {"depends", "files", "folder"} <= receipt.keys() else None


def _keep_generated(store: Store, old: dict[str, Any], file: Path) -> None:
    inputs = {name: old["depends"][name] for name in GENERATOR_INPUTS if name in old["depends"]}
    kind = JewelJob if "executable" in inputs else AngantyrJob
    receipt = permanent_receipt(kind.__name__, old["name"], inputs, old["folder"])
    [digest] = old["files"].values()
    receipt.files = {file.name: Stored(digest, file.stat().st_size, modified=0)}
    receipt.value, receipt.seconds = old["result"], old["seconds"]
    store.save(receipt)
