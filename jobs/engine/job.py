"""A task as a worker gets it, and the worker's report."""

import functools
import gc
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...core.errors import JetquenchError
from ...core.files import file_digest
from .task import Output, Task, code_of


@dataclass(frozen=True)
class Report:
    folder: Path
    files: dict[str, str]  # The digest of each, by its path in the folder.
    value: Any
    seconds: float


class Job:
    """It is no dataclass, since Dask would search through one for its own objects."""

    def __init__(self, task: Task[Any], key: str, code: dict[str, str], scratch: Path) -> None:
        self.task, self.key, self.code, self.scratch = task, key, code, scratch

    def run(self, local_disk: str | None = None) -> Report:
        if _code_as_loaded(type(self.task).__module__) != self.code:
            raise JetquenchError(
                f"{self.task.name}: the process that took this task has loaded other code than "
                "jetquench has now. Restart it, or the cluster, and run again."
            )
        folder = Path(tempfile.mkdtemp(".tmp", dir=self.scratch))
        start = time.perf_counter()
        output = Output(folder, self.key, local_disk)
        value = self.task.run(output)
        output.checkpoint.unlink(missing_ok=True)
        gc.collect(1)  # A closed ROOT file is a cycle of objects, and they would pile up.
        paths = sorted(path for path in folder.rglob("*") if path.is_file())
        files = {path.relative_to(folder).as_posix(): file_digest(path) for path in paths}
        return Report(folder, files, value, time.perf_counter() - start)


@functools.cache
def _code_as_loaded(module: str) -> dict[str, str]:
    """A process that outlives an edit must not file the old code's results under the new key."""
    return code_of(module).modules
