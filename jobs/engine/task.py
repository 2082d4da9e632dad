"""A unit of work, and the key that says whether it has been done."""

import dataclasses
import sys
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Generic, TypeVar

from ...core.files import digest, with_folder
from ...core.section import Section
from ...core.sources import Import, Sources, sources_of

Value = TypeVar("Value")
CHECKPOINTS = "checkpoints"  # A folder of the store.
INTERNAL = ".internal"  # A task's files under this folder are for later tasks, and are not shown.
# Those under this one are large and quickly made. They go when their stage ends, and are made again
# if a later task needs them.
TEMPORARY = f"{INTERNAL}/temporary"


@dataclass(frozen=True)
class File:
    """A file that a task reads. Its content goes into the task's key, and its path does not."""

    path: Path = field(compare=False)
    digest: str


@dataclass(frozen=True)
class Output:
    """Where a task writes. What it leaves there goes into the store when it ends."""

    folder: Path
    key: str
    local_disk: str | None

    def path(self, *parts: str) -> Path:
        """Name a file by the path that it will have in the output folder."""
        return with_folder(self.folder.joinpath(*parts))

    def part(self, *folders: str, suffix: str = ".parquet") -> Path:
        """Name a file after this task, in a folder that many tasks write to."""
        return self.path(*folders, self.key + suffix)

    @property
    def checkpoint(self) -> Path:
        """Name a file that outlives a stopped attempt at this task. It goes when the task ends."""
        return self.folder.parents[1] / CHECKPOINTS / self.key

    @contextmanager
    def workspace(self) -> Iterator[Path]:
        """Give a temporary folder on the worker's own disk."""
        with tempfile.TemporaryDirectory(dir=self.local_disk) as name:
            yield Path(name)


@dataclass(frozen=True, kw_only=True)
class Task(ABC, Generic[Value]):
    """A subclass lists its inputs as dataclass fields, and does its work in `run`.

    The key covers every field and the code, so a task cannot depend on something that its key
    lacks. A field that changes no result is declared with `compare=False`.
    """

    name: str = field(compare=False)  # For people.
    # It runs in the submitting process, as it takes less time than starting a worker.
    is_quick: ClassVar[bool] = False
    # Its files are raw data. They are shown at once and for good, and no upgrade makes them stale.
    is_permanent: ClassVar[bool] = False

    @abstractmethod
    def run(self, output: Output) -> Value:
        """Do the work. The value must be something that JSON can hold."""

    def temporary_inputs(self) -> Iterable[Path]:
        """List the files that it reads from another task's `TEMPORARY` folder."""
        return ()

    def input_digests(self) -> dict[str, str]:
        return {name: digest(value) for name, value in _keyed(self).items()}


@dataclass(frozen=True)
class Result(Generic[Value]):
    """A finished task, as later stages see it."""

    value: Value
    files: dict[str, File]  # By the path that the task gave each.

    def file(self, prefix: str = "", suffix: str = "") -> File:
        """Return the first file whose path starts and ends so."""
        return next(f for n, f in self.files.items() if n.startswith(prefix) and n.endswith(suffix))


def code_of(module: str) -> Sources:
    """Find the code that the tasks of this module can run."""
    jobs = __package__.rpartition(".")[0]

    def follows(importer: str, imported: Import) -> bool:
        # What another stage imports late is for its own tasks, whose results come in as inputs.
        is_anothers = imported.is_late and importer != module and importer.startswith(jobs)
        return not (is_anothers or imported.module.startswith(__package__))

    return sources_of(module, sys.modules[module].__file__, follows=follows)


def _keyed(value: Any) -> Any:
    """Reduce an input to what JSON can hold, without the parts that change no result."""
    if isinstance(value, File):
        return value.digest
    if isinstance(value, Section):
        return value.model_dump(mode="json")
    if dataclasses.is_dataclass(value):
        names = [part.name for part in dataclasses.fields(value) if part.compare]
        return {name: _keyed(getattr(value, name)) for name in names}
    if isinstance(value, Mapping):
        return {key: _keyed(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_keyed, value))
    return value
