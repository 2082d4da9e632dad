"""Finding all the code that a module depends on, without running any of it.

A result is only as fresh as the code that made it, so the keys of results include this.
"""

import ast
import functools
import importlib.metadata
import importlib.util
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from .files import digest, file_digest, stamp

PACKAGE = "jetquench"
DATA_SUFFIXES = (".html", ".tcl")  # A module depends on such a file beside it if it names it.


class Import(NamedTuple):
    module: str
    is_late: bool  # It stands inside a function.


@dataclass
class Sources:
    modules: dict[str, str] = field(default_factory=dict)  # The digest of each one's text.
    libraries: set[str] = field(default_factory=set)  # Installed ones, which count by version.

    @property
    def digest(self) -> str:
        return digest([self.modules, {name: _version(name) for name in self.libraries}])


def sources_of(
    module: str,
    path: str | Path | None,
    folder: Path | None = None,
    follows: Callable[[str, Import], bool] = lambda importer, imported: True,
) -> Sources:
    """Follow the import statements of `module`, whose file is `path`, as far as they lead.

    Modules are looked for in `folder` first. `follows` can leave some imports out.
    """
    assert path
    sources, waiting, seen = Sources(), [(module, Path(path))], {module}
    while waiting:
        name, file = waiting.pop()
        sources.modules[name], imports = _read(name, file, tuple(stamp(file)))
        for imported in imports:
            top = imported.module.partition(".")[0]
            if imported.module in seen or not follows(name, imported):
                continue
            seen.add(imported.module)
            if top in sys.stdlib_module_names or top in sources.libraries:
                continue
            if top != PACKAGE and _is_installed(top, folder):
                sources.libraries.add(top)
            elif found := _locate(imported.module, folder):
                found = found / "__init__.py" if found.is_dir() else found
                waiting += [(imported.module, found)] if found.is_file() else []
            elif exporter := _lazy_exporter(imported.module, folder):
                waiting.append(exporter)
    return sources


@functools.lru_cache(maxsize=1000)
def _read(module: str, file: Path, _stamp: tuple[int, ...]) -> tuple[str, list[Import]]:
    """Return the digest of a module, with the data files that it names, and what it imports."""
    text = file.read_bytes()
    data = [path for suffix in DATA_SUFFIXES for path in sorted(file.parent.glob(f"*{suffix}"))]
    named = [path for path in data if module.startswith(PACKAGE) and path.name.encode() in text]
    try:
        statements = ast.parse(text).body
    except (SyntaxError, ValueError):
        statements = []  # Loading it will report the line.
    package = module if file.stem == "__init__" else module.rpartition(".")[0]
    return "".join(map(file_digest, [file, *named])), list(_imports(statements, package, False))


def _imports(statements: list[ast.stmt], package: str, is_late: bool) -> Iterator[Import]:
    for statement in statements:
        names: list[str] = []
        if isinstance(statement, ast.Import):
            names = [alias.name for alias in statement.names]
        elif isinstance(statement, ast.ImportFrom):
            above = package.rsplit(".", statement.level - 1)[0] if statement.level else ""
            origin = ".".join(filter(None, [above, statement.module]))
            # Each name may be a module itself.
            names = [f"{origin}.{alias.name}" for alias in statement.names if origin]
        for parts in (name.split(".") for name in names):
            for end in range(len(parts)):  # Importing a module runs the packages above it.
                yield Import(".".join(parts[: end + 1]), is_late)
        inner_is_late = is_late or isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef)
        for block in ("body", "orelse", "handlers", "finalbody", "cases"):
            yield from _imports(getattr(statement, block, []), package, inner_is_late)


def _locate(module: str, folder: Path | None) -> Path | None:
    """Return the module's file or, for a package, its folder."""
    return _locate_own(module) if module.startswith(f"{PACKAGE}.") else _search(module, folder)


@functools.cache
def _locate_own(module: str) -> Path | None:
    return _search(module, None)


def _search(module: str, folder: Path | None) -> Path | None:
    parent, _, name = module.rpartition(".")
    if parent not in ("", PACKAGE):
        above = _locate(parent, folder)
        return _inside(above, name) if above and above.is_dir() else None
    beside = _inside(folder, name) if folder and not parent else None
    if beside and (beside.is_file() or (beside / "__init__.py").is_file()):
        return beside
    try:
        spec = importlib.util.find_spec(module)
    except ValueError:  # It was made in memory, as a notebook's __main__ is.
        return None
    places = [*(spec.submodule_search_locations or []), spec.origin] if spec else []
    # A folder with no __init__.py is a package only if nothing else has its name.
    return Path(places[0]) if places and places[0] else beside


def _inside(folder: Path, name: str) -> Path | None:
    candidates = (folder / name / "__init__.py", folder / f"{name}.py", folder / name)
    found = next(filter(Path.exists, candidates), None)
    return found.parent if found == candidates[0] else found


def _lazy_exporter(dotted: str, folder: Path | None) -> tuple[str, Path] | None:
    """A package that exports its names lazily says in `__init__.pyi` where each comes from."""
    package, _, name = dotted.rpartition(".")
    place = _locate(package, folder) if package.startswith(f"{PACKAGE}.") else None
    if not (place and (stub := place / "__init__.pyi").is_file()):
        return None
    for imported, _ in _read(package, stub, tuple(stamp(stub)))[1]:
        module, _, last = imported.rpartition(".")
        if last == name and (found := _locate(module, folder)):
            return module, found / "__init__.py" if found.is_dir() else found
    return None


def _is_installed(top: str, folder: Path | None) -> bool:
    place = _locate(top, folder)
    return bool(place and place.parent != folder and _holds_libraries(place.parent))


@functools.cache
def _holds_libraries(folder: Path) -> bool:
    return any(folder.glob("*.dist-info"))


@functools.cache
def _version(library: str) -> str:
    try:
        return importlib.metadata.version(library)
    except importlib.metadata.PackageNotFoundError:  # It installs under another name.
        place = _locate(library, None)
        return str(place and place.stat().st_mtime_ns)
