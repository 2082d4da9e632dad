"""Write docs/api.md from the docstrings of the public names."""

import inspect
import re
from importlib import import_module
from pathlib import Path

PAGE = Path(__file__).parents[1] / "docs/api.md"
INTRODUCTION = """\
# Python reference

These names stay stable from one release to the next. [Python](python.md) shows them in use.
Momenta and masses are in GeV, and angles in radians. `scripts/api_page.py` writes this page from
the docstrings.
"""
# A package exports the names in its __init__.pyi. Of a class, the listed members are public.
MODULES = {
    "jobs": None,
    "models": None,
    "processors": None,
    "sim": None,
    "core.physics": ["Reconstruction"],
    "core.histograms": ["read_histograms"],
    "core.errors": ["JetquenchError", "InputError"],
}
MEMBERS = {
    "Run": ["scores", "jets", "histograms", "fractions", "unfolded"],
    "Model": ["__call__"],
}


def public_objects():
    for name, chosen in MODULES.items():
        module = import_module(f"jetquench.{name}")
        for own in chosen or sorted(
            module.__all__, key=lambda own: (own.lower(), own[0].isupper())
        ):
            yield module.__name__, own, getattr(module, own)
            for member in MEMBERS.get(own, []):
                yield module.__name__, f"{own}.{member}", getattr(getattr(module, own), member)


def call_of(name, value):
    """The signature without its types, or nothing for a class that users do not make."""
    if inspect.isclass(value) and "Args:" not in value.__doc__:
        return None
    parameters = inspect.signature(value).parameters.values()
    plain = [own.replace(annotation=own.empty) for own in parameters if own.name != "self"]
    return f"{name.removesuffix('.__call__')}{inspect.Signature(plain)}"


def as_markdown(docstring):
    """Turn the sections Args, Attributes and Returns into lists and paragraphs."""
    text = re.sub(r"\n {8}", " ", docstring)
    text = re.sub(
        r"Returns:\n((?: {4}.*\n?)+)", lambda m: "**Returns:** " + " ".join(m[1].split()), text
    )
    text = re.sub(
        r"(?m)^(Args|Attributes):$", lambda m: f"**{m[1].replace('Args', 'Arguments')}:**\n", text
    )
    return re.sub(r"(?m)^ {4}([\w, ]+):", lambda m: "- `" + m[1].replace(", ", "`, `") + "`:", text)


def page():
    parts, last = [INTRODUCTION], None
    for module, name, value in public_objects():
        if module != last:
            parts.append(f"## `{(last := module)}`\n")
        parts.append(f"### `{name}`\n")
        if call := call_of(name, value):
            parts.append(f"`{call}`\n")
        parts.append(as_markdown(inspect.getdoc(value)) + "\n")
    return "\n".join(parts)


if __name__ == "__main__":
    PAGE.write_text(page())
