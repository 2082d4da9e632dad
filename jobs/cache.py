"""Receipts: which task wrote which files, and whether those files are still as it left them.

Only the process that holds the folder's lock moves files into place or deletes them, and it
deletes only what a receipt lists.
"""

import contextlib
import dataclasses
import shutil
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..core.errors import InputError
from ..core.files import file_digest, fresh, read_json, stamp, write_json
from .tasks import Stored, Task

CACHE = ".cache"


@dataclass
class Receipt:
    name: str
    depends: dict[str, str]
    folder: str = ""
    files: dict[str, str] = field(default_factory=dict)  # Path in the output folder: digest.
    stamps: dict[str, list[int]] = field(default_factory=dict)
    result: Any = None
    seconds: float = 0.0
    error: str | None = None


@dataclass(frozen=True)
class Done:
    """A finished task, as later stages see it."""

    result: Any
    files: dict[str, Stored]  # By path under the task's folder.

    def file(self, prefix: str = "", suffix: str = "") -> Stored:
        return next(f for n, f in self.files.items() if n.startswith(prefix) and n.endswith(suffix))


class Cache:
    """Receipts come in groups, one for each step of a stage."""

    def __init__(self, output: Path, read_only: bool = False) -> None:
        self.output, self.read_only = output, read_only
        self.root = output / CACHE / "receipts"
        self.scratch = output / CACHE / "scratch"

    def groups(self) -> list[str]:
        return sorted(path.name for path in self.root.glob("*") if path.is_dir())

    def receipts(self, group: str) -> dict[str, Receipt]:
        keys = [path.stem for path in (self.root / group).glob("*.json")]
        return {key: receipt for key in keys if (receipt := self.receipt(group, key))}

    def receipt(self, group: str, key: str) -> Receipt | None:
        """A damaged receipt is as good as none: its task is done again."""
        try:
            return Receipt(**read_json(self._path(group, key), "receipt"))
        except (InputError, TypeError):
            return None

    def damaged(self, group: str, key: str, receipt: Receipt) -> str | None:
        """The first file that is not as the receipt says. Only files that were touched are read."""
        stamps = {}
        for name, expected in receipt.files.items():
            if not (path := self.output / name).is_file():
                return f"{name} is missing"
            stamps[name] = stamp(path)
            if stamps[name] != receipt.stamps.get(name) and file_digest(path) != expected:
                return f"{name} is damaged"
        if stamps != receipt.stamps and not self.read_only:
            self.save(group, key, dataclasses.replace(receipt, stamps=stamps))
        return None

    def commit(self, group: str, task: Task, report: dict[str, Any]) -> Receipt:
        """The receipt comes first, so that no file is ever in place without one."""
        written = self.scratch / report["folder"]
        names = {name: Path(task.folder, name).as_posix() for name in report["files"]}
        files = {names[name]: value for name, value in report["files"].items()}
        receipt = Receipt(
            task.name, task.depends, task.folder, files, {}, report["result"], report["seconds"]
        )
        self.save(group, task.key, receipt)
        for name, target in names.items():
            (written / name).replace(fresh(self.output / target))
            receipt.stamps[target] = stamp(self.output / target)
        self.save(group, task.key, receipt)
        shutil.rmtree(written)
        return receipt

    def save(self, group: str, key: str, receipt: Receipt) -> None:
        write_json(self._path(group, key), "receipt", vars(receipt), indent=None)

    def remove(self, group: str, key: str, receipt: Receipt, keep: Collection[str] = ()) -> None:
        for name in receipt.files.keys() - keep:
            path = self.output / name
            if ".." not in Path(name).parts and not Path(name).is_absolute():
                path.unlink(missing_ok=True)
                self._remove_empty(path.parents)
        self._path(group, key).unlink()
        self._remove_empty(self._path(group, key).parents)

    def done(self, receipt: Receipt) -> Done:
        skip = len(receipt.folder) + 1 if receipt.folder else 0
        files = {n[skip:]: Stored(self.output / n, value) for n, value in receipt.files.items()}
        return Done(receipt.result, files)

    def _path(self, group: str, key: str) -> Path:
        return self.root / group / f"{key}.json"

    def _remove_empty(self, folders: Iterable[Path]) -> None:
        with contextlib.suppress(OSError):
            for folder in folders:
                if folder == self.output:
                    break
                folder.rmdir()
