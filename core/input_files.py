"""Opening an input file, local or remote, compressed or not."""

import io
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any, TypeVar, cast

import fsspec
from fsspec.compression import compr

from .errors import BrokenFile, InputError, JetquenchError, ServerDown, require_extra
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
RETRY_PAUSES = (1, 4, 15, 40)  # In seconds, before each new attempt to reach a server.
SILENCE_SECONDS = 60  # An HTTP server that sends nothing for this long has failed.
TRY_LATER = (408, 425, 429)  # HTTP's statuses below 500 that do not mean no.

Answer = TypeVar("Answer")


def is_url(path: str) -> bool:
    return "://" in path


class Server:
    """The file system behind a URL. It tries again when it fails, and never hides an outage."""

    def __init__(self, url: str, system: fsspec.AbstractFileSystem) -> None:
        self.url, self.system = url, system
        self.unstrip_protocol = system.unstrip_protocol

    def ask(self, question: Callable[[], Answer]) -> Answer:
        return _retried(self.url, question)

    def glob(self, pattern: str) -> list[str]:
        def unless_missing(error: OSError) -> None:
            if not _says_missing(error):  # fsspec would take the folder for an empty one.
                raise error

        self.system.invalidate_cache()
        try:
            return self.ask(lambda: self.system.glob(pattern, on_error=unless_missing))
        except FileNotFoundError:
            return []


class _RemoteFile(io.RawIOBase):
    """After a failure, it opens the file again and goes on from the same byte."""

    def __init__(self, server: Server, name: str) -> None:
        self.server, self.name = server, name
        self.file: Any = None
        self.position = 0
        self.failure: Exception | None = None
        if (size := server.ask(lambda: server.system.size(name))) is None:
            raise InputError(f"{server.url}: the server does not tell the file's size; download it")
        self.size: int = size

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        if (position := offset + (0, self.position, self.size)[whence]) < 0:
            raise OSError("a position before the start of the file")
        self.position = position
        return position

    def readinto(self, buffer: Any) -> int:
        if (count := min(len(buffer), self.size - self.position)) <= 0:
            return 0
        try:
            buffer[:count] = self.server.ask(lambda: self._fetch(count))
        except JetquenchError as error:
            self.failure = error
            raise
        self.position += count
        return count

    def close(self) -> None:
        self._disconnect()
        super().close()

    def _fetch(self, count: int) -> bytes:
        try:
            self.file = self.file or self.server.system.open(self.name, "rb")
            self.file.seek(self.position)
            data = b""
            while len(data) < count:
                if not (more := self.file.read(count - len(data))):
                    raise ConnectionError("the connection closed in mid-file")
                data += more
            return data
        except Exception:
            self._disconnect()
            raise

    def _disconnect(self) -> None:
        file, self.file = self.file, None
        if file:
            with suppress(OSError):
                file.close()


def file_system(url: str) -> tuple[Server, str]:
    """Return the server of a URL, and the name that the file has there."""
    if url.startswith("root:"):
        require_extra("xrootd", "fsspec_xrootd", f"Reading {url}")
    try:
        options = _http_options(url) if _is_http(url) else {}
        fsspec.get_filesystem_class(url.partition("://")[0].rpartition("::")[2])
    except (ImportError, ValueError) as error:
        raise InputError(f"{url}: cannot open this kind of URL ({error})") from error
    # Some protocols connect as soon as their file system is made.
    system, name = _retried(url, lambda: fsspec.url_to_fs(url, **options))
    return Server(url, system), name


def version_of(path: str) -> object:
    """Return something that changes whenever the file does, without reading the file.

    Where nothing can tell, it is new each time, so that the file is read again.
    """
    try:
        if not is_url(path):
            return stamp(Path(path))
        server, name = file_system(path)
        server.system.invalidate_cache()
        facts = server.ask(lambda: server.system.info(name))
    except OSError:
        return None  # Its reader will say why.
    told = {key: str(value) for key, value in facts.items() if key.lower() in VERSION_FACTS}
    return [facts.get("size"), told] if told else uuid.uuid4().hex


@contextmanager
def opened(path: str) -> Iterator[IO[bytes]]:
    """Give the file's bytes, decompressed. Whatever fails inside is blamed on the file,
    unless its server has failed.

    So never write inside it: a full disk must not pass for a broken input. A generator may yield
    inside it, since what its consumer raises does not come back in.
    """
    try:
        with _remote(path) if is_url(path) else fsspec.filesystem("file").open(path) as file:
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
        cause = _first_line(error)
        raise BrokenFile(f"{path}: cannot be read, damaged or cut short ({cause})") from error


@contextmanager
def _remote(url: str) -> Iterator[IO[bytes]]:
    with _RemoteFile(*file_system(url)) as file:
        try:
            yield cast(IO[bytes], file)
        finally:
            if file.failure:  # A decoder may have turned it into an error of its own.
                raise file.failure


def _retried(url: str, question: Callable[[], Answer]) -> Answer:
    """Return a server's answer. Raise FileNotFoundError only if the server says that it is so."""
    for pause in (*RETRY_PAUSES, 0):
        try:
            return question()
        except (MemoryError, IsADirectoryError):
            raise
        except Exception as error:  # Each protocol's library has its own kinds of error.
            cause = _passing_cause(url, error)
        time.sleep(pause)
    raise ServerDown(
        f"{url}: the server failed {len(RETRY_PAUSES) + 1} times ({cause}). "
        "Finished work is kept; run again when the server is back."
    )


def _passing_cause(url: str, error: BaseException) -> str:
    """Describe a failure that may pass, and raise one that will not."""
    # fsspec's HTTP calls every failure FileNotFoundError, and chains the true one.
    if _is_http(url) and isinstance(error, FileNotFoundError):
        error = error.__cause__ or error
    if _says_missing(error):
        raise FileNotFoundError(url) from error
    status, cause = getattr(error, "status", None), _first_line(error)
    is_refusal = status in range(401, 500) and status not in TRY_LATER
    if is_refusal or isinstance(error, PermissionError):
        raise InputError(f"{url}: the server refuses access ({cause})") from error
    if isinstance(error, ValueError):  # A bad URL, or a server that cannot send part of a file.
        raise InputError(f"{url}: cannot be read from this server ({cause})") from error
    return cause


def _is_http(url: str) -> bool:
    return url.startswith(("http://", "https://"))


def _http_options(url: str) -> dict[str, Any]:
    from aiohttp import ClientTimeout  # It is slow to import, and local files do not need it.

    timeout = ClientTimeout(sock_connect=SILENCE_SECONDS, sock_read=SILENCE_SECONDS)
    own = fsspec.config.conf.get(url.partition(":")[0], {}).get("client_kwargs", {})
    # The default cache joins its blocks wrongly if one of them arrives short.
    return {"client_kwargs": {"timeout": timeout} | own, "cache_type": "readahead"}


def _says_missing(error: BaseException) -> bool:
    return (
        isinstance(error, FileNotFoundError)
        or getattr(error, "status", None) in (404, 410)
        or "no such file" in str(error).lower()  # XRootD says it in words alone.
    )


def _first_line(error: BaseException) -> str:
    return next(iter(str(error).strip().splitlines()), type(error).__name__)
