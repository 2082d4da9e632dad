"""A user's own function or network, from a Python file."""

import runpy
import traceback
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from .config_file import resolve
from .errors import InputError, JetquenchError
from .files import file_digest


@dataclass(frozen=True)
class Plugin:
    path: str
    name: str
    digest: str

    @classmethod
    def named(cls, reference: str, base: Path) -> Self:
        file, _, name = reference.rpartition(":")
        if not (file and name.isidentifier()):
            raise InputError(f"{reference}: expected 'file.py:name'")
        path = Path(resolve(file, base))
        if not path.is_file():
            raise InputError(f"{path}: no such file")
        return cls(str(path), name, f"{file_digest(path)}:{name}")

    def load(self) -> Any:
        with self.blamed():
            if self.name not in (names := runpy.run_path(self.path)):
                raise InputError(f"{self.path}: defines no '{self.name}'")
            return names[self.name]

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Report what goes wrong inside as the user's file's fault, with the line."""
        try:
            yield
        except (JetquenchError, OSError, MemoryError):
            raise
        except Exception as error:
            frames = [
                f for f in traceback.extract_tb(error.__traceback__) if f.filename == self.path
            ]
            place = f"{self.path}, line {frames[-1].lineno}" if frames else self.path
            raise InputError(
                f"{place}: {self.name} failed: {type(error).__name__}: {error}"
            ) from error


def blaming(plugin: Plugin | None) -> AbstractContextManager[None]:
    return plugin.blamed() if plugin else nullcontext()
