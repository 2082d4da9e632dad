"""Opening an input file, local or remote, compressed or not."""

import io
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import fsspec
from fsspec.compression import compr

from .errors import BrokenFile, InputError, JetquenchError, require_extra
from .files import stamp

COMPRESSIONS = {b"\x1f\x8b": "gzip", b"BZh": "bz2", b"\xfd7zXZ": "xz", b"\x28\xb5\x2f\xfd": "zstd"}
# What fsspec's file systems call a checksum or a time of change. Its own `ukey` will not do: for
# HTTP that is a hash of the URL alone.
VERSION_FACTS = {
    "etag",
    "content-md5",
    "digest",
    "last-modified",
    "lastmodified",
    "mtime",
    "modify",
}


def is_url(path: str) -> bool:
    return "://" in path


def file_system(path: str) -> tuple[fsspec.AbstractFileSystem, str]:
    if not is_url(path):
        return fsspec.filesystem("file"), path
    if path.startswith("root:"):
        require_extra("xrootd", "fsspec_xrootd", f"Reading {path}")
    try:
        return fsspec.url_to_fs(path)
    except (ImportError, ValueError) as error:
        raise InputError(f"{path}: cannot open this kind of URL ({error})") from error


def version_of(path: str) -> object:
    """Return something that changes whenever the file does, without reading the file.

    Where nothing can tell, it is new each time, so that the file is read again.
    """
    try:
        if not is_url(path):
            return stamp(Path(path))
        system, name = file_system(path)
        system.invalidate_cache()
        facts = system.info(name)
    except OSError:
        return None  # Its reader will say why.
    told = {key: str(value) for key, value in facts.items() if key.lower() in VERSION_FACTS}
    return [facts.get("size"), told] if told else uuid.uuid4().hex


@contextmanager
def opened(path: str) -> Iterator[IO[bytes]]:
    """Give the file's bytes, decompressed. Whatever fails inside is blamed on the file.

    So never write inside it: a full disk must not pass for a broken input. A generator may yield
    inside it, since what its consumer raises does not come back in.
    """
    system, name = file_system(path)
    try:
        with system.open(name, "rb") as file:
            head = file.read(8)
            file.seek(0)
            codec = next((c for magic, c in COMPRESSIONS.items() if head.startswith(magic)), None)
            with compr[codec](file, mode="rb") as stream:
                yield stream
    except (JetquenchError, MemoryError):
        raise
    except FileNotFoundError as error:
        raise BrokenFile(f"{path}: no such file") from error
    except io.UnsupportedOperation as error:
        raise BrokenFile(f"{path}: cannot seek in it; give a file, not a pipe") from error
    except (IsADirectoryError, PermissionError) as error:
        raise BrokenFile(f"{path}: cannot be opened ({error.strerror or error})") from error
    except Exception as error:  # Each decoder has its own kinds of error for damaged bytes.
        cause = next(iter(str(error).strip().splitlines()), type(error).__name__)
        raise BrokenFile(f"{path}: cannot be read, damaged or cut short ({cause})") from error
