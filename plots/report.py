"""The report: one page that needs no other file."""

import base64
from collections.abc import Mapping, Sequence
from importlib import resources
from pathlib import Path
from typing import Any

import jinja2

from ..core.learning import TABLE_3
from ..core.physics import LEVELS
from ..core.schema import PASSES
from ..core.tags import TERMS, TagName

PAPER_TABLE_1 = {
    "multiplicity": ("Multiplicity", 6727, 0),
    "dn_deta": ("dN/dη", 1121, 0),
    "mean_pt": ("Mean pT [GeV]", 1.05, 3),
    "rho": ("ρ [GeV]", 185, 1),
}
SHARES = {"no_splitting": "no groomed splitting", "no_truth_match": "no truth jet"}


def render(
    metrics: Mapping[str, Any],
    figures: Sequence[Mapping[str, Any]],
    settings: Mapping[str, Any],
    notes: Sequence[str],
    skipped: Mapping[str, str],
) -> str:
    """Each figure has `name`, `title`, `caption`, `section`, `level`, `model` and `png`."""
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {"embedded": _embedded, "measured": _measured, "count": "{:,}".format}
    template = resources.files(__package__).joinpath("report.html").read_text("utf-8")
    return environment.from_string(template).render(
        metrics=metrics,
        levels=[level for level in LEVELS if level in metrics],
        figures=figures,
        settings=settings,
        notes=notes,
        skipped=skipped,
        table_1=PAPER_TABLE_1,
        table_3=TABLE_3,
        tag=TERMS[settings["tag"]].word,
        cutflow=_cutflow_titles(metrics["cutflow"], settings["tag"]),
        shares=SHARES,
    )


def _cutflow_titles(cutflow: Mapping[str, Any], tag: TagName) -> dict[str, str]:
    """Give a title to each step that some sample has."""
    steps = [step for samples in cutflow.values() for own in samples.values() for step in own]
    word = TERMS[tag].word
    titles = {
        "events": "Events",
        **{
            step: f"that pass '{step.removeprefix(PASSES)}'"
            for step in steps
            if step.startswith(PASSES)
        },
        "centrality": "inside the centrality bins",
        tag: "with two jets that pass" if tag == "dijet" else f"with the {word}",
        "jet": "Jets",
        "jet_eta": "inside the jet |η| cut",
        "back_to_back": "back to back" if tag == "dijet" else f"opposite the {word}",
        "learning": "Learning set",
        "classification": "Classification set",
    }
    return {step: title for step, title in titles.items() if step in steps}


def _embedded(png: Path) -> str:
    return "data:image/png;base64," + base64.b64encode(png.read_bytes()).decode()


def _measured(metrics: Mapping[str, Any], name: str, digits: int = 3) -> str:
    if metrics.get(name) is None:
        return "too few jets"
    return f"{metrics[name]:.{digits}f} ± {metrics[f'{name}_error']:.{digits}f}"
