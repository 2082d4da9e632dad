"""A user's own function or network, from a Python file."""

import importlib
import runpy
import sys
import threading
import traceback
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from .config_file import resolve
from .errors import InputError, JetquenchError
from .files import digest
from .sources import PACKAGE, sources_of

MODULE = "<plugin>"
_IMPORT_LOCK = threading.RLock()


@dataclass(frozen=True)
class Plugin:
    path: str = field(compare=False)
    name: str
    own_code: str  # The digest of the file, and of the user's modules that it imports.
    all_code: str  # The same, with the parts of jetquench and the libraries that those use.
    modules: tuple[str, ...] = field(compare=False)  # The names of the user's modules.

    @classmethod
    def named(cls, reference: str, base: Path) -> Self:
        """Find `file.py:name`. A relative path starts from `base`."""
        file, _, name = reference.rpartition(":")
        if not (file and name.isidentifier()):
            raise InputError(f"{reference}: expected 'file.py:name'")
        path = Path(resolve(file, base))
        if not path.is_file():
            raise InputError(f"{path}: no such file")
        sources = sources_of(MODULE, path, path.parent)
        own = {m: text for m, text in sources.modules.items() if m.split(".")[0] != PACKAGE}
        own_code = f"{own.pop(MODULE)}:{name}" + (f":{digest(own)}" if own else "")
        return cls(str(path), name, own_code, sources.digest, tuple(own))

    def check_unchanged(self, stored: str | None, trained: Path) -> None:
        """Refuse code that is not the one whose digest a model stored."""
        # A model of jetquench 0.1 knows its own file alone, which is where the digest starts.
        if not f"{self.own_code}:".startswith(f"{stored}:"):
            raise InputError(
                f"{self.path}: it, or a module that it imports, has changed since {trained} was "
                "trained with it"
            )

    def load(self) -> Any:
        with self.running():
            if self.name not in (names := runpy.run_path(self.path)):
                raise InputError(f"{self.path}: defines no '{self.name}'")
            return names[self.name]

    @contextmanager
    def running(self) -> Iterator[None]:
        """Run the user's code inside this. An error in it is reported with its file and line."""
        try:
            with self._own_modules():
                yield
        except (JetquenchError, OSError, MemoryError):
            raise
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            lines = [frame.lineno for frame in frames if frame.filename == self.path]
            place = f"{self.path}, line {lines[-1]}" if lines else self.path
            raise InputError(
                f"{place}: {self.name} failed: {type(error).__name__}: {error}"
            ) from error

    @contextmanager
    def _own_modules(self) -> Iterator[None]:
        """Let the file import the modules beside it, as they are now on disk.

        A worker outlives edits, and serves analyses whose modules share a name, so it keeps none.
        """
        folder, tops = str(Path(self.path).parent), {name.split(".")[0] for name in self.modules}

        def unload() -> dict[str, Any]:
            loaded = [name for name in list(sys.modules) if name.split(".")[0] in tops]
            return {name: sys.modules.pop(name) for name in loaded}

        with _IMPORT_LOCK:
            others, wrote_no_bytecode = unload(), sys.dont_write_bytecode
            # Python takes bytecode for current if an edit kept the size and the second.
            sys.dont_write_bytecode = True
            sys.path.insert(0, folder)
            importlib.invalidate_caches()
            try:
                yield
            finally:
                sys.path.remove(folder)
                sys.dont_write_bytecode = wrote_no_bytecode
                unload()
                sys.modules.update(others)


def running(plugin: Plugin | None) -> AbstractContextManager[None]:
    """Do as `Plugin.running` does, where there may be no plugin."""
    return plugin.running() if plugin else nullcontext()
