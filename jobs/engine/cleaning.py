"""Finding and removing what the store keeps out of sight."""

import shutil
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

from .store import Store
from .task import CHECKPOINTS


@dataclass
class Leftovers:
    """One kind of thing that can be removed."""

    count: int = 0
    size: int = 0  # In bytes.
    paths: list[Path] = field(default_factory=list)

    def add(self, paths: list[Path]) -> None:
        self.count += 1
        self.size += sum(path.lstat().st_size for path in paths)
        self.paths += paths


def find_leftovers(
    store: Store, used_keys: Collection[str], inputs: Collection[Path]
) -> dict[str, Leftovers]:
    """List, by kind, all but what is shown, what these tasks made, and the run's `inputs`."""
    keys = {*used_keys, *store.manifest.keys}
    receipts = list(store.receipts())
    unused = [r for r in receipts if r.key not in keys and (r.kept_in is None or r.error)]
    needed = [stored for r in receipts if r.key in keys for stored in r.files.values()]
    hidden = {
        path.name: path for path in store.root.glob("files/*/*") if path.resolve() not in inputs
    }
    for stored in [*needed, *store.manifest.files.values()]:
        hidden.pop(stored.digest, None)

    found: dict[str, Leftovers] = {}
    for receipt in unused:
        digests = {stored.digest for stored in receipt.files.values()}
        paths = [hidden.pop(digest) for digest in digests if digest in hidden]
        kind = found.setdefault(f"results of {receipt.kind}", Leftovers())
        kind.add([store.receipt_path(receipt.kind, receipt.key), *paths])
    others = {
        "files of interrupted tasks": [
            *hidden.values(),
            *store.root.glob(f"{CHECKPOINTS}/*"),
            *store.temporary.glob("*"),
        ],
        f"files set aside in {store.earlier}": store.earlier.rglob("*"),
        "files of batch jobs": store.root.glob("batch/**/*"),
    }
    for name, paths_of_kind in others.items():
        for path in paths_of_kind:
            if not path.is_dir() and path.resolve() not in inputs:
                found.setdefault(name, Leftovers()).add([path])
    return found


def remove(store: Store, leftovers: dict[str, Leftovers]) -> None:
    for kind in leftovers.values():
        for path in kind.paths:
            path.unlink()
    for folder in [*store.earlier.glob("*"), *store.root.glob("batch/*")]:
        if folder.is_dir() and all(path.is_dir() for path in folder.rglob("*")):
            shutil.rmtree(folder)
