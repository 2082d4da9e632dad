"""Reading YAML as people type it, and the paths in it."""

import glob
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, YAMLError
from ruamel.yaml.constructor import SafeConstructor

from .errors import InputError
from .input_files import COMPRESSIONS, file_system, is_url

MAX_YAML_BYTES = 4 << 20
LIST_SUFFIXES = (".txt", ".list", ".lst")
# What a file of events has near its start, and a list of files never has: a format's own words,
# or a row of numbers.
EVENT_TEXT = re.compile(
    rb"HepMC::|JETSCAPE_FINAL_STATE|^[ \t]*([-+]?\.?\d[-+.\deE]*[ \t]+){4}[-+.\d]", re.MULTILINE
)
Overrides = Iterable[str] | Mapping[str, Any]  # "a.b=value", as for --set, or {"a.b": value}.


class _TextKeys(SafeConstructor):
    """A key is the text that was typed: a sample may be called 2018, 1.10 or true."""

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        for key, _ in node.value:
            if isinstance(key.value, str) and key.value != "<<":
                key.tag = "tag:yaml.org,2002:str"
        return super().construct_mapping(node, deep)


def parse_yaml(text: bytes | str, where: object) -> Any:
    """Parse YAML 1.2, in which 1e-3 is a number and a repeated key is an error."""
    yaml = YAML(typ="safe", pure=True)
    yaml.Constructor = _TextKeys
    try:
        return yaml.load(text)
    except (YAMLError, ValueError, TypeError, RecursionError) as error:
        mark, cause = getattr(error, "problem_mark", None), getattr(error, "problem", None)
        place = f"{where}, line {mark.line + 1}" if mark else where
        cause = (cause or " ".join(str(error).split())).split(" with value ")[0]
        hint = "; indent with spaces, not tabs" if "'\\t'" in cause else ""
        hint = "; save it as UTF-8" if "unacceptable character" in cause else hint
        if "\xa0".encode() in (text if isinstance(text, bytes) else os.fsencode(text)):
            hint += "; it holds a non-breaking space"
        raise InputError(f"{place}: not valid YAML: {cause}{hint}") from None


def read_yaml(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > MAX_YAML_BYTES:
            raise InputError(f"{path}: too large for a settings file")
        content = parse_yaml(path.read_bytes(), path)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror.lower()}") from None  # type: ignore[union-attr]
    if not isinstance(content, dict):
        raise InputError(f"{path}: expected settings, as 'key: value' lines")
    return content


def overridden(content: dict[str, Any], overrides: Overrides) -> dict[str, Any]:
    def assigned(section: Any, keys: list[str], value: Any) -> Any:
        if not keys:
            return value
        section = section if isinstance(section, dict) else {}
        return section | {keys[0]: assigned(section.get(keys[0]), keys[1:], value)}

    if isinstance(overrides, str):
        overrides = [overrides]
    changes = overrides.items() if isinstance(overrides, Mapping) else map(_assignment, overrides)
    for key, value in changes:
        content = assigned(content, key.split("."), value)
    return content


def _assignment(option: str) -> tuple[str, Any]:
    key, equals, text = option.partition("=")
    if not (key and equals):
        raise InputError(f"--set {option}: expected key=value")
    return key.strip(), parse_yaml(text, f"--set {key}")


def resolve(path: str, base: Path) -> str:
    """Return an absolute path or a URL, with ~ and environment variables filled in."""
    if not is_url(path) and os.path.lexists(base / path):
        return os.path.abspath(base / path)  # noqa: PTH100 (a link keeps its own name)
    path = os.path.expanduser(os.path.expandvars(path))  # noqa: PTH111 (leaves an unknown ~name)
    if unset := re.search(r"\$\{?(\w+)", path):
        raise InputError(f"{path}: the environment variable {unset[1]} is not set")
    return path if is_url(path) else os.path.abspath(base / path)  # noqa: PTH100


def expand(entries: Iterable[str], base: Path) -> list[str]:
    """List the files that these paths, patterns, URLs and lists name, sorted and each once."""
    return sorted({path for entry in entries for path in _expand(entry, base, follow_lists=True)})


def _expand(entry: str, base: Path, follow_lists: bool) -> Iterator[str]:
    as_typed = resolve(entry, base)
    for path in _matches(entry, base):
        listed = _listed(path, named=path == as_typed) if follow_lists else None
        if listed is None:
            yield path
            continue
        for number, line in listed:
            try:
                yield from _expand(line, Path(path).parent, follow_lists=False)
            except InputError as error:
                raise InputError(f"{path}, line {number}: {error}") from None


def _matches(entry: str, base: Path) -> list[str]:
    path = resolve(entry, base)
    if is_url(path):
        if "*" not in path:
            return [path]
        system, pattern = file_system(path)
        server = re.match(r"[^/]*//[^/]*/", path) if path.startswith("root:") else None
        found = [
            server[0] + p if server else system.unstrip_protocol(p) for p in system.glob(pattern)
        ]
    elif Path(path).is_dir():
        raise InputError(f"{path}: is a folder; name its files, as in {Path(entry) / '*'}")
    elif os.path.lexists(path):
        return [path]
    elif not glob.has_magic(entry):
        raise InputError(f"{path}: no such file")
    else:
        # Brackets are part of a name if that finds files, and a pattern otherwise.
        pattern = os.path.relpath(path, base)
        names: list[str] = []
        for attempt in (pattern.replace("[", "[[]"), pattern):
            names = names or glob.glob(attempt, root_dir=base, recursive=True)  # noqa: PTH207
        found = [resolve(name, base) for name in names if not (base / name).is_dir()]
    if not found:
        raise InputError(f"{path}: the pattern matches no file")
    return found


def _listed(path: str, named: bool) -> list[tuple[int, str]] | None:
    """Return the numbered entries of a text file that lists inputs, or None for any other file."""
    has_suffix = path.lower().endswith(LIST_SUFFIXES)
    if is_url(path) or not (has_suffix or named) or not os.access(path, os.R_OK):
        return None
    with Path(path).open("rb") as file:
        head = file.read(4096)
        if b"\0" in head or EVENT_TEXT.search(head) or head.startswith((b"PAR1", *COMPRESSIONS)):
            return None
        lines = os.fsdecode(head + file.read(64 << 20)).removeprefix("\ufeff").splitlines()
    entries = [(number, line.strip().strip("\"'")) for number, line in enumerate(lines, 1)]
    entries = [(number, line) for number, line in entries if line and not line.startswith("#")]
    if entries and not has_suffix:
        try:
            _matches(entries[0][1], Path(path).parent)
        except (InputError, OSError):
            return None
    return entries or None


def flattened(changes: dict[str, Any], path: str = "") -> Iterator[tuple[str, Any]]:
    """List nested settings by their dotted keys."""
    for key, value in changes.items():
        yield from (
            flattened(value, f"{path}{key}.") if isinstance(value, dict) else [(path + key, value)]
        )


def differences(first: Any, second: Any, path: str = "") -> Iterator[str]:
    """List the dotted keys at which two nested settings differ."""
    if isinstance(first, dict) and isinstance(second, dict):
        for key in first | second:
            yield from differences(first.get(key), second.get(key), f"{path}.{key}".lstrip("."))
    elif first != second:
        yield path
