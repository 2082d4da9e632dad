"""The report: one page that needs no other file."""

from collections.abc import Mapping, Sequence
from typing import Any

from ..core.learning import TABLE_3
from ..core.physics import LEVELS
from ..core.roles import SampleFacts
from ..core.schema import PASSES
from ..core.tags import TERMS, TagName
from . import pages, summary

PAPER_TABLE_1 = {
    "multiplicity": ("Multiplicity", 6727, 0),
    "dn_deta": ("dN/dη", 1121, 0),
    "mean_pt": ("Mean pT [GeV]", 1.05, 3),
    "rho": ("ρ [GeV]", 185, 1),
}
SHARES = {"no_splitting": "no groomed splitting", "no_truth_match": "no truth jet"}


def render(
    metrics: Mapping[str, Any],
    unfolded: Mapping[str, Any],
    samples: Mapping[str, SampleFacts],
    figures: Sequence[Mapping[str, Any]],
    settings: Mapping[str, Any],
    notes: Sequence[str],
    skipped: Mapping[str, str],
) -> str:
    """Each figure has `name`, `title`, `caption`, `section`, `level`, `model` and `png`."""
    return pages.render(
        "report.html",
        found=list(summary.findings(metrics, samples)),
        failed=list(summary.failures(metrics, unfolded)),
        has_measurement=any(facts.label is None for facts in samples.values()),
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
        "wide": "Wide set",
    }
    return {step: title for step, title in titles.items() if step in steps}
