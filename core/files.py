"""For what is stored: hashes, JSON, atomic writes, and names that are safe in paths."""

import hashlib
import json
import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import xxhash

from .errors import InputError
from .schema import VERSIONS, check_version


def digest(value: Any) -> str:
    """Hash anything that JSON can hold."""
    return xxhash.xxh3_128_hexdigest(json.dumps(value, sort_keys=True).encode())[:24]


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, xxhash.xxh3_128).hexdigest()[:24]


def stamp(path: Path) -> list[int]:
    """Return numbers that change whenever the file does. Unlike mtime, ctime cannot be set back."""
    status = path.stat()
    return [status.st_size, status.st_mtime_ns, status.st_ctime_ns]


def seed_from(*parts: Any) -> int:
    """Derive a seed that Delphes, Pythia and torch all take. It is never 0, or 'the clock'."""
    return 1 + int(digest(parts), 16) % 899_999_999


def path_name(name: str) -> str:
    """Make a user's name safe as one part of a path. Different names stay different."""
    return re.sub(r'^\.|[\x00-\x1f/\\%:*?"<>|]', lambda found: f"%{ord(found[0]):02X}", name)


def with_folder(path: Path) -> Path:
    """Make the folder that `path` lies in, and return `path`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Give a temporary path to write, which replaces `path` only if all goes well."""
    temporary = with_folder(path).with_name(f"{path.name}.{uuid.uuid4().hex[:8]}.tmp")
    try:
        yield temporary
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def write_json(path: Path, kind: str, content: dict[str, Any], indent: int | None = 1) -> None:
    with atomic(path) as temporary:
        temporary.write_text(
            json.dumps({"format_version": VERSIONS[kind], **content}, indent=indent)
        )


def read_json(path: Path, kind: str) -> dict[str, Any]:
    """Read what `write_json` wrote. Its `format_version` is checked, and left out."""
    try:
        content = json.loads(path.read_bytes())
        version = int(content.pop("format_version"))
    except (FileNotFoundError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{path}: not a jetquench {kind} file ({error})") from error
    check_version(kind, version, path)
    return content
