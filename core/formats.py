"""Opening an input, local or remote, and telling its format by its content."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Literal

import fsspec
from fsspec.compression import compr

from .errors import BrokenFile, InputError, JetquenchError, require_extra

Format = Literal["hepmc2", "hepmc3", "parquet", "delphes"]
COMPRESSIONS = {b"\x1f\x8b": "gzip", b"BZh": "bz2", b"\xfd7zXZ": "xz", b"\x28\xb5\x2f\xfd": "zstd"}
SIGNATURES: dict[bytes, Format] = {
    b"HepMC::IO_GenEvent-START": "hepmc2",
    b"HepMC::Asciiv3-START": "hepmc3",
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


@contextmanager
def opened(path: str) -> Iterator[IO[bytes]]:
    """The file's bytes, decompressed. Whatever fails inside is blamed on the file.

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


def format_of(path: str) -> Format:
    with opened(path) as file:
        head = file.read(1 << 16)
    if head.startswith(b"PAR1"):
        return "parquet"
    if head.startswith(b"root\0"):
        return "delphes"
    found = {head.find(signature): name for signature, name in SIGNATURES.items()}
    if places := sorted(found.keys() - {-1}):
        return found[places[0]]
    if not head.strip():
        raise BrokenFile(f"{path}: the file is empty")
    raise BrokenFile(
        f"{path}: not HepMC2 or HepMC3 text, particle parquet or Delphes ROOT "
        f"(it starts with {head.lstrip()[:30]!r})"
    )
