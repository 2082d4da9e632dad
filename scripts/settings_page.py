"""Write docs/settings.md from the settings' schema."""

import json
import typing
from pathlib import Path

from jetquench.core.section import Section, kinds
from jetquench.core.settings import Settings

PAGE = Path(__file__).parents[1] / "docs/settings.md"
INTRODUCTION = """\
# Settings

Every key of `analysis.yaml`. `--set a.b=value` changes one for a single command. Units are GeV and
radians. One item may stand for a list. `scripts/settings_page.py` writes this page from the schema.
"""
BINNING = """\
## Default binning

These are for the default settings. The ranges follow the jet radius, the grooming, the surroundings
and the classification set's pT cut.
"""


def inner_section(annotation):
    """The section that a field holds, and what its keys' paths gain."""
    for kind in kinds(annotation):
        held = (typing.get_args(kind) or [kind])[-1]
        if isinstance(held, type) and issubclass(held, Section):
            return held, {dict: ".NAME", list: "[]"}.get(typing.get_origin(kind), "")
    return None, ""


def tables(section, path=""):
    rows, inner = [], []
    for name, field in section.model_fields.items():
        held, suffix = inner_section(field.annotation)
        if held:
            inner += tables(held, f"{path}.{name}{suffix}".lstrip("."))
            if not field.description:
                continue
        default = (
            "" if held else "required" if field.is_required() else f"`{json.dumps(field.default)}`"
        )
        options = [field.annotation, *typing.get_args(field.annotation)]
        choices = [c for o in options if typing.get_origin(o) is typing.Literal for c in o.__args__]
        listed = f" Choices: {', '.join(f'`{choice}`' for choice in choices)}." * bool(choices)
        meaning = (field.description or "").replace("|", r"\|") + listed
        rows.append(f"| `{name}` | {default} | {meaning.strip()} |")
    title = f"`{path}`" if path else "Top level"
    return [f"## {title}\n", "| Key | Default | Meaning |", "|---|---|---|", *rows, "", *inner]


def page():
    defaults = Settings(samples={"any": {"files": "any"}}).all_bins
    bins = [f"| `{name}` | {b.count} | {b.low:g} | {b.high:g} |" for name, b in defaults.items()]
    lines = [BINNING, "| NAME | count | low | high |", "|---|--:|--:|--:|", *bins]
    return "\n".join([INTRODUCTION, *tables(Settings), *lines, ""])


if __name__ == "__main__":
    PAGE.write_text(page())
