"""Running another program, and saying what went wrong if it fails."""

import os
import shlex
import shutil
import signal
import subprocess
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from ..core.config_file import resolve
from ..core.errors import InputError, JetquenchError

OUTPUT_LOG = "output.log"
LOG_LINES = 15
WATCH_SECONDS = 0.2


def find_program(name: str, base: Path) -> Path:
    """Look for a program from the folder `base`, and then on PATH."""
    path = resolve(name, base)
    found = path if os.path.lexists(path) or os.sep in name else shutil.which(name)
    if not (found and Path(found).is_file() and os.access(found, os.X_OK)):
        raise InputError(f"{found or name}: no such program, or it is not executable")
    return Path(found).absolute()


@dataclass(frozen=True)
class Program:
    command: Sequence[str]
    folder: Path
    environment: Mapping[str, str] = field(default_factory=dict)  # On top of the caller's.

    def run(self, watch: Callable[[], None] | None = None) -> None:
        """`watch` is called as the program runs, and at its end. If it raises, the program ends."""
        with (self.folder / OUTPUT_LOG).open("wb") as log:
            try:
                process = subprocess.Popen(
                    self.command,
                    cwd=self.folder,
                    env=os.environ | dict(self.environment),
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                )
            except OSError as error:
                raise self.failure(f"could not start ({error.strerror})") from error
        try:
            while watch and process.returncode is None:
                with suppress(subprocess.TimeoutExpired):
                    process.wait(WATCH_SECONDS)
                watch()
            status = process.wait()
        finally:
            process.kill()
            process.wait()
        if status < 0:
            raise self.failure(f"was killed ({signal.strsignal(-status)})")
        if status:
            raise self.failure(f"exited with status {status}")

    def failure(self, what: str) -> JetquenchError:
        lines = [f"{Path(self.command[0]).name} {what}.", f"Command: {shlex.join(self.command)}"]
        for log in sorted(self.folder.glob("*.log")):
            if end := log.read_text(errors="replace").strip().splitlines()[-LOG_LINES:]:
                lines += [f"End of {log.name}:", *(f"  {line[-300:]}" for line in end)]
        return JetquenchError("\n".join(lines))
