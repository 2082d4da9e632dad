"""Running a group of tasks: those that are finished are looked up, and the rest are sent out."""

import errno
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from ...core.errors import BrokenFile, JetquenchError
from ...core.files import digest
from ...core.sources import Sources
from .console import progress, say
from .executors import Executor, SerialExecutor
from .job import Job, Report
from .store import Receipt, Store, Stored
from .task import INTERNAL, TEMPORARY, File, Result, Task, Value, code_of

DISK_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@dataclass(frozen=True)
class Used:
    """A finished task that this run has asked for."""

    stage: str
    folder: str  # Where its files are shown, under the output folder.
    receipt: Receipt
    result: Result[Any]


class _Maker(NamedTuple):
    """Says how a temporary file is made again."""

    group: str
    folder: str
    task: Task[Any]
    key: str
    name: str  # The task's own for the file.


class Unfinished(Exception):
    """A runner that only looks has come to tasks that are not done."""

    def __init__(self, group: str, pending: list[Receipt], total: int) -> None:
        self.group, self.pending, self.total = group, pending, total


class Runner:
    """Without an executor it only looks: it raises `Unfinished` where there is work to do."""

    def __init__(self, store: Store, executor: Executor | None, skip_broken: bool = False) -> None:
        self.store, self.executor, self.skip_broken = store, executor, skip_broken
        self.stage = ""  # The one that tasks are now counted under.
        self.used: dict[str, Used] = {}
        self.skipped: dict[str, str] = {}  # The cause, by the name of the task.
        self.notes: list[str] = []
        self.tasks_run = 0
        self._code: dict[str, tuple[Sources, str]] = {}
        self._makers: dict[Path, _Maker] = {}

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)
            say(f"Note: {text}")

    def do(self, group: str, tasks: Sequence[Task[Value]], folder: str = "") -> list[Result[Value]]:
        """Bring the tasks up to date. `group` names them for people, and `folder` shows them."""
        return [result for result in self._update(group, tasks, folder, False) if result]

    def attempt(self, group: str, tasks: Sequence[Task[Value]]) -> list[Result[Value] | None]:
        """Do the same for tasks that read the user's files. A skipped one gives None."""
        return self._update(group, tasks, "", True)

    def key(self, task: Task[Any]) -> str:
        return self.blank_receipt(task).key

    def is_done(self, task: Task[Any], folder: str = "") -> bool:
        return self._look_up(self.blank_receipt(task, folder), folder)

    def blank_receipt(self, task: Task[Any], folder: str = "") -> Receipt:
        kind, inputs = type(task).__name__, task.input_digests()
        if task.is_permanent:
            return permanent_receipt(kind, task.name, inputs, folder)
        inputs["code"] = self._code_of(task)[1]
        return Receipt(kind, digest([kind, inputs]), task.name, inputs)

    def files_to_show(self, stages: Sequence[str]) -> dict[str, Stored]:
        """List the files of these stages. A task that two groups share is shown with the first."""
        files: dict[str, Stored] = {}
        for used in self.used.values():
            if used.stage in stages and used.receipt.kept_in is None:
                for name, stored in used.receipt.files.items():
                    if not name.startswith(INTERNAL):
                        files.setdefault(Path(used.folder, name).as_posix(), stored)
        return files

    def keys_of(self, stages: Sequence[str]) -> list[str]:
        return sorted(key for key, used in self.used.items() if used.stage in stages)

    def remove_temporary_files(self) -> None:
        for path in self._makers if self.executor else ():
            path.unlink(missing_ok=True)

    @contextmanager
    def only_looking(self) -> Iterator[None]:
        executor, self.executor = self.executor, None
        try:
            yield
        finally:
            self.executor = executor

    def seconds_by_stage(self) -> dict[str, float]:
        """Add up the time of the tasks, whenever they were run."""
        seconds: Counter[str] = Counter()
        for used in self.used.values():
            seconds.update({used.stage: used.receipt.seconds})
        return {stage: round(total, 2) for stage, total in seconds.items()}

    def _code_of(self, task: Task[Any]) -> tuple[Sources, str]:
        if (module := type(task).__module__) not in self._code:
            sources = code_of(module)
            self._code[module] = sources, sources.digest
        return self._code[module]

    def _update(
        self, group: str, tasks: Sequence[Task[Value]], folder: str, reads_inputs: bool
    ) -> list[Result[Value] | None]:
        blanks = [self.blank_receipt(task, folder) for task in tasks]
        pending = {
            blank.key: (task, blank)
            for task, blank in zip(tasks, blanks, strict=True)
            if not self._look_up(blank, folder)
        }
        if pending and self.executor:
            self._make_again({p for task, _ in pending.values() for p in task.temporary_inputs()})
            self._run(group, list(pending.values()), folder, reads_inputs)
        elif pending:
            self._only_look(group, list(pending.values()), len(tasks), reads_inputs)
        results = [self.used[b.key].result if b.key in self.used else None for b in blanks]
        for task, blank, result in zip(tasks, blanks, results, strict=True):
            for name, file in result.files.items() if result else ():
                if name.startswith(TEMPORARY):
                    self._makers[file.path] = _Maker(group, folder, task, blank.key, name)
        return results

    def _make_again(self, temporary: set[Path]) -> None:
        lacking: dict[tuple[str, str], dict[str, Task[Any]]] = {}
        for path in sorted(temporary):
            group, folder, task, key, name = self._makers[path]
            if not self.used[key].receipt.files[name].is_at(path):
                lacking.setdefault((group, folder), {})[key] = task
        for (group, folder), tasks in lacking.items():
            pending = [(task, self.blank_receipt(task, folder)) for task in tasks.values()]
            self._run(group, pending, folder, reads_inputs=False)

    def _look_up(self, blank: Receipt, folder: str) -> bool:
        if blank.key not in self.used:
            receipt = self.store.receipt(blank.kind, blank.key)
            if receipt and not receipt.error:
                self._use(receipt, folder)
        if blank.key not in self.used and (receipt := self.store.borrow(blank.kind, blank.key)):
            self._use(receipt, folder)
        return blank.key in self.used

    def _use(self, receipt: Receipt, folder: str) -> None:
        paths = self.store.paths_of(receipt)
        files = {
            name: File(path, receipt.files[name].digest) for name, path in paths.items() if path
        }
        if len(files) == len(paths):
            # A task that is done again for its temporary files stays with its first stage.
            stage = self.used[receipt.key].stage if receipt.key in self.used else self.stage
            self.used[receipt.key] = Used(stage, folder, receipt, Result(receipt.value, files))

    def _only_look(
        self, group: str, pending: list[tuple[Task[Any], Receipt]], total: int, reads_inputs: bool
    ) -> None:
        receipts = [self.store.receipt(blank.kind, blank.key) for _, blank in pending]
        causes = {receipt.name: receipt.error for receipt in receipts if receipt and receipt.error}
        # A run with --skip-broken goes on past unreadable files, and so does a look at it.
        if not (reads_inputs and len(causes) == len(pending) < total):
            raise Unfinished(group, [blank for _, blank in pending], total)
        self.skipped |= causes

    def _run(
        self, group: str, pending: list[tuple[Task[Any], Receipt]], folder: str, reads_inputs: bool
    ) -> None:
        is_quick = pending[0][0].is_quick
        executor = SerialExecutor() if is_quick else self.executor
        assert executor
        jobs = (
            Job(task, blank.key, self._code_of(task)[0].modules, self.store.scratch)
            for task, blank in pending
        )
        broken = {}
        with progress(group, len(pending), quiet=is_quick) as advance:
            for index, outcome in executor.run(jobs, len(pending)):
                blank = pending[index][1]
                if isinstance(outcome, Report):
                    self._use(self.store.commit(blank, outcome), folder)
                    self.tasks_run += not is_quick
                    advance()
                    continue
                error = explained(outcome, self.store.output, blank.name)
                self._record_failure(blank, error)
                if not (reads_inputs and isinstance(error, BrokenFile)):
                    raise error
                broken[blank.name] = str(error)
        if broken and not self.skip_broken:
            causes = "\n".join(sorted(broken.values()))
            raise BrokenFile(
                f"{causes}\nFinished work is kept. --skip-broken leaves such files out."
            )
        self.skipped |= dict(sorted(broken.items()))

    def _record_failure(self, blank: Receipt, error: BaseException) -> None:
        """`jetquench status` shows it."""
        blank.error = str(error) or type(error).__name__
        with suppress(OSError):  # A full disk is the error to report, not this.
            self.store.save(blank)


def permanent_receipt(kind: str, name: str, inputs: dict[str, str], folder: str) -> Receipt:
    return Receipt(kind, digest([kind, inputs, folder]), name, inputs, kept_in=folder)


def explained(error: BaseException, output: Path, task: str = "") -> BaseException:
    """Put an error as the user should see it. A fault in jetquench itself keeps its traceback."""
    if isinstance(error, OSError):
        if error.errno in DISK_FULL:
            place = error.filename or output
            return JetquenchError(
                f"{place}: the disk is full. Finished work is kept; free some space and run again."
            )
        return JetquenchError(f"{task or output}: {error}")
    if isinstance(error, MemoryError):
        return JetquenchError(f"{task}: out of memory")
    return error
