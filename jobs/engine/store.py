"""The store: a receipt for each finished task, and its files, which are named by their content.

A stored file is in one place at a time: in the store or, while it is shown, in the output folder.
So showing it costs no space, and needs no links. Only the process that holds the lock writes here.
"""

import dataclasses
import json
import shutil
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Self

from ...core.errors import InputError
from ...core.files import file_digest, read_json, with_folder, write_json
from .job import Report
from .task import TEMPORARY

STORE = ".jetquench"


class Stored(NamedTuple):
    """Describes a file's content. Its size and time spare reading it, as long as they stay."""

    digest: str
    size: int
    modified: int

    @classmethod
    def at(cls, path: Path, digest: str) -> Self:
        status = path.stat()
        return cls(digest, status.st_size, status.st_mtime_ns)

    def is_at(self, path: Path) -> bool:
        if not path.is_file():
            return False
        found = self.at(path, self.digest)
        return found == self or (found.size == self.size and file_digest(path) == self.digest)


UNKNOWN = Stored("", -1, 0)  # No file has this content.


@dataclass
class Receipt:
    kind: str  # The task's class.
    key: str
    name: str
    inputs: dict[str, str]  # The digests that the key is made of.
    files: dict[str, Stored] = field(default_factory=dict)
    value: Any = None
    seconds: float = 0.0
    error: str | None = None
    kept_in: str | None = None  # The folder of a permanent task's files, under the output folder.


@dataclass
class Manifest:
    """Says what the output folder shows."""

    command: str = ""  # The one that the folder belongs to.
    files: dict[str, Stored] = field(default_factory=dict)
    keys: list[str] = field(default_factory=list)  # Of the tasks that those files rest on.
    inputs: list[str] = field(default_factory=list)  # The files that a run has read. They stay.


