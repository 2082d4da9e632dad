"""Moving one set of results into the output folder, and the set before it back into the store.

The steps are in an order that lets a run be killed between any two, with nothing lost.
"""

import contextlib
import os
import shutil
from collections.abc import Collection, Iterable
from pathlib import Path

from ...core.errors import InputError
from ...core.files import with_folder
from .store import UNKNOWN, Manifest, Store, Stored


def show(
    store: Store, wanted: dict[str, Stored], keys: list[str], inputs: Collection[Path]
) -> None:
    """Make the output folder show the `wanted` files, and no other of jetquench's.

    The last of them leaves first and arrives last, so it stands for the whole set. The run's
    `inputs`, given as resolved paths, stay where they are, then and afterwards.
    """
    output, shown = store.output, store.manifest.files
    present = {name for name in shown if os.path.lexists(output / name)}
    top = output.resolve()
    inside = {path.relative_to(top).as_posix() for path in inputs if path.is_relative_to(top)}
    were_read = present & {*inside, *store.manifest.inputs}
    # Files of unknown origin are set aside together, even those that a new result equals.
    known = were_read | {name for name in present if shown[name] != UNKNOWN}
    staying = {name for name in known & wanted.keys() if wanted[name].is_at(output / name)}
    pinned = were_read - staying
    if clash := min(pinned & wanted.keys(), default=None):
        raise InputError(f"{output / clash}: is an input, and the run would replace it; move it")
    leaving = present - staying - pinned
    arriving = [name for name in wanted if name not in staying]
    for name in set(arriving) - leaving:
        if not wanted[name].is_at(output / name):
            refuse_foreign(store, [name])

    if (leaving or arriving) and (last := list(wanted)[-1]) in staying:
        leaving, arriving = leaving | {last}, [*arriving, last]
    for name in reversed(shown):
        if name in leaving:
            _hide(store, name)
    files = {name: shown[name] for name in sorted(pinned)} | wanted
    store.save_manifest(Manifest(store.manifest.command, files, keys, sorted(were_read)))
    for name in arriving:
        _bring(store, name, wanted[name])


def hides_nothing(store: Store, wanted: dict[str, Stored]) -> bool:
    """Say whether showing these would leave all results in view. The last file does not count."""
    shown = list(store.manifest.files.items())[:-1]
    return all(
        name in store.manifest.inputs or (name in wanted and wanted[name].digest == file.digest)
        for name, file in shown
    )


def refuse_foreign(store: Store, names: Iterable[str]) -> None:
    """Refuse to write at these paths if that would replace a file of the user's own."""
    for name in names:
        path = store.output / name
        in_the_way = [above for above in Path(name).parents if (store.output / above).is_file()]
        if in_the_way or (os.path.lexists(path) and name not in store.manifest.files):
            raise InputError(
                f"{store.output / in_the_way[0] if in_the_way else path}: jetquench has no record "
                "of writing this, and will not replace it. Move it, or name another output folder."
            )


def _hide(store: Store, name: str) -> None:
    path, stored = store.output / name, store.manifest.files[name]
    if stored.is_at(path) and not path.is_symlink():
        shutil.move(path, with_folder(store.hidden_path(stored.digest)))
    else:
        store.move_aside(path)  # It was damaged, or it is the user's edit.
    with contextlib.suppress(OSError):
        for folder in Path(name).parents[:-1]:
            (store.output / folder).rmdir()


def _bring(store: Store, name: str, stored: Stored) -> None:
    target, hidden = with_folder(store.output / name), store.hidden_path(stored.digest)
    if not stored.is_at(hidden):  # The same content is shown under another name.
        source = store.locate(stored)
        assert source
        hidden = Path(shutil.copy2(source, store.scratch / stored.digest))
    shutil.move(hidden, target)
