"""Filling in the templates of pages. Each page needs no other file."""

import base64
from collections.abc import Mapping
from importlib import resources
from pathlib import Path
from typing import Any

import jinja2

from ..core.labels import percent_range


def render(template: str, **content: Any) -> str:
    """Every template extends page.html, which has the style and the macro `show`."""
    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(
            lambda name: resources.files(__package__).joinpath(name).read_text("utf-8")
        ),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "embedded": _embedded,
        "measured": _measured,
        "pair": _pair,
        "number": _number,
        "count": "{:,}".format,
        "percent": lambda ends: percent_range(ends) if ends else "any",
    }
    return environment.get_template(template).render(content)


def is_own(path: Path) -> bool:
    """Say whether a file is a page that jetquench wrote, and may therefore replace."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return b'<meta name="generator" content="jetquench">' in file.read(1000)


def _embedded(png: Path) -> str:
    return "data:image/png;base64," + base64.b64encode(png.read_bytes()).decode()


def _measured(metrics: Mapping[str, Any], name: str, digits: int = 3) -> str:
    return _pair(
        None if metrics.get(name) is None else (metrics[name], metrics[f"{name}_error"]), digits
    )


def _pair(measured: tuple[float, float] | None, digits: int = 3) -> str:
    return f"{measured[0]:.{digits}f} ± {measured[1]:.{digits}f}" if measured else "too few jets"


def _number(value: float | None, digits: int = 3) -> str:
    return "–" if value is None else f"{value:.{digits}f}"
