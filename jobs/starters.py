"""The first step: a commented `analysis.yaml`."""

from importlib import resources
from pathlib import Path

from ..core.errors import InputError
from ..core.files import atomic


def write_template(path: Path) -> Path:
    path = path / "analysis.yaml" if path.is_dir() else path
    if path.exists():
        raise InputError(f"{path}: exists already")
    write_new(path, resources.files(__package__).joinpath("template.yaml").read_bytes())
    return path


def write_new(path: Path, content: bytes) -> None:
    try:
        with atomic(path) as temporary:
            temporary.write_bytes(content)
    except OSError as error:
        raise InputError(f"{path}: cannot write there ({error.strerror})") from None