class Store:
    def __init__(self, output: Path) -> None:
        self.output, self.root = output, output / STORE
        self.scratch, self.earlier = self.root / "scratch", self.root / "earlier"
        self.temporary = self.root / "temporary"
        self.is_writable = False  # It is set while the lock is held.
        self.set_aside: list[Path] = []
        self.aside_folder = self.earlier / time.strftime("%Y-%m-%d-%H%M%S")
        self._unsaved: dict[str, Receipt] = {}
        self.others: list[Store] = []  # Those of other folders, whose results may be taken in.
        self.manifest = Manifest()
        self._shown_at: dict[str, list[str]] = {}

    def read_manifest(self) -> bool:
        """Return whether there is one."""
        if not (path := self.root / "manifest.json").exists():
            return False
        stored = read_json(path, "manifest")
        self._take(Manifest(**_with_stored_files(stored)))
        return True

    def save_manifest(self, manifest: Manifest) -> None:
        if self.is_writable and manifest != self.manifest:
            write_json(self.root / "manifest.json", "manifest", vars(manifest), indent=None)
        self._take(manifest)

    def _take(self, manifest: Manifest) -> None:
        self.manifest, self._shown_at = manifest, {}
        for name, stored in manifest.files.items():
            self._shown_at.setdefault(stored.digest, []).append(name)

    def receipt_path(self, kind: str, key: str) -> Path:
        return self.root / "receipts" / kind / f"{key}.json"

    def receipt(self, kind: str, key: str) -> Receipt | None:
        """A damaged receipt is as good as none: its task is done again."""
        try:
            stored = read_json(self.receipt_path(kind, key), "receipt")
            return Receipt(**_with_stored_files(stored))
        except (InputError, TypeError, KeyError):
            return self._unsaved.get(key)

    def receipts(self, kind: str = "*") -> Iterator[Receipt]:
        for path in sorted(self.root.glob(f"receipts/{kind}/*.json")):
            if receipt := self.receipt(path.parent.name, path.stem):
                yield receipt

    def save(self, receipt: Receipt) -> None:
        if self.is_writable:
            path = self.receipt_path(receipt.kind, receipt.key)
            write_json(path, "receipt", vars(receipt), indent=None)
        else:
            self._unsaved[receipt.key] = receipt

    def hidden_path(self, digest: str) -> Path:
        return self.root / "files" / digest[:2] / digest

    def temporary_path(self, receipt: Receipt, name: str) -> Path:
        return self.temporary / f"{receipt.key}-{Path(name).name}"

    def locate(self, stored: Stored) -> Path | None:
        """Find a whole copy of this content."""
        shown = [self.output / name for name in self._shown_at.get(stored.digest, [])]
        return next(filter(stored.is_at, [*shown, self.hidden_path(stored.digest)]), None)

    def paths_of(self, receipt: Receipt) -> dict[str, Path | None]:
        """Find each of a task's files. One that is missing or damaged gives None."""
        paths: dict[str, Path | None] = {}
        before = dict(receipt.files)
        for name, stored in before.items():
            if name.startswith(TEMPORARY):  # Its task counts as done without it.
                paths[name] = self.temporary_path(receipt, name)
                continue
            if receipt.kept_in is None:
                paths[name] = self.locate(stored)
            else:
                kept = self.output / receipt.kept_in / name
                paths[name] = kept if stored.is_at(kept) else None
            if path := paths[name]:  # A copy of the folder has other times; note them once.
                receipt.files[name] = Stored.at(path, stored.digest)
        if receipt.files != before:
            self.save(receipt)
        return paths

    def commit(self, receipt: Receipt, report: Report) -> Receipt:
        """Take in what a task wrote. The receipt comes last, so that it never promises too much."""
        files = dict(receipt.files)
        for name, digest in report.files.items():
            written = report.folder / name
            stored = Stored.at(written, digest)
            if name.startswith(TEMPORARY):
                path = written.replace(with_folder(self.temporary_path(receipt, name)))
            elif receipt.kept_in is not None:
                path = self.output / receipt.kept_in / name
                if path.exists() and not stored.is_at(path):
                    self.move_aside(path)
                shutil.move(written, with_folder(path))
            elif not (path := self.locate(stored)):  # type: ignore[assignment]
                path = written.replace(with_folder(self.hidden_path(digest)))
            files[name] = Stored.at(path, digest)
        # Through JSON, so that a fresh value is just what a later run will read.
        value = json.loads(json.dumps(report.value))
        receipt = dataclasses.replace(receipt, files=files, value=value, seconds=report.seconds)
        self.save(receipt)
        shutil.rmtree(report.folder)
        return receipt

    def borrow(self, kind: str, key: str) -> Receipt | None:
        """Take in a task that another folder has finished, with links to its files."""
        for other in self.others if self.is_writable else ():
            receipt = other.receipt(kind, key)
            if receipt and not receipt.error and all((paths := other.paths_of(receipt)).values()):
                folder = self.scratch / key
                kept = [name for name in paths if not name.startswith(TEMPORARY)]
                for name in kept:
                    _link_or_copy(Path(paths[name] or ""), with_folder(folder / name))
                folder.mkdir(exist_ok=True)
                digests = {name: receipt.files[name].digest for name in kept}
                return self.commit(receipt, Report(folder, digests, receipt.value, receipt.seconds))
        return None

    def move_aside(self, path: Path) -> None:
        """Keep, under its own name, a file that no receipt could bring back."""
        target = self.aside_folder / path.relative_to(self.output)
        while target.exists():
            target = target.with_name(f"{target.name}~")
        self.set_aside.append(Path(shutil.move(path, with_folder(target))))


def _with_stored_files(read: dict[str, Any]) -> dict[str, Any]:
    return read | {"files": {name: Stored(*facts) for name, facts in read["files"].items()}}


def _link_or_copy(source: Path, target: Path) -> None:
    try:
        target.hardlink_to(source)
    except OSError:  # Some file systems, such as AFS and EOS, have no links between folders.
        shutil.copy2(source, target)
