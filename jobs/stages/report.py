"""The stage `report`. Each drawing is a task, so all workers draw."""

import threading
import typing
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, TypedDict

from ...core.files import read_json
from ...core.labels import Conditions, labels_of
from ...core.presentation import Figures, Observable
from ...core.roles import SampleFacts
from ...core.settings import Check
from ..engine.task import File, Output, Task
from .analysis import Analysis
from .audit import audit
from .background_jets import background_shares
from .calibrate import calibrate
from .input_checks import checked_inputs
from .measure import conditions, measure, sample_facts
from .observe import observe
from .simulate import choose_detector

REPORT = "report.html"
_ONE_AT_A_TIME = threading.Lock()  # Matplotlib's style is global, and a worker may have threads.


class Drawing(TypedDict):
    section: str
    for_each: str
    reads: list[str]


@dataclass(frozen=True, kw_only=True)
class ListDrawings(Task[list[Drawing]]):
    """It is a task so that a run with nothing to do need not import Matplotlib."""

    def run(self, output: Output) -> list[Drawing]:
        from ...plots.catalogue import DRAWINGS

        return [
            Drawing(section=d.section, for_each=d.for_each, reads=list(d.reads)) for d in DRAWINGS
        ]


@dataclass(frozen=True, kw_only=True)
class DrawFigures(Task[list[dict[str, str]]]):
    """Its value has the name, title and caption of each figure."""

    drawing: int  # Its place in the catalogue.
    level: str
    model: str
    metrics: File
    histograms: File | None
    histogram_names: list[str] | None  # None stands for all that the file has.
    unfolded: File | None
    samples: dict[str, SampleFacts]
    background_kind: str
    observables: dict[str, Observable]  # The user's own, if it draws them.
    conditions: Conditions
    style: Figures

    def run(self, output: Output) -> list[dict[str, str]]:
        from ...core.histograms import read_histograms
        from ...plots.catalogue import DRAWINGS
        from ...plots.results import Results
        from ...plots.style import FigureWriter

        histograms = read_histograms(self.histograms.path) if self.histograms else {}
        if self.histogram_names is not None:
            histograms = {name: histograms[name] for name in self.histogram_names}
        results = Results(
            metrics=read_json(self.metrics.path, "metrics"),
            histograms=histograms,
            unfolded=_unfolded(self.unfolded),
            samples=self.samples,
            background_kind=self.background_kind,
            labels=labels_of(self.conditions.tag, self.observables),
            own_observables=list(self.observables),
            conditions=self.conditions,
            level=self.level,
            model=self.model,
        )
        folder = output.folder.joinpath(
            "figures", *([self.level, self.model] if self.model else [])
        )
        note = ", ".join(filter(None, [self.model, self.level]))
        figures = FigureWriter(folder, self.style, note, results.heading())
        with _ONE_AT_A_TIME:
            DRAWINGS[self.drawing].draw(figures, results)
        return figures.entries


@dataclass(frozen=True, kw_only=True)
class WritePage(Task[None]):
    metrics: File
    figures: list[tuple[dict[str, str], File]]  # What is said of each, and its PNG.
    unfolded: File | None
    samples: dict[str, SampleFacts]
    conditions: Conditions
    background_taken_off: list[str]  # The samples from whose histograms its jets were.
    unasked_checks: list[str]
    notes: list[str]
    skipped: dict[str, str]

    def run(self, output: Output) -> None:
        from ...plots.report import render

        figures: list[dict[str, Any]] = [{**said, "png": png.path} for said, png in self.figures]
        settings = {
            **vars(self.conditions),
            "background_taken_off": self.background_taken_off,
            "unasked": self.unasked_checks,
        }
        metrics = read_json(self.metrics.path, "metrics")
        page = render(
            metrics,
            _unfolded(self.unfolded),
            self.samples,
            figures,
            settings,
            self.notes,
            self.skipped,
        )
        output.path(REPORT).write_text(page, "utf-8", "replace")


def _unfolded(file: File | None) -> dict[str, Any]:
    return read_json(file.path, "unfolded")["samples"] if file else {}


def report(analysis: Analysis) -> None:
    settings, runner = analysis.settings, analysis.runner
    [catalogue] = analysis.do("report contents", [ListDrawings(name="the list of figures")])
    tasks = [
        task
        for index, drawing in enumerate(catalogue.value)
        for task in _drawing_tasks(analysis, index, drawing)
    ]
    figures = []
    for task, result in zip(tasks, analysis.do("report figures", tasks), strict=True):
        section = catalogue.value[task.drawing]["section"]
        for entry in result.value:
            said = entry | {"section": section, "level": task.level, "model": task.model}
            # The report opens with the selection bias at the last level.
            if section == "bias" and task.level != analysis.result(choose_detector).levels[-1]:
                said["section"] = "audit"
            figures.append((said, result.file(suffix=f"/{entry['name']}.png")))
    page = WritePage(
        name=REPORT,
        metrics=analysis.result(audit),
        figures=sorted(figures, key=lambda figure: figure[0]["name"]),
        unfolded=analysis.result(measure).unfolded,
        samples=sample_facts(analysis),
        conditions=conditions(analysis),
        background_taken_off=sorted(
            {s for by_sample in background_shares(analysis).values() for s in by_sample}
        ),
        unasked_checks=[check for check in typing.get_args(Check) if check not in settings.audit],
        notes=list(runner.notes),
        skipped=runner.skipped,
    )
    analysis.do("report", [page])


def _drawing_tasks(analysis: Analysis, index: int, drawing: Drawing) -> Iterator[DrawFigures]:
    settings = analysis.settings
    is_unfolded = drawing["reads"] == ["unfolded"]
    own = settings.observables if is_unfolded or "own" in drawing["reads"] else {}
    observables = [*drawing["reads"], *own]
    background = [source for source in analysis.result(checked_inputs) if source.sample is None]
    is_real = any("gen" not in source.contents["levels"] for source in background)
    for level, model, histograms, names in _subjects(analysis, drawing["for_each"], observables):
        yield DrawFigures(
            name=" ".join(filter(None, [drawing["section"], level, model])),
            drawing=index,
            level=level,
            model=model,
            metrics=analysis.result(audit),
            histograms=histograms,
            histogram_names=names,
            unfolded=analysis.result(measure).unfolded if is_unfolded else None,
            samples=sample_facts(analysis),
            background_kind="Data" if is_real else "Simulation",
            observables=own,
            conditions=conditions(analysis),
            style=settings.figures,
        )


def _subjects(
    analysis: Analysis, for_each: str, reads: list[str]
) -> Iterator[tuple[str, str, File | None, list[str] | None]]:
    """Yield the level, the model and the histograms of each task that a drawing needs."""
    observed, calibration = analysis.result(observe), analysis.result(calibrate)
    if for_each == "run":
        files = {
            "background": observed.background.file(suffix=".json") if observed.background else None,
            "response": calibration.response if calibration else None,
        }
        yield "", "", files.get(reads[0]) if reads else None, None
        return
    for level, models in observed.histograms.items():
        if for_each == "level":
            yield level, "", None, None
        for model, filled in models.items() if for_each == "model" else ():
            yield level, model, *filled.only(reads)
